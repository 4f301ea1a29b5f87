package sim_test

import (
	"cmp"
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
	"github.com/stackjob/stackjob/internal/refs"
	"github.com/stackjob/stackjob/internal/sweep"
)

// A verb is a kind of request that the API server may refuse the operator.
type verb string

const (
	reading   verb = "get and list"
	recording verb = "status updates"
	creating  verb = "create"
	updating  verb = "update"
	patching  verb = "patch"
	deleting  verb = "delete"
)

var verbs = []verb{reading, recording, creating, updating, patching, deleting}

// refusal is the error of a request, or nothing if the request goes through.
func (w *world) refusal(v verb) string {
	if w.refused[v] {
		return "the API server refuses " + string(v)
	}
	return ""
}

// memory is what the operator has of a Stack in memory, and loses in a restart.
type memory struct {
	source  decide.Source
	trouble decide.Failures
	refusal *decide.Refusal
	// next is the rest of the pass.
	next  func()
	woken bool
	wake  time.Time
}

func (m *member) restart() { m.memory = memory{source: resolving, woken: true} }

func (m *member) wakeIn(now time.Time, delay time.Duration) {
	if at := now.Add(delay); delay > 0 && (m.wake.IsZero() || at.Before(m.wake)) {
		m.wake = at
	}
}

// A pass is one round of observe, decide, record, act and sweep, as package controllers takes it.
type pass struct {
	*world
	m       *member
	seen    decide.Snapshot
	decided decide.Decision
	// run is the current one, and read its logbook as it was read.
	run  *run
	read *protocol.Logbook
	// rivals are the other Stacks that used the state to destroy at the time of the observation.
	rivals    []*member
	tasks     []*task
	decidedAt time.Time
}

// pass finishes the pass in progress, or takes a whole one.
func (w *world) pass(m *member) (moved bool) {
	moved = w.stepController(m, false)
	for m.next != nil {
		w.stepController(m, false)
	}
	return moved
}

// stepController takes one stage of a pass. Anything may happen between two of them.
func (w *world) stepController(m *member, staleCache bool) (moved bool) {
	if stage := m.next; stage != nil {
		m.next = nil
		stage()
		return true
	}
	m.woken, m.wake = false, time.Time{}
	for _, r := range m.runs {
		for _, p := range r.pods {
			if staleCache {
				m.woken = true
			} else if p.cached = p.stored; p.forgotten || p.retired {
				p.cached = nil
			}
		}
	}
	if m.stack == nil {
		if len(m.runs) > 0 {
			w.sweep(m, nil)
		}
		tasks := m.openTasks()
		statuses, wake := decide.StackOpsWithoutStack(objectsOf(tasks), w.now)
		m.wakeIn(w.now, wake)
		if w.recordTasks(m, tasks, statuses) != "" {
			m.wakeIn(w.now, 5*time.Second)
		}
		return len(m.runs)+len(tasks) > 0
	}
	w.addPruneLast(m)
	p := &pass{world: w, m: m, seen: w.observe(m), run: m.current(), tasks: m.openTasks(), decidedAt: w.now}
	if p.run != nil {
		p.read = p.run.logbook
	}
	p.decided = decide.Decide(p.seen, w.now)
	p.checkDecision()
	if p.decided.Action == decide.Launch && p.decided.Status.CurrentUpdate.StateID != "" {
		p.rivals = w.rivals(m, placeOf(&p.decided.Status))
	}
	m.wakeIn(w.now, p.decided.Wake)
	m.next = p.record
	return true
}

func (w *world) observe(m *member) decide.Snapshot {
	seen := decide.Snapshot{Stack: m.stack, Failures: m.trouble}
	if seen.Failures.Observing = w.refusal(reading); seen.Failures.Observing != "" {
		return seen
	}
	seen.HasSlot, seen.Source = !w.noSlot, m.source
	if m.stack.Deleting() {
		seen.Source = resolving
	}
	seen.Source.ID, seen.Inputs = m.project.name, decide.Inputs{
		ConfigDigest: m.config, CredentialsDigest: m.credentials + m.stack.Annotations[v1.AnnotationResolvePending],
		Parts: map[string]string{"ConfigMap settings": m.config, "Secret " + m.name: m.credentials}, Versions: m.config + m.credentials,
	}
	if m.secretMissing || m.lacksSecret() {
		seen.Inputs = decide.Inputs{Missing: "The Secret is missing."}
	}
	if m.hasOnlyCopy() {
		seen.Inputs.Copied = []v1.Need{m.secret.Need}
	}
	seen.Inputs.Needs, seen.StackOperations = []v1.Need{m.secret.Need}, objectsOf(m.openTasks())
	if m.stack.Spec.Forge != nil && m.live() {
		seen.Forge = m.observeForge()
	}
	if newest := m.newest(); newest != nil {
		seen.NewestRun = newest.meta
	}
	seen.Run = m.observeRun()
	w.observeNeighbours(m, &seen)
	seen.Exports = m.writeExports()
	return seen
}

// observeRun takes pods from the cache unless a conclusion is to be drawn from their absence, and reads the rest live.
func (m *member) observeRun() (seen decide.Run) {
	current, r := m.stack.Status.CurrentUpdate, m.current()
	if current != nil && m.refusal != nil && m.refusal.Run == current.Name {
		seen.Refusal = m.refusal
	}
	if r == nil {
		return seen
	}
	if seen.Job, seen.CredentialLost = r.job, r.job != nil && !r.hasRole; r.logbook != nil {
		seen.HasLogbook, seen.Logbook = true, *r.logbook
	}
	claim := cmp.Or(current.Claim, seen.Logbook.Claim, &v1.Claim{})
	cached := slices.ContainsFunc(r.pods, func(p *pod) bool { return p.cached != nil })
	live := r.job != nil && (r.logbook == nil || (!cached && pods.JobFinished(r.job)))
	for _, p := range r.pods {
		if p.name == claim.Pod {
			seen.Node, live = p.node, live || p.cached == nil
		}
	}
	for _, p := range r.pods {
		if live && !p.forgotten {
			seen.Pods = append(seen.Pods, *p.stored)
		} else if !live && p.cached != nil {
			seen.Pods = append(seen.Pods, *p.cached)
		}
	}
	return seen
}

func (m *member) needsBase() bool { return m.stack != nil && len(m.stack.Spec.Prerequisites) > 0 }

func (m *member) holdsUpBase() bool { return m.needsBase() && !decide.OutlineOf(m.stack).Expired }

func (w *world) observeNeighbours(m *member, seen *decide.Snapshot) {
	if base := w.base(); m.needsBase() && base.stack != nil {
		seen.Prerequisites = map[string]*decide.Outline{base.name: new(decide.OutlineOf(base.stack))}
	}
	if !m.stack.MayDestroy() {
		return
	}
	seen.Newcomers = w.newcomersBeside(m)
	seen.Sharers = map[string][]decide.Sharer{}
	for _, other := range w.members {
		if other == m || other.stack == nil {
			continue
		}
		if m == w.base() && other.holdsUpBase() {
			if seen.Dependents = append(seen.Dependents, other.name); other.stack.Deleting() {
				seen.LeavingDependents = append(seen.LeavingDependents, other.name)
			}
		}
		marks := decide.StateKeys(other.stack, decide.SourceLocation{SourceID: other.project.name, Global: true})
		for _, state := range m.stack.Status.States {
			if len(marks) > 0 && slices.ContainsFunc(decide.ConflictingKeys(m.stack, state, decide.SourceLocation{SourceID: m.project.name, Global: true}),
				func(mark string) bool { return slices.Contains(marks, mark) }) {
				sharer := decide.Sharer{NamespacedName: types.NamespacedName{Namespace: "team", Name: other.name}}
				if m.stack.Deleting() {
					sharer.Stack = other.stack
				}
				seen.Sharers[state.ID] = append(seen.Sharers[state.ID], sharer)
			}
		}
	}
}

// retry ends a pass that has failed.
func (p *pass) retry() { p.m.wakeIn(p.now, 5*time.Second) }

func (p *pass) record() {
	m, before := p.m, &p.seen.Stack.Status
	if !reflect.DeepEqual(before, &p.decided.Status) {
		if p.refused[recording] || m.stack != p.seen.Stack {
			p.retry()
			return
		}
		m.write(func(stack *v1.Stack) { stack.Status = p.decided.Status })
		p.seen.Stack = m.stack
		p.wakeNeighbours(m)
		p.checkRecord()
	}
	if m.stack == p.seen.Stack {
		p.noteRecorded()
		p.checkPlans(before)
	}
	m.next = p.act
}

func (w *world) wakeNeighbours(m *member) {
	for _, other := range w.members {
		other.woken = other.woken || (other.stack != nil && other.stack.MayDestroy()) || (m == w.base() && other.needsBase())
	}
}

// noteRecorded keeps track of what the operator has had the chance to remember.
func (p *pass) noteRecorded() {
	m, ended := p.m, p.decided.Ended
	m.seen = p.latestSeen()
	if last := p.seen.Stack.Status.LastUpdate; last != nil && ended == nil && m.live() && p.seen.Forge.Tried && p.seen.Stack.Status.CurrentUpdate == nil {
		for _, pull := range m.merges {
			offered := slices.ContainsFunc(p.seen.Forge.Merged, func(merged decide.Merged) bool { return merged.Number == pull.number })
			pull.deployed = pull.deployed || (offered && !m.tampered && m.project.contains(last.LastSuccessfulCommit, pull.commit))
		}
	}
	p.noteHandovers()
	if ended == nil || p.run == nil {
		return
	}
	p.run.recorded, p.run.recordedAs = true, ended.Outcome
	if p.run.kind.Name == protocol.KindUpdate && ended.Succeeded() {
		m.noteDeployed(p.run.Commit)
	}
	if m.unlisted != nil && m.unlisted.run == p.run {
		m.unlisted.asked = len(ended.PendingOperations) > 0
	}
	p.reached["a run that ended as "+cmp.Or(ended.Reason, "Succeeded")]++
	for _, dead := range p.decided.Status.DeadRuns {
		p.reached["the proof "+string(dead.Proof)]++
	}
	if ended.Before != nil {
		m.stateMissing = ended.Reason == v1.ReasonStateMissing
	}
	h, seen := m.holdingAt(p.run.at), cmp.Or(ended.After, ended.Before, &protocol.SeenState{})
	if h != nil && h.identity != seen.Identity && h.state.identity == seen.Identity {
		h.identity, m.edition = seen.Identity, m.edition+1
	}
}

// noteHandovers lets a Stack off for the states that it has left to another, which has to hold them by then.
func (p *pass) noteHandovers() {
	if !slices.ContainsFunc(p.decided.Events, func(event decide.Event) bool { return event.Reason == "HandedOver" }) {
		return
	}
	p.m.writeOff(func(h *holding) bool {
		return slices.ContainsFunc(p.members[:], func(other *member) bool {
			wrote := slices.ContainsFunc(other.ever, func(theirs *holding) bool { return theirs.state == h.state })
			accepted := other.stack != nil && slices.ContainsFunc(other.stack.Status.States, func(s v1.State) bool { return s.Identity == h.state.identity })
			return other != p.m && (wrote || accepted)
		})
	})
}

func (p *pass) latestSeen() inputs {
	return inputs{generation: p.seen.Stack.Generation, request: p.seen.Stack.Request(),
		config: cmp.Or(p.seen.Inputs.ConfigDigest, p.m.seen.config), revision: cmp.Or(p.seen.Source.Revision, p.m.seen.revision)}
}

func (p *pass) act() {
	m, r, problem := p.m, p.run, ""
	m.next = p.tidy
	for _, request := range p.decided.Requests {
		if problem = p.refusal(patching); problem == "" && p.base().stack != nil && p.base().annotate(v1.AnnotationRequest, request) {
			p.reached["a prerequisite asked to run again"]++
		}
	}
	taskProblem := p.recordTasks(m, p.tasks, p.decided.StackOperations)
	switch p.decided.Action {
	case decide.Launch:
		if taskProblem == "" || protocol.KindOf(p.decided.Status.CurrentUpdate).For != protocol.ForStackOperation {
			p.launch()
		}
	case decide.WriteResult:
		if problem = p.refusal(updating); problem == "" && r.logbook == p.read {
			checkResult(r, p.decided.Result)
			r.conclude(p.decided.Result)
		}
	case decide.Stop:
		if problem = p.refusal(updating); problem == "" && r.logbook == p.read {
			if p.seen.Stack.Annotations[v1.AnnotationCancel] != r.Name {
				checkUndisturbed(r, "Stop")
			}
			r.write(func(logbook *protocol.Logbook) { logbook.Stop = v1.ReasonCancelled })
		}
	case decide.DeleteJob:
		if problem = p.refusal(deleting); problem == "" {
			checkUndisturbed(r, "DeleteJob")
			p.deleteJob(r)
		}
	case decide.RemoveFinalizer:
		problem, m.next = p.letGo(), nil
	case decide.DeleteStack:
		problem = p.deletePreview()
	case decide.Nothing:
	}
	problem = cmp.Or(problem, taskProblem)
	for _, t := range p.tasks {
		t.heeded = t.heeded || (problem == "" && len(p.decided.StackOperations) > 0)
	}
	if m.trouble.Acting != problem {
		m.trouble.Acting, m.woken = problem, true
	}
	if problem != "" {
		p.retry()
	}
}

func (p *pass) letGo() (problem string) {
	m := p.m
	if problem := cmp.Or(p.sweep(m, nil), p.refusal(patching)); problem != "" || m.stack != p.seen.Stack {
		return problem
	}
	p.checkLetGo(m)
	m.stack, m.holdings = nil, nil
	p.wakeAll()
	return ""
}

// placeOf returns the place of the state that the current run is to destroy.
func placeOf(status *v1.StackStatus) place {
	state := status.States[slices.IndexFunc(status.States, func(state v1.State) bool { return state.ID == status.CurrentUpdate.StateID })]
	return place{state.Backend, state.Project, state.Stack}
}

// launch creates the logbook and the Role, and leaves the Job for the next stage.
func (p *pass) launch() {
	m, stack := p.m, p.seen.Stack
	current := stack.Status.CurrentUpdate
	if problem := p.refusal(creating); problem != "" {
		m.refusal, m.woken = &decide.Refusal{Run: current.Name, Message: problem, At: p.now}, true
		return
	}
	r := m.find(current.Name)
	if r == nil {
		r = p.newRun(current)
		m.runs = append(m.runs, r)
	}
	m.refusal, r.logbook, r.hasRole = nil, cmp.Or(r.logbook, &protocol.Logbook{StillPlanning: r.Purpose == v1.PurposePlanAndApply}), true
	m.next = func() {
		if m.next, m.woken = p.tidy, true; r.job == nil {
			r.job, r.retired, r.rivals = &batchv1.Job{ObjectMeta: r.meta}, false, p.rivals
			r.job.Finalizers = []string{v1.OutcomeFinalizer}
			if copied := p.seen.Inputs.Copied; len(copied) > 0 {
				require(stack.Deleting(), secretsStayPut, "run %s of a live Stack gets the copy of a deleted Secret", r.Name)
				r.job.Annotations = map[string]string{v1.AnnotationCopies: refs.Describe(copied)}
				p.reached["a run with the copy of a Secret"]++
			}
		}
	}
}

// newRun gives a run what package jobtemplate would.
func (p *pass) newRun(current *v1.CurrentUpdate) *run {
	stack := p.seen.Stack
	r := &run{CurrentUpdate: *current, owner: p.m, uid: stack.UID, kind: protocol.KindOf(current), at: p.m.aim(&stack.Spec),
		given: inputs{stack.Generation, stack.Request(), p.seen.Inputs.ConfigDigest, current.Commit}, answer: stack.Annotations[v1.AnnotationResolvePending]}
	if r.kind.For == protocol.ForStackOperation {
		r.task = p.tasks[slices.IndexFunc(p.tasks, func(t *task) bool { return t.UID == stack.Status.Operation.UID })]
	}
	r.meta = metav1.ObjectMeta{Name: r.Name, Labels: map[string]string{
		v1.LabelStackUID: string(stack.UID), v1.LabelRun: r.Name, v1.LabelPurpose: string(r.Purpose), v1.LabelOperation: string(r.kind.Label(r.Type)),
	}}
	r.request = protocol.Request{Purpose: r.Purpose, Operation: r.Type, Stack: r.at.stack, States: stack.Status.States, DeadRuns: stack.Status.DeadRuns,
		Pending: stack.Status.PendingOperations, Plan: stack.Status.PlanToFollow(r.PlanID)}
	if r.Merged != nil {
		r.request.Plan = &r.Merged.Plan
	}
	r.request.Leeway.Harmless = stack.Spec.Approval == v1.ApprovalDestructive
	r.request.Resolution, _ = stack.Resolution()
	for _, state := range stack.Status.States {
		if state.ID == r.StateID {
			r.at, r.request.Target = placeOf(&stack.Status), &protocol.Target{State: state}
		}
	}
	if r.kind.Yields == protocol.YieldsCleanup {
		require(r.owner.writerKilled, noUnaskedWrite, "run %s refreshes the state, although no run that writes to it was killed", r.Name)
	}
	p.checkRepair(r)
	r.decisions = p.decisionsFor(r)
	return r
}

// tidy sweeps, and copies the states into their annotation.
func (p *pass) tidy() {
	m := p.m
	problem := p.sweep(m, p.seen.Stack)
	if m.stack == p.seen.Stack {
		states := decide.StatesAnnotation(m.stack)
		if m.stack.Annotations[v1.AnnotationStates] != states && p.refused[patching] {
			problem = p.refusal(patching)
		} else if m.annotate(v1.AnnotationStates, states) {
			checkSecrecy(states)
		}
		if problem == "" && !p.refused[reading] && !slices.ContainsFunc(m.runs, func(r *run) bool { return r.starts > 0 && !r.recorded }) {
			m.copied = m.edition
		}
	}
	if m.trouble.Sweeping != problem {
		m.trouble.Sweeping, m.woken = problem, true
	}
}

func (m *member) belongings() (have sweep.Objects) {
	for _, r := range m.runs {
		if r.job != nil && !r.retired {
			have.Jobs = append(have.Jobs, *r.job)
		}
		if r.hasRole {
			have.Roles = append(have.Roles, r.meta)
		}
		if r.logbook != nil {
			have.Logbooks = append(have.Logbooks, r.meta)
		}
		for _, p := range r.pods {
			if p.cached != nil {
				have.Pods = append(have.Pods, *p.cached)
			}
		}
	}
	return have
}

// sweep does the chores, and returns the error of one that is refused.
func (w *world) sweep(m *member, stack *v1.Stack) (problem string) {
	chores := sweep.Decide(stack, m.belongings(), w.now)
	m.wakeIn(w.now, chores.Wake)
	allowed := func(names []string, name string, v verb) bool {
		if !slices.Contains(names, name) {
			return false
		}
		problem, m.woken = cmp.Or(problem, w.refusal(v)), m.woken || !w.refused[v]
		return !w.refused[v]
	}
	for _, r := range m.runs {
		if allowed(chores.DeleteRoles, r.Name, deleting) {
			checkUndisturbed(r, "Revoke")
			r.hasRole = false
		}
		for _, p := range r.pods {
			if allowed(chores.ForceDeletePods, p.name, deleting) {
				require(!p.atWork() || !r.kind.TakesLock(), noInterruption, "BuryPods hits pod %s at work", p.name)
				p.forgotten = true
			}
			if allowed(chores.UnwatchPods, p.name, patching) {
				p.retired, p.forgotten = true, p.forgotten || p.stored.DeletionTimestamp != nil
			}
			if allowed(chores.UnfinalizePods, p.name, patching) {
				p.write(func(stored *corev1.Pod) { stored.Finalizers = nil })
			}
		}
		if retire := allowed(slices.Concat(chores.UnwatchJobs, chores.CompleteJobs), r.Name, patching); retire || allowed(chores.UnfinalizeJobs, r.Name, patching) {
			r.retired = retire
			r.writeJob(func(job *batchv1.Job) { job.Finalizers = nil })
		}
		if allowed(chores.Prune, r.Name, deleting) || (r.logbook != nil && r.logbook.Claim == nil && allowed(chores.PruneUnclaimed, r.Name, deleting)) {
			checkUndisturbed(r, "Prune")
			checkCopyKept(r)
			w.deleteJob(r)
			r.logbook = nil
		}
	}
	if problem != "" {
		m.wakeIn(w.now, 5*time.Second)
	}
	return problem
}
