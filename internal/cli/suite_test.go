package cli

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/markdown"
	"github.com/stackjob/stackjob/internal/protocol"
)

func TestCLI(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Second)
	RunSpecs(t, "cli")
}

const (
	bucketURN = "urn:pulumi:dev::app::aws:s3:Bucket::logs"
	queueURN  = "urn:pulumi:dev::app::aws:sqs:Queue::jobs"
	// hostile clears the screen, sets the window's title and reverses the text.
	hostile = "\x1b[2J\x1b]0;title\a\u009b\u202e"
)

func bePlain() OmegaMatcher { return Not(MatchRegexp("[\x1b\a\u009b\u202e]")) }

// world is a namespace in memory, and the commands pointed at it.
type world struct {
	client.WithWatch
	// logs has what successive connections to a pod's log get. The last is repeated.
	logs     []string
	connects atomic.Int32
	// watches gets each watch that a command opens.
	watches chan watch.Interface
	// outage, if set, is the error of every list.
	outage atomic.Pointer[error]
	// typed is what a person answers. Without it there is no terminal.
	typed string
	// whileAsked, if set, is called between a question and its answer.
	whileAsked func()
	argv0      string
}

func newWorld(objects ...client.Object) *world {
	name := func(object client.Object) []string { return []string{object.GetName()} }
	return &world{
		WithWatch: fake.NewClientBuilder().WithScheme(cluster.NewScheme()).WithObjects(objects...).WithIndex(&v1.Stack{}, metav1.ObjectNameField, name).Build(),
		watches:   make(chan watch.Interface, 100), argv0: "stackjob",
	}
}

func (w *world) connect(*cluster.Flags) (*cluster.Client, string, error) {
	objects := interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if err := w.outage.Load(); err != nil {
				return *err
			}
			return c.List(ctx, list, options...)
		},
		Watch: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
			events, err := c.Watch(ctx, list, options...)
			if err != nil {
				return nil, err
			}
			w.watches <- events
			return watch.Filter(events, untyped), nil
		},
	})
	openLog := func(context.Context, client.ObjectKey, *corev1.PodLogOptions) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(w.logs[min(int(w.connects.Add(1)), len(w.logs))-1])), nil
	}
	return &cluster.Client{WithWatch: objects, OpenLog: openLog}, "dev", nil
}

// untyped makes an event what a real client gives for an untyped list. The fake one ignores the list's type.
func untyped(event watch.Event) (watch.Event, bool) {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(event.Object)
	event.Object = &unstructured.Unstructured{Object: object}
	return event, err == nil
}

func (w *world) isInteractive(io.Reader) bool {
	if w.whileAsked != nil {
		w.whileAsked()
	}
	return w.typed != ""
}

// invocation is a command that has been started.
type invocation struct {
	stdout, stderr *gbytes.Buffer
	code           chan int
}

func (w *world) start(ctx context.Context, args ...string) invocation {
	a := &app{connect: w.connect, isInteractive: w.isInteractive}
	i := invocation{gbytes.NewBuffer(), gbytes.NewBuffer(), make(chan int, 1)}
	root := &cobra.Command{Use: "stackjob"}
	root.AddCommand(a.commands("v1.2.3")...)
	root.SetIn(bytes.NewBufferString(w.typed))
	root.SetOut(i.stdout)
	root.SetErr(i.stderr)
	go func() { i.code <- execute(ctx, root, append([]string{w.argv0}, args...)) }()
	return i
}

// exits waits for an exit code, and returns what was printed.
func (i invocation) exits(want int) (stdout, stderr string) {
	GinkgoHelper()
	var code int
	Eventually(i.code).Should(Receive(&code))
	stdout, stderr = string(i.stdout.Contents()), string(i.stderr.Contents())
	Expect(code).To(Equal(want), "%s%s", stdout, stderr)
	return stdout, stderr
}

// prints runs a command that has to succeed, and returns its standard output.
func (w *world) prints(ctx context.Context, args ...string) string {
	GinkgoHelper()
	stdout, _ := w.start(ctx, args...).exits(exitSucceeded)
	return stdout
}

// refuses runs a command that has to fail, and returns its standard error.
func (w *world) refuses(ctx context.Context, args ...string) string {
	GinkgoHelper()
	_, stderr := w.start(ctx, args...).exits(exitError)
	return stderr
}

func (w *world) stack(ctx context.Context) *v1.Stack {
	GinkgoHelper()
	var stack v1.Stack
	Expect(w.Get(ctx, client.ObjectKey{Namespace: "dev", Name: "app"}, &stack)).To(Succeed())
	return &stack
}

func (w *world) change(ctx context.Context, edits ...edit) {
	GinkgoHelper()
	Expect(w.Update(ctx, edited(w.stack(ctx), edits...))).To(Succeed())
}

type edit = func(*v1.Stack)

func newStack(edits ...edit) *v1.Stack {
	return edited(&v1.Stack{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: "app", UID: "uid", Generation: 1}}, edits...)
}

func edited(stack *v1.Stack, edits ...edit) *v1.Stack {
	for _, apply := range edits {
		apply(stack)
	}
	return stack
}

// observed starts a new status about the Stack's present input, with one condition that holds.
func observed(kind, reason, message string) edit {
	return func(s *v1.Stack) {
		s.Status.ObservedGeneration, s.Status.ObservedReconcileRequest = s.Generation, s.Request()
		s.Status.Settled, s.Status.CurrentUpdate = nil, nil
		s.Status.Conditions = []metav1.Condition{{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message}}
	}
}

func settledAs(outcome v1.Outcome, run string) edit {
	return func(s *v1.Stack) {
		s.Status.Settled = &v1.Settled{Generation: s.Generation, Request: s.Request(), Outcome: outcome, Run: run}
	}
}

func all(edits ...edit) edit { return func(s *v1.Stack) { edited(s, edits...) } }

func running(run string) edit {
	return all(observed(v1.ConditionReconciling, v1.ReasonProcessing, "It runs."), func(s *v1.Stack) {
		s.Status.Sequence = v1.RunSequence(run)
		s.Status.CurrentUpdate = &v1.CurrentUpdate{Name: run, Type: v1.OperationUp, Purpose: v1.PurposeApply}
	})
}

func succeeded(run string) edit {
	return all(observed(v1.ConditionReady, v1.ReasonCompleted, "It is done."), settledAs(v1.OutcomeSucceeded, run))
}

func stalled(reason, message string) edit {
	return all(observed(v1.ConditionStalled, reason, message), func(s *v1.Stack) {
		s.Status.LastUpdate = &v1.LastUpdate{Name: "app-1", Type: v1.OperationUp, State: v1.OutcomeFailed, Reason: v1.ReasonUpdateFailed}
	})
}

func failed(message string) edit {
	return all(stalled(v1.ReasonUpdateFailed, message), settledAs(v1.OutcomeFailed, "app-1"))
}

func planned(s *v1.Stack) {
	edited(s, observed(v1.ConditionReconciling, v1.ReasonAwaitingApproval, "It waits."), settledAs(v1.OutcomeAwaitingApproval, "app-1"))
	s.Status.PendingPlan = &v1.Plan{Input: v1.Input{Generation: s.Generation}, ID: "abc", Run: "app-1", Operation: v1.OperationUp}
}

func rejected(s *v1.Stack) {
	edited(s, planned, observed(v1.ConditionStalled, v1.ReasonRejected, "Alice says no."), settledAs(v1.OutcomeRejected, "app-1"))
	s.Status.PendingPlan.Rejection = &v1.Rejection{By: "alice", Reason: "not today"}
}

func lost(s *v1.Stack) {
	edited(s, stalled(v1.ReasonRunLost, "Its pod is gone."), settledAs(v1.OutcomeFailed, ""))
	s.Status.CurrentUpdate = &v1.CurrentUpdate{Name: "app-1", Claim: &v1.Claim{Holder: v1.Holder{Pod: "app-1-x", Node: "node-7"}}}
}

func interrupted(s *v1.Stack) {
	edited(s, stalled(v1.ReasonPendingOperations, "Two may exist."), settledAs(v1.OutcomeFailed, "app-2"))
	s.Status.Sequence = 2
	for _, urn := range []string{bucketURN, queueURN} {
		s.Status.PendingOperations = append(s.Status.PendingOperations, v1.PendingOperation{URN: urn, Type: v1.PendingCreate, Run: "app-1"})
	}
}

func annotated(key, value string) edit {
	return func(s *v1.Stack) { metav1.SetMetaDataAnnotation(&s.ObjectMeta, key, value) }
}

func respecified(s *v1.Stack) { s.Generation++ }

func deleting(s *v1.Stack) {
	s.DeletionTimestamp, s.Finalizers = new(metav1.Now()), []string{v1.StackFinalizer}
}

// results is a run's ConfigMap. Without an outcome it is still running.
func results(name string, purpose v1.Purpose, outcome v1.Outcome, steps ...protocol.Step) *corev1.ConfigMap {
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: name, Labels: map[string]string{
		v1.LabelStackName: "app", v1.LabelComponent: v1.ComponentRun, v1.LabelOperation: "up", v1.LabelPurpose: string(purpose),
	}}}
	if outcome != "" {
		result := &protocol.Result{Header: protocol.Current, Operation: v1.OperationUp, Outcome: outcome, Changes: map[string]int32{"create": int32(len(steps))}}
		cm.Annotations = map[string]string{v1.AnnotationStack: "app"}
		protocol.WriteReport(cm, markdown.WithSummary("app", protocol.Report{Result: result, Steps: steps, Log: "kept of " + name + hostile}))
	}
	return cm
}

func podOf(run string, state corev1.ContainerState) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: run + "-x", Labels: map[string]string{v1.LabelRun: run}},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: v1.PulumiContainer, State: state}}},
	}
}

var (
	containerEnded = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
	bucketCreated  = protocol.Step{Op: "create", State: protocol.StepDone, URN: bucketURN}
)
