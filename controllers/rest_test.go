package controllers_test

import (
	"encoding/json"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("A Stack comes to rest", func() {
	fromProgram := func(stack *v1.Stack) { stack.Spec.ProgramRef = &v1.ProgramReference{Name: "app"} }

	It("with a Program whose keys have numbers in them", func() {
		w := newWorld()
		resources := map[string]json.RawMessage{}
		for i := 1; i <= 12; i++ {
			resources[fmt.Sprintf("node%dDisk", i)] = json.RawMessage(`{"type": "cloud:index:Disk"}`)
		}
		body, err := json.Marshal(map[string]map[string]json.RawMessage{"resources": resources})
		Expect(err).NotTo(HaveOccurred())
		create(&v1.Program{ObjectMeta: w.named("app"), Program: runtime.RawExtension{Raw: body}})
		o, stack := startOperator(w.options(), faithful), w.stack("app", fromProgram)
		w.await(stack, "Ready")
		for range 10 {
			o.lookAt(stack)
		}
		Expect(reread(stack)).To(BeTrue())
		Expect(stack.Status.Sequence).To(BeEquivalentTo(1))
	})

	It("in a stall, if each run writes to its own configuration", func() {
		w := newWorld()
		clock := &corev1.ConfigMap{ObjectMeta: w.named("clock"), Data: map[string]string{"now": "0"}}
		create(clock)
		w.garble = func(*corev1.ConfigMap) { patch(clock, fmt.Sprintf(`{"data":{"now":"%d"}}`, time.Now().UnixNano())) }
		startOperator(w.options(), faithful)
		stack := w.stack("app", func(stack *v1.Stack) {
			stack.Spec.ConfigRef = map[string]v1.ConfigMapRef{"now": {Name: "clock", Key: "now"}}
		})
		w.await(stack, v1.ReasonInputKeepsChanging)
		Expect(says(stack, v1.ConditionStalled)).To(ContainSubstring("the ConfigMap clock"))
		Expect(w.begun).To(HaveLen(10))
	})

	It("by going, if it is deleted and its source cannot be read", func() {
		w := newWorld()
		w.program("app", "one")
		o, stack := startOperator(w.options(), faithful), w.stack("app", fromProgram)
		w.await(stack, "Ready")
		o.refuse("get Program")
		remove(stack)
		w.awaitBegun("app up 1", "app destroy 2")
	})
})

var _ = It("A receiver's Secret is kept until its Stack has gone", func() {
	w := newWorld()
	receiver := &corev1.Secret{ObjectMeta: w.named("receiver")}
	create(receiver)
	startOperator(w.options(), faithful)
	stack := w.stack("app", func(stack *v1.Stack) { stack.Spec.Notify = []v1.Notification{{SecretName: "receiver"}} })
	w.await(stack, "Ready")
	Eventually(func() []string { reread(receiver); return receiver.Finalizers }).Should(ConsistOf(v1.NeededFinalizer))
	remove(receiver)
	Eventually(func() bool { return reread(receiver) }).Should(BeFalse())
	remove(stack)
	w.holding = true
	w.awaitBegun("app up 1", "app destroy 2")
	theCopy := &corev1.Secret{ObjectMeta: w.named(stack.CopyName("receiver"))}
	Expect(reread(theCopy)).To(BeTrue())
	w.holding = false
	Eventually(func() bool { w.play(); return reread(theCopy) }).Should(BeFalse())
})
