// Package worktree brings a person's own files to a run, for `stackjob preview --dir`. On the person's machine, it finds and packs
// the files that the Stack's repository lacks. In the pod, it lays them over the commit.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Project says where a Stack has its project.
type Project struct {
	// RepoURL is empty if the Stack's source is not git.
	RepoURL string
	// SeenCommits are known to be in that repository. They help if the person reaches it by another URL, as with a mirror.
	SeenCommits []string
	// Dir is the project's directory in the source.
	Dir string
}

// projectFiles are the names under which Pulumi looks for a project.
var projectFiles = []string{"Pulumi.yaml", "Pulumi.yml", "Pulumi.json"}

// Read finds what has to be sent of a directory, which is either the root of the source or the project's directory.
// In a clone of the Stack's repository, that is what differs from the newest pushed commit. Otherwise it is all that git does not ignore.
func Read(ctx context.Context, dir string, project Project) (*Changes, error) {
	dir, err := realDir(dir)
	if err != nil {
		return nil, err
	}
	project.Dir = path.Clean(project.Dir)
	root, err := gitDir{path: dir}.line(ctx, "rev-parse", "--show-toplevel")
	if errors.Is(err, errNoRepository) {
		return readPlainDir(ctx, dir, project)
	}
	if err != nil {
		return nil, err
	}
	var base string
	if project.RepoURL != "" {
		if base, err = pushedCommit(ctx, gitDir{path: root}, project); err != nil {
			return nil, err
		}
	}
	if base == "" {
		return readWhole(ctx, gitDir{path: dir}, project)
	}
	if err := checkDir(dir, root, project); err != nil {
		return nil, err
	}
	changes := &Changes{Root: root, Base: base, ProjectDir: project.Dir}
	return changes, changes.add(ctx, gitDir{path: root}, "", base)
}

func realDir(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", dir)
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// checkDir refuses the directory of another project in the same repository. The person has probably named the wrong Stack,
// and would be shown a preview that has nothing to do with that directory.
func checkDir(dir, root string, project Project) error {
	given, err := os.Stat(dir)
	if err != nil {
		return err
	}
	for _, expected := range []string{root, filepath.Join(root, project.Dir)} {
		if info, err := os.Stat(expected); err == nil && os.SameFile(given, info) {
			return nil
		}
	}
	return fmt.Errorf("%s is neither the root of the repository nor the directory %q in it, which has the Stack's project",
		dir, project.Dir)
}

// readPlainDir reads a directory that is in no repository. Git applies the .gitignore files there too, if it is lent an empty repository.
func readPlainDir(ctx context.Context, dir string, project Project) (*Changes, error) {
	empty, err := os.MkdirTemp("", "stackjob-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(empty)
	if _, err := (gitDir{path: empty}).run(ctx, "init", "--bare"); err != nil {
		return nil, err
	}
	return readWhole(ctx, gitDir{path: dir, flags: []string{"--git-dir", empty, "--work-tree", dir}}, project)
}

// readWhole lists all files of a directory, for a preview that has no commit to lay them over.
func readWhole(ctx context.Context, dir gitDir, project Project) (*Changes, error) {
	// The check comes first, since listing a wrong directory, such as the person's home, could take minutes.
	projectFile := findProjectFile(dir.path, project.Dir)
	if projectFile == "" {
		return nil, noProject(dir.path, project)
	}
	changes := &Changes{Root: dir.path, ProjectDir: path.Dir(projectFile)}
	if err := changes.add(ctx, dir, "", ""); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(changes.Files, func(file File) bool { return strings.EqualFold(file.Path, projectFile) }) {
		return nil, fmt.Errorf("git ignores %s, so it would not be sent", filepath.Join(dir.path, projectFile))
	}
	return changes, nil
}

// findProjectFile returns the path of the project's file from dir, which is the root of the source or else the project's directory.
func findProjectFile(dir, projectDir string) string {
	for _, candidate := range []string{projectDir, "."} {
		for _, name := range projectFiles {
			if _, err := os.Stat(filepath.Join(dir, candidate, name)); err == nil {
				return path.Join(candidate, name)
			}
		}
	}
	return ""
}

func noProject(dir string, project Project) error {
	if project.Dir == "." {
		return fmt.Errorf("%s has no Pulumi.yaml", dir)
	}
	return fmt.Errorf("%s has neither %s/Pulumi.yaml nor Pulumi.yaml", dir, project.Dir)
}
