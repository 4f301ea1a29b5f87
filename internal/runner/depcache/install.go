package depcache

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/files"
)

// doneSuffix ends the name of a marker file. Such a file is empty, and records that the volume has all the downloads and plugins that
// one program needs.
const doneSuffix = ".done"

// Installation is the install of one program's packages, and the files in which the cache keeps it.
type Installation struct {
	cache  *Cache
	layout layout
	// root is the directory of the program's lockfile, or the program's own directory if it has none.
	root string
	// key is the same for all installs that give the same packages.
	key string
	// programKey distinguishes the programs of a monorepo, which share their packages but may need different plugins.
	programKey string
	// whyNotKept and hasSideEffects are copied from the survey of the source: see the type survey.
	whyNotKept     string
	hasSideEffects bool
}

// keepsPackages reports whether the cache keeps an archive of the installed packages, and not only their downloads.
func (i *Installation) keepsPackages() bool { return i.layout != nil && i.whyNotKept == "" }

func (i *Installation) archiveFile() string { return i.cache.path(installsDir, i.key+".zip") }

func (i *Installation) doneFile() string {
	return i.cache.path(installsDir, i.key+"-"+i.programKey+doneSuffix)
}

// isCached reports whether an earlier run has made the same install.
func (i *Installation) isCached() bool {
	if i.keepsPackages() {
		return files.Exists(i.archiveFile())
	}
	return files.Exists(i.doneFile())
}

// CompileVariables returns the variables that make the program's runtime keep its compiled code in the cache.
// It omits the variables that are set in env already.
func (i *Installation) CompileVariables(env environ.Variables) environ.Variables {
	added := environ.Variables{}
	if i.layout == nil {
		return added
	}
	for name, suffix := range i.layout.compileDirs(i.cache.config.Revision) {
		if env[name] != "" {
			continue
		}
		dir := i.cache.path(installsDir, i.key+suffix)
		if os.MkdirAll(dir, 0o775) == nil && touch(dir) {
			added[name] = dir
		}
	}
	return added
}

// Install puts the program's packages in place. It takes them from the cache if it can, and calls install only if that is not enough.
// Afterwards the cache keeps the result for the next run.
func (i *Installation) Install(ctx context.Context, install func(context.Context) error) error {
	if i.whyNotKept != "" {
		i.cache.log.Say("the cache keeps the downloads but not the installed packages, because %s", i.whyNotKept)
	}
	lock, err := i.cache.lockForDownloads(ctx, i.isCached)
	if err != nil {
		return err
	}
	defer unlock(lock)
	if !i.keepsPackages() || !i.isCached() {
		return i.installAndKeep(ctx, install, i.keepsPackages())
	}

	restored, err := i.restorePackages(ctx)
	switch {
	case err != nil:
		return err
	case !restored:
		return i.replaceDamagedArchive(ctx, install)
	case !i.hasSideEffects && touch(i.doneFile()):
		return nil
	}
	// The packages are in place, but the install still has a script to run, an SDK to generate or a plugin to fetch.
	return i.installAndKeep(ctx, install, false)
}

func (i *Installation) replaceDamagedArchive(ctx context.Context, install func(context.Context) error) error {
	lock, err := i.cache.lockForDownloads(ctx, func() bool { return false })
	if err != nil {
		return err
	}
	defer unlock(lock)
	return i.installAndKeep(ctx, install, true)
}

// installAndKeep runs the install and records it in the cache. To write the archive, the caller must hold downloadLock.
func (i *Installation) installAndKeep(ctx context.Context, install func(context.Context) error, writeArchive bool) error {
	installedBefore := touch(i.doneFile())
	if !installedBefore || writeArchive {
		defer i.cache.forgetSize()
	}
	if err := install(ctx); err != nil {
		return err
	}

	archiveErr := os.MkdirAll(i.cache.path(installsDir), 0o775)
	if archiveErr == nil && writeArchive {
		archiveErr = i.archivePackages(ctx)
	}
	doneErr := os.WriteFile(i.doneFile(), nil, 0o664)
	// The run has its packages, so these errors are only logged. A cache that is full or broken just makes the next run slower.
	if err := errors.Join(archiveErr, doneErr); err != nil {
		i.cache.log.Say("the cache could not keep this install: %v", err)
	}
	return ctx.Err()
}

func (i *Installation) archivePackages(ctx context.Context) error {
	dirs, err := i.layout.packageDirs(i.root)
	if err != nil {
		return err
	}
	if len(dirs) == 0 {
		return errors.New("the install made no directory of packages")
	}
	return pack(ctx, i.root, dirs, i.archiveFile())
}

// restorePackages unpacks the archive. If the archive is damaged, it removes what it has unpacked and returns false.
func (i *Installation) restorePackages(ctx context.Context) (restored bool, err error) {
	err = unpack(ctx, i.archiveFile(), i.root)
	if err == nil {
		touch(i.archiveFile())
		i.cache.log.Say("took the installed packages from the cache")
		return true, nil
	}
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	i.cache.log.Say("the installed packages in the cache cannot be used, and are installed afresh: %v", err)
	dirs, err := i.layout.packageDirs(i.root)
	for _, dir := range dirs {
		err = errors.Join(err, os.RemoveAll(filepath.Join(i.root, dir)))
	}
	return false, err
}
