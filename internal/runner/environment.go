package runner

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/depcache"
	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/mask"
)

// maxSecretFileBytes is the most that a Secret can hold. A larger file cannot come from a Secret, so it is not masked.
const maxSecretFileBytes = 1 << 20

// prepareEnvironment completes the variables that the CLI gets: it adds those of the env file, makes sure that the home directories can
// be written, and points the package managers at the cache. It sets them all in the runner's own process too, and has the run mask the
// secrets that the pod was given. cache is nil if the Stack has no spec.cache.
func (w *workspace) prepareEnvironment(cache *depcache.Cache) error {
	learnSecrets(w.request, w.env, w.secrets)

	// The user's init containers can leave variables for Pulumi in this file.
	envFile := w.env.Or("PULUMI_ENV", w.root.path(protocol.EnvFile))
	fromFile, err := environ.FromFile(envFile)
	if err != nil {
		return err
	}
	for name, value := range fromFile {
		w.env[name] = value
		if environ.LooksSecret(name) {
			w.secrets.Add(value)
		}
	}

	// A token that was saved with an editor or with echo ends in a line break, which is not allowed in an HTTP header.
	if token, isSet := w.env[envAccessToken]; isSet {
		w.env[envAccessToken] = strings.TrimSpace(token)
	}
	if err := w.env.MakeHome(w.root.path(protocol.PrivateDir), environ.PasswdHome()); err != nil {
		return err
	}
	// Without an install, the program may need the modules that the image has.
	if !w.request.SkipInstall {
		w.env.MakeGoPath(w.root.path(protocol.PrivateDir))
	}
	if cache != nil {
		if err := cache.Redirect(w.env); err != nil {
			return err
		}
	}
	if err := w.exportEnv(w.env); err != nil {
		// The error names the env file, since only a variable from that file can be invalid, for example with a NUL in it.
		return fmt.Errorf("%s: %w", envFile, err)
	}
	return nil
}

// learnSecrets makes the run mask the secret values that the pod was given.
func learnSecrets(request *protocol.Request, env environ.Variables, secrets *mask.Set) {
	for _, name := range request.SecretEnv {
		secrets.Add(env[name])
	}
	for _, item := range request.Config {
		if item.Secret {
			secrets.Add(string(item.Value))
		}
	}
	_, credentials := protocol.SplitURL(request.SecretsProvider)
	secrets.Add(credentials...)
	for _, mount := range request.SecretPaths {
		learnSecretFiles(mount, secrets)
	}
}

// learnSecretFiles makes the run mask the content of each file under a mount.
// It ignores errors, because the program runs as the same user and cannot print a file that the runner cannot read.
func learnSecretFiles(mount string, secrets *mask.Set) {
	_ = filepath.WalkDir(mount, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // The function's comment says why.
		}
		if info, err := entry.Info(); err == nil && info.Size() <= maxSecretFileBytes {
			content, _ := os.ReadFile(path)
			secrets.Add(string(content))
		}
		return nil
	})
}
