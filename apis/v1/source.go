package v1

// GitSource is a project in a git repository.
type GitSource struct {
	// URL of a git repository: https, http, ssh or the scp form.
	ProjectRepo string `json:"projectRepo,omitempty"`
	// A branch or tag to follow, by its short or full name.
	Branch string `json:"branch,omitempty"`
	// A full commit id. Any other value is looked up as a ref, which is not polled for new commits.
	Commit string `json:"commit,omitempty"`
	// The project's directory in the repository.
	RepoDir string `json:"repoDir,omitempty"`
	// Fetch the commit without its history.
	Shallow bool `json:"shallow,omitempty"`
	// Globs, from the root of the repository. A new commit starts a run only if it changes a file that matches.
	Paths []string `json:"paths,omitempty"`
	// Credentials for the repository.
	GitAuth *GitAuth `json:"gitAuth,omitempty"`
	// A Secret with `sshPrivateKey` (and `password`, `knownHosts`), `accessToken`, or `username`
	// and `password`. gitAuth wins over it.
	GitAuthSecret string `json:"gitAuthSecret,omitempty"`
}

// GitAuth holds credentials for git. The first of these that is set is used: sshAuth,
// accessToken, githubApp, basicAuth.
type GitAuth struct {
	// An SSH key.
	SSHAuth *SSHAuth `json:"sshAuth,omitempty"`
	// A token. It is sent as the password of the user `git`, or of the user `x-token-auth` on bitbucket.org.
	AccessToken *ResourceRef `json:"accessToken,omitempty"`
	// An installation of a GitHub App.
	GitHubApp *GitHubApp `json:"githubApp,omitempty"`
	// A user name and password.
	BasicAuth *BasicAuth `json:"basicAuth,omitempty"`
}

// SSHAuth is an SSH key, and the hosts to trust.
type SSHAuth struct {
	// The private key.
	SSHPrivateKey ResourceRef `json:"sshPrivateKey"`
	// The key's passphrase.
	Password *ResourceRef `json:"password,omitempty"`
	// The server's keys, as in a known_hosts file. May be a Literal. The public forges, and the hosts in the operator's
	// --known-hosts, are known without it. Any other server is refused.
	KnownHosts *ResourceRef `json:"knownHosts,omitempty"`
}

// GitHubApp is an installation of a GitHub App.
type GitHubApp struct {
	// The App's id.
	AppID ResourceRef `json:"appID"`
	// The installation's id.
	InstallationID ResourceRef `json:"installationID"`
	// The App's private key, in PEM.
	PrivateKey ResourceRef `json:"privateKey"`
}

// BasicAuth is a user name and password.
type BasicAuth struct {
	// The user name.
	UserName ResourceRef `json:"userName"`
	// The password.
	Password ResourceRef `json:"password"`
}

// FluxSource is a project in the artifact of a Flux source.
type FluxSource struct {
	// Any object in this namespace that has `status.artifact`.
	SourceRef FluxSourceReference `json:"sourceRef"`
	// The project's directory in the artifact.
	Dir string `json:"dir,omitempty"`
}

// FluxSourceReference names a Flux source.
type FluxSourceReference struct {
	// Such as `source.toolkit.fluxcd.io/v1`.
	APIVersion string `json:"apiVersion"`
	// Such as `GitRepository`.
	Kind string `json:"kind"`
	// Name of the source.
	Name string `json:"name"`
}

// WorkingTree is a person's own files. They are laid over the commit of a git source. Without a git source, they are the whole source.
type WorkingTree struct {
	// The Secret that has the files.
	SecretName string `json:"secretName"`
	// The project's directory among the files, if there is no git source.
	Dir string `json:"dir,omitempty"`
}

// ProgramReference names a Program.
type ProgramReference struct {
	// Name of the Program.
	Name string `json:"name"`
}
