package depcache

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/files"
)

// A preview runs code that nobody has reviewed, so its pod can only read the cache. It unpacks archives as any run does. A directory that
// a tool insists on writing to is mirrored in the pod, with a link to each file.

// linkPlugins fills a directory in the pod with the complete plugins that are on the volume, and then with those of the image.
func (c *Cache) linkPlugins(into, imagePluginsDir string) error {
	if err := os.MkdirAll(into, 0o700); err != nil {
		return err
	}
	for _, from := range []string{c.path(pluginsDir), imagePluginsDir} {
		entries, _ := os.ReadDir(from) // Neither directory need exist.
		for _, entry := range entries {
			plugin, linked := filepath.Join(from, entry.Name()), filepath.Join(into, entry.Name())
			if !isDir(plugin) || files.Exists(plugin+".partial") || files.Exists(linked) {
				continue
			}
			// Pulumi ignores a plugin whose directory is a link, so only the entries in it are links.
			if err := files.Mirror(plugin, linked, 1); err != nil {
				return err
			}
		}
	}
	return nil
}

// mirror returns a directory in the pod that can be written, and has links to the files of a directory on the volume.
func (c *Cache) mirror(name string) (string, error) {
	const depth = 3 // the deepest cache of compiled code has its files in the third level
	mirrored := filepath.Join(c.config.PrivateDir, "mirrors", name)
	return mirrored, files.Mirror(c.path(name), mirrored, depth)
}

// borrowGoCaches returns the variables with which the go command reads the volume's compiled packages and, if they are all that the
// program needs, its modules.
func (i *Installation) borrowGoCaches() environ.Variables {
	borrowed := environ.Variables{}
	if i.hasAllModules() {
		borrowed["GOMODCACHE"] = i.cache.path(goModulesDir)
	}
	compiled, err := i.cache.mirror(goBuildDir)
	// The go command fails if it cannot write the time of its last cleanup to this file.
	if errors.Join(err, os.RemoveAll(filepath.Join(compiled, "trim.txt"))) == nil {
		borrowed["GOCACHE"] = compiled
	}
	return borrowed
}

// hasAllModules reports whether a Go program with the same go.mod and go.sum has been installed, whatever its imports were.
func (i *Installation) hasAllModules() bool {
	markers, _ := filepath.Glob(i.cache.path(installsDir, i.key+"-*"+doneSuffix)) // Glob fails only on a malformed pattern.
	return i.site.Runtime.Name() == goRuntime && len(markers) > 0
}
