package sim_test

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// stepRunner takes a pod through one stage of internal/runner. It may be killed between any two.
func (w *world) stepRunner(r *run, p *pod) {
	switch p.stage {
	case created:
		p.stage = preparing
		p.publish(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	case preparing:
		w.claim(r, p)
	case claimed:
		if result := w.begin(r, p); result != nil {
			w.report(r, p, result)
		} else {
			p.stage = operating
		}
	case operating:
		w.report(r, p, w.finish(r))
	default:
		w.exit(r, p)
	}
}

func (r *run) state() v1.State {
	return v1.State{ID: protocol.StateID(r.at.backend, r.at.project, r.at.stack), Backend: r.at.backend, Project: r.at.project, Stack: r.at.stack}
}

func (w *world) claim(r *run, p *pod) {
	if r.logbook == nil || !r.logbook.Open() || !r.hasRole {
		w.exit(r, p)
		return
	}
	r.write(func(logbook *protocol.Logbook) {
		logbook.Claim = &v1.Claim{Holder: v1.Holder{Pod: p.name, Node: "node", Since: metav1.NewTime(w.now)}, State: r.state()}
	})
	checkStart(r)
	checkTurn(r)
	p.stage, r.starts = claimed, r.starts+1
	if (r.Purpose == v1.PurposeApply || r.Purpose == v1.PurposePersonal) && r.owner.stack != nil && r.uid == r.owner.stack.UID {
		r.owner.applied = r
	}
}

func succeeded() *protocol.Result { return &protocol.Result{Outcome: v1.OutcomeSucceeded} }

func failed(reason string) *protocol.Result {
	return &protocol.Result{Outcome: v1.OutcomeFailed, Reason: reason, Message: "It broke.",
		Final: slices.Contains([]string{v1.ReasonCancelled, v1.ReasonStateMissing, v1.ReasonPendingOperations, v1.ReasonOperationInvalid}, reason)}
}

// begin looks at the state and makes the first change. It returns a result if the run ends there.
func (w *world) begin(r *run, p *pod) *protocol.Result {
	s, result := w.findState(r)
	if result != nil {
		return result
	}
	if r.kind.Name == protocol.KindPlanAndUpdate {
		w.goAhead(r, s)
	}
	if plan := r.request.Plan; plan != nil && s.creating == nil && plan.Digest != planDigest(changesOf(r, s)) {
		if len(plan.Changes) == 0 {
			return failed(v1.ReasonUpdateFailed)
		}
		return failed(v1.ReasonPlanChanged)
	}
	if !r.kind.ChangesState() {
		return nil
	}
	if r.Type != v1.OperationUnlock && !w.takeLock(r, p, s) {
		return failed(v1.ReasonUpdateConflict)
	}
	if r.kind.Access == protocol.EditsState {
		return w.edit(r, s)
	}
	if result := w.clearPending(r, s); result != nil {
		return result
	}
	checkWrite(r, s)
	r.spendDecisions()
	if r.kind.Access == protocol.OwnsState {
		r.owner.retained[r.at] = true
		w.update(r, s)
	} else if r.Type == v1.OperationDestroy && !r.doomed {
		w.checkDeletion(r, s.resource)
		w.empty(s)
		w.writer[r.at] = r.owner
	}
	return nil
}

// findState returns the run's state, or else its result.
func (w *world) findState(r *run) (*state, *protocol.Result) {
	s := w.stateAt(r.at)
	r.before = new(w.sight(r.at))
	excuseLookalike(r, s)
	switch r.request.Judge(r.state().ID, r.at.project, *r.before, r.owner.retained[r.at]) {
	case protocol.Missing, protocol.Another:
		return nil, failed(v1.ReasonStateMissing)
	case protocol.Emptied:
		identity := r.request.Known(r.state().ID, r.at.project).Identity
		if !slices.Contains(s.destroyed, identity) && (identity != "" || len(s.destroyed) == 0) {
			return nil, failed(v1.ReasonStateMissing)
		}
	case protocol.StaleCopy:
		w.reached["a stale copy spared by its destroy"]++
		if r.task != nil {
			return nil, failed(v1.ReasonOperationInvalid)
		}
		return nil, succeeded()
	case protocol.Expected:
	}
	switch {
	case s != nil:
	case r.kind.Yields == protocol.YieldsDrift:
		return nil, failed(v1.ReasonWorkspaceFailed)
	case r.kind.CreatesStack && r.StateID == "":
		s = &state{at: r.at}
		w.states = append(w.states, s)
	case r.task != nil:
		return nil, failed(v1.ReasonOperationInvalid)
	case r.Type == v1.OperationDestroy && r.kind.TakesLock():
		return nil, cmp.Or(w.clearPending(r, &state{}), succeeded())
	default:
		return nil, succeeded()
	}
	return s, nil
}

// update leaves the state with the disk that the program declares, half made, and begins on the queue. An operation updates only the disk.
func (w *world) update(r *run, s *state) {
	s.identity = cmp.Or(s.identity, identityAt(w.now))
	h, disk := r.owner.hold(r, s), diskOf(r.given.revision)
	if old := s.resource; old != nil && old.disk != disk {
		old.keptBy, s.resource = cmp.Or(old.keptBy, h), &resource{disk: disk, queue: old.queue}
	}
	s.resource = cmp.Or(s.resource, &resource{disk: disk})
	s.resource.madeFrom = inputs{}
	w.forgetWriters(s.resource)
	w.writer[r.at] = r.owner
	switch queue := hasQueue(r.given.revision); {
	case r.task != nil:
	case queue && !s.resource.queue:
		checkNothingUnlisted(r.owner, noDuplicate)
		s.creating = &create{run: r, exists: w.now.Second()%2 == 0}
	case !queue:
		s.resource.queue = false
	}
}

func (w *world) finish(r *run) *protocol.Result {
	result, s := succeeded(), w.stateAt(r.at)
	if s != nil && s.creating != nil && s.creating.run == r { // Pulumi ends what is in flight, whatever the outcome
		s.resource.queue, s.creating = true, nil
	}
	if r.owner.feedsItself && (r.Type == v1.OperationUp || r.Type == v1.OperationDestroy) {
		r.owner.config = w.unique("config")
	}
	switch {
	case r.logbook != nil && r.logbook.Stop != "":
		result = failed(v1.ReasonCancelled)
	case r.doomed:
		result = failed(v1.ReasonUpdateFailed)
	case r.kind.Access == protocol.OwnsState:
		s.resource.madeFrom = r.given
		r.writeOutputs()
	case r.kind.Yields == protocol.YieldsPlan:
		result.Changes = changesOf(r, s)
		result.PlanDigest = planDigest(result.Changes)
	}
	finishDrift(r, s, result)
	if result.Inspected = r.kind.TakesLock(); r.kind.TakesLock() && r.kind.Yields != protocol.YieldsCleanup {
		result.Touched, result.After = true, new(w.sight(r.at))
	}
	return result
}

func (w *world) report(r *run, p *pod, result *protocol.Result) {
	for _, s := range w.states {
		if s.lock != nil && s.lock.pod == p && !result.Unclean {
			s.lock = nil
		}
	}
	if r.task != nil && r.kind.Yields == protocol.YieldsOutcome {
		require(r.task.carriedOut == nil || !r.task.carriedOut.result.Touched || r.owner.tampered, decidedOnce, "%s is carried out twice", r.task.Name)
		r.task.carriedOut = r
	}
	result.Operation = r.kind.Label(r.Type)
	result.Header, result.Before, result.EndTime = protocol.Current, r.before, metav1.NewTime(w.now)
	if p.stage, p.exitCode, r.result = reported, 1, result; result.Succeeded() {
		p.exitCode = 0
	}
	if r.kind.Yields == protocol.YieldsPlan && result.Succeeded() {
		r.owner.planned[r.Name] = r
	}
	if p.lastWords = string(result.TerminationMessage()); r.hasRole && !r.mute {
		r.conclude(result)
	}
}

// conclude writes a result into the logbook, unless that has one.
func (r *run) conclude(result *protocol.Result) {
	if r.logbook == nil || r.logbook.Result != nil {
		return
	}
	r.write(func(logbook *protocol.Logbook) { logbook.Result = result })
	if r.kind.Access == protocol.EditsState { // only what is kept of an edit depends on the logbook's annotations
		cm := &corev1.ConfigMap{ObjectMeta: r.meta}
		protocol.WriteReport(cm, protocol.Report{Result: result})
		r.meta, r.changedByEdit = cm.ObjectMeta, result.Succeeded() && result.Touched
	}
}
