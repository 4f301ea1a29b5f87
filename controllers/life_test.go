package controllers_test

import (
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// firstTime returns a function that reports whether it is shown a write for the first time.
func firstTime() func(name string) bool {
	var seen sync.Map
	return func(name string) bool {
		_, again := seen.LoadOrStore(name, true)
		return !again
	}
}

// live takes a Stack through its creation, an update that fails and is retried, and its destroy,
// restarting the operator whenever it crashes.
func live(meddle meddler) {
	w := newWorld()
	o := startOperator(w.options(), meddle)
	tick := func() {
		if w.play(); o.dead.Load() {
			o.stop()
			o = startOperator(w.options(), meddle)
		}
	}
	stack := w.stack("app", func(s *v1.Stack) { s.Spec.HistoryLimit, s.Spec.OnEviction = ptr.To[int32](2), v1.EvictionBlock })
	await := func(wanted string) {
		GinkgoHelper()
		Eventually(func() string { tick(); return shows(stack) }, 5*time.Minute).Should(Equal(wanted))
	}

	await("Ready")
	w.failNext = true
	patch(stack, `{"spec":{"refresh":true}}`)
	await("Ready")
	remove(stack)
	await("Gone")

	Expect(w.begun).To(Equal([]string{"app up 1", "app up 2", "app up 2", "app destroy 3"}))
	destroy := &corev1.ConfigMap{ObjectMeta: w.named(stack.RunName(4))}
	Eventually(func() []string { tick(); return w.leftovers() }).Should(ConsistOf("Job "+destroy.Name, "ConfigMap "+destroy.Name,
		HavePrefix("Pod "+destroy.Name)), "only the destroy's record stays")
	Eventually(func() []metav1.OwnerReference { tick(); reread(destroy); return destroy.OwnerReferences }).Should(HaveLen(1))
	job := &batchv1.Job{ObjectMeta: w.named(destroy.Name)}
	Expect(reread(job)).To(BeTrue())
	Expect(job.Spec.TTLSecondsAfterFinished).To(HaveValue(BeEquivalentTo(3600)), "and that for an hour")
	Eventually(func() []string { tick(); return w.leftovers() }).ShouldNot(ContainElement(ContainSubstring(v1.OutcomeFinalizer)))
}

var _ = Describe("Over a Stack's life, each operation starts once and nothing is left over", func() {
	DescribeTable("although the operator crashes",
		func(sent bool) {
			isNew := firstTime()
			var crashes atomic.Int32
			live(func(w write) error {
				if !isNew(w.name) {
					return w.send()
				}
				if sent {
					GinkgoWriter.Println(w.name, w.send())
				}
				crashes.Add(1)
				return errCrashed
			})
			AddReportEntry("crashes", crashes.Load())
			Expect(crashes.Load()).To(BeNumerically(">", 50))
		},
		Entry("before each of its writes", false),
		Entry("after each of its writes", true),
	)

	It("although every other write to the Stack loses a race, and that logs no error", func() {
		var attempts, conflicts atomic.Int32
		live(func(w write) error {
			defer GinkgoRecover()
			if w.stack() != nil && attempts.Add(1)%2 == 1 {
				poke(w.object)
			}
			err := w.send()
			if apierrors.IsConflict(err) {
				conflicts.Add(1)
			}
			return err
		})
		Expect(conflicts.Load()).To(BeNumerically(">", 5))
	})
})

var _ = Describe("A Stack at rest", func() {
	It("costs no write, however often it is looked at, nor after a restart", func() {
		w := newWorld()
		o := startOperator(w.options(), faithful)
		program := &v1.Program{ObjectMeta: w.named("shop")}
		program.Program.Raw = []byte(`{"resources": {}}`)
		create(program)
		ready := w.stack("ready", func(s *v1.Stack) { s.Spec.ProgramRef = &v1.ProgramReference{Name: "shop"} })
		invalid := w.stack("invalid", func(s *v1.Stack) { s.Spec.Branch = "main" })
		w.await(ready, "Ready")
		w.await(invalid, v1.ReasonSpecInvalid)
		Expect(ready.Status.Outputs).To(HaveKeyWithValue("password", HaveField("Raw", BeEquivalentTo(`"[secret]"`))))
		Eventually(func() *v1.Artifact { reread(program); return program.Status.Artifact }).Should(HaveField("Revision", "1"))
		Eventually(func() []string { w.play(); return w.leftovers() }).ShouldNot(ContainElement(Or(HavePrefix("Role"), HaveSuffix("outcome"))))
		o.stop()

		o = startOperator(w.options(), faithful)
		o.lookAt(ready)
		o.lookAt(invalid)
		Expect(o.written()).To(BeEmpty())
	})

	It("wakes for the Secret that it lacks, for a new value in it, and for its prerequisite", func() {
		w := newWorld()
		startOperator(w.options(), faithful)
		web := w.stack("web", func(s *v1.Stack) { s.Spec.Prerequisites = []v1.Prerequisite{{Name: "db"}} })
		db := w.stack("db", func(s *v1.Stack) {
			s.Spec.SecretsRef = map[string]v1.ResourceRef{"key": {Type: v1.RefSecret, Secret: &v1.SecretSelector{Name: "keys", Key: "db"}}}
		})
		w.await(web, v1.ReasonPrerequisite)
		w.await(db, v1.ReasonSpecInvalid)
		secret := &corev1.Secret{ObjectMeta: w.named("keys"), StringData: map[string]string{"db": "one"}}
		create(secret)
		w.await(web, "Ready")
		patch(secret, `{"stringData":{"db":"two"}}`)
		w.awaitBegun("db up 1", "web up 1", "db up 1")

		remove(db)
		w.await(db, v1.ReasonDependentsRemain)
		remove(web)
		w.await(db, "Gone")
		Expect(w.begun[3:]).To(Equal([]string{"web destroy 2", "db destroy 2"}))
	})
})

var _ = Describe("Prerequisites", func() {
	buildsOn := func(names ...string) func(*v1.Stack) {
		return func(s *v1.Stack) {
			for _, name := range names {
				s.Spec.Prerequisites = append(s.Spec.Prerequisites, v1.Prerequisite{Name: name, Requirement: &v1.Requirement{SucceededWithinDuration: "1h"}})
			}
		}
	}

	It("that form a diamond are deployed from the base, and destroyed from the top", func() {
		w := newWorld()
		startOperator(w.options(), faithful)
		stacks := []*v1.Stack{w.stack("base"), w.stack("left", buildsOn("base")), w.stack("right", buildsOn("base")), w.stack("top", buildsOn("left", "right"))}
		w.await(stacks[3], "Ready")
		for _, stack := range stacks {
			remove(stack)
		}
		w.await(stacks[0], "Gone")
		up, down := BeElementOf("left up 1", "right up 1"), BeElementOf("left destroy 2", "right destroy 2")
		Expect(w.begun).To(HaveExactElements("base up 1", up, up, "top up 1", "top destroy 2", down, down, "base destroy 2"))
	})

	It("are asked to run again when their last success is too old", func() {
		w := newWorld()
		o := startOperator(w.options(), faithful)
		network := w.stack("network")
		w.await(network, "Ready")
		first := network.Status.LastUpdate.Name
		o.stop()
		patchStatus(network, `{"lastUpdate":{"lastResyncTime":"2020-01-01T00:00:00Z"}}`)
		startOperator(w.options(), faithful)
		w.await(w.stack("web", buildsOn("network")), "Ready")
		Expect(w.begun).To(Equal([]string{"network up 1", "network up 1", "web up 1"}))
		Expect(reread(network)).To(BeTrue())
		Expect(network.Request()).To(Equal("after-" + first))
	})
})

// The operator ignores a refusal of this write, so nothing else would show a wrong one.
var _ = It("A Job's parallelism is raised when its pod has ended, and not before", func() {
	w := newWorld()
	startOperator(w.options(), faithful)
	w.lingering = true
	stack := w.stack("app")
	Eventually(func() string { w.play(); return shows(stack) }).Should(Equal("Ready"))
	job := &batchv1.Job{ObjectMeta: w.named(stack.RunName(1))}
	parallelism := func() *int32 { reread(job); return job.Spec.Parallelism }
	Expect(parallelism()).To(HaveValue(BeEquivalentTo(1)))

	w.runs[job.UID].setPodStatus(corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.Now()}})
	Eventually(parallelism).Should(HaveValue(BeEquivalentTo(2)))
	Expect(job.Spec.Completions).To(HaveValue(BeEquivalentTo(1)), "which keeps a second pod from starting")
})
