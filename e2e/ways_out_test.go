package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/ledger"
)

// asking lists the commands that want a confirmation.
var asking = []string{"abandon", "accept-state", "override", "refresh", "teardown", "unlock"}

// printed waits until `stackjob status` shows a reason, and returns the command line that it prints, of which the pattern is the start.
func (w *world) printed(stack, reason, pattern string) string {
	GinkgoHelper()
	w.until(&v1.StackList{}, stack, func() error { // the CLI is too costly to poll for the whole of a run
		if seen, err := find[v1.Stack](w, stack); err != nil || !strings.Contains(string(value(json.Marshal(seen.Status))), `"reason":"`+reason+`"`) {
			return errors.Join(err, plainError("the Stack "+stack+" does not have the reason "+reason+": "+message(seen)))
		}
		return nil
	})
	var status string
	command := regexp.MustCompile(`(?m)\b(` + pattern + `.*?)(?: +# .*)?$`)
	Eventually(w.ctx, func() string {
		status = exitsWith(0, startAsUser(w.ctx, nil, cluster.Binary(), "status", stack, "-n", w.Name))
		return status
	}).Should(And(MatchRegexp(`(?m)^(Reason: +|Last run: .* with )`+reason+`$`), MatchRegexp(command.String())))
	return command.FindStringSubmatch(status)[1]
}

// follow runs that command line. An edit is the script with which sed stands in for the editor of `kubectl edit`.
func (w *world) follow(stack, reason, pattern string, edit ...string) string {
	GinkgoHelper()
	return w.typeIn(w.printed(stack, reason, pattern), edit...)
}

func (w *world) typeIn(line string, edit ...string) string {
	GinkgoHelper()
	if words := strings.Fields(line); words[0] == "stackjob" && slices.Contains(asking, words[1]) {
		line += " --yes"
	}
	script := `stackjob() { "$0" "$@"; }; export KUBE_EDITOR="sed -i '$1'"; ` + line
	return exitsWith(0, startAsUser(w.ctx, nil, "sh", "-c", script, cluster.Binary(), strings.Join(edit, ";")))
}

// The reasons that take more to bring about are followed in the specs of their own subjects.
var _ = Describe("what status prints leads out of", func() {
	const editIt, retryIt = "kubectl edit stack", "stackjob retry"

	DescribeTable("a mistake in the spec", func(ctx context.Context, reason string, mistake func(*v1.Stack), correction string) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), mistake)
		w.follow("app", reason, editIt, correction)
		w.ready("app")
		Expect(w.effects()).To(HaveExactElements("create a"))
	},
		Entry(v1.ReasonSpecInvalid, specTimeout, v1.ReasonSpecInvalid,
			func(s *v1.Stack) { s.Spec.EnvSecrets = []string{"misspelt"} }, "s/- misspelt/- passphrase/"),
		Entry(v1.ReasonSourceUnavailable, specTimeout, v1.ReasonSourceUnavailable,
			func(s *v1.Stack) { s.Spec.ProgramRef.Name = "misspelt" }, "s/name: misspelt/name: app/"),
		Entry(v1.ReasonPodCannotStart, specTimeout, v1.ReasonPodCannotStart,
			func(s *v1.Stack) { s.Spec.ServiceAccountName = "misspelt" }, "/serviceAccountName: misspelt/d"),
		Entry(v1.ReasonPrerequisiteCycle, specTimeout, v1.ReasonPrerequisiteCycle, withPrerequisiteStacks("app"), "/^  prerequisites:/,+1d"),
		Entry(v1.ReasonWorkspaceFailed, specTimeout, v1.ReasonWorkspaceFailed,
			func(s *v1.Stack) { s.Spec.UseLocalStackOnly = true }, "/useLocalStackOnly: true/d"),
	)

	It(v1.ReasonVersionTooLow, specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), w.wrapCLI(oldCLI, harness.StateDir))
		w.follow("app", v1.ReasonVersionTooLow, editIt, "s|value: /recorder:|value: |")
		w.ready("app")
	})

	It("each failure of an update that a retry ends", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"))
		w.ready("app")
		for reason, mishap := range map[string]func(){
			v1.ReasonUpdateFailed:    func() { must(w.Ledger.FailTimes(ctx, 1, ledger.Update, "a", "throttled")) },
			v1.ReasonKilled:          func() { w.crashIn(ledger.Update, "a", ledger.KillCLI) },
			v1.ReasonProviderCrashed: func() { w.crashIn(ledger.Update, "a", ledger.ProviderExits) },
		} {
			mishap()
			w.setProgram("app", fixture.Items(reason, "a"))
			w.follow("app", reason, retryIt)
			w.ready("app")
			Expect(w.cloud()).To(ConsistOf("a=" + reason))
		}
	})

	It(v1.ReasonPreviewFailed, specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		must(w.Ledger.Fail(ctx, ledger.Check, "a", "no such region"))
		w.deploy("app", fixture.Items("one", "a"), func(s *v1.Stack) { s.Spec.Preview = true })
		Expect(w.follow("app", v1.ReasonPreviewFailed, "stackjob logs app app-")).To(ContainSubstring("no such region"))
		retry := w.printed("app", v1.ReasonPreviewFailed, retryIt)
		must(w.Ledger.Clear(ctx, ledger.Check, "a"))
		w.typeIn(retry)
		w.ready("app")
	})

	It(v1.ReasonRefreshChanges, specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), func(s *v1.Stack) { s.Spec.Refresh, s.Spec.ExpectNoRefreshChanges = true, true })
		w.ready("app")
		value(w.Ledger.Set(ctx, "a", "tampered"))
		w.request("app")
		retry := w.printed("app", v1.ReasonRefreshChanges, retryIt)
		w.typeIn(w.printed("app", v1.ReasonRefreshChanges, "stackjob refresh") + " --wait")
		w.typeIn(retry)
		w.ready("app")
		Expect(w.cloud()).To(ConsistOf("a=one"))
	})

	It(v1.ReasonJobSuspended, specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), func(s *v1.Stack) { s.Spec.ServiceAccountName = "late" })
		w.stalled("app", v1.ReasonPodCannotStart)
		w.kubectl("patch", "job", w.currentRun("app"), "-p", `{"spec":{"suspend":true}}`)
		w.create(&corev1.ServiceAccount{ObjectMeta: named("late")})
		w.follow("app", v1.ReasonJobSuspended, "kubectl patch job")
		Expect(w.ready("app").Status.Sequence).To(BeEquivalentTo(1))
	})

	It(v1.ReasonPaused+" and "+v1.ReasonQueued, Serial, specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		set := func(ctx context.Context, variables ...string) {
			operatorKubectl(ctx, append([]string{"set", "env", operatorDeployment}, variables...)...)
			startOperator(ctx)
		}
		DeferCleanup(func(ctx context.Context) { set(ctx, "STACKJOB_PAUSED-", "STACKJOB_MAX_CONCURRENT_RUNS-") })
		set(ctx, "STACKJOB_PAUSED=true", "STACKJOB_MAX_CONCURRENT_RUNS=1")
		Eventually(ctx, operatorPods).WithArguments().Should(HaveLen(1))
		w.hold(ledger.Create, "first")
		w.deploy("first", fixture.Items("one", "first"))
		w.follow("first", v1.ReasonPaused, fmt.Sprintf("kubectl -n %s set env", harness.OperatorNamespace))
		w.started(ledger.Create, "first")

		w.deploy("second", fixture.Items("one", "second"))
		wait := w.printed("second", v1.ReasonQueued, "stackjob wait")
		w.release(ledger.Create, "first")
		Expect(w.typeIn(wait)).To(HavePrefix("Stack second succeeded"))
	})
})
