package preview

import (
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Source says what a personal preview runs.
type Source struct {
	// Ref is a branch, a tag or a commit of the parent's repository. It is empty if the working tree is the whole source.
	Ref string
	// WorkingTree is nil if no files are sent.
	WorkingTree *v1.WorkingTree
}

// Personal returns the Stack with which `stackjob preview` previews a ref or a working tree.
func Personal(parent *v1.Stack, name string, source Source) *v1.Stack {
	metadata := Metadata(parent, name)
	metadata.Labels[v1.LabelPersonalPreview] = "true"
	// An operator's --stack-selector may look at any label, and the parent's operator has to take the preview too.
	metadata.Labels = labels.Merge(parent.Labels, metadata.Labels)
	return &v1.Stack{ObjectMeta: metadata, Spec: personalSpec(&parent.Spec, source)}
}

// personalSpec has the parent's own credentials, and ignores those in spec.pullRequests. The person creates the preview with their
// own rights, and whoever may create a Stack can give it any Secret and ServiceAccount of the namespace anyway.
func personalSpec(original *v1.StackSpec, source Source) v1.StackSpec {
	parent := original.DeepCopy()
	spec := readOnlySpec(parent)
	lendCredentials(&spec, parent)
	spec.WorkingTree = source.WorkingTree
	workspace := spec.WorkspaceTemplate.Spec
	switch {
	case source.Ref == "":
		spec.GitSource, workspace.Git = v1.GitSource{}, nil
	case workspace.Git != nil && !parent.UsesGit():
		workspace.Git.Ref = source.Ref
	default:
		spec.Commit = source.Ref
	}
	return spec
}
