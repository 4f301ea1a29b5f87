package depcache

import (
	"context"
	"errors"
	"maps"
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
	cache    *Cache
	language language
	site     site
	survey   survey
	// key is the same for all installs that give the same packages.
	key string
	// programKey distinguishes the programs of a monorepo, which share their packages but may need different plugins.
	programKey string
}

// canBeReused reports whether a later run may take the result of this install, and not only its downloads.
func (i *Installation) canBeReused() bool {
	return i.language.survey != nil && i.survey.whyNotKept == ""
}

// hasArchive reports whether the installed packages go into an archive.
func (i *Installation) hasArchive() bool { return i.canBeReused() && i.language.packageDirs != nil }

func (i *Installation) archiveFile() string { return i.cache.path(installsDir, i.key+".zip") }

func (i *Installation) doneFile() string {
	return i.cache.path(installsDir, i.key+"-"+i.programKey+doneSuffix)
}

// isCached reports whether an earlier run has made the same install.
func (i *Installation) isCached() bool {
	if i.hasArchive() {
		return files.Exists(i.archiveFile())
	}
	return files.Exists(i.doneFile())
}

// Variables returns the variables that depend on the program, such as those that make its runtime keep compiled code in the cache.
// It creates the directories that they name, and omits the variables that are set already.
func (i *Installation) Variables() environ.Variables {
	wanted := i.compileVariables()
	switch {
	case !i.cache.config.ReadOnly:
		maps.Copy(wanted, i.lockfileVariables())
	case i.site.Runtime.Name() == goRuntime:
		maps.Copy(wanted, i.borrowGoCaches())
	}
	maps.DeleteFunc(wanted, func(name, _ string) bool { return isSet(i.site.env, name) })
	return wanted
}

func (i *Installation) compileVariables() environ.Variables {
	variables := environ.Variables{}
	if i.language.compileDirs == nil {
		return variables
	}
	for name, suffix := range i.language.compileDirs(i.cache.config.Revision) {
		if dir, err := i.cache.writableDir(filepath.Join(installsDir, i.key+suffix)); err == nil {
			variables[name] = dir
		}
	}
	return variables
}

func (i *Installation) lockfileVariables() environ.Variables {
	variables := environ.Variables{}
	for _, manager := range i.language.managers {
		if _, found := i.site.findUpwards(manager.lockfiles...); len(found) == 0 {
			continue
		}
		for name, dir := range manager.lockfileDownloadDirs {
			variables[name] = i.cache.path(dir)
		}
	}
	return variables
}

// Install puts the program's packages in place. It takes them from the cache if it can, and calls install only if that is not enough.
// Afterwards the cache keeps the result for the next run.
func (i *Installation) Install(ctx context.Context, install func(context.Context) error) error {
	if i.survey.whyNotKept != "" {
		i.cache.log.Say("the cache keeps the downloads but not the installed packages, because %s", i.survey.whyNotKept)
	}
	lock, err := i.cache.lockForDownloads(ctx, i.isCached)
	if err != nil {
		return err
	}
	defer unlock(lock)

	if i.hasArchive() && !i.cache.inPlace[i.key] {
		if !i.isCached() {
			return i.installAndKeep(ctx, install, true)
		}
		restored, err := i.restorePackages(ctx)
		if err != nil {
			return err
		}
		if !restored {
			return i.replaceDamagedArchive(ctx, install)
		}
	}
	if i.nothingIsLeftToInstall() {
		return nil
	}
	return i.installAndKeep(ctx, install, false)
}

// nothingIsLeftToInstall is false if the install still has a script to run, an SDK to generate or a plugin to fetch.
func (i *Installation) nothingIsLeftToInstall() bool {
	if !i.canBeReused() || i.survey.hasSideEffects {
		return false
	}
	return i.cache.use(i.doneFile()) || (i.cache.config.ReadOnly && i.hasAllModules())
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
	if i.cache.config.ReadOnly {
		return install(ctx)
	}
	if writeArchive || !i.cache.use(i.doneFile()) {
		defer i.cache.forgetSize()
	}
	if err := install(ctx); err != nil {
		return err
	}
	// The run has its packages, so an error is only logged. A cache that is full or broken just makes the next run slower.
	if err := i.keep(ctx, writeArchive); err != nil {
		i.cache.log.Say("the cache could not keep this install: %v", err)
	}
	return ctx.Err()
}

func (i *Installation) keep(ctx context.Context, writeArchive bool) error {
	if err := os.MkdirAll(i.cache.path(installsDir), 0o775); err != nil {
		return err
	}
	if writeArchive {
		if err := i.archivePackages(ctx); err != nil {
			return err
		}
	}
	// A later run that skipped the install would get neither an archive nor the changed files.
	if i.canBeReused() && !i.hasArchive() && i.cache.installKey(i.site, i.survey.inputs) != i.key {
		return errors.New("the install has changed the files that pin its packages, so commit them as it leaves them")
	}
	return os.WriteFile(i.doneFile(), nil, 0o664)
}

func (i *Installation) archivePackages(ctx context.Context) error {
	dirs, err := i.language.packageDirs(i.site)
	if err != nil {
		return err
	}
	if len(dirs) == 0 {
		return errors.New("the install made no directory of packages")
	}
	if i.language.precompile != nil {
		for _, dir := range dirs {
			i.language.precompile(ctx, dir)
		}
	}
	i.cache.inPlace[i.key] = true
	return pack(ctx, dirs, i.archiveFile())
}

// restorePackages unpacks the archive. If the archive is damaged, it removes what it has unpacked and returns false.
func (i *Installation) restorePackages(ctx context.Context) (restored bool, err error) {
	err = unpack(ctx, i.archiveFile())
	if err == nil {
		i.cache.use(i.archiveFile())
		i.cache.inPlace[i.key] = true
		i.cache.log.Say("took the installed packages from the cache")
		return true, nil
	}
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	i.cache.log.Say("the installed packages in the cache cannot be used, and are installed afresh: %v", err)
	dirs, err := i.language.packageDirs(i.site)
	for _, dir := range dirs {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return false, err
}
