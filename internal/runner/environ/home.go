package environ

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"github.com/stackjob/stackjob/internal/runner/files"
)

// homeMirrorDepth is how many levels of the home directory files.Mirror recreates. It is deep enough to make ~/.pulumi/plugins/NAME a
// real directory, because Pulumi ignores a plugin whose directory is a symbolic link.
const homeMirrorDepth = 4

// PasswdHome returns the user's home directory according to /etc/passwd. For a user who is not listed there,
// Go returns the value that HOME had when the process began.
func PasswdHome() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.HomeDir
}

// MakeHome makes sure that HOME, PULUMI_HOME and TMPDIR can be written, even if the root file system is read-only or the image
// does not know the pod's user. A directory that cannot be written is replaced with one under privateDir.
func (env Variables) MakeHome(privateDir, passwdHome string) error {
	// The CLI writes the user's name into its lock, and fails without one.
	env["USER"] = env.Or("USER", "pulumi")
	if env["PULUMI_HOME"] == "" && env.prefersPasswdHome(passwdHome) {
		env["PULUMI_HOME"] = filepath.Join(passwdHome, ".pulumi")
	}
	if err := env.makeWritableHome(privateDir); err != nil {
		return fmt.Errorf("making a home that can be written: %w", err)
	}
	if err := env.makeWritablePulumiHome(privateDir); err != nil {
		return fmt.Errorf("making a home for Pulumi that can be written: %w", err)
	}
	if files.Writable(env.Or("TMPDIR", "/tmp")) {
		return nil
	}
	env["TMPDIR"] = filepath.Join(privateDir, "tmp")
	return os.MkdirAll(env["TMPDIR"], 0o700)
}

// prefersPasswdHome reports whether to use the .pulumi under the home directory from /etc/passwd, where the CLI looks by default.
// On OpenShift, /etc/passwd names another home than the image's. So if $HOME has a .pulumi and the other home has none, $HOME wins.
func (env Variables) prefersPasswdHome(passwdHome string) bool {
	if passwdHome == "" {
		return false
	}
	dir := filepath.Join(passwdHome, ".pulumi")
	return files.Exists(dir) || (files.Writable(dir) && !files.Exists(env.PulumiHome()))
}

func (env Variables) makeWritableHome(privateDir string) error {
	original := env["HOME"]
	if files.Writable(original) {
		return nil
	}
	if original == "/" {
		// A container runtime gives this home to a user that the image does not know. It has nothing worth mirroring.
		original = ""
	}
	env["HOME"] = filepath.Join(privateDir, "home")
	return files.Mirror(original, env["HOME"], homeMirrorDepth)
}

func (env Variables) makeWritablePulumiHome(privateDir string) error {
	original := env.PulumiHome()
	if files.Writable(original) {
		env["PULUMI_HOME"] = original
		return nil
	}
	env["PULUMI_HOME"] = filepath.Join(privateDir, "pulumi")
	return files.Mirror(original, env["PULUMI_HOME"], homeMirrorDepth-1)
}
