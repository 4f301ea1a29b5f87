// Package source says where a Stack's project is, and fetches the project into a run's pod.
package source

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/refs"
	"github.com/stackjob/stackjob/internal/source/git"
)

// Spec is a Stack's source, whichever of the Stack's fields named it. At most one of the fields from Git to Stub is set.
type Spec struct {
	Git      *Git
	Flux     *v1.FluxSourceReference
	Program  string
	Artifact *v1.WorkspaceArtifact
	Local    string
	Stub     *v1.ProjectInfo
	// WorkingTree names the Secret with a person's own files. Unlike the kinds above, it may be set together with Git.
	WorkingTree string
	// Dir is the project's directory in a repository, an artifact or a working tree.
	Dir string
}

// Git is a ref of a repository.
type Git struct {
	URL, Ref string
	// Follow says that the operator polls the ref for new commits.
	Follow  bool
	Shallow bool
	Paths   []string
	auth    credentials
}

// ID identifies the source. Revisions can be compared only between sources that have the same ID.
func (s Spec) ID() string {
	switch {
	case s.Git != nil:
		return v1.Digest("git", git.Redact(s.Git.URL), s.Dir)
	case s.Flux != nil:
		return v1.Digest("flux", s.Flux.Kind, s.Flux.Name, s.Dir)
	case s.Artifact != nil:
		return v1.Digest("artifact", s.Artifact.Digest, s.Dir)
	}
	return v1.Digest(s.Program, s.Local)
}

// Refs returns the references to the Secrets that are needed to fetch the source.
func (s Spec) Refs() []refs.Ref {
	if s.Git == nil {
		return nil
	}
	return s.Git.auth.refs()
}

// Of returns a Stack's source.
func Of(stack *v1.Stack) (Spec, error) {
	found, err := pick(stack)
	if err != nil || stack.Spec.WorkingTree == nil {
		return found, err
	}
	return underWorkingTree(found, stack)
}

func underWorkingTree(spec Spec, stack *v1.Stack) (Spec, error) {
	tree, path := stack.Spec.WorkingTree, field.NewPath("spec", "workingTree")
	if !stack.IsPersonalPreview() {
		return Spec{}, field.Forbidden(path, "it is only for the Stack that `stackjob preview --dir` makes")
	}
	var dirErr *field.Error
	if spec.Git == nil {
		spec = Spec{}
		spec.Dir, dirErr = cleanDir(path.Child("dir"), tree.Dir)
	}
	spec.WorkingTree = tree.SecretName
	return checked(spec, refs.ValidateName(path.Child("secretName"), tree.SecretName), dirErr)
}

// pick returns the first of these that is set: the git fields, fluxSource, programRef, and the source in workspaceTemplate. If the
// template has a source of the same kind, its fields override the Stack's.
func pick(stack *v1.Stack) (found Spec, err error) {
	spec, path := &stack.Spec, field.NewPath("spec")
	switch {
	case spec.UsesGit():
		found, err = ofGit(path, stack)
	case spec.FluxSource != nil:
		found, err = ofFlux(path.Child("fluxSource"), spec.FluxSource)
	case spec.ProgramRef != nil:
		found, err = checked(Spec{Program: spec.ProgramRef.Name}, refs.ValidateName(path.Child("programRef", "name"), spec.ProgramRef.Name))
	default:
		return ofTemplate(spec.Workspace(), stack.Namespace)
	}
	if err != nil {
		return Spec{}, err
	}
	return underTemplate(found, spec.Workspace(), stack.Namespace)
}

func ofGit(path *field.Path, stack *v1.Stack) (Spec, error) {
	g := stack.Spec.GitSource
	auth, authErr := stackCredentials(path, stack)
	dir, dirErr := cleanDir(path.Child("repoDir"), g.RepoDir)
	var refErr, pathsErr *field.Error
	if (g.Branch == "") == (g.Commit == "") {
		refErr = field.Required(path.Child("branch"), "set either branch or commit")
	}
	if err := git.ValidatePaths(g.Paths); err != nil {
		pathsErr = field.Invalid(path.Child("paths"), g.Paths, err.Error())
	}
	repo := &Git{
		URL: strings.TrimSpace(g.ProjectRepo), Ref: strings.TrimSpace(cmp.Or(g.Branch, g.Commit)),
		Follow: g.Branch != "", Shallow: g.Shallow, Paths: g.Paths, auth: auth,
	}
	return checked(Spec{Git: repo, Dir: dir}, validateURL(path.Child("projectRepo"), repo.URL), refErr, dirErr, pathsErr, authErr)
}

func ofFlux(path *field.Path, flux *v1.FluxSource) (Spec, error) {
	ref := flux.SourceRef
	nameErr := refs.ValidateName(path.Child("sourceRef", "name"), ref.Name)
	version, err := schema.ParseGroupVersion(ref.APIVersion)
	switch {
	case err != nil || !strings.Contains(version.Group, "."):
		return Spec{}, field.Invalid(path.Child("sourceRef", "apiVersion"), ref.APIVersion,
			"expected one such as source.toolkit.fluxcd.io/v1")
	case ref.Kind == "":
		return Spec{}, field.Required(path.Child("sourceRef", "kind"), "")
	case version.Group == v1.GroupVersion.Group && ref.Kind == "Program":
		return checked(Spec{Program: ref.Name}, nameErr)
	}
	dir, dirErr := cleanDir(path.Child("dir"), flux.Dir)
	return checked(Spec{Flux: &ref, Dir: dir}, nameErr, dirErr)
}

func validateURL(path *field.Path, url string) *field.Error {
	if url == "" {
		return field.Required(path, "the other git fields need it")
	}
	if err := git.ValidateURL(url); err != nil {
		// The message leaves the URL out, because it may have a password in it.
		return field.Invalid(path, field.OmitValueType{}, err.Error())
	}
	return nil
}

// cleanDir turns /dir, ./dir and dir/ into dir, and refuses a path that leads out of the source.
func cleanDir(path *field.Path, dir string) (string, *field.Error) {
	clean := filepath.Clean(strings.Trim(strings.TrimSpace(dir), "/"))
	if !filepath.IsLocal(clean) {
		return "", field.Invalid(path, dir, "it leads out of the source")
	}
	return clean, nil
}

// checked returns the spec if all the problems are nil. Otherwise it returns an error that joins them.
func checked(spec Spec, problems ...*field.Error) (Spec, error) {
	var found []error
	for _, problem := range problems {
		if problem != nil {
			found = append(found, problem)
		}
	}
	if len(found) > 0 {
		return Spec{}, errors.Join(found...)
	}
	return spec, nil
}
