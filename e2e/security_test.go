package e2e_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/internal/protocol"
)

// rightsOf lists what a ServiceAccount of the namespace may do there, a rule a line.
func (w *world) rightsOf(account string) (rules []string) {
	GinkgoHelper()
	for line := range strings.Lines(w.kubectl("auth", "can-i", "--list", "--no-headers", "--as=system:serviceaccount:"+w.Name+":"+account)) {
		rules = append(rules, strings.Join(strings.Fields(line), " "))
	}
	return rules
}

// asRun returns a client that has the credential of a run in progress.
func (w *world) asRun(run string) client.Client {
	GinkgoHelper()
	config := rest.AnonymousClientConfig(cluster.Config)
	config.BearerToken = string(get[corev1.Secret](w, run).Data[protocol.TokenKey])
	options := client.Options{Scheme: cluster.Client.Scheme(), Mapper: cluster.Client.RESTMapper()}
	return client.NewNamespacedClient(value(client.New(config, options)), w.Name)
}

var _ = Describe("a run's credential", func() {
	It("reaches only its own results, gives the program's account nothing, and ends with the run", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		everyones := w.rightsOf("default")
		w.hold(ledger.Create, ledger.AnyItem)
		w.deploy("mine", fixture.Items("one", "a"))
		w.deploy("other", fixture.Items("one", "b"))
		pod := w.started(ledger.Create, "a")
		w.started(ledger.Create, "b")
		run, otherRun := w.currentRun("mine"), w.currentRun("other")

		Expect(get[corev1.Pod](w, pod).Spec.ServiceAccountName).To(Equal("default"))
		Expect(w.rightsOf("default")).To(ConsistOf(everyones))
		Eventually(ctx, w.rightsOf).WithArguments(run).Should(ConsistOf(append(everyones,
			"configmaps [] ["+run+"] [get watch update]", "pods [] ["+pod+"] [get]", "secrets [] [mine-outputs] [get update]",
			"secrets [] ["+get[v1.Stack](w, "mine").RetainedSecretName()+"] [get update]")))

		runner := w.asRun(run)
		readOwnLogbook := func() error { return runner.Get(ctx, client.ObjectKey{Name: run}, &corev1.ConfigMap{}) }
		Expect(readOwnLogbook()).To(Succeed())
		other := get[v1.Stack](w, "other")
		for _, object := range []client.Object{
			other, get[v1.Stack](w, "mine"), get[batchv1.Job](w, otherRun), get[corev1.ConfigMap](w, otherRun), get[corev1.Secret](w, otherRun),
			get[corev1.Secret](w, other.OutputsSecretName()), get[corev1.Secret](w, other.RetainedSecretName()),
		} {
			forbidden := MatchError(apierrors.IsForbidden, fmt.Sprintf("forbidden for the %T %s", object, object.GetName()))
			Expect(runner.Get(ctx, client.ObjectKeyFromObject(object), object)).To(forbidden)
			Expect(runner.Update(ctx, object)).To(forbidden)
			Expect(runner.Delete(ctx, object)).To(forbidden)
		}

		w.release(ledger.Create, ledger.AnyItem)
		w.ready("mine")
		Eventually(ctx, readOwnLogbook).Should(MatchError(apierrors.IsUnauthorized, "unauthorized"))
	})
})

var _ = Describe("someone else's object with one of the operator's names", func() {
	It("is reported, and never taken over, changed, granted anything or deleted", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		everyones := w.rightsOf("default")
		w.deploy("app", fixture.Items("one", "a")+"outputs: {x: 1}", func(s *v1.Stack) { s.Spec.Suspend = true })
		stack := w.await("app", "seen", func(*v1.Stack) bool { return true })
		run := func(sequence int64) metav1.ObjectMeta { return named(stack.RunName(sequence)) }
		inTheWay := []client.Object{
			&corev1.ConfigMap{ObjectMeta: run(1), Data: map[string]string{protocol.KeyState: "theirs"}},
			&rbacv1.Role{ObjectMeta: run(2)},
			&corev1.ServiceAccount{ObjectMeta: run(3)},
			&rbacv1.RoleBinding{ObjectMeta: run(4), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "theirs"}},
			&corev1.Secret{ObjectMeta: run(5)},
			&batchv1.Job{ObjectMeta: run(6), Spec: batchv1.JobSpec{Suspend: new(true), Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
				RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "theirs", Image: "theirs"}},
			}}}},
		}
		outputs, retained := fixture.Secret("app-outputs", "x", "theirs"), fixture.Secret(stack.RetainedSecretName(), "x", "theirs")
		w.create(inTheWay...)
		w.create(outputs, retained)
		awaitClash := func(object client.Object) string {
			GinkgoHelper()
			return message(w.await("app", "held up by "+object.GetName(), func(s *v1.Stack) bool {
				return strings.Contains(message(s), object.GetName()+" exists and is someone else's")
			}))
		}

		edit(w, "app", func(s *v1.Stack) { s.Spec.Suspend = false })
		Expect(awaitClash(retained)).NotTo(ContainSubstring(v1.AnnotationRequest), "no other run would have another name for it")
		Expect(get[corev1.Secret](w, retained.Name)).To(HaveField("ResourceVersion", retained.ResourceVersion))
		w.remove(retained)
		for _, object := range inTheWay {
			Expect(awaitClash(object)).To(ContainSubstring(v1.AnnotationRequest))
			if _, isAccount := object.(*corev1.ServiceAccount); isAccount {
				Expect(w.rightsOf(object.GetName())).To(ConsistOf(everyones))
			}
			w.request("app")
		}
		w.ready("app")
		Expect(w.condition("app", v1.ConditionOutputsStale, v1.ReasonNameTaken)).To(ContainSubstring("app-outputs"))

		w.deleteStack("app")
		w.gone("app")
		Eventually(ctx, w.kubectl).WithArguments("get", "roles,jobs", "-l", v1.LabelLive, "-o", "name").WithPolling(time.Second).Should(BeEmpty())
		for _, object := range append(inTheWay, outputs) {
			must(w.Client.Get(ctx, client.ObjectKeyFromObject(object), object))
			Expect(object.GetDeletionTimestamp()).To(BeNil())
			Expect(object.GetManagedFields()).NotTo(ContainElement(HaveField("Manager", HavePrefix("stackjob"))), "%T", object)
		}
		Expect(outputs.Data).To(Equal(map[string][]byte{"x": []byte("theirs")}))
	})
})
