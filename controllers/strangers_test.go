package controllers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var _ = Describe("An object that merely has one of our names", func() {
	untouched := func(object client.Object) {
		GinkgoHelper()
		version := object.GetResourceVersion()
		Expect(kube.Get(context.Background(), client.ObjectKeyFromObject(object), object)).To(Succeed())
		Expect(object.GetResourceVersion()).To(Equal(version))
	}
	strangeJob := &batchv1.Job{Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "backup", Image: "backup"}},
	}}}}

	DescribeTable("is named in the conditions, and neither adopted, overwritten nor pruned",
		func(stranger client.Object) {
			w := newWorld()
			stack := w.stack("app", func(s *v1.Stack) { s.Spec.HistoryLimit = ptr.To[int32](0) })
			stranger.SetNamespace(w.namespace)
			stranger.SetName(stack.RunName(1))
			create(stranger)
			w.runs[stranger.GetUID()] = &playedRun{}
			o := startOperator(w.options(), faithful)
			w.await(stack, v1.ReasonPodCannotStart)
			Expect(stack.Status.Conditions).To(ContainElement(HaveField("Message", ContainSubstring(stranger.GetName()+" exists and is someone else's"))))

			patch(stack, fmt.Sprintf(`{"metadata":{"annotations":{%q:"again"}}}`, v1.AnnotationRequest))
			w.await(stack, "Ready")
			remove(stack)
			w.await(stack, "Gone")
			o.stop()
			untouched(stranger)
		},
		Entry("a ConfigMap", &corev1.ConfigMap{}), Entry("a Secret", &corev1.Secret{}), Entry("a Job", strangeJob),
		Entry("a ServiceAccount", &corev1.ServiceAccount{}), Entry("a Role", &rbacv1.Role{}),
	)

	It("keeps the name of the outputs Secret, and a copy of a record stays too", func() {
		w := newWorld()
		o := startOperator(w.options(), faithful)
		secret := &corev1.Secret{ObjectMeta: w.named("app-outputs")}
		create(secret)
		w.holding = true
		stack := w.stack("app")
		w.awaitBegun("app up 1")
		role, record := &rbacv1.Role{ObjectMeta: w.named(stack.RunName(1))}, &corev1.ConfigMap{ObjectMeta: w.named(stack.RunName(1))}
		Expect(reread(role) && reread(record)).To(BeTrue())
		Expect(role.Rules).NotTo(ContainElement(HaveField("ResourceNames", ContainElement(secret.Name))))
		record.Name, record.ResourceVersion = "my-copy", ""
		create(record)

		w.holding = false
		remove(stack)
		w.await(stack, "Gone")
		o.stop()
		untouched(secret)
		untouched(record)
	})
})

var _ = Describe("Garbage in a run's ConfigMap", func() {
	result := func(fields string) string { return `{"version":1,"touched":true,` + fields + `}` }
	succeeded := result(`"outcome":"succeeded"`)
	// Each of these takes six bytes once it is encoded again.
	swelling := strings.Repeat("<", 1000)

	DescribeTable("ends in a status of modest size, and the Stack can still run",
		func(shown string, garbage map[string]string) {
			w := newWorld()
			o := startOperator(w.options(), faithful)
			w.garble = func(cm *corev1.ConfigMap) {
				for key, text := range garbage {
					if key == protocol.KeyClaim || cm.Data[protocol.KeyResult] != "" {
						cm.Data[key] = text
					}
				}
			}
			stack := w.stack("app", func(s *v1.Stack) { s.Spec.RetryMaxBackoffDurationSeconds = 0 })
			w.await(stack, shown)
			Expect(json.Marshal(stack.Status)).To(WithTransform(func(text []byte) int { return len(text) }, BeNumerically("<", 300<<10)))
			Expect(o.metrics()).NotTo(HaveKey("stackjob_runs_total/up/failed/MadeUp"), "each new reason would be a counter for ever")

			w.garble = func(*corev1.ConfigMap) {}
			patch(stack, `{"spec":{"refresh":true}}`)
			w.await(stack, "Ready")
		},
		Entry("no JSON", v1.ReasonRetrying, map[string]string{protocol.KeyResult: "\x00{{{"}),
		Entry("a made-up reason and a long message", "MadeUp", map[string]string{
			protocol.KeyResult: result(`"outcome":"failed","final":true,"reason":"MadeUp","message":"` + strings.Repeat(swelling, 900) + `"`),
		}),
		Entry("endless pending operations", "Ready", map[string]string{
			protocol.KeyResult: result(`"outcome":"succeeded","inspected":true,"pendingOperations":[` +
				strings.Repeat(`{"type":"updating","urn":"`+swelling+`"},`, 900) + `{}]`),
		}),
		Entry("outputs that the API server would refuse", "Ready", map[string]string{
			protocol.KeyResult: succeeded,
			protocol.KeyOutputs: `{"":1,"huge":1e999,"none":null,"deep":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) +
				`,"long":"` + strings.Repeat(swelling, 60) + `"}`,
		}),
		Entry("a claim from beyond the calendar", "Ready", map[string]string{
			protocol.KeyClaim:  `{"version":1,"pod":"nobody","node":"../x","since":"9999-12-31T23:59:59-23:00","state":{"id":"state"}}`,
			protocol.KeyResult: succeeded,
		}),
	)
})
