package forge

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// An entry is what is said of one Stack, in a status and in a part of a comment.
type entry struct {
	stack, link string
	state       state
	headline    string
	// problem is a condition's message, and changes and violations are a run's.
	problem    string
	changes    view.Changes
	violations []protocol.Violation
	// plan is the id of the plan that has those changes, if a merge could approve it.
	plan string
}

func (s *Session) plainEntry(stack *v1.Stack, state state, headline string) entry {
	return entry{stack: stack.Namespace + "/" + stack.Name, link: s.page.Of(stack.Namespace, stack.Name, ""), state: state, headline: headline}
}

var commitIn = regexp.MustCompile(`(?:^|[:/])([0-9a-f]{40})$`)

// commitOf returns the commit in a revision of git or of Flux, if there is one.
func commitOf(revision string) string {
	return append(commitIn.FindStringSubmatch(revision), "", "")[1]
}

// wanted is the commit that a Stack deploys, or is going to.
func wanted(stack *v1.Stack) string {
	return commitOf(cmp.Or(stack.Status.LastSeen, &v1.LastSeen{}).Revision)
}

// entryOf says how a Stack stands with its present input. The last word on that stands during a retry or a resync.
func (s *Session) entryOf(ctx context.Context, stack *v1.Stack) (entry, error) {
	now, last, plan := view.StateOf(stack), stack.Status.LastUpdate, stack.Status.PendingPlan
	switch e := s.plainEntry(stack, pending, "in progress"); {
	case now.Phase == view.PhaseAwaitingApproval && plan != nil:
		e.headline, e.problem = "awaits approval: "+protocol.DescribeChanges(plan.Changes), now.Message
		return e, s.addRun(ctx, &e, stack, plan.Run)
	case last != nil && last.IsFor(stack) && stack.Status.LastSeen != nil &&
		last.LastAttemptedCommit == stack.Status.LastSeen.Revision:
		return s.entryOfLast(ctx, stack)
	case now.Phase == view.PhaseFailed:
		e.state, e.headline, e.problem = failure, "cannot run: "+now.Reason, now.Message
		return e, nil
	case now.Reason != "" && !slices.Contains([]string{v1.ReasonProcessing, v1.ReasonQueued, v1.ReasonWaitingForSource, v1.ReasonCompleted}, now.Reason):
		e.headline, e.problem = "waits: "+now.Reason, now.Message
		return e, nil
	default:
		return e, nil
	}
}

func (s *Session) entryOfLast(ctx context.Context, stack *v1.Stack) (entry, error) {
	last := stack.Status.LastUpdate
	e := s.plainEntry(stack, success, "applied")
	switch last.Type {
	case v1.OperationPreview:
		e.headline = "planned"
	case v1.OperationDestroy:
		e.headline = "destroyed"
	default:
	}
	if last.State != v1.OutcomeSucceeded {
		e.state, e.headline, e.problem = failure, string(last.Type)+" failed: "+last.Reason, view.Paragraph(last.Message)
	}
	err := s.addRun(ctx, &e, stack, last.Name)
	if run := s.runs[stack.Namespace+"/"+last.Name]; run.Ended() && e.state == success {
		e.headline += ": " + describe(run.Result.Changes, e.changes)
	}
	if plan := stack.Status.PendingPlan; plan != nil && plan.Run == last.Name && e.changes.Extent == view.Complete {
		e.plan = plan.ID
	}
	return e, err
}

// describe counts the listed changes where it can. Pulumi's own counts have the stack's resource and default providers too.
func describe(counts map[string]int32, changes view.Changes) string {
	if changes.Extent == view.Complete {
		counts = map[string]int32{}
		for _, change := range changes.List {
			counts[change.Op]++
		}
		counts["delete"] += counts[protocol.OpForget]
	}
	return protocol.DescribeChanges(counts)
}

// addRun reads a run's logbook once for as long as some entry needs it.
func (s *Session) addRun(ctx context.Context, e *entry, stack *v1.Stack, name string) (err error) {
	key := stack.Namespace + "/" + name
	if s.runs[key] = cmp.Or(s.runs[key], s.formerRuns[key]); !s.runs[key].Ended() {
		if s.runs[key], err = s.cluster.Run(ctx, stack.Namespace, name); err != nil {
			return err
		}
	}
	if run := s.runs[key]; run.Ended() {
		e.link, e.violations = s.page.Of(stack.Namespace, stack.Name, name), run.Result.Violations
		e.changes, _ = run.Changes() // what cannot be read is Unknown
		e.changes.List = view.Whole(e.changes.List)
	}
	return nil
}

// Difference names the changes that only one of two plans has. It is empty if they list the same, or cannot be compared.
func Difference(shown, now *view.Run) string {
	names := func(run *view.Run) (names []string) {
		changes, _ := run.Changes() // what cannot be read names nothing
		return mapped(changes.List, func(c protocol.Change) string {
			return strings.TrimSuffix(c.Op+" "+c.Name+" ("+c.Details()+")", " ()")
		})
	}
	only := func(label string, these, others []string) string {
		these = slices.DeleteFunc(slices.Clone(these), func(name string) bool { return slices.Contains(others, name) })
		if len(these) == 0 {
			return ""
		}
		return label + protocol.Line(strings.Join(these, ", "), 400) + ". "
	}
	if !shown.Ended() || !now.Ended() {
		return ""
	}
	then, present := names(shown), names(now)
	return strings.TrimSpace(only("Not shown: ", present, then) + only("No longer planned: ", then, present))
}
