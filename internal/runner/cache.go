package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// downloadDirs says where each package manager keeps its downloads on the cache volume.
var downloadDirs = map[string]string{
	"npm_config_cache": "npm", "YARN_CACHE_FOLDER": "yarn", "BUN_INSTALL_CACHE_DIR": "bun", "COREPACK_HOME": "corepack",
	// pnpm reads the first up to version 10, and the second since.
	"npm_config_store_dir": "pnpm", "pnpm_config_store_dir": "pnpm",
	"PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv", "POETRY_CACHE_DIR": "poetry",
	"GOMODCACHE": "go-mod", "GOCACHE": "go-build", "NUGET_PACKAGES": "nuget",
}

// The cache volume's other directories. Whatever else is on the volume is not the runner's.
const (
	pluginsDir  = "plugins"
	installsDir = "installs"
	locksDir    = "locks"
	trashDir    = "trash"
	// stagingDirs are plugins on their way from the image.
	stagingDirs = "staging-*"
)

// useCache points Pulumi's plugins and the package managers at the cache volume. The rest of
// Pulumi's home stays in the pod, because it holds credentials and other Stacks share the volume.
func (env environment) useCache(cache, private string) error {
	// Poetry names a virtualenv after the project's path, which is the same in every pod, and keeps it among its downloads.
	env.setDefault("POETRY_VIRTUALENVS_PATH", filepath.Join(private, "virtualenvs"))
	// An image that has its package manager in Corepack's home may have no way to download it.
	if own := filepath.Join(cmp.Or(env["XDG_CACHE_HOME"], filepath.Join(env["HOME"], ".cache")), "node", "corepack"); exists(own) {
		env.setDefault("COREPACK_HOME", own)
	}
	for name, dir := range downloadDirs {
		env.setDefault(name, filepath.Join(cache, dir))
	}
	plugins, imageHome, home := filepath.Join(cache, pluginsDir), env.pulumiHome(), filepath.Join(private, "pulumi-home")
	if err := os.MkdirAll(plugins, 0o775); err != nil {
		return fmt.Errorf("spec.cache.claimName: the pod's user cannot write to the volume: %w", err)
	}
	link := filepath.Join(home, pluginsDir)
	if err := errors.Join(mirror(imageHome, home, 2), os.RemoveAll(link), os.Symlink(plugins, link)); err != nil {
		return err
	}
	env["PULUMI_HOME"] = home
	return seedPlugins(filepath.Join(imageHome, pluginsDir), plugins)
}

// setDefault sets a variable that the pod has not. npm and pnpm also read theirs in capitals.
func (env environment) setDefault(name, value string) {
	if env[name] == "" && env[strings.ToUpper(name)] == "" {
		env[name] = value
	}
}

// seedPlugins copies the image's plugins into the cache, since Pulumi looks only there. Each plugin
// appears whole or not at all, even if another run copies it at the same time.
func seedPlugins(from, to string) error {
	entries, _ := os.ReadDir(from) // an image need not have any
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		if info, err := os.Stat(source); err != nil || !info.IsDir() || exists(target) {
			continue
		}
		staging, err := os.MkdirTemp(filepath.Dir(to), stagingDirs)
		if err != nil {
			return err
		}
		staged := filepath.Join(staging, "plugin")
		if err = copyOutOfImage(source, staged); err == nil {
			err = os.Rename(staged, target)
		}
		if err := errors.Join(err, os.RemoveAll(staging)); err != nil && !exists(target) {
			return fmt.Errorf("copying the plugin %s to the cache: %w", entry.Name(), err)
		}
	}
	return nil
}

// copyOutOfImage copies a tree. It follows the links that a mirror is made of, which lead nowhere in another image.
func copyOutOfImage(from, to string) error {
	if link, err := os.Readlink(from); err == nil && (!filepath.IsAbs(link) || filepath.Base(link) != filepath.Base(from)) {
		return os.Symlink(link, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return createFile(to, info.Mode(), source)
	}
	names, err := source.Readdirnames(0)
	err = errors.Join(err, os.Mkdir(to, 0o775))
	for _, name := range names {
		if err == nil {
			err = copyOutOfImage(filepath.Join(from, name), filepath.Join(to, name))
		}
	}
	return err
}

const copyBytes = 256 << 10
