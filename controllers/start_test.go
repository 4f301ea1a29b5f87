package controllers_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = It("An operator that has many Stacks to check after its start sees to edits first", func() {
	const bystanders = 120
	w := newWorld()
	first := startOperator(w.options(), faithful)
	program := w.program("app", "one")
	early := w.stack("z-early")
	late := w.stack("z-late", func(s *v1.Stack) { s.Spec.ProgramRef = &v1.ProgramReference{Name: program.Name} })
	w.await(early, "Ready")
	w.await(late, "Ready")
	first.stop()

	// These look settled. They lack the finalizer, so the check of each begins with a write, which waits for the test.
	for i := range bystanders {
		bystander := w.stack(fmt.Sprint("bystander", i), func(s *v1.Stack) { s.Spec.Suspend = true })
		patchStatus(bystander, `{"observedGeneration":1,"settled":{"generation":1,"outcome":"succeeded"}}`)
	}
	patch(early, `{"spec":{"config":{"edited":true}}}`)
	var checked atomic.Int32
	turn := make(chan struct{})
	o := startOperator(w.options(), func(write write) error {
		if write.request == "patch Stack" && strings.HasPrefix(write.object.GetName(), "bystander") {
			checked.Add(1)
			<-turn
		}
		return write.send()
	})
	defer close(turn)
	Eventually(checked.Load).Should(BeNumerically(">", 0))
	patch(program, `{"program":{"outputs":{"word":"two"}}}`)
	Eventually(func() []string {
		select {
		case turn <- struct{}{}:
		default:
		}
		return slices.DeleteFunc(o.written(), func(name string) bool { return !strings.HasPrefix(name, "create Job") })
	}).WithPolling(200 * time.Millisecond).Should(HaveLen(2))
	Expect(checked.Load()).To(BeNumerically("<", bystanders/2))
})
