// Package depcache keeps Pulumi's plugins, the package managers' downloads and a program's installed packages on the volume
// of spec.cache, so that the next run need not fetch them again. Runs of several Stacks may use one volume at the same time.
//
// A run calls Open, Redirect, then Find and Installation.Install for its program, and Close at its end.
// What differs between package managers is in the table in languages.go.
package depcache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/files"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// These are the directories on the volume, in addition to those for downloads.
// The cache never touches any other path, because a user may keep a file backend on the same volume.
const (
	pluginsDir = "plugins"
	// installsDir has archives of installed packages and compiled code. The name of each entry begins with the key of its install.
	installsDir = "installs"
	locksDir    = "locks"
	// trashDir is where evicted directories are moved before they are removed.
	trashDir = "trash"
	// stagingPattern matches the directories into which plugins are copied, before they are renamed into pluginsDir.
	stagingPattern = "staging-*"
)

// Config is what Open needs.
type Config struct {
	// VolumeDir is where the volume is mounted.
	VolumeDir string
	// PrivateDir is a directory that no other pod uses.
	PrivateDir string
	// SourceDir is the root of the source. The search for a program's lockfile stops there.
	SourceDir string
	// OSReleaseFile is the image's /etc/os-release.
	OSReleaseFile string
	// Image is the container's image, and Revision is the revision of the source.
	Image, Revision string
	// LimitBytes is the size to which Close shrinks the cache. Zero chooses a default.
	LimitBytes int64
	// EvictionPatience is how long a run waits for the eviction of another. Zero chooses a default.
	EvictionPatience time.Duration
	// ReadOnly says that the pod cannot write to the volume, and sees only the directories that PreviewDirs names.
	ReadOnly    bool
	PreviewDirs []string
	Log         *runlog.Log
}

// Cache is one run's use of the volume.
type Cache struct {
	config Config
	log    *runlog.Log
	// sharedLocks are held until Close, and keep other runs from evicting what this run uses.
	sharedLocks []*os.File
	// inPlace has the keys of the installs whose packages this run has installed or unpacked.
	inPlace map[string]bool
}

// Open begins a run's use of the cache. It waits while another run is evicting plugins or downloads.
func Open(ctx context.Context, config Config) *Cache {
	c := &Cache{config: config, log: config.Log, inPlace: map[string]bool{}}
	c.protectFromEviction(ctx, runsLock)
	return c
}

// Close ends a run's use of the cache, and shrinks the cache to its limit. Eviction is left until now, because the run has reported its
// result by then, so the time that eviction takes does not delay the result.
func (c *Cache) Close(ctx context.Context) {
	for _, lock := range c.sharedLocks {
		_ = lock.Close() // Nothing was written, so an error loses nothing.
	}
	if c.config.ReadOnly {
		return
	}
	if err := c.shrink(ctx); err != nil && ctx.Err() == nil {
		c.log.Say("the cache could not be held to its size limit: %v", err)
	}
	// The kubelet would make a missing directory for a preview's pod, as root, and this user might then be unable to write to it.
	for _, dir := range c.config.PreviewDirs {
		_ = os.MkdirAll(c.path(dir), 0o775)
	}
}

// Redirect changes the variables so that Pulumi keeps its plugins on the volume, and the package managers their downloads.
// A variable that the pod or the image has set for a package manager is left alone.
func (c *Cache) Redirect(env environ.Variables) error {
	c.redirectDownloads(env)
	return c.redirectPlugins(env)
}

func (c *Cache) redirectDownloads(env environ.Variables) {
	// Poetry keeps virtualenvs in its cache directory, and names each after the project's path. That path is the same in every pod, so
	// on the volume different programs would share one virtualenv. They are kept in the pod instead.
	setDefault(env, "POETRY_VIRTUALENVS_PATH", filepath.Join(c.config.PrivateDir, "virtualenvs"))

	// If the image has a package manager or a Python in one of these directories, that directory stays in use,
	// because the pod may have no way to download the program again.
	userCache := env.Or("XDG_CACHE_HOME", filepath.Join(env["HOME"], ".cache"))
	userData := env.Or("XDG_DATA_HOME", filepath.Join(env["HOME"], ".local", "share"))
	for variable, dir := range map[string]string{
		"COREPACK_HOME":         filepath.Join(userCache, "node", "corepack"),
		"UV_PYTHON_INSTALL_DIR": filepath.Join(userData, "uv", "python"),
	} {
		if files.Exists(dir) {
			setDefault(env, variable, dir)
		}
	}

	if c.config.ReadOnly {
		return
	}
	for variable, dir := range downloadDirs() {
		setDefault(env, variable, c.path(dir))
	}
}

func setDefault(env environ.Variables, name, value string) {
	if !isSet(env, name) {
		env[name] = value
	}
}

// isSet also counts the name in capitals, since npm and pnpm read both forms.
func isSet(env environ.Variables, name string) bool {
	return env[name] != "" || env[strings.ToUpper(name)] != ""
}

// redirectPlugins sets PULUMI_HOME to a directory in the pod whose plugins directory is a link to the volume, and copies the image's
// plugins to the volume. The rest of Pulumi's home must stay off the volume, because it contains credentials and other Stacks can read
// the volume.
func (c *Cache) redirectPlugins(env environ.Variables) error {
	imageHome := env.PulumiHome()
	imagePlugins := filepath.Join(imageHome, pluginsDir)
	home := filepath.Join(c.config.PrivateDir, "pulumi-home")
	plugins := filepath.Join(home, pluginsDir)
	if err := errors.Join(files.Mirror(imageHome, home, 2), os.RemoveAll(plugins)); err != nil {
		return err
	}
	env["PULUMI_HOME"] = home
	if c.config.ReadOnly {
		return c.linkPlugins(plugins, imagePlugins)
	}
	if err := os.MkdirAll(c.path(pluginsDir), 0o775); err != nil {
		return fmt.Errorf("spec.cache: the pod's user cannot write to the volume: %w", err)
	}
	if err := os.Symlink(c.path(pluginsDir), plugins); err != nil {
		return err
	}
	return c.copyImagePlugins(imagePlugins)
}

// path returns a path on the volume.
func (c *Cache) path(names ...string) string {
	return filepath.Join(c.config.VolumeDir, filepath.Join(names...))
}
