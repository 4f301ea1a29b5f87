package pulumi

import (
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/blang/semver"
	"github.com/onsi/ginkgo/v2" // it has a Report too
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

func TestPulumi(t *testing.T) {
	RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "pulumi")
}

// fakePulumi stands in for the CLI. It notes its arguments and each SIGINT, and runs the script,
// which can wait for a file and write events.
const fakePulumi = `#!/bin/sh
echo "$*" > args
while [ $# -gt 0 ]; do [ "$1" = --event-log ] && events=$2; shift; done
trap 'echo INT >> signals' INT
trap 'echo TERM >> signals' TERM
: > signals
await() { until [ -e "$1" ] || [ ! -e args ]; do sleep 0.02; done; }
event() { echo "$1" > "$events"; }
: > started
`

var _ = ginkgo.Describe("The CLI", func() {
	var (
		cli *CLI
		log *runlog.Tail
	)
	install := func(script string) {
		dir := ginkgo.GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "pulumi"), []byte(fakePulumi+script), 0o700)).To(Succeed())
		ginkgo.GinkgoT().Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
		log = runlog.NewTail(1 << 10)
		cli = &CLI{Scratch: dir, Log: log, Secrets: &mask.Set{}, Agent: "test"}
		cli.Aim(dir, "dev", map[string]string{"PATH": os.Getenv("PATH")})
	}
	file := func(name string) func() ([]byte, error) {
		return func() ([]byte, error) { return os.ReadFile(filepath.Join(cli.Dir, name)) }
	}
	touch := func(name string) { Expect(os.WriteFile(filepath.Join(cli.Dir, name), nil, 0o600)).To(Succeed()) }
	// cancelled starts an operation, and cancels it once the CLI is running.
	cancelled := func(operation v1.Operation) <-chan error {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		ended := make(chan error, 1)
		go func() {
			_, err := cli.Do(ctx, Operation{Type: operation})
			ended <- err
		}()
		Eventually(file("started"), time.Minute).Should(BeEmpty())
		return ended
	}

	ginkgo.DescribeTable("gets one SIGINT once its engine runs, and then all the time that it takes",
		func(operation v1.Operation, patience time.Duration) {
			install(`await locked; event '{"preludeEvent":{}}'; await finished; echo 'error: update canceled' >&2; exit 255`)
			ended := cancelled(operation)
			Consistently(file("signals")).Should(BeEmpty(), "a signal before the handler is in place would leave the lock")
			touch("locked")
			Eventually(file("signals"), time.Minute).Should(BeEquivalentTo("INT\n"))
			Consistently(ended, patience).ShouldNot(Receive())
			touch("finished")
			Eventually(ended, time.Minute).Should(Receive(And(HaveField("Killed", false), MatchError(ContainSubstring("update canceled")))))
			Expect(file("signals")()).To(BeEquivalentTo("INT\n"))
		},
		ginkgo.Entry("in an update, beyond the ten seconds after which the SDK would kill it", v1.OperationUp, 11*time.Second),
		ginkgo.Entry("in a destroy", v1.OperationDestroy, 200*time.Millisecond),
		ginkgo.Entry("in a refresh", v1.OperationRefresh, 200*time.Millisecond),
	)

	ginkgo.It("is killed at once in a preview, which holds nothing", func() {
		install("await never")
		Eventually(cancelled(v1.OperationPreview), 15*time.Second).Should(Receive(HaveField("Killed", true)))
	})

	ginkgo.It("is not started for an operation that is already cancelled", func(ctx context.Context) {
		install("")
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		_, err := cli.Do(ctx, Operation{Type: v1.OperationUp})
		Expect(err).To(MatchError(context.Canceled))
		Expect(file("args")()).Error().To(MatchError(os.ErrNotExist))
	})

	ginkgo.DescribeTable("has cleaned nothing up",
		func(ctx context.Context, script string) {
			install(script)
			_, err := cli.Do(ctx, Operation{Type: v1.OperationUp})
			Expect(err).To(HaveField("Killed", true))
		},
		ginkgo.Entry("after a SIGKILL", "kill -9 $$"),
		ginkgo.Entry("after a panic", `printf 'panic: no\n\ngoroutine 1 [running]:\n' >&2; exit 2`),
	)

	ginkgo.It("reports its steps and its link, and logs no secret", func(ctx context.Context) {
		install(`echo 'View Live: https://cloud.example/1'; echo 'the key is sesame'; event '` + createEvent + `'`)
		cli.Secrets.Add("sesame")
		Expect(cli.Do(ctx, Operation{Type: v1.OperationUp, Options: protocol.Options{Refresh: true}})).To(And(
			HaveField("Touched", true), HaveField("Permalink", "https://cloud.example/1"), HaveField("Steps", ConsistOf(HaveField("Op", "create"))),
		))
		Expect(log.String()).To(ContainSubstring("the key is [secret]"))
		Expect(file("args")()).To(And(HavePrefix("up "), ContainSubstring(" --refresh --non-interactive")))
	})

	ginkgo.Describe("gets these arguments", func() {
		const (
			plain   = " --non-interactive --color never"
			engine  = " --stack dev --event-log DIR/events --exec-agent test --exec-kind auto.local --diff"
			common  = " --message hi --parallel 3"
			targets = " --target a --target b"
		)
		all := protocol.Options{
			Message: "hi", Parallel: 3, Targets: []string{"a", "b"}, TargetDependents: true, Replace: []string{"c"},
			Refresh: true, ExpectNoChanges: true, ContinueOnError: true, RunProgram: true, Remove: true,
		}
		ginkgo.BeforeEach(func() { install("") })
		args := func() string {
			noted, err := file("args")()
			Expect(err).NotTo(HaveOccurred())
			return strings.ReplaceAll(strings.TrimSpace(string(noted)), cli.Dir, "DIR")
		}

		ginkgo.DescribeTable("for an operation",
			func(ctx context.Context, op Operation, want string) {
				Expect(cli.Do(ctx, op)).Error().NotTo(HaveOccurred())
				Expect(args()).To(Equal(want + plain))
			},
			ginkgo.Entry("a bare update", Operation{Type: v1.OperationUp}, "up --skip-preview --yes"+engine),
			ginkgo.Entry("a bare preview", Operation{Type: v1.OperationPreview}, "preview"+engine),
			ginkgo.Entry("an update that has just been previewed", Operation{Type: v1.OperationUp, Plan: "p", Previewed: &Report{}},
				"up --skip-preview --yes --plan p"+engine),
			ginkgo.Entry("an update that Pulumi is to check against its plan", Operation{Type: v1.OperationUp, Options: all, Plan: "p", PreviewFirst: true},
				"up --yes --continue-on-error --expect-no-changes"+common+" --plan p --replace c"+targets+" --target-dependents"+engine+" --refresh"),
			ginkgo.Entry("the dry run of an update", Operation{Type: v1.OperationUp, Options: all, Plan: "p", DryRun: true},
				"preview --expect-no-changes"+common+" --replace c --save-plan p"+targets+" --target-dependents"+engine+" --refresh"),
			ginkgo.Entry("a refresh", Operation{Type: v1.OperationRefresh, Options: all, ClearPendingCreates: true},
				"refresh --skip-preview --yes --clear-pending-creates --expect-no-changes"+common+" --run-program"+targets+engine),
			ginkgo.Entry("the dry run of a refresh", Operation{Type: v1.OperationRefresh, DryRun: true},
				"refresh --preview-only"+strings.Replace(engine, "auto.local", "auto.inline", 1)),
			ginkgo.Entry("a destroy", Operation{Type: v1.OperationDestroy, Options: all},
				"destroy --skip-preview --yes --continue-on-error"+common+" --run-program"+targets+" --target-dependents"+engine+" --refresh"),
			ginkgo.Entry("the dry run of a destroy", Operation{Type: v1.OperationDestroy, DryRun: true}, "destroy --preview-only"+engine),
		)

		ginkgo.It("for an import", func(ctx context.Context) {
			cli.LogLevel = 3
			op := v1.PendingOperation{URN: "urn:pulumi:dev::shop::a:b:C::db", Parent: "urn:pulumi:dev::shop::a:b:P::top", Provider: "aws"}
			Expect(cli.Import(ctx, op, "-1")).Error().NotTo(HaveOccurred())
			Expect(args()).To(Equal("import --skip-preview --yes --parent parent=" + op.Parent + " --provider provider=aws" + engine +
				" --logtostderr --verbose 3 --protect=false --generate-code=false" + plain + " -- a:b:C db -1"))
		})

		ginkgo.It("for the other commands", func(ctx context.Context) {
			Expect(cli.Install(ctx)).To(Succeed())
			Expect(args()).To(Equal("install" + plain))
			Expect(cli.RemoveLocks(ctx)).To(Succeed())
			Expect(args()).To(Equal("cancel --yes --stack dev" + plain))
			Expect(cli.Rename(ctx, "urn", "-name")).To(Succeed())
			Expect(args()).To(Equal("state rename --yes --stack dev" + plain + " -- urn -name"))
			Expect(cli.CreateStack(ctx, "awskms://key")).To(Succeed())
			Expect(args()).To(Equal("stack init --stack dev --secrets-provider awskms://key" + plain))
		})
	})

	ginkgo.DescribeTable("gets secrets, and none as an argument,",
		func(ctx context.Context, onBatch, input string, starts int) {
			install(`cat args >> starts; cat >> input; printf %s "$PULUMI_OPTION_JSON" >> batches
if grep -q set-all args; then ` + onBatch + `; exit; fi
[ -e begun ] || printf 'encryptionsalt: fresh\nconfig:\n' > ciphertexts.yaml; : > begun
echo "  $(sed 's/.* //' args): {secure: single}" >> ciphertexts.yaml`)
			ciphertexts, key, err := cli.Encrypt(ctx, protocol.Encryption{}, [][]byte{[]byte("sesame\n"), {}, []byte("sesame\xff")})
			Expect(err).NotTo(HaveOccurred())
			Expect(ciphertexts).To(And(HaveLen(3), HaveEach(Or(Equal("single"), Equal("batched")))))
			Expect(key.Salt).To(Equal("fresh"))
			Expect(file("batches")()).To(HavePrefix(`{"stackjob:v0":{"secret":true,"value":"sesame\n"},"stackjob:v1":{"secret":true,"value":""}}`))
			Expect(file("input")()).To(BeEquivalentTo(input))
			Expect(file("starts")()).To(And(Not(ContainSubstring("sesame")), MatchRegexp(`^(config .*\n){%d}$`, starts)))
		},
		ginkgo.Entry("in a batch, apart from what JSON cannot hold",
			`: > begun; printf 'encryptionsalt: fresh\nconfig:\n  stackjob:v0: {secure: batched}\n  stackjob:v1: {secure: batched}\n' > ciphertexts.yaml`,
			"sesame\xff\n", 2),
		ginkgo.Entry("one by one if it ignores the batch", ":", "sesame\n\n\nsesame\xff\n", 4),
	)

	ginkgo.It("gets no batch that is too long for a variable", func() {
		third, whole := make([]byte, maxBatch/6/3-20), make([]byte, maxBatch) // JSON takes six bytes for a zero
		Expect(batches([][]byte{third, third, whole, third, third, third})).To(And(
			HaveLen(2), HaveEach(WithTransform(func(batch []string) int { return len(strings.Join(batch, ",")) }, BeNumerically("<=", maxBatch))),
			HaveEach(Not(ContainElement(ContainSubstring("stackjob:v2"))))))
	})

	ginkgo.DescribeTable("is asked for its version if it is a script",
		func(ctx context.Context, script string, outcome OmegaMatcher) {
			install(script)
			Expect(cli.Require(ctx, Oldest)).To(outcome)
		},
		ginkgo.Entry("and may be too old", "echo v3.113.3", MatchError(&TooOldError{Found: semver.MustParse("3.113.3"), Needed: Oldest})),
		ginkgo.Entry("also without a v", "echo 3.99.0", BeAssignableToTypeOf(&TooOldError{})),
		ginkgo.Entry("or just new enough", "echo v3.114.0; echo 'warning: there is a newer one' >&2", Succeed()),
		ginkgo.Entry("or name none", "echo", Succeed()),
		ginkgo.Entry("or be broken", "echo 'error: no such file' >&2; exit 1", MatchError("pulumi version: no such file")),
	)

	ginkgo.DescribeTable("shows in its binary how new it is at least",
		func(path, want string) {
			build, err := debug.ParseBuildInfo("path\t" + path + "\ndep\tgithub.com/pulumi/pulumi/sdk/v3\tv3.124.0\n=>\t../sdk\t(devel)\t\n")
			Expect(err).NotTo(HaveOccurred())
			Expect(minVersionOf(build).String()).To(Equal(want))
		},
		ginkgo.Entry("if it is a release", "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi", "3.124.0"),
		ginkgo.Entry("but not if it is a wrapper", "example.com/wrapper", "0.0.0"),
	)

	ginkgo.It("tells a missing stack from an empty one", func(ctx context.Context) {
		install(`echo "error: no stack named 'dev' found" >&2; exit 255`)
		_, err := cli.Export(ctx, false)
		Expect(err).To(MatchError(ErrNoStack))
	})

	ginkgo.DescribeTable("gives a state's identity in one form",
		func(ctx context.Context, created, identity string) {
			install(`echo '{"deployment":{"resources":[{"urn":"root","type":"pulumi:pulumi:Stack"` + created + `}]}}'`)
			Expect(cli.Export(ctx, false)).To(HaveField("Identity", identity))
		},
		ginkgo.Entry("from UTC", `,"created":"2030-01-01T00:00:00.12Z"`, "2030-01-01T00:00:00.12Z"),
		ginkgo.Entry("from another zone", `,"created":"2030-01-01T01:00:00.1200+01:00"`, "2030-01-01T00:00:00.12Z"),
		ginkgo.Entry("or none, if Pulumi noted no time", "", ""),
	)

	ginkgo.DescribeTable("is not believed that a state is empty",
		func(ctx context.Context, output string) {
			install("echo '" + output + "'")
			_, err := cli.Export(ctx, false)
			Expect(err).To(MatchError(ContainSubstring("cannot be read")))
		},
		ginkgo.Entry("if it prints nothing", ""), ginkgo.Entry("if it prints something else", `{"version":9}`),
		ginkgo.Entry("if it breaks off", `{"deployment":{"resources":[`),
	)
})
