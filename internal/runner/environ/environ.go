// Package environ builds the environment variables that the Pulumi CLI and the user's program get.
package environ

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/joho/godotenv"

	"github.com/stackjob/stackjob/internal/bom"
)

// Variables holds environment variables by name. Changing the map does not change the environment of the runner's process.
type Variables map[string]string

// FromProcess returns a copy of this process's variables.
func FromProcess() Variables {
	env := Variables{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

// FromFile reads a file in dotenv syntax. A file that does not exist has no variables.
func FromFile(path string) (Variables, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	env, err := godotenv.UnmarshalBytes(bom.Decode(content))
	if err != nil {
		// The library's error is left out, because it quotes the file, which may hold secrets.
		return nil, fmt.Errorf("%s is not in dotenv syntax: each line should be NAME=value", path)
	}
	return env, nil
}

// ExportToProcess sets the variables in this process, for the libraries that read them there. For example, the search for
// `pulumi` reads PATH, and the Kubernetes client that repairs Helm releases passes every variable to its credential plugins.
func ExportToProcess(env Variables) error {
	for name, value := range env {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("the variable %q cannot be set: %w", name, err)
		}
	}
	return nil
}

var secretName = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|key`)

// LooksSecret guesses from a variable's name whether its value is a secret.
func LooksSecret(name string) bool { return secretName.MatchString(name) }

// Or returns the value of a variable, or the fallback if the variable is unset or empty.
func (env Variables) Or(name, fallback string) string {
	if value := env[name]; value != "" {
		return value
	}
	return fallback
}

// IsTrue reports whether a variable has a value such as "true" or "1".
func (env Variables) IsTrue(name string) bool {
	isTrue, _ := strconv.ParseBool(env[name]) // A value that is not a boolean counts as false.
	return isTrue
}

// PulumiHome is the directory in which the CLI keeps its plugins and its login.
func (env Variables) PulumiHome() string {
	return env.Or("PULUMI_HOME", filepath.Join(env["HOME"], ".pulumi"))
}

// LoggedInBackend returns the URL of the last `pulumi login`, or "" if there was none.
func (env Variables) LoggedInBackend() string {
	dir := env.Or("PULUMI_CREDENTIALS_PATH", env.PulumiHome())
	var credentials struct {
		Current string `json:"current"`
	}
	// Errors are ignored, because the CLI reads the same file later and reports what is wrong with it.
	content, _ := os.ReadFile(filepath.Join(dir, "credentials.json"))
	_ = json.Unmarshal(content, &credentials)
	return credentials.Current
}
