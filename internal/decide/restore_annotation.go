package decide

import (
	"encoding/json"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Many backups leave a Stack's status out, so the operator keeps a copy of status.states in the annotation stackjob.io/states.

// stateList is the value of the annotation stackjob.io/states.
type stateList struct {
	// Stack is the Stack's name. The list is ignored if the name differs, so that a manifest which is copied under
	// another name does not inherit the states.
	Stack string `json:"stack"`
	// Run is the last run that had ended when the list last changed. It tells whether the list or the status is the older.
	Run    string     `json:"run"`
	States []v1.State `json:"states"`
	// Unlisted and DeadRuns record what killed runs have left behind. Neither can be recovered from Pulumi's state.
	Unlisted []v1.PendingOperation `json:"unlisted,omitempty"`
	DeadRuns []v1.DeadRun          `json:"deadRuns,omitempty"`
}

// maxUnlistedBytes leaves most of the 256 KiB that a Stack's annotations may take to other annotations.
const maxUnlistedBytes = 64 << 10

// annotatedStates returns the list in the Stack's annotation, and whether it is newer than the status.
func annotatedStates(stack *v1.Stack) (list stateList, newer bool) {
	if json.Unmarshal([]byte(stack.Annotations[v1.AnnotationStates]), &list) != nil || list.Stack != stack.Name {
		return stateList{}, false
	}
	return list, v1.RunSequence(list.Run) > runsEnded(&stack.Status) && !stack.RunOfPredecessor(list.Run)
}

func runsEnded(status *v1.StackStatus) int64 {
	if StackjobRun(status) != nil {
		return status.Sequence - 1
	}
	return status.Sequence
}

// StatesAnnotation returns the value that the annotation stackjob.io/states should have, which is empty if there are no states. It leaves
// out the fields that change with each run, so that most runs do not have to rewrite the annotation.
func StatesAnnotation(stack *v1.Stack) string {
	status := &stack.Status
	if len(status.States) == 0 {
		return ""
	}
	old, newer := annotatedStates(stack)
	list := stateList{Stack: stack.Name, Run: old.Run, Unlisted: protocol.Unlisted(status.PendingOperations), DeadRuns: status.DeadRuns}
	for _, state := range status.States {
		state.Revision, state.Mismatch = "", nil
		list.States = append(list.States, state)
	}
	for len(encode(stateList{Unlisted: list.Unlisted})) > maxUnlistedBytes {
		list.Unlisted = list.Unlisted[:len(list.Unlisted)/2]
	}
	changed := encode(list) != encode(old) || stack.RunOfPredecessor(old.Run)
	if changed && !newer {
		list.Run = stack.RunName(runsEnded(status))
	}
	return encode(list)
}

func encode(list stateList) string {
	text, _ := json.Marshal(list) // the list always encodes
	return string(text)
}
