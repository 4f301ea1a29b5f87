package protocol_test

import (
	"encoding/json"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

func stepsOf(lines ...string) (steps []protocol.Step) {
	for _, line := range lines {
		words := strings.Fields(line)
		steps = append(steps, protocol.Step{Op: words[0], URN: words[1], State: protocol.StepState(words[2])})
	}
	return steps
}

func textValue(text string) *protocol.Value {
	encoded, err := json.Marshal(text)
	Expect(err).NotTo(HaveOccurred())
	return &protocol.Value{JSON: encoded}
}

func storedChanges(steps []protocol.Step) *protocol.Changes {
	GinkgoHelper()
	cm := &corev1.ConfigMap{}
	protocol.WriteReport(cm, protocol.Report{Result: &protocol.Result{Outcome: v1.OutcomeSucceeded}, Steps: steps})
	Expect(len(cm.Data[protocol.KeyChanges])).To(BeNumerically("<=", protocol.MaxObjectBytes))
	changes, err := protocol.ParseChanges(cm.Data[protocol.KeyChanges])
	Expect(err).NotTo(HaveOccurred())
	return changes
}

var _ = DescribeTable("An interrupted update",
	func(upToDate bool, want string, steps ...string) {
		result := protocol.Result{}
		result.Changes, result.Unfinished = protocol.Count(protocol.AsChanges(protocol.Interrupted(stepsOf(steps...), upToDate)))
		Expect(result.DescribeChanges()).To(Equal(want))
	},
	Entry("tells its steps apart", true, "done: create 1; 1 failed, 1 not done, 1 unknown",
		"create a done", "create b failed", "create c started", "create d planned"),
	Entry("may have begun any planned step if its list is behind", false, "done: create 1; 1 unknown", "create a done", "create b planned"),
	Entry("may have changed an option without an event", true, "done: nothing; 1 unknown", "options a planned"),
	Entry("has half replaced a resource whose old half remains", true, "done: nothing; 1 half done",
		"create-replacement a done", "replace a done", "delete-replaced a planned"),
	Entry("has done so too if it never came to that half", true, "done: nothing; 1 half done", "create-replacement a done", "replace a done"),
	Entry("has half replaced a resource that it has deleted first", true, "done: nothing; 1 half done, 1 failed",
		"delete-replaced a done", "replace a done", "create-replacement a failed"),
	Entry("has replaced a resource once both halves are done", true, "replace 1",
		"create-replacement a done", "replace a done", "delete-replaced a done"),
)

var _ = Describe("A list of steps", func() {
	It("counts the old half that an earlier update has left, so that its deletion needs approval", func() {
		counts, _ := protocol.Count(protocol.AsChanges(stepsOf("delete-replaced a planned")))
		Expect(counts).To(Equal(map[string]int32{"delete-replaced": 1}))
	})

	It("is not called empty if the run was killed", func() {
		Expect((&protocol.Result{Touched: true, Unclean: true}).DescribeChanges()).To(Equal("changes unknown"))
	})

	It("gives up values first, and keeps its deletes and replaces if it is too large", func() {
		values := []protocol.PropertyChange{{Path: "script", After: textValue(strings.Repeat("x", 2000))}}
		create := protocol.Step{Op: "create", State: protocol.StepPlanned, URN: strings.Repeat("u", 200), Values: values}
		last := stepsOf("delete db planned", "replace disk planned")

		changes := storedChanges(append(slices.Repeat([]protocol.Step{create}, 1000), last...))
		Expect(changes.Omitted).To(BeZero())
		Expect(changes.Steps[2].Values).To(Equal(values))
		Expect(changes.Steps[1001]).To(And(HaveField("Values", BeEmpty()), HaveField("ValuesCut", true)))

		changes = storedChanges(append(slices.Repeat([]protocol.Step{create}, 10_000), last...))
		Expect(changes.Omitted).To(BeNumerically(">", 0))
		Expect(changes.Steps[:2]).To(Equal(last))
	})

	It("keeps the part of a long value that changes", func() {
		filler := strings.Repeat("the same línea\n", 1000)
		change := protocol.PropertyChange{Path: "text", Before: textValue(filler + "old\n" + filler), After: textValue(filler + "new\n" + filler)}
		stored := storedChanges([]protocol.Step{{Op: "update", State: protocol.StepPlanned, Values: []protocol.PropertyChange{change}}}).Steps[0]
		Expect(stored.Values[0].After.Cut).To(BeTrue())
		same := "    │ the same línea"
		Expect(stored.Change().ValueLines()).To(HaveExactElements("~ text:", same, same, "-   │ old", "+   │ new", same, same))
	})

	It("shows a value as text, whatever it holds", func() {
		change := protocol.Change{Values: []protocol.PropertyChange{{Path: "a\n\x1b[2J", Before: textValue("[secret]"), After: textValue("\x1b[2J")}}}
		Expect(change.ValueLines()).To(HaveExactElements(`~ a : "[secret]" => "\x1b[2J"`))
	})
})
