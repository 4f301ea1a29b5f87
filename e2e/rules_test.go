package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

var _ = Describe("the rules", func() {
	It("of the manual's example hold back what they should, and say so", teardownTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		repo := p.newGitRepo("infrastructure", gittest.RepoOptions{})
		push := func(program string) {
			repo.commit(map[string]string{"network/Pulumi.yaml": yamlProject("network", program), "policies/PulumiPolicy.yaml": "runtime: ledger\n"})
		}
		push(fixture.Items("frowned", "a", "b"))
		p.create(p.newStack("network", p.onShellImage, fromManual("rules.md", "Rules", p.Testbed.Git().HTTPURL(repo.name))))
		// Whether the example's window is open depends on the day.
		if p.await("network", "past its plan", func(s *v1.Stack) bool { return s.Status.Window != nil || s.CurrentSettled() != nil }).Status.Window != nil {
			p.follow("network", v1.ReasonOutsideWindow, "stackjob override")
		}
		p.ready("network")
		Expect(p.types(0, "diff network")).To(ContainSubstring("advice: a (ledger:index:Item) breaks the rule no-frowned"))
		Expect(p.types(0, "status network")).To(MatchRegexp(`(?s)Approval: +a plan that deletes.*Policies: +../policies.*Windows:`))

		By("a plan that deletes, during a freeze")
		push(fixture.Items("frowned", "a"))
		freeze := v1.Window{Kind: v1.WindowDeny, From: "2001-01-01", Until: "2101-01-01", TimeZone: "Asia/Tokyo"}
		edit(p.world, "network", func(s *v1.Stack) { s.Spec.Windows = []v1.Window{freeze} })
		p.follow("network", v1.ReasonAwaitingApproval, "stackjob approve")
		Expect(p.waiting("network", v1.ReasonOutsideWindow)).To(ContainSubstring("opens at 2100-12-31T15:00:00Z"))
		Expect(p.types(4, "wait network --timeout 1s")).To(ContainSubstring("waits for a window"))
		Expect(p.cloud()).To(HaveLen(2))
		p.follow("network", v1.ReasonOutsideWindow, "stackjob override")
		p.ready("network")
		Expect(p.cloud()).To(ConsistOf("a=frowned"))

		By("a violation, with no plan before the update")
		push("resources:\n  first: {type: ledger:index:Item, properties: {name: first, value: fine}}\n" +
			"  a: {type: ledger:index:Item, properties: {name: a, value: forbidden}, options: {dependsOn: ['${first}']}}\n")
		edit(p.world, "network", func(s *v1.Stack) { s.Spec.Windows, s.Spec.Approval = nil, "" })
		Expect(p.follow("network", v1.ReasonPolicyViolation, "stackjob diff")).To(ContainSubstring("a (ledger:index:Item) breaks the rule no-forbidden of house-rules: Choose another value."))
		Expect(get[corev1.ConfigMap](p.world, get[v1.Stack](p.world, "network").CurrentSettled().Run).Data[protocol.KeySummary]).
			To(ContainSubstring("| mandatory | `a (ledger:index:Item)` | `house-rules/no-forbidden` |"))
		Expect(p.cloud()).To(ConsistOf("a=frowned"))
		push(fixture.Items("fine", "a"))
		p.follow("network", v1.ReasonPolicyViolation, "stackjob retry")
		p.ready("network")

		By("a compiled analyzer in the image")
		edit(p.world, "network", func(s *v1.Stack) { s.Spec.PolicyPacks = []string{"/pulumi/bin/pulumi-language-ledger"} })
		push(fixture.Items("forbidden", "a"))
		p.request("network")
		p.stalled("network", v1.ReasonPolicyViolation)

		By("a pack that passes, which costs one Job and two runs of the program")
		refused := get[v1.Stack](p.world, "network").Status.Sequence
		push(fixture.Items("finer", "a"))
		p.request("network")
		passed := p.ready("network").Status
		Expect(passed.Sequence).To(Equal(refused + 1))
		Expect(p.programRuns(passed.LastUpdate.Name)).To(Equal(2))
		p.labelledAs(passed.LastUpdate.Name, v1.PurposeApply, v1.OperationUp)
		Expect(p.cloud()).To(ConsistOf("a=finer"))

		By("a pack that is not there, and a schedule that is none")
		edit(p.world, "network", func(s *v1.Stack) { s.Spec.PolicyPacks = []string{"missing"} })
		Expect(p.stalled("network", v1.ReasonWorkspaceFailed)).To(ContainSubstring(`"missing", from the project's directory, is no policy pack`))
		edit(p.world, "network", func(s *v1.Stack) {
			s.Spec.Windows = []v1.Window{{Kind: v1.WindowAllow, Schedule: "9am", Duration: "1h"}}
		})
		Expect(p.stalled("network", v1.ReasonSpecInvalid)).To(ContainSubstring("spec.windows[0].schedule"))
	})

	It("rerun a dependent when outputs change, and expire it before what it builds on", teardownTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		shortLived := func(s *v1.Stack) { s.Spec.ExpireAfter = "1h" }
		p.deploy("base", fixture.Items("one", "base")+"outputs: {zone: north}", shortLived)
		p.deploy("web", fixture.Items("one", "web"), shortLived, func(s *v1.Stack) { s.Spec.Prerequisites = []v1.Prerequisite{{Name: "base", RerunOnChange: true}} })
		first := p.ready("web").Status.LastUpdate.Name
		p.request("base")
		p.ready("base")
		Expect(p.jobs("web")).To(HaveLen(1))
		p.setProgram("base", fixture.Items("one", "base")+"outputs: {zone: south}")
		p.readyAfter("web", first)

		age := func(name string, by time.Duration) {
			p.editStatus(name, func(status *v1.StackStatus) { status.Expiry.Since.Time = time.Now().Add(-by) })
			p.annotate(name, "stackjob.io/poke", by.String())
		}
		age("web", 50*time.Minute)
		p.condition("web", v1.ConditionExpiring, v1.ReasonExpireAfter)
		p.types(0, suggested(p.types(0, "status web"), "extend"))
		p.await("web", "extended", func(s *v1.Stack) bool { return time.Until(s.Status.Expiry.At.Time) > time.Hour })

		age("base", 2*time.Hour)
		p.waiting("base", v1.ReasonDependentsRemain)
		p.types(0, "retry web --wait")
		p.kubectl("annotate", "stack", "web", v1.AnnotationExpireAt+"-")
		age("web", 2*time.Hour)
		Expect(p.types(7, "wait base")).To(ContainSubstring("has expired"))
		Expect(p.effects()).To(HaveExactElements("create base", "create web", "delete web", "delete base"))
		Eventually(ctx, p.existing).WithArguments("secret/base-outputs").Should(BeEmpty())

		p.types(0, suggested(p.types(0, "status base"), "retry")+" --wait")
		Expect(p.cloud()).To(ContainElement("base=one"))
	})
})
