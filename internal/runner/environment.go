package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/joho/godotenv"

	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	envBackend = "PULUMI_BACKEND_URL"
	// maxSecretFile is the size of a Secret. A larger file under such a mount is not from one.
	maxSecretFile = 1 << 20
)

// environment holds variables by name. The runner works on such a value, and not on its process's variables.
type environment map[string]string

func processEnvironment() environment {
	env := environment{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

// exportToProcess is for the libraries that read the process's variables: the search for `pulumi`
// reads PATH, and the Kubernetes client that mends Helm releases passes them all to its credential plugins.
func exportToProcess(env environment) error {
	for name, value := range env {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("the variable %q cannot be set: %w", name, err)
		}
	}
	return nil
}

// secretName picks the secret lines of the env file by their names, since nothing else marks them.
var secretName = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|key`)

// prepareEnvironment completes the environment that the CLI gets, and learns its secrets.
func (w *workspace) prepareEnvironment() error {
	for _, name := range w.request.SecretEnv {
		w.secrets.Add(w.env[name])
	}
	for _, item := range w.request.Config {
		if item.Secret {
			w.secrets.Add(string(item.Value))
		}
	}
	_, credentials := protocol.SplitURL(w.request.SecretsProvider)
	w.secrets.Add(credentials...)
	for _, path := range w.request.SecretPaths {
		w.learnSecretFiles(path)
	}
	envFile := cmp.Or(w.env["PULUMI_ENV"], w.path(protocol.EnvFile))
	if err := w.loadEnvFile(envFile); err != nil {
		return err
	}
	// A token that was saved with an editor or with echo ends in a line break, and HTTP refuses that.
	if token, set := w.env["PULUMI_ACCESS_TOKEN"]; set {
		w.env["PULUMI_ACCESS_TOKEN"] = strings.TrimSpace(token)
	}
	if err := w.env.makeHome(w.path(protocol.PrivateDir), listedHome()); err != nil {
		return err
	}
	if w.request.Cache {
		if err := w.env.useCache(w.path(protocol.CacheDir), w.path(protocol.PrivateDir)); err != nil {
			return err
		}
	}
	if err := w.export(w.env); err != nil { // only the env file can hold a variable that a process cannot
		return fmt.Errorf("%s: %w", envFile, err)
	}
	return nil
}

func (w *workspace) learnSecretFiles(root string) {
	// Errors are ignored, because the program cannot print a file that the runner cannot read.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // see above
		}
		if info, err := entry.Info(); err == nil && info.Size() <= maxSecretFile {
			content, _ := os.ReadFile(path)
			w.secrets.Add(string(content))
		}
		return nil
	})
}

// loadEnvFile takes in the variables that the pod's other containers left for Pulumi.
func (w *workspace) loadEnvFile(path string) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	variables, err := godotenv.UnmarshalBytes(plainText(content))
	if err != nil { // the error's text quotes the file, which may hold secrets
		return fmt.Errorf("%s is not in dotenv syntax: each line should be NAME=value", path)
	}
	for name, value := range variables {
		if secretName.MatchString(name) {
			w.secrets.Add(value)
		}
		w.env[name] = value
	}
	return nil
}

func (env environment) pulumiHome() string {
	return cmp.Or(env["PULUMI_HOME"], filepath.Join(env["HOME"], ".pulumi"))
}

// login is the backend of the CLI's last login, if there was one.
func (env environment) login() string {
	var credentials struct {
		Current string `json:"current"`
	}
	content, _ := os.ReadFile(filepath.Join(cmp.Or(env["PULUMI_CREDENTIALS_PATH"], env.pulumiHome()), "credentials.json"))
	_ = json.Unmarshal(content, &credentials) // the CLI reports a file that it cannot read
	return credentials.Current
}
