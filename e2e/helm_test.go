package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("a Helm release in mid-operation", early, func() {
	It("is mended when the Stack's own run died in its install, upgrade or rollback", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.create(holdHelm())
		w.deployRelease(releaseProgram("web", "one"), w.withShell)
		stack := get[v1.Stack](w, "app")
		w.killInstall(stack.RunName(1), "pulumi")
		Expect(w.ready("app").Status.PendingOperations).To(BeEmpty())
		Expect(w.revisions()).To(HaveExactElements("superseded", "deployed"))
		w.kubectl("delete", "job", "hook")

		By("an upgrade whose provider is killed")
		w.create(holdHelm())
		w.setProgram("app", releaseProgram("web", "two"))
		w.heldByHook("pending-upgrade")
		w.remove(holdHelm())
		w.setProgram("app", releaseProgram("web", "broken"))
		w.killIn(stack.RunName(3), "pulumi-resource-kubernetes")
		Expect(w.result(stack.RunName(3)).Reason).To(Equal(v1.ReasonProviderCrashed))

		By("the rollback of an upgrade that failed")
		w.heldByHook("pending-rollback")
		w.create(holdHelm())
		w.setProgram("app", releaseProgram("web", "three"))
		w.killIn(stack.RunName(4), "pulumi")

		By("an upgrade whose CLI is killed")
		w.heldByHook("pending-upgrade")
		w.remove(holdHelm())
		w.killIn(stack.RunName(5), "pulumi")
		Expect(w.readyAfter("app", stack.RunName(2)).Status.LastUpdate.Name).To(Equal(stack.RunName(6)))
		Expect(w.releaseText()).To(Equal("three"))
		Expect(w.revisions()).To(HaveExactElements("superseded", "superseded", "failed", "failed", "failed", "failed", "deployed"))
	})

	It("is adopted under its made-up name, and uninstalled if it was to replace another", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.create(holdHelm())
		w.deployRelease(releaseProgram("", "{fn::secret: hush-value}"), w.withShell)
		stack := get[v1.Stack](w, "app")
		w.heldByHook("pending-install")
		first := w.installed()
		Expect(first).To(ConsistOf(MatchRegexp(`^web-[0-9a-f]{8}$`)))
		w.killInstall(stack.RunName(1), "pulumi-resource-kubernetes")
		Expect(w.result(stack.RunName(1))).To(HaveValue(And(HaveField("Reason", v1.ReasonProviderCrashed), HaveField("PendingOperations", BeEmpty()))))
		w.ready("app")
		Expect(w.installed()).To(Equal(first))
		Expect(w.revisions()).To(HaveExactElements("superseded", "deployed"))
		w.nowhereInState("hush")
		w.kubectl("delete", "job", "hook")

		By("the install of its replacement, which is then reverted")
		w.create(holdHelm())
		w.setProgram("app", releaseProgram("web", "two"))
		w.heldByHook("pending-install")
		Expect(w.installed()).To(HaveLen(2))
		w.setProgram("app", releaseProgram("", "{fn::secret: hush-value}"))
		w.killInstall(stack.RunName(3), "pulumi")
		Expect(w.readyAfter("app", stack.RunName(2)).Status.PendingOperations).To(BeEmpty())
		Expect(w.installed()).To(Equal(first))
		Expect(w.revisions()).To(HaveExactElements("superseded", "deployed"))
	})

	It("does not hold up the update that removes it, if it has lost its revisions since it was adopted", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.create(holdHelm())
		w.deployRelease(releaseProgram("web", "one"), w.withShell)
		run := get[v1.Stack](w, "app").RunName(1)
		w.heldByHook("pending-install")
		w.annotate("app", v1.AnnotationSuspend, "true")
		w.killInstall(run, "pulumi-resource-kubernetes")
		Expect(w.loggedBy(run)).To(ContainSubstring("importing"))
		w.kubectl("delete", "secrets", "--selector=owner=helm")
		w.setProgram("app", "outputs: {left: nothing}")
		w.annotate("app", v1.AnnotationSuspend, "false")
		Expect(w.ready("app").Status.Outputs).To(HaveKey("left"))
	})

	It("is uninstalled by a destroy that follows its killed install, once its cluster is within reach", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.create(holdHelm())
		w.deployRelease(releaseProgram("", "{fn::secret: hush-value}")+`    options: {provider: "${explicit}"}
  explicit: {type: pulumi:providers:kubernetes, properties: {namespace: `+w.Name+"}}\n", w.withShell)
		stack := get[v1.Stack](w, "app")
		w.heldByHook("pending-install")
		Expect(w.installed()).To(HaveLen(1))
		w.kubectl("annotate", "rolebinding", "helm", v1.AnnotationRelease+"=true")
		w.kubectl("delete", "rolebinding", "helm")
		w.deleteStack("app")
		w.killInstall(stack.RunName(1), "pulumi")
		Expect(w.stalled("app", v1.ReasonPendingOperations)).To(And(
			ContainSubstring(v1.ReasonHelmReleasePending), ContainSubstring("helm -n "+w.Name+" uninstall "+w.installed()[0])))

		w.admitHelm()
		w.request("app")
		w.gone("app")
		Expect(w.installed()).To(BeEmpty())
		Expect(w.revisions()).To(BeEmpty())
		Expect(w.loggedBy(stack.RunName(3))).To(And(ContainSubstring("importing"), Not(ContainSubstring("hush"))))
		w.nowhereInState("hush")
	})

	It("is put back if its killed upgrade is reverted, and leaves nothing if it is destroyed", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deployRelease(releaseProgram("web", "one"), w.withShell)
		stack := w.ready("app")
		killUpgrade := func(run int64, meanwhile func()) {
			w.create(holdHelm())
			w.setProgram("app", releaseProgram("web", "two"))
			w.heldByHook("pending-upgrade")
			Expect(w.releaseText()).To(Equal("two"))
			w.remove(holdHelm())
			meanwhile()
			w.killIn(stack.RunName(run), "pulumi")
			w.kubectl("delete", "job", "hook")
		}
		killUpgrade(2, func() { w.setProgram("app", releaseProgram("web", "one")) })
		w.readyAfter("app", stack.RunName(1))
		Expect(w.releaseText()).To(Equal("one"))
		Expect(w.revisions()).To(HaveExactElements("superseded", "failed", "deployed"))

		killUpgrade(4, func() { w.deleteStack("app") })
		w.gone("app")
		Expect(w.kubectl("get", "configmaps,secrets", "-o", "name")).NotTo(Or(ContainSubstring("only-two"), ContainSubstring("web")))
	})

	It("stalls the Stack when it is someone else's, with a command that mends it", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.abandonHelm("install")
		w.deployRelease(releaseProgram("web", "one"))
		w.mendAsTold("pending-install")
		w.ready("app")
		Expect(w.releaseText()).To(Equal("one"))

		w.abandonHelm("upgrade")
		w.setProgram("app", releaseProgram("web", "two"))
		w.mendAsTold("pending-upgrade")
		w.ready("app")
		Expect(w.releaseText()).To(Equal("two"))
	})
})
