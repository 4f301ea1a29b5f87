package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
	"github.com/stackjob/stackjob/internal/runner/termination"
)

var _ = It("Every kind of run has its action", func() {
	for _, kind := range protocol.Kinds {
		Expect((&operation{}).actionFor(kind.Name)).NotTo(BeNil(), "for the kind %q", kind.Name)
	}
})

var _ = Describe("A run", func() {
	const backend = "s3://states"
	var (
		stateID  = protocol.StateID(backend, "shop", "dev")
		request  *protocol.Request
		cli      *fakePulumi
		store    *fakeAPI
		p        *pod
		stopper  *termination.Handler
		exported environ.Variables
	)
	write := func(fixed, content string) {
		GinkgoHelper()
		Expect(os.MkdirAll(filepath.Dir(p.root.path(fixed)), 0o700)).To(Succeed())
		Expect(os.WriteFile(p.root.path(fixed), []byte(content), 0o600)).To(Succeed())
	}
	// newPod stands for the next run of the same Stack, which has a fresh volume and a fresh ConfigMap.
	newPod := func() {
		store, cli.commands = &fakeAPI{pod: "shop-2-abcde", secrets: store.secrets}, nil
		secrets := &mask.Set{}
		p = &pod{
			request: request, api: store, root: rootDir(GinkgoT().TempDir()),
			env:       environ.Variables{protocol.EnvPod: store.pod, envBackend: backend},
			exportEnv: func(env environ.Variables) error { exported = env; return nil },
			secrets:   secrets, log: runlog.New(io.Discard, secrets),
		}
		write(protocol.WorkspaceDir+"/Pulumi.yaml", "name: shop\nruntime: nodejs\n")
		write(corev1.TerminationMessagePathDefault, "")
	}
	BeforeEach(func() {
		request = &protocol.Request{
			Run: "shop-2", Purpose: v1.PurposeApply, Operation: v1.OperationUp, Stack: "dev", CreateStack: true,
			OutputsSecret: "outputs", RetainedSecret: "retained",
		}
		cli = &fakePulumi{state: emptyState(), writePlan: func(path string) error { return os.WriteFile(path, []byte(`{"resourcePlans":{}}`), 0o600) }}
		store = &fakeAPI{secrets: map[string]*corev1.Secret{}}
		for _, name := range []string{"outputs", "retained", v1.PlanSecretName("shop-2", 0)} {
			store.secrets[name] = &corev1.Secret{Data: map[string][]byte{}}
		}
		newPod()
	})
	start := func(ctx context.Context) error {
		ctx, stopper = termination.New(ctx, request, p.api, p.log)
		defer stopper.Close()
		return newPipeline(p, cli, stopper).run(ctx)
	}
	// expectEnd runs the pipeline, and checks that the process, the logbook and the termination message agree on its end.
	expectEnd := func(ctx context.Context, reason, flags string) *protocol.Result {
		GinkgoHelper()
		err := start(ctx)
		result := protocol.ReadLogbook(&store.cm).Result
		Expect(result).To(HaveField("Reason", reason), "the run ended with %v", err)
		Expect(flagsOf(result)).To(Equal(flags))
		Expect(err == nil).To(Equal(reason == ""))
		message, err := os.ReadFile(p.root.path(corev1.TerminationMessagePathDefault))
		Expect(err).NotTo(HaveOccurred())
		Expect(protocol.ParseResult(string(message))).To(And(HaveField("Reason", reason), WithTransform(flagsOf, Equal(flags))))
		return result
	}
	ask := func(purpose v1.Purpose, operation v1.Operation) {
		request.Purpose, request.Operation = purpose, operation
	}
	askForDestroyOfDeleted := func(purpose v1.Purpose) {
		ask(purpose, v1.OperationDestroy)
		request.Target = &protocol.Target{State: v1.State{ID: stateID, Backend: backend, Project: "shop", Stack: "dev"}, Runtime: "nodejs"}
	}

	It("says in its log when a slow phase has begun and what it took", func(ctx context.Context) {
		log := gbytes.NewBuffer()
		p.log = runlog.New(log, p.secrets)
		cli.onInstall = func() error {
			Eventually(log).WithTimeout(time.Minute).Should(gbytes.Say("phase begun: installing"))
			return nil
		}
		expectEnd(ctx, "", "touched inspected")
		Expect(log).To(gbytes.Say(`phase [\d.]+s: installing`))
	})

	It("installs through the cache, and gives the CLI the cache's variables", func(ctx context.Context) {
		volume := GinkgoT().TempDir()
		request.Cache = true
		cli.onInstall = func() error {
			write(protocol.WorkspaceDir+"/node_modules/word/index.js", "word")
			return nil
		}
		root := p.root
		runWithCache := func() {
			newPod()
			// The cache's key includes the program's path, which is the same in every real pod.
			p.root = root
			p.env["HOME"] = root.path("/home")
			Expect(os.RemoveAll(string(root))).To(Succeed())
			write(corev1.TerminationMessagePathDefault, "")
			write(protocol.WorkspaceDir+"/Pulumi.yaml", "name: shop\nruntime: nodejs\n")
			write(protocol.WorkspaceDir+"/package-lock.json", "{}")
			Expect(os.MkdirAll(filepath.Dir(root.path(protocol.CacheDir)), 0o700)).To(Succeed())
			Expect(os.Symlink(volume, root.path(protocol.CacheDir))).To(Succeed())
			expectEnd(ctx, "", "touched inspected")
		}
		runWithCache()
		Expect(cli.commands).To(HaveExactElements("install", "up"))
		runWithCache()
		Expect(cli.commands).To(HaveExactElements("up"))
		Expect(root.path(protocol.WorkspaceDir + "/node_modules/word/index.js")).To(BeARegularFile())
		onCache := HavePrefix(root.path(protocol.CacheDir))
		Expect(cli.env).To(And(HaveKeyWithValue("npm_config_cache", onCache), HaveKeyWithValue("NODE_COMPILE_CACHE", onCache)))
	})

	Describe("for a StackOperation", func() {
		const twinURN = "urn:pulumi:dev::shop::cloud:index:Queue::assets"
		backup := v1.PartSecretName("shop-2", v1.ComponentBackup, 0)
		askFor := func(spec opv1.Spec) {
			request.StackOperation = &protocol.StackOperation{Spec: spec, Created: time.Now().Add(time.Minute)}
			ask(protocol.RunFor(spec.Verb))
		}
		addTwin := func() {
			cli.state.Resources[twinURN] = &pulumi.Resource{URN: twinURN, ID: "q-1", Provider: providerURN + "::1", Dependencies: []string{bucketURN}}
		}
		BeforeEach(func() {
			cli.state, store.secrets[backup] = deployedState(), &corev1.Secret{Data: map[string][]byte{}}
		})

		DescribeTable("changes nothing on bad input, and names the cause", func(ctx context.Context, spec opv1.Spec, message string) {
			addTwin()
			askFor(spec)
			Expect(expectEnd(ctx, v1.ReasonOperationInvalid, "final").Message).To(ContainSubstring(message))
			Expect(cli.commands).To(Or(BeEmpty(), HaveEach(BeElementOf("install", "preview"))))
		},
			Entry("no such resource", opv1.Spec{Verb: opv1.VerbReplace, Resources: []string{"Asset"}}, "like it:\n  "+bucketURN),
			Entry("one that the program lacks too", opv1.Spec{Verb: opv1.VerbUpdate, Exclude: []string{"typo"}}, `no resource "typo"`),
			Entry("a name of two", opv1.Spec{Verb: opv1.VerbProtect, Resources: []string{"assets"}}, bucketURN+"\n  "+twinURN),
			Entry("a resource that another depends on", opv1.Spec{Verb: opv1.VerbForget, Resources: []string{bucketURN}}, "program:\n  "+twinURN),
			Entry("a name that is taken", opv1.Spec{Verb: opv1.VerbRename, Resources: []string{twinURN}, Name: "assets"}, "already"),
			Entry("an ID that is managed", opv1.Spec{Verb: opv1.VerbImport, Type: "cloud:index:Bucket", Name: "again", ID: "b-1"}, "already, as "+bucketURN),
			Entry("a run without a copy", opv1.Spec{Verb: opv1.VerbRestore, Run: "1"}, "no copy of run 1"),
		)

		It("makes no edit whose copy cannot be kept", func(ctx context.Context) {
			delete(store.secrets, backup)
			askFor(opv1.Spec{Verb: opv1.VerbForget, Resources: []string{"assets"}})
			expectEnd(ctx, v1.ReasonUpdateFailed, "")
			Expect(cli.commands).To(BeEmpty())
		})

		It("has kept the copy when the edit is killed, and reports that the lock may remain", func(ctx context.Context) {
			cli.midStep = killed
			askFor(opv1.Spec{Verb: opv1.VerbForget, Resources: []string{"assets"}})
			expectEnd(ctx, v1.ReasonKilled, "touched unclean")
			Expect(store.secrets[backup].Data).To(HaveKey(protocol.BackupKey))
		})

		It("restores no copy that lacks a resource of the state", func(ctx context.Context) {
			askFor(opv1.Spec{Verb: opv1.VerbProtect, Resources: []string{"assets"}})
			expectEnd(ctx, "", "touched")
			newPod()
			addTwin()
			Expect(os.MkdirAll(p.root.path(protocol.PrivateDir), 0o700)).To(Succeed())
			askFor(opv1.Spec{Verb: opv1.VerbRestore, Run: "shop-2"})
			request.StackOperation.Backup = []string{backup}
			Expect(expectEnd(ctx, v1.ReasonOperationInvalid, "final").Message).To(HaveSuffix("manage them:\n  " + twinURN))
		})

		It("holds an edit to the resource that its plan was made for", func(ctx context.Context) {
			askFor(opv1.Spec{Verb: opv1.VerbForget, Resources: []string{"assets"}})
			request.Purpose = v1.PurposeOperationPlan
			request.Plan = &v1.Plan{Digest: expectEnd(ctx, "", "").PlanDigest}
			newPod()
			request.Purpose, cli.state.Resources[bucketURN].ID = v1.PurposeEdit, "b-2"
			expectEnd(ctx, v1.ReasonPlanChanged, "")
			Expect(cli.commands).To(BeEmpty())
		})

		It("leaves a lock that its holder has taken since the operation was asked for", func(ctx context.Context) {
			cli.lockedBy = "laptop"
			askFor(opv1.Spec{Verb: opv1.VerbUnlock, Holder: "pulumi@laptop"})
			request.StackOperation.Created = time.Now().Add(-time.Minute)
			Expect(expectEnd(ctx, v1.ReasonOperationInvalid, "final").Message).To(ContainSubstring("is not dead"))
			Expect(cli.lockedBy).To(Equal("laptop"))
		})
	})

	Describe("of each kind", func() {
		It("updates, and publishes its outputs and its settings", func(ctx context.Context) {
			result := expectEnd(ctx, "", "touched inspected")
			Expect(cli.commands).To(HaveExactElements("install", "up"))
			Expect(result.Changes).To(HaveKeyWithValue("create", BeEquivalentTo(1)))
			Expect(result.Phases).To(And(HaveLen(7), HaveKey("prepare"), HaveKey("install"), HaveKey("claim"),
				HaveKey("select"), HaveKey("configure"), HaveKey("recover"), HaveKey("operate")))
			Expect(protocol.ReadLogbook(&store.cm).Claim).To(And(HaveField("Pod", store.pod), HaveField("State.ID", stateID)))
			Expect(store.secrets["outputs"].Data).To(HaveKeyWithValue("password", BeEquivalentTo("open-sesame")))
			Expect(store.secrets["retained"].Data).To(HaveKey(stateID))
			Expect(store.cm.Data[protocol.KeyChanges]).To(ContainSubstring("assets"))
			Expect(store.text()).To(And(ContainSubstring("https://shop.example"), ContainSubstring("`assets`"), Not(ContainSubstring("open-sesame"))))
		})

		It("previews, and keeps nothing", func(ctx context.Context) {
			ask(v1.PurposeApply, v1.OperationPreview)
			Expect(expectEnd(ctx, "", "").Changes).To(HaveKey("create"))
			Expect(cli.commands).To(HaveExactElements("install", "preview"))
			Expect(store.secrets).To(HaveEach(HaveField("Data", BeEmpty())))
		})

		DescribeTable("plans, and is held to the plan",
			func(ctx context.Context, since *pulumi.State, reason, flags string, commands []string) {
				ask(v1.PurposePlan, v1.OperationUp)
				planned := expectEnd(ctx, "", "")
				Expect(planned).To(And(HaveField("Operation", v1.OperationPreview), HaveField("PlanParts", BeEquivalentTo(1))))
				ask(v1.PurposeApply, v1.OperationUp)
				request.Plan, cli.state = &v1.Plan{Run: "shop-2", Digest: planned.PlanDigest, Parts: 1, Changes: planned.Changes}, since
				newPod()
				expectEnd(ctx, reason, flags)
				Expect(cli.commands).To(Equal(commands))
			},
			Entry("which it carries out", emptyState(), "", "touched inspected", []string{"install", "preview", "up"}),
			Entry("which is void once the changes differ", deployedState(), v1.ReasonPlanChanged, "inspected", []string{"install", "preview"}),
		)

		It("destroys a deleted Stack, without the source too", func(ctx context.Context) {
			askForDestroyOfDeleted(v1.PurposeFinalize)
			cli.state, request.Options.Remove = deployedState(), true
			write(sourceGoneFile, "")
			expectEnd(ctx, "", "touched inspected")
			Expect(cli.commands).To(HaveExactElements("destroy", "stack rm"))
		})

		It("plans the destroy of a deleted Stack", func(ctx context.Context) {
			askForDestroyOfDeleted(v1.PurposePlan)
			cli.state = deployedState()
			Expect(expectEnd(ctx, "", "")).To(And(HaveField("PlanDigest", Not(BeEmpty())), HaveField("PlanParts", BeZero())))
			Expect(cli.commands).To(HaveExactElements("destroy --preview-only"))
		})

		It("checks for drift", func(ctx context.Context) {
			ask(v1.PurposeDriftCheck, v1.OperationRefresh)
			cli.state, cli.gone = deployedState(), true
			Expect(expectEnd(ctx, "", "").Drifted).To(ConsistOf("assets (cloud:index:Bucket, gone)"))
			Expect(cli.commands).To(HaveExactElements("refresh --preview-only"))
		})

		It("recovers, and deploys nothing", func(ctx context.Context) {
			ask(v1.PurposeRecover, v1.OperationRefresh)
			cli.state = deployedState()
			cli.state.Pending = []pulumi.PendingOperation{{Resource: bucket(), Type: pendingUpdate}}
			Expect(expectEnd(ctx, "", "inspected").PendingOperations).To(BeEmpty())
			Expect(cli.commands).To(HaveExactElements("refresh"))
		})
	})

	DescribeTable("without steps reports its changes",
		func(ctx context.Context, holder, reason, flags string, keys OmegaMatcher) {
			cli.state, cli.lockedBy = deployedState(), holder
			expectEnd(ctx, reason, flags)
			Expect(store.cm.Data).To(keys)
		},
		Entry("as none if it succeeded", "", "", "touched inspected", HaveKey(protocol.KeyChanges)),
		Entry("as unknown if it failed", "laptop", v1.ReasonUpdateConflict, "inspected", Not(HaveKey(protocol.KeyChanges))),
	)

	DescribeTable("with an old CLI",
		func(ctx context.Context, version string, change func(), says string) {
			cli.state, cli.version = deployedState(), version
			if change(); says == "" {
				expectEnd(ctx, "", "touched inspected")
				return
			}
			Expect(expectEnd(ctx, v1.ReasonVersionTooLow, "final").Message).To(And(ContainSubstring("v"+version), ContainSubstring(says)))
			Expect(cli.commands).To(BeEmpty())
			Expect(store.secrets).To(HaveEach(HaveField("Data", BeEmpty())))
		},
		Entry("changes nothing", "3.113.3", func() {}, "stackjob needs v3.114.0"),
		Entry("updates, whatever runProgram says", "3.114.0", func() { request.Options.RunProgram = true }, ""),
		Entry("destroys", "3.114.0", func() { askForDestroyOfDeleted(v1.PurposeFinalize) }, ""),
		Entry("does not destroy with the program", "3.159.0", func() {
			askForDestroyOfDeleted(v1.PurposeFinalize)
			request.Options.RunProgram = true
		}, "runProgram needs v3.160.0"),
		Entry("does not exclude a resource", "3.157.0", func() {
			request.StackOperation = &protocol.StackOperation{}
			request.StackOperation.Exclude = []string{"bucket"}
		}, "--exclude needs v3.158.0"),
		Entry("does not install a policy pack", "3.123.0", func() {
			request.Options.PolicyPacks = []string{"rules"}
			write(protocol.WorkspaceDir+"/Pulumi.yaml", "name: shop\nruntime: yaml\n")
			write(protocol.WorkspaceDir+"/rules/PulumiPolicy.yaml", "runtime: nodejs\n")
			write(protocol.WorkspaceDir+"/rules/package.json", "{}")
		}, "policy pack needs v3.124.0"),
	)

	Describe("that destroys", func() {
		const scriptURN = "urn:pulumi:dev::shop::pulumi-nodejs:dynamic:Resource::script"
		dynamic := func() {
			cli.state.Resources[scriptURN] = &pulumi.Resource{URN: scriptURN, Type: "pulumi-nodejs:dynamic:Resource"}
		}
		project := func(more string) func() {
			return func() { write(protocol.WorkspaceDir+"/Pulumi.yaml", "name: shop\nruntime: nodejs\n"+more) }
		}
		BeforeEach(func() {
			askForDestroyOfDeleted(v1.PurposeFinalize)
			cli.state = deployedState()
		})

		DescribeTable("installs",
			func(ctx context.Context, change func(), commands ...string) {
				change()
				expectEnd(ctx, "", "touched inspected")
				Expect(cli.commands).To(Equal(commands))
			},
			Entry("nothing", func() {}, "destroy"),
			Entry("nothing for a package that the engine can fetch", project("packages: {cloud: cloud@1.0.0}"), "destroy"),
			Entry("for the program", func() { request.Options.RunProgram = true }, "install", "destroy"),
			Entry("also if a variable asks for the program", func() { p.env["PULUMI_RUN_PROGRAM"] = "true" }, "install", "destroy"),
			Entry("if the engine may fetch nothing", func() { p.env["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = "1" }, "install", "destroy"),
			Entry("for a plugin in the source", project("plugins: {providers: [{name: cloud, path: ./bin}]}"), "install", "destroy"),
			Entry("for a package in the source", project("packages: {cloud: ./}"), "install", "destroy"),
			Entry("for a dynamic provider", dynamic, "install", "destroy"),
			Entry("once for that and the program", func() { dynamic(); request.Options.RunProgram = true }, "install", "destroy"),
			Entry("nothing if the image has the packages", func() { dynamic(); request.SkipInstall = true; write(sourceGoneFile, "") }, "destroy"),
		)

		DescribeTable("tells the language host",
			func(ctx context.Context, runtime string, change func(), dir, expected string) {
				const config = "config:\n    # a comment\n    size: 1000000\n"
				write(protocol.WorkspaceDir+"/Pulumi.yaml", "name: shop\nruntime: "+runtime+"\n"+config)
				request.Target.Runtime = runtime
				change()
				expectEnd(ctx, "", "touched inspected")
				Expect(os.ReadFile(p.root.path(dir + "/Pulumi.yaml"))).To(MatchRegexp(expected))
				Expect(os.ReadFile(p.root.path(protocol.WorkspaceDir + "/Pulumi.yaml"))).To(HaveSuffix(config))
			},
			Entry("to make no virtualenv", "{name: python, options: {virtualenv: venv}}", func() {}, protocol.WorkspaceDir, `options:\s+toolchain: pip\nconfig`),
			Entry("unless a dynamic provider needs it", "{name: python, options: {virtualenv: venv}}", dynamic, protocol.WorkspaceDir, "virtualenv: venv"),
			Entry("not to build a .NET program that is gone", "dotnet", func() { write(sourceGoneFile, "") }, retainedProjectDir, "binary: none"),
			Entry("where to link a Go program", "go", func() { request.Options.RunProgram = true }, protocol.WorkspaceDir, "buildTarget: .*"+goExecutable),
			Entry("unless the project says so", "{name: go, options: {binary: app}}", func() { request.Options.RunProgram = true },
				protocol.WorkspaceDir, `options: \{binary: app\}`),
		)

		DescribeTable("leaves a state with a dynamic provider alone",
			func(ctx context.Context, change func(), reason, flags, says string) {
				dynamic()
				cli.onInstall = func() error { return exited("install", "no network") }
				change()
				Expect(expectEnd(ctx, reason, flags).Message).To(ContainSubstring(says))
				Expect(cli.commands).NotTo(ContainElement("destroy"))
			},
			Entry("for good if the source is gone", func() { write(sourceGoneFile, "") }, v1.ReasonSourceUnavailable, "final", scriptURN),
			Entry("for now if it is out of reach", func() { write(sourceGoneFile, "timeout") }, v1.ReasonSourceUnavailable, "", "timeout"),
			Entry("or if the install fails", func() {}, v1.ReasonWorkspaceFailed, "", "no network"),
			Entry("also that for the program", func() { request.Options.RunProgram = true }, v1.ReasonWorkspaceFailed, "", "no network"),
		)
	})

	Describe("with secret configuration", func() {
		BeforeEach(func() {
			request.Config = []protocol.ConfigItem{
				{Key: "db.password", Field: "the template", Path: true, Secret: true, Value: []byte("open-sesame")},
				{Key: "token", Secret: true, Value: []byte("open-barley")},
			}
		})

		It("encrypts it all at once, and saves the key that was made for it", func(ctx context.Context) {
			expectEnd(ctx, "", "touched inspected")
			Expect(cli.commands).To(HaveExactElements("install", "config set", "up"))
			Expect(os.ReadFile(filepath.Join(cli.dir, "Pulumi.dev.yaml"))).To(MatchYAML(
				"{encryptionsalt: fresh, config: {'shop:db': {password: {secure: b3Blbi1zZXNhbWU=}}, 'shop:token': {secure: b3Blbi1iYXJsZXk=}}}"))
		})

		It("does not update if a secret would be lost, but destroys", func(ctx context.Context) {
			request.Config = append(request.Config, protocol.ConfigItem{Key: "db", Field: "spec.config[db]", JSON: true, Value: []byte("{}")})
			Expect(expectEnd(ctx, v1.ReasonSpecInvalid, "final").Message).To(HavePrefix("spec.config[db] would override the secret shop:db.password of the template"))
			Expect(cli.commands).NotTo(ContainElement("up"))
			askForDestroyOfDeleted(v1.PurposeFinalize)
			newPod()
			expectEnd(ctx, "", "touched inspected")
		})
	})

	It("stops at drift under expectNoRefreshChanges", func(ctx context.Context) {
		cli.state, cli.gone, request.Options.ExpectNoRefreshChanges = deployedState(), true, true
		expectEnd(ctx, v1.ReasonRefreshChanges, "inspected")
		Expect(cli.commands).NotTo(ContainElement("up"))
	})

	It("gives the env file's variables to the CLI and to the libraries, and masks the secret ones", func(ctx context.Context) {
		write(protocol.EnvFile, "KUBECONFIG=/share/far\nPULUMI_ACCESS_TOKEN=\"pul-12345678\\n\"\n")
		expectEnd(ctx, "", "touched inspected")
		Expect(cli.env).To(And(HaveKeyWithValue("PULUMI_ACCESS_TOKEN", "pul-12345678"), HaveKeyWithValue("USER", "pulumi")))
		Expect(exported).To(HaveKeyWithValue("KUBECONFIG", "/share/far"))
		Expect(p.secrets.String("pul-12345678")).To(Equal(protocol.SecretMask))
		Expect(p.env).NotTo(HaveKey("KUBECONFIG"))
	})

	It("destroys a deleted Stack in the backend that was written to, and not in the present one", func(ctx context.Context) {
		askForDestroyOfDeleted(v1.PurposeFinalize)
		p.env[envBackend] = "s3://other"
		expectEnd(ctx, "", "touched inspected")
		Expect(cli.env).To(HaveKeyWithValue(envBackend, backend))
	})

	It("whose CLI is killed may have left its lock, and does not know what is pending", func(ctx context.Context) {
		cli.midStep = killed
		expectEnd(ctx, v1.ReasonKilled, "touched unclean")
	})

	DescribeTable("whose update fails has touched the resources",
		func(ctx context.Context, state *pulumi.State, flags string) {
			cli.state, cli.midStep = state, func(_ context.Context, command string) error { return exited(command, "update failed") }
			expectEnd(ctx, v1.ReasonUpdateFailed, flags)
		},
		Entry("if the state has any", &pulumi.State{Resources: map[string]*pulumi.Resource{bucketURN + "-2": bucket()}}, "touched inspected"),
		Entry("but not if the state is bare", emptyState(), "inspected"),
	)

	Describe("whose destroy leaves resources", func() {
		BeforeEach(func() {
			askForDestroyOfDeleted(v1.PurposeFinalize)
			cli.state, request.Options.Remove = deployedState(), true
		})

		It("fails, although the CLI exits with 0", func(ctx context.Context) {
			cli.midStep = func(context.Context, string) error { return nil }
			Expect(expectEnd(ctx, v1.ReasonDestroyIncomplete, "touched inspected").Message).To(ContainSubstring(bucketURN))
			Expect(cli.commands).NotTo(ContainElement("stack rm"))
		})

		It("fails for good if it was limited to targets", func(ctx context.Context) {
			request.Options.Targets = []string{bucketURN}
			expectEnd(ctx, v1.ReasonDestroyIncomplete, "touched inspected final")
		})

		It("gives the reason for which it was stopped", func(ctx context.Context) {
			cli.midStep = func(ctx context.Context, _ string) error {
				stopper.Stop(failure.Final(v1.ReasonCancelled, "The operation was cancelled."))
				<-ctx.Done()
				return nil
			}
			expectEnd(ctx, v1.ReasonCancelled, "touched inspected final")
		})
	})

	Describe("that finds a pending create", func() {
		BeforeEach(func() { cli.state.Pending = []pulumi.PendingOperation{{Resource: bucket(), Type: v1.PendingCreate}} })

		It("asks the user, and creates nothing", func(ctx context.Context) {
			Expect(expectEnd(ctx, v1.ReasonPendingOperations, "inspected final").PendingOperations).To(ConsistOf(HaveField("URN", bucketURN)))
			Expect(cli.commands).To(HaveExactElements("install", "refresh"))
		})

		It("only reports it in a recovery", func(ctx context.Context) {
			ask(v1.PurposeRecover, v1.OperationRefresh)
			Expect(expectEnd(ctx, "", "inspected").PendingOperations).To(HaveLen(1))
		})

		It("imports the resource that the user names, and goes on", func(ctx context.Context) {
			request.Resolution = &v1.Resolution{Import: map[string]string{bucketURN: "b-7"}}
			Expect(expectEnd(ctx, "", "touched inspected")).To(And(HaveField("PendingOperations", BeEmpty()), HaveField("Changes", Not(HaveKey("create")))))
			Expect(cli.commands).To(HaveExactElements("install", "refresh", "import b-7", "preview", "refresh", "up"))
			Expect(cli.state.Pending).To(BeEmpty())
		})

		It("imports nothing that the update would replace, unless the answer allows that", func(ctx context.Context) {
			cli.replaces, request.Resolution = []string{"b-7"}, &v1.Resolution{Import: map[string]string{bucketURN: "b-7"}}
			result := expectEnd(ctx, v1.ReasonPendingOperations, "inspected final")
			Expect(result.Message).To(And(ContainSubstring("replace "+bucketURN+" (ID b-7)"), ContainSubstring("--allow-delete")))
			Expect(result.PendingOperations).To(ConsistOf(HaveField("Type", v1.PendingCreate)))
			Expect(cli.state.Resources).To(BeEmpty())
			newPod()
			request.Resolution.AllowDelete = true
			Expect(expectEnd(ctx, "", "touched inspected").Changes).To(HaveKey("replace"))
		})

		It("checks the answer in a refresh too, which would otherwise leave the replacement to the next update", func(ctx context.Context) {
			cli.replaces, request.Resolution = []string{"b-7"}, &v1.Resolution{Import: map[string]string{bucketURN: "b-7"}}
			ask(v1.PurposeApply, v1.OperationRefresh)
			expectEnd(ctx, v1.ReasonPendingOperations, "inspected final")
			Expect(cli.commands).To(HaveExactElements("install", "refresh", "import b-7", "preview", "state delete "+bucketURN))
		})

		Describe("and another", func() {
			const queueURN = "urn:pulumi:dev::shop::cloud:index:Queue::jobs"
			BeforeEach(func() {
				queue := bucket()
				queue.URN = queueURN
				cli.state.Pending = append(cli.state.Pending, pulumi.PendingOperation{Resource: queue, Type: v1.PendingCreate})
				request.Resolution = &v1.Resolution{Import: map[string]string{bucketURN: "b-7", queueURN: "wrong"}}
			})
			failSecond := func(err error) {
				cli.onImport = func(id string) error { return map[string]error{"wrong": err}[id] }
			}

			It("takes the first import back if the second fails", func(ctx context.Context) {
				failSecond(exited("import", "the resource does not exist"))
				Expect(expectEnd(ctx, v1.ReasonPendingOperations, "inspected").PendingOperations).To(HaveLen(2))
				Expect(cli.state.Resources).To(BeEmpty())
			})

			It("leaves that to the next run if it is killed, so that a discard then counts", func(ctx context.Context) {
				failSecond(killed(ctx, "import"))
				request.Pending = expectEnd(ctx, v1.ReasonKilled, "unclean inspected").PendingOperations
				Expect(cli.state.Resources).To(HaveKey(bucketURN))
				newPod()
				request.Resolution = &v1.Resolution{Discard: []string{bucketURN, queueURN}}
				Expect(expectEnd(ctx, "", "touched inspected").Changes).To(HaveKey("create"))
			})

			It("notes each import in the logbook beforehand, in case the pod is killed", func(ctx context.Context) {
				cli.onImport = func(string) error {
					Expect(protocol.ReadLogbook(&store.cm).Unread).To(ContainElement(v1.PendingOperation{URN: bucketURN, Type: "imported", Unlisted: true}))
					return nil
				}
				cli.midStep = func(context.Context, string) error {
					Expect(protocol.ReadLogbook(&store.cm).Unread).To(BeEmpty())
					return exited("up", "update failed")
				}
				cli.replaces, request.Resolution.AllowDelete = []string{"b-7"}, true
				expectEnd(ctx, v1.ReasonUpdateFailed, "touched inspected")
			})
		})
	})

	DescribeTable("that finds a lock",
		func(ctx context.Context, holder, reason, flags string, commands []string) {
			cli.lockedBy, request.DeadRuns = holder, make([]v1.DeadRun, 1)
			request.DeadRuns[0].Pod, request.DeadRuns[0].Hostname = "shop-1-abcde", "shop-1-abcde"
			expectEnd(ctx, reason, flags)
			Expect(cli.commands).To(Equal(commands))
		},
		Entry("removes that of a dead run", "shop-1-abcde", "", "touched inspected", []string{"install", "cancel", "up"}),
		Entry("leaves that of a stranger", "laptop", v1.ReasonUpdateConflict, "inspected", []string{"install"}),
	)

	DescribeTable("in a second pod runs nothing, and ends as the first pod did",
		func(ctx context.Context, first protocol.Result, end OmegaMatcher) {
			first.Header = protocol.Current
			protocol.WriteClaim(&store.cm, v1.Claim{Holder: v1.Holder{Pod: "shop-2-first"}})
			protocol.WriteReport(&store.cm, protocol.Report{Result: &first})
			before := store.cm.DeepCopy()
			Expect(start(ctx)).To(end)
			Expect(cli.commands).To(BeEmpty())
			Expect(&store.cm).To(Equal(before))
		},
		Entry("in success", protocol.Result{Outcome: v1.OutcomeSucceeded}, Succeed()),
		Entry("in failure", protocol.Result{Outcome: v1.OutcomeFailed, Message: "no quota"}, MatchError("no quota")),
	)

	DescribeTable("that finds no stack",
		func(ctx context.Context, setUp func(), reason, flags string, created bool) {
			cli.state = nil
			setUp()
			expectEnd(ctx, reason, flags)
			Expect(cli.state != nil).To(Equal(created))
		},
		Entry("creates it for an update", func() {}, "", "touched inspected", true),
		Entry("fails if it may not create it", func() { request.CreateStack = false }, v1.ReasonWorkspaceFailed, "final", false),
		Entry("fails in a drift check", func() { ask(v1.PurposeDriftCheck, v1.OperationRefresh) }, v1.ReasonWorkspaceFailed, "final", false),
		Entry("fails in the preview of a pull request",
			func() { ask(v1.PurposePullRequest, v1.OperationUp) }, v1.ReasonWorkspaceFailed, "final", false),
		Entry("has nothing to recover", func() { ask(v1.PurposeRecover, v1.OperationRefresh) }, "", "", false),
		Entry("has nothing to destroy if it was empty", func() {
			askForDestroyOfDeleted(v1.PurposeFinalize)
			request.Target.State.Empty = true
		}, "", "inspected", false),
		Entry("still asks about a create that no state lists", func() {
			askForDestroyOfDeleted(v1.PurposeFinalize)
			request.Target.State.Empty = true
			request.Pending = []v1.PendingOperation{{URN: bucketURN, Type: v1.PendingCreate, Unlisted: true}}
		}, v1.ReasonPendingOperations, "inspected final", false),
	)

	seen := func(contents protocol.Contents, identity string) *protocol.SeenState {
		return &protocol.SeenState{Contents: contents, Identity: identity}
	}
	remember := func() { request.States = []v1.State{{ID: stateID, Identity: identity}} }

	Describe("looks at its state", func() {
		for _, kind := range protocol.Kinds {
			DescribeTable(fmt.Sprintf("and changes nothing in a run of the kind %q", kind.Name),
				func(ctx context.Context, found *pulumi.State, before *protocol.SeenState, says string) {
					remember()
					ask(kind.Purpose, append(slices.Clone(kind.Operations), v1.OperationUp)[0])
					if kind.Name == protocol.KindFinalize {
						askForDestroyOfDeleted(kind.Purpose)
						request.Target.State.Identity = identity
					}
					Expect(request.Kind()).To(Equal(kind))
					cli.state, request.ExpectNewStack, p.env[envBackend] = found, true, "s3://user:open-sesame@states"
					result := expectEnd(ctx, v1.ReasonStateMissing, "final")
					Expect(result.Before).To(Equal(before))
					Expect(result.Message).To(And(ContainSubstring("stack dev of project shop in s3://states "), ContainSubstring(says)))
					Expect(cli.commands).To(Or(BeEmpty(), HaveExactElements("install")))
					Expect(store.secrets).To(HaveEach(HaveField("Data", BeEmpty())))
				},
				Entry("if it is missing", nil, seen(protocol.NoStack, ""), "is not found"),
				Entry("if it is another", &pulumi.State{Identity: otherIdentity, Resources: map[string]*pulumi.Resource{bucketURN: bucket()}},
					seen(protocol.HasResources, otherIdentity), otherIdentity),
			)
		}

		past := func(kind string, afterCreation time.Duration, agent string) pulumi.PastUpdate {
			created, _ := time.Parse(time.RFC3339Nano, identity)
			update := pulumi.PastUpdate{Kind: kind, Started: created.Add(afterCreation)}
			update.Environment.Agent = agent
			return update
		}
		DescribeTable("and, if that is empty, at its history", func(ctx context.Context, reason string, history ...pulumi.PastUpdate) {
			remember()
			cli.history = history
			expectEnd(ctx, reason, map[string]string{"": "touched inspected", v1.ReasonStateMissing: "final"}[reason])
		},
			Entry("which shows a destroy by hand", "", past("refresh", 2*time.Hour, ""), past("destroy", time.Hour, ""), past("update", 0, "")),
			Entry("which shows one after a move and a run of the Stack", "",
				past("destroy", 2*time.Hour, ""), past("update", time.Hour, "stackjob/dev (pod shop-1-abcde)")),
			Entry("which a new stack lacks", v1.ReasonStateMissing),
			Entry("which is of a new stack that someone has used and destroyed", v1.ReasonStateMissing,
				past("destroy", 2*time.Hour, ""), past("update", time.Hour, "stackjob/dev (pod other-1-abcde)")),
			Entry("which has no destroy, as after the import of an empty state", v1.ReasonStateMissing, past("update", 0, "")),
		)

		DescribeTable("and creates nothing with a file backend that goes with the pod", func(ctx context.Context, dir, reason string) {
			request.Mounts = []protocol.Mount{{Path: "/state", Lasts: true}, {Path: "/state/scratch"}, {Path: protocol.ShareDir}}
			write("/state/scratch/file", "")
			Expect(os.Symlink(p.root.path("/state"), p.root.path("/link"))).To(Succeed())
			if filepath.IsAbs(dir) {
				dir = p.root.path(dir)
			}
			delete(p.env, envBackend)
			write(protocol.WorkspaceDir+"/Pulumi.yaml", "{name: shop, runtime: nodejs, backend: {url: 'file://"+dir+"'}}")
			expectEnd(ctx, reason, map[string]string{"": "touched inspected", v1.ReasonSpecInvalid: "final"}[reason])
		},
			Entry("in the project", ".", v1.ReasonSpecInvalid),
			Entry("in the home", "~", v1.ReasonSpecInvalid),
			Entry("beside a lasting volume", "/states", v1.ReasonSpecInvalid),
			Entry("on a scratch volume inside one", "/state/scratch/new", v1.ReasonSpecInvalid),
			Entry("unless it is on a lasting volume", "/state", ""),
			Entry("unless a link leads to one", "/link/new?metadata=skip", ""),
		)

		It("and takes an error for no answer", func(ctx context.Context) {
			remember()
			cli.readable = func() bool { return false }
			Expect(expectEnd(ctx, v1.ReasonWorkspaceFailed, "").Before).To(BeNil())
		})

		It("and misses it if the directory of its file backend has gone", func(ctx context.Context) {
			dir, root := p.root.path("/volume/state"), p.root
			request.Mounts = []protocol.Mount{{Path: "/volume", Lasts: true}}
			p.env[envBackend], cli.readable = "file://"+dir, func() bool { return false }
			expectEnd(ctx, v1.ReasonWorkspaceFailed, "")
			newPod()
			p.root = root
			p.env[envBackend], cli.readable = "file://"+dir, func() bool { return false }
			request.States = []v1.State{{ID: protocol.StateID("file://"+dir, "shop", "dev"), Identity: identity}}
			Expect(expectEnd(ctx, v1.ReasonStateMissing, "final").Before).To(Equal(seen(protocol.NoStack, "")))
		})

		It("after a new Stack's first update, and before each later one", func(ctx context.Context) {
			cli.state, request.ExpectNewStack = nil, true
			Expect(expectEnd(ctx, "", "touched inspected")).To(And(
				HaveField("Before", seen(protocol.NoStack, "")), HaveField("After", seen(protocol.HasResources, identity))))
			Expect(cli.exports).To(Equal(1))
			remember()
			newPod()
			Expect(expectEnd(ctx, "", "touched inspected")).To(And(HaveField("Before", seen(protocol.HasResources, identity)), HaveField("After", BeNil())))
			Expect(cli.exports).To(Equal(2))
		})

		It("after a destroy", func(ctx context.Context) {
			askForDestroyOfDeleted(v1.PurposeFinalize)
			cli.state = deployedState()
			Expect(expectEnd(ctx, "", "touched inspected").After).To(Equal(seen(protocol.NoResources, "")))
		})

		It("in vain after a first update, which still counts", func(ctx context.Context) {
			cli.readable = func() bool { return cli.exports == 1 }
			Expect(expectEnd(ctx, "", "touched inspected").After).To(BeNil())
		})

		It("in vain after a failure, and then does not know what is pending", func(ctx context.Context) {
			cli.readable = func() bool { return cli.exports == 1 }
			cli.midStep = func(_ context.Context, command string) error { return exited(command, "update failed") }
			Expect(expectEnd(ctx, v1.ReasonUpdateFailed, "touched").After).To(BeNil())
		})

		It("and destroys nothing from a stale copy", func(ctx context.Context) {
			askForDestroyOfDeleted(v1.PurposeFinalize)
			cli.state, request.Target.State.MayBeCopyOf, request.Options.Remove = deployedState(), []string{identity}, true
			expectEnd(ctx, "", "")
			Expect(cli.commands).To(BeEmpty())
			Expect(store.cm.Data[protocol.KeyLog]).To(ContainSubstring("stale copy"))
		})

		It("and creates the stack that a killed first update did not get to, and retains its settings in advance", func(ctx context.Context) {
			cli.state, request.States, request.DeadRuns = nil, []v1.State{{ID: stateID}}, []v1.DeadRun{{StateID: stateID}}
			cli.midStep = func(ctx context.Context, command string) error {
				Expect(store.secrets["retained"].Data).To(HaveKey(stateID))
				return killed(ctx, command)
			}
			expectEnd(ctx, v1.ReasonKilled, "touched unclean")
			newPod()
			cli.state = nil
			expectEnd(ctx, v1.ReasonStateMissing, "final")
		})
	})

	Describe("without a backend", func() {
		const cloud = "https://api.pulumi.com"
		unnamed := protocol.StateID("", "shop", "dev")
		var installed error
		BeforeEach(func() {
			installed, p.env[envBackend], p.env["PULUMI_HOME"] = nil, "", p.root.path("/home")
			cli.onInstall = func() error {
				write("/home/credentials.json", `{"current": "`+cloud+`"}`)
				return installed
			}
		})

		It("keeps to one name for it when the CLI logs in", func(ctx context.Context) {
			expectEnd(ctx, "", "touched inspected")
			Expect(protocol.ReadLogbook(&store.cm).Claim.State).To(And(HaveField("ID", unnamed), HaveField("Backend", "")))
			Expect(protocol.Unpack[protocol.RetainedFiles](store.secrets["retained"].Data[unnamed])).To(HaveField("Backend", ""))
		})

		DescribeTable("destroys what the first release stored",
			func(ctx context.Context, id string, retained bool, change func(), aimedAt string) {
				askForDestroyOfDeleted(v1.PurposeFinalize)
				cli.state, request.Target.State.ID, request.Target.State.Backend = deployedState(), id, cloud
				if retained {
					packed, err := protocol.Pack(protocol.RetainedFiles{Header: protocol.Current, Backend: cloud, Project: []byte("name: shop\nruntime: nodejs\n")})
					Expect(err).NotTo(HaveOccurred())
					request.Target.Retained = packed
				}
				change()
				expectEnd(ctx, "", "touched inspected")
				Expect(cli.commands).To(ContainElement("destroy"))
				Expect(cli.env[envBackend]).To(Equal(aimedAt))
				Expect(protocol.ReadLogbook(&store.cm).Claim.State.ID).To(Equal(id))
			},
			Entry("under no name", unnamed, true, func() {}, ""),
			Entry("under no name, after a failed install", unnamed, true, func() {
				installed, request.Options.RunProgram = exited("install", "no network"), true
			}, ""),
			Entry("under no name, once the spec has another backend", unnamed, true, func() { p.env[envBackend] = backend }, cloud),
			Entry("the same, without retained files", unnamed, false, func() { p.env[envBackend] = backend }, cloud),
			Entry("under the URL", protocol.StateID(cloud, "shop", "dev"), true, func() {}, cloud),
		)
	})

	Describe("after a change of the secrets provider", func() {
		const (
			oldSalt, oldKey = "encryptionsalt: old\n", "secretsprovider: awskms://old\nencryptedkey: old\n"
			secure          = "config: {shop:token: {secure: AAAA}, shop:size: large}\n"
		)
		newSalt, newKey := protocol.Encryption{Salt: "new"}, protocol.Encryption{Provider: "awskms://new", EncryptedKey: "newer"}
		settings := func() string {
			content, err := os.ReadFile(filepath.Join(cli.dir, "Pulumi.dev.yaml"))
			Expect(err).NotTo(HaveOccurred())
			return string(content)
		}
		BeforeEach(func() {
			cli.state, cli.keyIsGone = deployedState(), true
			cli.state.HasSecretsProvider, cli.state.Encryption = true, newSalt
		})

		DescribeTable("destroys with the state's key, and without the values of the former",
			func(ctx context.Context, former string, now protocol.Encryption, change func(), key OmegaMatcher) {
				askForDestroyOfDeleted(v1.PurposeFinalize)
				packed, err := protocol.Pack(protocol.RetainedFiles{
					Header: protocol.Current, Backend: backend, Project: []byte("name: shop\nruntime: nodejs\n"), Settings: []byte(former + secure),
				})
				Expect(err).NotTo(HaveOccurred())
				request.Target.Retained, cli.state.Encryption = packed, now
				change()
				expectEnd(ctx, "", "touched inspected")
				Expect(settings()).To(And(key, ContainSubstring("large"), Not(ContainSubstring("old")), Not(ContainSubstring("secure"))))
				Expect(store.cm.Data[protocol.KeyLog]).To(ContainSubstring("goes without shop:token"))
			},
			Entry("a passphrase", oldSalt, newSalt, func() {}, ContainSubstring("encryptionsalt: new")),
			Entry("without the source", oldSalt, newSalt, func() { write(sourceGoneFile, "") }, ContainSubstring("encryptionsalt: new")),
			Entry("with the program", oldSalt, newSalt, func() { request.Options.RunProgram = true }, ContainSubstring("encryptionsalt: new")),
			Entry("a KMS key", oldKey, newKey, func() { cli.keyIsGone = false }, ContainSubstring("awskms://new")),
			Entry("from Pulumi Cloud's key", "", newKey, func() {}, ContainSubstring("awskms://new")),
			Entry("to Pulumi Cloud's key", oldSalt, protocol.Encryption{}, func() {}, Not(ContainSubstring("encryptionsalt"))),
		)

		DescribeTable("updates",
			func(ctx context.Context, checkedIn string, change func(), key string) {
				write(protocol.WorkspaceDir+"/Pulumi.dev.yaml", checkedIn)
				change()
				expectEnd(ctx, "", "touched inspected")
				Expect(settings()).To(ContainSubstring(key))
			},
			Entry("with the state's key if the source has none", "{}", func() {}, "encryptionsalt: new"),
			Entry("or one that does not open", oldSalt, func() {}, "encryptionsalt: new"),
			Entry("also if the Stack gives the secure values anew", oldSalt+secure, func() {
				request.Config = []protocol.ConfigItem{{Key: "token", Value: []byte("open-sesame"), Secret: true}}
			}, "encryptionsalt: new"),
			Entry("with the source's key if that opens", oldKey+secure, func() { cli.keyIsGone = false }, "awskms://old"),
		)

		It("does not update without a secure value of the source", func(ctx context.Context) {
			write(protocol.WorkspaceDir+"/Pulumi.dev.yaml", oldSalt+secure)
			Expect(expectEnd(ctx, v1.ReasonWorkspaceFailed, "").Message).To(And(ContainSubstring("shop:token"), ContainSubstring("commit the file")))
		})

		It("plans anew, since the former key has encrypted the plan", func(ctx context.Context) {
			ask(v1.PurposePlan, v1.OperationUp)
			delete(cli.state.Resources, bucketURN)
			planned := expectEnd(ctx, "", "")
			ask(v1.PurposeApply, v1.OperationUp)
			request.Plan, cli.state.Encryption = &v1.Plan{Run: "shop-2", Digest: planned.PlanDigest, Parts: 1, Changes: planned.Changes}, newKey
			newPod()
			expectEnd(ctx, v1.ReasonPlanChanged, "")
		})
	})
})
