package v1

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Finalizers.
const (
	// StackFinalizer is on every Stack. It keeps a deleted Stack until its run in progress, and its destroy if it has one, are over.
	StackFinalizer = "finalizer.stack.pulumi.com"
	// OutcomeFinalizer keeps a Job and its pod from disappearing before the run's outcome is recorded.
	OutcomeFinalizer = "stackjob.io/outcome"
	// NeededFinalizer holds a user's object that a destroy needs, until it has been copied or the destroy is over.
	NeededFinalizer = "stackjob.io/needed"
)

// Labels of the objects that stackjob makes. A value that may be too long or have invalid characters is passed through LabelValue.
const (
	LabelStackName  = "pulumi.com/stack-name"
	LabelStackUID   = "stackjob.io/stack-uid"
	LabelComponent  = "stackjob.io/component"
	LabelRun        = "stackjob.io/run"
	LabelOperation  = "stackjob.io/operation"
	LabelPurpose    = "stackjob.io/purpose"
	LabelGeneration = "stackjob.io/generation"
	LabelRequest    = "stackjob.io/request"
	LabelRevision   = "stackjob.io/revision"
	// LabelPreviewOf is on a Stack that previews a pull request, a ref or a working tree, and names the Stack that it was made from.
	LabelPreviewOf = "stackjob.io/preview-of"
	// LabelPersonalPreview is "true" on a Stack that `stackjob preview` has made for a ref or a working tree.
	LabelPersonalPreview = "stackjob.io/personal-preview"
	// LabelCache is on a pod that mounts a cache, and names its claim.
	LabelCache = "stackjob.io/cache"
	// LabelLive is on a run's Job, pod and Role. The operator watches only the Jobs and pods that have it, and removes it from them once
	// they have finished and the run's result is recorded.
	LabelLive = "stackjob.io/live"
)

// Values of LabelComponent. They mark the objects of a run, the outputs Secret, the Secret of the retained files, the Secrets of a saved
// plan, the Secrets with a copy of Pulumi's state from before an edit of that state, the copy of a deleted object, and a cache's claim.
const (
	ComponentRun      = "run"
	ComponentOutputs  = "outputs"
	ComponentRetained = "retained"
	ComponentPlan     = "plan"
	ComponentBackup   = "backup"
	ComponentCopy     = "copy"
	ComponentCache    = "cache"
)

// Annotations that people put on a Stack.
const (
	// AnnotationRequest asks for a run whenever its value changes.
	AnnotationRequest = "pulumi.com/reconciliation-request"
	// AnnotationApprove approves a plan. It holds the plan's id.
	AnnotationApprove = "stackjob.io/approve"
	// AnnotationApproveSteps loosens the approval in AnnotationApprove, and holds the same plan id. The update must then change the same
	// resources and properties as the plan, but their values may differ.
	AnnotationApproveSteps = "stackjob.io/approve-steps"
	// AnnotationApprovedBy holds the plan's id, a space, and the name of the approver. On a logbook it holds only the approver.
	AnnotationApprovedBy = "stackjob.io/approved-by"
	// AnnotationReject holds the id of a plan that is not to be carried out, and optionally a space and the reason.
	AnnotationReject = "stackjob.io/reject"
	// AnnotationRejectedBy holds the plan's id, a space, and the name of the person who has rejected it.
	AnnotationRejectedBy = "stackjob.io/rejected-by"
	// AnnotationCancel holds the name of the run to cancel.
	AnnotationCancel = "stackjob.io/cancel"
	// AnnotationUnlock holds the name of a run whose pod or node has gone silent. With it a person confirms that the pod is dead, so that
	// its Pulumi lock may be removed.
	AnnotationUnlock = "stackjob.io/unlock"
	// AnnotationResolvePending says which resources exist after their creation was interrupted. It holds a Resolution as JSON.
	AnnotationResolvePending = "stackjob.io/resolve-pending"
	// AnnotationAcceptState holds the name of a run that ended with StateMissing. It tells the operator to forget the state that it
	// expected, and to go on with what that run found instead: another state, or none.
	AnnotationAcceptState = "stackjob.io/accept-state"
	// AnnotationSuspend is "true" to suspend the Stack, as spec.suspend does.
	AnnotationSuspend = "stackjob.io/suspend"
	// AnnotationPin holds the revision at which the Stack is to stay.
	AnnotationPin = "stackjob.io/pin"
	// AnnotationOverrideWindow holds the value of status.window.input, and lets the waiting run start outside spec.windows.
	AnnotationOverrideWindow = "stackjob.io/override-window"
	// AnnotationPromote holds a commit of the Stack's branch, and lets it through although it has not passed spec.promoteAfter.
	AnnotationPromote = "stackjob.io/promote"
	// AnnotationPromotesTo lists the Stacks of other namespaces, as NAMESPACE/NAME, that may name this Stack in spec.promoteAfter.
	AnnotationPromotesTo = "stackjob.io/promotes-to"
	// AnnotationExpireAt holds a time before which the Stack does not expire.
	AnnotationExpireAt = "stackjob.io/expire-at"
	// AnnotationPullRequest holds the number of the pull request to which the Stack reports.
	AnnotationPullRequest = "stackjob.io/pull-request"
	// AnnotationAbandon is "true" to let a deleted Stack go without a destroy.
	AnnotationAbandon = "stackjob.io/abandon"
)

// AnnotationStates is the operator's copy of status.states on a Stack, for backups that leave the status out.
const AnnotationStates = "stackjob.io/states"

// Annotations of other objects.
const (
	// AnnotationRelease is "true" on an object, such as a Secret, that may be deleted even though a Stack's destroy needs it. The admission
	// policy then allows the deletion, and NeededFinalizer does not delay it.
	AnnotationRelease = "stackjob.io/release"
	// AnnotationAlsoDelete is on a RoleBinding. It lists objects, such as a PersistentVolumeClaim, for the operator to delete once the
	// RoleBinding has been deleted and the Stacks that need those objects have gone.
	AnnotationAlsoDelete = "stackjob.io/also-delete"
	// AnnotationStandsInFor is on a ServiceAccount that the operator has made to replace a deleted one, and holds the deleted one's name.
	AnnotationStandsInFor = "stackjob.io/stands-in-for"
	// AnnotationCopyOf and AnnotationCopyOfUID hold the name and the UID of the deleted Secret or ConfigMap that this is a copy of.
	AnnotationCopyOf    = "stackjob.io/copy-of"
	AnnotationCopyOfUID = "stackjob.io/copy-of-uid"
	// AnnotationCopies is on a Job, and lists the deleted objects of which its Stack had copies when the Job was made.
	AnnotationCopies = "stackjob.io/copies"
	// AnnotationRepository is on a Stack that previews a pull request, and identifies the pull request's repository.
	AnnotationRepository = "stackjob.io/repository"
	// AnnotationStack holds the whole name of the Stack that an object belongs to.
	AnnotationStack = "stackjob.io/stack"
	// AnnotationRequestedBy names the person who asked for a StackOperation or a personal preview. It is on the run's logbook, and on the
	// Stack of a personal preview.
	AnnotationRequestedBy = "stackjob.io/requested-by"
	// AnnotationSecretOutputs lists the secret keys of an outputs Secret, as a JSON array.
	AnnotationSecretOutputs = "pulumi.com/secrets"
)

// Names inside the pod that pod templates can rely on.
const (
	PulumiContainer = "pulumi"
	FetchContainer  = "fetch"
	ShareVolume     = "share"
)

// Digest returns a short, stable digest of its parts.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write([]byte(strconv.Itoa(len(part)) + ":" + part))
	}
	return hex.EncodeToString(hash.Sum(nil)[:10])
}

var notInLabel = regexp.MustCompile(`[^-_.a-zA-Z0-9]`)

// LabelValue returns text unchanged if it is a valid label value. Otherwise it replaces the invalid characters, shortens the text to fit,
// and appends a digest of the original.
func LabelValue(text string) string {
	if len(validation.IsValidLabelValue(text)) == 0 {
		return text
	}
	stem := shorten(notInLabel.ReplaceAllString(text, "-"), validation.LabelValueMaxLength-9)
	return strings.TrimLeft(stem+"-"+Digest(text)[:8], "-_.")
}

// RunName returns the name of the Stack's run with this number, which is also the name of the run's Job and ConfigMap. The name is short
// enough that the pod's name, which adds a suffix, is also a valid hostname. Kubernetes would otherwise shorten the hostname.
func (s *Stack) RunName(sequence int64) string {
	return s.stem() + "-" + strconv.FormatInt(sequence, 10)
}

// RunSequence returns the number in the name of a run.
func RunSequence(run string) int64 {
	sequence, _ := strconv.ParseInt(run[strings.LastIndex(run, "-")+1:], 10, 64)
	return sequence
}

// RunOfPredecessor reports whether a run belonged to an earlier Stack that had this Stack's name but another UID.
func (s *Stack) RunOfPredecessor(run string) bool {
	stem := s.stem()
	rest, sameName := strings.CutPrefix(run, stem[:len(stem)-uidDigits])
	return sameName && runSuffix.MatchString(rest) && !strings.HasPrefix(run, stem)
}

const uidDigits = 6

var runSuffix = regexp.MustCompile(`^[0-9a-f]{6}-[0-9]+$`)

// RetainedSecretName names the Secret that keeps the settings which a destroy needs.
func (s *Stack) RetainedSecretName() string { return s.stem() + "-retained" }

// CacheName names the claim that the operator makes for a spec.cache without a claimName, and the Secret that owns that claim.
func (s *Stack) CacheName() string { return s.stem() + "-cache" }

// CopyName names the copy of a deleted Secret or ConfigMap that is kept for the Stack's destroy.
func (s *Stack) CopyName(original string) string { return s.stem() + "-copy-" + Digest(original)[:10] }

// OutputsSecretName is `<stack>-outputs`, shortened if that would be too long for a name.
func (s *Stack) OutputsSecretName() string {
	const suffix = "-outputs"
	if room := validation.DNS1123SubdomainMaxLength - len(suffix); len(s.Name) > room {
		return shorten(s.Name, room-9) + "-" + Digest(s.Name)[:8] + suffix
	}
	return s.Name + suffix
}

// PlanSecretName names one of the Secrets that hold the plan made by a run.
func PlanSecretName(run string, part int32) string { return PartSecretName(run, ComponentPlan, part) }

// PartSecretName names one of the Secrets in which a run stores a plan, or a copy of the state.
func PartSecretName(run, component string, part int32) string {
	return run + "-" + component + "-" + strconv.Itoa(int(part))
}

func (s *Stack) stem() string {
	return shorten(strings.ReplaceAll(s.Name, ".", "-"), 40) + "-" + Digest(s.Name, string(s.UID))[:uidDigits]
}

func shorten(text string, length int) string {
	return strings.TrimRight(text[:min(len(text), length)], "-_.")
}
