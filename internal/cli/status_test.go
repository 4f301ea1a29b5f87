package cli

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("The status of a Stack that waits for prerequisites", func() {
	waitsOn := func(name string, prerequisites ...string) *v1.Stack {
		return newStack(observed(v1.ConditionStalled, v1.ReasonPrerequisite, "It waits."), settledAs(v1.OutcomeFailed, ""), func(s *v1.Stack) {
			s.Name = name
			for _, prerequisite := range prerequisites {
				s.Spec.Prerequisites = append(s.Spec.Prerequisites, v1.Prerequisite{Name: prerequisite})
			}
		})
	}
	other := func(name string, edits ...edit) *v1.Stack {
		return newStack(all(edits...), func(s *v1.Stack) { s.Name = name })
	}
	deployed := func(s *v1.Stack) {
		s.Status.LastUpdate = &v1.LastUpdate{Input: v1.Input{Generation: 1}, State: v1.OutcomeSucceeded}
	}

	It("names each root cause once, and not the Stacks in between or those that are ready", func(ctx context.Context) {
		w := newWorld(waitsOn("app", "db", "queue", "dns", "typo"), waitsOn("db", "net"), waitsOn("queue", "net", "keys"),
			other("net", failed("No quota.")), other("keys", planned), other("dns", succeeded("dns-1"), deployed))
		Expect(w.prints(ctx, "status", "app")).To(MatchRegexp(
			`It waits.\nCause: +net has failed with UpdateFailed\nCause: +keys awaits approval\nCause: +typo does not exist\n` +
				`\nNext:\n +stackjob status net +# see the root cause\n +stackjob status keys +# see the root cause\n +stackjob status db `))
		Expect(w.prints(ctx, "status", "db", "-o", "json")).To(MatchRegexp(`"rootCauses": \[\s*\{\s*"stack": "net"`))
		Expect(w.prints(ctx, "status", "net")).NotTo(ContainSubstring("Cause:"))
	})

	It("comes to an end in a cycle", func(ctx context.Context) {
		w := newWorld(waitsOn("app", "db"), waitsOn("db", "app", "net"), other("net", planned))
		Expect(w.prints(ctx, "status", "app")).To(MatchRegexp(`Cause: +net awaits approval`))
	})
})
