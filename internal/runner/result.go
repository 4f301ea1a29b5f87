package runner

import (
	"fmt"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/outputs"
)

// runRecord is what has happened in a run. The pipeline fills it with what its phases return.
type runRecord struct {
	start        metav1.Time
	phaseSeconds map[string]float64
	project      v1.ProjectInfo
	found        foundState
	// pendingAfterRecovery is nil if the recover phase was not reached, or has learnt nothing about the pending operations.
	pendingAfterRecovery *pendingOperations
	operation            operationResult
	// lockMayRemain says that a command was killed while it may have held Pulumi's lock on the stack.
	lockMayRemain bool
	// failure is nil if the run has succeeded.
	failure *failure.Error
}

// operationResult is what the action of a run has done. An action sets only the fields that apply to it.
type operationResult struct {
	effect effect
	// changes is nil if the action failed before it had anything to show.
	changes *changes
	// pending is nil if the pending operations are still as the recover phase left them.
	pending *pendingOperations
	// after describes the state after the action. It is nil if the action has not read the state again.
	after *protocol.SeenState

	// outputs is nil if the outputs Secret is to stay as it is.
	outputs *outputs.Set
	// outputsProblem is the reason for the Stack's condition OutputsStale, if the outputs of an update could not be read.
	outputsProblem string
	// drifted describes each resource that a drift check has found to differ from the state.
	drifted []string
	// resources lists the state for `stackjob resources`.
	resources []protocol.Resource
	// planDigest identifies the plan that the action has made, and planParts is the number of Secrets that hold its file.
	planDigest string
	planParts  int32
	// refused is set if Pulumi has refused an update because of its plan, before it changed anything.
	refused *departure

	// The remaining fields are for a run of the kind KindPlanAndUpdate. wentAhead says that it has begun to apply its plan. byMerge says
	// that it did so because a merged pull request showed the same steps. otherValues explains why Pulumi refused the update before any
	// change, as when a value differs from the plan's, so that the run has ended as a plan after all.
	wentAhead, byMerge bool
	otherValues        string
}

// effect says what the run's action has done to the stack's resources. The refreshes and imports of the recover phase do not count.
type effect int

const (
	// untouched means that the action has changed nothing, or that it failed and left a state without resources.
	untouched effect = iota
	// touched means that resources, or their entries in the state, may have changed.
	touched
	// killedMidway means that the CLI was killed in the middle of the operation, so anything may have happened.
	killedMidway
)

// pending returns the pending operations according to the last phase that has found out about them.
func (r runRecord) pending() pendingOperations {
	for _, known := range []*pendingOperations{r.operation.pending, r.pendingAfterRecovery, r.found.pending} {
		if known != nil {
			return *known
		}
	}
	return pendingOperations{}
}

func (r runRecord) changes() changes {
	if r.operation.changes == nil {
		return changes{}
	}
	return *r.operation.changes
}

// longInstallSeconds is the length of an install from which a run's summary suggests a cache.
const longInstallSeconds = 5

// resultOf turns the record of a run that has just ended into its result, with secrets masked.
func resultOf(request *protocol.Request, record runRecord, secrets *mask.Set) protocol.Result {
	done := record.operation
	shown := record.changes()
	pending := record.pending()
	result := protocol.Result{
		Header:     protocol.Current,
		Operation:  request.Kind().Label(request.Operation),
		Generation: request.Generation,
		Revision:   request.Revision,
		Project:    record.project,
		Outcome:    v1.OutcomeSucceeded,

		StartTime:  record.start,
		EndTime:    metav1.Now(),
		Phases:     record.phaseSeconds,
		PeakMemory: peakMemory(),

		Changes:        shown.counts,
		Unfinished:     shown.unfinished,
		Permalink:      shown.permalink,
		Violations:     shown.violations,
		Drifted:        done.drifted,
		PlanDigest:     done.planDigest,
		PlanParts:      done.planParts,
		ByMerge:        done.byMerge,
		OtherValues:    secrets.Plain(done.otherValues),
		OutputsProblem: done.outputsProblem,

		Before:            record.found.seen,
		After:             done.after,
		PendingOperations: showPending(pending.list, secrets),
		Inspected:         pending.complete && done.effect != killedMidway,
		Touched:           done.effect != untouched,
		Unclean:           record.lockMayRemain || done.effect == killedMidway,
	}
	if seconds := record.phaseSeconds[string(phaseInstall)]; seconds >= longInstallSeconds && !request.Cache {
		result.UncachedSeconds = int32(seconds)
	}
	if done.wentAhead {
		result.Operation = request.Operation
	}
	if result.Operation != request.Operation {
		result.PlanOf = request.Operation
	}
	if shown.incomplete {
		result.FlagCut(protocol.KeySummary)
	}
	if failed := record.failure; failed != nil {
		result.Outcome = v1.OutcomeFailed
		result.Reason = failed.Reason
		result.Final = failed.Final
		result.Message = protocol.Clip(secrets.Plain(failed.Message), protocol.MaxMessageBytes)
		for _, blocker := range failed.Blockers {
			result.Blockers = append(result.Blockers, protocol.ShowURN(blocker, secrets.String))
		}
	}
	return result
}

// peakMemory is the most memory that this process has had resident. It reads /proc, because getrusage would also count
// what the container runtime's process used before it executed the runner.
func peakMemory() int64 {
	status, _ := os.ReadFile("/proc/self/status") // If this fails, the figure is zero and is left out of the result.
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}
