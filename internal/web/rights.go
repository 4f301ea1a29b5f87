package web

import (
	"path"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/view"
)

// The page asks about a visitor's rights only in order to disable buttons and say why. It enforces nothing, since the API server judges
// each request anyway. A denial is the sentence beside such a button, and is empty if the visitor has the right.

// The page caches for denialLife that a visitor lacks a right, and for grantLife that they have it.
const (
	denialLife = 30 * time.Second
	grantLife  = 7 * time.Second
)

// actionDenial says why the visitor may not use an action on this Stack. It returns "" if they may.
func (v *visit) actionDenial(stack *v1.Stack, d actions.Description) string {
	if denial := v.rbacDenial(v.rightFor(d.Effect)); denial != "" {
		return denial
	}
	// The optional admission policy "approvers" may reserve the action for certain people. Only a dry-run write shows that, so the check is
	// made only while a plan is pending, a run waits for a window, or a commit waits for promotion.
	awaitsDecision := len(stack.Status.Plans()) > 0 || stack.Status.Window != nil || view.WaitingCommit(stack) != ""
	if d.ApproversAnnotation == "" || !awaitsDecision {
		return ""
	}
	return v.cachedDenial("approve "+v.namespace+"/"+v.name, func() string {
		if actions.IsReservedForOthers(v.ctx, v.client, stack, d.ApproversAnnotation) {
			return "You may not approve this Stack."
		}
		return ""
	})
}

func (v *visit) rightFor(effect actions.Effect) authorizationv1.ResourceAttributes {
	switch effect {
	case actions.SetsAnnotation:
		return authorizationv1.ResourceAttributes{Verb: "patch", Group: v1.GroupVersion.Group, Resource: "stacks", Name: v.name}
	case actions.DeletesNamespace:
		return authorizationv1.ResourceAttributes{Verb: "delete", Resource: "namespaces", Name: v.namespace}
	case actions.DeletesStackOperation:
		return authorizationv1.ResourceAttributes{Verb: "delete", Group: opv1.GroupVersion.Group, Resource: "stackoperations"}
	default:
		return authorizationv1.ResourceAttributes{Verb: "create", Group: opv1.GroupVersion.Group, Resource: "stackoperations"}
	}
}

// rbacDenial returns a denial if the visitor lacks a right in the Stack's namespace, and otherwise "".
// If the API server does not answer, it also returns "", so the button stays enabled.
func (v *visit) rbacDenial(right authorizationv1.ResourceAttributes) string {
	right.Namespace = v.namespace
	return v.cachedDenial(right.String(), func() string {
		if !v.client.Lacks(v.ctx, right) {
			return ""
		}
		return denialOf(right)
	})
}

func denialOf(right authorizationv1.ResourceAttributes) string {
	denial := "You may not " + right.Verb + " " + path.Join(right.Resource, right.Subresource)
	if right.Namespace != "" {
		denial += " in " + right.Namespace
	}
	return denial + "."
}

func (v *visitor) cachedDenial(question string, ask func() string) string {
	if denial, found := v.denials.Get(question); found {
		return denial.(string)
	}
	denial := ask()
	life := denialLife
	if denial == "" {
		life = grantLife
	}
	v.denials.Set(question, denial, life)
	return denial
}
