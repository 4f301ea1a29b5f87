package v1

import (
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Stack is a Pulumi stack that the operator keeps up to date, one Job for each operation.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=pulumi
// +kubebuilder:printcolumn:name="Stack",type=string,JSONPath=`.spec.stack`,priority=10
// +kubebuilder:printcolumn:name="Last Update",type=string,JSONPath=`.status.lastUpdate.state`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.status.lastUpdate.lastResyncTime`
// +kubebuilder:printcolumn:name="Last Commit",type=string,JSONPath=`.status.lastUpdate.lastAttemptedCommit`,priority=10
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reconciling",type=string,JSONPath=`.status.conditions[?(@.type=="Reconciling")].reason`
// +kubebuilder:printcolumn:name="Stalled",type=string,JSONPath=`.status.conditions[?(@.type=="Stalled")].reason`
// +kubebuilder:printcolumn:name="Permalink",type=string,JSONPath=`.status.lastUpdate.permalink`
// +kubebuilder:printcolumn:name="Job",type=string,JSONPath=`.status.currentUpdate.name`,priority=10
// +kubebuilder:printcolumn:name="Drifted",type=string,JSONPath=`.status.conditions[?(@.type=="Drifted")].status`,priority=10
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=10
type Stack struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to deploy, and how.
	// +optional
	Spec StackSpec `json:"spec,omitzero"`
	// What the operator has seen and done. The default makes tools that use kstatus wait until the operator has seen the Stack.
	// +kubebuilder:default:={"observedGeneration":-1}
	// +optional
	Status StackStatus `json:"status,omitzero"`
}

// StackList is a list of Stacks.
//
// +kubebuilder:object:root=true
type StackList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Stack `json:"items"`
}

// StackSpec says what to deploy, and how.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.branch) && size(self.branch) > 0 && has(self.commit) && size(self.commit) > 0)",message="set either branch or commit, not both"
// +kubebuilder:validation:XValidation:rule="!(has(self.oidc) && has(self.accessTokenSecret) && size(self.accessTokenSecret) > 0)",message="set either oidc or accessTokenSecret, not both"
type StackSpec struct {
	// The Pulumi stack: `dev`, `org/dev` or `org/project/dev`.
	// +kubebuilder:validation:MinLength=1
	Stack string `json:"stack"`
	// URL of the state backend. Empty means the one in Pulumi.yaml, or else Pulumi Cloud.
	Backend string `json:"backend,omitempty"`
	// Secrets provider of a stack that the operator creates. An existing stack keeps the provider that it has.
	SecretsProvider string `json:"secretsProvider,omitempty"`
	// Fail if the backend has no such stack, instead of creating it.
	UseLocalStackOnly bool `json:"useLocalStackOnly,omitempty"`

	GitSource `json:",inline"`
	// A Flux source that holds the project. Used when no git field is set.
	FluxSource *FluxSource `json:"fluxSource,omitempty"`
	// A Program in this namespace. Used when neither git nor fluxSource is set.
	ProgramRef *ProgramReference `json:"programRef,omitempty"`
	// Files that `stackjob preview --dir` has sent. Only the short-lived Stack of that command may have them.
	WorkingTree *WorkingTree `json:"workingTree,omitempty"`

	// Pulumi configuration that is not secret: strings or structured values. A key such as `a.b` is taken literally, not as a path. A key
	// without a colon is in the project's namespace.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Config map[string]apiextensionsv1.JSON `json:"config,omitempty"`
	// Plain configuration from ConfigMaps. A change to a value starts a run.
	ConfigRef map[string]ConfigMapRef `json:"configRef,omitempty"`
	// Secret configuration, in clear text. Prefer secretsRef.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Secret configuration, usually from Secrets. A change to a value starts a run.
	SecretsRef map[string]ResourceRef `json:"secretsRef,omitempty"`
	// Configuration from the outputs of other Stacks in this namespace. A plain output stays plain,
	// and a secret one stays secret. A change to a value starts a run.
	OutputsRef map[string]OutputRef `json:"outputsRef,omitempty"`
	// Pulumi ESC environments to add to the stack's settings.
	// +listType=atomic
	Environment []string `json:"environment,omitempty"`

	// Environment variables of the pulumi container.
	EnvRefs map[string]ResourceRef `json:"envRefs,omitempty"`
	// ConfigMaps whose keys become environment variables.
	Envs []string `json:"envs,omitempty"`
	// Secrets whose keys become environment variables.
	EnvSecrets []string `json:"envSecrets,omitempty"`
	// A Secret whose key `accessToken` becomes PULUMI_ACCESS_TOKEN.
	AccessTokenSecret string `json:"accessTokenSecret,omitempty"`
	// Log in to Pulumi Cloud with the pod's ServiceAccount, in place of a stored token.
	OIDC *OIDC `json:"oidc,omitempty"`

	// URNs to which an update or a preview is limited.
	Targets []string `json:"targets,omitempty"`
	// Also include the resources that depend on those in targets.
	TargetDependents bool `json:"targetDependents,omitempty"`
	// Refresh the state as part of each update or preview.
	Refresh bool `json:"refresh,omitempty"`
	// With refresh: fail, changing nothing, if the refresh would find a difference.
	ExpectNoRefreshChanges bool `json:"expectNoRefreshChanges,omitempty"`
	// Preview instead of updating. Such a Stack never destroys.
	Preview bool `json:"preview,omitempty"`
	// Destroy the resources when the Stack is deleted.
	DestroyOnFinalize bool `json:"destroyOnFinalize,omitempty"`
	// Run the program during a destroy, as delete hooks require.
	RunProgram bool `json:"runProgram,omitempty"`

	// Stacks in this namespace that are updated before this one, and destroyed after it.
	Prerequisites []Prerequisite `json:"prerequisites,omitempty"`
	// Repeat the operation every resyncFrequencySeconds, even when nothing has changed. Such a run is called a resync.
	ContinueResyncOnCommitMatch bool `json:"continueResyncOnCommitMatch,omitempty"`
	// Seconds between polls of the branch, and between resyncs. The default and the minimum are both 60.
	ResyncFrequencySeconds int64 `json:"resyncFrequencySeconds,omitempty"`
	// Keep retrying for as long as someone else has the stack locked, beyond the usual three retries.
	RetryOnUpdateConflict bool `json:"retryOnUpdateConflict,omitempty"`
	// The longest wait between retries, in seconds. The default is 300.
	RetryMaxBackoffDurationSeconds int64 `json:"retryMaxBackoffDurationSeconds,omitempty"`

	// The ServiceAccount of the pod. The default is `default`.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// Changes to the pod that runs Pulumi.
	WorkspaceTemplate *WorkspaceTemplate `json:"workspaceTemplate,omitempty"`
	// Has no effect: no pod outlives its run.
	// +kubebuilder:validation:Enum=Retain;Delete
	WorkspaceReclaimPolicy string `json:"workspaceReclaimPolicy,omitempty"`
	// Options for every operation.
	UpdateTemplate *UpdateTemplate `json:"updateTemplate,omitempty"`

	// Start no new run, not even a destroy, unless a StackOperation asks for it. A run that has begun its operation goes on, and a run that
	// has not is withdrawn.
	Suspend bool `json:"suspend,omitempty"`
	// Cancel an operation gracefully after this long. Scheduling, fetch and install together have a separate limit of the same length.
	Timeout Duration `json:"timeout,omitempty"`
	// How long a deleted or evicted pod may take to finish its operation. The default is 3600.
	// +kubebuilder:validation:Minimum=1
	TerminationGracePeriodSeconds *int64 `json:"terminationGracePeriodSeconds,omitempty"`
	// What an eviction does: `Finish` (the default) lets the operation end within the grace period,
	// `Block` makes drains wait for it, `Cancel` stops it at the next checkpoint.
	OnEviction EvictionPolicy `json:"onEviction,omitempty"`
	// How many finished runs keep their Job and ConfigMap. The default is 5. A run that the status names is always kept.
	// +kubebuilder:validation:Minimum=0
	HistoryLimit *int32 `json:"historyLimit,omitempty"`
	// `Automatic` (the default); `Manual`: each plan with changes waits for approval; or `Destructive`: a plan waits only if it deletes,
	// replaces, forgets or unprotects a resource.
	Approval ApprovalPolicy `json:"approval,omitempty"`
	// How closely an approved update must match its plan. `Values` (the default): it must have the plan's steps and values. `Steps`: the
	// same resources and properties must change, but their values may differ, as a timestamp does.
	PlanMatch PlanMatch `json:"planMatch,omitempty"`
	// Shows the values of properties in comments on a forge, in summary.md and in `stackjob diff -o markdown`. Secrets stay masked.
	ValuesInComments bool `json:"valuesInComments,omitempty"`
	// Paths of Pulumi policy packs, from the project's directory. They check a preview first, so a violation changes nothing.
	// +kubebuilder:validation:items:Pattern=`^[^,"\r\n]+$`
	PolicyPacks []string `json:"policyPacks,omitempty"`
	// When updates and destroys may start.
	// +kubebuilder:validation:MaxItems=20
	Windows []Window `json:"windows,omitempty"`
	// Destroy the resources this long after the last update that had something new: a revision, a spec, configuration or a request
	// annotation. The Stack stays, and the next such change brings the resources back.
	ExpireAfter Duration `json:"expireAfter,omitempty"`
	// Where to send notifications about failures, plans and the like.
	// +kubebuilder:validation:MaxItems=8
	Notify []Notification `json:"notify,omitempty"`
	// The GitHub, GitLab or Gitea server to which results are posted, as commit statuses and as comments on pull requests.
	Forge *Forge `json:"forge,omitempty"`
	// Preview each open pull request that targets spec.branch and touches spec.paths. It needs forge.
	PullRequests *PullRequests `json:"pullRequests,omitempty"`
	// Deploy only the commits of the branch that have passed each of these gates.
	// +kubebuilder:validation:MaxItems=16
	PromoteAfter []Gate `json:"promoteAfter,omitempty"`
	// How often to compare the resources with the state. The check changes neither of them.
	DriftCheckInterval Duration `json:"driftCheckInterval,omitempty"`
	// What to do about drift. Report, the default, only sets the condition Drifted. Repair also runs an update that refreshes first.
	OnDrift OnDrift `json:"onDrift,omitempty"`
	// Secrets and ConfigMaps that get outputs under the keys that a workload wants.
	// +kubebuilder:validation:MaxItems=32
	Exports []Export `json:"exports,omitempty"`
	// Do not run `pulumi install`, because the image has what the program needs.
	SkipInstall bool `json:"skipInstall,omitempty"`
	// Keeps plugins and packages between runs. `cache: {}` is enough.
	Cache *Cache `json:"cache,omitempty"`
}

// Duration is a length of time such as `90s` or `1h30m`. It stays text so that one Stack's bad
// value cannot keep a client from decoding a list of them.
//
// +kubebuilder:validation:Pattern=`^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`
type Duration string

// Parse returns the length of time, which is zero for an empty value.
func (d Duration) Parse() (time.Duration, error) {
	if d == "" {
		return 0, nil
	}
	return time.ParseDuration(string(d))
}

// Value returns the length of time, or zero if the text is empty or invalid. It is meant for a value that has been validated.
func (d Duration) Value() time.Duration {
	value, _ := d.Parse()
	return value
}

// EvictionPolicy says what an eviction does to an operation.
//
// +kubebuilder:validation:Enum=Finish;Block;Cancel
type EvictionPolicy string

// The values of spec.onEviction.
const (
	EvictionFinish EvictionPolicy = "Finish"
	EvictionBlock  EvictionPolicy = "Block"
	EvictionCancel EvictionPolicy = "Cancel"
)

// PlanMatch says how closely an approved update must match its plan.
//
// +kubebuilder:validation:Enum=Values;Steps
type PlanMatch string

// The values of spec.planMatch.
const (
	PlanMatchValues PlanMatch = "Values"
	PlanMatchSteps  PlanMatch = "Steps"
)

// ApprovalPolicy says whether changes wait for a person.
//
// +kubebuilder:validation:Enum=Automatic;Manual;Destructive
type ApprovalPolicy string

// The values of spec.approval.
const (
	ApprovalAutomatic   ApprovalPolicy = "Automatic"
	ApprovalManual      ApprovalPolicy = "Manual"
	ApprovalDestructive ApprovalPolicy = "Destructive"
)

// Prerequisite is a Stack that has to be up to date first.
type Prerequisite struct {
	// Name of the Stack.
	Name string `json:"name"`
	// What the prerequisite must meet besides having succeeded.
	Requirement *Requirement `json:"requirement,omitempty"`
	// Run this Stack again when the prerequisite's outputs change.
	RerunOnChange bool `json:"rerunOnChange,omitempty"`
}

// Requirement is a demand on a prerequisite.
type Requirement struct {
	// If the prerequisite's last success is older than this, the prerequisite is run again first.
	SucceededWithinDuration Duration `json:"succeededWithinDuration,omitempty"`
}
