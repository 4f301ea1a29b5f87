package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"golang.org/x/crypto/ssh"
)

const maxStderrBytes = 4 << 10

// denial matches how git and the hosting services say, over SSH, that a repository is missing or off limits.
var denial = regexp.MustCompile(`(?i)not found|not be found|not exist|not appear to be|denied|not authorized|permission`)

// sshSession talks to git-upload-pack over SSH. go-git's own SSH transport is not used, because it reads ~/.ssh/config,
// and cannot be cancelled while a server stalls in the handshake.
type sshSession struct {
	addr   address
	stdin  io.WriteCloser
	stdout io.ReadCloser
	// stderr delivers the start of the command's error output, once the command has closed that output.
	stderr <-chan string
}

func openSSH(ctx context.Context, e endpoint) (session, error) {
	client, err := dialSSH(ctx, e)
	if err != nil {
		return nil, err
	}
	s, err := startUploadPack(client, e.address)
	if err != nil {
		return nil, outage(ctx, e.address, err)
	}
	return s, nil
}

// dialSSH returns a connection that lasts as long as the context.
func dialSSH(ctx context.Context, e endpoint) (*ssh.Client, error) {
	config, err := sshConfig(e)
	if err != nil {
		return nil, err
	}
	conn, err := e.network.Dial(ctx, "tcp", e.hostPort())
	if err != nil {
		return nil, outage(ctx, e.address, err)
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	client, channels, requests, err := ssh.NewClientConn(conn, e.hostPort(), config)
	if err != nil {
		return nil, explainHandshake(ctx, e.address, err)
	}
	return ssh.NewClient(client, channels, requests), nil
}

func sshConfig(e endpoint) (*ssh.ClientConfig, error) {
	if e.auth.SSHPrivateKey == "" {
		return nil, invalidf("%s is reached over SSH: give an SSH private key, or use an HTTPS URL", e.address)
	}
	signer, err := parseSSHKey(e.auth)
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: e.sshUser(), Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}}
	return config, verifyHost(config, e)
}

func parseSSHKey(a Auth) (ssh.Signer, error) {
	key := []byte(a.SSHPrivateKey + "\n")
	signer, err := ssh.ParsePrivateKey(key)
	if err == nil {
		return signer, nil
	}
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); !encrypted {
		return nil, invalidf("the SSH private key is not in OpenSSH, PKCS#1 or unencrypted PKCS#8 form")
	}
	if signer, err = ssh.ParsePrivateKeyWithPassphrase(key, []byte(a.Password)); err != nil {
		return nil, invalidf("the SSH private key is encrypted, and its password is missing or wrong")
	}
	return signer, nil
}

func explainHandshake(ctx context.Context, addr address, err error) error {
	if hostKey, ok := errors.AsType[hostKeyError](err); ok {
		return hostKey
	}
	// The library has no type for this error.
	if strings.Contains(err.Error(), "unable to authenticate") {
		return fmt.Errorf("%s refused the SSH key: check that its public half may read the repository", addr)
	}
	return outage(ctx, addr, err)
}

func startUploadPack(client *ssh.Client, addr address) (*sshSession, error) {
	command, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	stderr, errErr := command.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return nil, err
	}
	said := make(chan string, 1)
	go func() {
		// An error is ignored here, because a broken connection also makes the reading of stdout fail.
		text, _ := io.ReadAll(io.LimitReader(stderr, maxStderrBytes))
		said <- string(text)
		_, _ = io.Copy(io.Discard, stderr)
	}()
	s := &sshSession{addr: addr, stdin: stdin, stdout: io.NopCloser(stdout), stderr: said}
	return s, command.Start("git-upload-pack " + addr.sshArgument())
}

// sshArgument is the repository's path, quoted for the server's shell.
func (a address) sshArgument() string {
	path := a.path
	if strings.HasPrefix(path, "/~") {
		// In ssh://host/~user/repo, git takes the path to be relative to that user's home.
		path = path[1:]
	}
	return "'" + strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`).Replace(path) + "'"
}

func (s *sshSession) list(ctx context.Context) (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	err := refs.Decode(&capped{ReadCloser: s.stdout, left: maxListingBytes})
	switch {
	case err == nil, errors.Is(err, packp.ErrEmptyAdvRefs):
		return refs, nil
	case errors.Is(err, packp.ErrEmptyInput):
		// The command has ended without listing anything, so its standard error says why.
		select {
		case said := <-s.stderr:
			if said != "" {
				return nil, &pktline.ErrorLine{Text: said}
			}
		case <-ctx.Done():
		}
		return nil, io.ErrUnexpectedEOF
	default:
		return nil, err
	}
}

func (s *sshSession) upload(_ context.Context, req *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if err := req.UploadRequest.Encode(s.stdin); err != nil {
		return nil, err
	}
	if err := pktline.NewEncoder(s.stdin).EncodeString("done\n"); err != nil {
		return nil, err
	}
	resp := packp.NewUploadPackResponse(req)
	return resp, resp.Decode(s.stdout)
}

// end sends git's flush packet. Without it, the server would log a broken connection for each poll.
// The write fails if the command has exited already, which does no harm.
func (s *sshSession) end() { _, _ = s.stdin.Write(pktline.FlushPkt) }

func (s *sshSession) explain(ctx context.Context, err error) error {
	if said, ok := errors.AsType[*pktline.ErrorLine](err); ok && denial.MatchString(said.Text) {
		return fmt.Errorf("%s said %q: check the URL, and that the SSH key may read the repository",
			s.addr, quote(said.Text))
	}
	return outage(ctx, s.addr, err)
}
