package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/storage"
)

// A pull request chooses the URLs in .gitmodules and .lfsconfig, and its program can read whatever is fetched from them. So unless its
// author is trusted, the credential goes only to the URLs that its base branch has too.

// baseBranch is the branch into which a pull request is to be merged.
type baseBranch struct {
	name string
	root endpoint
	// store keeps the commits of the branch and of its submodules, so that each is fetched only once. It is in the directory dir.
	store storage.Storer
	dir   string
	// withheld lists the URLs that did not get the credential.
	withheld []string
}

// openBaseBranch fetches nothing yet, because most commits have no submodules. The caller has to call close.
func openBaseBranch(root endpoint, name string) (*baseBranch, error) {
	dir, err := os.MkdirTemp("", "base-")
	if err != nil {
		return nil, fmt.Errorf("cannot create a repository for the branch %s: %w", name, err)
	}
	base := &baseBranch{name: name, root: root, dir: dir}
	repo, err := gogit.PlainInit(dir, true)
	if err != nil {
		base.close()
		return nil, fmt.Errorf("cannot create a repository in %s: %w", dir, err)
	}
	base.store = repo.Storer
	return base, nil
}

// close ignores a failure, since the directory has nothing that the pull request may not read.
func (b *baseBranch) close() { _ = os.RemoveAll(b.dir) }

// limit returns the endpoint of a submodule or an LFS server as it is if the base branch has its URL too, and otherwise without the
// credential. Nothing can be read over SSH without one, so that is an error.
func (b *baseBranch) limit(ctx context.Context, e endpoint) (endpoint, error) {
	if !e.onServerOf(b.root.address) || e.path == b.root.path {
		return e, nil
	}
	found, err := b.has(ctx, e.address)
	switch {
	case err != nil:
		return endpoint{}, fmt.Errorf("cannot tell whether the branch %s has the URL %s too: %w", b.name, e.address, err)
	case found:
		return e, nil
	}
	b.withheld = append(b.withheld, e.String())
	if e.isSSH() {
		return endpoint{}, invalidf("%s needs an SSH key", e.address)
	}
	public := address{scheme: e.scheme, host: e.host, port: e.port, path: e.path}
	return endpoint{address: public, network: e.network}, nil
}

// explain adds to the error of a checkout which URLs did not get the credential, and why.
func (b *baseBranch) explain(err error) error {
	if len(b.withheld) == 0 {
		return err
	}
	return fmt.Errorf("%w. The git credential was not sent to %s, because a pull request gets it only for the URLs that the branch %s "+
		"has too: add the URL there first, or set pullRequests.trustBranches", err, strings.Join(b.withheld, ", "), b.name)
}

// has reports whether the head of the branch names a URL, itself or in one of its submodules.
func (b *baseBranch) has(ctx context.Context, wanted address) (bool, error) {
	var head tip
	err := b.root.withSession(ctx, func(_ context.Context, _ session, refs *packp.AdvRefs) error {
		var found bool
		if head, found = findRef(refs, b.name); !found {
			return fmt.Errorf("%s has %w %q", b.root.address, ErrNoRef, b.name)
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	return b.search(ctx, b.root, head.commit, b.name, wanted)
}

// search looks for a URL in one commit, and then in the commits of its submodules.
func (b *baseBranch) search(ctx context.Context, e endpoint, hash plumbing.Hash, ref string, wanted address) (bool, error) {
	commit, err := fetcher{endpoint: e, store: b.store}.fetch(ctx, hash, checkout{shallow: true}.attempts(hash, ref)...)
	if err != nil {
		return false, err
	}
	modules, err := submodulesOf(commit)
	if err != nil {
		return false, err
	}
	isWanted := func(url string) bool {
		named, err := submoduleEndpoint(b.root, e.address, url)
		return err == nil && named.String() == wanted.String()
	}
	for _, m := range modules {
		if isWanted(m.url) {
			return true, nil
		}
	}
	if settings, err := readConfig(commit, ".lfsconfig"); err == nil && isWanted(lfsURL(settings)) {
		return true, nil
	}
	// A submodule that cannot be read matters only if no other has the URL.
	var unread error
	for _, m := range modules {
		found := false
		sub, err := submoduleEndpoint(b.root, e.address, m.url)
		if err == nil {
			found, err = b.search(ctx, sub, m.commit, m.branch, wanted)
		}
		if found {
			return true, nil
		}
		unread = errors.Join(unread, err)
	}
	return false, unread
}
