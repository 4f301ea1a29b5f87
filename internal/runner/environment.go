package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/joho/godotenv"

	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	envBackend = "PULUMI_BACKEND_URL"
	// maxSecretFile is the size of a Secret. A larger file under such a mount is not from one.
	maxSecretFile = 1 << 20
)

// Nothing says which lines of the env file are secret, so their names have to.
var secretName = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|key`)

// prepareEnvironment completes the environment that the CLI inherits, and learns its secrets.
func (r *run) prepareEnvironment() error {
	for _, name := range r.request.SecretEnv {
		r.secrets.Add(os.Getenv(name))
	}
	for _, item := range r.request.Config {
		if item.Secret {
			r.secrets.Add(string(item.Value))
		}
	}
	_, credentials := protocol.SplitURL(r.request.SecretsProvider)
	r.secrets.Add(credentials...)
	for _, path := range r.request.SecretPaths {
		r.learnSecretFiles(path)
	}
	if err := r.loadEnvFile(); err != nil {
		return err
	}
	// A token that was saved with an editor or with echo ends in a line break, and HTTP refuses that.
	if token, set := os.LookupEnv("PULUMI_ACCESS_TOKEN"); set {
		if err := os.Setenv("PULUMI_ACCESS_TOKEN", strings.TrimSpace(token)); err != nil {
			return err
		}
	}
	if err := ensureUser(); err != nil {
		return err
	}
	if r.request.Cache {
		return useCache(protocol.CacheDir, filepath.Join(protocol.PrivateDir, "pulumi-home"))
	}
	return nil
}

func (r *run) learnSecretFiles(root string) {
	// What the runner cannot read, the program cannot print.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // see above
		}
		if info, err := entry.Info(); err == nil && info.Size() <= maxSecretFile {
			content, _ := os.ReadFile(path)
			r.secrets.Add(string(content))
		}
		return nil
	})
}

// loadEnvFile takes in the variables that the pod's other containers left for Pulumi.
func (r *run) loadEnvFile() error {
	path := cmp.Or(os.Getenv("PULUMI_ENV"), protocol.EnvFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	variables, err := godotenv.UnmarshalBytes(plainText(content))
	if err != nil { // its text quotes the file
		return fmt.Errorf("%s is not in dotenv syntax: each line should be NAME=value", path)
	}
	for name, value := range variables {
		if secretName.MatchString(name) {
			r.secrets.Add(value)
		}
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("%s: the variable %q cannot be set: %w", path, name, err)
		}
	}
	return nil
}

// ensureUser lets the CLI work under a user that the image does not know. It cannot take a lock
// without a name and a home.
func ensureUser() error {
	if os.Getenv("USER") == "" {
		if err := os.Setenv("USER", "pulumi"); err != nil {
			return err
		}
	}
	const writable = 2
	if home := os.Getenv("HOME"); home != "" && (syscall.Access(home, writable) == nil || exists(filepath.Join(home, ".pulumi"))) {
		return nil
	}
	home := filepath.Join(protocol.PrivateDir, "home")
	return errors.Join(os.MkdirAll(home, 0o700), os.Setenv("HOME", home))
}

func pulumiHome() string {
	return cmp.Or(os.Getenv("PULUMI_HOME"), filepath.Join(os.Getenv("HOME"), ".pulumi"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
