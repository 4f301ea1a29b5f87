package decide

import (
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// rememberStateChange writes status.stateChangedBy. Each new value has all open pull requests previewed again,
// so a resync that changes nothing must leave it alone.
func (d *draft) rememberStateChange(run *v1.CurrentUpdate, result *protocol.Result) {
	if createdStack(run, result) || changedState(run, result) {
		d.Status.StateChangedBy = run.Name
	}
}

func createdStack(run *v1.CurrentUpdate, result *protocol.Result) bool {
	return protocol.KindOf(run).CreatesStack && result.Before != nil && result.Before.Contents == protocol.NoStack
}

func changedState(run *v1.CurrentUpdate, result *protocol.Result) bool {
	kind := protocol.KindOf(run)
	if !kind.ChangesState() || !result.Touched {
		return false
	}
	// An edit and a recovery change the state without any step of Pulumi's to count.
	if !kind.TakesLock() || kind.Yields == protocol.YieldsCleanup {
		return true
	}
	noChanges := protocol.DescribeChanges(nil)
	return result.DescribeChanges() != noChanges
}
