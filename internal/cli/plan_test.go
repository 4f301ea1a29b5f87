package cli

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var _ = Describe("A plan", func() {
	const stackURN = "urn:pulumi:dev::app::pulumi:pulumi:Stack::app-dev"
	counts := map[string]int32{protocol.OpOutputs: 1}
	changing := func(urn string, outputs ...string) *corev1.ConfigMap {
		logbook := results("app-1", v1.PurposePlan, "")
		protocol.WriteReport(logbook, protocol.Report{
			Result: &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded, Changes: counts},
			Steps:  []protocol.Step{{Op: protocol.OpOutputs, State: protocol.StepPlanned, URN: urn, Properties: outputs}},
		})
		return logbook
	}
	taking := func(name, from, key string) *v1.Stack {
		return newStack(func(s *v1.Stack) {
			s.Name, s.Spec.OutputsRef = name, map[string]v1.OutputRef{"x": {Stack: from, Key: key}}
		})
	}
	worldWith := func(logbook *corev1.ConfigMap, operation v1.Operation) *world {
		app := newStack(planned, func(s *v1.Stack) {
			plan := s.Status.PendingPlan
			plan.Operation, plan.Revision, plan.Trigger, plan.Changes = operation, "new", "the request ci-7", counts
			s.Status.LastUpdate = &v1.LastUpdate{Name: "app-0", LastAttemptedCommit: "old"}
		})
		follower := newStack(func(s *v1.Stack) {
			s.Name, s.Spec.Prerequisites = "all", []v1.Prerequisite{{Name: "app", RerunOnChange: true}}
		})
		return newWorld(app, logbook, follower, taking("web", "app", "the_url"), taking("db", "app", "port"), taking("far", "other", "the_url"))
	}

	DescribeTable("has its revision, its trigger and the Stacks that it affects beside its id",
		func(ctx context.Context, code int, command ...string) {
			stdout, stderr := worldWith(changing(stackURN, "the url"), v1.OperationUp).start(ctx, command...).exits(code)
			Expect(stdout + stderr).To(MatchRegexp(`(?s)abc.*revision new\.\s+It was asked for by the request ci-7\.\s+` +
				`These Stacks will run again, since they take outputs that change: all, web\.`))
			Expect(stdout).NotTo(MatchRegexp(`Revision: +old`))
		},
		Entry("in the status", exitSucceeded, "status", "app"),
		Entry("in the diff", exitSucceeded, "diff", "app"),
		Entry("in Markdown", exitSucceeded, "diff", "app", "-o", "markdown"),
		Entry("after a wait", exitAwaitingApproval, "wait", "app"),
		Entry("before an approval", exitSucceeded, "approve", "app", "--yes"),
	)

	It("affects no Stack through the outputs of a component", func(ctx context.Context) {
		Expect(worldWith(changing(bucketURN, "port"), v1.OperationUp).prints(ctx, "diff", "app")).NotTo(ContainSubstring("These Stacks"))
	})

	It("may affect any Stack that takes an output, if it changes more outputs than its list holds", func(ctx context.Context) {
		var many []string
		for i := range 1000 {
			many = append(many, fmt.Sprint("output", i))
		}
		Expect(worldWith(changing(stackURN, many...), v1.OperationUp).prints(ctx, "diff", "app")).To(ContainSubstring("may change: all, db, web."))
	})

	It("says that it does not know whom it affects, if the Stacks cannot be listed", func(ctx context.Context) {
		w := worldWith(changing(stackURN, "port"), v1.OperationUp)
		w.outage.Store(new(fmt.Errorf("no list")))
		Expect(w.prints(ctx, "status", "app")).To(ContainSubstring("could not be listed"))
	})

	It("says that it is a destroy", func(ctx context.Context) {
		w := worldWith(changing(stackURN, "port"), v1.OperationDestroy)
		Expect(w.prints(ctx, "status", "app")).To(MatchRegexp(`(?s)plan of a destroy.*lose outputs that they take: all, db\.`))
		Expect(w.prints(ctx, "history", "app")).To(ContainSubstring("preview (plan of a destroy)"))
	})

	DescribeTable("that is past says what became of it",
		func(ctx context.Context, past v1.PastPlan, want string) {
			past.ID, past.Run = "abc", "app-1"
			w := newWorld(newStack(func(s *v1.Stack) { s.Status.PastPlans = []v1.PastPlan{past} }), changing(stackURN, "port"))
			Expect(w.prints(ctx, "history", "app")).To(And(bePlain(), ContainSubstring("abc: "+want)))
			Expect(w.prints(ctx, "diff", "app", "1")).To(And(bePlain(), ContainSubstring("Plan abc: "+want)))
		},
		EntryDescription("%[2]s"),
		Entry(nil, v1.PastPlan{Outcome: v1.PlanApplied, UsedBy: "app-2", ApprovedBy: "bob"}, "applied by run app-2, approved by bob"),
		Entry(nil, v1.PastPlan{Outcome: v1.PlanFailed, UsedBy: "app-2"}, "failed in run app-2"),
		Entry(nil, v1.PastPlan{Outcome: v1.PlanReplaced, Cause: "a new revision"}, "replaced because of a new revision"),
		Entry(nil, v1.PastPlan{Outcome: v1.PlanRejected, Rejection: &v1.Rejection{By: "eve", Reason: "no" + hostile}}, "rejected by eve: no"),
	)
})

var _ = DescribeTable("A run whose plan no longer held",
	func(ctx context.Context, touched bool, inHistory, inSentence string) {
		logbook := results("app-1", v1.PurposeApply, "")
		protocol.WriteReport(logbook, protocol.Report{Result: &protocol.Result{
			Header: protocol.Current, Outcome: v1.OutcomeFailed, Reason: v1.ReasonPlanChanged, Message: "The size differs.", Touched: touched,
		}})
		w := newWorld(logbook)
		Expect(w.prints(ctx, "history", "app")).To(MatchRegexp(inHistory + ` +PlanChanged`))
		Expect(w.prints(ctx, "diff", "app")).To(MatchRegexp("^app-1: up " + inSentence + ": PlanChanged.*\n  The size differs"))
		Expect(w.prints(ctx, "diff", "app", "-o", "markdown")).To(ContainSubstring(inSentence + "\n"))
	},
	Entry("was called off if it changed nothing", false, "called-off", "called off"),
	Entry("has failed if it may have changed something", true, "failed", "failed"),
)
