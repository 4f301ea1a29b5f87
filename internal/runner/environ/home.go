package environ

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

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

// MakeHome makes sure that HOME, PULUMI_HOME, TMPDIR and the XDG directories can be written, even if the root file system is read-only or
// the image does not know the pod's user. A variable whose directory cannot be written is pointed at a new one under privateDir, which
// links to the entries of the original. It also gives USER a value if it has none. passwdHome is the result of PasswdHome.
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
	if err := env.makeWritableUserDirs(privateDir); err != nil {
		return fmt.Errorf("making XDG directories that can be written: %w", err)
	}
	if files.Writable(env.Or("TMPDIR", "/tmp")) {
		return nil
	}
	env["TMPDIR"] = filepath.Join(privateDir, "tmp")
	return os.MkdirAll(env["TMPDIR"], 0o700)
}

// userDirs has the variables that Pulumi's own images may point into their home, each with the part of its directory that a run needs.
// Of the caches that is only Corepack's, which has package managers. The go command and uv fail on a cache with read-only files.
var userDirs = map[string]string{"XDG_CACHE_HOME": "node", "XDG_CONFIG_HOME": ".", "XDG_DATA_HOME": "."}

func (env Variables) makeWritableUserDirs(privateDir string) error {
	for name, needed := range userDirs {
		original := env[name]
		if original == "" || files.Writable(original) {
			continue
		}
		env[name] = filepath.Join(privateDir, strings.ToLower(name))
		if err := files.Mirror(filepath.Join(original, needed), filepath.Join(env[name], needed), homeMirrorDepth-1); err != nil {
			return err
		}
	}
	return nil
}

// MakeGoPath points GOPATH at a new directory under privateDir, if the go command could not download modules into the image's.
func (env Variables) MakeGoPath(privateDir string) {
	if paths := filepath.SplitList(env["GOPATH"]); len(paths) > 0 && !files.Writable(filepath.Join(paths[0], "pkg", "mod")) {
		env["GOPATH"] = filepath.Join(privateDir, "go")
	}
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
