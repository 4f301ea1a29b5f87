package deploy_test

import (
	"context"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

const healthScript = "components/argocd/health.lua"

// argoHealth runs the health check with the base library alone.
func argoHealth(stack *v1.Stack) (status, message string) {
	GinkgoHelper()
	encoded, err := json.Marshal(stack)
	Expect(err).NotTo(HaveOccurred())
	var object any
	Expect(json.Unmarshal(encoded, &object)).To(Succeed())

	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenBase(vm)
	vm.SetGlobal("obj", toLua(vm, object))
	Expect(vm.DoFile(healthScript)).To(Succeed())
	health := vm.Get(-1)
	return vm.GetField(health, "status").String(), vm.GetField(health, "message").String()
}

func toLua(vm *lua.LState, decoded any) lua.LValue {
	table := vm.NewTable()
	switch value := decoded.(type) {
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(vm, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(vm, item))
		}
	default:
		return lua.LNil
	}
	return table
}

var _ = Describe("The component argocd", func() {
	type edit = func(*v1.Stack)
	condition := func(kind, reason, message string) edit {
		return func(s *v1.Stack) {
			s.Status.Conditions = append(s.Status.Conditions, metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message})
			if kind == v1.ConditionReconciling || kind == v1.ConditionStalled {
				s.Status.Conditions = append(s.Status.Conditions, metav1.Condition{Type: v1.ConditionReady, Status: metav1.ConditionFalse, Message: message})
			}
		}
	}
	settled := func(outcome v1.Outcome) edit {
		return func(s *v1.Stack) { s.Status.Settled = &v1.Settled{Generation: 2, Outcome: outcome} }
	}
	annotated := func(key, value string) edit {
		return func(s *v1.Stack) { s.Annotations = map[string]string{key: value} }
	}
	ready := condition(v1.ConditionReady, v1.ReasonCompleted, "done")
	stalled := condition(v1.ConditionStalled, v1.ReasonUpdateFailed, "broken")
	planned := func(s *v1.Stack) {
		condition(v1.ConditionReconciling, v1.ReasonAwaitingApproval, "approve it")(s)
		settled(v1.OutcomeAwaitingApproval)(s)
		s.Status.PendingPlan = &v1.Plan{ID: "abc"}
	}
	const unseen = "Waiting for the operator to see the latest change."

	DescribeTable("gives the health of a Stack",
		func(wantStatus, wantMessage string, edits ...edit) {
			stack := &v1.Stack{ObjectMeta: metav1.ObjectMeta{Name: "app", Generation: 2}, Status: v1.StackStatus{ObservedGeneration: 2}}
			for _, apply := range edits {
				apply(stack)
			}
			status, message := argoHealth(stack)
			Expect(status).To(Equal(wantStatus))
			Expect(message).To(Equal(wantMessage))
		},
		Entry("without a status", "Progressing", unseen, func(s *v1.Stack) { s.Status = v1.StackStatus{} }),
		Entry("that is ready", "Healthy", "done", ready, settled(v1.OutcomeSucceeded)),
		Entry("that was ready before its spec changed", "Progressing", unseen, ready, func(s *v1.Stack) { s.Generation++ }),
		Entry("that was ready before a request", "Progressing", unseen, ready, annotated(v1.AnnotationRequest, "again")),
		Entry("that has drifted", "Healthy", "a bucket", ready, condition(v1.ConditionDrifted, v1.ReasonDriftDetected, "a bucket")),
		Entry("that is retrying", "Progressing", "soon", condition(v1.ConditionReconciling, v1.ReasonRetrying, "soon")),
		Entry("whose stall may pass", "Progressing", "broken", stalled),
		Entry("that has failed", "Degraded", "broken", stalled, settled(v1.OutcomeFailed)),
		Entry("whose plan was rejected", "Degraded", "no", condition(v1.ConditionStalled, v1.ReasonRejected, "no"), settled(v1.OutcomeRejected)),
		Entry("that is pinned", "Healthy", "done", ready, settled(v1.OutcomePinned)),
		Entry("that has expired", "Healthy", "done", ready, settled(v1.OutcomeExpired)),
		Entry("that its manifest suspends", "Healthy", "resume it", condition(v1.ConditionReconciling, v1.ReasonSuspended, "resume it"),
			func(s *v1.Stack) { s.Spec.Suspend = true }),
		Entry("whose prerequisite waits for a person", "Suspended", "see network", condition(v1.ConditionReconciling, v1.ReasonPrerequisite, "wait"),
			condition(v1.ConditionPrerequisiteWaiting, v1.ReasonAwaitingApproval, "see network")),
		Entry("that awaits approval", "Suspended", "approve it", planned),
		Entry("whose approval is of an earlier plan", "Suspended", "approve it", planned, annotated(v1.AnnotationApprove, "old")),
		Entry("that has just been approved", "Progressing", "approve it", planned, annotated(v1.AnnotationApprove, "abc")),
		Entry("that is suspended with a run due", "Suspended", "resume it", condition(v1.ConditionReconciling, v1.ReasonSuspended, "resume it")),
	)

	It("adds the check and the actions to Argo CD's settings and keeps the rest", func(ctx context.Context) {
		objects := withComponent(ctx, "argocd", "namespace: argocd", `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {url: kept}}`)
		settings := strictly[corev1.ConfigMap](objects, "ConfigMap/argocd-cm")
		Expect(settings.Data).To(Equal(map[string]string{
			"url": "kept", "resource.customizations.health.pulumi.com_Stack": contentOf(healthScript),
			"resource.customizations.actions.pulumi.com_Stack": contentOf("components/argocd/actions.yml"),
		}))
	})
})
