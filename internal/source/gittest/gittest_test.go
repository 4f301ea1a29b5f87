package gittest_test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/stackjob/stackjob/internal/source/gittest"
)

func TestGittest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "gittest")
}

var _ = It("lets a spec in another process build a repository that git itself can read", func(ctx SpecContext) {
	server, err := gittest.Start(gittest.Options{Dir: GinkgoT().TempDir()})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	control := httptest.NewServer(http.StripPrefix("/git", server.ControlHandler()))
	DeferCleanup(control.Close)
	client := gittest.NewClient(control.Client(), control.URL+"/git/")
	lsRemote := func() (string, error) {
		out, err := exec.CommandContext(ctx, "git", "ls-remote", server.HTTPURL("org/app")).CombinedOutput()
		return string(out), err
	}

	Expect(client.CreateRepo(ctx, "org/app", gittest.RepoOptions{})).To(Succeed())
	commit, err := client.Commit(ctx, "org/app", gittest.Change{Files: map[string]string{"a": "1"}})
	Expect(err).NotTo(HaveOccurred())
	Expect(client.Commit(ctx, "org/app", gittest.Change{Branch: "gone"})).NotTo(Equal(commit))
	Expect(client.Tag(ctx, "org/app", gittest.Tag{Name: "v1", Annotated: true})).To(Succeed())
	Expect(client.DeleteBranch(ctx, "org/app", "gone")).To(Succeed())
	Expect(lsRemote()).To(And(ContainSubstring(commit+"\trefs/tags/v1^{}"), Not(ContainSubstring("gone"))))
	Expect(client.Stats(ctx, "org/app")).To(HaveField("Listings", 1))
	Expect(client.HostKeys(ctx)).To(HaveLen(3))

	Expect(client.SetState(ctx, "org/app", gittest.Down)).To(Succeed())
	out, err := lsRemote()
	Expect(err).To(HaveOccurred())
	Expect(out).To(ContainSubstring("503"))
	Expect(client.SetState(ctx, "other", gittest.Up)).To(MatchError(ContainSubstring(`"other" not found`)))
})
