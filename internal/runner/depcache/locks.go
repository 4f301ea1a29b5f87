package depcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// The locks are flock(2) locks on files of the volume, so the kernel releases those of a run that is killed.
const (
	// downloadLock lets only one install download at a time, since not every package manager locks its own cache.
	downloadLock = "install.lock"
	// runsLock is held in shared mode by every run. Evicting plugins or downloads takes it in exclusive mode.
	runsLock = locksDir + "/runs"
)

// installLock names the lock that a run holds in shared mode while it uses the entries of installsDir with this key.
// A lock file can never be removed safely, so only four digits of the key go into the name, which bounds the number of files.
// If two keys share a lock, the only harm is that an eviction is delayed.
func installLock(key string) string { return filepath.Join(locksDir, key[:min(len(key), 4)]) }

// tryLock takes a lock, which is held until the returned file is closed. The error is EWOULDBLOCK if another run holds the lock.
func (c *Cache) tryLock(name string, mode int) (*os.File, error) {
	file, err := c.openLockFile(c.path(name))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), mode|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (c *Cache) openLockFile(path string) (*os.File, error) {
	if c.config.ReadOnly {
		return os.Open(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o775); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o664)
	if err != nil {
		return nil, err
	}
	// Pods of other users in the volume's group must be able to lock too, whatever this pod's umask is.
	// The errors are ignored: the calls fail if another user owns the files, but then that user has made the same calls already.
	_ = file.Chmod(0o664)
	_ = os.Chmod(c.path(locksDir), os.ModeSetgid|0o775)
	return file, nil
}

// awaitLock calls try until no other run is in its way. If it has to wait, it writes the message to the log once.
func (c *Cache) awaitLock(ctx context.Context, interval time.Duration, message string, try func() (*os.File, error)) (*os.File, error) {
	said := false
	return backoff.Retry(ctx, func() (*os.File, error) {
		lock, err := try()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return lock, backoff.Permanent(err)
		}
		if !said {
			c.log.Say("%s", message)
			said = true
		}
		return nil, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(interval)), backoff.WithMaxElapsedTime(0))
}

// protectFromEviction takes a lock in shared mode and keeps it until Close, so that no other run evicts what the lock covers. It waits
// while another run is evicting under that lock. An eviction takes a moment, so a lock that is held for longer is held by something else,
// such as the program of a preview, and must not hold up this run.
func (c *Cache) protectFromEviction(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.config.EvictionPatience, 20*time.Second))
	defer cancel()
	lock, err := c.awaitLock(ctx, 100*time.Millisecond, "waiting for another run to make room on the cache", func() (*os.File, error) {
		return c.tryLock(name, syscall.LOCK_SH)
	})
	// On a volume that has no locks the run goes on without the lock. That is safe, because eviction needs a lock too.
	if err == nil {
		c.sharedLocks = append(c.sharedLocks, lock)
	}
}

// lockForDownloads waits until no other install is downloading, and takes downloadLock.
// If isCached becomes true first, because another run has installed the same packages, it returns nil and takes no lock.
// So it does if the volume is read-only, since the downloads then go into the pod.
func (c *Cache) lockForDownloads(ctx context.Context, isCached func() bool) (*os.File, error) {
	lock, err := c.awaitLock(ctx, 250*time.Millisecond, "waiting for another run's install on the same cache", func() (*os.File, error) {
		if c.config.ReadOnly || isCached() {
			return nil, nil
		}
		return c.tryLock(downloadLock, syscall.LOCK_EX)
	})
	if err != nil {
		return nil, fmt.Errorf("locking the cache: %w", err)
	}
	// The other run may have finished between the last call of isCached and the lock.
	if lock != nil && isCached() {
		unlock(lock)
		return nil, nil
	}
	return lock, nil
}

// unlock releases a lock, which may be nil.
func unlock(lock *os.File) {
	if lock != nil {
		_ = lock.Close() // Nothing was written, so an error loses nothing.
	}
}
