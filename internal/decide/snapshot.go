package decide

import (
	"cmp"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/notices"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Snapshot is everything that a decision depends on.
type Snapshot struct {
	Stack  *v1.Stack
	Inputs Inputs
	Source Source
	// Run describes the objects of status.currentUpdate.
	Run Run
	// Prerequisites has the outlines of the Stacks that this Stack depends on, directly or indirectly, by name.
	Prerequisites map[string]*Outline
	// Dependents names the Stacks that list this one as a prerequisite, and have not expired. It is filled only for a Stack that
	// is deleted or can expire.
	Dependents []string
	// LeavingDependents names the Dependents that are being deleted.
	LeavingDependents []string
	// Sharers has the other Stacks that write to each of this Stack's states, by the state's ID.
	// It is filled only for a Stack that is deleted or can expire.
	Sharers map[string][]Sharer
	// Newcomers is filled only for a Stack that is deleted.
	Newcomers []Newcomer
	// StackOperations are the Stack's StackOperations that are not labelled as finished, oldest first.
	StackOperations []opv1.StackOperation
	// NewestRun is the metadata of the Stack's newest logbook, if it has any.
	NewestRun  metav1.ObjectMeta
	Failures   Failures
	Forge      Forge
	Gates      Gates
	Deliveries notices.Deliveries
	Exports    Exports

	// UpstreamBusy says that status.currentUpdate names an Update of the Pulumi Kubernetes Operator, and that this Update has not finished.
	UpstreamBusy bool
	// Uninstalling says that the Stack is being deleted because the Stack CRD is being deleted.
	Uninstalling bool
	// Paused says that the operator has the flag --paused, and so starts no runs.
	Paused bool
	// HasSlot says that a slot is reserved for this Stack, so that it may start a run under --max-concurrent-runs.
	HasSlot bool
}

// Inputs describes the spec and the objects that it refers to.
type Inputs struct {
	// Invalid says what is wrong with the spec. Missing says which referenced object or key does not exist.
	Invalid, Missing string
	// ConfigDigest and CredentialsDigest are digests of the values that the spec refers to. A new ConfigDigest makes a run due, and a new
	// CredentialsDigest does so only after a failure. Each is empty while it cannot be worked out, as when a Secret is missing.
	ConfigDigest, CredentialsDigest string
	// Parts has a digest for each object that goes into ConfigDigest or CredentialsDigest, by its kind and name. It shows which object
	// keeps changing. It leaves out the outputs of other Stacks, unless Circular is set.
	Parts map[string]string
	// Circular says that the Stack uses the outputs of another Stack which, directly or indirectly, uses this Stack's outputs.
	Circular bool
	// ExportsFrom names the Stacks whose exports are among the objects that the spec refers to.
	ExportsFrom []string
	// Versions changes whenever someone writes to one of the objects in Parts.
	Versions string
	// Upgraded maps each digest that an earlier release would have made of the current values to today's ConfigDigest or CredentialsDigest.
	Upgraded map[string]string
	// Needs lists the objects that a run of the Stack uses.
	Needs []v1.Need
	// Copied lists those of them that have been deleted, and of which the operator keeps a copy.
	// A deleted Stack's inputs come from the copies. For any other Stack the objects are Missing.
	Copied []v1.Need
}

// SourceAvailability is how much is known of a source.
type SourceAvailability int

const (
	// SourceKnown means that Source.Revision is the latest revision. With any other value, status.lastSeen is used instead.
	SourceKnown SourceAvailability = iota
	// SourceResolving means that the revision is still being looked up.
	SourceResolving
	// SourceAwaited means that the source has no revision yet, as when a Flux source has no artifact.
	SourceAwaited
	// SourceFailed means that the revision could not be looked up.
	SourceFailed
)

// Source describes where the project comes from.
type Source struct {
	Availability SourceAvailability
	// Message says why there is no revision, unless Availability is SourceKnown.
	Message string
	// Reason replaces the usual reason SourceUnavailable for a failure that has a more specific one, such as HostKeyUnknown.
	Reason   string
	ID       string
	Revision string
	// Equivalent is the revision of the Stack's latest run or plan, if Revision differs from it only outside spec.paths and so calls for no
	// run. Otherwise it is empty.
	Equivalent string
	// History is set only under spec.promoteAfter. It has the latest commits of the branch, newest first. Revision is then
	// status.promotion.passed as it is stored, and not the head of the branch.
	History []string
	// Gone says that the source is known not to exist, as when its branch has been deleted.
	Gone bool
}

// Run describes the objects of a run. Pods must have been read before the logbook, so that a
// pod which has ended is never paired with a logbook from before its report.
type Run struct {
	Job        *batchv1.Job
	Pods       []corev1.Pod
	HasLogbook bool
	Logbook    protocol.Logbook
	// CredentialLost says that an unclaimed run has a Job, but that its Role has been deleted, so its pod could not write to the logbook.
	CredentialLost bool
	// CacheIsStuck says that the run's pod waits for the claim of a managed cache, for which no volume has come in time.
	CacheIsStuck bool
	// Refusal is the last failure to create the run's objects.
	Refusal *Refusal
	// Warning is the message of the latest Warning Event on the run's pod, or on its Job if there is no pod. It is filled only while none
	// of the pod's containers has started.
	Warning string
	// Node is the health of the node of the pod that claimed the run. The node is read only if that pod is missing, not Ready or finished,
	// and counts as healthy otherwise.
	Node NodeHealth
}

// Refusal is the API server's reason for not creating an object.
type Refusal struct {
	Run, Message         string
	NamespaceTerminating bool
	At                   time.Time
}

// NodeHealth is what is known of a node.
type NodeHealth int

// A healthy node is Ready. An unreachable node is not Ready or has been deleted, and its pods may still be running. A node that is out of
// service is not Ready and has the taint node.kubernetes.io/out-of-service, which proves that its pods are dead.
const (
	NodeHealthy NodeHealth = iota
	NodeUnreachable
	NodeOutOfService
)

// Abandoned reports whether a deleted Stack is to go without a destroy, because it has the abandon
// annotation or the Stack CRD is being deleted.
func (s Snapshot) Abandoned() bool {
	return s.Stack.Deleting() && (s.Stack.Abandoned() || s.Uninstalling)
}

// problem says why the spec cannot be used now, or is empty if it can.
func (i Inputs) problem() string { return cmp.Or(i.Invalid, i.Missing) }

// Unavailable reports whether the source has been asked, and has no revision to offer.
func (s Source) Unavailable() bool {
	return s.Availability == SourceAwaited || s.Availability == SourceFailed
}

func (s Source) failureReason() string { return cmp.Or(s.Reason, v1.ReasonSourceUnavailable) }
