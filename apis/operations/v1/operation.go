// Package v1 holds the StackOperation resource of the stackjob.io group.
//
// +kubebuilder:object:generate=true
// +groupName=stackjob.io
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	stackv1 "github.com/stackjob/stackjob/apis/v1"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "stackjob.io", Version: "v1"}

// AddToScheme registers StackOperation.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &StackOperation{}, &StackOperationList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// StackOperation asks for one thing to be done once to a Stack.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=pulumi,shortName=stackop
// +kubebuilder:printcolumn:name="Stack",type=string,JSONPath=`.spec.stack`
// +kubebuilder:printcolumn:name="Verb",type=string,JSONPath=`.spec.verb`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Run",type=string,JSONPath=`.status.run`
// +kubebuilder:printcolumn:name="By",type=string,JSONPath=`.spec.requestedBy`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=10
type StackOperation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec Spec `json:"spec"`
	// +kubebuilder:default:={"observedGeneration":-1}
	// +optional
	Status Status `json:"status,omitzero"`
}

// StackOperationList is a list of StackOperations.
//
// +kubebuilder:object:root=true
type StackOperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []StackOperation `json:"items"`
}

// Verb is what a StackOperation does. Its value is the CLI's command for it.
type Verb string

// The verbs.
const (
	VerbResources Verb = "resources"
	VerbPreview   Verb = "preview"
	VerbRefresh   Verb = "refresh"
	VerbReplace   Verb = "replace"
	VerbUpdate    Verb = "update"
	VerbImport    Verb = "import"
	VerbProtect   Verb = "protect"
	VerbUnprotect Verb = "unprotect"
	VerbForget    Verb = "forget"
	VerbRename    Verb = "rename"
	VerbRestore   Verb = "restore"
	VerbUnlock    Verb = "unlock"
)

// Spec says what to do. It cannot be changed. A resource is given by its URN, or by a name that only one resource has.
//
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a StackOperation cannot be changed: create one with another name"
// +kubebuilder:validation:XValidation:rule="self.verb == 'update' || has(self.resources) == (self.verb in ['replace', 'protect', 'unprotect', 'forget', 'rename'])",message="replace, protect, unprotect, forget and rename need resources, and of the other verbs only update takes them"
// +kubebuilder:validation:XValidation:rule="self.verb == 'update' ? has(self.resources) != has(self.exclude) : !has(self.exclude)",message="update needs either resources or exclude, and no other verb takes exclude"
// +kubebuilder:validation:XValidation:rule="self.verb != 'rename' || !has(self.resources) || size(self.resources) == 1",message="rename takes one resource"
// +kubebuilder:validation:XValidation:rule="has(self.name) == (self.verb in ['import', 'rename'])",message="import and rename need name, and no other verb takes it"
// +kubebuilder:validation:XValidation:rule="self.verb == 'import' ? has(self.type) && has(self.id) : !has(self.type) && !has(self.id) && !has(self.parent) && !has(self.provider)",message="import needs type and id, and no other verb takes them, parent or provider"
// +kubebuilder:validation:XValidation:rule="has(self.run) == (self.verb == 'restore')",message="restore needs run, and no other verb takes it"
// +kubebuilder:validation:XValidation:rule="has(self.holder) == (self.verb == 'unlock')",message="unlock needs holder, and no other verb takes it"
type Spec struct {
	// Name of the Stack, in the same namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')",message="this is not the name of a Stack"
	Stack string `json:"stack"`
	// resources, preview, refresh, replace, update, import, protect, unprotect, forget, rename, restore or unlock.
	// +kubebuilder:validation:Enum=resources;preview;refresh;replace;update;import;protect;unprotect;forget;rename;restore;unlock
	Verb Verb `json:"verb"`
	// The resources to replace, update, protect, unprotect or forget, or the one to rename. At most 200.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=2048
	Resources []string `json:"resources,omitempty"`
	// The resources that an update leaves alone. At most 200.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=2048
	Exclude []string `json:"exclude,omitempty"`
	// The name in the program of the resource to import, or the new name of the one to rename.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name,omitempty"`
	// The type of the resource to import, such as aws:s3/bucket:Bucket.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Type string `json:"type,omitempty"`
	// The cloud provider's ID of the resource to import.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	ID string `json:"id,omitempty"`
	// The parent of the resource to import. The default is the stack.
	// +kubebuilder:validation:MaxLength=2048
	Parent string `json:"parent,omitempty"`
	// The provider of the resource to import, unless it uses the default provider.
	// +kubebuilder:validation:MaxLength=2048
	Provider string `json:"provider,omitempty"`
	// The run of the edit to undo, by its name or by the number that ends its name. The copy of the state that this run saved is restored.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Run string `json:"run,omitempty"`
	// Whose lock to remove, as user@host.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Holder string `json:"holder,omitempty"`
	// Who asks for the operation. The policy stackjob-requester accepts only the name of the user who creates the object.
	// +kubebuilder:validation:MaxLength=1024
	RequestedBy string `json:"requestedBy,omitempty"`
}

// Status is how far the operation has come.
type Status struct {
	// The generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready, which is true after a success, and Finished. Reconciling is present until the operation ends, and
	// Stalled is present after a failure or a rejection.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// succeeded, failed, awaiting-approval or rejected. It is empty while the operation waits for anything else, or runs.
	Outcome stackv1.Outcome `json:"outcome,omitempty"`
	// The operation's latest run, whose ConfigMap has the details.
	Run string `json:"run,omitempty"`
	// The id of the plan that awaits approval.
	Plan string `json:"plan,omitempty"`
}

// ConditionFinished is true once a StackOperation has succeeded, has failed or has been rejected.
const ConditionFinished = "Finished"

// LabelFinished is "true" on a finished StackOperation. If a backup restores the object without its status,
// the label keeps it from running again.
const LabelFinished = "stackjob.io/finished"

// Finished reports whether the StackOperation has succeeded, has failed or has been rejected.
func (s *Status) Finished() bool {
	return s.Outcome == stackv1.OutcomeSucceeded || s.Outcome == stackv1.OutcomeFailed || s.Outcome == stackv1.OutcomeRejected
}
