package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/e2e/workspace"
)

// world is a spec's namespace, and what a user does in it. Its methods fail the spec on an error.
type world struct {
	*harness.Namespace
	ctx context.Context //nolint:containedctx // it is the spec's, and a world lives for one spec
}

// newWorld must be called in the spec itself, whose context it keeps.
func newWorld(ctx context.Context) *world {
	GinkgoHelper()
	w := &world{Namespace: cluster.Namespace(ctx), ctx: ctx}
	w.create(fixture.PassphraseObject())
	return w
}

func must(err error) {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
}

// value unwraps the result of a call that must not fail.
func value[T any](result T, err error) T {
	GinkgoHelper()
	must(err)
	return result
}

// newStack returns a Stack for the Program of the same name, without creating either.
func (w *world) newStack(name string, changes ...func(*v1.Stack)) *v1.Stack {
	stack := fixture.Stack(w.Namespace, name, cluster.Tag(w.ctx, image.Pulumi))
	// The suite is short of processor time, and with such small states this saves a sixth of Pulumi's.
	stack.Spec.EnvRefs["GOGC"] = fixture.Literal("400")
	for _, change := range changes {
		change(stack)
	}
	return stack
}

// deploy creates a Program and its Stack.
func (w *world) deploy(name, program string, changes ...func(*v1.Stack)) {
	GinkgoHelper()
	w.create(fixture.Program(name, program), w.newStack(name, changes...))
}

// quickRetries makes a Stack retry after a second.
func quickRetries(stack *v1.Stack) { stack.Spec.RetryMaxBackoffDurationSeconds = 1 }

// withPod changes a Stack's pod template.
func withPod(edit func(*corev1.PodSpec)) func(*v1.Stack) {
	return func(stack *v1.Stack) { fixture.EditPod(stack, edit) }
}

func (w *world) create(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		must(w.Client.Create(w.ctx, object))
	}
}

func (w *world) remove(object client.Object, options ...client.DeleteOption) {
	GinkgoHelper()
	must(w.Client.Delete(w.ctx, object, options...))
}

func (w *world) deleteStack(name string, options ...client.DeleteOption) {
	GinkgoHelper()
	w.remove(&v1.Stack{ObjectMeta: named(name)}, options...)
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

type pointerTo[T any] interface {
	*T
	client.Object
}

// find reads an object by name.
func find[T any, P pointerTo[T]](w *world, name string) (P, error) {
	object := P(new(T))
	return object, w.Client.Get(w.ctx, client.ObjectKey{Name: name}, object)
}

// get reads an object that must exist.
func get[T any, P pointerTo[T]](w *world, name string) P {
	GinkgoHelper()
	return value(find[T, P](w, name))
}

// edit changes an object, whoever else is writing to it.
func edit[T any, P pointerTo[T]](w *world, name string, change func(P)) {
	GinkgoHelper()
	must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object := get[T, P](w, name)
		change(object)
		return w.Client.Update(w.ctx, object)
	}))
}

func (w *world) setProgram(name, program string) {
	GinkgoHelper()
	edit(w, name, func(p *v1.Program) { p.Program = fixture.Program(name, program).Program })
}

func (w *world) annotate(stack, key, text string) {
	GinkgoHelper()
	must(w.Client.Patch(w.ctx, &v1.Stack{ObjectMeta: named(stack)},
		client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, key, value(json.Marshal(text))))))
}

// request asks for a run, and returns the request's value.
func (w *world) request(stack string) string {
	GinkgoHelper()
	request := utilrand.String(8)
	w.annotate(stack, v1.AnnotationRequest, request)
	return request
}

func (w *world) kubectl(args ...string) string {
	GinkgoHelper()
	return value(w.Kubectl(w.ctx, args...))
}

// shell runs a command line that a condition has printed.
func (w *world) shell(line string) string {
	GinkgoHelper()
	shell := exec.CommandContext(w.ctx, "sh", "-c", line)
	tools := filepath.Dir(cluster.Workspace().Tool("kubectl"))
	shell.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig(), "PATH="+tools+":"+os.Getenv("PATH"))
	return value(workspace.Output(shell))
}

// hold makes the provider block in the middle of such a call, until release.
func (w *world) hold(verb ledger.Verb, item string) {
	GinkgoHelper()
	must(w.Ledger.Hold(w.ctx, verb, item))
}

func (w *world) release(verb ledger.Verb, item string) {
	GinkgoHelper()
	must(w.Ledger.Release(w.ctx, verb, item))
}

// started waits until the provider is in such a call, and returns the name of its pod.
func (w *world) started(verb ledger.Verb, item string) string {
	GinkgoHelper()
	return value(w.Ledger.Await(w.ctx, verb, ledger.Start, item)).Pod
}

// cancelling does something, and waits until Pulumi has told a provider to stop because of it.
// Pulumi also does that whenever it ends, so an earlier entry in the journal shows nothing.
func (w *world) cancelling(do func()) {
	GinkgoHelper()
	cancels := len(value(w.Ledger.Journal(w.ctx)).Of(ledger.Cancel, ledger.Start, ledger.AnyItem))
	do()
	value(w.Ledger.AwaitNth(w.ctx, cancels+1, ledger.Cancel, ledger.Start, ledger.AnyItem))
}

// cloud lists what really exists, as name=value.
func (w *world) cloud() []string {
	GinkgoHelper()
	var items []string
	for _, item := range value(w.Ledger.Items(w.ctx)) {
		items = append(items, item.Name+"="+item.Value)
	}
	return items
}

// effects lists the creates, updates and deletes that the provider began, as "verb item".
func (w *world) effects() []string {
	GinkgoHelper()
	var effects []string
	for _, entry := range value(w.Ledger.Journal(w.ctx)).Changes() {
		if entry.Phase == ledger.Start {
			effects = append(effects, string(entry.Verb)+" "+entry.Item)
		}
	}
	return effects
}
