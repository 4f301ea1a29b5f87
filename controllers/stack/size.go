package stack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	// maxStoredBytes is etcd's default limit for an object with its status. Managed fields do not
	// count, because the API server drops them from an object that is too large with them.
	maxStoredBytes = 1536 << 10
	// maxStackBytes leaves room for a status with a run, a plan, a few states and some twenty pending operations.
	maxStackBytes = maxStoredBytes - 16<<10
	// headroom is kept free for etcd's key and framing, and so that a person can still annotate or delete the Stack.
	headroom = 2 << 10
)

func encodedSize[T any](value T) int {
	text, _ := json.Marshal(value) // the value came from JSON, so it always encodes
	return len(text)
}

// size returns the bytes that the Stack takes without its status. limited is false if the stored Stack is larger than etcd's default limit,
// which shows that this cluster has a higher limit.
func (s *storedStack) size() (size int, limited bool) {
	whole := encodedSize(s.object.Object)
	return whole - encodedSize(s.object.Object["status"]), whole <= maxStoredBytes
}

func (s *storedStack) tooLarge() error {
	size, limited := s.size()
	if !limited || size <= maxStackBytes {
		return nil
	}
	return fmt.Errorf("spec: the Stack takes %d KiB, and the limit is %d KiB, since its status has to fit beside it. "+
		"Move large values to a ConfigMap (spec.configRef), a volume or git", (size+1023)>>10, maxStackBytes>>10)
}

// checkSize refuses a spec that is too large. It accepts any size once a run of this generation has started, and for a deleted Stack. In
// those cases the method fit shrinks the status instead.
func (s *storedStack) checkSize() error {
	status := &s.Status
	begun := (status.LastUpdate != nil && status.LastUpdate.Generation == s.Generation) ||
		(status.CurrentUpdate != nil && status.CurrentUpdate.Generation == s.Generation) ||
		(status.PendingPlan != nil && status.PendingPlan.Generation == s.Generation)
	if begun || s.Deleting() {
		return nil
	}
	return s.tooLarge()
}

// fit makes a status small enough to be stored, by shortening messages and leaving out outputs, which the outputs Secret has too.
// It does so before the write, since otherwise each pass over such a Stack would begin with a write that is refused.
func (s *storedStack) fit(decided v1.StackStatus, now time.Time) v1.StackStatus {
	size, limited := s.size()
	room := maxStoredBytes - headroom - size
	if !limited || encodedSize(&decided) <= room {
		return decided
	}
	status := decided.DeepCopy()
	clipMessages(status, 1<<10)
	if len(status.Outputs) > 0 && encodedSize(status) > room {
		if meta.FindStatusCondition(status.Conditions, v1.ConditionOutputsStale) == nil {
			status.Conditions = append(status.Conditions, metav1.Condition{
				Type: v1.ConditionOutputsStale, Status: metav1.ConditionTrue, Reason: v1.ReasonOutputsTooLarge,
				ObservedGeneration: status.ObservedGeneration, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
				Message: "The Stack is too large for all outputs to fit into its status. " +
					"They are in the Secret " + s.OutputsSecretName() + ".",
			})
		}
		shedOutputs(status, encodedSize(status)-room)
	}
	if encodedSize(status) > room {
		clipMessages(status, 256)
		status.PastPlans = nil
	}
	return *status
}

// shedOutputs removes outputs from the status, largest first, until it has saved at least excess bytes.
func shedOutputs(status *v1.StackStatus, excess int) {
	size := func(name string) int { return len(name) + len(status.Outputs[name].Raw) }
	largestFirst := func(a, b string) int { return cmp.Or(size(b)-size(a), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(status.Outputs), largestFirst) {
		if excess > 0 {
			excess -= size(name)
			delete(status.Outputs, name)
		}
	}
}

// clipMessages cuts the middle out of long messages, since a message ends with the command that mends the problem.
func clipMessages(status *v1.StackStatus, limit int) {
	clip := func(text *string) {
		if len(*text) > limit {
			*text = protocol.Clip(*text, limit/2) + strings.ToValidUTF8((*text)[len(*text)-limit/2:], "")
		}
	}
	for i := range status.Conditions {
		clip(&status.Conditions[i].Message)
	}
	if status.LastUpdate != nil {
		clip(&status.LastUpdate.Message)
	}
	if status.Operation != nil {
		clip(&status.Operation.Message)
	}
	if status.StoppedRuns != nil {
		clip(&status.StoppedRuns.Message)
	}
}
