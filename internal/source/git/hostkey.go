package git

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// ErrHostKey means that an SSH server has shown a key that is not in the known hosts.
var ErrHostKey = errors.New("unknown SSH host key")

// hostKeyError is an ErrHostKey with a message of its own.
// It has its own type so that explainHandshake can find it inside the SSH library's error.
type hostKeyError struct{ error }

func (hostKeyError) Unwrap() error { return ErrHostKey }

// plainAlgorithms are the types of host key to ask for, the best first. By default the library would prefer a certificate,
// and the error about an unknown host could then not offer a line for known_hosts.
var plainAlgorithms = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
	ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
}

// verifyHost sets how config checks the server's identity.
func verifyHost(config *ssh.ClientConfig, e endpoint) error {
	known, err := e.knownHosts()
	if err != nil {
		return err
	}
	// A server has keys of several types, and shows the first type that the client asks for. So the types of the known keys come first.
	config.HostKeyAlgorithms = known.HostKeyAlgorithms(e.hostPort())
	for _, algorithm := range plainAlgorithms {
		if !slices.Contains(config.HostKeyAlgorithms, algorithm) {
			config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, algorithm)
		}
	}
	check := known.HostKeyCallback()
	config.HostKeyCallback = func(hostPort string, remote net.Addr, key ssh.PublicKey) error {
		if err := check(hostPort, remote, key); err != nil {
			return hostKeyError{explainHostKey(knownhosts.Normalize(hostPort), key, err)}
		}
		return nil
	}
	return nil
}

// explainHostKey offers a line for known_hosts only if the host has no known key at all.
// If the host has a known key, a different key may be the sign of an attack, and the message must not make it easy to accept.
func explainHostKey(host string, key ssh.PublicKey, refusal error) error {
	shown := key.Type() + " " + ssh.FingerprintSHA256(key)
	if _, revoked := errors.AsType[*knownhosts.RevokedError](refusal); revoked {
		return fmt.Errorf("the SSH host %s has shown the key %s, which the known hosts have revoked", host, shown)
	}
	mismatch, isKey := errors.AsType[*knownhosts.KeyError](refusal)
	switch {
	case !isKey:
		return fmt.Errorf("the SSH host %s has shown a certificate that the known hosts do not vouch for: %s",
			host, quote(refusal.Error()))
	case len(mismatch.Want) > 0:
		return fmt.Errorf("the key of the SSH host %s has changed, or this is an impostor: the known hosts do not vouch for %s. "+
			"Ask the server's owner, and replace the host's line only if the change is genuine", host, shown)
	}
	return fmt.Errorf("the SSH host %s is not in the known hosts. It has shown the key %s. If the server's owner confirms that "+
		"fingerprint, add this line to the Stack's knownHosts or to the operator's --known-hosts: %s",
		host, shown, knownhosts.Line([]string{host}, key))
}
