// Package files has the operations on files that several parts of the runner need and that package os lacks.
package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Exists reports whether a path leads to a file or a directory.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Writable reports whether a directory can be written, or could be created.
func Writable(dir string) bool {
	err := unix.Access(dir, unix.W_OK|unix.X_OK)
	if errors.Is(err, syscall.ENOENT) && filepath.IsAbs(dir) {
		return Writable(filepath.Dir(dir))
	}
	return err == nil
}

// RemoveTree is os.RemoveAll, but also removes read-only directories, such as those of Go's module cache.
func RemoveTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o770) // If this fails, the removal below reports the directory.
		}
		return nil
	})
	return os.RemoveAll(root)
}

// Mirror creates a writable directory with the same entries as a directory that may be read-only.
// Read-only subdirectories are mirrored in turn, down to the given depth. Every other entry becomes a symbolic link,
// so that a mounted credential is never copied, and is still current after the kubelet has renewed it.
func Mirror(from, to string, depth int) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(from) // A directory that this user cannot read gets an empty mirror.
	for _, entry := range entries {
		original := filepath.Join(from, entry.Name())
		mirrored := filepath.Join(to, entry.Name())
		var err error
		switch {
		case entry.IsDir() && depth > 1 && !Writable(original):
			err = Mirror(original, mirrored, depth-1)
		case entry.Name() == "credentials.json" && filepath.Base(from) == ".pulumi":
			// The Pulumi CLI rewrites this file at each login, so a link to a read-only original would not do.
			content, _ := os.ReadFile(original)
			err = os.WriteFile(mirrored, content, 0o600)
		default:
			err = os.Symlink(original, mirrored)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
