package decide_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var _ = DescribeTable("status.stateChangedBy", func(result *protocol.Result, change func(*protocol.Result), namesTheRun bool) {
	first := success()
	first.Changes = map[string]int32{"create": 3}
	s := newScene().end(first)
	want := s.last().Name
	s.after(requested)
	if namesTheRun {
		want = s.run().Name
	}
	change(result)
	Expect(s.end(result).Stack.Status.StateChangedBy).To(Equal(want))
},
	Entry("names an update that changed a resource",
		success(), func(r *protocol.Result) { r.Changes = map[string]int32{"same": 2, "delete": 1} }, true),
	Entry("names an update that failed halfway",
		failure(v1.ReasonUpdateFailed), func(r *protocol.Result) { r.Changes = map[string]int32{"create": 1} }, true),
	Entry("names a run that only created the stack", failure(v1.ReasonUpdateFailed), func(r *protocol.Result) {
		r.Touched, r.Before = false, &protocol.SeenState{Contents: protocol.NoStack}
	}, true),
	Entry("stays after an update without changes",
		success(), func(r *protocol.Result) { r.Changes = map[string]int32{"same": 3} }, false),
	Entry("stays after an update of a stack without resources", success(), func(*protocol.Result) {}, false),
	Entry("stays after a run that failed before its update",
		failure(v1.ReasonUpdateFailed), func(r *protocol.Result) { r.Touched = false }, false),
)

var _ = It("status.stateChangedBy names an update that was killed before it could count its changes", func() {
	s := newScene().after(claimed, exited("")).carryOut()
	Expect(s.last().Reason).To(Equal(v1.ReasonKilled))
	Expect(s.Stack.Status.StateChangedBy).To(Equal(s.last().Name))
})
