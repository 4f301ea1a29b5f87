package runner

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// removeTree also removes the directories that Go's module cache makes read-only.
func removeTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o770) // the removal reports what this could not change
		}
		return nil
	})
	return os.RemoveAll(root)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// touch notes the use of a file, and reports whether it is there.
func touch(path string) bool {
	now := time.Now()
	return os.Chtimes(path, now, now) == nil
}

// copyBuffers spares each of a tree's many small files a buffer of its own.
var copyBuffers = sync.Pool{New: func() any { return new([copyBytes]byte) }}

// createFile writes a new file. Of the mode it keeps who may execute it.
func createFile(path string, mode os.FileMode, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666|mode&0o111)
	if err != nil {
		return err
	}
	buffer := copyBuffers.Get().(*[copyBytes]byte)
	defer copyBuffers.Put(buffer)
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer[:]) // a bare file would take over, with a new buffer
	return errors.Join(err, file.Close())
}
