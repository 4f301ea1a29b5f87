package protocol

import (
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Request tells the runner what to do. It holds secret values, and travels in a Secret.
type Request struct {
	Header
	Namespace  string     `json:"namespace"`
	Run        string     `json:"run"`
	Generation int64      `json:"generation"`
	Revision   string     `json:"revision,omitempty"`
	Purpose    v1.Purpose `json:"purpose"`
	// Operation is what Pulumi is asked to do. A plan or a drift check only previews this operation.
	Operation v1.Operation `json:"operation"`

	Stack           string       `json:"stack"`
	CreateStack     bool         `json:"createStack,omitempty"`
	ExpectNewStack  bool         `json:"expectNewStack,omitempty"`
	SecretsProvider string       `json:"secretsProvider,omitempty"`
	Config          []ConfigItem `json:"config,omitempty"`
	Environments    []string     `json:"environments,omitempty"`
	Options         Options      `json:"options"`
	SkipInstall     bool         `json:"skipInstall,omitempty"`
	Cache           bool         `json:"cache,omitempty"`
	OIDC            *v1.OIDC     `json:"oidc,omitempty"`
	// CacheManaged says that the operator has made the claim. The run then does without the cache if it cannot write to it.
	CacheManaged bool `json:"cacheManaged,omitempty"`
	// CacheReadOnly is set for a preview, whose pod can only read PreviewCacheDirs.
	CacheReadOnly bool `json:"cacheReadOnly,omitempty"`
	// CacheLimit is in bytes, or zero for the default. Image is the image of the pulumi container. Both are set only if Cache is.
	CacheLimit int64  `json:"cacheLimit,omitempty"`
	Image      string `json:"image,omitempty"`

	Timeout     time.Duration     `json:"timeout,omitempty"`
	GracePeriod time.Duration     `json:"gracePeriod"`
	OnEviction  v1.EvictionPolicy `json:"onEviction,omitempty"`

	// OutputsSecret names the Secret for the outputs. It is empty if a Secret of that name exists and does not belong to the Stack.
	OutputsSecret string `json:"outputsSecret,omitempty"`
	// RetainedSecret names the Secret of the retained files. It is empty if that Secret does not exist and the run does not write to it.
	RetainedSecret string `json:"retainedSecret"`
	// SecretEnv and SecretPaths say which of the container's variables and mounts come from Secrets, so that the runner can mask their
	// values.
	SecretEnv   []string `json:"secretEnv,omitempty"`
	SecretPaths []string `json:"secretPaths,omitempty"`

	// Mounts lists the volumes of the pulumi container.
	Mounts []Mount `json:"mounts,omitempty"`

	// StackOperation is set when the run is for a StackOperation.
	StackOperation *StackOperation `json:"task,omitempty"`
	// Target is set when the run works on an entry of status.states, and not on the state that the spec names.
	Target *Target `json:"teardown,omitempty"`
	// Plan is the approved plan that the operation must follow.
	// For a run of the kind KindPlanAndUpdate, it is the plan that a merged pull request showed, if there is one.
	Plan *v1.Plan `json:"plan,omitempty"`
	// Leeway says what the run may do without a plan that a person has approved.
	Leeway Leeway `json:"leeway,omitzero"`
	// ValuesInSummary puts the values of properties into summary.md.
	ValuesInSummary bool `json:"valuesInSummary,omitempty"`

	// These fields pass on what earlier runs have left. States has the states that the Stack has written to, which the run expects to
	// exist. DeadRuns has the killed runs whose locks may be removed. Pending has the interrupted operations on resources, and Resolution a
	// person's answer about which of those resources exist.
	States     []v1.State            `json:"states,omitempty"`
	DeadRuns   []v1.DeadRun          `json:"deadRuns,omitempty"`
	Pending    []v1.PendingOperation `json:"pending,omitempty"`
	Resolution *v1.Resolution        `json:"resolution,omitempty"`
}

// Leeway says how far an update under spec.approval may depart from its plan. Whatever is set here, a step that can lose a resource still
// needs approval.
type Leeway struct {
	// AnyValues lets the values differ from those in Request.Plan, as long as the same properties change.
	AnyValues bool `json:"anyValues,omitempty"`
	// Unforeseen lets an update go on after Pulumi has stopped it halfway at a step that its plan lacks. The runner previews the rest, and
	// applies it if each step is either harmless or already approved.
	Unforeseen bool `json:"unforeseen,omitempty"`
	// Harmless lets a run of the kind KindPlanAndUpdate apply its own plan without approval, if that plan has no destructive step.
	Harmless bool `json:"harmless,omitempty"`
	// Merge is what the run records as its approver if it applies the plan of a merged pull request.
	Merge string `json:"merge,omitempty"`
}

// NeedsSource reports whether the run fails if its source cannot be fetched. Only a run that has a Target and does not need the program can
// use the retained files instead.
func (r *Request) NeedsSource() bool { return r.Kind().Needs == NeedsSource || r.Target == nil }

// Mount is a volume in the pod.
type Mount struct {
	Path string `json:"path"`
	// Lasts says that the files which this run writes to the volume are still there for the next run.
	Lasts bool `json:"lasts,omitempty"`
}

// Options are the flags of the operation.
type Options struct {
	Message                string   `json:"message,omitempty"`
	Parallel               int32    `json:"parallel,omitempty"`
	LogLevel               int32    `json:"logLevel,omitempty"`
	Targets                []string `json:"targets,omitempty"`
	TargetDependents       bool     `json:"targetDependents,omitempty"`
	Replace                []string `json:"replace,omitempty"`
	Refresh                bool     `json:"refresh,omitempty"`
	ExpectNoChanges        bool     `json:"expectNoChanges,omitempty"`
	ExpectNoRefreshChanges bool     `json:"expectNoRefreshChanges,omitempty"`
	ContinueOnError        bool     `json:"continueOnError,omitempty"`
	RunProgram             bool     `json:"runProgram,omitempty"`
	Remove                 bool     `json:"remove,omitempty"`
	PolicyPacks            []string `json:"policyPacks,omitempty"`
}

// ConfigItem is one configuration value. A later item wins over an earlier one.
type ConfigItem struct {
	Key string `json:"key"`
	// Field is the path of the Stack's field that gives the value. Messages quote it.
	Field string `json:"field"`
	Value []byte `json:"value,omitempty"`
	// FromEnv or FromFile, if set, names the variable or the file in the container from which to read the value.
	FromEnv  string `json:"fromEnv,omitempty"`
	FromFile string `json:"fromFile,omitempty"`
	JSON     bool   `json:"json,omitempty"`
	Path     bool   `json:"path,omitempty"`
	Secret   bool   `json:"secret,omitempty"`
	// Absent says that the item has no Value, because its Secret or ConfigMap, or the key in it, has gone. A destroy then uses the value in
	// the retained files.
	Absent bool `json:"absent,omitempty"`
}

// Target is the entry of status.states that a run works on, even if the spec now names another state. The destroy of a deleted or expired
// Stack has a Target, and so does a StackOperation on a Stack that is deleted or whose source is unavailable.
type Target struct {
	State v1.State `json:"state"`
	// Runtime is the project's runtime, such as nodejs. It is used if the state has no retained files.
	Runtime string `json:"runtime,omitempty"`
	// BackendAdded says that the Stack had no spec.backend when this state was taken over from another operator, and has one now. The run
	// ignores spec.backend, since the state is not there.
	BackendAdded bool `json:"backendAdded,omitempty"`
	// Retained is the state's packed RetainedFiles, if it has any.
	Retained []byte `json:"retained,omitempty"`
}

// Source tells the fetch container where the project is. Only that container sees it, since it
// holds git credentials. With nothing set, the image or an init container supplies the project.
type Source struct {
	Header
	Git      *Git      `json:"git,omitempty"`
	Artifact *Artifact `json:"artifact,omitempty"`
	// Project is the content of a Pulumi.yaml that is the whole project.
	Project []byte `json:"project,omitempty"`
	// Local is a directory of the pulumi container that already holds the project, so that nothing is fetched.
	Local string `json:"local,omitempty"`
	// WorkingTree is an archive of a person's own files. They are laid over Git, or else are the whole source.
	WorkingTree []byte `json:"workingTree,omitempty"`
	// Dir is the project's directory within Git, Artifact or WorkingTree.
	Dir string `json:"dir,omitempty"`
	// Gone tells a run with a Target to use the retained files and fetch nothing, because its source is no longer available or is not
	// needed.
	Gone bool `json:"gone,omitempty"`
	// Shared says that the pod's containers may run as different users, so that the fetched files have to be opened up to other users.
	Shared bool `json:"shared,omitempty"`
}

// Credentials returns the passwords, tokens and keys with which the source is fetched, including those in its URL. Some of the returned
// strings may be empty.
func (s *Source) Credentials() (values []string) {
	switch {
	case s.Git != nil:
		_, values = SplitURL(s.Git.URL)
		return append(values, s.Git.Auth.Password, s.Git.Auth.Token, s.Git.Auth.SSHPrivateKey, s.Git.Auth.AppPrivateKey)
	case s.Artifact != nil:
		_, values = SplitURL(s.Artifact.URL)
	}
	return values
}

// Git is a commit of a repository.
type Git struct {
	URL     string  `json:"url"`
	Commit  string  `json:"commit"`
	Ref     string  `json:"ref,omitempty"`
	Shallow bool    `json:"shallow,omitempty"`
	Auth    GitAuth `json:"auth"`
	// Base is the base branch of a pull request whose author is not trusted. Auth is used only for the URLs that this branch has too.
	Base string `json:"base,omitempty"`
}

// GitAuth holds credentials for a repository.
type GitAuth struct {
	SSHPrivateKey string `json:"sshPrivateKey,omitempty"`
	// KnownHosts is the content of a known_hosts file.
	KnownHosts string `json:"knownHosts,omitempty"`
	// OperatorKnownHosts is the content of the operator's --known-hosts.
	OperatorKnownHosts string `json:"operatorKnownHosts,omitempty"`

	Username string `json:"username,omitempty"`
	// Password is the password of Username. If SSHPrivateKey is set, it is the key's passphrase instead, and is never sent anywhere.
	Password          string `json:"password,omitempty"`
	Token             string `json:"token,omitempty"`
	AppID             string `json:"appID,omitempty"`
	AppInstallationID string `json:"appInstallationID,omitempty"`
	AppPrivateKey     string `json:"appPrivateKey,omitempty"`
}

// Artifact is a tar.gz to download.
type Artifact struct {
	URL      string `json:"url"`
	Digest   string `json:"digest"`
	MaxBytes int64  `json:"maxBytes"`
}
