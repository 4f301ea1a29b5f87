package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/lenient"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

const (
	// loadingAfter is how long a screen waits for its Stacks before it says that they are on their way.
	loadingAfter  = 700 * time.Millisecond
	maxNamespaces = 200
)

// row is what the lists and the picture need of a Stack.
type row struct {
	metav1.ObjectMeta
	view.State
	Need              view.Attention
	Marks             []string
	Revision, PlanRun string
	Last              time.Time
	prerequisites     []string
}

func rowOf(stack *v1.Stack) *row {
	r := &row{ObjectMeta: metav1.ObjectMeta{Namespace: stack.Namespace, Name: stack.Name, ResourceVersion: stack.ResourceVersion},
		State: view.StateOf(stack), Need: view.NeedOf(stack), Marks: view.StackOf(stack).Marks()}
	if last := stack.Status.LastUpdate; last != nil {
		r.Revision, r.Last = last.LastAttemptedCommit, last.LastResyncTime.Time
	}
	switch plans := stack.Status.Plans(); {
	case r.Need == view.NeedsApproval && len(plans) > 0:
		plan := cmp.Or(view.UnapprovedOperationPlan(stack), plans[len(plans)-1])
		r.Reason, r.Message, r.PlanRun = "", string(plan.Operation)+": "+protocol.DescribeChanges(plan.Changes), plan.Run
	case r.Need == view.NeedsDriftSeen:
		r.Reason, r.Message = "", view.StackOf(stack).Drift
	case r.Need == "":
		r.Message = ""
	}
	r.Message = protocol.Line(r.Message, 240)
	for _, prerequisite := range stack.Spec.Prerequisites {
		r.prerequisites = append(r.prerequisites, prerequisite.Name)
	}
	return r
}

// watch keeps the rows of one namespace, or of all, for one visitor.
type watch struct{ toolscache.SharedIndexInformer }

func (v *visitor) watchOf(namespace string) (*watch, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.watches[namespace] == nil {
		stacks, err := dynamic.NewForConfig(v.config)
		if err != nil {
			return nil, err
		}
		informer := dynamicinformer.NewFilteredDynamicInformer(stacks, v1.GroupVersion.WithResource("stacks"), namespace, 0, nil, nil).Informer()
		_ = informer.SetTransform(func(object any) (any, error) { // it has not started
			if stored, whole := object.(*unstructured.Unstructured); whole {
				return rowOf(lenient.Stack(stored)), nil
			}
			return object, nil
		})
		v.watches[namespace] = &watch{informer}
		go informer.RunWithContext(v.life)
	}
	return v.watches[namespace], nil
}

// mayList asks the API server at each visit, since a watch goes on after its right has been taken away.
func (v *visit) mayList(namespace string) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(v1.GroupVersion.WithKind("StackList"))
	return v.List(v.ctx, list, client.InNamespace(namespace), client.Limit(1))
}

// scopes returns the namespaces whose Stacks the visitor may list, or the one empty name for all. named is one that the visitor has typed.
func (v *visit) scopes(named string) (scopes []string, err error) {
	if err := v.mayList(metav1.NamespaceAll); !apierrors.IsForbidden(err) {
		return []string{metav1.NamespaceAll}, err
	}
	var namespaces corev1.NamespaceList
	_ = v.List(v.ctx, &namespaces, client.Limit(maxNamespaces)) // most such visitors may not
	v.mu.Lock()
	candidates := append(slices.Clone(v.namespaces), named)
	v.mu.Unlock()
	for _, namespace := range namespaces.Items {
		candidates = append(candidates, namespace.Name)
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(candidates))) {
		if _, refused := v.refusals.Get("list " + namespace); (refused && namespace != named) || len(validation.IsDNS1123Label(namespace)) > 0 {
			continue
		}
		if err := v.mayList(namespace); apierrors.IsForbidden(err) {
			v.refusals.Set("list "+namespace, "", answerLife)
			continue
		} else if err != nil {
			return nil, err
		}
		scopes = append(scopes, namespace)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if slices.Contains(scopes, named) && !slices.Contains(v.namespaces, named) && len(v.namespaces) < maxNamespaces {
		v.namespaces = append(v.namespaces, named)
	}
	return scopes, nil
}

// rows returns the Stacks of these scopes by name, or says that they are still loading.
func (v *visit) rows(scopes []string) (rows []*row, loading bool, err error) {
	limited, cancel := context.WithTimeout(v.ctx, loadingAfter)
	defer cancel()
	for _, namespace := range scopes {
		w, err := v.watchOf(namespace)
		if err != nil {
			return nil, false, err
		}
		loading = (!w.HasSynced() && !toolscache.WaitForCacheSync(limited.Done(), w.HasSynced)) || loading
		for _, cached := range w.GetStore().List() {
			rows = append(rows, cached.(*row))
		}
	}
	slices.SortFunc(rows, func(a, b *row) int { return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name)) })
	return rows, loading, nil
}
