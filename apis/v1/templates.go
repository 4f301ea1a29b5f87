package v1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// TemplateEnvelope has the fields of a template that describe the Pulumi Kubernetes Operator's Workspace or Update object. stackjob makes
// neither object, but accepts the fields.
type TemplateEnvelope struct {
	// Has no effect.
	APIVersion string `json:"apiVersion,omitempty"`
	// Has no effect.
	Kind string `json:"kind,omitempty"`
	// Its labels and annotations go on the Job. The rest has no effect.
	// +kubebuilder:pruning:PreserveUnknownFields
	Metadata *Metadata `json:"metadata,omitempty"`
	// Has no effect.
	// +kubebuilder:pruning:PreserveUnknownFields
	Status *runtime.RawExtension `json:"status,omitempty"`
}

// Metadata is labels and annotations.
type Metadata struct {
	// Labels to add.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations to add.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// WorkspaceTemplate changes the pod that runs Pulumi.
type WorkspaceTemplate struct {
	TemplateEnvelope `json:",inline"`
	// The changes.
	Spec *WorkspaceSpec `json:"spec,omitempty"`
}

// WorkspaceSpec describes the pod that runs Pulumi.
type WorkspaceSpec struct {
	// The ServiceAccount of the pod. It wins over the Stack's.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// The Pod Security level that the pod meets: `restricted` (the default) or `baseline`. Any other value requires `image`, counts as
	// `baseline`, and gives each run a warning.
	SecurityProfile SecurityProfile `json:"securityProfile,omitempty"`
	// An image with the Pulumi CLI on its PATH.
	Image string `json:"image,omitempty"`
	// Pull policy of the Pulumi image.
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	// Environment of the pulumi container. It wins over envRefs and backend.
	Env []corev1.EnvVar `json:"env,omitempty"`
	// Sources of environment for the pulumi container.
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
	// Resources of the pulumi container.
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
	// A strategic merge patch for the pod. Extra containers become native sidecars.
	PodTemplate *PodTemplate `json:"podTemplate,omitempty"`
	// Has no effect: there is no Service.
	ServiceTemplate *ServiceTemplate `json:"serviceTemplate,omitempty"`
	// Verbosity of the Pulumi CLI's own log.
	// +kubebuilder:validation:Minimum=0
	PulumiLogLevel int32 `json:"pulumiLogLevel,omitempty"`

	// A git source, for a Stack that names no source itself.
	Git *WorkspaceGit `json:"git,omitempty"`
	// A tar.gz of the project, by URL and digest, such as a Flux artifact. Used only if the Stack's spec names no source.
	Flux *WorkspaceArtifact `json:"flux,omitempty"`
	// A project that is in the image, for a Stack that names no source itself.
	Local *WorkspaceLocal `json:"local,omitempty"`
	// An empty project, for a Stack that names no source itself.
	ProjectInfo *ProjectInfo `json:"projectInfo,omitempty"`
	// Settings by stack name. Only the entry for spec.stack applies, and the Stack's fields win over it.
	Stacks []WorkspaceStack `json:"stacks,omitempty"`
}

// SecurityProfile is a Pod Security level. It is not an enum, because the Pulumi Kubernetes Operator accepts any value.
type SecurityProfile string

// The values of securityProfile.
const (
	ProfileRestricted SecurityProfile = "restricted"
	ProfileBaseline   SecurityProfile = "baseline"
)

// Known reports whether the profile is restricted, baseline or empty.
func (p SecurityProfile) Known() bool {
	return p == "" || p == ProfileRestricted || p == ProfileBaseline
}

// PodTemplate is a patch for the pod.
type PodTemplate struct {
	// Labels and annotations of the pod.
	Metadata *Metadata `json:"metadata,omitempty"`
	// Part of a PodSpec. A field that PodSpec lacks stalls the Stack.
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec *runtime.RawExtension `json:"spec,omitempty"`
}

// ServiceTemplate describes a Service that stackjob does not make.
type ServiceTemplate struct {
	// Has no effect.
	Metadata *Metadata `json:"metadata,omitempty"`
}

// WorkspaceGit is a git source.
type WorkspaceGit struct {
	// URL of the repository.
	URL string `json:"url,omitempty"`
	// A commit id, or a ref. A ref is looked up, but not polled for new commits.
	Ref string `json:"ref,omitempty"`
	// The project's directory in the repository.
	Dir string `json:"dir,omitempty"`
	// Fetch the commit without its history.
	Shallow bool `json:"shallow,omitempty"`
	// Credentials for the repository.
	Auth *WorkspaceGitAuth `json:"auth,omitempty"`
}

// WorkspaceGitAuth holds credentials for git, as keys of Secrets.
type WorkspaceGitAuth struct {
	// An SSH private key.
	SSHPrivateKey *corev1.SecretKeySelector `json:"sshPrivateKey,omitempty"`
	// The SSH server's keys, as in a known_hosts file. May be a Literal. The default is the Stack's gitAuth.sshAuth.knownHosts.
	KnownHosts *ResourceRef `json:"knownHosts,omitempty"`
	// A user name.
	Username *corev1.SecretKeySelector `json:"username,omitempty"`
	// The user's password, or the key's passphrase.
	Password *corev1.SecretKeySelector `json:"password,omitempty"`
	// A token.
	Token *corev1.SecretKeySelector `json:"token,omitempty"`
	// An installation of a GitHub App.
	GitHubApp *WorkspaceGitHubApp `json:"githubApp,omitempty"`
}

// WorkspaceGitHubApp is an installation of a GitHub App.
type WorkspaceGitHubApp struct {
	// The App's id.
	AppID *corev1.SecretKeySelector `json:"appID,omitempty"`
	// The installation's id.
	InstallationID *corev1.SecretKeySelector `json:"installationID,omitempty"`
	// The App's private key, in PEM.
	PrivateKey *corev1.SecretKeySelector `json:"privateKey,omitempty"`
}

// WorkspaceArtifact is a tar.gz to download.
type WorkspaceArtifact struct {
	// URL of the archive.
	URL string `json:"url,omitempty"`
	// Digest of the archive, such as `sha256:...`.
	Digest string `json:"digest,omitempty"`
	// The project's directory in the archive.
	Dir string `json:"dir,omitempty"`
}

// WorkspaceLocal is a project in the image or on a volume.
type WorkspaceLocal struct {
	// The project's directory. The pod's user must be able to write to it.
	Dir string `json:"dir,omitempty"`
}

// ProjectInfo identifies a Pulumi project.
type ProjectInfo struct {
	// Name of the project.
	Name string `json:"name,omitempty"`
	// The project's runtime, such as `nodejs`.
	Runtime string `json:"runtime,omitempty"`
}

// WorkspaceStack holds settings for one stack.
type WorkspaceStack struct {
	// The stack that these settings apply to.
	Name string `json:"name"`
	// False means the same as useLocalStackOnly.
	Create *bool `json:"create,omitempty"`
	// Secrets provider, if the stack is created.
	SecretsProvider string `json:"secretsProvider,omitempty"`
	// Pulumi ESC environments.
	Environment []string `json:"environment,omitempty"`
	// Configuration.
	Config []ConfigItem `json:"config,omitempty"`
}

// ConfigItem is one configuration value.
type ConfigItem struct {
	// The key.
	Key string `json:"key"`
	// Read the key as a path into a structured value. The value must then be a string.
	Path bool `json:"path,omitempty"`
	// The value, of any JSON type.
	Value *apiextensionsv1.JSON `json:"value,omitempty"`
	// Where in the pod the value is.
	ValueFrom *ConfigValueFrom `json:"valueFrom,omitempty"`
	// Encrypt the value.
	Secret bool `json:"secret,omitempty"`
}

// ConfigValueFrom is a value that the pulumi container has.
type ConfigValueFrom struct {
	// An environment variable.
	Env string `json:"env,omitempty"`
	// A file.
	Path string `json:"path,omitempty"`
	// Read the value as JSON.
	JSON bool `json:"json,omitempty"`
}

// UpdateTemplate holds options for every operation.
type UpdateTemplate struct {
	TemplateEnvelope `json:",inline"`
	// The options.
	Spec *UpdateSpec `json:"spec,omitempty"`
}

// UpdateSpec holds options for an operation. They win over the Stack's fields.
type UpdateSpec struct {
	// Has no effect.
	WorkspaceName string `json:"workspaceName,omitempty"`
	// Replaces spec.stack.
	StackName string `json:"stackName,omitempty"`
	// The operation to run in place of an update. It does not affect the destroy of a deleted Stack.
	// +kubebuilder:validation:Enum=up;preview;refresh;destroy
	Type Operation `json:"type,omitempty"`
	// Remove a finished Job and its pod after this long. Its results stay, up to historyLimit.
	TTLAfterCompleted Duration `json:"ttlAfterCompleted,omitempty"`
	// How many resource operations may run at once.
	Parallel int32 `json:"parallel,omitempty"`
	// The message in Pulumi's history. The default says what started the run.
	Message string `json:"message,omitempty"`
	// Fail an update, preview or refresh that finds changes.
	ExpectNoChanges bool `json:"expectNoChanges,omitempty"`
	// URNs that an update or a preview replaces.
	Replace []string `json:"replace,omitempty"`
	// URNs to which every operation is limited, a destroy too.
	Target []string `json:"target,omitempty"`
	// Include what depends on the targets.
	TargetDependents *bool `json:"targetDependents,omitempty"`
	// Refresh as part of an update, preview or destroy.
	Refresh *bool `json:"refresh,omitempty"`
	// Go on with other resources after one fails.
	ContinueOnError bool `json:"continueOnError,omitempty"`
	// Remove the stack from the backend after a destroy has emptied it.
	Remove bool `json:"remove,omitempty"`
	// Run the program during a refresh or a destroy.
	RunProgram *bool `json:"runProgram,omitempty"`
}

// Operation is what Pulumi is asked to do.
type Operation string

// The operations.
const (
	OperationUp      Operation = "up"
	OperationPreview Operation = "preview"
	OperationRefresh Operation = "refresh"
	OperationDestroy Operation = "destroy"
)

// The operations that only a StackOperation asks for.
const (
	OperationList      Operation = "list"
	OperationImport    Operation = "import"
	OperationProtect   Operation = "protect"
	OperationUnprotect Operation = "unprotect"
	OperationForget    Operation = "forget"
	OperationRename    Operation = "rename"
	OperationRestore   Operation = "restore"
	OperationUnlock    Operation = "unlock"
)
