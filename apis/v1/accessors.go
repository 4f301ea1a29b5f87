package v1

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Request returns the value of the annotation pulumi.com/reconciliation-request. Changing that value asks for a run.
func (s *Stack) Request() string { return s.Annotations[AnnotationRequest] }

// Deleting reports whether the Stack has been deleted, and exists only until its finalizers are removed.
func (s *Stack) Deleting() bool { return s.DeletionTimestamp != nil }

// Suspended reports whether the spec or the annotation forbids new runs.
func (s *Stack) Suspended() bool {
	return s.Spec.Suspend || s.Annotations[AnnotationSuspend] == "true"
}

// Abandoned reports whether the user has given up on the Stack's destroy.
func (s *Stack) Abandoned() bool { return s.Annotations[AnnotationAbandon] == "true" }

// Pin returns the revision in the annotation stackjob.io/pin. It is empty if there is none, or if the Stack is being deleted.
func (s *Stack) Pin() string {
	if s.Deleting() {
		return ""
	}
	return strings.TrimSpace(s.Annotations[AnnotationPin])
}

// CurrentSettled returns status.settled, or nil if the spec or the request annotation has changed since it was written.
func (s *Stack) CurrentSettled() *Settled {
	settled := s.Status.Settled
	if settled == nil || settled.Generation != s.Generation || settled.Request != s.Request() {
		return nil
	}
	return settled
}

// Destroys reports whether deleting the Stack destroys its resources.
func (s *StackSpec) Destroys() bool { return s.DestroyOnFinalize && !s.Preview }

// Workspace returns the spec of the workspace template, which may be empty.
func (s *StackSpec) Workspace() WorkspaceSpec {
	if s.WorkspaceTemplate == nil || s.WorkspaceTemplate.Spec == nil {
		return WorkspaceSpec{}
	}
	return *s.WorkspaceTemplate.Spec
}

// Update returns the spec of the update template, which may be empty.
func (s *StackSpec) Update() UpdateSpec {
	if s.UpdateTemplate == nil || s.UpdateTemplate.Spec == nil {
		return UpdateSpec{}
	}
	return *s.UpdateTemplate.Spec
}

// UsesGit reports whether any git field is set, which makes git the source.
func (g *GitSource) UsesGit() bool {
	return g.ProjectRepo != "" || g.Branch != "" || g.Commit != "" || g.RepoDir != "" || g.Shallow ||
		g.GitAuth != nil || g.GitAuthSecret != "" || len(g.Paths) > 0
}

// FromGit reports whether the Stack's git fields or its workspace template name a git source.
func (s *StackSpec) FromGit() bool { return s.UsesGit() || s.Workspace().Git != nil }

// HasSource reports whether the Stack or its template says where the project is.
func (s *StackSpec) HasSource() bool {
	w := s.Workspace()
	inTemplate := w.Git != nil || w.Flux != nil || w.Local != nil || w.ProjectInfo != nil
	return s.UsesGit() || s.FluxSource != nil || s.ProgramRef != nil || s.WorkingTree != nil || inTemplate
}

// StackName is the name that Pulumi is given.
func (s *StackSpec) StackName() string { return cmp.Or(s.Update().StackName, s.Stack) }

// Operation is what Pulumi is asked to do when the Stack is due: usually up, or preview under spec.preview.
func (s *StackSpec) Operation() Operation {
	if s.Preview {
		return cmp.Or(s.Update().Type, OperationPreview)
	}
	return cmp.Or(s.Update().Type, OperationUp)
}

// Refreshes reports whether an update or a preview refreshes first.
func (s *StackSpec) Refreshes() bool {
	if refresh := s.Update().Refresh; refresh != nil {
		return *refresh
	}
	return s.Refresh
}

// ResyncPeriod is the time between polls of a branch, and between resyncs.
func (s *StackSpec) ResyncPeriod() time.Duration {
	const year = 365 * 24 * 3600
	return time.Duration(min(max(s.ResyncFrequencySeconds, 60), year)) * time.Second
}

// MayDestroy reports whether a destroy may lie ahead, because the Stack has been deleted or has spec.expireAfter.
func (s *Stack) MayDestroy() bool { return s.Deleting() || s.Spec.ExpireAfter != "" }

// Unobserved reports whether the spec or the request annotation has changed since the status was written.
func (s *Stack) Unobserved() bool {
	return s.Status.ObservedGeneration != s.Generation || s.Status.ObservedReconcileRequest != s.Request()
}

// IsFor reports whether the input has the Stack's current generation and request annotation.
func (i Input) IsFor(stack *Stack) bool {
	return i.Generation == stack.Generation && i.ReconcileRequest == stack.Request()
}

// OwnsOutputs reports whether a Secret is the Stack's outputs Secret. It compares the Stack's name and not its UID, because the Secret can
// be older than the Stack: it survives an uninstall, or comes back from a backup.
func (s *Stack) OwnsOutputs(secret metav1.Object) bool {
	return secret.GetLabels()[LabelComponent] == ComponentOutputs && secret.GetAnnotations()[AnnotationStack] == s.Name
}

// Restored reports whether the input is unknown, because it comes from a status that was restored or rebuilt. Such an input has no
// generation, so it matches no Stack, and the Stack runs again.
func (i Input) Restored() bool { return i.Generation == 0 }

// MarkRestored makes the input count as Restored.
func (i *Input) MarkRestored() { i.Generation = 0 }
