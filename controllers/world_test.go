package controllers_test

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	stackcontroller "github.com/stackjob/stackjob/controllers/stack"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/controllers"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/lenient"
	"github.com/stackjob/stackjob/internal/protocol"
)

// world is a namespace in which the test plays the Job controller, the kubelet and the runner.
type world struct {
	namespace string
	runs      map[types.UID]*playedRun
	// begun lists the operations that were claimed, as "stack operation generation".
	begun []string
	// holding keeps runners from reporting, and lingering keeps their pods from ending.
	holding, lingering bool
	// failNext makes the next operation fail.
	failNext bool
	// stateAfter is what each run reports of its state, if anything.
	stateAfter *protocol.SeenState
	// garble changes each write of a runner.
	garble func(*corev1.ConfigMap)
}

func newWorld() *world {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	create(namespace)
	return &world{namespace: namespace.Name, runs: map[types.UID]*playedRun{}, garble: func(*corev1.ConfigMap) {}}
}

func (w *world) options() controllers.Options {
	loopback := egress.Rule{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}} // where the specs have their servers
	return controllers.Options{Options: stackcontroller.Options{Namespaces: []string{w.namespace}, Egress: loopback}}
}

func (w *world) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

func (w *world) stack(name string, edits ...func(*v1.Stack)) *v1.Stack {
	stack := &v1.Stack{ObjectMeta: w.named(name), Spec: v1.StackSpec{Stack: "dev", DestroyOnFinalize: true, RetryMaxBackoffDurationSeconds: 1}}
	for _, edit := range edits {
		edit(stack)
	}
	create(stack)
	return stack
}

func (w *world) program(name, output string) *v1.Program {
	program := &v1.Program{ObjectMeta: w.named(name), Program: runtime.RawExtension{Raw: fmt.Appendf(nil, `{"resources":{},"outputs":{"word":%q}}`, output)}}
	create(program)
	return program
}

func create(object client.Object) {
	GinkgoHelper()
	Expect(kube.Create(context.Background(), object)).To(Succeed())
}

func remove(object client.Object) {
	GinkgoHelper()
	Expect(kube.Delete(context.Background(), object)).To(Succeed())
}

// patch leaves the object in hand as it is.
func patch(object client.Object, body string) {
	GinkgoHelper()
	Expect(kube.Patch(context.Background(), untyped(object), client.RawPatch(types.MergePatchType, []byte(body)))).To(Succeed())
}

func patchStatus(object client.Object, status string) {
	GinkgoHelper()
	Expect(kube.Status().Patch(context.Background(), untyped(object), client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`)))).To(Succeed())
}

func annotate(object client.Object, key, value string) {
	GinkgoHelper()
	patch(object, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value))
}

// reread reports whether the object exists.
func reread[T any, P interface {
	*T
	client.Object
}](object P) bool {
	GinkgoHelper()
	stored := untyped(object)
	err := kube.Get(context.Background(), client.ObjectKeyFromObject(object), stored)
	if Expect(client.IgnoreNotFound(err)).To(Succeed()); err == nil {
		fresh, _ := lenient.Decode[T](stored.Object)
		*object = *fresh
	}
	return err == nil
}

// untyped names an object in a request whose response the object's type may not be able to hold.
func untyped(object client.Object) *unstructured.Unstructured {
	GinkgoHelper()
	kind, err := kube.GroupVersionKindFor(object)
	Expect(err).NotTo(HaveOccurred())
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(kind)
	stored.SetNamespace(object.GetNamespace())
	stored.SetName(object.GetName())
	return stored
}

// says is the message of one of the Stack's conditions, as it was last read.
func says(stack *v1.Stack, condition string) string {
	return cmp.Or(meta.FindStatusCondition(stack.Status.Conditions, condition), &metav1.Condition{}).Message
}

// events lists the namespace's Events, as "type object reason: message".
func (w *world) events() (lines []string) {
	var events corev1.EventList
	Expect(kube.List(context.Background(), &events, client.InNamespace(w.namespace))).To(Succeed())
	for _, event := range events.Items {
		lines = append(lines, fmt.Sprintf("%s %s %s: %s", event.Type, event.InvolvedObject.Name, event.Reason, event.Message))
	}
	return lines
}

// shows sums a Stack up: Gone, Unseen, Ready, or the reason for which it is not.
func shows(stack *v1.Stack) string {
	conditions := func() []metav1.Condition { return stack.Status.Conditions }
	switch {
	case !reread(stack):
		return "Gone"
	case stack.Status.ObservedGeneration != stack.Generation:
		return "Unseen"
	case meta.IsStatusConditionTrue(conditions(), v1.ConditionReady):
		return "Ready"
	}
	return cmp.Or(meta.FindStatusCondition(conditions(), v1.ConditionStalled), meta.FindStatusCondition(conditions(), v1.ConditionReconciling)).Reason
}

// await plays the cluster until the Stack shows what is wanted.
func (w *world) await(stack *v1.Stack, wanted string) {
	GinkgoHelper()
	Eventually(func() string { w.play(); return shows(stack) }).Should(Equal(wanted), func() string { return fmt.Sprintf("%+v", stack.Status) })
}

func (w *world) awaitBegun(operations ...string) {
	GinkgoHelper()
	Eventually(func() []string { w.play(); return w.begun }).Should(Equal(operations))
}

// leftovers lists what a garbage collector would leave in the namespace, with the finalizers of each.
func (w *world) leftovers() (left []string) {
	var all []metav1.PartialObjectMetadata
	for kind, version := range map[string]string{
		"Job": "batch/v1", "Pod": "v1", "ConfigMap": "v1", "Secret": "v1", "ServiceAccount": "v1", "PodDisruptionBudget": "policy/v1",
		"Role": "rbac.authorization.k8s.io/v1", "RoleBinding": "rbac.authorization.k8s.io/v1",
	} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind + "List"}}
		Expect(kube.List(context.Background(), list, client.InNamespace(w.namespace))).To(Succeed())
		for _, object := range list.Items {
			object.Kind = kind
			all = append(all, object)
		}
	}
	for _, object := range all {
		owned := func(owner metav1.PartialObjectMetadata) bool { return owner.UID == object.OwnerReferences[0].UID }
		if len(object.OwnerReferences) == 0 || len(object.Finalizers) > 0 || slices.ContainsFunc(all, owned) {
			left = append(left, strings.Join(append([]string{object.Kind, object.Name}, object.Finalizers...), " "))
		}
	}
	return left
}
