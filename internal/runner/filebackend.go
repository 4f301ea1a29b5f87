package runner

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// fileServerSkew is how far the clock of a network volume's server may differ from the clock of a run's node.
const fileServerSkew = time.Minute

// backendDir returns the .pulumi directory in which a file:// backend keeps its files. isFile is false for any other backend.
func (w *workspace) backendDir() (dir string, isFile bool) {
	dir, isFile = strings.CutPrefix(w.backend, "file://")
	dir, _, _ = strings.Cut(dir, "?")
	if rest, inHome := strings.CutPrefix(dir, "~"); inHome {
		dir = w.env["HOME"] + rest
	} else if !filepath.IsAbs(dir) {
		dir = filepath.Join(w.project.dir(), dir)
	}
	return filepath.Join(dir, ".pulumi"), isFile
}

// refuseEphemeralState fails an update, or the plan for an update, if its file backend is in a directory that is deleted with the pod.
// The resources would be created and their state lost. A preview creates nothing, so it may use such a backend.
func (w *workspace) refuseEphemeralState() error {
	dir, isFile := w.backendDir()
	kind := w.request.Kind()
	leadsToResources := kind.Access == protocol.OwnsState || kind.Yields == protocol.YieldsPlan
	if !isFile || !leadsToResources || w.outlivesPod(dir) {
		return nil
	}
	return failure.Final(v1.ReasonSpecInvalid,
		"Nothing was created, because the state of the backend %s would go with the pod: each run has a new one. "+
			"Put a file backend on a PersistentVolumeClaim that workspaceTemplate mounts outside %s, "+
			"or name another kind of backend in spec.backend.", w.shownBackend(), protocol.ShareDir)
}

// outlivesPod reports whether a directory is on a persistent volume. If mounts are nested, the innermost one decides.
func (w *workspace) outlivesPod(dir string) bool {
	dir = resolveLinks(dir)
	innermost := ""
	lasts := false
	for _, mount := range w.request.Mounts {
		path := resolveLinks(w.root.path(mount.Path))
		if strings.HasPrefix(dir+"/", path+"/") && len(path) > len(innermost) {
			innermost = path
			lasts = mount.Lasts
		}
	}
	return lasts
}

// resolveLinks resolves the symbolic links in as much of a path as exists.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(resolveLinks(filepath.Dir(path)), filepath.Base(path))
}

// removeHalfWrittenFiles removes the empty files that a run leaves in a file backend if it is killed in the middle of a write.
// The backend replaces a checkpoint atomically, but not the .attrs file beside it, and it mistakes the temporary file of a lock
// for a lock. While either file is empty, no command can read the stack.
func removeHalfWrittenFiles(w *workspace, deadRuns []v1.DeadRun, log *runlog.Log) {
	dir, isFile := w.backendDir()
	if !isFile || len(deadRuns) == 0 {
		return
	}
	// A temporary file elsewhere may be another Stack's write in progress, so temporary files are removed only from the directory of
	// this stack's locks.
	ownLocksDir := filepath.Join("locks", "organization", w.project.name(), shortStackName(w.stack))

	// Errors are ignored, because Pulumi reports any file that is still in its way.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if path == filepath.Join(dir, "backups") {
			return fs.SkipDir
		}
		isAttrs := filepath.Ext(path) == ".attrs"
		isOwnLock := filepath.Ext(path) == ".tmp" && strings.HasSuffix(filepath.Dir(path), ownLocksDir)
		if entry == nil || (!isAttrs && !isOwnLock) || !leftEmptyBy(deadRuns, entry) {
			return nil
		}
		if os.Remove(path) == nil {
			log.Say("removed %s, which a killed run left empty", path)
		}
		return nil
	})
}

func leftEmptyBy(deadRuns []v1.DeadRun, file fs.DirEntry) bool {
	info, err := file.Info()
	if err != nil || info.Size() > 0 {
		return false
	}
	return slices.ContainsFunc(deadRuns, func(dead v1.DeadRun) bool { return wasRunningAt(dead, info.ModTime(), fileServerSkew) })
}
