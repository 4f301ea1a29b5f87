package e2e_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/e2e/testbed"
)

const strangersLock = ".pulumi/locks/organization/app/dev/stranger.json"

// lockAsStranger writes the lock that a CLI on that host took an hour ago.
func (w *world) lockAsStranger(area testbed.Area, hostname string) {
	GinkgoHelper()
	taken := time.Now().Add(-time.Hour).Format(time.RFC3339)
	lock := fmt.Appendf(nil, `{"pid":42,"username":"ops","hostname":%q,"timestamp":%q}`, hostname, taken)
	must(w.Testbed.Files(area).Write(w.ctx, strangersLock, lock))
}

var _ = Describe("a stack that someone else holds", func() {
	It("keeps a lock that shares only its hostname with a dead run, and then loses the dead run's", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.hold(ledger.Check, "a")
		w.deploy("app", fixture.Items("one", "a"), quickRetries, withPod(func(pod *corev1.PodSpec) { pod.Hostname = "shared" }))
		Expect(w.started(ledger.Check, "a")).To(Equal("shared"))
		w.lockAsStranger(testbed.State, "shared")
		w.crashIn(ledger.Check, "a", ledger.KillCLI)

		Expect(w.result(get[v1.Stack](w, "app").RunName(2))).To(And(
			HaveField("Reason", v1.ReasonUpdateConflict), HaveField("Message", ContainSubstring("ops@shared"))))
		Expect(w.lockFiles(testbed.State)).To(HaveLen(2))

		w.release(ledger.Check, "a")
		must(w.State.Remove(ctx, strangersLock))
		Expect(w.loggedBy(w.ready("app").Status.LastUpdate.Name)).To(ContainSubstring("removing the lock of shared"))
		Expect(w.effects()).To(HaveExactElements("create a"))
	})

	It("in Pulumi Cloud is retried, and never cancelled", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		service := w.Testbed.PulumiCloud()
		must(service.Conflict(ctx, 1))
		const program = "outputs: {found: {fn::invoke: {function: ledger:index:env, arguments: {name: FROM_ENVIRONMENT}, return: value}}}"
		w.deploy("app", program, quickRetries, func(stack *v1.Stack) {
			spec := &stack.Spec
			spec.Backend, spec.Stack, spec.SecretsProvider = service.Backend(), "acme/app/dev", "passphrase"
			spec.RetryOnUpdateConflict, spec.Environment = true, []string{"platform/shared"}
			spec.EnvRefs["PULUMI_ACCESS_TOKEN"] = fixture.Literal("any")
			spec.EnvRefs["PULUMI_CONSOLE_DOMAIN"] = fixture.Literal("console.invalid") // only printed
		})

		Expect(w.result(get[v1.Stack](w, "app").RunName(1))).To(And(
			HaveField("Reason", v1.ReasonUpdateConflict), HaveField("Message", ContainSubstring("Another update is currently in progress"))))
		status := w.ready("app").Status
		Expect(status.Sequence).To(BeEquivalentTo(2))
		record := value(service.Record(ctx))
		Expect(record.Requests).To(And(ContainElement(HaveSuffix("/complete")), Not(ContainElement(ContainSubstring("cancel")))))

		By("recording the permalink, and opening the Stack's environments")
		Expect(status.LastUpdate.Permalink).To(And(HavePrefix("http://console.invalid/"), HaveSuffix("/acme/app/dev/updates/7")))
		Expect(record.Environment).To(ContainSubstring("platform/shared"))
		Expect(get[corev1.Secret](w, "app-outputs").Data).To(HaveKeyWithValue("found", BeEquivalentTo(testbed.EnvironmentValue)))
	})
})
