package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/markdown"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/kube"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/outputs"
	"github.com/stackjob/stackjob/internal/runner/runlog"
	"github.com/stackjob/stackjob/internal/runner/termination"
)

const (
	// secretsTimeout is how long the writing of the Secrets may take before the report goes on without them.
	secretsTimeout = 30 * time.Second
	// hurriedSecretsTimeout takes the place of secretsTimeout once the pod is about to be killed.
	hurriedSecretsTimeout = time.Second
)

// reporter claims the run in its logbook, and writes the report there at the end.
type reporter struct {
	request *protocol.Request
	podName string
	root    rootDir
	// lifetime is a context that lasts even if the run is stopped, so that the report can still be written.
	lifetime context.Context
	// retainer is nil in the fetch container, which has nothing to retain.
	retainer *retainer
	api      kubeAPI
	log      *runlog.Log
	secrets  *mask.Set

	claimed bool
}

func newReporter(lifetime context.Context, p *pod, retainer *retainer) *reporter {
	return &reporter{
		request: p.request, podName: p.name(), root: p.root, lifetime: lifetime, retainer: retainer,
		api: p.api, log: p.log, secrets: p.secrets,
	}
}

// runIsTaken reports whether the run has been claimed by another pod, or withdrawn. It is false if the logbook cannot be read.
func (r *reporter) runIsTaken(ctx context.Context) bool {
	logbook, err := r.api.ReadLogbook(ctx)
	return err == nil && kube.Taken(logbook, r.podName)
}

// claim writes into the logbook that this pod carries out the run, and on which state. Only one pod's claim can succeed.
func (r *reporter) claim(ctx context.Context, node string, state v1.State) error {
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	claim := v1.Claim{
		Holder: v1.Holder{Pod: r.podName, Node: node, Hostname: hostname, Since: metav1.Now()},
		State:  state,
	}
	if err := r.api.EditLogbook(ctx, func(cm *corev1.ConfigMap) { protocol.WriteClaim(cm, claim) }); err != nil {
		return fmt.Errorf("claiming the run in its ConfigMap: %w", err)
	}
	r.claimed = true
	return nil
}

// awaitOtherPod is called if another pod has claimed the run, or the operator has withdrawn it.
// It waits for the run's result, and succeeds or fails as the run did, so that the Job's status is right whichever pod the Job counts.
func (r *reporter) awaitOtherPod(ctx context.Context) error {
	r.log.Say("this run is not this pod's to carry out; waiting for its result")
	var result *protocol.Result
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		logbook, err := r.api.ReadLogbook(ctx)
		if apierrors.IsNotFound(err) || apierrors.IsUnauthorized(err) {
			return false, fmt.Errorf("the run is over: %w", err)
		}
		result = logbook.Result
		return result != nil, nil
	})
	switch {
	case wait.Interrupted(err):
		return context.Cause(ctx)
	case err != nil:
		return err
	case !result.Succeeded():
		return errors.New(result.Message)
	}
	return nil
}

// conclude reports how the run ended. It returns an error, and so makes the pod fail, unless the run has succeeded.
func (r *reporter) conclude(ctx context.Context, record runRecord) error {
	result := resultOf(r.request, record, r.secrets)
	if record.operation.outputs != nil {
		// The outputs are not in their Secret yet. writeSecrets clears this problem once it has written them.
		result.OutputsProblem = v1.ReasonNotReported
	}
	r.log.Say("%s %s: %s", result.Operation, result.Outcome, result.DescribeChanges())

	// The termination message comes first, because the API server may stay out of reach until the pod is killed.
	if err := os.WriteFile(r.root.path(corev1.TerminationMessagePathDefault), result.TerminationMessage(), 0o644); err != nil {
		r.log.Say("the termination message cannot be written: %v", err)
	}

	// A pod that is stopped before its claim writes no report, so that a pod which replaces it can still carry out the run.
	stoppedBeforeClaim := result.Reason == v1.ReasonReplaced && !r.claimed
	if !stoppedBeforeClaim {
		err := r.writeReport(ctx, record, &result)
		if errors.Is(err, kube.ErrTaken) && !r.claimed {
			return r.awaitOtherPod(ctx)
		}
		if err != nil {
			r.log.Say("the result cannot be written to the ConfigMap, and the operator will take it from the pod: %v", err)
		}
	}
	if !result.Succeeded() {
		return fmt.Errorf("%s: %s", result.Reason, result.Message)
	}
	return nil
}

// writeReport writes the Secrets first and the ConfigMap last, so that whoever sees the result also finds the outputs.
// run is the context of the run. It may have been cancelled, and is used only to learn whether the pod is about to be killed.
func (r *reporter) writeReport(run context.Context, record runRecord, result *protocol.Result) error {
	if err := r.awaitAPIServer(); err != nil {
		return err
	}
	r.writeSecrets(run, record, result)

	report := protocol.Report{Result: result, Steps: record.changes().steps, Resources: record.operation.resources}
	if all := record.operation.outputs; all != nil {
		text, cut := all.ForConfigMap()
		report.Outputs = text
		if cut {
			result.FlagCut(protocol.KeyOutputs)
		}
	}
	logText, cut := r.log.ForReport()
	report.Log = logText
	if cut {
		result.FlagCut(protocol.KeyLog)
	}
	result.Bound()
	return r.api.EditLogbook(r.lifetime, func(cm *corev1.ConfigMap) {
		report = markdown.WithSummary(cm.Annotations[v1.AnnotationStack], report)
		if r.request.ValuesInSummary {
			report.Summary = markdown.WithValues(report.Summary, protocol.AsChanges(report.Steps))
		}
		protocol.WriteReport(cm, report)
	})
}

// awaitAPIServer waits until the API server answers. An outage would otherwise use up the short secretsTimeout.
func (r *reporter) awaitAPIServer() error {
	return kube.Retry(r.lifetime, r.api.Patience(), func(ctx context.Context) error {
		_, err := r.api.ReadLogbook(ctx)
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			// A refusal also shows that the API server is there.
			return nil
		}
		return err
	})
}

// writeSecrets writes the retained files and the outputs at the same time, so that a write that hangs does not hold up the other.
func (r *reporter) writeSecrets(run context.Context, record runRecord, result *protocol.Result) {
	ctx, cancel := context.WithTimeout(r.lifetime, min(r.api.Patience(), secretsTimeout))
	defer cancel()
	stopWatching := context.AfterFunc(run, func() {
		if termination.ShortOfTime(run) {
			time.AfterFunc(hurriedSecretsTimeout, cancel)
		}
	})
	defer stopWatching()

	var retaining sync.WaitGroup
	if r.retainer != nil {
		retaining.Go(func() { r.retainer.afterRun(ctx, record) })
	}
	if all := record.operation.outputs; all != nil {
		result.OutputsProblem = r.writeOutputs(ctx, all)
	}
	retaining.Wait()
}

// writeOutputs writes the outputs Secret. It returns "" if the Secret now has all outputs,
// and otherwise the reason for the Stack's condition OutputsStale.
func (r *reporter) writeOutputs(ctx context.Context, all *outputs.Set) (problem string) {
	content := all.ForSecret()
	if len(content.Omitted) > 0 {
		r.log.Say("these outputs do not fit into the Secret: %v", content.Omitted)
	}
	if r.request.OutputsSecret == "" {
		return v1.ReasonNameTaken
	}
	err := r.api.EditSecret(ctx, r.request.OutputsSecret, v1.ComponentOutputs, content.WriteTo)
	switch {
	case errors.Is(err, kube.ErrForeignSecret):
		return v1.ReasonNameTaken
	case err != nil:
		r.log.Say("the outputs cannot be written to their Secret: %v", err)
		return v1.ReasonNotReported
	case len(content.Omitted) > 0:
		return v1.ReasonOutputsTooLarge
	}
	return ""
}
