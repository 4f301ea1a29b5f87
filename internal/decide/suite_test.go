package decide_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/protocol"
)

func TestDecide(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "decide")
}

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// scene is one Stack and its surroundings, which a spec moves on step by step.
type scene struct {
	decide.Snapshot
	now     time.Time
	decided decide.Decision
	// others are the Stacks whose outlines each pass sees as prerequisites.
	others map[string]*v1.Stack
}

// An edit is something that happens to a scene between two passes.
type edit = func(*scene)

func newScene(edits ...edit) *scene {
	s := &scene{now: epoch, Snapshot: decide.Snapshot{
		Stack: &v1.Stack{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "app", UID: "uid", Generation: 1, Annotations: map[string]string{}},
			Spec:       v1.StackSpec{Stack: "dev", Backend: "s3://first", DestroyOnFinalize: true},
		},
		Inputs: decide.Inputs{ConfigDigest: "config", CredentialsDigest: "credentials"},
		Source: decide.Source{ID: "repo", Revision: "r1"}, HasSlot: true,
	}}
	return s.after(edits...)
}

// deployed is a scene whose first run has succeeded, and failing one whose first run has not.
func deployed(edits ...edit) *scene { return newScene(edits...).end(success()) }
func failing(edits ...edit) *scene  { return newScene(edits...).end(failure(v1.ReasonUpdateFailed)) }

// after makes the edits and then takes one pass.
func (s *scene) after(edits ...edit) *scene {
	GinkgoHelper()
	for _, change := range edits {
		change(s)
	}
	s.Prerequisites = map[string]*decide.Outline{}
	for name, other := range s.others {
		s.Prerequisites[name] = new(decide.OutlineOf(other))
	}
	before := s.Stack.DeepCopy()
	s.decided = decide.Decide(s.Snapshot, s.now)
	Expect(s.Stack).To(Equal(before), "Decide changed its input")
	s.Stack.Status = *s.decided.Status.DeepCopy()
	Expect(checkConditions(s.Stack)).To(Succeed())
	if s.decided.Ended != nil {
		s.Run = decide.Run{}
	}
	return s
}

// end plays the current run to the given result, and takes the pass that records it.
func (s *scene) end(result *protocol.Result) *scene {
	GinkgoHelper()
	Expect(s.run()).NotTo(BeNil(), "no run is in progress")
	return s.after(claimed, func(s *scene) { s.Run.Logbook.Result = result })
}

// carryOut does what the controller would for a run that the operator ends itself.
func (s *scene) carryOut() *scene {
	GinkgoHelper()
	if s.decided.Action == decide.WriteResult {
		s.Run.Logbook.Result = s.decided.Result
		s.after()
	}
	if s.decided.Action == decide.DeleteJob {
		s.after(jobDeleted)
	}
	return s
}

func (s *scene) run() *v1.CurrentUpdate { return s.Stack.Status.CurrentUpdate }
func (s *scene) last() *v1.LastUpdate   { return s.Stack.Status.LastUpdate }
func (s *scene) pod() *corev1.Pod       { return &s.Run.Pods[0] }

// shows is the condition that says most about the Stack, as type/reason.
func (s *scene) shows() string {
	if condition := holdUp(s.Stack); condition != nil {
		return condition.Type + "/" + condition.Reason
	}
	return v1.ConditionReady
}

func (s *scene) says() string { return holdUp(s.Stack).Message }

func holdUp(stack *v1.Stack) *metav1.Condition {
	conditions := stack.Status.Conditions
	return cmp.Or(meta.FindStatusCondition(conditions, v1.ConditionStalled), meta.FindStatusCondition(conditions, v1.ConditionReconciling))
}

// checkConditions holds every status to what kstatus expects: just one of three conditions is true, and says why.
func checkConditions(stack *v1.Stack) error {
	count := 0
	for _, c := range stack.Status.Conditions {
		if c.Reason == "" || c.Message == "" || c.ObservedGeneration != stack.Generation {
			return fmt.Errorf("a condition is unexplained or stale: %+v", c)
		}
		if c.Status == metav1.ConditionTrue && slices.Contains([]string{v1.ConditionReady, v1.ConditionReconciling, v1.ConditionStalled}, c.Type) {
			count++
		}
	}
	if count != 1 || meta.FindStatusCondition(stack.Status.Conditions, v1.ConditionReady) == nil {
		return fmt.Errorf("the conditions contradict each other: %+v", stack.Status.Conditions)
	}
	return nil
}

func success() *protocol.Result {
	return &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded, Touched: true, Inspected: true}
}

func failure(reason string) *protocol.Result {
	return &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeFailed, Reason: reason, Message: "it broke", Touched: true, Inspected: true}
}

func nothing(*scene)          {}
func specEdited(s *scene)     { s.Stack.Generation++ }
func pushed(s *scene)         { s.Source.Revision += "+" }
func requested(s *scene)      { s.Stack.Annotations[v1.AnnotationRequest] += "x" }
func configChanged(s *scene)  { s.Inputs.ConfigDigest += "+" }
func credentialsNew(s *scene) { s.Inputs.CredentialsDigest += "+" }
func suspended(s *scene)      { s.Stack.Annotations[v1.AnnotationSuspend] = "true" }
func abandoned(s *scene)      { s.Stack.Annotations[v1.AnnotationAbandon] = "true" }
func paused(s *scene)         { s.Paused = true }
func noSlot(s *scene)         { s.HasSlot = false }
func secretMissing(s *scene)  { s.Inputs = decide.Inputs{Missing: "The Secret is missing."} }
func sourceDown(s *scene) {
	s.Source = decide.Source{Availability: decide.SourceFailed, Message: "The server is away."}
}
func cancelled(s *scene)  { s.Stack.Annotations[v1.AnnotationCancel] = s.run().Name }
func woken(s *scene)      { s.now = s.now.Add(s.decided.Wake) }
func jobDeleted(s *scene) { s.Run.Job.DeletionTimestamp = &metav1.Time{Time: s.now} }
func podDeleted(s *scene) { s.pod().DeletionTimestamp = &metav1.Time{Time: s.now} }
func podGone(s *scene)    { s.Run.Pods = nil }

func deleted(s *scene) {
	s.Stack.DeletionTimestamp = &metav1.Time{Time: s.now}
	s.Stack.Generation++
}

func later(delay time.Duration) edit { return func(s *scene) { s.now = s.now.Add(delay) } }

func spec(change func(*v1.StackSpec)) edit {
	return func(s *scene) {
		change(&s.Stack.Spec)
		s.Stack.Generation++
	}
}

func launched(s *scene) {
	name := s.run().Name
	s.Run = decide.Run{
		Job: &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}}, HasLogbook: true,
		Pods: []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: name + "-pod"}, Spec: corev1.PodSpec{NodeName: "node"}}},
	}
}

func claimed(s *scene) {
	launched(s)
	s.pod().Status = runningStatus()
	s.Run.Logbook.Claim = &v1.Claim{
		Holder: v1.Holder{Pod: s.pod().Name, Node: "node"},
		State:  v1.State{ID: cmp.Or(s.run().StateID, s.Stack.Spec.Backend), Backend: s.Stack.Spec.Backend, Project: "shop", Stack: "dev"},
	}
}

func exited(lastWords string) edit { return func(s *scene) { s.pod().Status = endedStatus(lastWords) } }

func runnerStatus(phase corev1.PodPhase, state corev1.ContainerState) corev1.PodStatus {
	return corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{Name: v1.PulumiContainer, State: state}}}
}

func runningStatus() corev1.PodStatus {
	return runnerStatus(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
}

func endedStatus(lastWords string) corev1.PodStatus {
	return runnerStatus(corev1.PodFailed, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Message: lastWords}})
}

// planOf is the result of a plan with one of each change.
func planOf(changes ...string) *protocol.Result {
	result := &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded, PlanDigest: "digest", PlanParts: 1, Changes: map[string]int32{"same": 3}}
	result.Operation = v1.OperationPreview
	for _, change := range changes {
		result.Changes[change]++
	}
	return result
}

func voided() *protocol.Result {
	return &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeFailed, Reason: v1.ReasonPlanChanged, Message: "The size differs."}
}

func annotation(key, value string) edit { return func(s *scene) { s.Stack.Annotations[key] = value } }

func (s *scene) has(condition string) bool {
	return meta.IsStatusConditionTrue(s.Stack.Status.Conditions, condition)
}
