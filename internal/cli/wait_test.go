package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

var _ = DescribeTable("A wait's outcome",
	func(g view.Goal, want view.Outcome, edits ...edit) {
		got, _ := g.Judge(newStack(), newStack(edits...))
		Expect(got).To(Equal(want))
	},
	Entry("is open for a new Stack", view.Goal{}, view.OutcomeOpen),
	Entry("is success", view.Goal{}, view.OutcomeSucceeded, succeeded("app-1")),
	Entry("is not the success of an earlier spec", view.Goal{}, view.OutcomeOpen, succeeded("app-1"), respecified),
	Entry("is not the success of an earlier request", view.Goal{}, view.OutcomeOpen, succeeded("app-1"), annotated(v1.AnnotationRequest, "b")),
	Entry("is not the success of a deleted Stack", view.Goal{}, view.OutcomeOpen, succeeded("app-1"), deleting),
	Entry("is not success when the deletion is wanted", view.Goal{Deleted: true}, view.OutcomeOpen, succeeded("app-1")),
	Entry("is failure", view.Goal{}, view.OutcomeFailed, failed("no")),
	Entry("is not the failure of an earlier request", view.Goal{}, view.OutcomeOpen, failed("no"), annotated(v1.AnnotationRequest, "b")),
	Entry("is open during a stall that may pass", view.Goal{}, view.OutcomeOpen, stalled(v1.ReasonSpecInvalid, "no Secret")),
	Entry("is open during such a stall of a deletion", view.Goal{}, view.OutcomeOpen, deleting, stalled(v1.ReasonSpecInvalid, "no Secret")),
	Entry("is failure when a destroy keeps failing", view.Goal{}, view.OutcomeFailed, deleting, stalled(v1.ReasonUpdateFailed, "no")),
	Entry("is open once that is abandoned", view.Goal{}, view.OutcomeOpen, deleting, stalled(v1.ReasonUpdateFailed, "no"), annotated(v1.AnnotationAbandon, "true")),
	Entry("is a plan", view.Goal{}, view.OutcomeAwaitingApproval, planned),
	Entry("is a plan despite an old approval", view.Goal{}, view.OutcomeAwaitingApproval, planned, annotated(v1.AnnotationApprove, "old")),
	Entry("is open once the plan is approved", view.Goal{}, view.OutcomeOpen, planned, annotated(v1.AnnotationApprove, "abc")),
	Entry("is open until the operator has seen a rejection", view.Goal{}, view.OutcomeOpen, planned, annotated(v1.AnnotationReject, "abc no")),
	Entry("is a rejected destroy", view.Goal{Deleted: true}, view.OutcomeRejected, deleting, rejected),
	Entry("is open through approval", view.Goal{ThroughApproval: true}, view.OutcomeOpen, planned),
	Entry("is failure for a lost run", view.Goal{}, view.OutcomeFailed, lost),
	Entry("is open once that is unlocked", view.Goal{}, view.OutcomeOpen, lost, annotated(v1.AnnotationUnlock, "app-1")),
	Entry("is that of a newer change", view.Goal{}, view.OutcomeSucceeded, respecified, succeeded("app-2")),
	Entry("is that of the pinned request", view.Goal{Request: "a"}, view.OutcomeSucceeded, annotated(v1.AnnotationRequest, "a"), succeeded("app-1")),
	Entry("is overtaken by another request", view.Goal{Request: "a"}, view.OutcomeOvertaken, annotated(v1.AnnotationRequest, "b"), succeeded("app-2")),
	Entry("is overtaken by another spec", view.Goal{Request: "a"}, view.OutcomeOvertaken, annotated(v1.AnnotationRequest, "a"), respecified),
	Entry("is overtaken by a namesake", view.Goal{}, view.OutcomeOvertaken, succeeded("app-1"), func(s *v1.Stack) { s.UID = "other" }),
)

var _ = Describe("wait", func() {
	It("follows a failed run and its retry, resource by resource", func(ctx context.Context) {
		w := newWorld(newStack(running("app-1")), results("app-1", v1.PurposeApply, v1.OutcomeFailed), podOf("app-1", containerEnded),
			results("app-2", v1.PurposeApply, v1.OutcomeSucceeded, bucketCreated), podOf("app-2", containerEnded))
		w.logs = []string{"noise\nstackjob: step create failed " + bucketURN + hostile + "\n", bucketCreated.LogLine()}
		wait := w.start(ctx, "wait", "stack/app")
		Eventually(w.watches).Should(Receive())
		w.change(ctx, observed(v1.ConditionReconciling, v1.ReasonRetrying, "Soon."+hostile))
		w.change(ctx, running("app-2"))
		w.change(ctx, succeeded("app-2"))

		stdout, stderr := wait.exits(exitSucceeded)
		Expect(stdout).To(Equal("Stack app succeeded: create 1.\n"))
		Expect(stderr).To(Equal(`app-1: up started
  + create  failed  aws:s3:Bucket logs
app-1: up failed: UpdateFailed
RetryingAfterFailure: Soon.
app-2: up started
  + create  done    aws:s3:Bucket logs
app-2: up succeeded: create 1
`))
	})

	It("outlasts a dropped watch and an outage, and says that it was overtaken", func(ctx context.Context) {
		w := newWorld(newStack())
		wait := w.start(ctx, "wait", "app", "-o", "json")
		var events watch.Interface
		Eventually(w.watches).Should(Receive(&events))
		w.outage.Store(new(errors.New("connection refused")))
		events.Stop()
		Eventually(wait.stderr).Should(gbytes.Say("Lost the API server"))
		w.change(ctx, respecified, failed("no"))
		w.outage.Store(nil)

		stdout, _ := wait.exits(exitFailed)
		var v verdictJSON
		Expect(json.Unmarshal([]byte(stdout), &v)).To(Succeed())
		Expect(v).To(And(HaveField("Outcome", view.OutcomeFailed), HaveField("Overtaken", true), HaveField("Generation", int64(2))))
	})

	It("gives up when it loses its rights", func(ctx context.Context) {
		w := newWorld(newStack())
		wait := w.start(ctx, "wait", "app")
		var events watch.Interface
		Eventually(w.watches).Should(Receive(&events))
		w.outage.Store(new(error(apierrors.NewUnauthorized("the token has expired"))))
		events.Stop()
		_, stderr := wait.exits(exitError)
		Expect(stderr).To(ContainSubstring("the token has expired"))
	})

	It("succeeds when a deleted Stack goes, but not when one goes that was to be updated", func(ctx context.Context) {
		w := newWorld(newStack(deleting))
		wait := w.start(ctx, "wait", "app")
		Eventually(w.watches).Should(Receive())
		w.change(ctx, func(s *v1.Stack) { s.Finalizers = nil })
		stdout, _ := wait.exits(exitSucceeded)
		Expect(stdout).To(Equal("Stack app is gone.\n"))

		Expect(w.Create(ctx, newStack())).To(Succeed())
		wait = w.start(ctx, "wait", "app")
		Eventually(w.watches).Should(Receive())
		Expect(w.Delete(ctx, w.stack(ctx))).To(Succeed())
		wait.exits(exitOvertaken)
	})

	It("takes a missing Stack for a mistake, unless its deletion is wanted", func(ctx context.Context) {
		Expect(newWorld().refuses(ctx, "wait", "app")).To(ContainSubstring("no Stack app in the namespace dev"))
		Expect(newWorld().prints(ctx, "wait", "app", "--deleted")).To(Equal("Stack app is gone.\n"))
	})

	It("says on a timeout what holds the Stack up", func(ctx context.Context) {
		w := newWorld(newStack(annotated(v1.AnnotationSuspend, "true"), observed(v1.ConditionReconciling, v1.ReasonSuspended, "It is suspended.")))
		stdout, _ := w.start(ctx, "wait", "app", "--timeout=200ms").exits(exitTimedOut)
		Expect(stdout).To(And(ContainSubstring("It is suspended."), ContainSubstring("stackjob resume app")))
	})

	It("ends when it is interrupted", func(ctx context.Context) {
		w := newWorld(newStack(running("app-1")))
		ctx, interrupt := context.WithCancel(ctx)
		wait := w.start(ctx, "wait", "app")
		Eventually(w.watches).Should(Receive())
		interrupt()
		wait.exits(exitInterrupted)
	})

	It("does not take the failure that resolve answers for the verdict", func(ctx context.Context) {
		w := newWorld(newStack(interrupted))
		resolve := w.start(ctx, "resolve", "app", "--import=logs=1", "--import=jobs=2", "--wait")
		Eventually(w.watches).Should(Receive())
		w.change(ctx, func(s *v1.Stack) { s.Status.Sequence++ }, succeeded("app-3"))
		resolve.exits(exitSucceeded)
	})
})

var _ = Describe("Progress on a terminal", func() {
	It("redraws what is under way within the width, and keeps what has ended", func() {
		var screen bytes.Buffer
		p := &progress{out: &screen, width: func() int { return 24 }}
		p.step(protocol.Step{Op: "create", State: protocol.StepStarted, URN: bucketURN})
		Expect(screen.String()).To(Equal("  + create  started aws\n"))
		screen.Reset()
		p.step(bucketCreated)
		Expect(screen.String()).To(Equal("\r\x1b[1A\x1b[J  + create  done    aws:s3:Bucket logs\n"))
	})
})

var _ = Describe("logs", func() {
	It("prints each line once when it has to connect again", func(ctx context.Context) {
		pod := podOf("app-1", corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
		w := newWorld(newStack(), results("app-1", v1.PurposeApply, ""), pod)
		first := "2026-01-01T00:00:01Z one\n2026-01-01T00:00:01Z two" + hostile + "\n"
		w.logs = []string{first, first + "2026-01-01T00:00:02Z " + bucketCreated.LogLine() + "2026-01-01T00:00:03Z three\n"}
		logs := w.start(ctx, "logs", "app", "-f")
		Eventually(logs.stdout).Should(gbytes.Say("two"))
		pod.Status.ContainerStatuses[0].State = containerEnded
		Expect(w.Status().Update(ctx, pod)).To(Succeed())
		stdout, _ := logs.exits(exitSucceeded)
		Expect(stdout).To(Equal("one\ntwo\nthree\n"))
	})

	It("cuts an endless line and goes on", func(ctx context.Context) {
		w := newWorld(results("app-1", v1.PurposeApply, ""), podOf("app-1", containerEnded))
		w.logs = []string{strings.Repeat("x", 1<<20) + "\nnext\n"}
		Expect(w.prints(ctx, "logs", "app")).To(Equal(strings.Repeat("x", cluster.MaxLogLineBytes) + protocol.CutMark + "\nnext\n"))
	})

	It("falls back on the ConfigMap, and passes over drift checks", func(ctx context.Context) {
		w := newWorld(results("app-9", v1.PurposeApply, v1.OutcomeFailed), results("app-10", v1.PurposeApply, v1.OutcomeSucceeded),
			results("app-11", v1.PurposeDriftCheck, v1.OutcomeSucceeded))
		Expect(w.prints(ctx, "logs", "app", "-f")).To(Equal("kept of app-10\n"))
		Expect(w.prints(ctx, "logs", "app", "11")).To(Equal("kept of app-11\n"))
		Expect(w.refuses(ctx, "logs", "app", "12")).To(ContainSubstring("stackjob history app"))
	})

	It("says when the pod has not started", func(ctx context.Context) {
		Expect(newWorld(results("app-1", v1.PurposeApply, "")).refuses(ctx, "logs", "app")).To(ContainSubstring("has not started"))
	})
})

var _ = Describe("A slow phase", func() {
	begun, ended := protocol.Phase{Doing: "installing"}, protocol.Phase{Doing: "installing", Took: 55 * time.Second}

	It("is two lines of a log", func() {
		var log bytes.Buffer
		p := &progress{out: &log}
		p.phase("app-1", begun)
		p.phase("app-1", ended)
		Expect(log.String()).To(Equal("  installing\n  installing took 55s\n"))
	})

	It("has a running clock on a terminal", func() {
		var screen bytes.Buffer
		(&progress{out: &screen, width: func() int { return 80 }}).phase("app-1", begun)
		Expect(screen.String()).To(MatchRegexp(`app-1: installing.*\ds`))
	})
})
