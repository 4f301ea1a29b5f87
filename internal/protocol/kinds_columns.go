package protocol

// Audience says who waits for a run, and so where its result is shown.
type Audience int

const (
	// ForStack is a run that the Stack's conditions follow and that pipelines wait for.
	// If it fails, it becomes status.lastUpdate and is retried with backoff.
	ForStack Audience = iota
	// ForUpkeep is a run in the background. The conditions go on showing the Stack's last update.
	ForUpkeep
	// ForStackOperation is a run that a person has asked for with a StackOperation. It starts even while the Stack is suspended.
	ForStackOperation
)

// Access says what a run does to Pulumi's state.
type Access int

const (
	// ReadsState leaves the state as it is.
	ReadsState Access = iota
	// EditsState changes the state or its lock with one command, without Pulumi's engine. Such a run does not clean up
	// after killed runs first, since the edit may be what makes that cleanup possible.
	EditsState
	// WritesState runs Pulumi's engine, but creates no resources.
	WritesState
	// OwnsState runs the engine and may create resources, so the state becomes the Stack's: status.states lists it,
	// its settings are retained for the destroy, and its outputs are published.
	OwnsState
)

// Needs says what a run cannot do without. A run that does not need the source may be given a Target, which is a recorded state to work on.
type Needs int

const (
	// NeedsSource is for a run that runs the program.
	NeedsSource Needs = iota
	// NeedsConfig is for a run that needs the stack's configuration. If the run has a Target and the source cannot be fetched,
	// it uses the retained files instead.
	NeedsConfig
	// NeedsOnlyState is for a run that needs neither the configuration nor installed packages.
	NeedsOnlyState
)

// StopRule says what may end a run that a pod has claimed. Each rule includes those before it.
type StopRule int

const (
	// StopOnRequest is for a run that only a person or a deadline may end.
	StopOnRequest StopRule = iota
	// StopWithPod also ends the run when its pod is deleted or evicted.
	StopWithPod
	// StopForNewInput also ends the run when the Stack has something new to apply.
	StopForNewInput
)

// Priority orders the Stacks that wait for a slot.
type Priority int

// The priorities, most urgent last.
const (
	NotWaiting Priority = iota
	Routine
	Urgent
)

// Yield says which part of the Stack's status takes the result of a run.
type Yield int

// The yields. The comment beside each names the part of the status that takes the result.
const (
	YieldsUpdate          Yield = iota // status.lastUpdate
	YieldsEmptyState                   // status.lastUpdate, and the state leaves status.states
	YieldsPlan                         // status.pendingPlan, or status.operation.plan
	YieldsPullRequestPlan              // status.lastUpdate and status.pendingPlan
	YieldsDrift                        // the condition Drifted
	YieldsCleanup                      // status.deadRuns, whose entries are marked as visited
	YieldsOutcome                      // status.operation, which gets the outcome of the StackOperation
)

// Retention says how long the Job and the ConfigMap of a finished run stay.
type Retention int

const (
	// KeepInHistory keeps as many runs as spec.historyLimit says.
	KeepInHistory Retention = iota
	// KeepLatest keeps a run only while the status names it, so that frequent runs do not push others out of the history.
	KeepLatest
	// KeepBeyondStack is like KeepInHistory, but keeps the Stack's last run for an hour after the Stack has gone.
	KeepBeyondStack
	// KeepOfPurpose keeps the last KeptOfPurpose runs of each purpose, whatever spec.historyLimit says.
	KeepOfPurpose
)

// KeptOfPurpose is how many runs KeepOfPurpose keeps.
const KeptOfPurpose = 5
