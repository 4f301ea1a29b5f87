package actions

import (
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

// MissingTeardownRights names each right that the teardown of a namespace with these Stacks needs, and that the function lacks denies,
// as in "delete stacks, delete namespaces". It returns "" if none is missing.
func MissingTeardownRights(namespace string, stacks []string, lacks func(authorizationv1.ResourceAttributes) bool) string {
	lacksOnStack := func(verb, name string) bool {
		return lacks(authorizationv1.ResourceAttributes{
			Verb: verb, Group: v1.GroupVersion.Group, Resource: "stacks", Namespace: namespace, Name: name,
		})
	}
	var missing []string
	if lacksOnStack("list", "") {
		missing = append(missing, "list stacks")
	}
	for _, verb := range []string{"watch", "delete"} {
		// A Role can also grant a verb for named Stacks only, which takes a question for each.
		lacksOnThis := func(name string) bool { return lacksOnStack(verb, name) }
		if lacksOnStack(verb, "") && slices.ContainsFunc(stacks, lacksOnThis) {
			missing = append(missing, verb+" stacks")
		}
	}
	if lacks(authorizationv1.ResourceAttributes{Verb: "delete", Resource: "namespaces", Namespace: namespace, Name: namespace}) {
		missing = append(missing, "delete namespaces")
	}
	return strings.Join(missing, ", ")
}

// teardownConfirmation has the count and the holds before the list of all Stacks, so that they are not lost if a front end cuts the text.
func teardownConfirmation(namespace string, stacks []*v1.Stack) string {
	var holds, fates strings.Builder
	destroyed := 0
	for _, stack := range stacks {
		for _, hold := range view.DestroyHolds(stack) {
			holds.WriteString("\n  The Stack " + stack.Name + " " + hold + ".")
		}
		fate := "stay, and nothing will manage them"
		if stack.Spec.Destroys() && !stack.Abandoned() {
			fate = "are destroyed"
			destroyed++
		}
		fates.WriteString("\n  The resources of the Stack " + stack.Name + " " + fate + ".")
	}

	text := "This deletes the namespace " + view.Line(namespace) + " with all that is in it."
	if len(stacks) == 0 {
		return text + " It has no Stacks."
	}
	if len(stacks) > 1 {
		text += fmt.Sprintf(" It destroys the resources of %d of its %d Stacks.", destroyed, len(stacks))
	}
	if holds.Len() > 0 {
		text += "\n\nThis will hold the teardown, and the namespace stays until it is seen to:" + holds.String() + "\n\nIn the end:"
	}
	text += fates.String()
	if destroyed > 0 {
		text += "\n\nA teardown is also held by what shows only on the way: " +
			"a protected resource, a state that a Stack of another namespace shares, or a destroy that fails."
	}
	return text
}
