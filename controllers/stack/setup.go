package stack

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/notices"
	"github.com/stackjob/stackjob/internal/notify"
	"github.com/stackjob/stackjob/internal/queue"
	"github.com/stackjob/stackjob/internal/source/git"
)

// Forges is what this controller needs to know about the Stacks' forges. The forge controller provides it.
type Forges interface {
	Observe(ctx context.Context, stack *v1.Stack, source decide.Source, logbook *corev1.ConfigMap) (decide.Forge, error)
	Checks(stack *v1.Stack, commits []string) map[decide.CheckKey]decide.Check
	Forget(stack types.NamespacedName)
	OnChange(changed func(stack types.NamespacedName))
}

// Setup adds the controller to a manager. The watches of Flux sources and the deliveries of notifications end with ctx.
func Setup(
	ctx context.Context, mgr manager.Manager, api client.Client, forges Forges, registry prometheus.Registerer, options Options,
) (*Reconciler, error) {
	const name = "stack"
	passes := newFairQueue(name)
	r := &Reconciler{
		Options: options, api: api, cache: mgr.GetCache(), events: mgr.GetEventRecorder("stackjob"), clock: clock.RealClock{},
		passes:  passes,
		tracker: newTracker(passes.wake),
		poller:  git.NewPoller(egress.Restricted(options.Egress), passes.wake),
		sender:  notify.NewSender(ctx, options.Egress, options.NotifyHosts, options.Page, notices.Life, passes.wake),
		forges:  forges,
		slots:   &slots{Queue: queue.New(options.MaxRuns, passes.wake)},
	}
	forges.OnChange(passes.wake)
	r.metrics = newMetrics(r.cache, r.slots.Queue, options.Selector)
	var err error
	if r.flux, err = newFluxWatches(ctx, mgr, options.Namespaces, r.tracker); err != nil {
		return nil, err
	}
	if err := errors.Join(mgr.Add(r.poller), registry.Register(r.metrics)); err != nil {
		return nil, err
	}
	newQueue := func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
		return passes
	}
	return r, r.addWatches(builder.ControllerManagedBy(mgr).Named(name)).
		WithOptions(controller.Options{MaxConcurrentReconciles: options.Workers, NewQueue: newQueue}).
		Complete(r)
}

// PollSoon makes the Stacks that follow a git repository check it for new commits early.
// path is the path of the repository's URL, such as acme/infra.
func (r *Reconciler) PollSoon(path string) { r.poller.Hasten(path) }
