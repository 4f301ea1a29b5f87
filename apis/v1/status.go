package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// StackStatus is what the operator has seen and done.
type StackStatus struct {
	// The generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The value of the annotation pulumi.com/reconciliation-request that the conditions describe.
	ObservedReconcileRequest string `json:"observedReconcileRequest,omitempty"`
	// Ready, and while they apply Reconciling, Stalled, Drifted, SourceUnavailable, OutputsStale,
	// WillAbandon, Pinned, Expiring, Expired, ForgeFailing, NoPreviews, NotifyFailing, CleanupFailing,
	// CopiesKept, PruneOrderUnsafe, PrerequisiteWaiting and PromotionWaiting.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The outcome of the latest change to the Stack or its source. It is present only once nothing more will happen by itself, such as a
	// retry. Pipelines wait for it.
	Settled *Settled `json:"settled,omitempty"`

	// The outputs of the last update, secret ones as "[secret]". Large ones are left out.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Outputs map[string]apiextensionsv1.JSON `json:"outputs,omitempty"`
	// The project of the last successful operation.
	ProjectInfo *ProjectInfo `json:"projectInfo,omitempty"`

	// The latest revision and configuration that the operator has seen. They are used while the source or a Secret cannot be read.
	LastSeen *LastSeen `json:"lastSeen,omitempty"`
	// When the Stack first asked a prerequisite to run again for the run that is now due. Each prerequisite is asked only once per run.
	PrerequisitesAsked *metav1.Time `json:"prerequisitesAsked,omitempty"`
	// The annotations suspend, pin, expire-at and abandon. They are put back if the Stack is replaced by a manifest without them.
	KeptAnnotations map[string]string `json:"keptAnnotations,omitempty"`

	// The number of the latest run. Runs are numbered from 1, and a run's name ends in its number.
	Sequence int64 `json:"sequence,omitempty"`
	// The run in progress.
	CurrentUpdate *CurrentUpdate `json:"currentUpdate,omitempty"`
	// The last run that ended. A successful plan does not count. A drift check, a recovery or a StackOperation counts
	// only if it leaves the Stack failed.
	LastUpdate *LastUpdate `json:"lastUpdate,omitempty"`
	// Present if the latest runs were each stopped from outside, as by a drain, before they changed anything.
	StoppedRuns *StoppedRuns `json:"stoppedRuns,omitempty"`
	// Present while the Stack keeps running because referenced values change after each run.
	Reruns *Reruns `json:"reruns,omitempty"`
	// The revisions that updates have deployed, oldest first. A rollback to one of them removes the later revisions from the list.
	Deployed []Deployment `json:"deployed,omitempty"`
	// Which commit has passed spec.promoteAfter, and which one waits.
	Promotion *Promotion `json:"promotion,omitempty"`
	// The commits that this Stack vouches for. It is kept only under spec.forge, or while another Stack names this one in
	// spec.promoteAfter.
	TrackRecord *TrackRecord `json:"trackRecord,omitempty"`
	// The last drift check.
	LastDriftCheck *DriftCheck `json:"lastDriftCheck,omitempty"`
	// When the next drift check is due.
	NextDriftCheck *metav1.Time `json:"nextDriftCheck,omitempty"`
	// The drift that the latest checks have found, under `onDrift: Repair`.
	Repair *Repair `json:"repair,omitempty"`
	// The objects of spec.exports, and those that it has dropped and that are still to be removed.
	Exports []Exported `json:"exports,omitempty"`
	// The Stacks whose exports the spec refers to.
	ExportsFrom []string `json:"exportsFrom,omitempty"`
	// The plan that waits for approval, has been rejected, or is being carried out.
	PendingPlan *Plan `json:"pendingPlan,omitempty"`
	// Why the last plan was not carried out in full. The text is kept here until the next plan is made. It becomes that plan's note if the
	// spec, the configuration and the revision are still the same.
	PlanNote *PlanNote `json:"planNote,omitempty"`
	// What became of the last twenty plans that are no longer pending, oldest first.
	PastPlans []PastPlan `json:"pastPlans,omitempty"`
	// Whether a merged pull request approves the pending plan, under approveOnMerge.
	Merge *Merge `json:"merge,omitempty"`
	// The merged pull requests that can approve no further plan, because an update has already used their approval or deployed their
	// commit.
	SpentMerges []SpentMerge `json:"spentMerges,omitempty"`
	// Present while an update or a destroy waits for spec.windows to allow it.
	Window *ClosedWindow `json:"window,omitempty"`
	// When the resources are destroyed, under spec.expireAfter.
	Expiry *Expiry `json:"expiry,omitempty"`
	// What was last announced under spec.notify, and the notifications that are still to be delivered.
	Notices *Notices `json:"notices,omitempty"`
	// The StackOperation that is being carried out. It stays here until that object's status shows that it has ended.
	Operation *OperationRecord `json:"operation,omitempty"`

	// The Pulumi states that this Stack has written to, oldest first. Under destroyOnFinalize, deleting the
	// Stack destroys the resources of each.
	States []State `json:"states,omitempty"`
	// The last run that created the Pulumi stack or changed its state. Open pull requests are previewed again after such a run.
	StateChangedBy string `json:"stateChangedBy,omitempty"`
	// The objects without which a destroy cannot start. The deletion guard reads this.
	Needs []Need `json:"needs,omitempty"`
	// Runs that were killed and may have left a lock, each with the proof that it is dead.
	DeadRuns []DeadRun `json:"deadRuns,omitempty"`
	// Operations on resources, such as a create, that were interrupted, so that it is not known whether they took effect.
	PendingOperations []PendingOperation `json:"pendingOperations,omitempty"`
}

// Input is everything that decides what a run does, apart from its revision.
type Input struct {
	// The Stack's generation.
	Generation int64 `json:"generation,omitempty"`
	// The value of the annotation pulumi.com/reconciliation-request.
	ReconcileRequest string `json:"reconcileRequest,omitempty"`
	// A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
	// outputsRef.
	ConfigDigest string `json:"configDigest,omitempty"`
	// A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
	// the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
	CredentialsDigest string `json:"credentialsDigest,omitempty"`
}

// LastSeen is the latest revision and configuration that the operator could read for a Stack.
type LastSeen struct {
	// The revision of the source.
	Revision string `json:"revision,omitempty"`
	// The Stack's generation when the revision was seen.
	Generation int64 `json:"generation,omitempty"`
	// The value of the annotation pulumi.com/reconciliation-request when the revision was seen.
	ReconcileRequest string `json:"reconcileRequest,omitempty"`
	// The digest of the configuration.
	ConfigDigest string `json:"configDigest,omitempty"`
}

// Purpose says why a run was started.
type Purpose string

// The purposes of a run.
const (
	// PurposeApply is the operation that the spec asks for: usually an update, but a preview under spec.preview.
	PurposeApply Purpose = "apply"
	// PurposeFinalize destroys one state of a Stack that is being deleted.
	PurposeFinalize Purpose = "finalize"
	// PurposeExpire destroys one state of a Stack whose spec.expireAfter has run out.
	PurposeExpire Purpose = "expire"
	// PurposePullRequest makes the plan of a pull request.
	PurposePullRequest Purpose = "review"
	// PurposePersonal previews a ref or a working tree, for `stackjob preview`.
	PurposePersonal Purpose = "personal"
	// PurposePlan previews an update or a destroy for approval.
	PurposePlan Purpose = "plan"
	// PurposePlanAndApply makes the plan of an update, and applies it at once unless it needs a person.
	PurposePlanAndApply Purpose = "plan-and-apply"
	// PurposeDriftCheck previews a refresh.
	PurposeDriftCheck Purpose = "drift-check"
	// PurposeRecover cleans up the lock and the pending operations of a killed run that is not going to be retried.
	PurposeRecover Purpose = "recover"
	// PurposeInspect lists the resources or previews an update, for a StackOperation.
	PurposeInspect Purpose = "inspect"
	// PurposeOperate refreshes, updates, replaces or imports resources, for a StackOperation.
	PurposeOperate Purpose = "operate"
	// PurposeEdit edits Pulumi's state directly, as protect and forget do, or removes its lock, for a StackOperation.
	PurposeEdit Purpose = "edit"
	// PurposeOperationPlan makes the plan of a StackOperation that needs approval.
	PurposeOperationPlan Purpose = "operation-plan"
)

// OperationRecord is a Stack's record of the StackOperation that it is carrying out.
type OperationRecord struct {
	// Name of the StackOperation.
	Name string `json:"name"`
	// UID of the StackOperation.
	UID types.UID `json:"uid"`
	// The latest run of the StackOperation.
	Run string `json:"run,omitempty"`
	// The StackOperation's plan, while it waits for approval or is being carried out.
	Plan *Plan `json:"plan,omitempty"`
	// How many of the StackOperation's plans in a row were out of date as soon as they were made, because a referenced value had changed
	// meanwhile. After ten, the StackOperation fails.
	StalePlans int64 `json:"stalePlans,omitempty"`
	// succeeded, failed or rejected, once the StackOperation has ended.
	Outcome Outcome `json:"outcome,omitempty"`
	// The reason with which the StackOperation ended, such as Succeeded or UpdateFailed.
	Reason string `json:"reason,omitempty"`
	// How the StackOperation ended.
	Message string `json:"message,omitempty"`
}

// CurrentUpdate is a run in progress.
type CurrentUpdate struct {
	Input `json:",inline"`
	// Name of the Job and of its ConfigMap.
	Name string `json:"name,omitempty"`
	// The revision of the source.
	Commit string `json:"commit,omitempty"`
	// The operation: up, preview, refresh, destroy, or what a StackOperation asks for.
	Type Operation `json:"type,omitempty"`
	// apply, finalize, expire, review, personal, plan, plan-and-apply, drift-check, recover, inspect, operate, edit or operation-plan.
	// Empty if another operator started the update.
	Purpose Purpose `json:"purpose,omitempty"`
	// What started the run.
	Trigger string `json:"trigger,omitempty"`
	// When the run was started.
	StartTime metav1.Time `json:"startTime,omitzero"`
	// The entry of status.states that the run works on. It is empty if the run works on the state that the spec names.
	StateID string `json:"stateID,omitempty"`
	// The id of the plan that the run must follow.
	PlanID string `json:"planID,omitempty"`
	// For the purpose plan-and-apply: a merged pull request and the plan that it showed. If the run's own plan is the same, the merge
	// counts as its approval.
	Merged *MergedPlan `json:"merged,omitempty"`
	// The value of the override-window annotation that let the run start outside its window.
	Override string `json:"override,omitempty"`
	// The run refreshes first, because a check has found drift under `onDrift: Repair`.
	Repairs bool `json:"repairs,omitempty"`
	// A digest of the source's location.
	SourceID string `json:"sourceID,omitempty"`
	// Present once a pod has begun the operation.
	Claim *Claim `json:"claim,omitempty"`
}

// Claim says which pod carries out a run, and on which state.
type Claim struct {
	Holder `json:",inline"`
	// The state that the run works on.
	State State `json:"state"`
}

// Holder is a pod that may have taken Pulumi's lock on a stack.
type Holder struct {
	// Name of the pod.
	Pod string `json:"pod"`
	// The pod's node.
	Node string `json:"node,omitempty"`
	// The name that Pulumi writes into its locks.
	Hostname string `json:"hostname,omitempty"`
	// When the pod claimed the run.
	Since metav1.Time `json:"since,omitzero"`
}

// LastUpdate is a run that has ended.
type LastUpdate struct {
	Input `json:",inline"`
	// Name of the Job and of its ConfigMap.
	Name string `json:"name,omitempty"`
	// The operation: up, preview, refresh, destroy, or what a StackOperation asked for.
	Type Operation `json:"type,omitempty"`
	// succeeded or failed.
	State Outcome `json:"state,omitempty"`
	// The reason for which the run failed, such as UpdateFailed or TimedOut.
	Reason string `json:"reason,omitempty"`
	// Why the run failed.
	Message string `json:"message,omitempty"`
	// What blocked the run: the URNs of protected resources, or the holder of a lock.
	Blockers []string `json:"blockers,omitempty"`
	// The run is not retried, because it cannot succeed until something changes, such as the spec or the source.
	Final bool `json:"final,omitempty"`
	// The revision that the run used.
	LastAttemptedCommit string `json:"lastAttemptedCommit,omitempty"`
	// The revision of the last success.
	LastSuccessfulCommit string `json:"lastSuccessfulCommit,omitempty"`
	// A link to the update in Pulumi Cloud.
	Permalink string `json:"permalink,omitempty"`
	// When the run's result was recorded.
	LastResyncTime metav1.Time `json:"lastResyncTime,omitzero"`
	// The value of the override-window annotation that let the run start outside its window. It covers the retries too.
	Override string `json:"override,omitempty"`
	// Since this run, a StackOperation has put resources into the state that may differ from what this run deployed. A full update is
	// therefore due.
	ResourcesAdded bool `json:"resourcesAdded,omitempty"`
	// Since this run, a StackOperation has edited the state in a way that the same update would undo. Drift is then not repaired.
	StateEdited bool `json:"stateEdited,omitempty"`
	// How many retries of the same spec, configuration and revision have failed. It is 0 after the first failure.
	// +optional
	Failures int64 `json:"failures"`
}

// StoppedRuns counts the consecutive runs for one input whose pods were stopped from outside, as by a drain, before they changed anything.
type StoppedRuns struct {
	Input `json:",inline"`
	// How many runs in a row were stopped.
	Count int64 `json:"count"`
	// Name of the last run that was stopped.
	Run string `json:"run"`
	// What happened to the last run that was stopped.
	Message string `json:"message,omitempty"`
	// When it ended.
	Time metav1.Time `json:"time"`
}

// Reruns counts the consecutive runs that were each caused by a change to referenced values, with the same spec and revision.
type Reruns struct {
	Input `json:",inline"`
	// The revision of the source.
	Revision string `json:"revision,omitempty"`
	// How many times in a row the referenced values have changed.
	Count int64 `json:"count"`
	// The number of the latest run when the values last changed.
	Sequence int64 `json:"sequence"`
	// A digest of each referenced object as of the last change, by its kind and name.
	Parts map[string]string `json:"parts,omitempty"`
	// The referenced objects that changed.
	Differing []string `json:"differing,omitempty"`
	// A digest of the resource versions of the referenced objects.
	Versions string `json:"versions,omitempty"`
}

// Deployment is a revision that an update has deployed.
type Deployment struct {
	// The revision of the source.
	Revision string `json:"revision"`
	// The run that first deployed the revision.
	Run string `json:"run,omitempty"`
	// The Stack's generation when the revision was first deployed.
	Generation int64 `json:"generation,omitempty"`
	// A digest of where the revision came from.
	SourceID string `json:"sourceID,omitempty"`
}

// Outcome is how a run, a StackOperation or the latest change to a Stack has ended.
type Outcome string

// The outcomes. A run is either succeeded or failed. The others describe a Stack or a StackOperation.
const (
	OutcomeSucceeded        Outcome = "succeeded"
	OutcomeFailed           Outcome = "failed"
	OutcomeAwaitingApproval Outcome = "awaiting-approval"
	// OutcomeRejected means that a person has turned the plan down.
	OutcomeRejected Outcome = "rejected"
	// OutcomePinned is a success at the pinned revision, which may not be the one that a pipeline waits for.
	OutcomePinned Outcome = "pinned"
	// OutcomeExpired means that the Stack's resources have been destroyed under spec.expireAfter.
	OutcomeExpired Outcome = "expired"
)

// Settled is the outcome of one generation, request and revision of a Stack, once nothing more will happen for them by itself.
type Settled struct {
	// The Stack's generation.
	Generation int64 `json:"generation"`
	// The value of the annotation pulumi.com/reconciliation-request.
	Request string `json:"request,omitempty"`
	// The revision of the source.
	Revision string `json:"revision,omitempty"`
	// succeeded, failed, awaiting-approval or rejected. In place of succeeded, a pinned Stack has `pinned` and an expired Stack
	// has `expired`.
	Outcome Outcome `json:"outcome"`
	// The run whose ConfigMap has the details. Empty if the Stack failed before a run could start, as with an invalid spec.
	Run string `json:"run,omitempty"`
}

// DriftCheck is a drift check that has ended.
type DriftCheck struct {
	// Name of the Job and of its ConfigMap.
	Name string `json:"name"`
	// When it ended.
	Time metav1.Time `json:"time"`
}

// Plan is a set of changes that a preview found.
type Plan struct {
	Input `json:",inline"`
	// Identifies the plan. Set the annotation stackjob.io/approve to this value to approve it.
	ID string `json:"id"`
	// The run that made the plan. Its ConfigMap has the summary.
	Run string `json:"run"`
	// up, refresh, destroy, or what a StackOperation asks for.
	Operation Operation `json:"operation"`
	// The revision of the source.
	Revision string `json:"revision,omitempty"`
	// The entry of status.states that the plan is for. It is empty if the plan is for the state that the spec names.
	StateID string `json:"stateID,omitempty"`
	// How many resources each kind of change affects. A plan without changes needs no approval.
	Changes map[string]int32 `json:"changes,omitempty"`
	// A digest of the changes.
	Digest string `json:"digest,omitempty"`
	// How many Secrets hold the plan.
	Parts int32 `json:"parts,omitempty"`
	// Who or what asked for the plan, such as a new revision.
	Trigger string `json:"trigger,omitempty"`
	// Who has approved the plan, if that is known.
	ApprovedBy string `json:"approvedBy,omitempty"`
	// Present if a person has rejected the plan.
	Rejection *Rejection `json:"rejection,omitempty"`
	// Why the plan before this one, for the same input, was not carried out in full.
	Note string `json:"note,omitempty"`
}

// PlanNote says why a plan was not carried out in full.
type PlanNote struct {
	Input `json:",inline"`
	// The revision of the source.
	Revision string `json:"revision,omitempty"`
	// What happened, and what a person can do about it.
	Text string `json:"text"`
}

// MergedPlan is the plan that a merged pull request showed.
type MergedPlan struct {
	// The number of the pull request.
	PullRequest int64 `json:"pullRequest"`
	// The plan of the pull request's preview.
	Plan Plan `json:"plan"`
}

// State identifies the state of a Pulumi stack.
type State struct {
	// A digest of backend, project and stack. It is `adopted` until a run has identified the state, as for a stack that another operator
	// deployed.
	ID string `json:"id"`
	// URL of the backend, without credentials.
	Backend string `json:"backend,omitempty"`
	// Name of the project.
	Project string `json:"project,omitempty"`
	// Name of the stack.
	Stack string `json:"stack,omitempty"`
	// The revision that was last applied to the state.
	Revision string `json:"revision,omitempty"`
	// A digest of where the last applied revision came from.
	SourceID string `json:"sourceID,omitempty"`
	// The state is known to exist, although this entry was taken over from another operator or restored from a backup. If a run does not
	// find the state, the Stack stalls.
	Proven bool `json:"proven,omitempty"`
	// The creation time of the stack's root resource, by which the state is recognized after a move or a rename.
	Identity string `json:"identity,omitempty"`
	// The state had no resources when it was last seen.
	Empty bool `json:"empty,omitempty"`
	// The identities of the states that the Stack wrote to later. They are kept while this state's own identity is unknown. If it turns out
	// to be one of them, this is a stale copy of a state that was moved, and its resources are not destroyed from here.
	MayBeCopyOf []string `json:"mayBeCopyOf,omitempty"`
	// Present if the last run that looked for the state found no stack, an unexpectedly empty one, or another state in its place.
	Mismatch *Mismatch `json:"mismatch,omitempty"`
}

// Mismatch is what a run found where it expected a state with the Stack's resources.
type Mismatch struct {
	// The run that found the mismatch. Set the annotation stackjob.io/accept-state to this name to accept what it found.
	Run string `json:"run"`
	// The identity of the state that the run found instead. Empty if the run found no stack, or a stack without an identity.
	Identity string `json:"identity,omitempty"`
}

// AdoptedStateID stands for whichever state the spec names, until a run identifies that state. It is used for a Stack that another operator
// deployed, and for a run whose claim was lost.
const AdoptedStateID = "adopted"

// Need is an object in the Stack's namespace without which its destroy cannot start.
type Need struct {
	// ServiceAccount, Secret, ConfigMap or PersistentVolumeClaim.
	Kind string `json:"kind"`
	// Name of the object.
	Name string `json:"name"`
}

// DeadRun is a run that was killed after it had begun its operation, and so may have left a lock on Pulumi's state.
type DeadRun struct {
	Holder `json:",inline"`
	// Name of the run.
	Run string `json:"run"`
	// The ID of the state that the run worked on.
	StateID string `json:"stateID,omitempty"`
	// The latest time at which the run can still have been running.
	Until metav1.Time `json:"until"`
	// Why the run is known to be dead: ContainerEnded (the kubelet reported it), NodeOutOfService (its node has that taint) or Confirmed (a
	// person said so with the annotation stackjob.io/unlock).
	Proof Proof `json:"proof"`
	// No separate run is needed to clean up after this one. Either a later run has already tried to, or this run only read or edited
	// Pulumi's state, or was itself such a cleanup.
	Visited bool `json:"visited,omitempty"`
}

// Proof is why a pod is known to be dead.
type Proof string

// The proofs.
const (
	ProofContainerEnded   Proof = "ContainerEnded"
	ProofNodeOutOfService Proof = "NodeOutOfService"
	ProofConfirmed        Proof = "Confirmed"
)

// PendingOperation is an operation on a resource, such as a create, that was interrupted. It is not known whether it took effect.
type PendingOperation struct {
	// The resource.
	URN string `json:"urn"`
	// creating, updating, deleting, reading or importing. It is imported if a run was killed while it imported the resource as the
	// annotation stackjob.io/resolve-pending asked. Only for creating does a person have to say whether the resource exists.
	Type string `json:"type"`
	// The run to name in the annotation stackjob.io/resolve-pending.
	Run string `json:"run,omitempty"`
	// URN of the resource's parent.
	Parent string `json:"parent,omitempty"`
	// URN of the resource's provider.
	Provider string `json:"provider,omitempty"`
	// Pulumi's state does not list this pending operation, as happens when a provider crashes.
	Unlisted bool `json:"unlisted,omitempty"`
}

// PendingCreate is the type of an interrupted create. Its resource may exist without Pulumi knowing of it.
const PendingCreate = "creating"
