package sim_test

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A run is the objects of one run, and what its runner has really done.
type run struct {
	v1.CurrentUpdate
	owner *member
	uid   types.UID
	kind  protocol.Kind
	// meta is that of its logbook and its Role.
	meta metav1.ObjectMeta
	// job and logbook are nil while there is none, and each write replaces them.
	job     *batchv1.Job
	logbook *protocol.Logbook
	hasRole bool
	// retired says that the Job has left the cache.
	retired bool
	pods    []*pod

	request protocol.Request
	at      place
	given   inputs
	// rivals are the other Stacks that used the state when a destroy was launched.
	rivals []*member

	starts int
	// The operation of a doomed run fails, and a mute one cannot write its report.
	doomed, mute bool
	before       *protocol.SeenState
	// result is what the runner made of the run, whether or not anyone has learned of it.
	result   *protocol.Result
	recorded bool
	// recordedAs is the outcome that the Stack has on record.
	recordedAs v1.Outcome

	task *task
	// decisions are what let it through, and answer is the annotation that answers the pending creates.
	decisions []*decision
	answer    string
	// changedByEdit says that it has reported an edit which changed the state.
	changedByEdit bool
}

type stage int

const (
	created stage = iota
	preparing
	claimed
	operating
	reported
	dead
)

type pod struct {
	name  string
	stage stage
	// stored is the pod as the API server last had it, and cached as the operator's cache has it.
	stored, cached *corev1.Pod
	// A forgotten pod is gone from the API server, whether or not it still runs.
	forgotten, retired bool
	node               decide.NodeHealth
	lastWords          string
	exitCode           int32
}

func (p *pod) atWork() bool { return p.stage == claimed || p.stage == operating }

func (r *run) atWork() bool { return slices.ContainsFunc(r.pods, (*pod).atWork) }

func (r *run) write(change func(*protocol.Logbook)) {
	if r.logbook != nil {
		logbook := *r.logbook
		change(&logbook)
		r.logbook, r.owner.woken = &logbook, true
	}
}

func (r *run) writeJob(change func(*batchv1.Job)) {
	job := *r.job
	change(&job)
	r.job, r.owner.woken = &job, true
}

func (p *pod) write(change func(*corev1.Pod)) {
	stored := *p.stored
	change(&stored)
	p.stored = &stored
}

// publish is the kubelet's report, which needs the node to be in reach.
func (p *pod) publish(phase corev1.PodPhase, state corev1.ContainerState) {
	if !p.forgotten && p.node == decide.NodeHealthy {
		p.write(func(stored *corev1.Pod) {
			stored.Status = corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{Name: v1.PulumiContainer, State: state}}}
		})
	}
}

func (w *world) evict(p *pod) {
	p.write(func(stored *corev1.Pod) { stored.DeletionTimestamp = &metav1.Time{Time: w.now} })
}

func (w *world) exit(r *run, p *pod) {
	// A runner that has got no word out is as good as killed.
	unheard := p.stage == reported && p.node != decide.NodeHealthy && (r.logbook == nil || r.logbook.Result == nil)
	r.owner.writerKilled = r.owner.writerKilled || (r.kind.TakesLock() && (p.atWork() || unheard))
	phase := corev1.PodFailed
	if p.stage = dead; p.exitCode == 0 {
		phase = corev1.PodSucceeded
	}
	p.publish(phase, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: p.exitCode, Message: p.lastWords, FinishedAt: metav1.NewTime(w.now),
	}})
}

func (w *world) deleteJob(r *run) {
	if r.job != nil {
		r.writeJob(func(job *batchv1.Job) { job.DeletionTimestamp = &metav1.Time{Time: w.now} })
	}
	for _, p := range r.pods {
		w.evict(p)
	}
}

func (r *run) addPod() {
	meta := r.meta
	meta.Name, meta.Finalizers = fmt.Sprintf("%s-%d", r.Name, len(r.pods)), []string{v1.OutcomeFinalizer}
	r.pods = append(r.pods, &pod{name: meta.Name, exitCode: 137, stored: &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: "node"}}})
}

// stepCluster moves a Stack's poll, Jobs and pods on, and reports whether any had something to do.
func (w *world) stepCluster(m *member) (moved bool) {
	moved = w.poll(m)
	for _, r := range m.runs {
		for _, p := range r.pods {
			if p.stage != dead {
				w.now = w.now.Add(time.Second)
				w.stepRunner(r, p)
				moved = true
			}
		}
		moved = stepJob(r) || moved
	}
	m.runs = slices.DeleteFunc(m.runs, func(r *run) bool {
		return r.job == nil && r.logbook == nil && !r.hasRole && !slices.ContainsFunc(r.pods, func(p *pod) bool { return p.stage != dead })
	})
	m.woken = m.woken || moved
	return moved
}

func stepJob(r *run) (moved bool) {
	switch {
	case r.job == nil:
		return false
	case r.job.DeletionTimestamp != nil && len(r.job.Finalizers) == 0:
		r.job = nil
	case len(r.pods) == 0 && r.job.DeletionTimestamp == nil:
		r.addPod()
	case pods.JobFinished(r.job) || slices.ContainsFunc(r.pods, func(p *pod) bool { return p.stage != dead && !p.forgotten }):
		return false
	default:
		end := batchv1.JobFailed
		if slices.ContainsFunc(r.pods, func(p *pod) bool { return p.stored.Status.Phase == corev1.PodSucceeded }) {
			end = batchv1.JobComplete
		}
		r.writeJob(func(job *batchv1.Job) {
			job.Status.Conditions = []batchv1.JobCondition{{Type: end, Status: corev1.ConditionTrue}}
		})
	}
	return true
}

// An unknown source has no revision.
var (
	resolving   = decide.Source{Availability: decide.SourceResolving, Message: "Looking up the branch."}
	unreachable = decide.Source{Availability: decide.SourceFailed, Message: "The git server is away."}
)

func (w *world) poll(m *member) (news bool) {
	if !m.live() {
		return false
	}
	before := m.source
	if m.source = unreachable; !w.gitDown {
		m.source = decide.Source{Revision: m.wanted()}
	}
	return !reflect.DeepEqual(m.source, before)
}
