package depcache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/stackjob/stackjob/internal/runner/files"
)

// copyImagePlugins copies the image's plugins to the volume, since Pulumi looks for plugins in one directory only.
func (c *Cache) copyImagePlugins(imagePluginsDir string) error {
	entries, _ := os.ReadDir(imagePluginsDir) // An image need not have any plugins.
	for _, entry := range entries {
		inImage := filepath.Join(imagePluginsDir, entry.Name())
		onVolume := c.path(pluginsDir, entry.Name())
		if !isDir(inImage) || files.Exists(onVolume) {
			continue
		}
		// The copy may fail because another run has just copied the same plugin, which is as good as a success.
		if err := c.copyIntoPlace(inImage, onVolume); err != nil && !files.Exists(onVolume) {
			return fmt.Errorf("copying the plugin %s to the cache: %w", entry.Name(), err)
		}
	}
	return nil
}

// copyIntoPlace copies a file or a directory into a staging directory and then renames it, so that no run ever sees half of it.
func (c *Cache) copyIntoPlace(from, to string) error {
	staging, err := os.MkdirTemp(c.path(), stagingPattern)
	if err != nil {
		return err
	}
	staged := filepath.Join(staging, "copy")
	err = copyTree(from, staged)
	if err == nil {
		err = os.Rename(staged, to)
	}
	return errors.Join(err, os.RemoveAll(staging))
}

// copyTree copies a file or a directory. Symbolic links stay links, unless files.Mirror has made them.
// Such a link points into this image and would be broken in a pod with another image, so what it points to is copied.
func copyTree(from, to string) error {
	if link, err := os.Readlink(from); err == nil {
		madeByMirror := filepath.IsAbs(link) && filepath.Base(link) == filepath.Base(from)
		if !madeByMirror {
			return os.Symlink(link, to)
		}
	}
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return createFile(to, info.Mode(), original)
	}

	names, err := original.Readdirnames(0)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o775); err != nil {
		return err
	}
	for _, name := range names {
		if err := copyTree(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}
