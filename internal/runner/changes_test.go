package runner

import (
	"io"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

var _ = Describe("What a run shows", func() {
	It("has both sides of a value masked if the runner knows a secret in either", func() {
		secrets := &mask.Set{}
		secrets.Add("new-password")
		value := func(text string) *protocol.Value { return &protocol.Value{JSON: []byte(strconv.Quote(text))} }
		step := masked(protocol.Step{Values: []protocol.PropertyChange{
			{Path: "url", Before: value("db://old-password@host"), After: value("db://new-password@host")},
			{Path: "size", Before: value("small"), After: value("large")},
		}}, secrets)
		Expect(step.Change().ValueLines()).To(HaveExactElements("~ url: [secret] => [secret]", `~ size: "small" => "large"`))
	})

	It("has none of Pulumi's tags for colours in its log", func() {
		var printed strings.Builder
		log := runlog.New(&printed, &mask.Set{})
		Expect(io.WriteString(log, "<{%fg 1%}>error: <{%reset%}>it broke\n")).Error().NotTo(HaveOccurred())
		kept, _ := log.ForReport()
		Expect([]string{printed.String(), kept}).To(HaveEach("error: it broke\n"))
	})
})

var _ = DescribeTable("What is left of an update goes on without a person",
	func(rest, approved []string, want bool) {
		steps := func(lines []string) (list []*pulumi.Step) {
			for _, line := range lines {
				op, urn, _ := strings.Cut(line, " ")
				list = append(list, &pulumi.Step{Step: protocol.Step{Op: op, URN: urn}})
			}
			return list
		}
		Expect(preview{report: &pulumi.Report{Steps: steps(rest)}}.isHarmless(steps(approved))).To(Equal(want))
	},
	Entry("if it only creates and updates", []string{"create a", "update b"}, nil, true),
	Entry("if its delete was approved", []string{"create a", "delete b"}, []string{"delete b"}, true),
	Entry("not if it deletes another resource", []string{"delete c"}, []string{"delete b"}, false),
	Entry("not if it replaces what was to be updated", []string{"replace b"}, []string{"update b"}, false),
)
