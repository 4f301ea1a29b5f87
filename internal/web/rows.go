package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	toolscache "k8s.io/client-go/tools/cache"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/lenient"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// loadingAfter is how long a screen waits for a new watch to list its Stacks.
// After that, the screen says that the Stacks are still loading.
const loadingAfter = 700 * time.Millisecond

// row is what the overview and the picture show of a Stack. The watches keep only rows, which are far smaller than whole Stacks.
type row struct {
	metav1.ObjectMeta
	// State is the Stack's standing, except that a Stack which is stalled or has failed only because of a prerequisite is "held-up".
	State     string
	Attention view.Attention
	Tags      []string
	// Reason and Message are empty where they would tell a person nothing, so that the search matches only what is shown.
	Reason, Message string
	Revision        string
	LastRun         time.Time
	// PlanRun names the run whose plan awaits approval, if there is such a plan.
	PlanRun string

	// waitingPlan is the Stack's own plan, while it awaits approval.
	waitingPlan *v1.Plan
	deleting    bool
	// destroyHolds says what holds up the destroy of a deleted Stack.
	destroyHolds []string
	dependency   view.Dependency
	stage        view.Stage
	takes        []v1.OutputRef
}

func (r *row) stackName() view.StackName {
	return view.StackName{Namespace: r.Namespace, Stack: r.Name}
}

// AttentionIsUnsaid reports whether neither the state nor a tag says why the Stack needs a person, as with the plan of a StackOperation.
func (r *row) AttentionIsUnsaid() bool {
	return r.Attention == view.AttentionApproval && r.State != string(view.PhaseAwaitingApproval)
}

func rowOf(stack *v1.Stack) *row {
	const maxMessageBytes = 240
	s := view.StackOf(stack)
	r := &row{
		ObjectMeta: metav1.ObjectMeta{Namespace: stack.Namespace, Name: stack.Name, ResourceVersion: stack.ResourceVersion},
		State:      s.Standing(),
		Attention:  view.AttentionOf(stack),
		Tags:       s.Tags(),
		Reason:     s.Reason,
		Message:    s.Message,

		waitingPlan: view.WaitingPlan(stack),
		deleting:    stack.Deleting(),
		dependency:  view.DependencyOf(stack),
		stage:       view.StageOf(stack),
		takes:       view.OutputsTakenBy(stack),
	}
	if last := stack.Status.LastUpdate; last != nil {
		r.Revision = last.LastAttemptedCommit
		r.LastRun = last.LastResyncTime.Time
	}
	if r.deleting {
		r.destroyHolds = view.DestroyHolds(stack)
	}
	if r.Reason == v1.ReasonCompleted {
		r.Reason = ""
	}

	// Only a Stack that needs attention shows its message, which should say what the person has to look at.
	switch r.Attention {
	case view.AttentionSuspended:
		r.Reason = ""
		r.Message = "The Stack has been deleted, but its destroy starts only when it is resumed."
	case view.AttentionHeldUp:
		r.State = string(view.AttentionHeldUp)
		r.Reason = ""
	case view.AttentionApproval:
		if plan := planToReview(stack); plan != nil {
			r.Reason = ""
			r.Message = string(plan.Operation) + ": " + protocol.DescribeChanges(plan.Changes)
			r.PlanRun = plan.Run
		}
	case view.AttentionDrifted:
		r.Reason = ""
		r.Message = s.Drift
	case view.AttentionNone:
		r.Message = ""
	}
	r.Message = protocol.Line(r.Message, maxMessageBytes)
	return r
}

// planToReview returns the plan that a person should look at. It prefers the unapproved plan of a StackOperation to the Stack's own
// plan. It returns nil if there is no plan at all.
func planToReview(stack *v1.Stack) *v1.Plan {
	if plan := view.UnapprovedStackOpPlan(stack); plan != nil {
		return plan
	}
	if stack.Status.PendingPlan != nil {
		return stack.Status.PendingPlan
	}
	return stack.Status.StackOpPlan()
}

// rows returns the Stacks of these namespaces, sorted by namespace and name. It reads them from the visitor's watches, and starts a watch
// for a namespace that has none. If loading is true, a watch has not listed its Stacks yet, so some may be missing.
func (v *visit) rows(namespaces []string) (rows []*row, loading bool, err error) {
	limited, cancel := context.WithTimeout(v.ctx, loadingAfter)
	defer cancel()
	for _, namespace := range namespaces {
		informer, err := v.informerFor(namespace)
		if err != nil {
			return nil, false, err
		}
		if !informer.HasSynced() && !toolscache.WaitForCacheSync(limited.Done(), informer.HasSynced) {
			loading = true
		}
		for _, cached := range informer.GetStore().List() {
			rows = append(rows, cached.(*row))
		}
	}
	slices.SortFunc(rows, func(a, b *row) int {
		if a.Namespace != b.Namespace {
			return cmp.Compare(a.Namespace, b.Namespace)
		}
		return cmp.Compare(a.Name, b.Name)
	})
	return rows, loading, nil
}

// takers returns, for each Stack in the visit's namespace, the outputs of other Stacks whose change makes it run again. It returns nil if
// the Stacks are still loading or cannot be listed.
func (v *visit) takers() view.Takers {
	// A watch that is already open goes on after the visitor has lost the right to list.
	if v.tryListing(v.namespace) != nil {
		return nil
	}
	rows, loading, err := v.rows([]string{v.namespace})
	if err != nil || loading {
		return nil
	}
	takers := view.Takers{}
	for _, r := range rows {
		takers[r.Name] = r.takes
	}
	return takers
}

// informerFor returns the visitor's watch of the Stacks in a namespace, and starts it on first use.
func (v *visitor) informerFor(namespace string) (toolscache.SharedIndexInformer, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if informer, found := v.informers[namespace]; found {
		return informer, nil
	}
	untyped, err := dynamic.NewForConfig(v.config)
	if err != nil {
		return nil, err
	}
	stacks := v1.GroupVersion.WithResource("stacks")
	informer := dynamicinformer.NewFilteredDynamicInformer(untyped, stacks, namespace, 0, nil, nil).Informer()
	if err := informer.SetTransform(keepOnlyRow); err != nil {
		return nil, err
	}
	v.informers[namespace] = informer
	go informer.RunWithContext(v.life)
	return informer, nil
}

// keepOnlyRow is the transform by which an informer stores a row in place of each Stack.
// client-go may call it again with an object that is already a row.
func keepOnlyRow(object any) (any, error) {
	if stored, isWhole := object.(*unstructured.Unstructured); isWhole {
		return rowOf(lenient.Stack(stored)), nil
	}
	return object, nil
}
