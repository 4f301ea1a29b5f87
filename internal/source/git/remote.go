// Package git resolves refs, polls remotes and checks out commits, without a git binary.
//
// The operator calls it on behalf of Stacks from any namespace, so it authenticates only with the credentials in a Remote: it consults
// no SSH agent, ~/.ssh, netrc or git configuration, and opens no local repository.
package git

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"github.com/stackjob/stackjob/internal/bom"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Auth holds the credentials for a remote. An SSH URL uses the private key. An HTTP URL uses the first of these that is set: the token,
// the GitHub App, the user name with its password, and the userinfo of the URL.
type Auth protocol.GitAuth

// String keeps credentials out of logs.
func (Auth) String() string { return redacted }

// tidy removes what editors and `echo` add to a value on its way into a Secret, such as a byte-order mark or a final line break.
func (a Auth) tidy() Auth {
	return Auth{
		SSHPrivateKey:      tidyText(a.SSHPrivateKey),
		KnownHosts:         tidyText(a.KnownHosts),
		OperatorKnownHosts: a.OperatorKnownHosts,
		Username:           tidyText(a.Username),
		Password:           strings.TrimRight(a.Password, "\r\n"), // Spaces may be part of a password.
		Token:              tidyText(a.Token),
		AppID:              tidyText(a.AppID),
		AppInstallationID:  tidyText(a.AppInstallationID),
		AppPrivateKey:      tidyText(a.AppPrivateKey),
	}
}

func tidyText(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(string(bom.Decode([]byte(text))), "\r\n", "\n"))
}

// Remote is a repository and the credential for it.
type Remote struct {
	URL  string
	Auth Auth
}

// String returns the URL without credentials.
func (r Remote) String() string { return Redact(r.URL) }

// endpoint is a Remote that has been parsed and tidied, with the network over which to reach it.
type endpoint struct {
	address
	auth    Auth
	network egress.Network
	// knownHostsFiles names files with further known hosts, in addition to those in auth.
	knownHostsFiles []string
}

func (r Remote) endpoint(network egress.Network) (endpoint, error) {
	addr, err := parseAddress(r.URL)
	return endpoint{address: addr, auth: r.Auth.tidy(), network: network}, err
}

// maxListingBytes caps a ref listing, which is held in memory. It is enough for over half a million refs.
const maxListingBytes = 64 << 20

// session is one conversation with git-upload-pack: a ref listing, then at most one pack.
type session interface {
	// list must be called first. An empty repository is an empty listing.
	list(ctx context.Context) (*packp.AdvRefs, error)
	upload(ctx context.Context, req *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	// end tells the server that nothing more is wanted.
	end()
	// explain turns an error of the other methods, or of reading the pack, into one that is fit to show.
	explain(ctx context.Context, err error) error
}

// withSession opens a session, lists the server's refs, and calls use while the session is still open.
func (e endpoint) withSession(ctx context.Context, use func(context.Context, session, *packp.AdvRefs) error) error {
	// A session's connection is closed by cancelling its context.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	open := openHTTP
	if e.isSSH() {
		open = openSSH
	}
	s, err := open(ctx, e)
	if err != nil {
		return err
	}
	defer s.end()
	refs, err := s.list(ctx)
	if err == nil {
		err = use(ctx, s, refs)
	}
	if err != nil {
		return s.explain(ctx, err)
	}
	return nil
}

// capped is a reader that fails once more than left bytes are read. io.LimitReader would end as if the input were complete.
type capped struct {
	io.ReadCloser
	left int64
}

func (c *capped) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.left -= int64(n)
	if c.left < 0 {
		return 0, errors.New("the server's answer is too large")
	}
	return n, err
}
