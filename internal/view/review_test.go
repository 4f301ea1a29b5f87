package view_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

func step(op, name string, properties ...string) protocol.Step {
	return protocol.Step{Op: op, State: protocol.StepPlanned, URN: "urn:pulumi:STACK::shop::aws:s3:Bucket::" + name, Properties: properties}
}

// logbookOf returns the logbook of a run that has succeeded. Its steps get the stack's name in the place of STACK.
func logbookOf(stack string, steps ...protocol.Step) *corev1.ConfigMap {
	steps = append([]protocol.Step{}, steps...)
	for i := range steps {
		steps[i].URN = strings.ReplaceAll(steps[i].URN, "STACK", stack)
	}
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: stack + "-1"}}
	protocol.WriteReport(cm, protocol.Report{Result: &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded}, Steps: steps})
	return cm
}

func withData(cm *corev1.ConfigMap, key, text string) *corev1.ConfigMap {
	cm.Data[key] = text
	return cm
}

const cutList = `{"version":1,"steps":[],"omitted":3}`

func awaiting(name string) edit {
	return func(s *v1.Stack) {
		s.Name = name
		settled(v1.OutcomeAwaitingApproval, name+"-1")(s)
		s.Status.PendingPlan = &v1.Plan{
			Input: v1.Input{Generation: 1}, ID: "plan-" + name, Run: name + "-1", Operation: v1.OperationUp, Changes: map[string]int32{"update": 1},
		}
	}
}

// reviewOf reviews one Stack for each logbook. The Stack is named as its logbook is, and a logbook without data has gone.
func reviewOf(logbooks ...*corev1.ConfigMap) view.Review {
	var stacks []*v1.Stack
	runs := map[string]*view.Run{}
	for _, logbook := range logbooks {
		stacks = append(stacks, newStack(awaiting(strings.TrimSuffix(logbook.Name, "-1"))))
		if logbook.Data != nil {
			runs[logbook.Name] = new(view.RunOf(logbook))
		}
	}
	return view.ReviewOf(stacks, func(_ *v1.Stack, plan *v1.Plan) (*view.Run, error) { return runs[plan.Run], nil })
}

func groupsOf(review view.Review) string {
	var groups []string
	for _, group := range review.Groups {
		var names string
		for _, name := range group.Stacks() {
			names += name.Stack
		}
		groups = append(groups, names)
	}
	return strings.Join(groups, " ")
}

var _ = Describe("A review", func() {
	tags, acl, lost := step("update", "logs", "tags"), step("update", "logs", "acl"), step("delete", "old")
	outputs := protocol.Step{Op: "outputs", State: protocol.StepPlanned, URN: "urn:pulumi:STACK::shop::pulumi:pulumi:Stack::shop-STACK", Properties: []string{"url"}}
	queue := protocol.Step{Op: "update", State: protocol.StepPlanned, URN: "urn:pulumi:STACK::shop::aws:sqs:Queue::logs", Properties: []string{"tags"}}
	renamed := func(from string) protocol.Step {
		rename := step("rename", "logs")
		rename.From = step("", from).URN
		return rename
	}
	var many []string
	for i := range 150 {
		many = append(many, fmt.Sprint("tag", i))
	}
	gone := func(name string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name + "-1"}}
	}
	const partlyRead = `{"version":1,"outcome":"succeeded","changes":{"unknown":1}}`

	DescribeTable("groups plans",
		func(want string, logbooks ...*corev1.ConfigMap) {
			Expect(groupsOf(reviewOf(logbooks...))).To(Equal(want))
		},
		Entry("with the largest group first", "bd a c", logbookOf("a", acl), logbookOf("b", tags), logbookOf("c", lost), logbookOf("d", tags)),
		Entry("whatever the order of their steps", "ab", logbookOf("a", tags, lost), logbookOf("b", lost, tags)),
		Entry("whatever the order of their properties", "ab", logbookOf("a", step("update", "x", "p", "q")), logbookOf("b", step("update", "x", "q", "p"))),
		Entry("whatever their stacks are called", "ab", logbookOf("a", outputs), logbookOf("b", outputs)),
		Entry("apart by kind", "a b", logbookOf("a", tags), logbookOf("b", step("replace", "logs", "tags"))),
		Entry("apart by type", "a b", logbookOf("a", tags), logbookOf("b", queue)),
		Entry("apart by name", "a b", logbookOf("a", tags), logbookOf("b", step("update", "assets", "tags"))),
		Entry("apart by what is renamed", "a b", logbookOf("a", renamed("x")), logbookOf("b", renamed("y"))),
		Entry("apart by how often a step occurs", "a b", logbookOf("a", lost), logbookOf("b", lost, lost)),
		Entry("never if their lists are cut", "c a b",
			withData(logbookOf("a"), protocol.KeyChanges, cutList), withData(logbookOf("b"), protocol.KeyChanges, cutList), logbookOf("c")),
		Entry("never if their properties are cut", "a b", logbookOf("a", step("update", "x", many...)), logbookOf("b", step("update", "x", many...))),
		Entry("never if their names are cut", "a b",
			logbookOf("a", step("delete", strings.Repeat("x", 1<<14)+"1")), logbookOf("b", step("delete", strings.Repeat("x", 1<<14)+"2"))),
		Entry("never if part of Pulumi's report was not read", "a b",
			withData(logbookOf("a", tags), protocol.KeyResult, partlyRead), withData(logbookOf("b", tags), protocol.KeyResult, partlyRead)),
		Entry("never if they cannot be read", "a b", withData(logbookOf("a"), protocol.KeyChanges, "{"), withData(logbookOf("b"), protocol.KeyChanges, "{")),
		Entry("never if their logbooks have gone", "c a b", gone("a"), gone("b"), logbookOf("c")),
	)

	It("keeps a destroy apart from an update with the same steps", func() {
		stacks := []*v1.Stack{newStack(awaiting("a")), newStack(awaiting("b"))}
		stacks[1].Status.PendingPlan.Operation = v1.OperationDestroy
		review := view.ReviewOf(stacks, func(s *v1.Stack, _ *v1.Plan) (*view.Run, error) { return new(view.RunOf(logbookOf(s.Name, lost))), nil })
		Expect(groupsOf(review)).To(Equal("a b"))
	})

	It("says how an outlier differs, and names each Stack that loses a resource", func() {
		review := reviewOf(logbookOf("a", acl, lost, step("delete", "db")), logbookOf("b", tags, lost), logbookOf("c", tags, lost))
		Expect(review.Groups[0].Difference).To(BeZero())
		Expect(review.Groups[1].Difference.Lines("group 1")).To(HaveExactElements(
			"Only here: delete aws:s3:Bucket db", "Only here: update aws:s3:Bucket logs (acl)", "Only in group 1: update aws:s3:Bucket logs (tags)"))
		Expect(review.Destructive).To(HaveExactElements(
			And(HaveField("Name", "old"), HaveField("Stacks", Equal([]view.StackName{{Stack: "b"}, {Stack: "c"}, {Stack: "a"}}))),
			And(HaveField("Name", "db"), HaveField("Stacks", Equal([]view.StackName{{Stack: "a"}})))))
	})

	It("shows only the values that all plans of a group have", func() {
		setting := func(region string) protocol.Step {
			update := step("update", "logs", "owner", "region")
			update.Values = []protocol.PropertyChange{
				{Path: "owner", After: &protocol.Value{JSON: json.RawMessage(`"web"`)}},
				{Path: "region", After: &protocol.Value{JSON: json.RawMessage(region)}},
			}
			return update
		}
		group := reviewOf(logbookOf("a", setting(`"eu"`)), logbookOf("b", setting(`"us"`)), logbookOf("c", setting(`"eu"`))).Groups[0]
		Expect(group.Changes[0].ValueLines()).To(HaveExactElements(`+ owner: "web"`))
		Expect(group.Varying).To(HaveExactElements("region of logs"))
	})

	DescribeTable("has no group for a plan that is",
		func(change edit) {
			review := view.ReviewOf([]*v1.Stack{newStack(awaiting("a"), change)}, nil)
			Expect(review).To(And(HaveField("Groups", BeEmpty()), HaveField("Others", HaveExactElements(HaveField("Stack", "a")))))
		},
		Entry("approved", annotated(v1.AnnotationApprove, "plan-a")),
		Entry("rejected", annotated(v1.AnnotationReject, "plan-a no")),
		Entry("out of date", respecified),
		Entry("an operation's", func(s *v1.Stack) {
			s.Status.Operation, s.Status.PendingPlan = &v1.OperationRecord{Plan: s.Status.PendingPlan}, nil
		}),
	)
})

var _ = Describe("A plan under spec.promoteAfter", func() {
	tags := step("update", "logs", "tags")
	type scene struct {
		prod, dev        *v1.Stack
		planned, applied *corev1.ConfigMap
		denied           error
	}
	deployed := func(revisions ...string) (list []v1.Deployment) {
		for _, revision := range revisions {
			list = append(list, v1.Deployment{Revision: revision, Run: "dev-1"})
		}
		return list
	}
	const same = "It has the shape of what was applied in dev by the run dev-1."
	const unknown = "It cannot be compared with what was applied in dev: "

	DescribeTable("says",
		func(change func(*scene), want ...string) {
			done := tags
			done.State = protocol.StepDone
			s := scene{prod: newStack(awaiting("prod")), dev: newStack(), planned: logbookOf("prod", tags), applied: logbookOf("dev", done)}
			s.prod.Spec.PromoteAfter = []v1.Gate{{Status: "ci"}, {Stack: "dev"}}
			s.prod.Status.PendingPlan.Revision = "r3"
			s.prod.Status.Deployed, s.dev.Status.Deployed = deployed("r2"), deployed("r1", "r2", "r3", "r4")
			change(&s)

			run := new(view.RunOf(s.planned))
			run.AddPlan(s.prod)
			run.AddGateComparisons(s.prod, view.GateReader{
				Stack: func(view.StackName) (*v1.Stack, error) { return s.dev, s.denied },
				Run: func(view.StackName, string) (*view.Run, error) {
					if s.applied == nil {
						return nil, nil
					}
					return new(view.RunOf(s.applied)), nil
				},
			})
			var notes []string
			for _, gate := range run.Plan.Gates {
				notes = append(notes, gate.Notes()...)
			}
			Expect(strings.Join(notes, "\n")).To(Equal(strings.Join(want, "\n")))
		},
		Entry("that it has the same shape", func(*scene) {}, same),
		Entry("what differs", func(s *scene) { s.planned = logbookOf("prod", step("replace", "logs", "tags")) },
			"It differs from what was applied in dev by the run dev-1.",
			"Only here: replace aws:s3:Bucket logs (tags)", "Only in dev: update aws:s3:Bucket logs (tags)"),
		Entry("what an update without a plan would not have listed", func(s *scene) { s.planned = logbookOf("prod", tags, step("outputs", "site", "url")) },
			same, "Not compared, since only a plan lists it: outputs aws:s3:Bucket site (url)"),
		Entry("that this differs if the update had a plan", func(s *scene) {
			s.planned, s.dev.Status.PastPlans = logbookOf("prod", tags, step("outputs", "site", "url")), []v1.PastPlan{{UsedBy: "dev-1"}}
		}, "It differs from what was applied in dev by the run dev-1.", "Only here: outputs aws:s3:Bucket site (url)"),
		Entry("that it spans several commits", func(s *scene) { s.prod.Status.Deployed = deployed("r1") },
			same, "This plan spans 2 commits that were deployed there one by one, and that run is only the last."),
		Entry("that it starts elsewhere", func(s *scene) { s.prod.Status.Deployed = deployed("r0") },
			same, "This plan starts from the revision r0, and that run may have started from another."),
		Entry("that it is the Stack's first", func(s *scene) { s.prod.Status.Deployed = nil },
			same, "This Stack has deployed no revision yet, and that run has followed earlier ones."),
		Entry("no more if both are the first", func(s *scene) { s.prod.Status.Deployed, s.dev.Status.Deployed = nil, deployed("r3") }, same),
		Entry("the gate's namespace", func(s *scene) { s.prod.Spec.PromoteAfter[1].Namespace = "test" },
			"It has the shape of what was applied in test/dev by the run dev-1."),
		Entry("that the gate cannot be read", func(s *scene) { s.denied = errors.New("forbidden") }, unknown+"forbidden."),
		Entry("that the gate has not deployed the revision", func(s *scene) { s.dev.Status.Deployed = deployed("r2") },
			unknown+"its status names no run that has deployed this revision."),
		Entry("that the run has been pruned", func(s *scene) { s.applied = nil },
			unknown+"the run dev-1, which has deployed this revision there, is no longer kept."),
		Entry("that the run's list is cut", func(s *scene) { withData(s.applied, protocol.KeyChanges, cutList) },
			unknown+"the run dev-1 has left no complete list of its changes."),
		Entry("that its own list is cut", func(s *scene) { withData(s.planned, protocol.KeyChanges, cutList) },
			unknown+"the run prod-1 has left no complete list of its changes."),
		Entry("that no new revision is its cause", func(s *scene) { s.prod.Status.Deployed = deployed("r3") },
			unknown+"this Stack has deployed the revision already, so the plan has another cause."),
		Entry("nothing of a destroy", func(s *scene) { s.prod.Status.PendingPlan.Operation = v1.OperationDestroy }),
	)
})

var _ = DescribeTable("The outcome of a wait for many Stacks",
	func(want view.Outcome, others ...view.Outcome) {
		var verdicts []view.Verdict
		for _, outcome := range append(others, want) {
			verdicts = append(verdicts, view.Verdict{Outcome: outcome})
		}
		Expect(view.OverallOutcome(verdicts)).To(Equal(want))
	},
	EntryDescription("is %[1]s"),
	Entry(nil, view.OutcomeFailed, view.OutcomeRejected, view.OutcomeTimedOut, view.OutcomeSucceeded),
	Entry(nil, view.OutcomeTimedOut, view.OutcomeAwaitingApproval, view.OutcomeOvertaken),
	Entry(nil, view.OutcomePinned, view.OutcomeAwaitingApproval),
	Entry(nil, view.OutcomeAwaitingApproval, view.OutcomeSucceeded, view.OutcomeDeleted),
	Entry(nil, view.OutcomeSucceeded, view.OutcomeDeleted),
)
