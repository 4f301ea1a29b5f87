package cache

import (
	"maps"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/forge"
	"github.com/stackjob/stackjob/internal/gitops"
	"github.com/stackjob/stackjob/internal/hold"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/source"
	"github.com/stackjob/stackjob/internal/sweep"
)

// Stack is all that the cache keeps of a Stack: what other Stacks, the other controllers and the metrics need.
// The cache's scheme has this type for the kind Stack, so a whole Stack cannot be read from the cache by mistake.
type Stack struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	decide.Outline
	Needs hold.StackNeeds

	// Repository identifies the repository of a Stack that reports to a forge, or that previews a pull request. Whole is the complete
	// Stack, which the cache keeps only if Repository is set.
	Repository string
	Whole      *v1.Stack
	// StateKeys stand for the state that this Stack writes to, and ConflictingKeys for the states that it may destroy. If one Stack's
	// ConflictingKeys and another's StateKeys have a key in common, the first one's destroy could delete the second one's resources.
	StateKeys, ConflictingKeys []string

	// RunInSlot names the Stack's run in progress, if that run took up a slot when this version of the Stack entered the cache.
	RunInSlot string
	Sequence  int64
	Program   string
	// HasWork says that the Stack needs a pass soon after the operator starts. It has a run in progress, or has no outcome in
	// status.settled for its present spec and request annotation, or a person has answered it with an annotation such as an approval.
	HasWork bool
	// Unreadable counts the values of the Stack that cannot be read.
	Unreadable int

	Failing, Reconciling bool
	// StalledBy is the reason of the condition Stalled, and Drifted is the status of the condition Drifted. Each is
	// empty if the Stack lacks that condition.
	StalledBy string
	Drifted   metav1.ConditionStatus
}

// UnmarshalJSON reads a whole Stack, and keeps only the fields of this type. It accepts whatever the API server has stored, because an
// error for one Stack would make the list of all Stacks fail.
func (s *Stack) UnmarshalJSON(data []byte) error {
	var object map[string]any
	if err := kjson.Unmarshal(data, &object); err != nil {
		return err
	}
	stack, unread := kube.DecodeStack(object)
	shrink(stack)
	status := &stack.Status
	*s = Stack{
		TypeMeta: stack.TypeMeta, ObjectMeta: stack.ObjectMeta, Outline: decide.OutlineOf(stack), Needs: hold.NeedsOf(stack),
		Repository: repositoryID(stack), RunInSlot: sweep.RunInSlot(stack, time.Now()), Sequence: status.Sequence, Unreadable: len(unread),
		HasWork:     stack.CurrentSettled() == nil || status.CurrentUpdate != nil || decide.Answered(stack),
		Failing:     status.LastUpdate != nil && status.LastUpdate.State == v1.OutcomeFailed,
		Reconciling: meta.IsStatusConditionTrue(status.Conditions, v1.ConditionReconciling),
	}
	if stack.Spec.ProgramRef != nil {
		s.Program = stack.Spec.ProgramRef.Name
	}
	if s.Unreadable > 0 {
		s.Behind = "has a value that cannot be read"
	}
	if s.Repository != "" {
		s.Whole = stack
	}
	location := SourceLocationOf(stack)
	s.StateKeys = decide.StateKeys(stack, location)
	if decide.IsNewcomer(stack) {
		s.StateKeys = append(s.StateKeys, decide.NewcomerKey(stack))
	}
	if stack.Deleting() {
		s.ConflictingKeys = append(s.ConflictingKeys, decide.NewcomerKey(stack))
	}
	if stack.MayDestroy() {
		for _, state := range status.States {
			s.ConflictingKeys = append(s.ConflictingKeys, decide.ConflictingKeys(stack, state, location)...)
		}
	}
	if stalled := meta.FindStatusCondition(status.Conditions, v1.ConditionStalled); stalled != nil {
		s.StalledBy = stalled.Reason
	}
	if drifted := meta.FindStatusCondition(status.Conditions, v1.ConditionDrifted); drifted != nil {
		s.Drifted = drifted.Status
	}
	return nil
}

// shrink keeps only the annotations by which people and Argo CD control the Stack, and shares the strings that many Stacks have.
func shrink(stack *v1.Stack) {
	maps.DeleteFunc(stack.Annotations, func(key, _ string) bool {
		controls := key == v1.AnnotationRequest || strings.HasPrefix(key, "stackjob.io/") || gitops.ReadsAnnotation(key)
		return !controls || key == v1.AnnotationStates
	})
	stack.Namespace = intern(stack.Namespace)
	for i, need := range stack.Status.Needs {
		stack.Status.Needs[i] = v1.Need{Kind: intern(need.Kind), Name: intern(need.Name)}
	}
}

// SourceLocationOf says where a Stack's source is.
func SourceLocationOf(stack *v1.Stack) decide.SourceLocation {
	spec, _ := source.Of(stack) // the Stack's own pass reports the error
	return decide.SourceLocation{SourceID: spec.ID(), Global: spec.Git != nil}
}

func repositoryID(stack *v1.Stack) string {
	if stack.PreviewOf() != "" {
		return stack.Annotations[v1.AnnotationRepository]
	}
	if stack.Spec.Forge == nil {
		return ""
	}
	repository, err := forge.RepositoryOf(stack)
	if err != nil { // the Stack's own pass reports the error
		return ""
	}
	return repository.ID()
}

// DeepCopyObject copies only the metadata. The other fields are shared, and nothing changes them.
func (s *Stack) DeepCopyObject() runtime.Object {
	copied := *s
	s.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

// StackList is a list of cached Stacks. Its items are pointers, so that the metrics can list all Stacks without copying them.
type StackList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []*Stack `json:"items"`
}

// DeepCopyObject makes the list a runtime.Object.
func (l *StackList) DeepCopyObject() runtime.Object {
	copied := &StackList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, stack := range l.Items {
		copied.Items = append(copied.Items, stack.DeepCopyObject().(*Stack))
	}
	return copied
}
