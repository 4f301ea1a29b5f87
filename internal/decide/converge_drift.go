package decide

import (
	"fmt"
	"hash/fnv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// checkDrift shows a Stack at rest as Ready, and starts a drift check when one is due.
func checkDrift(f facts) *ruling {
	switch at := f.Status.NextDriftCheck; {
	case at == nil || len(f.Status.States) == 0:
		return rest(f)
	case f.reached(at.Time) && f.mayRunInBackground():
		return startInBackground(f, v1.PurposeDriftCheck, "a drift check")
	default:
		return rest(f).wakeAt(at.Time)
	}
}

func (d *draft) scheduleDriftCheck() {
	interval := d.Stack.Spec.DriftCheckInterval.Value()
	if interval <= 0 {
		d.unset(v1.ConditionDrifted)
		d.Status.LastDriftCheck, d.Status.NextDriftCheck = nil, nil
		return
	}
	since := d.Status.LastUpdate.LastResyncTime.Time
	if check := d.Status.LastDriftCheck; check != nil && check.Time.After(since) {
		since = check.Time.Time
	}
	// A check that is already scheduled is never postponed. Otherwise a Stack that is updated often would never be checked.
	next := metav1.NewTime(NextDriftCheck(string(d.Stack.UID), since, interval).Truncate(time.Second))
	if planned := d.Status.NextDriftCheck; planned == nil || next.Before(planned) {
		d.Status.NextDriftCheck = &next
	}
}

// NextDriftCheck returns the time of a Stack's next drift check, which is at least half an interval after since. Each Stack gets a fixed
// offset within the interval, so that Stacks which were applied together are not checked together.
func NextDriftCheck(uid string, since time.Time, interval time.Duration) time.Time {
	hash := fnv.New32a()
	hash.Write([]byte(uid))
	offset := time.Duration(float64(interval) * float64(hash.Sum32()) / (1 << 32))
	earliest := since.Add(interval / 2)
	return earliest.Add(-offset).Truncate(interval).Add(interval + offset)
}

func (d *draft) rememberDrift(run *v1.CurrentUpdate, result *protocol.Result) {
	d.Status.LastDriftCheck, d.Status.NextDriftCheck = &v1.DriftCheck{Name: run.Name, Time: d.timestamp()}, nil
	switch {
	case !result.Succeeded():
		d.set(v1.ConditionDrifted, metav1.ConditionUnknown, v1.ReasonDriftCheckFailed,
			fmt.Sprintf("The drift check %s failed with %s: %s", run.Name, result.Reason, result.Message))
	case len(result.Drifted) == 0:
		d.scheduleRepair(nil)
		d.set(v1.ConditionDrifted, metav1.ConditionFalse, v1.ReasonNoDrift, "The resources match the state.")
	default:
		reason, outlook := d.scheduleRepair(result.Drifted)
		message := fmt.Sprintf("Resources differ from the state (%s): %s. %s",
			protocol.DescribeChanges(result.Changes), strings.Join(result.Drifted, ", "), outlook)
		d.set(v1.ConditionDrifted, metav1.ConditionTrue, reason, message)
		d.warn(reason, message)
	}
}

// clearDriftAfter sets the condition Drifted to false after a successful update that refreshed all resources first, because such an update
// leaves no drift. It also clears the time of the next drift check, which is then scheduled afresh.
func (d *draft) clearDriftAfter(run *v1.CurrentUpdate) {
	spec := &d.Stack.Spec
	whole := len(spec.Targets) == 0 && len(spec.Update().Target) == 0
	repaired := d.finishRepair(run)
	if run.Type == v1.OperationUp && whole && (repaired || spec.Refreshes()) && spec.DriftCheckInterval != "" {
		d.set(v1.ConditionDrifted, metav1.ConditionFalse, v1.ReasonNoDrift, fmt.Sprintf("Run %s refreshed and updated.", run.Name))
		d.Status.NextDriftCheck = nil
	}
}
