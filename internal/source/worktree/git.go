package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// The person's own git lists the files, and go-git does not, because go-git takes some ignored files for untracked ones, and those
// may hold secrets. For example, it misreads the pattern [!a], a byte-order mark, and the info/exclude of a linked working tree.

var errNoRepository = errors.New("not a git repository")

// gitDir is a directory in which git commands are run.
type gitDir struct {
	path string
	// flags come before the name of each command.
	flags []string
}

// run returns a command's standard output.
func (d gitDir) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(d.flags, args)...)
	cmd.Dir = d.path
	cmd.Env = append(slices.DeleteFunc(os.Environ(), namesRepository), "LC_ALL=C")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	switch {
	case err == nil:
		return string(output), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("git is not on the PATH, and it is needed to tell which files are changed or ignored")
	case strings.Contains(stderr.String(), "not a git repository (or any"):
		return "", errNoRepository
	}
	return "", fmt.Errorf("git %s failed in %s: %w: %s", args[0], d.path, err, strings.TrimSpace(stderr.String()))
}

// line runs a command that prints one line.
func (d gitDir) line(ctx context.Context, args ...string) (string, error) {
	output, err := d.run(ctx, args...)
	return strings.TrimSuffix(output, "\n"), err
}

// fields runs a command that has the flag -z, and so ends each field of its output with a zero byte.
func (d gitDir) fields(ctx context.Context, args ...string) ([]string, error) {
	output, err := d.run(ctx, args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}

// namesRepository spots the variables that git sets for a hook. They would lead every command to the hook's repository.
func namesRepository(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, name)
}
