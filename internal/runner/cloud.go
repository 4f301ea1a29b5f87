package runner

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// In Pulumi Cloud, the token decides which organization a bare name such as dev belongs to.

func (r *run) onCloud() bool {
	backend := r.project.backend()
	return backend == "" || strings.HasPrefix(backend, "https://") || strings.HasPrefix(backend, "http://")
}

var updateLink = regexp.MustCompile(`/([-.\w]+)/[^/]+/[^/]+/updates/\d+$`)

// owner is the organization that this run's update went to, if it was one in Pulumi Cloud.
func (r *run) owner() string {
	if match := updateLink.FindStringSubmatch(r.permalink); match != nil && r.onCloud() {
		return match[1]
	}
	if owner, _, qualified := strings.Cut(r.cli.Stack, "/"); qualified && r.onCloud() {
		return owner
	}
	return ""
}

// keepToOwner puts the organization of the last update before a bare name, so that another
// token does not lead to a second stack.
func (r *run) keepToOwner(ctx context.Context) error {
	if !r.onCloud() || strings.Contains(r.cli.Stack, "/") {
		return nil
	}
	retained, err := r.lastRetained(ctx)
	if retained != nil && retained.Owner != "" {
		r.cli.Stack = retained.Owner + "/" + r.cli.Stack
	}
	return err
}

// checkOwnerVisible tells a stack that has been removed from one that the token cannot see.
func (r *run) checkOwnerVisible(ctx context.Context, reason string) error {
	owner, _, qualified := strings.Cut(r.cli.Stack, "/")
	if !qualified || !r.onCloud() {
		return nil
	}
	owners, err := r.cli.Owners(ctx)
	if err != nil || slices.ContainsFunc(owners, func(name string) bool { return strings.EqualFold(name, owner) }) {
		return err
	}
	return fail(reason, "The stack %s cannot be seen with the access token, which is not of the organization %s. "+
		"Give the Stack a token that is.", r.cli.Stack, owner)
}
