package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Changes is how a working tree differs from a commit. All paths start at Root, and have forward slashes.
type Changes struct {
	// Root is the directory on the person's machine that corresponds to the root of the source.
	Root string
	// Base is the commit. If it is empty, Files has the whole source.
	Base string
	// ProjectDir is the project's directory.
	ProjectDir string
	// Files are new or changed.
	Files   []File
	Deleted []string
}

// File is a regular file or a symbolic link.
type File struct {
	Path string
	Mode fs.FileMode
	Size int64
}

// Count is the number of files that are new, changed or deleted.
func (c *Changes) Count() int { return len(c.Files) + len(c.Deleted) }

// submoduleMode is the mode that git gives to the directory of a submodule.
const submoduleMode = "160000"

// add finds what has changed in one repository since a commit, or all its files if the commit is empty.
// The repository is in the directory prefix of Root.
func (c *Changes) add(ctx context.Context, repo gitDir, prefix, commit string) error {
	if err := c.addTracked(ctx, repo, prefix, commit); err != nil {
		return err
	}
	untracked, err := repo.fields(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	for _, name := range untracked {
		if err := c.addPath(ctx, path.Join(prefix, name), ""); err != nil {
			return err
		}
	}
	return nil
}

func (c *Changes) addTracked(ctx context.Context, repo gitDir, prefix, commit string) (err error) {
	if commit == "" {
		// Without input, this command prints the id of the empty tree.
		if commit, err = repo.line(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return err
		}
	}
	fields, err := repo.fields(ctx,
		"diff", "-z", "--raw", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules=none", commit, "--")
	if err != nil {
		return err
	}
	// Each change has two fields: ":OLD-MODE NEW-MODE OLD-ID NEW-ID STATUS", and the path.
	for change := range slices.Chunk(fields, 2) {
		words := strings.Fields(strings.TrimPrefix(change[0], ":"))
		if len(change) != 2 || len(words) != 5 {
			return fmt.Errorf("git diff has printed %q, which cannot be understood", change)
		}
		oldMode, oldID := words[0], words[2]
		status, name := words[4], path.Join(prefix, change[1])
		switch {
		case status == "D":
			c.Deleted = append(c.Deleted, name)
		case status == "T": // The type has changed, as from a file to a submodule.
			c.Deleted = append(c.Deleted, name)
			err = c.addPath(ctx, name, "")
		case oldMode == submoduleMode:
			err = c.addPath(ctx, name, oldID)
		default:
			err = c.addPath(ctx, name, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addPath adds a path that git has listed. Git lists a directory only if that is a repository of its own, such as a submodule.
// Of a submodule that the base commit has too, only the changes since submoduleCommit are added.
func (c *Changes) addPath(ctx context.Context, name, submoduleCommit string) error {
	onDisk := filepath.Join(c.Root, name)
	info, err := os.Lstat(onDisk)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q has to be sent, but is not checked out: add it to the sparse checkout", name)
	}
	if err != nil {
		return err
	}
	switch {
	case info.Mode().IsRegular(), info.Mode()&fs.ModeSymlink != 0:
		c.Files = append(c.Files, File{Path: name, Mode: info.Mode(), Size: info.Size()})
		return nil
	case !info.IsDir():
		return fmt.Errorf("%q is neither a file nor a symbolic link", name)
	}
	if _, err := os.Lstat(filepath.Join(onDisk, ".git")); err != nil {
		return fmt.Errorf("the submodule %q has to be sent, but is not checked out: run git submodule update --init", name)
	}
	return c.add(ctx, gitDir{path: onDisk}, name, submoduleCommit)
}
