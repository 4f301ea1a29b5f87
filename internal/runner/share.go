package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/files"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// The volume at /share is usually an emptyDir, which is deleted with the pod. A Stack can replace it with a PersistentVolumeClaim.
// Each run then gets a directory of its own on that volume, and this file cleans up after the runs.

// persistentShareFile is written by the fetch container to tell the main container that /share outlives the pod.
const persistentShareFile = protocol.PrivateDir + "/lasting"

// removeEarlierRuns removes the directories of the Stack's earlier runs. It keeps those of this run and of later runs,
// because this pod may be a duplicate or may have started late, while another pod is using one of those directories.
func removeEarlierRuns(run string, root rootDir, log *runlog.Log) error {
	dirs, err := os.ReadDir(root.path(protocol.RunsDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, dir := range dirs {
		if v1.RunSequence(dir.Name()) < v1.RunSequence(run) {
			removeFromShare(root.path(filepath.Join(protocol.RunsDir, dir.Name())), log)
		}
	}
	return errors.Join(err, os.WriteFile(root.path(persistentShareFile), nil, 0o644))
}

// cleanShareVolume removes this run's source and credentials from a volume that outlives the pod. The rest of /share is left
// for the next run to remove, because in this container a directory that the runner did not make may be a mount of another volume.
func cleanShareVolume(root rootDir, log *runlog.Log) {
	if !files.Exists(root.path(persistentShareFile)) {
		return
	}
	for _, fixed := range []string{protocol.EnvFile, protocol.SourceDir, protocol.PrivateDir} {
		removeFromShare(root.path(fixed), log)
	}
}

// removeFromShare only logs a failure, because files that stay behind do not harm the next run.
func removeFromShare(path string, log *runlog.Log) {
	if err := files.RemoveTree(path); err != nil {
		log.Say("files of a run stay on the volume %s: %v", v1.ShareVolume, err)
	}
}
