package git

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"

	"github.com/stackjob/stackjob/internal/bom"
)

// forgeHosts has the SSH host keys of the public forges, which are trusted for every Stack.
//
//go:embed forges.known_hosts
var forgeHosts string

// ValidateKnownHosts refuses a text in which no line can be used. If some lines can be used, the bad lines are ignored,
// as OpenSSH does.
func ValidateKnownHosts(text string) error {
	_, err := parseKnownHosts(text)
	return err
}

// knownHosts joins the known hosts of the Stack, of the operator, of the public forges and of the pod.
// A key is trusted if any of those lists has it, and none has revoked it.
func (e endpoint) knownHosts() (*knownhosts.HostKeyDB, error) {
	// The Stack's list is checked by itself first. Once it is joined with the others, its bad lines would just be ignored.
	if err := ValidateKnownHosts(e.auth.KnownHosts); err != nil {
		return nil, err
	}
	lists := []string{e.auth.KnownHosts, e.auth.OperatorKnownHosts, forgeHosts}
	for _, name := range e.knownHostsFiles {
		content, err := os.ReadFile(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, invalidf("cannot use the system's known hosts: %v", err)
		}
		lists = append(lists, string(bom.Decode(content)))
	}
	return parseKnownHosts(strings.Join(lists, "\n"))
}

// parseKnownHosts parses a text in the format of known_hosts. It writes the text to a temporary file,
// because the library reads only files.
func parseKnownHosts(text string) (*knownhosts.HostKeyDB, error) {
	file, err := os.CreateTemp("", "known_hosts")
	if err != nil {
		return nil, fmt.Errorf("reading known hosts needs a writable %s: %w", os.TempDir(), errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(tidyKnownHosts(text))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("cannot stage the known hosts: %w", err)
	}
	known, err := knownhosts.NewDB(file.Name())
	if err != nil {
		// The library's message is left out, because it quotes the text, and someone may have put a private key there by mistake.
		return nil, invalidf("the known hosts do not parse: give lines as ssh-keyscan prints them")
	}
	return known, nil
}

// tidyKnownHosts writes each line as the library wants it: with plain spaces, and with host names in lower case.
func tidyKnownHosts(text string) string {
	var tidy strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "\n")) {
		// If several files were joined, any line may begin with a byte-order mark.
		fields := strings.Fields(string(bom.Decode([]byte(line))))
		// The hosts are the first field, unless the line begins with a marker such as @revoked.
		hosts := 0
		if len(fields) > 0 && strings.HasPrefix(fields[0], "@") {
			hosts = 1
		}
		// A hashed host name begins with | and is in base64, so its case must stay.
		if len(fields) > hosts && !strings.HasPrefix(fields[hosts], "|") {
			fields[hosts] = strings.ToLower(fields[hosts])
		}
		tidy.WriteString(strings.Join(fields, " ") + "\n")
	}
	return tidy.String()
}

// systemKnownHostsFiles names the known_hosts files of the fetch container. A pod template can mount such a file.
func systemKnownHostsFiles() []string {
	if files := filepath.SplitList(os.Getenv("SSH_KNOWN_HOSTS")); len(files) > 0 {
		return files
	}
	files := []string{"/etc/ssh/ssh_known_hosts"}
	if home, err := os.UserHomeDir(); err == nil {
		files = append(files, filepath.Join(home, ".ssh", "known_hosts"))
	}
	// A file that cannot be seen is skipped, because the pod's user may have no access to the image's home directory.
	return slices.DeleteFunc(files, func(name string) bool {
		_, err := os.Stat(name)
		return err != nil
	})
}
