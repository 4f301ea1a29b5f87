package v1

// Condition types. Ready is always present once the operator has seen a Stack. Reconciling and
// Stalled exclude each other, and are removed when they do not apply.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
	// ConditionDrifted says whether the last drift check found resources that differ from Pulumi's state.
	ConditionDrifted = "Drifted"
	// ConditionSourceUnavailable is on a Stack whose source cannot be read, so that the operator cannot tell whether it has changed.
	ConditionSourceUnavailable = "SourceUnavailable"
	// ConditionOutputsStale is on a Stack whose outputs Secret or status lacks some of the outputs of its last update.
	ConditionOutputsStale = "OutputsStale"
	// ConditionExportsFailing is on a Stack for which an object of spec.exports is not as the spec asks.
	ConditionExportsFailing = "ExportsFailing"
	// ConditionWillAbandon is on a Stack that has the abandon annotation but has not been deleted yet.
	ConditionWillAbandon = "WillAbandon"
	// ConditionPinned is on a Stack that the annotation stackjob.io/pin keeps at one revision, unless the Stack is being deleted.
	ConditionPinned = "Pinned"
	// ConditionPromotionWaiting is on a Stack while the head of its branch has not passed spec.promoteAfter.
	ConditionPromotionWaiting = "PromotionWaiting"
	// ConditionExpiring is on a Stack whose resources will soon be destroyed under spec.expireAfter. ConditionExpired
	// replaces it once they have been destroyed.
	ConditionExpiring = "Expiring"
	ConditionExpired  = "Expired"
	// ConditionForgeFailing is on a Stack whose statuses and comments cannot be sent to its forge.
	ConditionForgeFailing = "ForgeFailing"
	// ConditionNoPreviews is on a Stack that asks for previews of its pull requests, and cannot have them.
	ConditionNoPreviews = "NoPreviews"
	// ConditionNotifyFailing is on a Stack whose notifications cannot be delivered to one of its receivers.
	ConditionNotifyFailing = "NotifyFailing"
	// ConditionCleanupFailing is on a Stack for which the operator cannot remove the objects of old runs, such as Jobs and ConfigMaps.
	ConditionCleanupFailing = "CleanupFailing"
	// ConditionCopiesKept is on a Stack for whose destroy the operator keeps copies of deleted Secrets or ConfigMaps.
	ConditionCopiesKept = "CopiesKept"
	// ConditionPruneOrderUnsafe is on a Stack that Argo CD would prune before it applies a successor.
	ConditionPruneOrderUnsafe = "PruneOrderUnsafe"
	// ConditionPrerequisiteWaiting is on a Stack that waits for a prerequisite which in turn waits for a person.
	ConditionPrerequisiteWaiting = "PrerequisiteWaiting"
)

// Reasons of Ready.
const (
	ReasonCompleted  = "ProcessingCompleted"
	ReasonInProgress = "NotReadyInProgress"
	ReasonNotReady   = "NotReadyStalled"
)

// Reasons of Reconciling and Stalled. They say what a Stack is doing or waiting for, or why it cannot run.
const (
	ReasonProcessing         = "StackProcessing"
	ReasonQueued             = "Queued"
	ReasonPaused             = "OperatorPaused"
	ReasonSuspended          = "Suspended"
	ReasonJobSuspended       = "JobSuspended"
	ReasonRepeatedlyStopped  = "RepeatedlyStopped"
	ReasonRetrying           = "RetryingAfterFailure"
	ReasonPreviewFailed      = "PreviewFailed"
	ReasonPrerequisite       = "PrerequisiteNotSatisfied"
	ReasonWaitingForSource   = "WaitingForSource"
	ReasonAwaitingApproval   = "AwaitingApproval"
	ReasonRejected           = "Rejected"
	ReasonOutsideWindow      = "OutsideWindow"
	ReasonAwaitingPromotion  = "AwaitingPromotion"
	ReasonPromotionCycle     = "PromotionCycle"
	ReasonDependentsRemain   = "DependentsRemain"
	ReasonUpstreamInFlight   = "UpstreamUpdateInFlight"
	ReasonPodCannotStart     = "PodCannotStart"
	ReasonSpecInvalid        = "SpecInvalid"
	ReasonPrerequisiteCycle  = "PrerequisiteCycle"
	ReasonSourceUnavailable  = "SourceUnavailable"
	ReasonHostKeyUnknown     = "HostKeyUnknown"
	ReasonRunLost            = "RunLost"
	ReasonNamespaceGoing     = "NamespaceTerminating"
	ReasonStateShared        = "StateShared"
	ReasonAwaitingHandover   = "AwaitingHandover"
	ReasonAwaitingOperation  = "AwaitingOperation"
	ReasonInputKeepsChanging = "InputKeepsChanging"
	ReasonRequestFailed      = "RequestFailed"
)

// Reasons for which a run fails. A Stack that is out of retries stalls with the reason of its last failure.
const (
	ReasonUpdateFailed       = "UpdateFailed"
	ReasonWorkspaceFailed    = "WorkspaceFailed"
	ReasonVersionTooLow      = "PulumiVersionTooLow"
	ReasonStateMissing       = "StateMissing"
	ReasonUpdateConflict     = "UpdateConflict"
	ReasonRefreshChanges     = "RefreshFoundChanges"
	ReasonDestroyIncomplete  = "DestroyIncomplete"
	ReasonProtectedResource  = "ProtectedResource"
	ReasonPolicyViolation    = "PolicyViolation"
	ReasonPlanIncomplete     = "PlanIncomplete"
	ReasonPendingOperations  = "PendingOperations"
	ReasonHelmReleasePending = "HelmReleasePending"
	ReasonProviderCrashed    = "ProviderCrashed"
	ReasonKilled             = "Killed"
	ReasonOutcomeUnknown     = "OutcomeUnknown"
	ReasonCancelled          = "Cancelled"
	ReasonTimedOut           = "TimedOut"
	ReasonGraceExceeded      = "GracePeriodExceeded"
	ReasonEvicted            = "Evicted"
	ReasonNodeShutdown       = "NodeShutdown"
)

// Reasons that only a StackOperation has.
const (
	ReasonSucceeded        = "Succeeded"
	ReasonOperationInvalid = "OperationInvalid"
	ReasonStackNotFound    = "StackNotFound"
)

// Reasons for which a run is called off through no fault of the Stack. They usually do not count as failures. Replaced means that the
// operator withdrew the run, or that its pod was stopped before it changed anything. PlanChanged means that the changes to make are no
// longer those of the approved plan.
const (
	ReasonReplaced    = "Replaced"
	ReasonPlanChanged = "PlanChanged"
)

// IsRunReason reports whether the reason is one with which the operator or the runner can end a run.
func IsRunReason(reason string) bool {
	switch reason {
	case ReasonUpdateFailed, ReasonWorkspaceFailed, ReasonVersionTooLow, ReasonStateMissing, ReasonUpdateConflict,
		ReasonRefreshChanges, ReasonDestroyIncomplete, ReasonProtectedResource, ReasonPendingOperations, ReasonHelmReleasePending,
		ReasonProviderCrashed, ReasonKilled, ReasonOutcomeUnknown, ReasonCancelled, ReasonTimedOut, ReasonGraceExceeded,
		ReasonEvicted, ReasonNodeShutdown, ReasonReplaced, ReasonPlanChanged, ReasonSourceUnavailable, ReasonSpecInvalid,
		ReasonOperationInvalid, ReasonPolicyViolation, ReasonHostKeyUnknown, ReasonPlanIncomplete:
		return true
	}
	return false
}

// Reasons of the conditions that have no bearing on Ready.
const (
	ReasonDriftDetected     = "DriftDetected"
	ReasonNoDrift           = "NoDrift"
	ReasonDriftCheckFailed  = "DriftCheckFailed"
	ReasonDriftReturns      = "DriftReturns"
	ReasonOutputMissing     = "OutputMissing"
	ReasonSecretOutput      = "SecretOutput"
	ReasonNameTaken         = "NameTaken"
	ReasonNotReported       = "NotReported"
	ReasonOutputsTooLarge   = "OutputsTooLarge"
	ReasonAbandonAnnotation = "AbandonAnnotation"
	ReasonPinAnnotation     = "PinAnnotation"
	ReasonExpireAfter       = "ExpireAfter"
	ReasonForgeUnavailable  = "ForgeUnavailable"
	ReasonDeliveryFailed    = "DeliveryFailed"
	ReasonNoCredentials     = "NoPreviewCredentials"
	ReasonOriginalDeleted   = "OriginalDeleted"
	ReasonNoPruneLast       = "NoPruneLast"
)
