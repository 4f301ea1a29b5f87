package depcache

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/stackjob/stackjob/internal/runner/files"
)

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// touch sets a file's time to now, which delays its eviction. It reports whether the file exists.
func touch(path string) bool {
	now := time.Now()
	return os.Chtimes(path, now, now) == nil
}

// findUpwards looks for the named files in a directory, and then in each directory above it up to top.
// It returns the first directory that has any of the files, with the names that it found there.
// If no directory has any, it returns the starting directory and no names.
func findUpwards(from, top string, names []string) (dir string, found []string) {
	for dir = from; ; dir = filepath.Dir(dir) {
		found = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !files.Exists(filepath.Join(dir, name)) })
		if len(found) > 0 {
			return dir, found
		}
		if dir == top || filepath.Dir(dir) == "/" {
			return from, nil
		}
	}
}

const copyBufferBytes = 256 << 10

// copyBuffers saves allocating a buffer for each of the many small files in a node_modules.
var copyBuffers = sync.Pool{New: func() any { return new([copyBufferBytes]byte) }}

// createFile writes a new file. It takes only the executable bits from mode.
func createFile(path string, mode os.FileMode, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666|mode&0o111)
	if err != nil {
		return err
	}
	buffer := copyBuffers.Get().(*[copyBufferBytes]byte)
	defer copyBuffers.Put(buffer)
	// The wrapper hides the file's ReadFrom method, which io.CopyBuffer would call, and which allocates a buffer of its own.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer[:])
	return errors.Join(err, file.Close())
}
