package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// stackStatus is the JSON of the status command.
type stackStatus struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	state
	Deleting          bool                  `json:"deleting"`
	Suspended         bool                  `json:"suspended"`
	Drifted           bool                  `json:"drifted"`
	Settled           *v1.Settled           `json:"settled,omitempty"`
	CurrentUpdate     *v1.CurrentUpdate     `json:"currentUpdate,omitempty"`
	LastUpdate        *v1.LastUpdate        `json:"lastUpdate,omitempty"`
	PendingPlan       *v1.Plan              `json:"pendingPlan,omitempty"`
	PendingOperations []v1.PendingOperation `json:"pendingOperations,omitempty"`
	Next              []suggestion          `json:"next,omitempty"`
}

func statusOf(stack *v1.Stack) stackStatus {
	return stackStatus{
		Namespace: stack.Namespace, Name: stack.Name, state: stateOf(stack),
		Deleting: stack.Deleting(), Suspended: stack.Suspended(), Drifted: holds(stack, v1.ConditionDrifted) != nil,
		Settled: stack.Verdict(), CurrentUpdate: stack.Status.CurrentUpdate, LastUpdate: stack.Status.LastUpdate,
		PendingPlan: stack.Status.PendingPlan, PendingOperations: stack.Status.PendingOperations,
	}
}

// words is the phase, with whatever else is out of the ordinary.
func (s stackStatus) words() string {
	text := string(s.Phase)
	if s.Deleting {
		text += ", deleting"
	}
	if s.Suspended && s.Phase != phaseSuspended {
		text += ", suspended"
	}
	if s.Drifted {
		text += ", drifted"
	}
	return text
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "status [STACK]",
		Short:             "Say what a Stack is doing, why, and what to type next",
		Long:              "Say what a Stack is doing, why, and what to type next. Without a name, list the Stacks.",
		Example:           "  stackjob status app\n  stackjob status -A",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeStackAnd(nil),
	}
	output := outputFlag(cmd)
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "list the Stacks of every namespace")
	one := a.onStack(func(cmd *cobra.Command, t target, stack *v1.Stack, _ []string) error {
		status := statusOf(stack)
		status.Next = t.suggest.next(stack)
		return emit(cmd, output, status, describeStatus(stack, status))
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return a.listStacks(cmd, output, *everywhere)
		case *everywhere:
			return fmt.Errorf("-A lists all Stacks: to see %s, name its namespace with -n", args[0])
		}
		return one(cmd, args)
	}
	return cmd
}

func (a *app) listStacks(cmd *cobra.Command, output *format, everywhere bool) error {
	c, err := a.connect(&a.flags)
	if err != nil {
		return err
	}
	namespace, where, firstColumn := c.namespace, "the namespace "+c.namespace, 1
	if everywhere {
		namespace, where, firstColumn = metav1.NamespaceAll, "the cluster", 0
	}
	var list v1.StackList
	if err := c.List(cmd.Context(), &list, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the Stacks in %s: %w", where, err)
	}
	statuses := make([]stackStatus, len(list.Items))
	if len(statuses) == 0 {
		return emit(cmd, output, statuses, "There are no Stacks in "+where+".\n")
	}
	rows := [][]string{[]string{"NAMESPACE", "NAME", "STATE", "REASON", "LAST RUN"}[firstColumn:]}
	for i := range list.Items {
		s := statusOf(&list.Items[i])
		statuses[i] = s
		rows = append(rows, []string{s.Namespace, s.Name, s.words(), s.Reason, describeLast(s.LastUpdate)}[firstColumn:])
	}
	return emit(cmd, output, statuses, table(rows))
}

func describeStatus(stack *v1.Stack, s stackStatus) string {
	var page strings.Builder
	field := func(label, value string) {
		const width = 11
		if value != "" {
			fmt.Fprintf(&page, "%-*s%s\n", width, label+":", indent(value, strings.Repeat(" ", width))[width:])
		}
	}
	field("Stack", s.Namespace+"/"+s.Name)
	field("State", s.words())
	if s.Phase != phaseReady {
		field("Reason", s.Reason)
		field("Why", s.Message)
	}
	if stack.Spec.Suspend {
		field("Suspended", "by spec.suspend")
	}
	if current := s.CurrentUpdate; current != nil {
		field("Running", line(fmt.Sprintf("%s: %s, for %s", current.Name, activity(string(current.Label()), string(current.Purpose)), age(current.StartTime.Time))))
	}
	if plan := s.PendingPlan; plan != nil {
		field("Plan", line(fmt.Sprintf("%s: %s", plan.ID, protocol.DescribeChanges(plan.Changes))))
	}
	if last := s.LastUpdate; last != nil {
		field("Last run", line(last.Name+": "+describeLast(last)))
		field("Revision", shortRevision(last.LastAttemptedCommit))
		field("Permalink", line(last.Permalink))
	}
	for _, op := range s.PendingOperations {
		field("Pending", line(op.Type+" "+op.URN))
	}
	if drift := meta.FindStatusCondition(stack.Status.Conditions, v1.ConditionDrifted); drift != nil {
		field("Drift", paragraph(drift.Message))
	}
	for _, kind := range []string{v1.ConditionSourceUnavailable, v1.ConditionOutputsStale} {
		if c := holds(stack, kind); c != nil {
			field("Warning", paragraph(kind+": "+c.Message))
		}
	}
	return page.String() + describeNext(s.Next)
}

func describeLast(last *v1.LastUpdate) string {
	if last == nil {
		return ""
	}
	text := fmt.Sprintf("%s %s", last.Type, last.State)
	if since := age(last.LastResyncTime.Time); since != "" {
		text += " " + since + " ago"
	}
	return text
}
