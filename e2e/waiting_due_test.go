package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

// unreadableStack has a memory limit that the schema takes and Go does not.
const unreadableStack = `# kubectl 1.30 takes a text that begins with a brace for JSON.
{apiVersion: pulumi.com/v1, kind: Stack, metadata: {name: typo},
 spec: {stack: dev, workspaceTemplate: {spec: {resources: {limits: {memory: "1e1.5"}}}}}}`

var _ = Describe("a run that is due", func() {
	It("keeps its plan through an outage of git, and a restart beside a Stack that cannot be read", Serial, specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		repo := w.newGitRepo("infra", gittest.RepoOptions{})
		repo.commitItem("one")
		w.create(w.newStack("app", repo.source(v1.GitSource{}), heldForApproval))
		plan := w.planAfter("app", nil)
		w.annotate("app", v1.AnnotationApprove, plan.ID)
		w.ready("app")
		// Stacks share the listings of a repository, so a request for this one spares the wait for the next poll.
		w.create(w.newStack("poll", repo.source(v1.GitSource{}), func(s *v1.Stack) { s.Spec.Suspend = true }))

		commit := repo.commitItem("two")
		w.request("poll")
		plan = w.planAfter("app", plan)
		w.deploy("web", fixture.Items("one", "web"), withPrerequisite("app", ""))
		unready := meta.FindStatusCondition(get[v1.Stack](w, "app").Status.Conditions, v1.ConditionReady).LastTransitionTime
		stillPending := func() {
			GinkgoHelper()
			status := w.await("app", "seen", func(*v1.Stack) bool { return true }).Status
			Expect(status.PendingPlan).To(Equal(plan))
			Expect(status.Settled).To(HaveField("Outcome", v1.OutcomeAwaitingApproval))
			Expect(meta.FindStatusCondition(status.Conditions, v1.ConditionReady)).To(HaveField("LastTransitionTime", unready), "it has been Ready")
			w.waiting("web", v1.ReasonPrerequisite)
			Expect(w.jobs("web")).To(BeEmpty())
		}

		By("failing a poll")
		must(w.Testbed.Git().SetState(ctx, repo.name, gittest.Down))
		w.request("poll")
		w.condition("app", v1.ConditionSourceUnavailable, v1.ReasonSourceUnavailable)
		stillPending()

		By("restarting the operator")
		stopOperator(ctx)
		must(w.Apply(ctx, unreadableStack))
		startOperator(ctx)
		Eventually(ctx, func() string {
			return w.kubectl("get", "stack", "typo", "-o", `jsonpath={.status.conditions[?(@.type=="Stalled")].message}`)
		}).
			Should(ContainSubstring("resources.limits[memory] cannot be read"))
		Expect(exitsWith(0, startAsUser(ctx, nil, cluster.Binary(), "status", "--namespace", w.Name))).To(MatchRegexp(`typo .*SpecInvalid`))
		w.kubectl("delete", "stack", "typo")
		stillPending()

		must(w.Testbed.Git().SetState(ctx, repo.name, gittest.Up))
		w.request("poll")
		w.await("app", "past the outage", func(s *v1.Stack) bool {
			return meta.FindStatusCondition(s.Status.Conditions, v1.ConditionSourceUnavailable) == nil
		})
		stillPending()
		w.annotate("app", v1.AnnotationApprove, plan.ID)
		Expect(w.ready("app").Status.LastUpdate.LastSuccessfulCommit).To(Equal(commit))
		w.ready("web")
		Expect(w.effects()).To(HaveExactElements("create a", "update a", "create web"))
	})
})
