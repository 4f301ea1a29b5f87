package stack

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/protocol"
)

// quietFailure is how long the operator's requests to the API server may keep failing before the Stack's conditions show the error.
const quietFailure = 3 * time.Second

// A stage is a part of a pass in which requests to the API server can fail.
type stage int

const (
	observing stage = iota
	// readingSource is the part of observing that reads a Flux source or a Program.
	readingSource
	// recording is the write of the status. It includes reading the Stack, without which no status can be written.
	recording
	acting
	sweeping
	stageCount
)

type stageSet [stageCount]bool

// A failure is a series of consecutive passes that have all failed at one stage.
type failure struct {
	since, last time.Time
	// latest is the most recent error. shown is the error for the status: the first one, and after that the last to come twice in a row. An
	// error with a port or a request ID in it differs each time, and showing each would cost a write of the status for every pass.
	latest, shown string
}

// track notes whether a stage failed. A conflict with another writer counts as neither a failure nor a success.
func (n *notes) track(stage stage, err error, now time.Time) {
	f := &n.failures[stage]
	if err == nil {
		*f = failure{}
		return
	}
	if lostRace(err) {
		return
	}
	text := protocol.Line(err.Error(), protocol.MaxMessageBytes)
	if f.since.IsZero() {
		f.since, f.latest = now, text
	}
	if text == f.latest {
		f.shown = text
	}
	f.last, f.latest = now, text
}

// lasts reports whether a stage has been failing for long enough to be shown.
func (n *notes) lasts(stage stage) bool {
	return n.failures[stage].last.Sub(n.failures[stage].since) >= quietFailure
}

func (n *notes) lastingFailures() (lasting stageSet) {
	for stage := range stageCount {
		lasting[stage] = n.lasts(stage)
	}
	return lasting
}

// message returns the error of a stage that has been failing for long enough to be shown, and otherwise "".
func (n *notes) message(stage stage) string {
	if !n.lasts(stage) {
		return ""
	}
	return n.failures[stage].shown
}

func (n *notes) failuresToShow(seen *observation) decide.Failures {
	shown := decide.Failures{
		Observing: n.message(observing), Acting: n.message(acting), Sweeping: n.message(sweeping),
		Status: seen.stored.unread.Touching("status").String(),
	}
	// An abandoned Stack must go even if its status cannot be written. Setting Acting makes the rules release the
	// Stack without withdrawing its run first.
	if seen.Abandoned() && shown.Acting == "" {
		shown.Acting = n.message(recording)
	}
	return shown
}

// endWithoutStatus ends a pass that could not read the Stack or write its status. If the failure persists, it is reported in an
// Event, because the status cannot show it.
func (r *Reconciler) endWithoutStatus(ctx context.Context, key types.NamespacedName, notes *notes, err error) error {
	if !notes.lasts(recording) || lostRace(err) || ctx.Err() != nil {
		r.leaveQueueIfRefused(key, err)
		return err
	}
	cached := &cache.Stack{}
	if r.cache.Get(ctx, key, cached) == nil && kube.Selects(r.Selector, cached) {
		kube.Warn(ctx, r.events, &v1.Stack{ObjectMeta: cached.ObjectMeta}, v1.ReasonRequestFailed,
			"The status is out of date. The operator cannot go on, and keeps trying: "+notes.message(recording))
	}
	return errors.Join(err, r.countOnlyPods(ctx, key))
}
