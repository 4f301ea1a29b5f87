package controllers_test

import (
	"errors"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sync/atomic"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/controllers"
)

var _ = Describe("--max-concurrent-runs", func() {
	var (
		w       *world
		options controllers.Options
		o       *operator
	)
	BeforeEach(func() {
		w = newWorld()
		options = w.options()
		options.MaxRuns = 1
		o = startOperator(options, faithful)
	})
	queued := func(names ...string) (last *v1.Stack) {
		for _, name := range names {
			last = w.stack(name)
			w.await(last, v1.ReasonQueued)
		}
		return last
	}

	It("queues Stacks, and starts them in the order in which they came", func() {
		w.holding = true
		w.stack("first")
		w.awaitBegun("first up 1")
		last := queued("c", "a", "b")
		Eventually(o.metrics).Should(And(HaveKeyWithValue("stackjob_runs_active", 1.0), HaveKeyWithValue("stackjob_runs_queued", 3.0)))
		w.holding = false
		w.await(last, "Ready")
		Expect(w.begun).To(Equal([]string{"first up 1", "c up 1", "a up 1", "b up 1"}))
	})

	It("starts the next run once a result is recorded, without waiting for its pod to exit", func() {
		w.holding, w.lingering = true, true
		w.stack("first")
		w.awaitBegun("first up 1")
		next := queued("next")
		w.holding = false
		w.await(next, "Ready")
	})

	DescribeTable("holds, also right after a restart,",
		func(occupy func(first *v1.Stack)) {
			w.lingering = true
			occupy(w.stack("first"))
			next := queued("a", "z")
			o.stop()
			o = startOperator(options, faithful)
			o.lookAt(next)
			Expect(o.written()).To(BeEmpty())
			w.holding, w.lingering = false, false
			Eventually(func() []string { w.play(); return w.begun }).Should(ConsistOf("first up 1", "a up 1", "z up 1"))
		},
		Entry("for a run in progress", func(first *v1.Stack) {
			w.holding = true
			w.awaitBegun("first up 1")
			o.lookAt(first)
		}),
		Entry("for a pod that is still terminating", func(first *v1.Stack) {
			w.await(first, "Ready")
			for _, run := range w.runs {
				remove(run.pod.DeepCopy())
			}
		}),
	)

	It("gives no slot for good to a Stack whose status cannot be written", func() {
		o.stop()
		var refusals atomic.Int32
		o = startOperator(options, func(w write) error {
			if stack := w.stack(); stack != nil && stack.Name == "refused" && stack.Status.CurrentUpdate != nil {
				refusals.Add(1)
				return apierrors.NewForbidden(schema.GroupResource{}, stack.Name, errors.New("a policy forbids it"))
			}
			return w.send()
		})
		w.stack("refused")
		Eventually(refusals.Load).Should(BeNumerically(">", 3))
		w.await(w.stack("next"), "Ready")
		o.dead.Store(true)
		o.note(func() {
			Expect(o.logged).To(HaveEach(ContainSubstring("a policy forbids it")))
			o.logged = nil
		})
	})

	DescribeTable("gives away the slot of a run that has finished, and not before, while the operator cannot",
		func(request string) {
			w.holding = true
			first := w.stack("first", func(s *v1.Stack) { s.Spec.ProgramRef = &v1.ProgramReference{Name: "shop"} })
			w.program("shop", "one")
			w.awaitBegun("first up 1")
			o.lookAt(first)
			queued("next")
			o.refuse(request)
			patch(first, `{"spec":{"refresh":true}}`)
			Eventually(w.events).Should(ContainElement(HavePrefix("Warning first RequestFailed")))
			Expect(o.metrics()).To(HaveKeyWithValue("stackjob_runs_active", 1.0))

			w.holding = false
			Eventually(func() map[string]float64 { w.play(); return o.metrics() }).
				Should(Or(HaveKeyWithValue("stackjob_runs_active", 0.0), HaveKeyWithValue("stackjob_runs_queued", 0.0)))
			o.refuse()
			Eventually(func() []string { w.play(); return w.begun }).Should(ConsistOf("first up 1", "next up 1", "first up 2"))
		},
		Entry("write its Stack's status", "status Stack"), Entry("observe its Stack", "get Program"),
	)

	It("gives away the slot of a run that cannot start", func() {
		stuck := w.stack("stuck", func(s *v1.Stack) {
			s.Spec.UpdateTemplate = &v1.UpdateTemplate{}
			s.Spec.UpdateTemplate.Metadata = &v1.Metadata{Labels: map[string]string{"not a label": ""}}
		})
		w.await(stuck, v1.ReasonPodCannotStart)
		w.await(w.stack("next"), "Ready")
	})
})

var _ = Describe("--paused", func() {
	It("records the run in progress, starts no other, and catches up afterwards", func() {
		w := newWorld()
		o := startOperator(w.options(), faithful)
		w.holding = true
		running := w.stack("running")
		w.awaitBegun("running up 1")
		o.stop()

		options := w.options()
		options.Paused, w.holding = true, false
		o = startOperator(options, faithful)
		w.await(running, "Ready")
		remove(running)
		w.await(running, v1.ReasonPaused)
		Expect(w.begun).To(HaveLen(1))
		o.stop()

		startOperator(w.options(), faithful)
		w.await(running, "Gone")
		Expect(w.begun).To(Equal([]string{"running up 1", "running destroy 2"}))
	})
})

var _ = Describe("Two shards", func() {
	keepsTo := func(o *operator, name string) {
		GinkgoHelper()
		Expect(o.written()).To(HaveEach(ContainSubstring(" " + name)))
		Eventually(o.metrics).Should(HaveKeyWithValue("stacks_active", 1.0))
	}

	It("split Stacks by selector, and hand over a run when its Stack's label changes", func() {
		w := newWorld()
		shards, stacks := map[string]*operator{}, map[string]*v1.Stack{}
		for _, name := range []string{"blue", "green"} {
			options := w.options()
			options.Selector = labels.SelectorFromSet(labels.Set{"shard": name})
			shards[name] = startOperator(options, faithful)
			stacks[name] = w.stack(name, func(s *v1.Stack) { s.Labels = map[string]string{"shard": name} })
		}
		for name, shard := range shards {
			w.await(stacks[name], "Ready")
			shard.lookAt(stacks["blue"])
			shard.lookAt(stacks["green"])
			keepsTo(shard, name)
		}

		w.begun, w.holding = nil, true
		patch(stacks["blue"], `{"spec":{"refresh":true}}`)
		w.awaitBegun("blue up 2")
		patch(stacks["blue"], `{"metadata":{"labels":{"shard":"green"}}}`)
		Eventually(shards["blue"].metrics).Should(And(HaveKeyWithValue("stacks_active", 0.0), HaveKeyWithValue("stackjob_runs_active", 0.0)))
		w.holding = false
		w.await(stacks["blue"], "Ready")
		Expect(w.begun).To(HaveLen(1))
	})

	It("split Stacks by namespace", func() {
		east, west := newWorld(), newWorld()
		eastern, western := startOperator(east.options(), faithful), startOperator(west.options(), faithful)
		east.await(east.stack("east"), "Ready")
		west.await(west.stack("west"), "Ready")
		keepsTo(eastern, "east")
		keepsTo(western, "west")
	})
})

var _ = Describe("Metrics", func() {
	It("rise and fall with a Stack, and go with it", func() {
		w := newWorld()
		o := startOperator(w.options(), faithful)
		failing, reconciling := "stacks_failing/app/"+w.namespace, "stacks_reconciling/app/"+w.namespace
		stalled := "stackjob_stack_stalled/app/" + w.namespace + "/SpecInvalid"
		w.failNext = true
		stack := w.stack("app", func(s *v1.Stack) { s.Spec.Envs = []string{"settings"} })
		Eventually(o.metrics).Should(And(HaveKeyWithValue(stalled, 1.0), HaveKeyWithValue("stacks_active", 1.0), HaveKeyWithValue(failing, 0.0)))

		create(&corev1.ConfigMap{ObjectMeta: w.named("settings")})
		w.awaitBegun("app up 1", "app up 1")
		Eventually(o.metrics).Should(And(HaveKeyWithValue(failing, 1.0), HaveKeyWithValue(reconciling, 1.0), Not(HaveKey(stalled))))

		w.await(stack, "Ready")
		Eventually(o.metrics).Should(And(
			HaveKeyWithValue(failing, 0.0), HaveKeyWithValue(reconciling, 0.0), HaveKeyWithValue("stackjob_run_duration_seconds/up", 2.0),
			HaveKeyWithValue("stackjob_runs_total/up/failed/UpdateFailed", 1.0), HaveKeyWithValue("stackjob_runs_total/up/succeeded/", 1.0),
		))

		remove(stack)
		w.await(stack, "Gone")
		Eventually(func() map[string]float64 { w.play(); return o.metrics() }).Should(And(
			HaveKeyWithValue("stacks_active", 0.0), HaveKeyWithValue("stackjob_runs_active", 0.0), Not(HaveKey(ContainSubstring(w.namespace))),
		))
	})
})
