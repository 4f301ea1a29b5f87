package web

import (
	"context"
	"net/url"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

const finishTeardownLabel = "Finish the teardown"

// teardownSection is the part of a namespace's view that is about its teardown. It is made from what the cluster says, so it is the same
// whoever has begun the teardown, and however long ago.
type teardownSection struct {
	// Gone says that there is no such namespace, and Terminating that it is being deleted. With either, there is no form.
	Gone, Terminating bool
	// UnderWay says that the namespace has Stacks, and that all of them have been deleted.
	UnderWay bool
	Holds    some[teardownHold]
	Form     form
}

// teardownHold says what holds up the destroy of a deleted Stack.
type teardownHold struct {
	Stack, Link, Text string
	// ReviewLink is set if the plan of the destroy awaits approval.
	ReviewLink string
}

// teardownSection returns the section for the visit's namespace, which has these Stacks.
func (v *visit) teardownSection(stacks []*row) *teardownSection {
	const maxHolds = 10
	if len(validation.IsDNS1123Label(v.namespace)) > 0 {
		return &teardownSection{Gone: true}
	}
	var namespace corev1.Namespace
	err := v.client.Get(v.ctx, client.ObjectKey{Name: v.namespace}, &namespace) // Whoever may not read it is shown the form.
	section := &teardownSection{
		Gone:        apierrors.IsNotFound(err) && len(stacks) == 0,
		Terminating: namespace.DeletionTimestamp != nil,
		UnderWay:    len(stacks) > 0,
		Form:        v.teardownForm(),
	}

	var (
		names []string
		holds []teardownHold
	)
	for _, r := range stacks {
		names = append(names, r.Name)
		section.UnderWay = section.UnderWay && r.deleting
		holds = append(holds, v.holdsOf(r)...)
	}
	section.Holds = firstOf(holds, maxHolds)
	if section.UnderWay || len(stacks) == 0 {
		section.Form.Label = finishTeardownLabel
	}
	lacks := func(right authorizationv1.ResourceAttributes) bool { return v.rbacDenial(right) != "" }
	if missing := actions.MissingTeardownRights(v.namespace, names, lacks); missing != "" {
		section.Form.Denial = "It needs rights that you lack: " + missing + "."
	}
	return section
}

func (v *visit) holdsOf(r *row) []teardownHold {
	if len(r.destroyHolds) == 0 {
		return nil
	}
	hold := teardownHold{Stack: r.Name, Link: v.link(r.Name, ""), Text: strings.Join(r.destroyHolds, ", and ")}
	if r.PlanRun != "" {
		hold.ReviewLink = v.link(r.Name, r.PlanRun)
	}
	return []teardownHold{hold}
}

func (v *visit) teardownForm() form {
	d := actions.DescribeTeardown()
	return form{
		Name:    d.Name(),
		Label:   d.Label,
		URL:     v.base + "/namespaces/" + url.PathEscape(v.namespace) + "/teardown",
		Command: "stackjob teardown " + v.namespace,
	}
}

// tearDown carries out the form that deletes a whole namespace with all its Stacks. The first HTTP request gets the confirmation
// screen. The second, from the form on that screen, starts the teardown in the background.
func (v *visit) tearDown() error {
	teardown, err := actions.PrepareTeardown(v.ctx, v.client, v.namespace)
	if err != nil {
		return v.notDone(err)
	}
	if !v.hasConfirmed(teardown.Confirmation) {
		return v.askToConfirm(v.teardownForm(), teardown.Confirmation)
	}
	apply := func(ctx context.Context) (note, error) {
		noProgress := func(cluster.StackReader) cluster.Observer { return cluster.Silent{} }
		result, err := teardown.Apply(ctx, cluster.DefaultTimeout, noProgress)
		if err != nil {
			return note{}, err
		}
		return noteAboutTeardown(result), nil
	}
	return v.applyInBackground(apply, v.base+"/?namespace="+url.QueryEscape(v.namespace))
}

// noteAboutTeardown names only the Stack at which the teardown has stopped, since the screen below the note shows all that are left.
func noteAboutTeardown(result actions.TeardownResult) note {
	if result.Outcome == view.OutcomeDeleted {
		return note{Text: "No Stack is left. " + result.DescribeNamespace()}
	}
	stoppedAt := result.Verdicts[len(result.Verdicts)-1]
	text := "The teardown has stopped: the Stack " + stoppedAt.Stack + " " + stoppedAt.Summary(cluster.DefaultTimeout) + "\n" +
		result.DescribeNamespace() + " See to that Stack, and then press “" + finishTeardownLabel + "”."
	return note{Text: text, Warning: true}
}
