package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/rand"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// newRequest is a valid label value, so that a label selector can find its runs by it.
func newRequest() string { return time.Now().UTC().Format("20060102-150405-") + rand.String(5) }

func (a *app) retryCommand() *cobra.Command {
	return a.decides(&cobra.Command{
		Use:   "retry STACK",
		Short: "Run a Stack again, although nothing has changed",
		Long:  "Ask for a new run, with a fresh allowance of retries. A run in progress ends first,\nand a pending plan is made anew.",
	}, decisionFlags{wait: true}, func(_ *cobra.Command, _ target, stack *v1.Stack, _ []string) (decision, error) {
		request := newRequest()
		return decision{
			Annotation: v1.AnnotationRequest, Value: request,
			done: fmt.Sprintf("Asked for a run of the Stack %s, as request %s.", stack.Name, request),
		}, nil
	})
}

func (a *app) cancelCommand() *cobra.Command {
	return a.decides(&cobra.Command{
		Use:   "cancel STACK [RUN]",
		Short: "Stop the run in progress at its next checkpoint",
		Long:  "Stop the run in progress. Pulumi finishes the resource operations that it has begun,\nsaves its state and releases its lock. The run counts as failed. With the name of a RUN,\nthis fails if another is in progress.",
		Args:  stackAnd(1),
	}, decisionFlags{wait: true}, func(_ *cobra.Command, t target, stack *v1.Stack, args []string) (decision, error) {
		current := stack.Status.CurrentUpdate
		if current == nil {
			return decision{}, fmt.Errorf("the Stack %s has no run to cancel: keep one from starting with %s", stack.Name, t.suggest.command("suspend"))
		} else if len(args) > 0 && args[0] != current.Name {
			return decision{}, fmt.Errorf("the run in progress is %s, not %q", current.Name, args[0])
		}
		return decision{
			Annotation: v1.AnnotationCancel, Value: current.Name,
			done: line(fmt.Sprintf("Asked the run %s to stop at its next checkpoint.", current.Name)),
		}, nil
	})
}

func (a *app) suspendCommand() *cobra.Command {
	return a.decides(&cobra.Command{
		Use:   "suspend STACK",
		Short: "Keep a Stack from starting runs",
		Long:  "Start nothing new, not even a destroy. A run that has begun its operation goes on.\nThis sets an annotation, which GitOps tools leave alone.",
	}, decisionFlags{}, func(_ *cobra.Command, _ target, stack *v1.Stack, _ []string) (decision, error) {
		done := "Suspended the Stack " + stack.Name + "."
		if current := stack.Status.CurrentUpdate; current != nil {
			done += line(" The run " + current.Name + " goes on.")
		}
		return decision{Annotation: v1.AnnotationSuspend, Value: "true", done: done}, nil
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.decides(&cobra.Command{
		Use:   "resume STACK",
		Short: "Let a suspended Stack start runs again",
	}, decisionFlags{wait: true}, func(_ *cobra.Command, _ target, stack *v1.Stack, _ []string) (decision, error) {
		if stack.Spec.Suspend {
			return decision{}, fmt.Errorf("the Stack %s is suspended by spec.suspend: remove that from its manifest and apply it", stack.Name)
		}
		done := "Resumed the Stack " + stack.Name + "."
		if !stack.Suspended() {
			done = "The Stack " + stack.Name + " was not suspended."
		}
		return decision{Annotation: v1.AnnotationSuspend, done: done}, nil
	})
}

func (a *app) approveCommand() *cobra.Command {
	return a.decides(&cobra.Command{
		Use:   "approve STACK [PLAN]",
		Short: "Approve the plan that a Stack waits on",
		Long: `Approve the pending plan of a Stack with spec.approval. With PLAN, the id of a
plan that you have reviewed, it fails if another has taken its place. Without, it shows
the pending plan and asks.`,
		Example: "  stackjob approve app\n  stackjob approve app \"$plan\" --wait",
	}, decisionFlags{yes: true, wait: true}, func(cmd *cobra.Command, t target, stack *v1.Stack, args []string) (decision, error) {
		plans := stack.Status.Plans()
		if len(plans) == 0 || stack.PreviewOf() != "" {
			return decision{}, fmt.Errorf("the Stack %s has no plan to approve: see what it is doing with %s", stack.Name, t.suggest.command("status"))
		}
		plan := plans[max(slices.IndexFunc(plans, func(plan *v1.Plan) bool { return slices.Contains(args, plan.ID) }), 0)]
		switch {
		case len(args) > 0 && args[0] != plan.ID:
			return decision{}, fmt.Errorf("the pending plan of the Stack %s is %s, not %q: review it with %s", stack.Name, plan.ID, args[0], t.suggest.command("diff"))
		case !plan.IsFor(stack):
			return decision{}, fmt.Errorf("the Stack %s has changed since the plan %s was made: wait for the next with %s", stack.Name, plan.ID, t.suggest.command("wait"))
		}
		d := decision{
			Annotation: v1.AnnotationApprove, Value: plan.ID,
			done: line(fmt.Sprintf("Approved the plan %s of the Stack %s: %s.", plan.ID, stack.Name, protocol.DescribeChanges(plan.Changes))),
		}
		if plan == stack.Status.OperationPlan() {
			d.operation = stack.Status.Operation.Name
		}
		if len(args) > 0 {
			return d, nil
		}
		preview, err := t.findRun(cmd.Context(), plan.Run)
		if err != nil {
			return decision{}, err
		}
		if !preview.Ended() {
			return decision{}, fmt.Errorf("the ConfigMap %s no longer shows the plan: make a new one with %s", plan.Run, t.suggest.command("retry"))
		}
		changes, err := diffOf(preview)
		d.assertion = strings.TrimSpace(changes.text()) + "\n\n" + line(fmt.Sprintf("This approves the plan %s, and starts its %s.", plan.ID, plan.Operation))
		return d, err
	})
}

func (a *app) unlockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unlock STACK [--holder HOLDER]",
		Short: "Confirm that a lost run, or whoever else holds the lock, is dead",
		Long: `Answer a Stack that is stalled with RunLost: its pod vanished, and nothing proves that
Pulumi has stopped. Once you confirm that it has, the operator removes that pod's lock
and goes on. Anyone else's lock is removed only with --holder, and only if they still hold it.`,
	}
	holder := cmd.Flags().String("holder", "", "the `user@host` that the error UpdateConflict names")
	return a.decides(cmd, decisionFlags{yes: true, wait: true}, func(_ *cobra.Command, t target, stack *v1.Stack, _ []string) (decision, error) {
		if *holder != "" {
			o := unlockOrder(*holder)
			return decision{assertion: o.assertion, order: &o.Spec}, nil
		}
		current := stack.Status.CurrentUpdate
		if current == nil || !view.StalledBy(stack, v1.ReasonRunLost) {
			return decision{}, fmt.Errorf("the Stack %s has no lost run, and anyone else's lock needs --holder: see what it is doing with %s",
				stack.Name, t.suggest.command("status"))
		}
		pod := "the pod of the run " + current.Name
		if claim := current.Claim; claim != nil && claim.Pod != "" {
			if pod = "the pod " + claim.Pod; claim.Node != "" {
				pod += " on the node " + claim.Node
			}
		}
		return decision{
			Annotation: v1.AnnotationUnlock, Value: current.Name,
			assertion: "You assert that " + line(pod) + " is dead.\n" +
				"Its lock will be removed. If it is still running, two updates will write to one\nstate, which can corrupt it and duplicate resources.",
			done: line("Confirmed that the run " + current.Name + " is dead."),
		}, nil
	})
}

func (a *app) acceptStateCommand() *cobra.Command {
	return a.decides(&cobra.Command{
		Use:   "accept-state STACK",
		Short: "Confirm that a Stack's state is really gone, or really replaced",
		Long: `Answer a Stack that is stalled with StateMissing: its last run found no stack, or another
state, where the Stack had resources. If the state was only renamed, moved or hidden,
put that right and use retry instead.`,
	}, decisionFlags{yes: true, wait: true}, func(_ *cobra.Command, t target, stack *v1.Stack, _ []string) (decision, error) {
		last := stack.Status.LastUpdate
		if last == nil || !view.StalledBy(stack, v1.ReasonStateMissing) {
			return decision{}, fmt.Errorf("the Stack %s is not missing its state: see what it is doing with %s", stack.Name, t.suggest.command("status"))
		}
		next := "The next update creates whatever the program has and the state that was found lacks."
		if stack.Deleting() {
			next = "The deletion goes on, and destroys only what that run found."
		}
		return decision{
			Annotation: v1.AnnotationAcceptState, Value: last.Name,
			assertion: paragraph(last.Message) + "\n\nYou assert that what the run " + line(last.Name) + " found is right. Any resources of the former\n" +
				"state will be left unmanaged. " + next,
			done: line("Accepted what the run " + last.Name + " found."),
		}, nil
	})
}

func (a *app) abandonCommand() *cobra.Command {
	return a.decides(&cobra.Command{
		Use:   "abandon STACK",
		Short: "Let a deleted Stack go without destroying its resources",
		Long:  "Give up on the destroy of a Stack that is being deleted. Its resources and its\nPulumi state stay as they are.",
	}, decisionFlags{yes: true, wait: true}, func(_ *cobra.Command, _ target, stack *v1.Stack, _ []string) (decision, error) {
		// Left on a live Stack, the annotation would skip a destroy long afterwards.
		if !stack.Deleting() {
			return decision{}, fmt.Errorf("the Stack %s is not being deleted: to delete it and keep its resources, set spec.destroyOnFinalize to false first", stack.Name)
		}
		assertion := fmt.Sprintf("You assert that the resources of the Stack %s may stay. Nothing will destroy or\nmanage them, and they may go on costing money.", stack.Name)
		for _, s := range stack.Status.States {
			if s.Stack != "" {
				assertion += "\n  " + line(fmt.Sprintf("They remain in the stack %s/%s at %s", s.Project, s.Stack, s.Backend))
			}
		}
		done := "Abandoned the Stack " + stack.Name + "."
		if current := stack.Status.CurrentUpdate; current != nil {
			done += line(" This does not interrupt the run " + current.Name + ".")
		}
		return decision{Annotation: v1.AnnotationAbandon, Value: "true", assertion: assertion, done: done}, nil
	})
}
