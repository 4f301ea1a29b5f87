// Package forge is the controller that makes the previews of pull requests, and reports to the forge. Each pass is over
// all the Stacks of one repository. It runs apart from the Stacks' own passes, so that a slow forge holds up no update.
package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/forge"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/view"
)

// gatherDelay is the wait between a change of a Stack and the pass over its repository. The changes of many Stacks in that time are
// combined into one edit of the pull request's comment.
const gatherDelay = time.Second

// earlyPollPeriod is the time between polls while the forge is still working something out after a push.
const earlyPollPeriod = 5 * time.Second

// The wait after a pass that failed doubles from firstRetry to longestRetry.
const (
	firstRetry   = 5 * time.Second
	longestRetry = time.Minute
)

// Options are the controller's settings.
type Options struct {
	Network egress.Network
	// Page is what statuses and comments link to.
	Page view.Page
	// Selector says which Stacks are this operator's. Nil means all.
	Selector labels.Selector
}

// Controller keeps the forges up to date, and tells the Stack controller what it has found there.
type Controller struct {
	Options
	api      client.Client
	cache    client.Reader
	findings *findings
	// requests carries the IDs of the repositories that need a pass at once.
	requests chan event.TypedGenericEvent[string]
	retries  workqueue.TypedRateLimiter[string]

	mu           sync.Mutex
	repositories map[string]*repository
}

// repository is what is kept from one pass over a repository to the next. Outside those passes, only the field pushed is changed.
type repository struct {
	forge.Repository
	// pushed says that a webhook has reported a change since the last poll.
	pushed atomic.Bool
	polled time.Time
	// pollSoon says that a syncer has asked for an early poll in the last pass.
	pollSoon bool
	// Stacks with the same credential share a syncer. A syncer is never given a Stack that has a different credential.
	syncers     map[forge.Credential]*forge.Syncer
	credentials credentials
}

// Setup adds the controller to a manager.
func Setup(mgr manager.Manager, api client.Client, options Options) (*Controller, error) {
	c := &Controller{
		Options: options, api: api, cache: mgr.GetCache(), findings: newFindings(),
		requests: make(chan event.TypedGenericEvent[string], 1024), repositories: map[string]*repository{},
		retries: workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, longestRetry),
	}
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	gather := func(stack client.Object, q queue) {
		if id := stack.(*cache.Stack).Repository; id != "" {
			q.AddAfter(requestFor(id), gatherDelay)
		}
	}
	atOnce := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, id string) []reconcile.Request {
		return []reconcile.Request{requestFor(id)}
	})
	return c, builder.ControllerManagedBy(mgr).Named("forge").
		Watches(&cache.Stack{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { gather(e.Object, q) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
				gather(e.ObjectOld, q)
				gather(e.ObjectNew, q)
			},
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { gather(e.Object, q) },
		}).
		WatchesRawSource(ctrlsource.Channel(c.requests, atOnce)).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8}).Complete(c)
}

func requestFor(repositoryID string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Name: repositoryID}}
}

// PollSoon asks the forge for a repository's pull requests early. path is the path of the repository's URL, such as acme/infra.
func (c *Controller) PollSoon(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, known := range c.repositories {
		if strings.EqualFold(known.Path, path) && !known.pushed.Swap(true) {
			c.requestPass(id)
		}
	}
}

func (c *Controller) requestPass(repositoryID string) {
	select {
	case c.requests <- event.TypedGenericEvent[string]{Object: repositoryID}:
	default: // the channel is full, and the next poll makes up for the request
	}
}

// Reconcile takes one pass over a repository. The name in the reconcile.Request is the repository's ID.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	id := request.Name
	all, orphans, err := c.stacksOf(ctx, id)
	for _, orphan := range orphans {
		err = errors.Join(err, c.previews().Delete(ctx, orphan))
	}
	known := c.repositoryOf(id, all.Stacks)
	if known == nil || err != nil {
		return reconcile.Result{}, err
	}
	questions := c.findings.openQuestions(all.Stacks)
	poll := known.pushed.Swap(false) || len(questions) > 0 || time.Since(known.polled) >= known.pollPeriod(all.Stacks)
	if poll {
		known.polled = time.Now()
	}
	failed := c.sync(ctx, known, all, poll)
	c.findings.markAnswered(questions)
	next := max(time.Until(known.polled.Add(known.pollPeriod(all.Stacks))), gatherDelay)
	if failed {
		return reconcile.Result{RequeueAfter: min(next, c.retries.When(id))}, nil
	}
	c.retries.Forget(id)
	return reconcile.Result{RequeueAfter: next}, nil
}

func (r *repository) pollPeriod(stacks []*v1.Stack) time.Duration {
	period := 24 * time.Hour
	if r.pollSoon {
		period = earlyPollPeriod
	}
	for _, stack := range stacks {
		period = min(period, stack.Spec.ResyncPeriod())
	}
	return period
}

// stacksOf finds the Stacks of a repository with their previews. The orphans are the previews whose Stack has gone or no longer wants them.
func (c *Controller) stacksOf(ctx context.Context, id string) (all forge.Group, orphans []*v1.Stack, err error) {
	var cached cache.StackList
	if err := c.cache.List(ctx, &cached, cache.ByRepository.Is(id), client.UnsafeDisableDeepCopy); err != nil {
		return all, nil, err
	}
	parents := map[types.NamespacedName]*v1.Stack{}
	var previews []*v1.Stack
	for _, item := range cached.Items {
		switch stack := item.Whole; {
		case !kube.Selects(c.Selector, stack):
		case stack.PreviewOf() != "":
			previews = append(previews, stack)
		case !stack.Deleting():
			all.Stacks = append(all.Stacks, stack)
			parents[client.ObjectKeyFromObject(stack)] = stack
		}
	}
	slices.SortFunc(all.Stacks, func(a, b *v1.Stack) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	all.Previews = map[*v1.Stack]map[int64]*v1.Stack{}
	for _, preview := range previews {
		parent := parents[types.NamespacedName{Namespace: preview.Namespace, Name: preview.PreviewOf()}]
		switch {
		case parent != nil && forge.MayKeep(parent, preview):
			if all.Previews[parent] == nil {
				all.Previews[parent] = map[int64]*v1.Stack{}
			}
			all.Previews[parent][preview.PullRequest()] = preview
		case !preview.Deleting():
			orphans = append(orphans, preview)
		}
	}
	return all, orphans, nil
}

// repositoryOf returns what is kept of a repository. If it has no Stacks left, it is forgotten and the result is nil.
func (c *Controller) repositoryOf(id string, stacks []*v1.Stack) *repository {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(stacks) == 0 {
		delete(c.repositories, id)
		c.retries.Forget(id)
		return nil
	}
	if c.repositories[id] == nil {
		c.repositories[id] = &repository{}
	}
	c.repositories[id].Repository, _ = forge.RepositoryOf(stacks[0]) // the cache got the ID from this call, so it does not fail
	return c.repositories[id]
}

// sync brings the forge up to date with one syncer for each credential, and notes for each Stack how that went.
func (c *Controller) sync(ctx context.Context, known *repository, all forge.Group, poll bool) (failed bool) {
	byCredential := map[forge.Credential][]*v1.Stack{}
	former := known.credentials
	known.credentials = credentials{}
	reportsMissing := false
	for _, stack := range all.Stacks {
		credential, err := c.credentialOf(ctx, stack, known.credentials, former)
		if err != nil {
			failed = true
			reportsMissing = reportsMissing || stack.Spec.PullRequests != nil || stack.PullRequest() != 0
			c.findings.noteChecks(stack, nil)
			c.findings.note(stack, err, nil)
			continue
		}
		byCredential[credential] = append(byCredential[credential], stack)
	}
	syncers := map[forge.Credential]*forge.Syncer{}
	known.pollSoon = false
	for credential, stacks := range byCredential {
		syncer := known.syncers[credential]
		if syncer == nil {
			syncer = forge.NewSyncer(c.Network, known.Repository, credential, c.previews(), c.Page)
		}
		syncers[credential] = syncer
		others := slices.DeleteFunc(slices.Clone(all.Stacks), func(stack *v1.Stack) bool { return slices.Contains(stacks, stack) })
		outcome, err := syncer.Sync(ctx, forge.Group{Stacks: stacks, Previews: all.Previews, Others: others, Partial: reportsMissing}, poll)
		if ctx.Err() != nil {
			return false
		}
		for _, stack := range stacks {
			key := client.ObjectKeyFromObject(stack)
			checksErr := c.readChecks(ctx, syncer, stack)
			failed = failed || checksErr != nil
			c.findings.note(stack, cmp.Or(err, outcome.Problems[key], checksErr), outcome.Merged[key])
		}
		failed = failed || err != nil || len(outcome.Problems) > 0
		known.pollSoon = known.pollSoon || outcome.PollSoon
	}
	known.syncers = syncers
	return failed
}
