package depcache

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackjob/stackjob/internal/runner/files"
)

const (
	defaultLimit = 10 << 30
	// fitsFile records that a run has measured the cache and found it within its limit. The file contains that limit.
	// While the file is there, runs skip the measuring, which has to walk the whole volume.
	fitsFile = locksDir + "/fits"
	// measureInterval is how long fitsFile is trusted, since the cache also grows a little without a new install.
	measureInterval = time.Hour
)

// item is what is evicted in one piece: a plugin, all downloads of one package manager, or an entry of installsDir.
type item struct {
	// name is the item's path on the volume.
	name string
	// lock is the lock that runs hold while they may use the item.
	lock     string
	size     int64
	lastUsed time.Time
}

// shrink evicts the least recently used items until the cache is within its limit.
func (c *Cache) shrink(ctx context.Context) error {
	limit := c.limit()
	if c.knownToFit(limit) {
		return nil
	}
	// fitsFile is written before the cache is measured. If another run adds an install in the meantime, that run removes the file,
	// and the cache is measured again later.
	c.forgetSize()
	_ = os.WriteFile(c.path(fitsFile), strconv.AppendInt(nil, limit, 10), 0o664) // A full volume must still be shrunk.

	excess, err := c.evictDownTo(ctx, limit)
	if err == nil && excess > 0 {
		c.log.Say("the cache stays %d MiB over its limit while other runs use it", excess>>20)
	}
	if err != nil || excess > 0 {
		c.forgetSize()
	}
	return errors.Join(err, c.emptyTrash())
}

// evictDownTo evicts items until the cache is within the limit, but skips those that other runs are using.
// It returns by how many bytes the cache still exceeds the limit.
func (c *Cache) evictDownTo(ctx context.Context, limit int64) (excess int64, err error) {
	items, total := c.listItems(ctx)
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	for _, candidate := range items {
		if total <= limit {
			break
		}
		err := c.evict(candidate)
		if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return 0, err
		}
		c.log.Say("evicted %s (%d MiB) from the cache, whose limit is %d MiB", candidate.name, candidate.size>>20, limit>>20)
		total -= candidate.size
	}
	return total - limit, nil
}

// limit is never more than four fifths of the volume, or the volume would be full before anything is evicted.
func (c *Cache) limit() int64 {
	limit := cmp.Or(c.config.LimitBytes, defaultLimit)
	var volume unix.Statfs_t
	if err := unix.Statfs(c.path(), &volume); err != nil || volume.Blocks == 0 {
		return limit
	}
	return min(limit, int64(volume.Blocks/5*4*uint64(volume.Bsize)))
}

// knownToFit reports whether a recent run has found the cache to be within this limit, or within a smaller one.
func (c *Cache) knownToFit(limit int64) bool {
	info, err := os.Stat(c.path(fitsFile))
	if err != nil || time.Since(info.ModTime()) >= measureInterval {
		return false
	}
	content, _ := os.ReadFile(c.path(fitsFile)) // If the file has just been removed, the empty content does not parse.
	fitted, err := strconv.ParseInt(string(content), 10, 64)
	return err == nil && fitted <= limit
}

// forgetSize removes fitsFile, so that the cache is measured again when the next run closes it.
func (c *Cache) forgetSize() {
	_ = os.Remove(c.path(fitsFile)) // The file need not be there.
}

// listItems returns what the cache has on the volume, least recently used first.
func (c *Cache) listItems(ctx context.Context) (items []item, totalSize int64) {
	patterns := slices.Compact(slices.Sorted(maps.Values(downloadDirs())))
	patterns = append(patterns, stagingPattern, pluginsDir+"/*", installsDir+"/*")
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(c.path()), pattern) // Glob fails only on a malformed pattern.
		for _, name := range names {
			found := item{name: name, lock: runsLock}
			if filepath.Dir(name) == installsDir {
				found.lock = installLock(filepath.Base(name))
			} else if !isRealDir(c.path(name)) || isEmptyDir(c.path(name)) {
				// Plain files are not evicted. Pulumi puts a .partial file beside a plugin that is half downloaded,
				// and without that file the plugin would look complete.
				continue
			}
			found.size, found.lastUsed = measure(ctx, c.path(name))
			items = append(items, found)
			totalSize += found.size
		}
	}
	slices.SortFunc(items, func(a, b item) int { return a.lastUsed.Compare(b.lastUsed) })
	return items, totalSize
}

// isRealDir is false for a symbolic link to a directory.
func isRealDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func isEmptyDir(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}

// measure returns the disk space that a file or a directory takes, and when any file in it was last written or read.
func measure(ctx context.Context, root string) (size int64, lastUsed time.Time) {
	// Errors are ignored, because other runs add and remove files during the walk.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil && unix.Lstat(path, &stat) == nil {
			size += max(stat.Size, stat.Blocks*512)
			times := []time.Time{lastUsed, time.Unix(stat.Mtim.Unix())}
			// A directory's access time is ignored, because this walk itself reads the directory.
			if !entry.IsDir() {
				times = append(times, time.Unix(stat.Atim.Unix()))
			}
			lastUsed = slices.MaxFunc(times, time.Time.Compare)
		}
		return ctx.Err()
	})
	return size, lastUsed
}

// evict takes an item out of the cache. The error is EWOULDBLOCK if another run may be using the item. A directory is renamed into the
// trash, so that a run which is killed while it evicts does not leave half a directory for other runs to use.
func (c *Cache) evict(victim item) error {
	lock, err := c.tryLock(victim.lock, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer unlock(lock)
	// Any program may have needed a plugin or a download, so every program has to run its install again.
	if victim.lock == runsLock {
		if err := c.removeDoneFiles(); err != nil {
			return err
		}
	}
	path := c.path(victim.name)
	// A file is removed directly, which also works on a volume that is too full to create the trash directory.
	if !isRealDir(path) {
		return os.RemoveAll(path)
	}
	if err := os.MkdirAll(c.path(trashDir), 0o775); err != nil {
		return err
	}
	return os.Rename(path, c.path(trashDir, rand.Text()))
}

func (c *Cache) removeDoneFiles() error {
	paths, _ := filepath.Glob(c.path(installsDir, "*"+doneSuffix)) // Glob fails only on a malformed pattern.
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cache) emptyTrash() (err error) {
	paths, _ := filepath.Glob(c.path(trashDir, "*")) // Glob fails only on a malformed pattern.
	for _, path := range paths {
		err = errors.Join(err, files.RemoveTree(path))
	}
	return err
}
