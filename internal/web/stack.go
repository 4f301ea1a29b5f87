package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/lenient"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

type stackScreen struct {
	frame
	Stack view.Stack
	Steps []step
	// Forms has those of all actions, by their heading.
	Forms map[string][]form
	// Latest names the run whose log is shown. RunsProblem says why there is no history.
	Latest, RunsProblem string
	Runs                []view.Run
	Operations          []operation
	Outputs             []output
	// RevealRefusal says why secret outputs cannot be asked for.
	RevealRefusal string
	Listing       *view.Run
	Resources     *protocol.Resources
	List          form
	Picture       *picture
}

type operation struct{ Name, Verb, By, State, Message string }

type output struct {
	Name, Value string
	Secret      bool
}

func (v *visit) readStack() (*v1.Stack, error) {
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(v1.GroupVersion.WithKind("Stack"))
	err := v.Get(v.ctx, client.ObjectKey{Namespace: v.namespace, Name: v.name}, stored)
	return lenient.Stack(stored), err
}

// stack shows as much as the visitor may read. Only the Stack itself is needed.
func (v *visit) stack() error {
	stack, err := v.readStack()
	if err != nil {
		return err
	}
	screen := stackScreen{frame: v.frame(v.name), Stack: view.StackOf(stack), Steps: v.steps(stack),
		List: v.form(stack, actionNamed("resources")), Forms: map[string][]form{}}
	for _, action := range actions {
		if group := map[bool]string{true: "Decide", false: "Operate"}[action.needs == deciding]; !screen.Live {
			screen.Forms[group] = append(screen.Forms[group], v.form(stack, action))
		}
	}
	var logbooks corev1.ConfigMapList
	if err := v.List(v.ctx, &logbooks, client.InNamespace(v.namespace), client.MatchingLabels(view.LogbookLabels(v.name))); err != nil {
		screen.RunsProblem = err.Error()
	}
	screen.Runs = view.History(logbooks.Items)
	if latest := view.Latest(screen.Runs); latest != nil {
		screen.Latest = latest.Name
	}
	slices.Reverse(screen.Runs)
	if i := slices.IndexFunc(screen.Runs, func(r view.Run) bool { return r.Operation == v1.OperationList && r.State == view.RunSucceeded }); i >= 0 {
		screen.Listing = &screen.Runs[i]
		screen.Resources, _ = screen.Listing.Resources() // one that cannot be read is offered anew
	}
	if screen.Operations, err = v.operations(); err != nil {
		return err
	}
	if screen.Outputs, err = v.outputs(stack); err != nil {
		return err
	} else if slices.ContainsFunc(screen.Outputs, func(o output) bool { return o.Secret }) {
		screen.RevealRefusal = v.lacks(right{Verb: "get", Resource: "secrets", Name: stack.OutputsSecretName()})
	}
	screen.Picture = v.picture(stack)
	return render(v, http.StatusOK, "stack", screen)
}

// operations has the latest few. One that fails before its run shows nowhere else.
func (v *visit) operations() (shown []operation, err error) {
	var list opv1.StackOperationList
	err = v.List(v.ctx, &list, client.InNamespace(v.namespace))
	slices.SortFunc(list.Items, func(a, b opv1.StackOperation) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, op := range list.Items {
		if op.Spec.Stack == v.name && len(shown) < 5 {
			ready := cmp.Or(meta.FindStatusCondition(op.Status.Conditions, v1.ConditionReady), &metav1.Condition{})
			shown = append(shown, operation{op.Name, string(op.Spec.Verb), op.Spec.RequestedBy, cmp.Or(string(op.Status.Outcome), "running"), ready.Message})
		}
	}
	return shown, unlessHidden(err)
}

// outputs are kept while the Stack is as it was, or an open tab would fill the audit log with reads of their Secret.
func (v *visit) outputs(stack *v1.Stack) (outputs []output, err error) {
	key := [2]string{string(stack.UID), stack.ResourceVersion}
	if kept, found := v.notes.Get(key); found {
		return kept.([]output), nil
	}
	var printed bytes.Buffer
	var values map[string]json.RawMessage
	if err := v.invocation(&printed).Run(v.ctx, "outputs", "-o", "json", "--", v.name); err != nil {
		return nil, err
	} else if err := json.Unmarshal(printed.Bytes(), &values); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text := string(values[name])
		_ = json.Unmarshal(values[name], &text) // anything but a string stays JSON
		outputs = append(outputs, output{name, text, text == protocol.SecretMask})
	}
	v.notes.Set(key, outputs, idleLife)
	return outputs, nil
}

// reveal is the one way by which a secret value gets to the browser.
func (v *visit) reveal() error {
	var printed strings.Builder
	name := v.r.PostFormValue("output")
	if err := v.invocation(&printed).Run(v.ctx, "outputs", "--show-secrets", "--", v.name, name); err != nil {
		return unchanged(err)
	}
	return render(v, http.StatusOK, "message", messageScreen{frame: v.frame("The output " + view.Line(name)), Value: new(strings.TrimSuffix(printed.String(), "\n"))})
}
