// Package forge connects Stacks to GitHub, GitLab and Gitea. It creates a preview Stack for each pull request,
// and reports on pull requests and commits with statuses and comments. What has been reported is read back from the forge itself,
// so a restart of the operator loses nothing and repeats nothing. Start reading at Sync, in syncer.go.
package forge

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/source/git"
)

// Repository is the repository on a forge to which the operator reports about a Stack.
type Repository struct {
	Type v1.ForgeType
	// Server is the forge's address, and Path is the repository on it, such as "platform/infrastructure".
	Server, Path string
	// Name is spec.forge.name. It begins the name of each status, and distinguishes this operator's comment from another operator's.
	Name string
}

// ID is equal for Stacks that report to the same repository under the same name. Such Stacks share one comment on a pull request,
// if they also have the same credential.
func (r Repository) ID() string {
	return v1.Digest(string(r.Type), r.Server, strings.ToLower(r.Path), r.Name)
}

var (
	apiPathSuffix  = regexp.MustCompile(`/api/v\d$`)
	gitHubAPIHost  = regexp.MustCompile(`^api\.(github\.com|[^.]+\.ghe\.com)$`)
	repositoryPath = regexp.MustCompile(`^[-.\w]*\w[-.\w]*(/[-.\w]*\w[-.\w]*)+$`)
)

// RepositoryOf works out the repository to which the operator reports about a Stack.
// It starts from spec.projectRepo, and spec.forge overrides that.
func RepositoryOf(stack *v1.Stack) (Repository, error) {
	spec := stack.Spec.Forge
	r := Repository{Type: spec.Type, Name: cmp.Or(spec.Name, "stackjob")}
	if server, path, err := git.Locate(stack.Spec.ProjectRepo); err == nil {
		r.Server, r.Path = server, path
	}
	if given := strings.TrimRight(strings.TrimSpace(spec.URL), "/"); given != "" {
		server, err := parseServer(given, r.Path)
		if err != nil {
			return r, err
		}
		r.Server = server.String()
		// If the server is https://example.com/git, the "git/" in spec.projectRepo is not part of the repository's path.
		serverPath := strings.TrimPrefix(server.Path+"/", "/")
		r.Path = strings.TrimPrefix(r.Path, serverPath)
	}
	if given := strings.TrimSuffix(strings.Trim(spec.Repository, "/ "), ".git"); given != "" {
		r.Path = given
	}
	switch {
	case r.Server == "":
		return r, errors.New("spec.forge.url: a Stack without projectRepo needs it")
	case !repositoryPath.MatchString(r.Path):
		return r, errors.New("spec.forge.repository: expected a path such as platform/infrastructure")
	}
	return r, nil
}

// parseServer reads spec.forge.url. People also put the address of the API or of the repository there, so it accepts those too.
func parseServer(given, repository string) (*url.URL, error) {
	trimmed := strings.TrimSuffix(given, ".git")
	trimmed = strings.TrimSuffix(trimmed, "/"+repository)
	trimmed = apiPathSuffix.ReplaceAllString(trimmed, "")
	server, err := url.Parse(trimmed)
	isHTTP := err == nil && (server.Scheme == "https" || server.Scheme == "http")
	if !isHTTP || server.Host == "" || server.User != nil || strings.ContainsAny(given, "?#") {
		return nil, errors.New("spec.forge.url: expected an address such as https://git.example.com, without credentials")
	}
	server.Host = gitHubAPIHost.ReplaceAllString(strings.ToLower(server.Host), "$1")
	return server, nil
}
