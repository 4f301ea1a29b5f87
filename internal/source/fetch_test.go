package source_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

var _ = DescribeTable("A Git LFS pointer in a Flux artifact",
	func(ctx SpecContext, path, skip string, outcome OmegaMatcher) {
		GinkgoT().Setenv("GIT_LFS_SKIP_SMUDGE", skip)
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		archive := tar.NewWriter(zipped)
		Expect(archive.AddFS(fstest.MapFS{"app/Pulumi.yaml": {Mode: 0o644}, path: {Data: []byte(gittest.LFSPointer("logo")), Mode: 0o644}})).To(Succeed())
		Expect(archive.Close()).To(Succeed())
		Expect(zipped.Close()).To(Succeed())
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(packed.Bytes()) }))
		DeferCleanup(server.Close)

		dir := GinkgoT().TempDir()
		from := &protocol.Source{Dir: "app", Artifact: &protocol.Artifact{
			URL: server.URL, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(packed.Bytes())), MaxBytes: -1,
		}}
		Expect(source.Fetch(ctx, from, filepath.Join(dir, "source"), filepath.Join(dir, "workspace"))).To(outcome)
	},
	Entry("is refused for good in the project", "app/www/logo.png", "",
		And(MatchError(HavePrefix(`"www/logo.png" is a Git LFS pointer`)), Satisfy(source.Permanent))),
	Entry("is refused if the variable is off", "app/logo.png", "0", MatchError(ContainSubstring("GIT_LFS_SKIP_SMUDGE=1"))),
	Entry("is let be if the variable is on", "app/logo.png", "1", Succeed()),
	Entry("is let be outside the project", "docs/logo.png", "", Succeed()),
)

var _ = DescribeTable("A private submodule that only a branch has", func(ctx SpecContext, base string, outcome OmegaMatcher) {
	server, err := gittest.Start(gittest.Options{Dir: GinkgoT().TempDir()})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	var commit string
	for _, name := range []string{"app", "lib"} {
		Expect(server.CreateRepo(ctx, name, gittest.RepoOptions{Token: "s3cret"})).To(Succeed())
		commit, err = server.Commit(ctx, name, gittest.Change{Files: map[string]string{"name": name}})
		Expect(err).NotTo(HaveOccurred())
	}
	lib := gittest.Submodule{Path: "lib", URL: "../lib", Commit: commit}
	commit, err = server.Commit(ctx, "app", gittest.Change{Branch: "topic", Submodules: []gittest.Submodule{lib}})
	Expect(err).NotTo(HaveOccurred())

	dir := GinkgoT().TempDir()
	from := &protocol.Source{Git: &protocol.Git{URL: server.HTTPURL("app"), Commit: commit, Auth: protocol.GitAuth{Token: "s3cret"}, Base: base}}
	Expect(source.Fetch(ctx, from, filepath.Join(dir, "source"), filepath.Join(dir, "workspace"))).To(outcome)
},
	Entry("is fetched if the branch is trusted", "", Succeed()),
	Entry("is not fetched otherwise", gittest.DefaultBranch, MatchError(ContainSubstring("credential was not sent"))),
)
