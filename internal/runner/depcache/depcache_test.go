package depcache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"golang.org/x/sync/errgroup"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// tree maps paths to their text, or to "-> TARGET" for a link. A text that starts with #! is executable.
type tree map[string]string

func (t tree) writeTo(root string) {
	GinkgoHelper()
	for name, text := range t {
		path := filepath.Join(root, name)
		Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			Expect(os.RemoveAll(path)).To(Succeed())
			Expect(os.Symlink(target, path)).To(Succeed())
		} else {
			Expect(os.WriteFile(path, []byte(text), map[bool]os.FileMode{true: 0o755, false: 0o644}[strings.HasPrefix(text, "#!")])).To(Succeed())
		}
	}
}

// run is one pod's use of the cache.
type run struct {
	root    string
	cache   *Cache
	program Program
	env     environ.Variables
	log     *runlog.Log
	// onInstall takes the place of `pulumi install`, and installs counts its calls.
	onInstall func() error
	installs  int
}

func (r *run) path(fixed string) string { return filepath.Join(r.root, fixed) }

func (r *run) find(ctx context.Context) *Installation { return r.cache.Find(ctx, r.program, r.env) }

func (r *run) install(ctx context.Context) error {
	installation := r.find(ctx)
	maps.Copy(r.env, installation.Variables())
	return installation.Install(ctx, func(context.Context) error {
		r.installs++
		return r.onInstall()
	})
}

var _ = Describe("The cache", func() {
	installed := tree{
		"node_modules/word/index.js":              strings.Repeat("x", 1<<20),
		"node_modules/word/cli.js":                "#!/usr/bin/env node",
		"node_modules/.bin/word":                  "-> ../word/cli.js",
		"node_modules/lib":                        "-> ../packages/lib",
		"packages/lib/node_modules/word/index.js": "nested",
	}
	var (
		volume  string
		source  tree
		config  Config
		given   environ.Variables
		made    tree
		project string
	)
	BeforeEach(func() {
		volume, given, project = GinkgoT().TempDir(), environ.Variables{}, "stacks/a"
		config, made = Config{Image: "node:1", Revision: "c1"}, installed
		source = tree{
			"package.json": `{"workspaces": ["./packages/*", "stacks/*", "!stacks/loner"]}`, "package-lock.json": "{}",
			"packages/lib/package.json": "{}", "packages/lib/index.ts": "one",
		}
		for _, name := range []string{"a", "b", "loner"} {
			source["stacks/"+name+"/Pulumi.yaml"], source["stacks/"+name+"/package.json"] = "runtime: nodejs\nname: "+name, "{}"
		}
	})

	// All pods have the same paths, so the runs of a spec use one root, one after the other.
	var root string
	BeforeEach(func() { root = GinkgoT().TempDir() })
	begin := func(ctx context.Context) *run {
		GinkgoHelper()
		r := &run{root: root, log: runlog.New(io.Discard, &mask.Set{}), env: maps.Clone(given)}
		r.env["HOME"] = r.path("/home")
		Expect(os.RemoveAll(r.path(protocol.ShareDir))).To(Succeed())
		source.writeTo(r.path(protocol.SourceDir))
		tree{protocol.CacheDir: "-> " + volume, "/home/.profile": ""}.writeTo(root)
		r.onInstall = func() error {
			made.writeTo(r.path(protocol.SourceDir))
			return nil
		}

		dir := filepath.Join(r.path(protocol.SourceDir), project)
		loaded := valueOf(sdk.LoadProject(filepath.Join(dir, "Pulumi.yaml")))
		r.program = Program{
			Name: string(loaded.Name), ProjectDir: dir, Main: filepath.Join(dir, loaded.Main), Runtime: loaded.Runtime, Packages: loaded.GetPackageSpecs(),
		}

		config.VolumeDir = r.path(protocol.CacheDir)
		config.PrivateDir = r.path(protocol.PrivateDir)
		config.SourceDir = r.path(protocol.SourceDir)
		config.OSReleaseFile = r.path("/etc/os-release")
		config.Log = r.log
		r.cache = Open(ctx, config)
		Expect(r.cache.Redirect(r.env)).To(Succeed())
		return r
	}
	whole := func(ctx context.Context) *run {
		GinkgoHelper()
		r := begin(ctx)
		defer r.cache.Close(ctx)
		Expect(r.install(ctx)).To(Succeed())
		return r
	}
	const cold, topUp, warm = "installs afresh", "installs over the kept tree", "only takes the kept tree"
	outcome := func(r *run) string {
		switch restored := strings.Contains(r.log.String(), "took the installed packages"); {
		case r.installs == 0 && restored:
			return warm
		case restored:
			return topUp
		}
		Expect(r.installs).To(Equal(1))
		return cold
	}
	trees := func() []string { return valueOf(fs.Glob(os.DirFS(volume), "installs/*.zip")) }
	holdDownloadLock := func(r *run) {
		GinkgoHelper()
		lock, err := r.cache.tryLock(downloadLock, syscall.LOCK_EX)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(lock.Close)
	}

	It("gives each run its own copy of the tree, with links that lead to the run's own source", func(ctx context.Context) {
		first := whole(ctx)
		tree{"node_modules/word/cli.js": "changed by the program"}.writeTo(first.path(protocol.SourceDir))
		source["packages/lib/index.ts"] = "two"
		second := whole(ctx)
		Expect(outcome(second)).To(Equal(warm))
		files := os.DirFS(second.path(protocol.SourceDir))
		Expect(fs.ReadFile(files, "node_modules/lib/index.ts")).To(BeEquivalentTo("two"))
		Expect(fs.ReadFile(files, "node_modules/lib/node_modules/word/index.js")).To(BeEquivalentTo("nested"))
		Expect(fs.ReadFile(files, "node_modules/.bin/word")).To(BeEquivalentTo("#!/usr/bin/env node"))
		Expect(syscall.Access(second.path(protocol.SourceDir+"/node_modules/.bin/word"), 1)).To(Succeed(), "it is executable")
	})

	It("is not held up for good by a lock that the program of a preview has taken", func(ctx context.Context) {
		lock := valueOf(whole(ctx).cache.tryLock(runsLock, syscall.LOCK_EX))
		DeferCleanup(lock.Close)
		config.EvictionPatience = 10 * time.Millisecond
		Expect(outcome(whole(ctx))).To(Equal(warm))
	}, SpecTimeout(time.Minute))

	It("counts a limit as no more than the volume can hold", func(ctx context.Context) {
		config.LimitBytes = 1 << 60
		var stat syscall.Statfs_t
		Expect(syscall.Statfs(volume, &stat)).To(Succeed())
		Expect(whole(ctx).cache.limit()).To(BeNumerically("<", stat.Blocks*uint64(stat.Bsize)))
	})

	file := func(name, text string) func() { return func() { source[name] = text } }
	DescribeTable("after a change", func(ctx context.Context, change func(), expected string) {
		Expect(outcome(whole(ctx))).To(Equal(cold))
		change()
		Expect(outcome(whole(ctx))).To(Equal(expected))
		Expect(outcome(whole(ctx))).To(Equal(warm))
	},
		Entry("of the program", file("stacks/a/index.ts", "new"), warm),
		Entry("of a token", func() { given["NPM_CONFIG__AUTH"], given["npm_config_registry"] = "new", "https://u:new@example.com" }, warm),
		Entry("to another project of the monorepo, which may need other plugins", func() { project = "stacks/b" }, topUp),
		Entry("of the lockfile", file("package-lock.json", `{"new": 1}`), cold),
		Entry("of a workspace's manifest", file("packages/lib/package.json", `{"new": 1}`), cold),
		Entry("of .npmrc", file(".npmrc", "omit=dev"), cold),
		Entry("of a patch", file("patches/word+1.0.0.patch", "new"), cold),
		Entry("of the runtime's options", file("stacks/a/Pulumi.yaml", "name: a\nruntime: {name: nodejs, options: {packagemanager: yarn}}"), cold),
		Entry("of the image", func() { config.Image = "node:2" }, cold),
		Entry("of the system under the same tag", func() { tree{"/etc/os-release": "ID=alpine"}.writeTo(root) }, cold),
		Entry("of NODE_ENV", func() { given["NODE_ENV"] = "production" }, cold),
	)

	pnpm := func(lockfile string) func() {
		return func() {
			delete(source, "package-lock.json")
			source["package.json"], source["pnpm-workspace.yaml"], source["pnpm-lock.yaml"] = "{}", "packages:\n  - 'stacks/**'\n", lockfile
		}
	}
	DescribeTable("on the second run", func(ctx context.Context, change func(), expected, says string) {
		change()
		whole(ctx)
		second := whole(ctx)
		Expect(outcome(second)).To(Equal(expected))
		Expect(second.log.String()).To(ContainSubstring(says))
	},
		Entry("with Yarn's form of workspaces, saved on Windows", file("package.json", "\ufeff{\r\n\"workspaces\": {\"packages\": [\"stacks/*\"]}}\r\n"), warm, ""),
		Entry("with pnpm's workspaces", pnpm("settings:\n  excludeLinksFromLockfile: false\n"), warm, ""),
		Entry("with a package whose name ends like a local one begins", pnpm("dependencies:\r\n  get-caller-file: 2.0.5\r\n  tail-file:\r\n"), warm, ""),
		Entry("with a program that is one file", file("stacks/a/Pulumi.yaml", "name: a\nruntime: nodejs\nmain: main.ts"), warm, ""),
		Entry("with a script that builds the source", file("packages/lib/package.json", "\ufeff"+`{"scripts": {"prepare": "tsc"}}`), topUp, ""),
		Entry("with SDKs to generate", file("stacks/a/Pulumi.yaml", "name: a\nruntime: nodejs\npackages: {widgets: ./widgets}"), topUp, ""),
		Entry("without a lockfile", func() { delete(source, "package-lock.json") }, cold, "has no lockfile"),
		Entry("outside the lockfile's workspaces", func() { project = "stacks/loner" }, cold, "not one of the workspaces"),
		Entry("with a copied local package", pnpm("lib@file:packages/lib: {}"), cold, "file: dependency"),
		Entry("with packages in the source", file("stacks/a/node_modules/own/index.js", ""), cold, "already has stacks/a/node_modules"),
	)

	Describe("of a Python program", func() {
		// The paths are from the project's directory.
		use := func(options, virtualenv string, files tree) func() {
			return func() {
				source = tree{"stacks/a/Pulumi.yaml": "name: a\nruntime: {name: python, options: {" + options + "}}"}
				for name, text := range files {
					source[filepath.Join("stacks/a", name)] = text
				}
				made = tree{filepath.Join("stacks/a", virtualenv, "lib/word.py"): "version = 1"}
			}
		}
		pip := func(requirements string) func() {
			return use("virtualenv: venv", "venv", tree{"requirements.txt": requirements, "../base.txt": "-c pins.txt", "../pins.txt": "word==1"})
		}
		uv := func(lockfile string) func() {
			return use("", "../../.venv", tree{"../../uv.lock": lockfile, "requirements.txt": ""})
		}
		poetry := func(lockfile string) func() {
			return use("toolchain: poetry", "../../../.stackjob/virtualenvs/a-Xy12-py3.12", tree{"poetry.lock": lockfile, "../../uv.lock": ""})
		}
		nothing := func() {}

		DescribeTable("on the second run", func(ctx context.Context, start, change func(), expected, says string) {
			start()
			whole(ctx)
			change()
			second := whole(ctx)
			Expect(outcome(second)).To(Equal(expected))
			Expect(second.log.String()).To(ContainSubstring(says))
			for name := range made {
				Expect(filepath.Join(second.path(protocol.SourceDir), name)).To(BeARegularFile())
			}
		},
			Entry("with pip", pip("word>=1  # see docs/word.md\r\nlib @ https://example.com/lib.zip\r\n"), file("stacks/a/__main__.py", "new"), warm, ""),
			Entry("with uv, in a workspace", uv(`source = { editable = "." }`), nothing, warm, ""),
			Entry("with Poetry", poetry(""), nothing, warm, ""),
			Entry("with Poetry, in the project", use("", ".venv", tree{"poetry.lock": ""}), nothing, warm, ""),
			Entry("after a change of the requirements", pip("word"), file("stacks/a/requirements.txt", "word==2"), cold, ""),
			Entry("or of a file that they include through another", pip("\ufeff-r ../base.txt"), file("stacks/pins.txt", "word==2"), cold, ""),
			Entry("or of those that an older CLI takes in place of uv.lock", uv(""), file("stacks/a/requirements.txt", "word==2"), cold, ""),
			Entry("or of the version of Python", uv(""), file(".python-version", "3.13"), cold, ""),
			Entry("or of pip's settings", pip("word"), func() { given["PIP_PRE"] = "1" }, cold, ""),
			Entry("with a local package", pip("word\nsdks/widgets\n"), nothing, cold, "taken from the source"),
			Entry("with an editable one", pip("-e ."), nothing, cold, "taken from the source"),
			Entry("with one that uv copies", uv(`source = { directory = "lib" }`), nothing, cold, "taken from the source"),
			Entry("with one that Poetry copies", poetry(`type = "directory"`), nothing, cold, "taken from the source"),
			Entry("without a virtualenv", use("", "site", tree{"requirements.txt": ""}), nothing, cold, "name no virtualenv"),
			Entry("with uv and no lockfile", use("toolchain: uv", ".venv", tree{"requirements.txt": ""}), nothing, cold, "has no uv.lock"),
			Entry("with a virtualenv in the source", pip("word"), file("stacks/a/venv/own", ""), cold, "exists before the install"),
		)

		It("gives the files their times back, by which Python trusts its bytecode", func(ctx context.Context) {
			pip("word")()
			const module = protocol.SourceDir + "/stacks/a/venv/lib/word.py"
			installedAt := time.Unix(1_700_000_001, 0)
			first := begin(ctx)
			install := first.onInstall
			first.onInstall = func() error { return errors.Join(install(), os.Chtimes(first.path(module), installedAt, installedAt)) }
			Expect(first.install(ctx)).To(Succeed())
			first.cache.Close(ctx)
			Expect(valueOf(os.Stat(whole(ctx).path(module))).ModTime()).To(BeTemporally("==", installedAt))
		})
	})

	Describe("of a Go program", func() {
		const importsWord = "package main\nimport \"example.com/word\"\n"
		BeforeEach(func() {
			source = tree{"stacks/a/Pulumi.yaml": "name: a\nruntime: go", "go.mod": "module a", "go.sum": "", "stacks/a/main.go": importsWord}
			made = nil
		})

		DescribeTable("installs again", func(ctx context.Context, change func(), installs int) {
			Expect(whole(ctx).installs).To(Equal(1))
			change()
			Expect(whole(ctx).installs).To(Equal(installs))
		},
			Entry("not for new code", file("stacks/a/main.go", importsWord+"import \"os\"\nvar _ = 1"), 0),
			Entry("for a new import, which go.mod may lack", file("lib/lib.go", "package lib\nimport \"example.com/other\""), 1),
			Entry("for a new go.sum", file("go.sum", "new"), 1),
		)

		It("installs each time if the install has to complete go.sum", func(ctx context.Context) {
			made = tree{"go.sum": "completed"}
			Expect(whole(ctx).log.String()).To(ContainSubstring("commit them"))
			Expect(whole(ctx).installs).To(Equal(1))
		})

		It("gives a run the program that the last run has linked", func(ctx context.Context) {
			linkedBefore := func(links string) string {
				r := begin(ctx)
				defer r.cache.Close(ctx)
				const path = protocol.PrivateDir + "/program"
				executable := r.find(ctx).RestoreExecutable(r.path(path))
				found, _ := os.ReadFile(r.path(path))
				if links != "" {
					Expect(os.RemoveAll(r.path(path))).To(Succeed())
					tree{path: links}.writeTo(root)
				}
				executable.Keep()
				return string(found)
			}
			Expect([]string{linkedBefore("#!1"), linkedBefore(""), linkedBefore("#!2"), linkedBefore("")}).To(HaveExactElements("", "#!1", "#!1", "#!2"))
			config.ReadOnly = true
			Expect([]string{linkedBefore("#!3"), linkedBefore("")}).To(HaveExactElements("#!2", "#!2"))
		})
	})

	It("serves a preview, which adds nothing and waits for no install", func(ctx context.Context) {
		holdDownloadLock(whole(ctx))
		config.ReadOnly = true
		Expect(outcome(whole(ctx))).To(Equal(warm))
		source["package-lock.json"] = `{"new": 1}`
		preview := whole(ctx)
		Expect(outcome(preview)).To(Equal(cold))
		Expect(preview.env).NotTo(ContainElement(ContainSubstring(protocol.CacheDir)))
		Expect(trees()).To(HaveLen(1))
		Expect(protocol.PreviewCacheDirs).To(ConsistOf(installsDir, pluginsDir, locksDir, goModulesDir, goBuildDir))
	}, SpecTimeout(time.Minute))

	DescribeTable("keeps the packages of a policy pack", func(ctx context.Context, dir string, files, packages tree) {
		maps.Copy(source, files)
		installsOfPack := func() (count int) {
			r := begin(ctx)
			defer r.cache.Close(ctx)
			Expect(r.install(ctx)).To(Succeed())
			pack := r.path(protocol.SourceDir + "/" + dir)
			program := Program{Name: dir, ProjectDir: pack, Main: pack, IsPolicyPack: true, Runtime: valueOf(sdk.LoadPolicyPack(pack + "/PulumiPolicy.yaml")).Runtime}
			Expect(r.cache.Find(ctx, program, r.env).Install(ctx, func(context.Context) error {
				count++
				packages.writeTo(pack)
				return nil
			})).To(Succeed())
			for name := range packages {
				Expect(filepath.Join(pack, name)).To(BeARegularFile())
			}
			return count
		}
		Expect([]int{installsOfPack(), installsOfPack()}).To(HaveExactElements(1, 0))
	},
		Entry("in the program's monorepo", "packages/rules",
			tree{"packages/rules/PulumiPolicy.yaml": "runtime: nodejs", "packages/rules/package.json": "{}"}, nil),
		Entry("in another language", "rules", tree{"rules/PulumiPolicy.yaml": "runtime: python", "rules/requirements.txt": ""}, tree{"venv/lib/policy.py": ""}),
	)

	It("keeps nothing of an install that was killed", func(ctx context.Context) {
		r := begin(ctx)
		r.onInstall = func() error {
			tree{"node_modules/word/index.js": "half"}.writeTo(r.path(protocol.SourceDir))
			return errors.New("signal: killed")
		}
		Expect(r.install(ctx)).To(MatchError(ContainSubstring("killed")))
		tree{"installs/" + r.find(ctx).key + ".zip.partial": "half an archive"}.writeTo(volume)
		r.cache.Close(ctx)
		Expect(outcome(whole(ctx))).To(Equal(cold))
		Expect(outcome(whole(ctx))).To(Equal(warm))
	})

	DescribeTable("replaces a damaged tree", func(ctx context.Context, damage func([]byte) []byte) {
		whole(ctx)
		path := filepath.Join(volume, trees()[0])
		Expect(os.WriteFile(path, damage(valueOf(os.ReadFile(path))), 0o644)).To(Succeed())
		r := begin(ctx)
		install := r.onInstall
		r.onInstall = func() error {
			Expect(r.path(protocol.SourceDir + "/node_modules")).NotTo(BeAnExistingFile())
			return install()
		}
		Expect(r.install(ctx)).To(Succeed())
		r.cache.Close(ctx)
		Expect(r.log.String()).To(ContainSubstring("cannot be used"))
		Expect(outcome(whole(ctx))).To(Equal(warm))
	},
		Entry("cut short", func(b []byte) []byte { return b[:len(b)/2] }),
		Entry("with a changed byte", func(b []byte) []byte { b[len(b)/2]++; return b }),
	)

	It("goes on when the volume cannot take the tree", func(ctx context.Context) {
		tree{installsDir: "not a directory"}.writeTo(volume)
		Expect(whole(ctx).log.String()).To(ContainSubstring("could not keep this install"))
	})

	DescribeTable("makes only a new install wait for its turn", func(ctx context.Context, runtime, lockfile string) {
		source["stacks/a/Pulumi.yaml"], source[lockfile] = "name: a\nruntime: "+runtime, "{}"
		holdDownloadLock(whole(ctx))
		whole(ctx)

		source[lockfile] = `{"new": 1}`
		r := begin(ctx)
		defer r.cache.Close(ctx)
		ctx, cancel := context.WithCancel(ctx)
		var waiter errgroup.Group
		waiter.Go(func() error { return r.install(ctx) })
		Eventually(r.log.String).Should(ContainSubstring("waiting for another run's install"))
		cancel()
		Expect(waiter.Wait()).NotTo(Succeed())
		Expect(r.installs).To(BeZero())
	},
		Entry("Node.js", SpecTimeout(time.Minute), "nodejs", "package-lock.json"),
		Entry("Go", SpecTimeout(time.Minute), "go", "go.mod"),
	)

	It("keeps Node.js's compiled code with the tree, and ts-node's for one revision", func(ctx context.Context) {
		first, again := whole(ctx).env, whole(ctx).env
		config.Revision = "c2"
		later := whole(ctx).env
		Expect(first["NODE_COMPILE_CACHE"]).To(And(BeADirectory(), ContainSubstring(protocol.CacheDir), Equal(later["NODE_COMPILE_CACHE"])))
		Expect(first["TS_NODE_CACHE_DIRECTORY"]).To(And(BeADirectory(), Equal(again["TS_NODE_CACHE_DIRECTORY"]), Not(Equal(later["TS_NODE_CACHE_DIRECTORY"]))))
	})

	Describe("over its limit", func() {
		// age makes all that the volume holds an hour older.
		age := func() {
			Expect(filepath.Walk(volume, func(path string, info fs.FileInfo, err error) error {
				return errors.Join(err, os.Chtimes(path, info.ModTime().Add(-time.Hour), info.ModTime().Add(-time.Hour)))
			})).To(Succeed())
		}
		withLockfile := func(ctx context.Context, n int) string {
			age()
			source["package-lock.json"] = fmt.Sprint(n)
			return outcome(whole(ctx))
		}

		It("evicts the tree that was used longest ago", func(ctx context.Context) {
			config.LimitBytes = 5 << 19 // two trees
			for _, n := range []int{1, 2, 1, 3} {
				withLockfile(ctx, n)
			}
			Expect(trees()).To(HaveLen(2))
			Expect([]string{withLockfile(ctx, 1), withLockfile(ctx, 3), withLockfile(ctx, 2)}).To(HaveExactElements(warm, warm, cold))
		})

		It("leaves what a run uses until that run ends, and always what is not its own", func(ctx context.Context) {
			others := tree{".pulumi/stacks/a/dev.json": "a state", "plugins/resource-half-v1.0.0.partial": ""}
			others.writeTo(volume)
			tree{"go-mod/x@v1/go.mod": "module x", "plugins/resource-old-v1.0.0/plugin": "#!", "staging-1/plugin/half": "#!"}.writeTo(volume)
			Expect(os.Chmod(filepath.Join(volume, "go-mod/x@v1"), 0o555)).To(Succeed())
			config.LimitBytes = 1
			running := begin(ctx)
			Expect(running.install(ctx)).To(Succeed())
			inUse := trees()

			source["package-lock.json"] = "another"
			Expect(whole(ctx).log.String()).To(ContainSubstring("over its limit while other runs use it"))
			Expect(trees()).To(And(HaveLen(1), Equal(inUse)))
			Expect(fs.Glob(os.DirFS(volume), "[gp]*/*/*")).To(HaveLen(2))

			running.cache.Close(ctx)
			Expect(fs.Glob(os.DirFS(volume), "[^l]*/*")).To(ConsistOf(".pulumi/stacks", "plugins/resource-half-v1.0.0.partial"))
		})

		It("has the plugins installed again after it has evicted one", func(ctx context.Context) {
			tree{"plugins/resource-big-v1.0.0/plugin": strings.Repeat("x", 2<<20)}.writeTo(volume)
			config.LimitBytes = 2 << 20
			Expect([]string{withLockfile(ctx, 1), withLockfile(ctx, 1), withLockfile(ctx, 1)}).To(HaveExactElements(cold, topUp, warm))
		})
	})

	Describe("and the package managers", func() {
		envOf := func(ctx context.Context) environ.Variables { return whole(ctx).env }

		It("shares Poetry's downloads, and not its virtualenvs", func(ctx context.Context) {
			Expect(envOf(ctx)).To(And(
				HaveKeyWithValue("POETRY_CACHE_DIR", ContainSubstring(protocol.CacheDir)),
				HaveKeyWithValue("POETRY_VIRTUALENVS_PATH", ContainSubstring(protocol.PrivateDir)),
			))
		})

		It("sets the variable of an old pnpm only for pnpm, since npm warns of it", func(ctx context.Context) {
			Expect(envOf(ctx)).NotTo(HaveKey("npm_config_store_dir"))
			pnpm("")()
			Expect(envOf(ctx)).To(HaveKeyWithValue("npm_config_store_dir", HaveSuffix("/pnpm")))
		})

		It("leaves what the pod or the image has chosen", func(ctx context.Context) {
			given["NPM_CONFIG_CACHE"], given["GOCACHE"] = "/own", "/own"
			tree{"/home/.cache/node/corepack/lastKnownGood.json": "{}"}.writeTo(root)
			Expect(envOf(ctx)).To(And(Not(HaveKey("npm_config_cache")), HaveKeyWithValue("GOCACHE", "/own"),
				HaveKeyWithValue("COREPACK_HOME", root+"/home/.cache/node/corepack")))
		})

		It("copies a plugin out of a mirror of the image's home", func(ctx context.Context) {
			const plugin = "plugins/resource-cloud-v1.0.0/"
			tree{"/image/" + plugin + "run": "#!", "/home/.pulumi/" + plugin + "run": "-> " + root + "/image/" + plugin + "run",
				"/home/.pulumi/" + plugin + "alias": "-> run"}.writeTo(root)
			whole(ctx)
			Expect(os.RemoveAll(root + "/image")).To(Succeed())
			Expect(os.ReadFile(filepath.Join(volume, plugin, "alias"))).To(BeEquivalentTo("#!"))
		})
	})
})

// valueOf unwraps the result of a call that must not fail.
func valueOf[T any](result T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return result
}

func TestDepcache(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "depcache")
}
