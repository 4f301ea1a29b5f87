package depcache

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/stackjob/stackjob/internal/runner/files"
)

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// use reports whether a file is on the volume. It also sets the file's times to now, which delays its eviction.
func (c *Cache) use(path string) bool {
	now := time.Now()
	return os.Chtimes(path, now, now) == nil || (c.config.ReadOnly && files.Exists(path))
}

// writableDir returns a directory on the volume, which it creates if need be. On a volume that is read-only it returns a mirror.
func (c *Cache) writableDir(name string) (string, error) {
	if c.config.ReadOnly {
		return c.mirror(name)
	}
	dir, now := c.path(name), time.Now()
	if err := os.MkdirAll(dir, 0o775); err != nil {
		return "", err
	}
	return dir, os.Chtimes(dir, now, now)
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
