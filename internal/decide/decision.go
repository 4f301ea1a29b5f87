package decide

import (
	"time"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Action is what the controller does once the status is recorded.
type Action int

// The actions.
const (
	Nothing Action = iota
	// Launch creates whichever objects of the current run are missing.
	Launch
	// WriteResult writes Decision.Result into the run's logbook, unless that has changed since it was read.
	WriteResult
	// DeleteJob removes the Job of a run that no pod can claim any more, or of a personal preview that has been deleted.
	DeleteJob
	// Stop asks the runner to cancel.
	Stop
	// RemoveFinalizer lets a deleted Stack go.
	RemoveFinalizer
	// DeleteStack deletes a personal preview that its command has left behind.
	DeleteStack
)

// Decision is what to record, and then what to do.
type Decision struct {
	Status v1.StackStatus
	// StackOperations has the next status of each of the snapshot's StackOperations. They are written before the action.
	StackOperations []opv1.Status
	Action          Action
	// Result is set for the action WriteResult. So is Steps, if a runner that has died had reported any.
	Result *protocol.Result
	Steps  []protocol.Step
	// Ended is the result of the run whose end this decision records, if there is one.
	Ended *protocol.Result
	// WantsSlot is set when a run is due and lacks only a slot.
	WantsSlot protocol.Priority
	// Requests maps the name of each prerequisite that has to run again to a new value for its request annotation.
	Requests map[string]string
	Events   []Event
	// Wake is how soon to decide again even if nothing changes, or zero for never.
	Wake time.Duration
}

// Event is a Kubernetes Event on the Stack.
type Event struct {
	Warning bool
	Reason  string
	Message string
}
