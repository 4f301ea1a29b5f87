package source

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var templatePath = field.NewPath("spec", "workspaceTemplate", "spec")

// ofTemplate returns the source in spec.workspaceTemplate, for a Stack that names no other source.
func ofTemplate(workspace v1.WorkspaceSpec, namespace string) (Spec, error) {
	switch {
	case workspace.Git != nil:
		return underGit(Spec{Git: &Git{Ref: "HEAD"}}, workspace.Git, namespace)
	case workspace.Flux != nil:
		return underFlux(Spec{}, workspace.Flux)
	case workspace.Local != nil:
		if workspace.Local.Dir == "" {
			return Spec{}, field.Required(templatePath.Child("local", "dir"), "")
		}
		return Spec{Local: workspace.Local.Dir}, nil
	}
	return Spec{Stub: workspace.ProjectInfo}, nil
}

// underTemplate overrides the fields of a Stack's source with those that spec.workspaceTemplate sets.
func underTemplate(spec Spec, workspace v1.WorkspaceSpec, namespace string) (Spec, error) {
	second := func(name string) (Spec, error) {
		return Spec{}, field.Forbidden(templatePath.Child(name), "the Stack has a source of another kind: remove one of the two")
	}
	switch {
	case workspace.Local != nil:
		return second("local")
	case workspace.ProjectInfo != nil:
		return second("projectInfo")
	case workspace.Git != nil && spec.Git == nil:
		return second("git")
	case workspace.Flux != nil && spec.Git != nil:
		return second("flux")
	case workspace.Git != nil:
		return underGit(spec, workspace.Git, namespace)
	case workspace.Flux != nil:
		return underFlux(spec, workspace.Flux)
	}
	return spec, nil
}

func underGit(spec Spec, template *v1.WorkspaceGit, namespace string) (Spec, error) {
	path, repo := templatePath.Child("git"), spec.Git
	var dirErr, authErr *field.Error
	spec.Dir, dirErr = cleanDir(path.Child("dir"), cmp.Or(template.Dir, spec.Dir))
	repo.URL = cmp.Or(strings.TrimSpace(template.URL), repo.URL)
	repo.Shallow = repo.Shallow || template.Shallow
	if template.Ref != "" {
		repo.Ref, repo.Follow = template.Ref, false
	}
	if template.Auth != nil {
		stackHosts := repo.auth.hosts
		repo.auth, authErr = templateCredentials(path.Child("auth"), template.Auth, namespace)
		repo.auth.hosts = cmp.Or(repo.auth.hosts, stackHosts)
	}
	return checked(spec, validateURL(path.Child("url"), repo.URL), dirErr, authErr)
}

func underFlux(spec Spec, template *v1.WorkspaceArtifact) (Spec, error) {
	path := templatePath.Child("flux")
	dir, dirErr := cleanDir(path.Child("dir"), cmp.Or(template.Dir, spec.Dir))
	switch {
	case template.URL != "" && template.Digest != "":
		return checked(Spec{Artifact: template, Dir: dir}, dirErr)
	case template.URL != "" || template.Digest != "" || (spec.Flux == nil && spec.Program == ""):
		return Spec{}, field.Required(path, "it needs both url and digest")
	}
	spec.Dir = dir
	return checked(spec, dirErr)
}
