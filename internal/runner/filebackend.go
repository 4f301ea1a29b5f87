package runner

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// backendDir returns the directory in which a file backend keeps its files.
func (r *run) backendDir() (dir string, isFile bool) {
	dir, isFile = strings.CutPrefix(r.project.backend(), "file://")
	dir, _, _ = strings.Cut(dir, "?")
	if rest, inHome := strings.CutPrefix(dir, "~"); inHome {
		dir = os.Getenv("HOME") + rest
	} else if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.cli.Dir, dir)
	}
	return filepath.Join(dir, ".pulumi"), isFile
}

// checkStateSurvives refuses a file backend that has lost a state which the Stack wrote. An
// emptyDir does that at the end of each run. An update would then create everything again, and
// a destroy would find nothing and succeed.
func (r *run) checkStateSurvives() error {
	dir, isFile := r.backendDir()
	known := slices.Contains(r.request.KnownStates, r.stateID) || slices.Contains(r.request.KnownStates, v1.AdoptedStateID)
	if !isFile || !known || exists(filepath.Join(dir, "stacks")) {
		return nil
	}
	return failForGood(v1.ReasonStateMissing, "An earlier run wrote its state to %s, and there is none now. Each run has a new pod, "+
		"so a file backend must be on a persistent volume. Put the state back there. To start afresh, abandon the Stack and apply it anew.",
		r.project.backend())
}

// mendTornFiles removes the empty files that a dead run left in the middle of a write. A file
// backend replaces a checkpoint atomically, but not the .attrs file beside it, and it takes the
// temporary file of a lock for a lock. While either is empty, no command can read the stack.
func (r *run) mendTornFiles() {
	dir, isFile := r.backendDir()
	if !isFile || len(r.request.DeadRuns) == 0 {
		return
	}
	const fileServerSkew = time.Minute
	// What cannot be walked or removed, Pulumi goes on to report.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if path == filepath.Join(dir, "backups") {
			return fs.SkipDir
		}
		if entry == nil || (filepath.Ext(path) != ".attrs" && filepath.Ext(path) != ".tmp") {
			return nil
		}
		info, err := entry.Info()
		torn := err == nil && info.Size() == 0 &&
			slices.ContainsFunc(r.request.DeadRuns, func(dead v1.DeadRun) bool { return during(dead, info.ModTime(), fileServerSkew) })
		// An empty temporary file that is new may be another Stack's write in progress.
		if torn && (filepath.Ext(path) == ".attrs" || r.isOwnLock(path)) && os.Remove(path) == nil {
			r.say("removed %s, which a killed run left empty", path)
		}
		return nil
	})
}

func (r *run) isOwnLock(path string) bool {
	stack := r.request.Stack[strings.LastIndex(r.request.Stack, "/")+1:]
	return strings.HasSuffix(filepath.Dir(path), filepath.Join("locks", "organization", r.project.name(), stack))
}
