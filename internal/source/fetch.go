package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source/artifact"
	"github.com/stackjob/stackjob/internal/source/git"
	"github.com/stackjob/stackjob/internal/source/worktree"
)

var (
	errNoSuchDir = errors.New("no such directory in the source")
	errPointer   = errors.New("is a Git LFS pointer, and the artifact lacks its content")
)

// Permanent reports whether another fetch of the same source would fail with the same error.
func Permanent(err error) bool {
	return errors.Is(err, errNoSuchDir) || errors.Is(err, errPointer) || errors.Is(err, git.ErrInvalid) ||
		errors.Is(err, artifact.ErrTooLarge) || errors.Is(err, artifact.ErrUnsafe)
}

// Reason returns the reason for a Stack's condition when its git ref cannot be resolved or its source cannot be fetched.
func Reason(err error) string {
	if errors.Is(err, git.ErrHostKey) {
		return v1.ReasonHostKeyUnknown
	}
	return v1.ReasonSourceUnavailable
}

// Fetch puts the source into sourceDir, lays a person's working tree over it if there is one, and creates workspace as a symbolic link to
// the project's directory. For a local source, which is in the pod already, it only creates the link. If no source is named, it does
// nothing, and the image or the user's init containers have to provide the project.
func Fetch(ctx context.Context, source *protocol.Source, sourceDir, workspace string) error {
	var err error
	switch {
	case source.Local != "":
		return os.Symlink(source.Local, workspace)
	case source.Git != nil:
		remote := git.Remote{URL: source.Git.URL, Auth: git.Auth(source.Git.Auth)}
		options := git.CheckoutOptions{Shallow: source.Git.Shallow, Ref: source.Git.Ref, Base: source.Git.Base}
		err = git.Checkout(ctx, remote, source.Git.Commit, sourceDir, options)
	case source.Artifact != nil:
		err = artifact.Fetch(ctx, source.Artifact.URL, source.Artifact.Digest, sourceDir, source.Artifact.MaxBytes)
	case source.Project != nil:
		err = writeProject(sourceDir, source.Project)
	case source.WorkingTree == nil:
		return nil
	}
	if err == nil && source.WorkingTree != nil {
		err = worktree.Unpack(source.WorkingTree, sourceDir)
	}
	if err != nil {
		return err
	}

	project := filepath.Join(sourceDir, source.Dir)
	if info, err := os.Stat(project); err != nil || !info.IsDir() {
		return fmt.Errorf("%w: %s", errNoSuchDir, source.Dir)
	}
	if source.Artifact != nil {
		if err := refusePointers(project); err != nil {
			return err
		}
	}
	if source.Shared {
		if err := shareWithOtherUsers(sourceDir); err != nil {
			return err
		}
	}
	return os.Symlink(project, workspace)
}

// refusePointers returns an error if an artifact's project has a Git LFS pointer, which would be deployed in place of the file that it
// stands for. An artifact does not say which repository it came from, so the file's content cannot be fetched.
func refusePointers(project string) error {
	pointers, err := git.Pointers(project)
	if err != nil || len(pointers) == 0 {
		return err
	}
	return fmt.Errorf("%q %w. Use spec.projectRepo, which fetches the content. If the program does not need the file, "+
		"leave it out with the source's ignore rules, or set %s=1 on the container fetch", pointers[0].Path, errPointer, git.SkipLFS)
}

// shareWithOtherUsers gives everyone the owner's rights to the source. The pod's other containers may run as other users,
// and have to install packages and write settings there.
func shareWithOtherUsers(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		owner := info.Mode().Perm() >> 6
		return os.Chmod(path, owner<<6|owner<<3|owner)
	})
}
