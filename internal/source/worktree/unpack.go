package worktree

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Unpack applies an archive that Changes.Pack has made to a directory, which it creates if need be.
// It changes nothing outside the directory, whatever paths the archive has and wherever a symbolic link leads.
func Unpack(packed []byte, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	inflated, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return fmt.Errorf("the files that were sent cannot be read: %w", err)
	}
	archive := tar.NewReader(inflated)
	for left := int64(MaxBytes); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("the files that were sent cannot be read: %w", err)
		}
		if entry.Size > left {
			return fmt.Errorf("the files that were sent take more than %s", DescribeSize(MaxBytes))
		}
		left -= max(entry.Size, 0)
		if err := applyEntry(root, entry, archive); err != nil {
			return fmt.Errorf("the file %q that was sent cannot be unpacked: %w", entry.Name, err)
		}
	}
}

func applyEntry(root *os.Root, entry *tar.Header, content io.Reader) error {
	if !filepath.IsLocal(entry.Name) {
		return errors.New("its path leads out of the source")
	}
	// A file that is replaced is removed first, so that nothing is written through a symbolic link in its place.
	if err := root.RemoveAll(entry.Name); err != nil {
		return err
	}
	if entry.Typeflag == typeDeleted {
		removeEmptyParents(root, entry.Name)
		return nil
	}
	if err := root.MkdirAll(path.Dir(entry.Name), 0o777); err != nil {
		return err
	}
	switch entry.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(entry.Linkname, entry.Name)
	case tar.TypeReg:
		data, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return root.WriteFile(entry.Name, data, gitPermissions(fs.FileMode(entry.Mode)))
	}
	return errors.New("it is neither a file nor a symbolic link")
}

// removeEmptyParents leaves no empty directory behind, just as a checkout has none.
func removeEmptyParents(root *os.Root, name string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if err := root.Remove(dir); err != nil {
			return // The directory has other files.
		}
	}
}
