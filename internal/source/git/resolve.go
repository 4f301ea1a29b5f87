package git

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"github.com/stackjob/stackjob/internal/egress"
)

var (
	fullCommit  = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)
	shortCommit = regexp.MustCompile(`^[0-9a-fA-F]{7,39}$`)
)

// IsCommit reports whether ref is a full commit ID.
func IsCommit(ref string) bool { return fullCommit.MatchString(ref) }

func listRefs(ctx context.Context, network egress.Network, remote Remote) (*packp.AdvRefs, error) {
	e, err := remote.endpoint(network)
	if err != nil {
		return nil, err
	}
	var listing *packp.AdvRefs
	err = e.withSession(ctx, func(_ context.Context, _ session, refs *packp.AdvRefs) error {
		listing = refs
		return nil
	})
	return listing, err
}

// resolveIn returns the commit that a ref points at. A branch wins over a tag of the same name.
func resolveIn(refs *packp.AdvRefs, remote Remote, ref string) (string, error) {
	ref = strings.TrimSpace(ref)
	found, ok := findRef(refs, ref)
	switch {
	case ok:
		return found.commit.String(), nil
	case ref == "":
		return "", invalidf("no branch, tag or commit of %s is named", remote)
	case shortCommit.MatchString(ref):
		return "", invalidf("%s has no branch or tag %q: if that is a commit, give all 40 digits", remote, ref)
	default:
		return "", fmt.Errorf("%s has %w %q: check the name, or push it", remote, ErrNoRef, ref)
	}
}

// tip is where a ref points. For an annotated tag, object is the tag itself. For any other ref, object is the same as commit.
type tip struct{ object, commit plumbing.Hash }

func findRef(refs *packp.AdvRefs, ref string) (tip, bool) {
	if ref == plumbing.HEAD.String() && refs.Head != nil {
		return tip{object: *refs.Head, commit: *refs.Head}, true
	}
	for _, prefix := range []string{"", "refs/heads/", "refs/tags/", "refs/", "refs/remotes/"} {
		if _, ok := refs.References[prefix+ref]; ok {
			return tipOf(refs, prefix+ref), true
		}
	}
	return tip{}, false
}

func tipOf(refs *packp.AdvRefs, name string) tip {
	object := refs.References[name]
	if commit, annotated := refs.Peeled[name]; annotated {
		return tip{object: object, commit: commit}
	}
	return tip{object: object, commit: object}
}
