package controllers

import (
	"cmp"
	"context"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/forge"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// forgeBoard is where a Stack's passes and those over its repository leave word for each other. That a pull
// request was merged comes only this way, from the forge, so nobody who can edit a Stack can claim it.
type forgeBoard struct {
	wake func(types.NamespacedName)
	mu   sync.Mutex
	news map[types.NamespacedName]forgeNews
}

type forgeNews struct {
	tried   bool
	problem string
	merged  []forge.Merged
	// asked is a revision for which the Stack wants a poll, and answered the last for which one has ended.
	asked, answered string
}

func newForgeBoard(wake func(types.NamespacedName)) *forgeBoard {
	return &forgeBoard{wake: wake, news: map[types.NamespacedName]forgeNews{}}
}

// edit changes what is known of a Stack, and reports whether that is news.
func (b *forgeBoard) edit(key types.NamespacedName, change func(*forgeNews)) (now forgeNews, changed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now = b.news[key]
	change(&now)
	changed, b.news[key] = !reflect.DeepEqual(b.news[key], now), now
	return now, changed
}

func (b *forgeBoard) forget(key types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.news, key)
}

// post keeps the merges that a pass which failed could not see.
func (b *forgeBoard) post(stack *v1.Stack, err error, merged []forge.Merged) {
	key := client.ObjectKeyFromObject(stack)
	if _, changed := b.edit(key, func(news *forgeNews) {
		if news.tried, news.problem = true, ""; err != nil {
			news.problem = "Reporting to the forge fails, and is tried again. No update waits for it: " + protocol.Line(err.Error(), 1<<10)
		}
		if err == nil || len(merged) > 0 {
			news.merged = merged
		}
	}); changed {
		b.wake(key)
	}
}

// questions returns the revisions for which Stacks wait for a poll.
func (b *forgeBoard) questions(stacks []*v1.Stack) map[types.NamespacedName]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	open := map[types.NamespacedName]string{}
	for _, stack := range stacks {
		if news := b.news[client.ObjectKeyFromObject(stack)]; news.asked != news.answered {
			open[client.ObjectKeyFromObject(stack)] = news.asked
		}
	}
	return open
}

func (b *forgeBoard) answer(questions map[types.NamespacedName]string) {
	for key, revision := range questions {
		b.edit(key, func(news *forgeNews) { news.answered = revision })
		b.wake(key)
	}
}

// observeForge takes what is on the board, and never waits for the forge.
func (r *stackReconciler) observeForge(ctx context.Context, seen *observation, _ *subscription) error {
	stack := seen.Stack
	if stack.Spec.Forge == nil || stack.Deleting() {
		r.forges.board.forget(seen.key())
		return nil
	}
	at, err := forge.RepositoryOf(stack)
	if err != nil {
		seen.Forge = decide.Forge{Tried: true, Asked: true, Problem: err.Error()}
		return nil //nolint:nilerr // the Stack reports it
	}
	news, asking := r.forges.board.edit(seen.key(), func(news *forgeNews) {
		if stack.Spec.ApprovesOnMerge() && seen.Source.State == decide.SourceKnown {
			news.asked = cmp.Or(seen.Source.Equivalent, seen.Source.Revision)
		}
	})
	if asking {
		r.forges.enqueue(at.ID())
	}
	seen.Forge = decide.Forge{Tried: news.tried, Problem: news.problem, Asked: news.tried && news.asked == news.answered}
	if !stack.Spec.ApprovesOnMerge() || len(news.merged) == 0 {
		return nil
	}
	var own *view.Run
	if plan := stack.Status.PendingPlan; plan != nil {
		own, err = previews{r}.Run(ctx, stack.Namespace, plan.Run)
	} else if seen.logbook != nil {
		own = new(view.RunOf(seen.logbook))
	}
	for _, pull := range news.merged {
		var shown *view.Run
		if pull.Plan != nil && own.Ended() && err == nil {
			shown, err = previews{r}.Run(ctx, stack.Namespace, pull.Plan.Run)
		}
		seen.Forge.Merged = append(seen.Forge.Merged, decide.Merged{Number: pull.Number, Plan: pull.Plan, Difference: forge.Difference(shown, own)})
	}
	return err
}
