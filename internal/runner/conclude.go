package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const terminationLog = corev1.TerminationMessagePathDefault

// claim makes the run this pod's. Kubernetes may start a Job's pod twice.
func (r *run) claim(ctx context.Context) error {
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	backend, _ := protocol.SplitURL(r.project.backend())
	claim := v1.Claim{
		Holder: v1.Holder{Pod: r.api.pod, Node: os.Getenv(protocol.EnvNode), Hostname: hostname, Since: metav1.Now()},
		State:  v1.State{ID: r.stateID, Backend: r.secrets.String(backend), Project: r.project.name(), Stack: r.request.Stack},
	}
	if t := r.request.Teardown; slices.Contains(r.request.SecretEnv, envBackend) || (t != nil && t.State.Backend == protocol.SecretMask) {
		claim.State.Backend = protocol.SecretMask
	}
	if err := r.api.editRecord(ctx, func(cm *corev1.ConfigMap) { protocol.WriteClaim(cm, claim) }); err != nil {
		return fmt.Errorf("claiming the run in its ConfigMap: %w", err)
	}
	r.guard.protect()
	return context.Cause(ctx)
}

// mirror is all that a second pod does: it ends as the first one did, so that the Job tells the truth.
func (r *run) mirror(ctx context.Context) error {
	r.say("this run is not this pod's to carry out; waiting for its result")
	for {
		record, err := r.api.readRecord(ctx)
		switch {
		case apierrors.IsNotFound(err) || apierrors.IsUnauthorized(err):
			return fmt.Errorf("the run is over: %w", err)
		case record.Result != nil && record.Result.Succeeded():
			return nil
		case record.Result != nil:
			return errors.New(record.Result.Message)
		case !sleep(ctx, pollInterval):
			return context.Cause(ctx)
		}
	}
}

// conclude reports how the run ended, and returns what the process should end with.
func (r *run) conclude(ctx context.Context, err error) error {
	result := &r.result
	result.Outcome, result.EndTime, result.PeakMemory = v1.OutcomeSucceeded, metav1.Now(), peakMemory()
	if err != nil {
		why, known := errors.AsType[*failure](err)
		if !known {
			why = fail(v1.ReasonWorkspaceFailed, "%v", err)
		}
		result.Outcome, result.Reason, result.Final = v1.OutcomeFailed, why.reason, why.final
		result.Message = protocol.Clip(r.secrets.String(protocol.Plain(r.secrets.String(why.message))), protocol.MaxMessageBytes)
	}
	r.say("%s %s: %s", result.Operation, result.Outcome, protocol.DescribeChanges(result.Changes))
	// First, since the API server may be out of reach for longer than the pod has.
	if err := os.WriteFile(terminationLog, result.TerminationMessage(), 0o644); err != nil {
		r.say("the termination message cannot be written: %v", err)
	}

	// A pod that is stopped before its claim leaves the run open for one that may follow it.
	if result.Reason != v1.ReasonReplaced || r.guard.isClaimed() {
		switch err := r.report(r.guard.alive); {
		case errors.Is(err, errTaken) && !r.guard.isClaimed():
			return r.mirror(ctx)
		case err != nil:
			r.say("the result cannot be written to the ConfigMap, and the operator will take it from the pod: %v", err)
		}
	}
	if !result.Succeeded() {
		return fmt.Errorf("%s: %s", result.Reason, result.Message)
	}
	return nil
}

// report writes the outputs Secret and then the ConfigMap, so that whoever sees the result finds both.
func (r *run) report(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.api.patience)
	defer cancel()
	r.retainAccepted(ctx)
	report := protocol.Report{Result: &r.result}
	if r.outputs != nil {
		r.publishOutputs(ctx)
		var cut bool
		if report.Outputs, cut = r.outputs.public(maxPublicOutputs); cut {
			r.result.FlagCut(protocol.KeyOutputs)
		}
	}
	report.Log = r.secrets.String(protocol.Plain(r.tail.String()))
	if r.tail.Cut() || len(report.Log) > maxLogBytes {
		report.Log = protocol.CutMark + "\n" + strings.ToValidUTF8(report.Log[max(len(report.Log)-maxLogBytes, 0):], "")
		r.result.FlagCut(protocol.KeyLog)
	}
	r.result.Bound()
	return r.api.editRecord(ctx, func(cm *corev1.ConfigMap) {
		var cut bool
		if report.Summary, cut = protocol.Summary(cm.Annotations[v1.AnnotationStack], &r.result, r.steps); cut {
			r.result.FlagCut(protocol.KeySummary)
		}
		protocol.WriteReport(cm, report)
	})
}

// peakMemory is the most that this process has had resident. getrusage would also count what
// the container's runtime used before it became the runner.
func peakMemory() int64 {
	status, _ := os.ReadFile("/proc/self/status") // without it, the figure is left out
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}
