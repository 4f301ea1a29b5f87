package e2e_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/e2e/testbed"
	"github.com/stackjob/stackjob/internal/view"
)

// fromManual lays the Stack under a heading of the manual over the fixture, which has the image, the state and the cloud of the suite.
func fromManual(page, heading, repository string) func(*v1.Stack) {
	return func(stack *v1.Stack) {
		stack.Spec.ProgramRef = nil
		must(yaml.UnmarshalStrict([]byte(strings.ReplaceAll(manualExample(page, heading), "https://git.example.com/platform/infrastructure.git", repository)), stack))
	}
}

// The value of the item a has two parts, which two pull requests can change without a conflict.
func networkProgram(suffix string, more ...string) map[string]string {
	program := "config: {word: {type: string}}\nresources:\n  a: {type: ledger:index:Item, properties: {name: a, value: '${word}" + suffix + "'}}\n"
	for _, name := range more {
		program += fmt.Sprintf("  %s: {type: ledger:index:Item, properties: {name: %[1]s, value: new}}\n", name)
	}
	return map[string]string{"network/Pulumi.yaml": yamlProject("network", program)}
}

func networkWord(word string) map[string]string {
	return map[string]string{"network/Pulumi.dev.yaml": "config: {'network:word': " + word + "}\n"}
}

// forPreviews adds to the manual's credentials for previews what the suite's state and cloud need.
func forPreviews(stack *v1.Stack) {
	own := stack.Spec.PullRequests
	own.EnvRefs = map[string]v1.ResourceRef{"LEDGER_URL": stack.Spec.EnvRefs["LEDGER_URL"]}
	own.PodTemplate = stack.Spec.Workspace().PodTemplate
}

func trustBranches(stack *v1.Stack) {
	stack.Spec.PullRequests = &v1.PullRequests{ApproveOnMerge: true, TrustBranches: true}
}

func deployNetwork(ctx context.Context, changes ...func(*v1.Stack)) gitea {
	GinkgoHelper()
	g := createNetwork(ctx, changes...)
	g.asksThenApplies("No merged pull request", "a=one")
	return g
}

// createNetwork creates the manual's example. Only a webhook can make it see a push in time.
func createNetwork(ctx context.Context, changes ...func(*v1.Stack)) gitea {
	GinkgoHelper()
	w, files := newWorld(ctx), networkProgram("")
	maps.Copy(files, networkWord("one"))
	g := w.startGitea(files)
	stack := w.newStack("network", fromManual("pull-requests.md", "Pull requests", g.url+"/platform/infrastructure.git"), forPreviews)
	stack.Spec.ResyncFrequencySeconds = 3600
	for _, change := range changes {
		change(stack)
	}
	w.create(&corev1.ServiceAccount{ObjectMeta: named("reader")},
		fixture.Secret("read-only-credentials", "PULUMI_CONFIG_PASSPHRASE", fixture.Passphrase), stack)
	return g
}

func (g gitea) applies(cloud ...string) {
	GinkgoHelper()
	Eventually(g.ctx, g.cloud).Should(ConsistOf(cloud))
	g.ready("network")
}

func (g gitea) asksThenApplies(why string, cloud ...string) {
	GinkgoHelper()
	Eventually(g.ctx, g.waiting).WithArguments("network", v1.ReasonAwaitingApproval).Should(ContainSubstring(why))
	Expect(g.cloud()).NotTo(ConsistOf(cloud))
	g.follow("network", v1.ReasonAwaitingApproval, "stackjob approve")
	g.applies(cloud...)
}

func (w *world) previews() []string {
	return strings.Fields(w.kubectl("get", "stacks", "-l", v1.LabelPreviewOf, "-o", "name"))
}

var _ = Describe("a pull request", early, func() {
	It("approves once, although another Stack has not taken its merge up", teardownTimeout, func(ctx context.Context) {
		g := deployNetwork(ctx)
		g.push("main", "main", networkProgram("", "b"))
		g.asksThenApplies("No merged pull request", "a=one", "b=new")
		lagging := &v1.Stack{ObjectMeta: named("lagging"), Spec: get[v1.Stack](g.world, "network").Spec}
		lagging.Spec.Stack, lagging.Spec.Suspend = "other", true
		g.create(lagging)

		pull := g.openPull("topic", networkProgram(""))
		pull.shows("planned: delete 1", "lagging")
		b := value(g.Ledger.Items(ctx))[1]
		pull.merge("merge")
		g.applies("a=one")
		g.push("main", "main", networkProgram("", "b"))
		g.asksThenApplies("No merged pull request", "a=one", "b=new")
		Expect(g.previews()).To(ContainElement(HaveSuffix("network-pr-1")), "the plan that was merged is still there")
		Expect(get[v1.Stack](g.world, "network").Status.SpentMerges).To(ConsistOf(v1.SpentMerge{PullRequest: 1}))

		// The plan of the deletion is the merged one again only if b has the same ID.
		checkpoint := ".pulumi/stacks/network/dev.json"
		newID := value(g.Ledger.Items(ctx))[1].ID
		must(g.State.Write(ctx, checkpoint, bytes.ReplaceAll(value(g.State.Read(ctx, checkpoint)), []byte(newID), []byte(b.ID))))
		must(g.State.Remove(ctx, checkpoint+".attrs"))
		g.push("main", "main", networkProgram(""))
		Eventually(ctx, g.waiting).WithArguments("network", v1.ReasonAwaitingApproval).Should(ContainSubstring("No merged pull request"))
		Expect(get[v1.Stack](g.world, "network").Status.PendingPlan.Digest).To(Equal(get[v1.Stack](g.world, "network-pr-1").Status.PendingPlan.Digest))
		Expect(g.cloud()).To(ConsistOf("a=one", "b=new"))
	})

	It("shows its plan, follows a push, and its merge is the approval by each method", teardownTimeout, func(ctx context.Context) {
		g := createNetwork(ctx, func(s *v1.Stack) { s.Spec.Suspend = true })

		By("previewing again as the Stack creates its Pulumi stack and updates it")
		early := g.openPull("early", networkWord("early"))
		Expect(early.shows("preview failed", "is previewed again")).NotTo(ContainSubstring("useLocalStackOnly"))
		edit(g.world, "network", func(s *v1.Stack) { s.Spec.Suspend = false })
		early.shows("planned: create 1")
		g.asksThenApplies("No merged pull request", "a=one")
		early.shows("planned: update 1")

		By("previewing a stacked pull request again, once the pull request below it is deployed")
		stacked := g.propose("stacked", g.push("early", "stacked", networkProgram("", "c")), "main")
		stacked.shows("planned: create 1, update 1")
		early.merge("merge")
		g.applies("a=early")
		Eventually(ctx, stacked.shows).Should(And(ContainSubstring("planned: create 1"), Not(ContainSubstring("update 1"))))
		stacked.close()
		g.statuses("main", "stackjob/network success")
		state := value(g.State.List(ctx, ".pulumi"))

		g.hold(ledger.Check, "a")
		pull := g.openPull("topic", networkWord("two"))
		g.statuses("topic", "stackjob pending", "stackjob/network pending")
		value(g.Ledger.AwaitNth(ctx, len(value(g.Ledger.Journal(ctx)).Of(ledger.Check, ledger.End, "a"))+1, ledger.Check, ledger.Start, "a"))
		Expect(g.lockFiles(testbed.State)).To(BeEmpty())
		Expect(g.kubectl("get", "pods,jobs,configmaps,stacks", "-l", "!none", "-o", "yaml")).NotTo(ContainSubstring(g.token))
		Expect(g.kubectl("get", "jobs", "-o", "yaml")).NotTo(MatchRegexp(`(?i)name: forge\b`))

		By("superseding a preview that is still at work")
		overtaken := g.currentRun("network-pr-3")
		pod := get[batchv1.Job](g.world, overtaken).Spec.Template.Spec
		Expect(pod.ServiceAccountName).To(Equal("reader"))
		Expect(pod.Containers[0].Env).NotTo(ContainElement(HaveField("Name", "PULUMI_CONFIG_PASSPHRASE")), "that is the Stack's own")
		g.push("topic", "topic", networkProgram("", "b"))
		Expect(g.result(overtaken).Reason).To(Equal(v1.ReasonCancelled))
		g.release(ledger.Check, "a")
		pull.shows("planned: create 1, update 1", "`b`")
		g.statuses("topic", "stackjob success", "stackjob/network success")
		g.statuses(pull.head, "stackjob error", "stackjob/network error")
		Expect(g.State.List(ctx, ".pulumi")).To(Equal(state))

		pull.merge("rebase")
		g.applies("a=two", "b=new")
		pull.shows("Merged as", "applied: create 1, update 1")
		pull = g.openPull("squash", networkWord("squash"))
		Expect(pull.shows("planned: update 1")).NotTo(ContainSubstring("behind"))
		runs := get[v1.Stack](g.world, "network").Status.Sequence
		pull.merge("squash")
		g.applies("a=squash", "b=new")
		Expect(get[v1.Stack](g.world, "network").Status.Sequence).To(Equal(runs+1), "one Job plans and applies")
		Expect(g.programRuns(g.ready("network").Status.LastUpdate.Name)).To(Equal(2))
		pull.shows("applied: update 1")
		g.statuses("main", "stackjob/network success")
		Eventually(ctx, g.previews).WithPolling(time.Second).Should(BeEmpty())
	})

	It("is no approval after a second merge, a direct push or drift in between", teardownTimeout, func(ctx context.Context) {
		g := deployNetwork(ctx, trustBranches, func(s *v1.Stack) { s.Spec.Refresh = true })

		By("a second merge that changes only the value")
		first, second := g.openPull("word", networkWord("two")), g.openPull("suffix", networkProgram("-x"))
		first.shows("planned: update 1")
		second.shows("planned: update 1")
		g.whileSuspended("network", func() {
			first.merge("merge")
			second.shows("behind its base")
			second.merge("merge")
			Eventually(ctx, func() string { return first.shows() + second.shows() }).Should(MatchRegexp(`(?s)Merged.*Suspended.*Merged.*Suspended`))
		})
		g.asksThenApplies("showed other values", "a=two-x")
		first.shows("applied")

		By("a direct push, with a merge after it")
		pull := g.openPull("later", networkWord("three"))
		pull.shows("planned: update 1")
		g.push("main", "main", networkProgram("-x", "b"))
		Eventually(ctx, g.waiting).WithArguments("network", v1.ReasonAwaitingApproval).Should(ContainSubstring("No merged pull request"))
		pull.merge("squash")
		pull.shows("awaits approval", "Not shown: create b")
		g.asksThenApplies("Not shown: create b", "a=three-x", "b=new")

		By("drift")
		pull = g.openPull("drifted", networkWord("four"))
		pull.shows("planned: update 1")
		value(g.Ledger.Set(ctx, "b", "tampered"))
		pull.merge("merge")
		g.asksThenApplies("update b", "a=four-x", "b=new")
	})

	It("is not previewed from a fork, loses its preview when closed, and is caught up on after the forge has refused", teardownTimeout, func(ctx context.Context) {
		g := deployNetwork(ctx, func(s *v1.Stack) { s.Spec.Branch = "HEAD" })
		g.call(http.MethodPost, "/admin/users", `{"username": "stranger", "email": "stranger@example.com", "password": "not-a-secret-1", "must_change_password": false}`)
		stranger := gitea{world: g.world, user: "stranger"}
		stranger.call(http.MethodPost, giteaRepo+"/forks", "{}")
		stranger.openPull("theirs", networkWord("theirs")).shows("a fork is not previewed")
		g.openPull("docs", map[string]string{"README.md": "words"})
		g.statuses("docs", "stackjob success")
		Expect(g.previews()).To(BeEmpty())

		By("showing a wrong annotation only on its own Stack")
		g.call(http.MethodPost, giteaRepo+"/branches", `{"new_branch_name": "release"}`)
		live := &v1.Stack{ObjectMeta: named("live"), Spec: get[v1.Stack](g.world, "network").Spec}
		live.Annotations = map[string]string{v1.AnnotationPullRequest: "99"}
		live.Spec.Stack, live.Spec.Branch = "other", "release"
		live.Spec.Suspend = true
		g.create(live)
		Expect(g.condition("live", v1.ConditionForgeFailing, v1.ReasonForgeUnavailable)).To(ContainSubstring("has no pull request 99"))

		By("failing a commit that is proposed to two branches, if one preview fails")
		head := g.push("main", "both", networkWord("both"))
		toRelease, toMain := g.propose("both", head, "release"), g.propose("both", head, "main")
		g.statuses("both", "stackjob failure", "stackjob/live failure", "stackjob/network success")
		Expect(view.TrueCondition(get[v1.Stack](g.world, "network"), v1.ConditionForgeFailing)).To(BeNil())
		toRelease.close()
		g.statuses("both", "stackjob success", "stackjob/live success", "stackjob/network success")
		toMain.close()
		g.kubectl("delete", "stack", "live")

		broken := g.openPull("broken", map[string]string{"network/Pulumi.yaml": yamlProject("network", "outputs: {a: '${missing}'}")})
		broken.shows("preview failed", "missing")
		g.statuses("broken", "stackjob failure", "stackjob/network failure")

		g.setSecretKey("forge", "token", "revoked")
		g.push("main", "main", networkWord("two"))
		Expect(g.condition("network", v1.ConditionForgeFailing, v1.ReasonForgeUnavailable)).To(ContainSubstring("401"))
		broken.close() // not sooner, or a poll that began with the old token could see it
		g.asksThenApplies("The forge cannot be asked", "a=two")
		Expect(g.previews()).To(HaveLen(1))

		g.setSecretKey("forge", "token", g.token)
		g.statuses("main", "stackjob/network success")
		Eventually(ctx, g.previews).WithPolling(time.Second).Should(BeEmpty())
		g.await("network", "in touch again", func(s *v1.Stack) bool { return view.TrueCondition(s, v1.ConditionForgeFailing) == nil })

		By("saying why a Stack without credentials for previews has none")
		broken.call(http.MethodPatch, giteaRepo+"/pulls"+broken.path, `{"state": "open"}`)
		Eventually(ctx, g.previews).WithPolling(time.Second).Should(HaveLen(1))
		edit(g.world, "network", func(s *v1.Stack) { s.Spec.Suspend, s.Spec.PullRequests = true, &v1.PullRequests{} })
		Eventually(ctx, g.previews).WithPolling(time.Second).Should(BeEmpty())
		broken.shows("not previewed", g.condition("network", v1.ConditionNoPreviews, v1.ReasonNoCredentials))
		g.statuses("broken", "stackjob failure", "stackjob/network failure")

		By("deleting the previews of a Stack that no longer asks for them")
		edit(g.world, "network", trustBranches)
		Eventually(ctx, g.previews).WithPolling(time.Second).Should(HaveLen(1))
		edit(g.world, "network", func(s *v1.Stack) { s.Spec.Forge, s.Spec.PullRequests = nil, nil })
		Eventually(ctx, g.previews).WithPolling(time.Second).Should(BeEmpty())
	})
})
