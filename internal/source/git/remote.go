// Package git resolves refs, polls remotes and checks out commits, without a git binary.
//
// The operator calls it on behalf of Stacks from any namespace, so it authenticates only with what a Remote
// holds: it consults no SSH agent, ~/.ssh, netrc or git configuration, and opens no local repository.
package git

import (
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// Auth holds the credentials for a remote. An SSH URL uses the private key. An HTTP URL uses the first that is
// set of token, GitHub App and user name with password, and failing those the userinfo of the URL.
type Auth protocol.GitAuth

// String keeps credentials out of logs.
func (Auth) String() string { return redacted }

// tidy undoes what editors and `echo` do to a value on its way into a Secret.
func (a Auth) tidy() Auth {
	return Auth{
		SSHPrivateKey:     tidyText(a.SSHPrivateKey),
		KnownHosts:        tidyText(a.KnownHosts),
		Username:          tidyText(a.Username),
		Password:          strings.TrimRight(a.Password, "\r\n"), // spaces may be part of it
		Token:             tidyText(a.Token),
		AppID:             tidyText(a.AppID),
		AppInstallationID: tidyText(a.AppInstallationID),
		AppPrivateKey:     tidyText(a.AppPrivateKey),
	}
}

func (a Auth) isApp() bool {
	return a.AppID != "" || a.AppInstallationID != "" || a.AppPrivateKey != ""
}

func tidyText(s string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(s, "\ufeff"), "\r\n", "\n"))
}

// Remote is a repository and the way in.
type Remote struct {
	URL  string
	Auth Auth
}

// String returns the URL without credentials.
func (r Remote) String() string { return Redact(r.URL) }

// HostKeyUnchecked reports whether the remote is reached over SSH with no known hosts to verify it against.
func (r Remote) HostKeyUnchecked() bool {
	addr, err := parseAddress(r.URL)
	return err == nil && addr.isSSH() && r.Auth.tidy().KnownHosts == ""
}

// endpoint is a Remote that has been parsed and tidied.
type endpoint struct {
	address
	auth             Auth
	systemKnownHosts bool
}

func (r Remote) endpoint() (endpoint, error) {
	addr, err := parseAddress(r.URL)
	return endpoint{address: addr, auth: r.Auth.tidy()}, err
}
