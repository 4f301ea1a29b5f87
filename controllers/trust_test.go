package controllers_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// awaitCondition waits until one of the Stack's conditions has a message that matches.
func awaitCondition(stack *v1.Stack, condition string, message OmegaMatcher) {
	GinkgoHelper()
	Eventually(func() string {
		reread(stack)
		return says(stack, condition)
	}).Should(message)
}

var _ = It("A Stack cannot make the operator connect to loopback, as a git server, a forge or a receiver", func() {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	server.Start()
	DeferCleanup(server.Close)

	w := newWorld()
	options := w.options()
	options.Egress, options.NotifyHosts = egress.Rule{}, []string{"*"}
	startOperator(options, faithful)
	create(&corev1.Secret{ObjectMeta: w.named("outside"), StringData: map[string]string{"url": server.URL, "token": "hush"}})
	polling := w.stack("polling", func(stack *v1.Stack) {
		stack.Spec.ProjectRepo, stack.Spec.Branch = server.URL+"/team/infra", "main"
		stack.Spec.Forge = &v1.Forge{Type: v1.ForgeGitea, SecretName: "outside"}
		stack.Spec.PullRequests = &v1.PullRequests{ServiceAccountName: "reader"}
	})
	telling := w.stack("telling", func(stack *v1.Stack) {
		stack.Spec.Notify = []v1.Notification{{SecretName: "outside", On: []v1.Occasion{v1.OnSucceeded}}}
	})
	w.await(telling, "Ready")

	refused := ContainSubstring("--allow-local-addresses")
	awaitCondition(polling, v1.ConditionStalled, refused)
	awaitCondition(polling, v1.ConditionForgeFailing, refused)
	awaitCondition(telling, v1.ConditionNotifyFailing, refused)
	Expect(connections.Load()).To(BeZero())
})

var _ = It("The operator's known hosts reach the lookup and the pod, and a change to them starts no run", func(ctx context.Context) {
	server, key := must(gittest.Start(gittest.Options{Dir: GinkgoT().TempDir()})), must(gittest.NewSSHKey(""))
	DeferCleanup(server.Close)
	Expect(server.CreateRepo(ctx, "infra", gittest.RepoOptions{AuthorizedKey: key.Public})).To(Succeed())
	must(server.Commit(ctx, "infra", gittest.Change{Files: map[string]string{"Pulumi.yaml": "name: app"}}))
	hostKeys := must(server.HostKeys(ctx))
	hosts := gittest.KnownHosts(server.SSHAddr(), hostKeys...)

	w := newWorld()
	o := startOperator(w.options(), faithful)
	restartKnowing := func(hosts string) {
		o.stop()
		options := w.options()
		options.KnownHosts = hosts
		o = startOperator(options, faithful)
	}
	create(&corev1.Secret{ObjectMeta: w.named("git"), StringData: map[string]string{"sshPrivateKey": key.Private}})
	stack := w.stack("app", func(stack *v1.Stack) {
		stack.Spec.GitSource = v1.GitSource{ProjectRepo: server.SSHURL("infra"), Branch: gittest.DefaultBranch, GitAuthSecret: "git"}
	})
	w.await(stack, v1.ReasonHostKeyUnknown)
	Expect(says(stack, v1.ConditionStalled)).To(ContainSubstring(hostKeys[0]))

	restartKnowing(hosts)
	w.holding = true
	w.awaitBegun("app up 1")
	delivery := &corev1.Secret{ObjectMeta: w.named(stack.RunName(1))}
	Expect(reread(delivery)).To(BeTrue())
	Expect(protocol.Unpack[protocol.Source](delivery.Data[protocol.SourceKey])).To(HaveField("Git.Auth.OperatorKnownHosts", hosts))
	w.holding = false
	w.await(stack, "Ready")
	settled := stack.Status.DeepCopy()

	By("leaving a Ready Stack alone when its host is not known any more")
	restartKnowing("")
	awaitCondition(stack, v1.ConditionSourceUnavailable, ContainSubstring("is not in the known hosts"))
	Expect(meta.FindStatusCondition(stack.Status.Conditions, v1.ConditionSourceUnavailable).Reason).To(Equal(v1.ReasonHostKeyUnknown))
	Expect(shows(stack)).To(Equal("Ready"))

	restartKnowing("# more than before\n" + hosts)
	awaitCondition(stack, v1.ConditionSourceUnavailable, BeEmpty())
	Expect(stack.Status).To(Equal(*settled))
})

var _ = It("A preview loses credentials that it should not have, also while the forge is down", func() {
	var down atomic.Bool
	pull := `{"number": 1, "state": "open", "base": {"ref": "main"}, "head": {"ref": "topic", "sha": "` + strings.Repeat("a", 40) + `"}}`
	answers := map[string]string{
		"/api/v1/repos/team/infra/pulls":         "[" + pull + "]",
		"/api/v1/repos/team/infra/branches/main": `{"commit": {"id": "` + strings.Repeat("a", 40) + `"}}`,
	}
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, known := answers[r.URL.Path]
		if down.Load() || !known {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, answer)
	}))
	DeferCleanup(forge.Close)

	w := newWorld()
	options := w.options()
	options.Paused = true
	o := startOperator(options, faithful)
	create(&corev1.Secret{ObjectMeta: w.named("forge"), StringData: map[string]string{"token": "hush"}})
	parent := func(name string, own v1.PullRequests) (stack, preview *v1.Stack) {
		stack = w.stack(name, func(stack *v1.Stack) {
			stack.Spec.ProjectRepo, stack.Spec.Branch, stack.Spec.ServiceAccountName = forge.URL+"/team/infra", "main", "writer"
			stack.Spec.Forge, stack.Spec.PullRequests = &v1.Forge{Type: v1.ForgeGitea, SecretName: "forge"}, &own
		})
		preview = &v1.Stack{ObjectMeta: w.named(stack.PreviewName(1))}
		Eventually(shows).WithArguments(preview).Should(Equal(v1.ReasonPaused))
		return stack, preview
	}
	trusting, trusted := parent("trusting", v1.PullRequests{TrustBranches: true})
	_, old := parent("old", v1.PullRequests{ServiceAccountName: "reader"})
	careful, kept := parent("careful", v1.PullRequests{ServiceAccountName: "reader"})
	Expect(trusted.Spec.ServiceAccountName).To(Equal("writer"))
	Expect(kept.Spec.ServiceAccountName).To(Equal("reader"))

	By("removing one that the last release has made, at the upgrade")
	o.stop()
	down.Store(true)
	patch(old, fmt.Sprintf(`{"metadata": {"annotations": {%q: null}}}`, v1.AnnotationPreviewCredentials))
	startOperator(options, faithful)
	w.await(old, "Gone")

	By("removing one whose Stack no longer trusts branches")
	patch(trusting, `{"spec": {"pullRequests": {"trustBranches": null}}}`)
	w.await(trusted, "Gone")
	awaitCondition(trusting, v1.ConditionNoPreviews, ContainSubstring("needs a serviceAccountName"))

	Expect(shows(kept)).NotTo(Equal("Gone"))
	Expect(reread(careful)).To(BeTrue())
	Expect(says(careful, v1.ConditionNoPreviews)).To(BeEmpty())
})
