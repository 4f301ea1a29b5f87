package stack

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/queue"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var (
	stackLabels = []string{"namespace", "name"}
	stallLabels = []string{"namespace", "name", "reason"}

	stacksActive     = prometheus.NewDesc("stacks_active", "Stacks that this operator looks after.", nil, nil)
	programsActive   = prometheus.NewDesc("programs_active", "Programs that this operator sees.", nil, nil)
	stackFailing     = prometheus.NewDesc("stacks_failing", "1 if the Stack's last run failed.", stackLabels, nil)
	stackReconciling = prometheus.NewDesc("stacks_reconciling", "1 while the Stack has the condition Reconciling.", stackLabels, nil)
	stackStalled     = prometheus.NewDesc("stackjob_stack_stalled", "Present while the Stack is stalled.", stallLabels, nil)
	stackDrifted     = prometheus.NewDesc("stackjob_stack_drifted", "1 if the last drift check found a difference.", stackLabels, nil)
	stackDeleting    = prometheus.NewDesc("stackjob_stack_deleting", "Present while the Stack is being deleted.", stackLabels, nil)
	runsActive       = prometheus.NewDesc("stackjob_runs_active", "Runs that take up a slot.", nil, nil)
	runsQueued       = prometheus.NewDesc("stackjob_runs_queued", "Stacks that wait for a slot.", nil, nil)
)

// metrics computes the gauges from the cache at each scrape, so a Stack's series disappear with the Stack.
type metrics struct {
	cache    client.Reader
	slots    *queue.Queue
	selector labels.Selector

	runs      *prometheus.CounterVec
	duration  *prometheus.HistogramVec
	queueWait prometheus.Histogram
}

func newMetrics(cache client.Reader, slots *queue.Queue, selector labels.Selector) *metrics {
	seconds := []float64{1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600}
	return &metrics{
		cache: cache, slots: slots, selector: selector,
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "stackjob_runs_total", Help: "Runs that have ended."},
			[]string{"operation", "outcome", "reason"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "stackjob_run_duration_seconds", Help: "From the start of a run to its recorded result.", Buckets: seconds,
		}, []string{"operation"}),
		queueWait: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "stackjob_queue_wait_seconds", Help: "How long a run waited for a slot.", Buckets: seconds,
		}),
	}
}

func (m *metrics) observeRun(run *v1.CurrentUpdate, result *protocol.Result, now time.Time) {
	reason := result.Reason
	if reason != "" && !v1.IsRunReason(reason) { // a program can make up reasons, and each would stay as a series for good
		reason = "Other"
	}
	operation := string(protocol.KindOf(run).Label(run.Type))
	m.runs.WithLabelValues(operation, string(result.Outcome), reason).Inc()
	m.duration.WithLabelValues(operation).Observe(now.Sub(run.StartTime.Time).Seconds())
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		stacksActive, programsActive, stackFailing, stackReconciling, stackStalled, stackDrifted, stackDeleting, runsActive, runsQueued,
	} {
		out <- desc
	}
	m.runs.Describe(out)
	m.duration.Describe(out)
	m.queueWait.Describe(out)
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.runs.Collect(out)
	m.duration.Collect(out)
	m.queueWait.Collect(out)
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	active, queued := m.slots.Counts()
	gauge(runsActive, active)
	gauge(runsQueued, queued)

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	stacks, programs := &cache.StackList{}, kube.MetadataList(kube.Program)
	if m.cache.List(ctx, stacks, client.UnsafeDisableDeepCopy) != nil || m.cache.List(ctx, programs) != nil {
		return // the cache is still filling, and a zero would be wrong
	}
	count := 0
	for _, stack := range stacks.Items {
		if !kube.Selects(m.selector, stack) {
			continue
		}
		count++
		flag := func(desc *prometheus.Desc, on bool) {
			value := 0
			if on {
				value = 1
			}
			gauge(desc, value, stack.Namespace, stack.Name)
		}
		flag(stackFailing, stack.Failing)
		flag(stackReconciling, stack.Reconciling)
		if stack.Drifted != "" {
			flag(stackDrifted, stack.Drifted == metav1.ConditionTrue)
		}
		if stack.DeletionTimestamp != nil {
			flag(stackDeleting, true)
		}
		if stack.StalledBy != "" {
			gauge(stackStalled, 1, stack.Namespace, stack.Name, stack.StalledBy)
		}
	}
	gauge(stacksActive, count)
	gauge(programsActive, len(programs.Items))
}
