package web

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const appScreen = "/stacks/dev/app"

func conditionHolds(conditionType, reason, message string) []metav1.Condition {
	return []metav1.Condition{{Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: message}}
}

// appAtRest returns a Stack that is Ready after its third run.
func appAtRest() *v1.Stack {
	return &v1.Stack{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: "app", Generation: 1}, Status: v1.StackStatus{
		ObservedGeneration: 1, Sequence: 3,
		Conditions: conditionHolds(v1.ConditionReady, v1.ReasonCompleted, "It is done."),
		Settled:    &v1.Settled{Generation: 1, Outcome: v1.OutcomeSucceeded, Run: "app-3"},
		LastUpdate: &v1.LastUpdate{Name: "app-3", Type: v1.OperationUp, State: v1.OutcomeSucceeded, LastAttemptedCommit: "c3"},
	}}
}

func stackOpOfApp(name, reason string, outcome v1.Outcome) *opv1.StackOperation {
	stackOp := &opv1.StackOperation{
		ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: name},
		Spec:       opv1.Spec{Stack: "app", Verb: opv1.VerbForget, Resources: []string{bucketURN}},
		Status:     opv1.Status{Outcome: outcome},
	}
	if reason != "" {
		stackOp.Status.Conditions = append(conditionHolds(v1.ConditionReconciling, reason, "Because of "+reason),
			metav1.Condition{Type: v1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: "Because of " + reason})
	}
	if stackOp.Status.Finished() {
		stackOp.Labels = map[string]string{opv1.LabelFinished: "true"}
	}
	return stackOp
}

func runAtCommit(name string, purpose v1.Purpose, operation v1.Operation, revision string) *corev1.ConfigMap {
	result := &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded, Touched: true, Revision: revision}
	report := protocol.Report{Result: result}
	if operation == v1.OperationList {
		report.Resources = []protocol.Resource{{URN: bucketURN, ID: "logs-4f1c"}}
	}
	return logbook(name, purpose, operation, report)
}

func runInProgress(name string, purpose v1.Purpose) *corev1.ConfigMap {
	cm := runAtCommit(name, purpose, v1.OperationUp, "")
	cm.Data = nil
	return cm
}

// sectionOf returns the HTML of the section with this id.
func sectionOf(screen, id string) string {
	return regexp.MustCompile(`(?s)<section id="` + id + `".*?</section>`).FindString(screen)
}

var _ = Describe("A Stack's screen", func() {
	DescribeTable("says how an operation stands, and offers to withdraw it only while it waits",
		func(reason string, outcome v1.Outcome, hasRun bool, badge string, waits bool) {
			stack := appAtRest()
			if hasRun {
				stack.Status.Operation = &v1.OperationRecord{Name: "op", Run: "app-4"}
				stack.Status.CurrentUpdate = &v1.CurrentUpdate{Name: "app-4", Purpose: v1.PurposeEdit}
			}
			shown := sectionOf(newSite(stack, stackOpOfApp("op", reason, outcome)).get(appScreen), "operations")
			Expect(shown).To(containAll("<b>forget</b> logs", `class="badge `+badge+`"`))
			Expect(strings.Contains(shown, "/do/withdraw")).To(Equal(waits))
		},
		Entry("that the operator has not seen", "", v1.Outcome(""), false, "queued", true),
		Entry("behind another", v1.ReasonQueued, v1.Outcome(""), false, "queued", true),
		Entry("without its source", v1.ReasonSourceUnavailable, v1.Outcome(""), false, "waiting", true),
		Entry("with a plan", v1.ReasonAwaitingApproval, v1.OutcomeAwaitingApproval, false, "awaiting-approval", true),
		Entry("whose start only the Stack shows yet", v1.ReasonQueued, v1.Outcome(""), true, "running", false),
		Entry("whose pod cannot start", v1.ReasonPodCannotStart, v1.Outcome(""), true, "cannot-start", false),
		Entry("that has failed", v1.ReasonUpdateFailed, v1.OutcomeFailed, false, "failed", false),
	)

	It("lists an operation that waits, however many have ended since", func() {
		objects := []client.Object{appAtRest(), stackOpOfApp("a", v1.ReasonQueued, "")}
		for _, name := range []string{"b", "c", "d", "e", "f", "g"} {
			objects = append(objects, stackOpOfApp(name, v1.ReasonSucceeded, v1.OutcomeSucceeded))
		}
		Expect(newSite(objects...).get(appScreen)).To(And(containAll(`title="a"`, `title="c"`), Not(ContainSubstring(`title="b"`))))
	})

	It("and the overview agree that a run cannot start", func() {
		stack := appAtRest()
		stack.Status.CurrentUpdate = &v1.CurrentUpdate{Name: "app-4", Purpose: v1.PurposeApply, Type: v1.OperationUp}
		stack.Status.Settled, stack.Status.Conditions = nil, conditionHolds(v1.ConditionReconciling, v1.ReasonPodCannotStart, "No node fits.")
		s := newSite(stack)
		for _, path := range []string{appScreen, "/", "/?state=cannot-start"} {
			Expect(s.get(path)).To(And(ContainSubstring(`class="badge cannot-start"`), Not(ContainSubstring("badge running"))), path)
		}
	})

	DescribeTable("and the run's say why a run gets nowhere",
		func(purpose v1.Purpose, badge, why string, setUp func(*v1.Stack) []client.Object) {
			stack := appAtRest()
			stack.Status.CurrentUpdate = &v1.CurrentUpdate{Name: "app-4", Purpose: purpose, Type: v1.OperationUp}
			s := newSite(append(setUp(stack), stack)...)
			for _, path := range []string{appScreen, appScreen + "/runs/app-4"} {
				Expect(s.get(path)).To(And(containAll("#4 ", `class="badge `+badge+`"`, why), Not(ContainSubstring("badge running"))))
			}
		},
		Entry("an update that no node fits", v1.PurposeApply, "cannot-start", "No node fits.", func(stack *v1.Stack) []client.Object {
			stack.Status.Settled, stack.Status.Conditions = nil, conditionHolds(v1.ConditionReconciling, v1.ReasonPodCannotStart, "No node fits.")
			return []client.Object{runInProgress("app-4", v1.PurposeApply)}
		}),
		Entry("an update whose logbook is refused", v1.PurposeApply, "cannot-start", "No quota.", func(stack *v1.Stack) []client.Object {
			stack.Status.Settled, stack.Status.Conditions = nil, conditionHolds(v1.ConditionStalled, v1.ReasonPodCannotStart, "No quota.")
			return nil
		}),
		Entry("a lost update", v1.PurposeApply, "lost", "No news.", func(stack *v1.Stack) []client.Object {
			stack.Status.Settled, stack.Status.Conditions = nil, conditionHolds(v1.ConditionStalled, v1.ReasonRunLost, "No news.")
			return []client.Object{runInProgress("app-4", v1.PurposeApply)}
		}),
		Entry("a preview on a Ready Stack", v1.PurposeInspect, "cannot-start", "Because of PodCannotStart", func(stack *v1.Stack) []client.Object {
			stack.Status.Operation = &v1.OperationRecord{Name: "op", Run: "app-4"}
			stackOp := stackOpOfApp("op", v1.ReasonPodCannotStart, "")
			stackOp.Status.Run = "app-4"
			return []client.Object{stackOp, runInProgress("app-4", v1.PurposeInspect)}
		}),
		Entry("a drift check, of which only its pod knows", v1.PurposeDriftCheck, "cannot-start", "No node fits.", func(*v1.Stack) []client.Object {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: "app-4-x", Labels: map[string]string{v1.LabelRun: "app-4"}}}
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "No node fits."}}
			return []client.Object{pod, runInProgress("app-4", v1.PurposeDriftCheck)}
		}),
	)

	DescribeTable("warns that the list of resources is out of date",
		func(changedBy string, current *v1.CurrentUpdate, want OmegaMatcher) {
			stack := appAtRest()
			stack.Status.StateChangedBy, stack.Status.CurrentUpdate = changedBy, current
			Expect(sectionOf(newSite(stack, runAtCommit("app-2", v1.PurposeInspect, v1.OperationList, "")).get(appScreen), "resources")).
				To(And(ContainSubstring("logs-4f1c"), want))
		},
		Entry("after a later change", "app-3", nil, containAll("out of date", ">#3<")),
		Entry("during one", "app-1", &v1.CurrentUpdate{Name: "app-4", Purpose: v1.PurposeApply, Claim: &v1.Claim{}}, containAll("out of date", ">#4<")),
		Entry("not during a plan", "app-1", &v1.CurrentUpdate{Name: "app-4", Purpose: v1.PurposePlan, Claim: &v1.Claim{}}, Not(ContainSubstring("out of date"))),
		Entry("not after an earlier change", "app-1", nil, Not(ContainSubstring("out of date"))),
	)

	It("offers the runs that the Stack can go back to, and takes a run as History writes it", func() {
		stack := appAtRest()
		stack.Spec.ProjectRepo = "https://git.example/infra"
		stack.Status.Deployed = []v1.Deployment{{Revision: "c1", Run: "app-1"}, {Revision: "c3", Run: "app-3"}}
		s := newSite(stack, runAtCommit("app-1", v1.PurposeApply, v1.OperationUp, "c1"),
			runAtCommit("app-2", v1.PurposeEdit, v1.OperationForget, "c1"), runAtCommit("app-3", v1.PurposeApply, v1.OperationUp, "c3"))
		Expect(sectionOf(s.get(appScreen), "history")).To(And(
			containAll("stackjob rollback app app-1", "stackjob restore app app-2", `<option value="#1">c1`, `<option value="#2">forget`),
			Not(ContainSubstring("app app-3")), Not(ContainSubstring(`value="#3"`))))
		Expect(s.post("rollback", url.Values{"run": {"#1"}})).To(HaveHTTPBody(ContainSubstring("This deploys the commit c1 of the run app-1")))
	})

	It("offers the kinds of change of a long plan to its filter", func() {
		steps := slices.Repeat([]protocol.Step{{Op: "update", State: protocol.StepPlanned, URN: bucketURN}}, minFilteredRows)
		steps[0].Op = "delete"
		succeeded := &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded}
		s := newSite(plannedStack(), logbook("app-3", v1.PurposePlan, v1.OperationPreview, protocol.Report{Result: succeeded, Steps: steps}))
		Expect(s.get(appScreen + "/runs/app-3")).To(containAll("all (6)", "delete (1)", "update (5)", `data-row="delete"`))
	})

	It("takes each resource that is ticked", func() {
		asked := newSite(appAtRest()).post("protect", url.Values{"resources": {bucketURN, bucketURN + "2"}})
		Expect(asked).To(HaveHTTPBody(ContainSubstring("\n  " + bucketURN + "\n  " + bucketURN + "2")))
	})

	DescribeTable("shows the trouble of a Ready Stack, with its way out",
		func(conditionType, reason, wayOut string) {
			stack := appAtRest()
			stack.Status.LastDriftCheck = &v1.DriftCheck{Name: "app-2"}
			stack.Status.Conditions = append(stack.Status.Conditions, conditionHolds(conditionType, reason, "Here is why.")...)
			screen := newSite(stack).get(appScreen)
			Expect(screen).To(MatchRegexp(`notice warn">[^<]*Here is why`))
			Expect(sectionOf(screen, "next")).To(ContainSubstring(wayOut))
		},
		EntryDescription("%[2]s"),
		Entry(nil, v1.ConditionDrifted, v1.ReasonDriftDetected, "/do/refresh"),
		Entry(nil, v1.ConditionDrifted, v1.ReasonDriftReturns, "/do/retry"),
		Entry(nil, v1.ConditionExportsFailing, v1.ReasonOutputMissing, "name an output that exists"),
		Entry(nil, v1.ConditionExportsFailing, v1.ReasonSecretOutput, "export the secret output to a Secret"),
		Entry(nil, v1.ConditionExportsFailing, v1.ReasonNameTaken, "give the export another name"),
		Entry(nil, v1.ConditionExportsFailing, v1.ReasonRequestFailed, "kubectl events"),
	)

	It("names a pending plan, which cannot be approved once it is out of date", func() {
		stack := plannedStack()
		stack.Status.PendingPlan.Revision, stack.Status.PendingPlan.Trigger = "c3", "a push"
		stack.Generation++
		s := newSite(stack, runAtCommit("app-3", v1.PurposePlan, v1.OperationPreview, "c3"))
		Expect(s.get(appScreen)).To(containAll("delete 1 (out of date)", "It is for the revision c3", "asked for by a push"))
		Expect(s.get(appScreen + "/runs/app-3")).To(And(ContainSubstring("badge outdated"), Not(ContainSubstring("/do/approve"))))
	})

	Describe("with pending creates", func() {
		const queueURN = "urn:pulumi:dev::app::aws:sqs:Queue::jobs"
		var stack *v1.Stack
		BeforeEach(func() {
			stack = appAtRest()
			stack.Status.Settled, stack.Status.Conditions = nil, conditionHolds(v1.ConditionReconciling, v1.ReasonRetrying, "It is retried.")
			stack.Status.PendingOperations = []v1.PendingOperation{
				{URN: bucketURN, Type: v1.PendingCreate, Run: "app-2"}, {URN: queueURN, Type: v1.PendingCreate, Run: "app-2"},
			}
			stack.Annotations = map[string]string{
				v1.AnnotationResolvePending: `{"run": "app-2", "import": {"` + bucketURN + `": "typo"}, "discard": ["` + queueURN + `"]}`,
			}
			stack.Status.LastUpdate = &v1.LastUpdate{Name: "app-3", State: v1.OutcomeFailed, Reason: v1.ReasonPendingOperations, Message: "No such ID."}
		})
		showsFailedAnswer := containAll(">#3</a>: No such ID.", `name="import:`+bucketURN+`" value="typo"`, `value="`+queueURN+`" checked`, "allow-delete")
		newer := v1.Input{CredentialsDigest: "newer"}

		DescribeTable("has the answer that failed",
			func(change func(*v1.StackStatus), want OmegaMatcher) {
				change(&stack.Status)
				Expect(newSite(stack).get(appScreen)).To(want)
			},
			Entry("before a retry", func(*v1.StackStatus) {}, showsFailedAnswer),
			Entry("during one", func(s *v1.StackStatus) { s.CurrentUpdate = &v1.CurrentUpdate{Name: "app-4"} }, showsFailedAnswer),
			Entry("while one awaits approval", func(s *v1.StackStatus) {
				s.Settled, s.PendingPlan = &v1.Settled{Generation: 1, Outcome: v1.OutcomeAwaitingApproval}, &v1.Plan{ID: "abc", Run: "app-4"}
			}, showsFailedAnswer),
			Entry("after the last", func(s *v1.StackStatus) {
				s.Conditions = conditionHolds(v1.ConditionStalled, v1.ReasonPendingOperations, "")
			}, showsFailedAnswer),
			Entry("not once a run has a newer one", func(s *v1.StackStatus) { s.CurrentUpdate = &v1.CurrentUpdate{Name: "app-4", Input: newer} },
				Not(ContainSubstring("/do/resolve"))),
			Entry("not once a plan has", func(s *v1.StackStatus) { s.PendingPlan = &v1.Plan{Run: "app-4", Input: newer} }, Not(ContainSubstring("/do/resolve"))),
		)

		It("takes an answer from the fields of each create", func(ctx context.Context) {
			s := newSite(stack)
			Expect(s.post("resolve", url.Values{"import:" + bucketURN: {"a"}, "import:" + queueURN: {" "}})).To(HaveHTTPStatus(http.StatusConflict))
			s.follow(s.post("resolve", url.Values{"import:" + bucketURN: {" id=1 "}, "import:" + queueURN: {"q"}}))
			Expect(s.Get(ctx, client.ObjectKeyFromObject(stack), stack)).To(Succeed())
			Expect(stack.Resolution()).To(Equal(&v1.Resolution{Run: "app-2", Import: map[string]string{bucketURN: "id=1", queueURN: "q"}}))
		})
	})
})
