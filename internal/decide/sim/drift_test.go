package sim_test

import (
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var repairs = []move{
	{"STACK gets drift checks that repair", 1, onSpec(func(s *v1.StackSpec) { s.DriftCheckInterval, s.OnDrift = "1m", v1.DriftRepair })},
	{"the disk of STACK is changed by hand", 1, onDisk(func(disk *resource) { disk.drifted = true })},
	{"something begins to change the disk of STACK all the time", 1, onDisk(func(disk *resource) { disk.drifted, disk.contested = true, true })},
	{"everything works through CHOICE wake-ups", 8, func(w *world, _ *member, wakeUps int) (moved bool) {
		for ; wakeUps > 0; wakeUps-- {
			moved = w.workFor(20) || moved
			w.sleep()
		}
		return moved
	}},
}

func onDisk(change func(*resource)) action {
	return func(w *world, m *member, _ int) bool {
		if !m.live() {
			return false
		}
		s := w.stateAt(m.aim(&m.stack.Spec))
		if s.holdsResources() {
			change(s.resource)
		}
		return s.holdsResources()
	}
}

// finishDrift adds to a run that has succeeded what it has found of drift, or done about it.
func finishDrift(r *run, s *state, result *protocol.Result) {
	switch {
	case !s.holdsResources() || !result.Succeeded():
	case r.kind.Yields == protocol.YieldsDrift && s.resource.drifted:
		result.Drifted = []string{"disk"}
	case r.kind.Access == protocol.OwnsState && r.Repairs:
		s.resource.drifted = s.resource.contested
	}
}

// checkRepair looks at a run that is being launched for drift alone.
func (p *pass) checkRepair(r *run) {
	m := r.owner
	if r.Trigger != "drift" || m.tampered {
		return
	}
	require(p.seen.Stack.Spec.OnDrift == v1.DriftRepair && r.Repairs, noUnaskedWrite, "run %s repairs drift unasked", r.Name)
	require(m.applied != nil && r.given == m.applied.given, noUnaskedWrite, "the repair %s applies something new", r.Name)
	p.reached["a repair"]++
}

// checkDriftAtRest holds a Stack that repairs to having done so, or to saying why not.
func checkDriftAtRest(m *member) {
	drift := meta.FindStatusCondition(m.stack.Status.Conditions, v1.ConditionDrifted)
	require(!m.stack.RepairIsDue() || m.stack.Status.LastUpdate.Type != v1.OperationUp, noSilentWait, "%s rests with a repair due", m.name)
	if repair := m.stack.Status.Repair; repair != nil && repair.Found["disk"] > 3 {
		require(drift != nil && !repair.Due, comesToRest, "%s goes on repairing a disk that drifts again each time", m.name)
	}
}
