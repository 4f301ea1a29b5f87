package actions

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/preview"
	"github.com/stackjob/stackjob/internal/source"
	"github.com/stackjob/stackjob/internal/source/worktree"
	"github.com/stackjob/stackjob/internal/view"
)

// PreviewOf says what a PersonalPreview is to preview. One of its fields is set.
type PreviewOf struct {
	// Ref is a branch, a tag or a commit of the Stack's repository.
	Ref string
	// Dir is a directory on the person's machine.
	Dir string
}

// previewedCode is what a personal preview runs.
type previewedCode struct {
	source preview.Source
	// files is the archive for the Secret that source.WorkingTree names.
	files       []byte
	description string
}

func (of PreviewOf) read(ctx context.Context, parent *v1.Stack, secretName string) (previewedCode, error) {
	if !parent.Spec.HasSource() {
		return previewedCode{}, notApplicable(
			"the Stack %s names no source, so its pod supplies a project that cannot be replaced", parent.Name)
	}
	spec, err := source.Of(parent)
	if err != nil {
		return previewedCode{}, notApplicable("the source of the Stack %s is not valid: %v", parent.Name, err)
	}
	if of.Dir != "" {
		return readWorkingTree(ctx, of.Dir, projectOf(parent, spec), secretName)
	}
	ref := strings.TrimSpace(of.Ref)
	switch {
	case ref == "":
		return previewedCode{}, badValue("ref", "name a branch, a tag or a commit with --ref, or a directory with --dir")
	case spec.Git == nil:
		return previewedCode{}, badValue("ref", "the Stack %s does not fetch from git itself, so it has no refs: "+
			"check %s out, and use --dir", parent.Name, ref)
	}
	return previewedCode{source: preview.Source{Ref: ref}, description: "Previewing " + ref + " of the Stack's repository."}, nil
}

func projectOf(stack *v1.Stack, spec source.Spec) worktree.Project {
	project := worktree.Project{Dir: spec.Dir}
	if spec.Git == nil {
		return project
	}
	project.RepoURL = spec.Git.URL
	// What the Stack saw before its spec was edited may have been in another repository.
	if seen := stack.Status.LastSeen; seen != nil && seen.Generation == stack.Generation {
		project.SeenCommits = append(project.SeenCommits, seen.Revision)
	}
	if last := stack.Status.LastUpdate; last != nil && last.Generation == stack.Generation {
		project.SeenCommits = append(project.SeenCommits, last.LastAttemptedCommit)
	}
	return project
}

func readWorkingTree(ctx context.Context, dir string, project worktree.Project, secretName string) (previewedCode, error) {
	changes, err := worktree.Read(ctx, dir, project)
	if err != nil {
		return previewedCode{}, err
	}
	code := previewedCode{source: preview.Source{Ref: changes.Base}}
	if changes.Count() == 0 {
		code.description = fmt.Sprintf("Previewing the commit %s, from which %s does not differ.", view.ShortRevision(changes.Base), dir)
		return code, nil
	}
	code.files, err = changes.Pack()
	if _, tooLarge := errors.AsType[*worktree.TooLargeError](err); tooLarge {
		return previewedCode{}, badValue("dir", "%v\n%s", err, adviceOnSize(changes, project))
	}
	if err != nil {
		return previewedCode{}, err
	}
	code.source.WorkingTree = &v1.WorkingTree{SecretName: secretName}
	sent := fmt.Sprintf("%s, %s compressed", countFiles(changes.Count()), worktree.DescribeSize(int64(len(code.files))))
	if changes.Base == "" {
		code.source.WorkingTree.Dir = changes.ProjectDir
		code.description = fmt.Sprintf("Previewing all of %s (%s).", changes.Root, sent)
	} else {
		code.description = fmt.Sprintf("Previewing the commit %s with your changes (%s).", view.ShortRevision(changes.Base), sent)
	}
	return code, nil
}

func adviceOnSize(changes *worktree.Changes, project worktree.Project) string {
	const ignore = "List what the program does not need in .gitignore"
	switch {
	case changes.Base != "":
		return ignore + ", or push the large files to any branch."
	case project.RepoURL != "":
		return "All files are sent, because no commit here is known to be in the Stack's repository. " +
			"In a clone of that repository, after git fetch, only your changes are sent."
	}
	return "All files are sent, because the Stack does not fetch from git itself. " + ignore + ", or name only the project's directory."
}

func countFiles(count int) string {
	if count == 1 {
		return "1 file"
	}
	return fmt.Sprintf("%d files", count)
}
