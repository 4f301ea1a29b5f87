package decide_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first random history")
	histories = flag.Uint64("histories", 1500, "how many random histories to try")
)

var _ = Describe("In any order of edits, faults, crashes and stale reads", func() {
	It("each operation starts once and alone, no resource outlives its Stack, and the Stack comes to rest", func() {
		seen := map[string]int{}
		for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
			m := &model{
				scene: newScene(), random: rand.New(rand.NewPCG(seed, 0)), cloud: map[string]string{},
				trace: []string{fmt.Sprintf("-first-seed=%d -histories=1", seed)},
			}
			for range 50 + m.random.IntN(250) {
				m.stumble()
				m.checkPromises()
			}
			for _, run := range m.Stack.Status.DeadRuns {
				seen[string(run.Proof)]++
			}
			m.comeToRest()
			seen[fmt.Sprintf("gone %t, destroyed %t", m.gone, m.promised)]++
		}
		AddReportEntry("histories", fmt.Sprint(seen), ReportEntryVisibilityFailureOrVerbose)
		if *histories >= 1000 {
			Expect(seen).To(HaveLen(6), "the histories should reach every proof of death and every kind of end")
		}
	})
})

// A mishap is something that a person or the cluster does unasked.
type mishap struct {
	name string
	do   func(m *model)
}

func onStack(change edit) func(*model) { return func(m *model) { change(m.scene) } }

func onJob(do func(*model, *modelRun)) func(*model) {
	return func(m *model) {
		if run := m.find(m.run()); run != nil && run.job != nil {
			do(m, run)
		}
	}
}

func onPod(do func(*modelPod)) func(*model) {
	return onJob(func(m *model, run *modelRun) {
		if len(run.pods) > 0 {
			if pod := run.pods[m.random.IntN(len(run.pods))]; pod.stage != dead {
				do(pod)
			}
		}
	})
}

var mishaps = []mishap{
	{"edit", onStack(specEdited)},
	{"push", onStack(pushed)},
	{"request", onStack(requested)},
	{"new config", onStack(configChanged)},
	{"new credentials", onStack(credentialsNew)},
	{"new backend", onStack(spec(func(s *v1.StackSpec) { s.Backend += "+" }))},
	{"manual approval", onStack(spec(func(s *v1.StackSpec) { s.Approval = v1.ApprovalManual }))},
	{"drift checks", onStack(spec(func(s *v1.StackSpec) { s.DriftCheckInterval = "2m" }))},
	{"suspend or resume", func(m *model) { m.Stack.Annotations[v1.AnnotationSuspend] = strconv.FormatBool(m.chance(30)) }},
	{"slot or none", func(m *model) { m.HasSlot = m.chance(70) }},
	{"source or none", func(m *model) {
		if m.Source.State, m.Source.Message = decide.SourceKnown, "The server is away."; m.chance(30) {
			m.Source.State = decide.SourceFailed
		}
	}},
	{"delete", func(m *model) {
		if !m.Stack.Deleting() {
			deleted(m.scene)
		} else if m.chance(20) {
			abandoned(m.scene)
		}
	}},
	{"cancel", onJob(func(m *model, _ *modelRun) { cancelled(m.scene) })},
	{"delete Job", onJob((*model).deleteJob)},
	{"second pod", onJob(func(_ *model, run *modelRun) { run.addPod() })},
	{"delete ConfigMap", onJob(func(m *model, run *modelRun) {
		// Until the status has a copy of the claim, a lost record leaves only a guess at the state.
		if m.run().Claim != nil {
			run.record = nil
		}
	})},
	{"kill pod", onPod((*modelPod).exit)},
	{"evict pod", onPod(func(pod *modelPod) {
		pod.publish(func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: epoch} })
	})},
	{"force-delete pod", onPod(func(pod *modelPod) { pod.forgotten = true })},
	{"lose node", onPod(func(pod *modelPod) {
		if pod.stage >= operating {
			pod.node = decide.NodeUnreachable
		}
	})},
	{"power node off", onPod(func(pod *modelPod) {
		if pod.stage >= operating {
			pod.node, pod.stage = decide.NodeOutOfService, dead
		}
	})},
}

func (m *model) stumble() {
	note := func(what string) { m.trace = append(m.trace, what) }
	switch roll := m.random.IntN(100); {
	case roll < 50:
		note("controller")
		m.stepController()
	case roll < 75:
		note("cluster")
		m.stepCluster()
	case roll < 80:
		note("crash")
		m.next = nil
	case roll < 85:
		note("wait")
		m.now = m.now.Add(time.Duration(m.random.IntN(100)) * time.Second)
	case roll < 88:
		note("answer")
		m.answer()
	default:
		mishap := mishaps[m.random.IntN(len(mishaps))]
		note(mishap.name)
		mishap.do(m)
	}
}

func (m *model) checkPromises() {
	operations := 0
	for _, run := range m.runs {
		m.require(run.starts <= 1, "promise 2: run %s started twice", run.Name)
		for _, pod := range run.pods {
			if pod.stage == operating {
				operations++
				m.require(m.gone || m.find(m.run()) == run, "promise 2: run %s is at work, and the status has lost it", run.Name)
			}
		}
	}
	m.require(operations <= 1, "promise 2: %d operations at once", operations)
	m.require(!m.promised || len(m.cloud)+operations == 0, "promise 4: the Stack has gone and left %v", m.cloud)
}

var annotateCommand = regexp.MustCompile(`kubectl -n team annotate stack app --overwrite ([^=]+)=(\S+)`)

// answer runs the command that the conditions offer, as a person would who confirms only what is true.
func (m *model) answer() bool {
	condition := holdUp(m.Stack)
	if condition == nil {
		return false
	}
	command := annotateCommand.FindStringSubmatch(condition.Message)
	if command == nil || command[1] == v1.AnnotationAbandon || m.Stack.Annotations[command[1]] == command[2] {
		return false
	}
	if command[1] == v1.AnnotationUnlock {
		for _, pod := range m.find(m.run()).pods {
			if pod.stage != dead {
				pod.exit()
			}
		}
	}
	m.Stack.Annotations[command[1]] = command[2]
	return true
}

// comeToRest ends the faults. From here on the controller looks only when something has happened
// or it asked to be woken, and the user does only what the conditions say.
func (m *model) comeToRest() {
	m.calm, m.next, m.HasSlot, m.Source.State = true, nil, true, decide.SourceKnown
	delete(m.Stack.Annotations, v1.AnnotationSuspend)
	m.trace = append(m.trace, "calm")
	for range 200 {
		for m.stepController(); m.next != nil; {
			m.stepController()
		}
		moved := m.stepCluster()
		m.checkPromises()
		switch {
		case moved, !m.gone && (m.decided.Action != decide.Nothing || m.answer()):
		case m.gone:
			return
		case m.shows() == v1.ConditionReady && m.run() == nil:
			m.checkRest()
			return
		default:
			m.require(m.decided.Wake > 0, "promise 5: the Stack waits for nothing: %s", m.shows())
			woken(m.scene)
		}
	}
	m.require(false, "the Stack does not come to rest")
}

func (m *model) checkRest() {
	wanted := madeFrom(v1.Input{Generation: m.Stack.Generation, ConfigDigest: m.Inputs.ConfigDigest}, m.Source.Revision)
	m.require(m.cloud[m.Stack.Spec.Backend] == wanted, "the Stack is Ready with %v, and not with %s", m.cloud, wanted)
	again := decide.Decide(m.observe(), m.now)
	m.require(reflect.DeepEqual(again.Status, m.Stack.Status) && again.Action == decide.Nothing, "promise 7: another pass writes %+v", again)
}
