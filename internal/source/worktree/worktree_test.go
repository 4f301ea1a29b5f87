package worktree_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/stackjob/stackjob/internal/source/worktree"
)

func TestWorktree(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "worktree")
}

// sh runs a script in a directory, and returns its output.
func sh(dir, script string) string {
	GinkgoHelper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
	return strings.TrimSpace(string(output))
}

// filesIn describes each file, link and directory below dir, apart from git's own.
func filesIn(dir string) map[string]string {
	GinkgoHelper()
	files := map[string]string{}
	Expect(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || strings.Contains("/"+path+"/", "/.git/") {
			return err
		}
		info, err := entry.Info()
		content, _ := os.ReadFile(filepath.Join(dir, path))
		if target, err := os.Readlink(filepath.Join(dir, path)); err == nil {
			content = []byte(target)
		}
		files[path] = fmt.Sprint(info.Mode().Type(), info.Mode()&0o100, string(content))
		return err
	})).To(Succeed())
	return files
}

func sent(changes *worktree.Changes) (paths []string) {
	for _, file := range changes.Files {
		paths = append(paths, file.Path)
	}
	for _, path := range changes.Deleted {
		paths = append(paths, "-"+path)
	}
	return paths
}

// template is the home directory that each spec gets a copy of. It has a clone with one pushed commit and the submodule lib.
var template string

func useHome(home string) {
	GinkgoT().Setenv("HOME", home)
	GinkgoT().Setenv("XDG_CONFIG_HOME", "")
	GinkgoT().Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
}

var _ = BeforeSuite(func() {
	template = GinkgoT().TempDir()
	useHome(template)
	sh(template, `printf '[user]\nname=a\nemail=a@example.com\n[protocol "file"]\nallow=always\n[init]\ndefaultBranch=main\n' >.gitconfig
		git init -q --template= lib; (cd lib; echo one >one; echo two >two; git add .; git commit -qm lib)
		git init -q --template= clone; cd clone; mkdir -p .git/info app/old other; ln -s app link
		for f in app/Pulumi.yaml app/index.ts app/old/file other/file; do echo $f >$f; done; echo node_modules/ >.gitignore
		git submodule -q add ../lib lib; git add .; git commit -qm first
		git remote add origin git@git.example:team/infra.git; git update-ref refs/remotes/origin/main HEAD`)
})

var _ = Describe("A working tree", func() {
	var home, clone string
	var project worktree.Project
	BeforeEach(func() {
		home = GinkgoT().TempDir()
		clone = filepath.Join(home, "clone")
		project = worktree.Project{RepoURL: "https://git.example/team/infra", Dir: "app"}
		useHome(home)
		sh(template, "cp -RP . ~")
	})
	read := func(ctx context.Context, dir string) *worktree.Changes {
		GinkgoHelper()
		changes, err := worktree.Read(ctx, filepath.Join(home, dir), project)
		Expect(err).NotTo(HaveOccurred())
		return changes
	}
	refusal := func(ctx context.Context, dir string) error {
		changes, err := worktree.Read(ctx, filepath.Join(home, dir), project)
		if err == nil {
			_, err = changes.Pack()
		}
		return err
	}

	DescribeTable("arrives as if it had been committed and pushed", func(ctx context.Context, edit string, want ...string) {
		sh(home, "cp -RP clone pod")
		sh(clone, edit)
		changes := read(ctx, "clone/app")
		Expect(sent(changes)).To(ConsistOf(want))
		Expect(changes.Base).To(Equal(sh(clone, "git rev-parse origin/main")))
		packed, err := changes.Pack()
		Expect(err).NotTo(HaveOccurred())
		Expect(worktree.Unpack(packed, filepath.Join(home, "pod"))).To(Succeed())

		sh(clone, "git add -A; git clean -qdfx")
		Expect(filesIn(filepath.Join(home, "pod"))).To(Equal(filesIn(clone)))
	},
		Entry("with no change", "touch app/index.ts"),
		Entry("with edited, staged and untracked files", "echo a >app/index.ts; echo b >other/b; git add other; mkdir new; : >new/c",
			"app/index.ts", "other/b", "new/c"),
		Entry("with commits that are not pushed", "echo a >a; echo b >other/file; git add .; git commit -qm x; echo other/file >other/file", "a"),
		Entry("with a deleted directory", "rm -r app/old", "-app/old/file"),
		Entry("with a renamed file", "git mv app/index.ts app/main.ts", "app/main.ts", "-app/index.ts"),
		Entry("with an executable bit", "chmod +x app/index.ts", "app/index.ts"),
		Entry("with links", "ln -sfn other link; ln -s ../nowhere app/broken", "link", "app/broken"),
		Entry("with a directory in place of a link", "rm link; mkdir link; echo a >link/index.ts", "-link", "link/index.ts"),
		Entry("with a link in place of a directory", "rm -r app/old; ln -s ../other app/old", "-app/old/file", "app/old"),
		Entry("with a file in place of a link", "rm link; echo a >link", "-link", "link"),
		Entry("with odd names", `echo a >'-a "b"'; echo b >"$(printf 'ü\nb')"`, `-a "b"`, "ü\nb"),
		Entry("with changes in a submodule", "cd lib; git rm -q one; git commit -qm x; echo a >new", "-lib/one", "lib/new"),
		Entry("with a new submodule", "git submodule -q add ~/lib more",
			".gitmodules", "more/one", "more/two"),
		Entry("with a removed submodule", "git rm -q lib", ".gitmodules", "-lib"),
		Entry("with an ignored file that is tracked", "mkdir node_modules; : >node_modules/a; : >node_modules/b; git add -f node_modules/a",
			"node_modules/a"),
		Entry("with a file that is no longer tracked, and ignored", "git rm -q --cached app/index.ts; echo index.ts >.gitignore",
			"-app/index.ts", ".gitignore"),
	)

	DescribeTable("keeps a file at home", func(ctx context.Context, ignore string) {
		sh(home, "git -C clone worktree add -q ../linked; echo secret | tee clone/app/prod.key linked/app/prod.key")
		for _, dir := range []string{"clone", "linked"} {
			Expect(sent(read(ctx, dir))).To(ContainElement("app/prod.key"))
		}
		for _, dir := range []string{"clone", "linked"} {
			sh(filepath.Join(home, dir), ignore)
			Expect(sent(read(ctx, dir))).NotTo(ContainElement("app/prod.key"))
		}
	},
		Entry("by a nested .gitignore", "echo '[!a]*.key' >app/.gitignore"),
		Entry("by one that was saved on Windows", `printf '\357\273\277prod.key\r\n' >.gitignore`),
		Entry("by info/exclude", "echo prod.key >../clone/.git/info/exclude"),
		Entry("by the person's own list", "mkdir -p ~/.config/git; echo prod.key >~/.config/git/ignore"),
	)

	It("is laid over the newest commit that the Stack's repository has, and not over one of a fork", func(ctx context.Context) {
		pushed := sh(clone, ": >a; git add a; git commit -qm a; git update-ref refs/remotes/origin/topic HEAD; git rev-parse HEAD")
		sh(clone, ": >b; git add b; git commit -qm b; git remote add fork https://git.example/me/infra; git update-ref refs/remotes/fork/topic HEAD")
		Expect(read(ctx, "clone")).To(And(HaveField("Base", pushed), WithTransform(sent, ConsistOf("b"))))
	})

	It("is laid over a commit that the Stack has seen, if the Stack fetches from a mirror", func(ctx context.Context) {
		head := sh(clone, "git rev-parse HEAD")
		project.RepoURL, project.SeenCommits = "https://mirror.example/infra", []string{strings.Repeat("1", 40), "--all", head}
		Expect(read(ctx, "clone").Base).To(Equal(head))
	})

	It("does not take the files outside a sparse checkout for deleted", func(ctx context.Context) {
		sh(clone, "git sparse-checkout set --sparse-index app; echo a >app/index.ts")
		Expect(sent(read(ctx, "clone"))).To(ConsistOf("app/index.ts"))
	})

	It("is read from within a git hook", func(ctx context.Context) {
		sh(clone, "echo a >lib/one")
		GinkgoT().Setenv("GIT_DIR", filepath.Join(clone, ".git"))
		Expect(sent(read(ctx, "clone/app"))).To(ConsistOf("lib/one"))
	})

	DescribeTable("is sent whole", func(ctx context.Context, url, edit string) {
		project.RepoURL = url
		sh(clone, "mkdir app/node_modules; : >app/node_modules/a; echo node_modules >app/.gitignore; rm app/index.ts; "+edit)
		Expect(read(ctx, "clone/app")).To(And(HaveField("Base", ""), HaveField("ProjectDir", "."),
			WithTransform(sent, ConsistOf(".gitignore", "Pulumi.yaml", "old/file"))))
		Expect(read(ctx, "clone")).To(And(HaveField("ProjectDir", "app"), WithTransform(sent, ContainElements("app/Pulumi.yaml", "lib/one"))))
	},
		Entry("for a source that is not git", "", ""),
		Entry("from another repository", "https://git.example/team/other", ""),
		Entry("from a repository without commits", "https://git.example/team/infra", "rm -rf .git lib/.git; git init -q"),
		Entry("from no repository", "https://git.example/team/infra", "rm -rf .git lib/.git"),
	)

	DescribeTable("is refused", func(ctx context.Context, edit, dir, message string) {
		sh(clone, edit)
		Expect(refusal(ctx, dir)).To(MatchError(ContainSubstring(message)))
	},
		Entry("if it does not exist", "", "typo", "no such file or directory"),
		Entry("if it is a file", "", "clone/app/Pulumi.yaml", "is not a directory"),
		Entry("if it is another project's", "", "clone/other", `nor the directory "app"`),
		Entry("if it has no project", "rm -rf .git", "clone/other", "has neither app/Pulumi.yaml nor Pulumi.yaml"),
		Entry("if its project is ignored", "rm -rf .git lib; echo '*.yaml' >.gitignore", "clone", "git ignores"),
		Entry("if git cannot read it", "echo x >.git/index", "clone", "index file"),
		Entry("if it is far too large", "truncate -s 5G dump.sql; echo a >a", "clone", "Of 2 in all, the largest are:\n    5120 MiB  \"dump.sql\"\n"),
	)

	It("is limited by its compressed size", func(ctx context.Context) {
		sh(clone, "truncate -s 20M zeros")
		Expect(refusal(ctx, "clone")).To(Succeed())
		noise := make([]byte, worktree.MaxPackedBytes)
		_, _ = rand.Read(noise)
		Expect(os.WriteFile(filepath.Join(clone, "noise"), noise, 0o644)).To(Succeed())
		Expect(refusal(ctx, "clone")).To(MatchError(ContainSubstring(`750 KiB  "noise"`)))
	})
})

var _ = DescribeTable("Unpack refuses, and leaves alone what is outside its directory,", func(entries ...tar.Header) {
	outside := GinkgoT().TempDir()
	sh(outside, "echo kept >file")
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, entry := range entries {
		Expect(archive.WriteHeader(&entry)).To(Succeed())
		Expect(archive.Write(make([]byte, entry.Size))).Error().NotTo(HaveOccurred())
	}
	Expect(archive.Close()).To(Succeed())
	Expect(compressor.Close()).To(Succeed())

	Expect(worktree.Unpack(packed.Bytes(), filepath.Join(outside, "source"))).To(MatchError(ContainSubstring("sent")))
	Expect(sh(outside, "ls; cat file")).To(Equal("file\nsource\nkept"))
},
	Entry("a path that leads out", tar.Header{Name: "../file"}),
	Entry("a file behind a link", tar.Header{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, tar.Header{Name: "up/file"}),
	Entry("a deletion behind a link", tar.Header{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, tar.Header{Name: "up/file", Typeflag: tar.TypeChar}),
	Entry("a hard link", tar.Header{Name: "copy", Typeflag: tar.TypeLink, Linkname: "../file"}),
	Entry("more than the limit", tar.Header{Name: "a", Size: worktree.MaxBytes}, tar.Header{Name: "b", Size: 1}),
)
