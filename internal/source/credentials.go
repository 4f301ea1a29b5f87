package source

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/bom"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/refs"
)

// credentials says in which Secret, and under which key, each part of a git credential is.
type credentials struct {
	sshKey, username, password, token, appID, installationID, appKey refs.Ref
	hosts                                                            knownHosts
	// whole is set for spec.gitAuthSecret, which names a whole Secret. The Secret's keys decide what kind of credential it is.
	whole refs.Ref
}

// knownHosts says where a known_hosts file is. Unlike a credential, it may also be written into the Stack, since it is not secret.
type knownHosts struct {
	secret  refs.Ref
	literal string
}

func knownHostsOf(path *field.Path, ref *v1.ResourceRef, namespace string) (knownHosts, *field.Error) {
	if ref == nil {
		return knownHosts{}, nil
	}
	if problem := refs.Validate(path, *ref, namespace); problem != nil {
		return knownHosts{}, problem
	}
	if ref.Type == v1.RefLiteral {
		return knownHosts{literal: ref.Literal.Value}, nil
	}
	return knownHosts{secret: refs.ToSecret(path, ref.Secret.Name, ref.Secret.Key)}, nil
}

func (c credentials) refs() []refs.Ref {
	var all []refs.Ref
	parts := []refs.Ref{c.whole, c.sshKey, c.hosts.secret, c.username, c.password, c.token, c.appID, c.installationID, c.appKey}
	for _, ref := range parts {
		if ref.Name != "" {
			ref.Dispensable = true
			all = append(all, ref)
		}
	}
	return all
}

// Auth reads the repository's credential from the Secrets that Spec.Refs lists.
func (g *Git) Auth(objects refs.Objects) (protocol.GitAuth, error) {
	c := g.auth
	if err := objects.Check(c.refs()); err != nil {
		return protocol.GitAuth{}, err
	}
	if c.whole.Name != "" {
		return authFromSecret(c.whole, objects[c.whole.Need].Data)
	}
	text := func(ref refs.Ref) string {
		value, _ := objects.Value(ref)
		return string(bom.Decode(value))
	}
	hosts := c.hosts.literal
	if hosts == "" {
		hosts = text(c.hosts.secret)
	}
	return protocol.GitAuth{
		SSHPrivateKey:     text(c.sshKey),
		KnownHosts:        hosts,
		Username:          text(c.username),
		Password:          text(c.password),
		Token:             text(c.token),
		AppID:             text(c.appID),
		AppInstallationID: text(c.installationID),
		AppPrivateKey:     text(c.appKey),
	}, nil
}

func authFromSecret(ref refs.Ref, data map[string][]byte) (protocol.GitAuth, error) {
	text := func(key string) string { return string(bom.Decode(data[key])) }
	switch {
	case text("sshPrivateKey") != "":
		hosts := text("knownHosts")
		if hosts == "" {
			hosts = text("known_hosts")
		}
		return protocol.GitAuth{SSHPrivateKey: text("sshPrivateKey"), Password: text("password"), KnownHosts: hosts}, nil
	case text("accessToken") != "":
		return protocol.GitAuth{Token: text("accessToken")}, nil
	case text("username") != "" && text("password") != "":
		return protocol.GitAuth{Username: text("username"), Password: text("password")}, nil
	case text("username") != "":
		return protocol.GitAuth{},
			fmt.Errorf("%s: the Secret %q needs the key sshPrivateKey, accessToken, or both username and password", ref.Field, ref.Name)
	}
	// A Secret without any of these keys is not an error. A public repository needs no credential, and a private one will ask for it.
	return protocol.GitAuth{}, nil
}

// stackCredentials reads spec.gitAuth, or else spec.gitAuthSecret. It returns the first problem that it finds.
func stackCredentials(spec *field.Path, stack *v1.Stack) (c credentials, problem *field.Error) {
	auth, path := stack.Spec.GitAuth, spec.Child("gitAuth")
	secret := func(path *field.Path, ref *v1.ResourceRef) refs.Ref {
		if ref == nil {
			return refs.Ref{}
		}
		err := refs.Validate(path, *ref, stack.Namespace)
		if err == nil && ref.Type == v1.RefLiteral {
			err = field.Invalid(path.Child("type"), ref.Type, "a git credential must come from a Secret")
		}
		if err != nil {
			problem = cmp.Or(problem, err)
			return refs.Ref{}
		}
		return refs.ToSecret(path, ref.Secret.Name, ref.Secret.Key)
	}

	switch {
	case auth == nil && stack.Spec.GitAuthSecret == "":
	case auth == nil, *auth == v1.GitAuth{} && stack.Spec.GitAuthSecret != "":
		c.whole = refs.ToSecret(spec.Child("gitAuthSecret"), stack.Spec.GitAuthSecret, "")
		problem = refs.ValidateName(spec.Child("gitAuthSecret"), stack.Spec.GitAuthSecret)
	case auth.SSHAuth != nil:
		path = path.Child("sshAuth")
		c.sshKey = secret(path.Child("sshPrivateKey"), &auth.SSHAuth.SSHPrivateKey)
		c.password = secret(path.Child("password"), auth.SSHAuth.Password)
		var hostsProblem *field.Error
		c.hosts, hostsProblem = knownHostsOf(path.Child("knownHosts"), auth.SSHAuth.KnownHosts, stack.Namespace)
		problem = cmp.Or(problem, hostsProblem)
	case auth.AccessToken != nil:
		c.token = secret(path.Child("accessToken"), auth.AccessToken)
	case auth.GitHubApp != nil:
		path = path.Child("githubApp")
		c.appID = secret(path.Child("appID"), &auth.GitHubApp.AppID)
		c.installationID = secret(path.Child("installationID"), &auth.GitHubApp.InstallationID)
		c.appKey = secret(path.Child("privateKey"), &auth.GitHubApp.PrivateKey)
	case auth.BasicAuth != nil:
		c.username = secret(path.Child("basicAuth", "userName"), &auth.BasicAuth.UserName)
		c.password = secret(path.Child("basicAuth", "password"), &auth.BasicAuth.Password)
	default:
		problem = field.Required(path, "set one of sshAuth, accessToken, githubApp and basicAuth")
	}
	return c, problem
}

// templateCredentials reads the git credential of spec.workspaceTemplate. It returns the first problem that it finds.
func templateCredentials(path *field.Path, auth *v1.WorkspaceGitAuth, namespace string) (c credentials, problem *field.Error) {
	c.hosts, problem = knownHostsOf(path.Child("knownHosts"), auth.KnownHosts, namespace)
	secret := func(path *field.Path, selector *corev1.SecretKeySelector) refs.Ref {
		if selector == nil {
			return refs.Ref{}
		}
		if problem == nil {
			problem = refs.ValidateName(path.Child("name"), selector.Name)
		}
		return refs.ToSecret(path, selector.Name, selector.Key)
	}
	c.sshKey = secret(path.Child("sshPrivateKey"), auth.SSHPrivateKey)
	c.token = secret(path.Child("token"), auth.Token)
	c.username = secret(path.Child("username"), auth.Username)
	c.password = secret(path.Child("password"), auth.Password)
	if app := auth.GitHubApp; app != nil {
		path = path.Child("githubApp")
		c.appID = secret(path.Child("appID"), app.AppID)
		c.installationID = secret(path.Child("installationID"), app.InstallationID)
		c.appKey = secret(path.Child("privateKey"), app.PrivateKey)
	}
	return c, problem
}
