package sim_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A check is a promise, or one part of a promise.
type check string

const (
	noInterruption  check = "promise 1: nothing interrupts an update or a destroy"
	oneAtATime      check = "promise 2: one operation at a time, and each started once"
	trueOutcome     check = "promise 3: the outcome on record is the runner's"
	goesOnlyEmpty   check = "promise 4: a Stack goes only when its states are empty"
	noSilentWait    check = "promise 5: no silent waiting"
	secretsStayPut  check = "promise 6: secrets appear only in Secrets"
	restIsFree      check = "promise 7: a Stack at rest costs no pod and no write"
	noFalseReady    check = "promise 8: nothing is called Ready on what was not seen"
	noDuplicate     check = "promise 8: nothing is created again on what was not seen"
	noWrongDeletion check = "promise 8: nothing is deleted on what was not seen"
	decidedOnce     check = "promise 9: a decision covers what it was given for, once"
	trueReport      check = "promise 10: what is shown is what happened"
	comesToRest     check = "a world that stops changing comes to rest"
	operationFirst  check = "an operation goes before a destroy that has not begun"
	wayBack         check = "a rollback and a restore find what they need"
	noUnaskedWrite  check = "only an approved plan or our own kill leads to a write"
	inOrder         check = "a Stack runs after its prerequisite, and is destroyed before it"
	noPanic         check = "nothing panics"
)

// A violation ends a history, by a panic that replay recovers.
type violation struct {
	check  check
	detail string
}

func require(holds bool, c check, format string, args ...any) {
	if !holds {
		panic(violation{c, fmt.Sprintf(format, args...)})
	}
}

// checkUndisturbed is called for whatever the operator does to a run unasked.
func checkUndisturbed(r *run, deed string) {
	// A pod that was force-deleted and still runs shows nowhere but in the status, so it
	// cannot be spared once its Stack has been abandoned or replaced.
	orphan := r.owner.stack == nil || r.owner.stack.UID != r.uid || r.owner.stack.Abandoned()
	atWork := slices.ContainsFunc(r.pods, func(p *pod) bool { return p.atWork() && (!p.forgotten || !orphan) })
	require(!atWork || !r.kind.TakesLock(), noInterruption, "%s hits run %s at work", deed, r.Name)
}

func checkStart(r *run) {
	require(r.starts == 0, oneAtATime, "run %s starts twice", r.Name)
	for _, other := range r.owner.runs {
		require(other.uid != r.uid || !other.atWork(), oneAtATime, "run %s starts while %s is at work", r.Name, other.Name)
	}
}

// checkResult holds a result that the operator writes or records to what the runner did.
func checkResult(r *run, result *protocol.Result) {
	require(!r.atWork(), trueOutcome, "run %s is given an outcome while it is at work", r.Name)
	didSucceed := r.result != nil && r.result.Succeeded()
	couldNotTell := result.Reason == v1.ReasonOutcomeUnknown && (r.logbook == nil || r.logbook.Result != r.result)
	require(result.Succeeded() == didSucceed || (didSucceed && couldNotTell), trueOutcome,
		"run %s is said to have %s (%s), which is not so", r.Name, result.Outcome, result.Reason)
}

func checkSecrecy(text string) {
	require(!strings.Contains(text, secret), secretsStayPut, "the secret shows in %s", text)
}

// holdUp is the condition that says why a Stack is not Ready.
func holdUp(stack *v1.Stack) *metav1.Condition {
	conditions := stack.Status.Conditions
	return cmp.Or(meta.FindStatusCondition(conditions, v1.ConditionStalled), meta.FindStatusCondition(conditions, v1.ConditionReconciling))
}

func isReady(status *v1.StackStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1.ConditionReady)
}

// checkDecision holds a decision to what was true when it was made.
func (p *pass) checkDecision() {
	m, status := p.m, &p.decided.Status
	p.checkConditions()
	if ended := p.decided.Ended; ended != nil && p.run != nil {
		checkResult(p.run, ended)
		require(p.run.logbook == nil || p.run.logbook.Result != nil, trueOutcome, "run %s is recorded before its logbook has a result", p.run.Name)
		last := status.LastUpdate
		require(last == nil || last.Name != p.run.Name || last.State == ended.Outcome, trueOutcome, "the status and the logbook of %s differ", p.run.Name)
	}
	if status.Settled != nil && status.Settled.Outcome == v1.OutcomeExpired {
		for _, h := range m.holdings {
			require(!h.state.holdsResources() || !h.run.recorded, trueReport, "%s has expired, and has resources in %v", m.name, h.at)
		}
	} else if isReady(status) || (status.Settled != nil && status.Settled.Outcome == v1.OutcomeSucceeded) {
		applied, seen := m.applied, p.latestSeen()
		require(p.seen.Failures.Observing == "", noFalseReady, "%s is Ready although nothing could be read", m.name)
		require(applied != nil && applied.result != nil && applied.result.Succeeded(), noFalseReady, "%s is Ready without a success", m.name)
		require(applied.given == seen, noFalseReady, "%s is Ready for %+v, and has applied %+v", m.name, seen, applied.given)
		require(status.Settled.Revision == seen.revision, trueReport, "%s has settled on another revision than %s", m.name, seen.revision)
		require(!m.stateMissing || p.decided.Ended != nil, noFalseReady, "%s is Ready although its state was not found", m.name)
	}
	if run := status.CurrentUpdate; p.decided.Action == decide.Launch && status.Sequence > m.stack.Status.Sequence {
		base := p.base()
		if m.needsBase() && run.StateID == "" && protocol.KindOf(run).For == protocol.ForStack {
			ready := base.live() && isReady(&base.stack.Status) && base.stack.CurrentSettled() != nil && base.stack.CurrentSettled().Outcome != v1.OutcomeExpired
			require(ready || base.keptForDependents(), inOrder, "%s runs before base is Ready", m.name)
		}
		require(m != base || run.Type != v1.OperationDestroy || !slices.ContainsFunc(p.members[:], (*member).holdsUpBase), inOrder,
			"base is destroyed before its dependents")
	}
}

// checkConditions holds a status to what kstatus expects: just one of three conditions is true, and says why.
func (p *pass) checkConditions() {
	status, count := &p.decided.Status, 0
	for _, c := range status.Conditions {
		require(c.Reason != "" && c.Message != "" && c.ObservedGeneration == p.seen.Stack.Generation, noSilentWait, "a condition is unexplained or stale")
		if c.Status == metav1.ConditionTrue && (c.Type == v1.ConditionReady || c.Type == v1.ConditionReconciling || c.Type == v1.ConditionStalled) {
			count++
		}
	}
	require(count == 1 && meta.FindStatusCondition(status.Conditions, v1.ConditionReady) != nil, noSilentWait, "the conditions contradict each other")
	trouble := p.seen.Failures
	for _, problem := range []string{cmp.Or(trouble.Observing, trouble.Acting), trouble.Sweeping} {
		shown := problem == "" || slices.ContainsFunc(status.Conditions, func(c metav1.Condition) bool { return strings.Contains(c.Message, problem) })
		require(shown || (p.decided.Action == decide.RemoveFinalizer && p.seen.Stack.Abandoned()), noSilentWait, "no condition says that %s", problem)
	}
}

// checkRecord looks at a status that has just been written.
func (p *pass) checkRecord() {
	m := p.m
	for _, condition := range m.stack.Status.Conditions {
		checkSecrecy(condition.Message)
	}
	if p.decided.Ended != nil { // encoding is slow, so the rest of the status is searched once for each run
		text, err := json.Marshal(&m.stack.Status)
		require(err == nil, noPanic, "the status cannot be encoded: %v", err)
		checkSecrecy(string(text))
	}
	for _, event := range p.decided.Events {
		checkSecrecy(event.Message)
		p.reached["the Event "+event.Reason]++
	}
	for _, r := range m.runs {
		require(r.uid != m.stack.UID || !r.atWork() || m.current() == r || p.seen.Failures.Observing != "", oneAtATime,
			"run %s is at work, and the status has lost it", r.Name)
	}
}

// excuseLookalike lets a Stack off for what no run can tell from the Stack's own state: any state in the place of one
// that no run lived to report, and one that began during a killed run of the Stack, which may well have made it.
func excuseLookalike(r *run, found *state) {
	h := r.owner.holdingAt(r.at)
	if h == nil || found == nil || found == h.state {
		return
	}
	during := func(dead v1.DeadRun) bool {
		return dead.StateID == r.state().ID && identityAt(dead.Since.Time) <= found.identity && found.identity <= identityAt(dead.Until.Time)
	}
	if h.identity == "" || slices.ContainsFunc(r.request.DeadRuns, during) {
		r.owner.forget(func(other *holding) bool { return other == h })
	}
}

// checkWrite looks at a run that is about to write to a state, which has to be the one that the Stack has resources in.
func checkWrite(r *run, s *state) {
	h := r.owner.holdingAt(r.at)
	if h == nil || h.state == s || !h.state.holdsResources() || r.kind.Yields == protocol.YieldsCleanup {
		return
	}
	require(r.Type != v1.OperationDestroy, noWrongDeletion, "run %s destroys another state than the Stack's", r.Name)
	require(false, noDuplicate, "run %s updates another state, while the Stack's own still has resources", r.Name)
}

// rivals returns the other Stacks that a destroy would take the resources from.
func (w *world) rivals(m *member, at place) (rivals []*member) {
	s, own := w.stateAt(at), m.holdingAt(at)
	for _, other := range w.members {
		if other == m || !other.live() || other.stack.Spec.Preview || !s.holdsResources() {
			continue
		}
		aim := other.aim(&other.stack.Spec)
		h, newcomer := other.holdingAt(aim), !slices.ContainsFunc(other.ever, func(h *holding) bool { return h.at == aim })
		// Copies in two places are known as one state only if a run of each Stack has lived to report it.
		knownCopies := h != nil && h.identity != "" && own != nil && own.identity != ""
		if (newcomer && aim == at) || (h != nil && h.state.resource == s.resource && (aim == at || knownCopies)) {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

func (w *world) checkDeletion(r *run, doomed *resource) {
	if doomed == nil || doomed.deleted {
		return
	}
	// The stale copy of a state cannot be known as one if no run lived to report the state in its new place.
	h := doomed.keptBy
	require(h == nil || h.owner != r.owner || h.identity == "" || h.forgotten, noWrongDeletion, "run %s deletes a retained resource from a stale copy", r.Name)
	// A Stack that turns up after the launch may be too late: the pod can claim before the operator has looked again.
	for _, rival := range w.rivals(r.owner, r.at) {
		require(!slices.Contains(r.rivals, rival), noWrongDeletion, "run %s deletes the resources of %s", r.Name, rival.name)
	}
}

func (w *world) checkLetGo(m *member) {
	switch {
	case m.stack.Abandoned():
		w.reached["a Stack abandoned"]++
	case !m.stack.Spec.Destroys():
		w.reached["a Stack gone that does not destroy"]++
	default:
		w.reached["a Stack destroyed"]++
		checkNothingUnlisted(m, goesOnlyEmpty)
		for _, h := range m.holdings {
			require(!h.state.holdsResources(), goesOnlyEmpty, "%s goes and leaves resources of %v", m.name, h.at)
		}
		for _, r := range m.runs {
			require(r.uid != m.stack.UID || !r.atWork(), goesOnlyEmpty, "%s goes while run %s is at work", m.name, r.Name)
		}
	}
}

// checkRest looks at Stacks that are Ready, with no fault left and nothing in progress.
func (w *world) checkRest() {
	for _, m := range w.members {
		checkSecretAtRest(m)
		if m.stack == nil {
			continue
		}
		w.reached["a Stack at rest"]++
		if decide.OutlineOf(m.stack).Expired {
			w.reached["a Stack at rest that has expired"]++
		} else {
			w.checkDeployed(m)
			w.checkExportsAtRest(m)
			checkDriftAtRest(m)
		}
		for _, r := range m.runs {
			silent := slices.ContainsFunc(r.pods, func(p *pod) bool { return p.node != decide.NodeHealthy })
			require(silent || (!r.hasRole && (r.job == nil || r.retired)), restIsFree, "run %s keeps its Role or its Job", r.Name)
		}
		restarted := w.observe(m)
		restarted.Source = decide.Source{ID: m.project.name, Availability: resolving.Availability, Message: resolving.Message}
		for _, seen := range []decide.Snapshot{w.observe(m), restarted} {
			again := decide.Decide(seen, w.now)
			require(reflect.DeepEqual(again.Status, m.stack.Status) && again.Action == decide.Nothing, restIsFree, "another pass over %s writes", m.name)
			hasTimer := m.stack.Spec.ContinueResyncOnCommitMatch || m.stack.Spec.DriftCheckInterval != "" || m.stack.Spec.ExpireAfter != ""
			require(again.Wake == 0 || hasTimer, restIsFree, "%s asks to be woken", m.name)
		}
	}
}

// checkDeployed holds a Stack at rest to its resources, unless someone else has changed those since.
func (w *world) checkDeployed(m *member) {
	wanted, at := inputs{m.stack.Generation, m.stack.Request(), m.config, m.wanted()}, m.aim(&m.stack.Spec)
	require(m.applied.given == wanted, noFalseReady, "%s rests with %+v, and not with %+v", m.name, m.applied.given, wanted)
	if s := w.stateAt(at); w.writer[at] == m && !m.stack.Spec.Preview {
		require(s != nil && s.resource != nil && s.resource.madeFrom == wanted, noFalseReady, "the resources of %s are not what it is Ready for", m.name)
		require(s.resource.queue == hasQueue(wanted.revision) || m.forgotQueue(), trueReport, "%s is Ready, and its queue is not as in the program", m.name)
	}
}
