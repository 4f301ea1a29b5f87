// Package actions is the write side: everything that a person can do to a Stack.
// The CLI and the web page both call it, with the person's own credentials, so they make the same checks and ask the same questions.
//
// An action is carried out in two calls. Prepare checks it against the Stack, and works out what will be written and what the
// person has to confirm. It changes nothing. Apply then writes exactly what was prepared.
//
// To add an action, write a type that implements Action and add it to All. The CLI makes a command from its Description, and the
// web page makes a form.
package actions

import (
	"context"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// An Action is something that a person asks of one Stack. It is either a decision, such as an approval, which is written as an annotation
// on the Stack, or it asks for a StackOperation, such as an import, or withdraws one. Its fields are the values that the person gives.
type Action interface {
	// Describe returns the action's names and parameters. The parameters point to the action's fields,
	// so setting a parameter fills in the action.
	Describe() Description
	prepare(ctx context.Context, c *cluster.Client, stack *v1.Stack) (*Prepared, error)
}

// All returns a new, empty value of each action, in the order in which the web page lists them.
// A teardown is not among them, since it is about a whole namespace. See PrepareTeardown.
func All() []Action {
	return []Action{
		&Approve{}, &Reject{}, &Retry{}, &Cancel{}, &Suspend{}, &Resume{}, &Override{}, &Promote{}, &Extend{}, &Rollback{},
		&Unpin{}, &Resolve{}, &Unlock{}, &UnlockHolder{}, &AcceptState{}, &Abandon{}, &Withdraw{},

		&Preview{}, &ListResources{}, &Refresh{}, &Replace{}, &UpdateOnly{}, &UpdateExcept{}, &Import{},
		&Protect{}, &Unprotect{}, &Forget{}, &Rename{}, &Restore{},
	}
}

// Named returns a new, empty action by its Description.Name, or nil if there is no such action.
func Named(name string) Action {
	for _, action := range All() {
		if action.Describe().Name() == name {
			return action
		}
	}
	return nil
}

// Suggested returns the action that carries out a suggestion, with the suggestion's arguments filled in. It returns nil if the suggested
// command only reads, as `stackjob logs` does, or is a kubectl command.
func Suggested(suggestion view.Suggestion) Action {
	if suggestion.Holder != "" {
		return &UnlockHolder{Holder: suggestion.Holder}
	}
	action := Named(string(suggestion.Verb))
	if action != nil {
		action.Describe().SetArguments(suggestion.Args())
	}
	return action
}

// Prepare checks an action against a Stack, and changes nothing. If the action cannot be done, the error is or wraps a Refusal.
// Any other error comes from reading the cluster.
func Prepare(ctx context.Context, c *cluster.Client, stack *v1.Stack, action Action) (*Prepared, error) {
	prepared, err := action.prepare(ctx, c, stack)
	if err != nil {
		return nil, err
	}
	prepared.client = c
	prepared.stack = stack
	prepared.Warning = prepared.write.warning(stack)
	return prepared, nil
}

// Prepared is an action that has passed its checks. It is bound to what Prepare saw: an approval names the plan that was pending
// then, so it approves nothing if another plan has taken that plan's place by the time of Apply.
type Prepared struct {
	// Plan is set if the person approves or rejects a plan without naming its id, and so may not have seen it. The caller must show the
	// plan's changes before it asks for the confirmation.
	Plan *view.Diff
	// Confirmation is the text that the person has to agree to before Apply. It is empty if the action needs no confirmation.
	Confirmation string
	// Warning says why the action will have no effect for now, as when the Stack is suspended. It is usually empty.
	Warning string

	client *cluster.Client
	stack  *v1.Stack
	write  write
}

// write is the change to the cluster that carries out an action. Three types implement it: answer patches the Stack's annotations,
// stackOpRequest creates a StackOperation, and withdrawal deletes one.
type write interface {
	warning(stack *v1.Stack) string
	apply(ctx context.Context, c *cluster.Client, stack *v1.Stack) (Result, error)
}

// Apply carries out the action. It does not wait for the operator.
func (p *Prepared) Apply(ctx context.Context) (Result, error) {
	return p.write.apply(ctx, p.client, p.stack)
}

// Result says what Apply has done, and how a front end, which is the CLI or the web page, can follow what happens next.
type Result struct {
	// Stack is the Stack with its patched annotations, or the Stack as Prepare saw it if the action has created a StackOperation. Its
	// status does not show the action's effect yet.
	Stack *v1.Stack
	// Annotation and Value are the name and the value of the annotation that a decision has set.
	// Value is empty if the decision has removed the annotation.
	Annotation, Value string
	// Message tells the person what was done.
	Message string
	// Suggestion, if set, is a command that belongs at the end of the message.
	Suggestion *view.Suggestion

	// StackOperation names the StackOperation that the action has created, or whose plan it has approved.
	// If it is set, a front end that waits should follow the StackOperation and not the Stack.
	StackOperation string
	// Withdrawn names the StackOperation that the action has deleted.
	Withdrawn string
	// Goal is what a front end should wait for if it follows the Stack.
	Goal view.Goal
}

// Describe returns the message, followed by the suggested command if there is one.
func (r Result) Describe(commands view.Commands) string {
	if r.Suggestion == nil {
		return r.Message
	}
	return r.Message + " To " + r.Suggestion.Why + ": " + commands.For(*r.Suggestion)
}
