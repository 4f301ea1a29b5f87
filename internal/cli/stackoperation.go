package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// stackOpVerdict is what a command that creates or follows a StackOperation prints.
type stackOpVerdict struct {
	Namespace string             `json:"namespace"`
	Stack     string             `json:"stack"`
	Operation string             `json:"operation"`
	Outcome   view.Outcome       `json:"outcome,omitempty"`
	Reason    string             `json:"reason,omitempty"`
	Message   string             `json:"message,omitempty"`
	Plan      string             `json:"plan,omitempty"`
	Run       *view.Run          `json:"run,omitempty"`
	Next      []suggestedCommand `json:"next,omitempty"`
}

// waitForStackOp follows a StackOperation and prints its progress, until it has finished or awaits approval. If the timeout passes first,
// the verdict says so, and there is no error. If the person has just approved its plan, approvedPlan is the id of that plan. The status
// shows that plan as awaiting approval for a moment longer, and the wait must not end because of that.
func waitForStackOp(cmd *cobra.Command, s namedStack, name, approvedPlan string, timeout time.Duration) (stackOpVerdict, error) {
	ctx := cmd.Context()
	limited, cancel := cluster.WithTimeout(ctx, timeout)
	defer cancel()
	n := newNarrator(cmd, s.StackReader)
	defer n.Close()

	status, err := pollStackOp(limited, s, name, approvedPlan, n)
	verdict := stackOpVerdict{Namespace: s.Namespace, Stack: s.Name, Operation: name}
	situation := stackOpSituation(status)
	verdict.Reason, verdict.Message = situation.Reason, situation.Message
	if err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		verdict.Outcome = view.OutcomeTimedOut
		return verdict, nil
	}
	if err != nil {
		return stackOpVerdict{}, err
	}

	verdict.Outcome = view.Outcome(status.Outcome)
	verdict.Plan = view.Line(status.Plan)
	if status.Run != "" {
		verdict.Run, err = s.Run(ctx, status.Run)
		if err != nil {
			return stackOpVerdict{}, err
		}
	}
	verdict.Next = suggestedCommands(s.commands, verdict.suggestions(status.Run))
	return verdict, nil
}

// pollStackOp reads the StackOperation again and again, until it has finished or a plan other than approvedPlan awaits approval. It passes
// each status to the narrator, and returns the last status that it has seen, even along with an error.
func pollStackOp(ctx context.Context, s namedStack, name, approvedPlan string, n *narrator) (opv1.Status, error) {
	key := client.ObjectKey{Namespace: s.Namespace, Name: name}
	var status opv1.Status
	err := wait.PollUntilContextCancel(ctx, cluster.RetryPause, true, func(ctx context.Context) (bool, error) {
		var stackOp opv1.StackOperation
		err := s.Client.Get(ctx, key, &stackOp)
		if apierrors.IsNotFound(err) {
			return false, fmt.Errorf("the StackOperation %s has been withdrawn or deleted", key)
		}
		if cluster.IsDenied(err) {
			return false, fmt.Errorf("following the StackOperation %s: %w", key, err)
		}
		// Any other error may be a temporary outage, so the poll goes on with the status that it has.
		if err == nil {
			status = stackOp.Status
		}
		over := status.Finished() || (status.Outcome == v1.OutcomeAwaitingApproval && status.Plan != approvedPlan)
		n.stackOpChanged(ctx, status.Run, stackOpSituation(status), over)
		return over, nil
	})
	return status, err
}

// stackOpSituation returns the reason and the message of a StackOperation's condition Ready.
func stackOpSituation(status opv1.Status) view.Situation {
	ready := meta.FindStatusCondition(status.Conditions, v1.ConditionReady)
	if ready == nil {
		return view.Situation{}
	}
	return view.Situation{Reason: view.Line(ready.Reason), Message: view.Paragraph(ready.Message)}
}

func (v stackOpVerdict) suggestions(runName string) []view.Suggestion {
	if v.Plan != "" {
		return []view.Suggestion{
			{Verb: view.VerbDiff, Run: runName, Why: "see the plan"},
			{Verb: view.VerbApprove, Plan: v.Plan, Why: "carry it out"},
		}
	}
	if v.Outcome == view.OutcomeSucceeded && v.Run.SavedCopyOfState() {
		return []view.Suggestion{{Verb: view.VerbRestore, Run: runName, Why: "take the edit back"}}
	}
	return nil
}

// report prints the verdict, and returns its exit code.
func (v stackOpVerdict) report(cmd *cobra.Command, output *format) error {
	text := "The operation " + v.Operation + " " + v.describeOutcome() + "\n" + describeRevision(v.Run) + describeNext(v.Next)
	if err := emit(cmd, output, v, text); err != nil {
		return err
	}
	return exitWith(v.Outcome)
}

func (v stackOpVerdict) describeOutcome() string {
	switch v.Outcome {
	case view.OutcomeSucceeded:
		return "succeeded" + v.Run.CountsSuffix() + "."
	case view.OutcomeFailed:
		return "failed: " + v.Reason + ".\n" + view.Indent(v.Message)
	case view.OutcomeRejected:
		return "was rejected.\n" + view.Indent(v.Message)
	case view.OutcomeAwaitingApproval:
		return "awaits approval of the plan " + v.Plan + v.Run.CountsSuffix() + "."
	}
	return "has not ended, and goes on.\n" + view.Indent(cmp.Or(v.Message, "No operator has taken it up."))
}

// describeRevision says which revision of the source a run has used. It is empty if the run has not ended or has no revision, and for a run
// that needs only Pulumi's state and not the program, such as a protect.
func describeRevision(run *view.Run) string {
	if !run.Ended() || run.Kind.Needs == protocol.NeedsOnlyState || run.Result.Revision == "" {
		return ""
	}
	return "It ran the revision " + view.ShortRevision(run.Result.Revision) + ".\n"
}
