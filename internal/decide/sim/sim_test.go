package sim_test

import (
	"flag"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

const fullCampaign = 100_000

var (
	firstSeed  = flag.Uint64("first-seed", 1, "the seed of the first random history")
	faultSteps = flag.Int("faults", fullCampaign, "play histories until this many faults have happened")
)

func TestSimulation(t *testing.T) {
	debug.SetGCPercent(1000) // the heap is small, and nearly all of it is garbage
	RegisterFailHandler(Fail)
	RunSpecs(t, "simulation")
}

// ends are what a full campaign has to come to, or its checks would be checking nothing.
var ends = []string{
	"a Stack at rest", "a Stack destroyed", "a Stack abandoned", "a Stack gone that does not destroy",
	"the proof ContainerEnded", "the proof NodeOutOfService", "the proof Confirmed",
	"a run that ended as Succeeded", "a run that ended as UpdateFailed", "a run that ended as Cancelled", "a run that ended as Killed",
	"a run that ended as OutcomeUnknown", "a run that ended as Replaced", "a run that ended as StateMissing", "a run that ended as UpdateConflict",
	"an answer to AwaitingApproval", "an answer to StateMissing", "an answer to StateShared", "an answer to RunLost", "an answer to DependentsRemain",
	"the Event StateMoved", "the Event StateChanged", "the Event StateAccepted", "the Event StatusRestored", "the Event Recovered", "the Event RequestFailed",
	"a prerequisite asked to run again", "the Event HandedOver", "the Event ApprovedByMerge", "a Stack at rest that has expired",
	"an answer to OutsideWindow", "an answer to InputKeepsChanging", "an answer to PendingOperations", "an answer to UpdateConflict",
	"a pending create resolved", "the lock of a dead run removed", "a run with the copy of a Secret", "a run that ended as PlanChanged",
	"an operation to forget that succeeded", "an operation to update that succeeded", "an operation to restore that succeeded",
	"a personal preview removed by the operator", "an answer to Rejected", "the Event OperationRejected",
	"the destroy of a Stack that was pruned first", "the Event NoPruneLast",
	"a repair", "the Event DriftReturns", "an export at rest", "the Event SecretOutput", "the Event NameTaken",
	"an operation to unlock that succeeded", "an operation to protect that failed",
}

var _ = Describe("In any order of edits, faults, restores and changes of the world", func() {
	It("the ten promises hold, and the Stacks come to rest", func() {
		c := simulate(*firstSeed, *faultSteps)
		AddReportEntry("campaign", fmt.Sprintf("%d histories, %d steps, %d faults: %v", c.histories, c.steps, c.faults, c.reached), ReportEntryVisibilityFailureOrVerbose)
		var reports []string
		for _, broken := range slices.Sorted(maps.Keys(c.failures)) {
			reports = append(reports, c.failures[broken].String())
		}
		if len(reports) > 0 {
			Fail(strings.Join(reports, "\n"))
		}
		Expect(c.faults).To(BeNumerically(">=", *faultSteps))
		if *faultSteps >= fullCampaign {
			for _, fault := range faults {
				Expect(c.reached).To(HaveKey(fault.text))
			}
			for _, end := range ends {
				Expect(c.reached).To(HaveKey(end))
			}
		}
	})
})

var _ = Describe("A history", func() {
	It("replays to the same world", func() {
		for seed := range uint64(50) {
			history, first, _ := invent(seed)
			second, _ := replay(history)
			Expect(second.now).To(Equal(first.now))
			Expect(second.reached).To(Equal(first.reached))
			for i, m := range second.members {
				Expect(m.stack).To(Equal(first.members[i].stack))
			}
		}
	})

	DescribeTable("shrinks to the steps that it needs to fail",
		func(history string, fails func(string) bool, shortest string) {
			Expect(string(shrink([]byte(history), func(rest []byte) bool { return fails(string(rest)) }))).To(Equal(shortest))
		},
		Entry("far apart", "..a......b...c.", func(h string) bool { return strings.ReplaceAll(h, ".", "") == "abc" }, "abc"),
		Entry("among some that can only go in pairs", "()a()()", func(h string) bool {
			return strings.Contains(h, "a") && strings.Count(h, "(") == strings.Count(h, ")")
		}, "a"),
		Entry("when one can go only after a later one", "xay", func(h string) bool { return h == "xay" || h == "xa" || h == "a" }, "a"),
		Entry("when it needs none", "abc", func(string) bool { return true }, ""),
	)

	It("that fails is printed with its seed and only the steps that matter", func() {
		leak := move{"the secret becomes the request of STACK", 1, onStack(func(_ *world, m *member) { m.annotate(v1.AnnotationRequest, secret) })}
		history := []step{{move: &routine[4]}, {move: &edits[0]}, {move: &leak}, {move: &routine[1]}, {move: &routine[2]}}
		c := campaign{failures: map[check]*failure{}}
		c.noteFailure(7, history, secretsStayPut)
		Expect(c.failures[secretsStayPut].String()).To(And(ContainSubstring("promise 6"), ContainSubstring("-first-seed=7"),
			ContainSubstring("has 1 steps:\n  1. the secret becomes the request of app\nThen")))
	})
})

func BenchmarkFullCampaign(b *testing.B) {
	for b.Loop() {
		if c := simulate(*firstSeed, fullCampaign); len(c.failures) > 0 {
			b.Fatal("a promise is broken; the test says which")
		}
	}
}
