package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

// moreStates leaves Stacks under a release. The function that it returns is called once the operator has stopped,
// and the one which that returns after the upgrade.
type moreStates func(ctx context.Context, old version) (afterStop func() (afterUpgrade func()))

// leaveStatesOfSecondRelease leaves an operation running and one waiting, a copy of the state, a pin, an expiry, held objects,
// an open pull request, and a Program whose text that release did not render the same way each time.
func leaveStatesOfSecondRelease(ctx context.Context, old version) func() func() {
	GinkgoHelper()
	oldPerson := func() person { return person{newWorld(ctx), old.binary} }
	operated, pinned, expiring, held, unstable := oldPerson(), oldPerson(), oldPerson(), oldPerson(), oldPerson()
	operated.deploy("app", fixture.Items("one", "a", "b"))
	expiring.deploy("app", fixture.Items("one", "a"), func(stack *v1.Stack) { stack.Spec.ExpireAfter = "1h" })
	held.deploy("app", fixture.Items("one", "a"))
	repo := pinned.newGitRepo("infra", gittest.RepoOptions{})
	repo.commitItem("first")
	pinned.create(pinned.newStack("app", repo.source(v1.GitSource{})))
	unstable.deploy("app", "outputs: {node1Disk: a, node2Disk: b, node10Disk: c}")
	g := deployNetwork(ctx)
	pull := g.openPull("topic", networkWord("two"))

	pinned.ready("app")
	for _, text := range []string{"second", "third"} {
		repo.commitItem(text)
		pinned.types(0, "retry app --wait")
	}
	pinned.does(0, "rollback app")
	operated.ready("app")
	restore := suggested(operated.does(0, "forget app b"), "restore")
	operated.hold(ledger.Read, "a")
	operated.types(0, "refresh app --yes")
	operated.started(ledger.Read, "a")
	operated.types(0, restore+" --yes")
	expiresAt := expiring.ready("app").Status.Expiry.At
	held.ready("app")
	Eventually(ctx, held.guarded).WithArguments("secret/" + fixture.PassphraseSecret).Should(HaveLen(1))
	Eventually(ctx, func() error { return held.Client.Delete(ctx, fixture.PassphraseObject()) }).Should(Succeed())
	pull.shows("planned: update 1")
	// The release would run it again at some pass, so it is suspended with no run in progress.
	unstable.await("app", "deployed", func(stack *v1.Stack) bool { return stack.Status.LastUpdate != nil })
	unstable.annotate("app", v1.AnnotationSuspend, "true")
	unstable.await("app", "at rest", func(stack *v1.Stack) bool {
		return stack.Status.CurrentUpdate == nil && stack.Status.LastUpdate.State == v1.OutcomeSucceeded
	})

	return func() func() {
		var expectations []func()
		unstable.annotate("app", v1.AnnotationSuspend, "false")
		for _, p := range []person{pinned, expiring, held, unstable} {
			expectations = append(expectations, p.watchForRuns())
		}
		return func() {
			for _, expectNoRun := range expectations {
				expectNoRun()
			}
			unstable.ready("app")
			operated.binary, pinned.binary = cluster.Binary(), cluster.Binary()
			operated.release(ledger.Read, "a")
			Eventually(ctx, held.existing).WithArguments("secret/" + fixture.PassphraseSecret).Should(BeEmpty())
			held.condition("app", v1.ConditionCopiesKept, v1.ReasonOriginalDeleted)
			held.deleteStack("app")
			Expect(expiring.ready("app").Status.Expiry.At).To(Equal(expiresAt))
			expiring.editStatus("app", func(status *v1.StackStatus) { status.Expiry.Since.Time = time.Now().Add(-time.Hour) })
			expiring.annotate("app", "stackjob.io/poke", "now")

			Expect(pinned.cloud()).To(ConsistOf("a=second"))
			pinned.does(0, "rollback app")
			Expect(pinned.cloud()).To(ConsistOf("a=first"))
			Expect(operated.inState()).To(ConsistOf("a", "b"))
			Expect(operated.types(0, "history app")).To(MatchRegexp(`(?s)forget +succeeded.*refresh +succeeded.*restore +succeeded`))
			Expect(operated.effects()).To(HaveExactElements("create a", "create b"))
			held.tornDown("app")
			expiring.condition("app", v1.ConditionExpired, v1.ReasonExpireAfter)
			Expect(expiring.cloud()).To(BeEmpty())

			// The webhook led to the former operator's pod, so a request takes its place.
			preview := g.ready("network-pr-1").Status.PendingPlan
			pull.shows("planned: update 1", preview.ID)
			pull.merge("merge")
			g.request("network")
			g.applies("a=two")
		}
	}
}
