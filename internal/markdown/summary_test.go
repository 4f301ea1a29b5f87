package markdown_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/markdown"
	"github.com/stackjob/stackjob/internal/protocol"
)

func TestMarkdown(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "markdown")
}

var _ = Describe("A summary", func() {
	result := &protocol.Result{Operation: v1.OperationUp, Outcome: v1.OutcomeFailed, Reason: "UpdateFailed", Message: "```\n@team"}
	step := protocol.Step{Op: "create", State: protocol.StepDone, URN: "urn:pulumi:dev::shop::parent$a:b:C::`[x](y)|::z"}

	It("shows what the program chose only as code", func() {
		text, cut := markdown.Summary("app", result, []protocol.Step{step})
		Expect(cut).To(BeFalse())
		Expect(text).To(And(ContainSubstring("````text\n```\n@team\n````\n"), ContainSubstring("| `create` | `a:b:C` | `` `[x](y)¦::z `` |")))
	})

	It("fits into a pull request comment, and says what is cut", func() {
		text, cut := markdown.Summary("app", result, slices.Repeat([]protocol.Step{step}, 5000))
		Expect(cut).To(BeTrue())
		Expect(len(text)).To(BeNumerically("<", 65536))
		Expect(text).To(HaveSuffix("more changes are cut from this summary.\n"))
	})

	It("suggests a cache after a long install", func() {
		text, _ := markdown.Summary("app", &protocol.Result{Outcome: v1.OutcomeSucceeded, UncachedSeconds: 42}, nil)
		Expect(text).To(ContainSubstring("Installing packages took 42 s. With `cache: {}`"))
	})

	It("keeps the deletes and replaces of a plan that is cut", func() {
		steps := append(slices.Repeat([]protocol.Step{step}, 5000),
			protocol.Step{Op: "replace", URN: "urn:pulumi:dev::shop::a:b:C::server"},
			protocol.Step{Op: "delete", URN: "urn:pulumi:dev::shop::a:b:C::database"})
		text, cut := markdown.Summary("app", result, steps)
		Expect(cut).To(BeTrue())
		Expect(text).To(And(ContainSubstring("`server`"), ContainSubstring("`database`")))
	})
})

func FuzzSummary(f *testing.F) {
	f.Add(`{"version":1,"operation":"up","outcome":"failed","reason":"UpdateFailed","message":"| a\n\u001b[31m"}`)
	f.Add("`|\n@team")
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		result, err := protocol.ParseResult(text)
		if err != nil {
			result = &protocol.Result{Outcome: v1.OutcomeFailed, Message: protocol.Clip(text, protocol.MaxMessageBytes)}
		}
		summary, _ := markdown.Summary(text, result, []protocol.Step{{Op: text, URN: text, Properties: []string{text}}})
		g.Expect(summary).To(Equal(protocol.Plain(summary)))
		lines := strings.Split(strings.TrimSpace(summary), "\n")
		g.Expect(lines[0]).To(MatchRegexp("^### (`.*`)?: [a-z]* (succeeded|failed)$"))
		g.Expect(strings.Count(lines[len(lines)-1], "|")).To(Equal(6), "the row has five cells")
	})
}
