// Package stack is the controller that connects the rules of package decide to a cluster. It is the only writer of a Stack's status.
package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/notify"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source/git"
)

// Reconciler reconciles Stacks. One call of Reconcile is called a pass.
type Reconciler struct {
	Options
	// api reads and writes without a cache. Any object that can make a run start or end is read through it.
	api    client.Client
	cache  client.Reader
	events events.EventRecorder
	clock  clock.PassiveClock

	passes  *fairQueue
	tracker *tracker
	poller  *git.Poller[types.NamespacedName]
	flux    *fluxWatches
	sender  *notify.Sender
	forges  Forges
	slots   *slots
	metrics *metrics
	notes   notesByStack
}

// Reconcile takes one pass over a Stack, and says when the next one is due.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	notes := r.notes.take(key)
	defer r.notes.keep(key, notes)
	lastingBefore := notes.lastingFailures()
	wake, err := r.pass(ctx, key, notes)
	lasting := notes.lastingFailures()
	// A conflict with another writer is not treated as an error, and neither is an object that has only just gone.
	if ctx.Err() != nil || lostRace(err) || (apierrors.IsNotFound(err) && lasting == stageSet{}) {
		return reconcile.Result{RequeueAfter: kube.ConflictDelay}, nil
	}
	if lasting != lastingBefore { // the status has to show that a failure has begun or ended
		wake = kube.ConflictDelay
	}
	if err == nil {
		return reconcile.Result{RequeueAfter: wake}, nil
	}
	// After an error the next pass comes with a backoff. The Stack's timer is set separately, so that the backoff does not delay it.
	if wake > 0 {
		r.passes.wakeAfter(key, wake)
	}
	return reconcile.Result{}, err
}

// errAgain asks for another pass, so that the status can show the problem that an action ran into.
var errAgain = errors.New("another pass is needed")

func lostRace(err error) bool { return apierrors.IsConflict(err) || errors.Is(err, errAgain) }

// pass observes, decides, records and acts, in that order, so that a crash leaves nothing done that is not in the status.
// It returns how soon the next pass is due, or zero for never.
func (r *Reconciler) pass(ctx context.Context, key types.NamespacedName, notes *notes) (time.Duration, error) {
	stack, err := r.findStack(ctx, key)
	switch {
	case err != nil:
		notes.track(recording, err, r.clock.Now())
		return 0, r.endWithoutStatus(ctx, key, notes, err)
	case stack == nil:
		return r.cleanUpAfter(ctx, key, notes)
	case !kube.Selects(r.Selector, stack):
		r.leaveToAnotherOperator(key, notes)
		return 0, nil
	}
	// An outputs Secret that an earlier Stack of this name left behind now belongs to this Stack, and must not be removed.
	notes.outputsToRemove = nil

	seen, observeErr := r.observe(ctx, stack, notes)
	notes.track(observing, observeErr, r.clock.Now())
	if observeErr != nil && (lostRace(observeErr) || !notes.lasts(observing)) {
		r.leaveQueueIfRefused(key, observeErr)
		return 0, observeErr
	}
	seen.Failures = notes.failuresToShow(seen)

	decision := r.decide(key, seen.Snapshot)

	err = r.record(ctx, stack, decision)
	notes.track(recording, err, r.clock.Now())
	if err != nil {
		r.keepLookupDue(stack.Stack)
		err = r.endWithoutStatus(ctx, key, notes, err)
		if !notes.lasts(recording) || !seen.mayGoUnrecorded(decision) {
			return 0, err
		}
	}

	if seen.Failures.Incomplete() && decision.Action != decide.RemoveFinalizer {
		return decision.Wake, errors.Join(observeErr, r.countOnlyPods(ctx, key))
	}
	return r.act(ctx, seen, decision)
}

// findStack reads the Stack. It returns nil if the Stack has gone, or is deleted and only waiting for someone else's finalizer.
func (r *Reconciler) findStack(ctx context.Context, key types.NamespacedName) (*storedStack, error) {
	if err := r.countRunsAtStart(ctx); err != nil {
		return nil, err
	}
	stack, err := r.readStack(ctx, key)
	if err != nil || (stack.Deleting() && !controllerutil.ContainsFinalizer(stack, v1.StackFinalizer)) {
		return nil, client.IgnoreNotFound(err)
	}
	return stack, nil
}

// decide applies the rules. If a run is due and lacks only a slot, it tries to get a slot, and then applies the rules again.
func (r *Reconciler) decide(key types.NamespacedName, snapshot decide.Snapshot) decide.Decision {
	now := r.clock.Now()
	decision := decide.Decide(snapshot, now)
	if decision.WantsSlot == protocol.NotWaiting {
		return decision
	}
	waited, ok := r.slots.Acquire(key, decision.WantsSlot == protocol.Urgent, now)
	if !ok {
		return decision
	}
	r.metrics.queueWait.Observe(waited.Seconds())
	snapshot.HasSlot = true
	return decide.Decide(snapshot, now)
}

// record writes the status if it has changed. The write fails if the Stack has changed since it was read.
// Events and metrics come after it, so that a pass which is repeated does not count twice.
func (r *Reconciler) record(ctx context.Context, stack *storedStack, decision decide.Decision) error {
	if err := r.cancelAlsoDelete(ctx, stack.Stack, decision); err != nil {
		return err
	}
	status := stack.fit(stack.writable(decision.Status), r.clock.Now())
	if equality.Semantic.DeepEqual(stack.Status, status) {
		return nil
	}
	ended := stack.Status.CurrentUpdate
	if err := r.writeStatus(ctx, stack, &status); err != nil {
		return errors.Join(fmt.Errorf("writing the status of the Stack %s: %w", stack.Name, err), stack.tooLarge())
	}
	if decision.Ended != nil {
		r.metrics.observeRun(ended, decision.Ended, r.clock.Now())
	}
	for _, event := range decision.Events {
		if event.Warning {
			kube.Warn(ctx, r.events, stack.Stack, event.Reason, event.Message)
		} else {
			kube.Inform(ctx, r.events, stack.Stack, event.Reason, event.Message)
		}
	}
	return nil
}

// sooner returns the shorter of two waits, where zero means never.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || (b != 0 && b < a) {
		return b
	}
	return a
}

// firstError returns the first error that is not nil. The Stack shows only one, so that its message stays short.
func firstError(errs ...error) error { return cmp.Or(errs...) }
