package git_test

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/stackjob/stackjob/internal/source/git"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

var _ = Describe("The checkout of a pull request that is not trusted", func() {
	private := gittest.RepoOptions{Username: "ann", Password: "s3cret"}
	withLogin := func(r repo) git.Remote { return r.httpAs(git.Auth{Username: "ann", Password: "s3cret"}) }
	withLoginInURL := func(r repo) git.Remote {
		return git.Remote{URL: strings.Replace(r.http().URL, "//", "//ann:s3cret@", 1)}
	}
	overEachProtocol := []TableEntry{Entry("over HTTP", withLogin), Entry("with a login in the URL", withLoginInURL), Entry("over SSH", repo.ssh)}
	relative := func(r repo) string { return "../" + path.Base(r.name) }
	propose := func(r repo, path, url, commit string) string {
		return r.commit(gittest.Change{Branch: "topic", Submodules: []gittest.Submodule{{Path: path, URL: url, Commit: commit}}})
	}
	beWithheld := MatchError(ContainSubstring("pullRequests.trustBranches"))

	var (
		dir              string
		app, lib, vaults repo
	)
	BeforeEach(func() {
		dir = filepath.Join(GinkgoT().TempDir(), "source")
		app, lib, vaults = newRepo(private), newRepo(private), newRepo(private)
	})
	checkout := func(ctx SpecContext, remote git.Remote, commit string) error {
		return git.Checkout(ctx, remote, commit, dir, git.CheckoutOptions{Base: gittest.DefaultBranch})
	}
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }

	DescribeTable("has the base's private submodules, also nested and at other commits", func(ctx SpecContext, remoteOf func(repo) git.Remote) {
		app.pin("lib", relative(lib), lib.pin("leaf", relative(vaults), vaults.first))
		commit := propose(app, "lib", relative(lib), lib.pin("leaf", relative(vaults), vaults.write(files{"version": "2"})))
		Expect(checkout(ctx, remoteOf(app), commit)).To(Succeed())
		Expect(read("lib/leaf/version")).To(Equal("2"))
	}, overEachProtocol)

	DescribeTable("cannot add a private submodule", func(ctx SpecContext, remoteOf func(repo) git.Remote) {
		Expect(checkout(ctx, remoteOf(app), propose(app, "more", relative(vaults), vaults.first))).To(beWithheld)
		Expect(vaults.stats().Authorizations).To(BeZero())
		Expect(os.ReadDir(dir)).To(BeEmpty())
	}, overEachProtocol)

	It("cannot add one within a submodule that the base has", func(ctx SpecContext) {
		app.pin("lib", relative(lib), lib.first)
		commit := propose(app, "lib", relative(lib), propose(lib, "more", relative(vaults), vaults.first))
		Expect(checkout(ctx, withLogin(app), commit)).To(beWithheld)
	})

	It("can add a public submodule", func(ctx SpecContext) {
		public := newRepo(gittest.RepoOptions{})
		Expect(checkout(ctx, withLogin(app), propose(app, "more", relative(public), public.first))).To(Succeed())
		Expect(read("more/version")).To(Equal("1"))
	})

	It("gets the LFS files of another repository only if the base does", func(ctx SpecContext) {
		vaults.commit(gittest.Change{LFS: files{"file": "content"}})
		url := strings.TrimSuffix(vaults.http().URL, ".git") + ".git/info/lfs"
		borrowed := files{"file": gittest.LFSPointer("content"), ".lfsconfig": "[lfs]\nurl = " + url}
		commit := app.commit(gittest.Change{Branch: "topic", Files: borrowed})
		Expect(checkout(ctx, withLogin(app), commit)).To(beWithheld)

		app.write(borrowed)
		Expect(checkout(ctx, withLogin(app), commit)).To(Succeed())
		Expect(read("file")).To(Equal("content"))
	})
})
