package forge

import (
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/forge"
	"github.com/stackjob/stackjob/internal/protocol"
)

// findings keeps in memory what the passes over repositories have found for each Stack. A merge can approve a plan, so merges are never
// read from the cluster, where anyone who can edit a Stack could fake one.
type findings struct {
	mu      sync.Mutex
	byStack map[types.NamespacedName]finding
	// changed is called for each Stack whose finding has changed.
	changed func(types.NamespacedName)
}

type finding struct {
	// tried says that there has been a pass over the repository. problem says what went wrong in the last pass, if anything did.
	tried   bool
	problem string
	merged  []forge.Merged
	// asked is the revision for which the Stack wants the forge polled for merges. answered is the last revision for which such a poll has
	// ended. The Stack is waiting while the two differ.
	asked, answered string
	// toCheck has the commits whose statuses the Stack needs for spec.promoteAfter. It is nil until the Stack has asked, and so is
	// checks until a pass has tried to read them.
	toCheck []string
	checks  map[forge.CheckKey]forge.Check
}

func newFindings() *findings {
	return &findings{byStack: map[types.NamespacedName]finding{}, changed: func(types.NamespacedName) {}}
}

// edit changes a Stack's finding, and reports whether that made a difference.
func (f *findings) edit(key types.NamespacedName, change func(*finding)) (now finding, changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.byStack[key]
	now = before
	change(&now)
	f.byStack[key] = now
	return now, !reflect.DeepEqual(before, now)
}

// note records how a pass went for a Stack. A pass that failed may not have seen all merges, so if it
// saw none, the earlier merges are kept.
func (f *findings) note(stack *v1.Stack, err error, merged []forge.Merged) {
	key := client.ObjectKeyFromObject(stack)
	_, changed := f.edit(key, func(found *finding) {
		found.tried, found.problem = true, ""
		if err != nil {
			found.problem = "Reporting to the forge fails, and is tried again. No update waits for it: " + protocol.Line(err.Error(), 1<<10)
		}
		if err == nil || len(merged) > 0 {
			found.merged = merged
		}
	})
	if changed {
		f.changed(key)
	}
}

// openQuestions returns those of the Stacks that are waiting for a poll, each with the revision that it has asked about.
func (f *findings) openQuestions(stacks []*v1.Stack) map[types.NamespacedName]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	open := map[types.NamespacedName]string{}
	for _, stack := range stacks {
		key := client.ObjectKeyFromObject(stack)
		if found := f.byStack[key]; found.asked != found.answered {
			open[key] = found.asked
		}
	}
	return open
}

func (f *findings) markAnswered(questions map[types.NamespacedName]string) {
	for key, revision := range questions {
		f.edit(key, func(found *finding) { found.answered = revision })
		f.changed(key)
	}
}
