package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/stackjob/stackjob/internal/egress"
)

// CheckoutOptions tunes Checkout.
type CheckoutOptions struct {
	// Shallow fetches as little history as the server allows.
	Shallow bool
	// Ref is the branch or tag at which the commit was seen, if known. If the server does not serve commits by ID, the history of this ref
	// is searched for the commit before that of all other refs.
	Ref string
	// Base is set for the commit of a pull request whose author is not trusted, and names its base branch. The credential then goes only
	// to the submodules and LFS servers that this branch has too.
	Base string
}

// Checkout puts the commit, its submodules and their LFS files in dir, with HEAD detached and no credential recorded.
// The directory must be empty or missing, and is left empty on failure.
//
// Only a run's pod calls it, and never the operator. So it may connect to any address, and it also trusts the SSH hosts in
// the files that SSH_KNOWN_HOSTS names, or else in ~/.ssh/known_hosts and /etc/ssh/ssh_known_hosts.
func Checkout(ctx context.Context, remote Remote, commit, dir string, opts CheckoutOptions) error {
	if !IsCommit(commit) {
		return invalidf("%q is not a commit: give all 40 digits", commit)
	}
	root, err := remote.endpoint(egress.Unrestricted())
	if err != nil {
		return err
	}
	root.knownHostsFiles = systemKnownHostsFiles()
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot check out %s: %w", remote, err)
	}
	if len(entries) > 0 {
		return fmt.Errorf("cannot check out %s: %s is not empty", remote, dir)
	}
	c := checkout{root: root, shallow: opts.Shallow}
	if opts.Base != "" {
		if c.base, err = openBaseBranch(root, opts.Base); err != nil {
			return err
		}
		defer c.base.close()
	}
	if err := c.repository(ctx, root, plumbing.NewHash(commit), opts.Ref, dir); err != nil {
		if c.base != nil {
			err = c.base.explain(err)
		}
		return errors.Join(err, empty(dir))
	}
	return nil
}

// checkout has the settings that apply to a repository and to all its submodules. The field root is the top repository, whose credential is
// also used for the submodules on the same server.
type checkout struct {
	root    endpoint
	shallow bool
	// base is nil unless the commit is that of a pull request whose author is not trusted.
	base *baseBranch
}

// endpointOf decides where a URL in .gitmodules or .lfsconfig leads, and whether it gets the credential.
func (c checkout) endpointOf(ctx context.Context, parent address, url string) (endpoint, error) {
	e, err := submoduleEndpoint(c.root, parent, url)
	if err != nil || c.base == nil {
		return e, err
	}
	return c.base.limit(ctx, e)
}

// repository checks out one repository, and then its submodules.
func (c checkout) repository(ctx context.Context, e endpoint, hash plumbing.Hash, ref, dir string) error {
	repo, err := gogit.PlainInit(dir, false)
	if err == nil {
		_, err = repo.CreateRemote(&config.RemoteConfig{Name: gogit.DefaultRemoteName, URLs: []string{e.origin()}})
	}
	if err != nil {
		return fmt.Errorf("cannot create a repository in %s: %w", dir, err)
	}
	commit, err := fetcher{endpoint: e, store: repo.Storer}.fetch(ctx, hash, c.attempts(hash, ref)...)
	if err != nil {
		return err
	}
	worktree, err := repo.Worktree()
	if err == nil {
		err = worktree.Checkout(&gogit.CheckoutOptions{Hash: hash, Force: true})
	}
	if err != nil {
		return fmt.Errorf("cannot write the files of commit %s to %s: %w", hash, dir, err)
	}
	if err := c.fetchLFSFiles(ctx, e, commit, dir); err != nil {
		return err
	}

	modules, err := submodulesOf(commit)
	if err != nil {
		return err
	}
	for _, m := range modules {
		sub, err := c.endpointOf(ctx, e.address, m.url)
		if err == nil {
			err = c.repository(ctx, sub, m.commit, m.branch, filepath.Join(dir, m.path))
		}
		if err != nil {
			return fmt.Errorf("submodule %s: %w", m.path, err)
		}
	}
	return nil
}

// attempts lists the ways to get a commit, the cheapest first.
func (c checkout) attempts(hash plumbing.Hash, ref string) []attempt {
	attempts := []attempt{directly(hash, fullHistory)}
	if c.shallow {
		attempts = []attempt{directly(hash, 1)}
		if ref != "" {
			attempts = append(attempts, fromRef(ref, recentHistory))
		}
	}
	if ref != "" {
		attempts = append(attempts, fromRef(ref, fullHistory))
	}
	return append(attempts, fromBranchesAndTags(), fromOtherRefs())
}

// empty removes everything in dir. It keeps dir itself, which may be a mount point.
func empty(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}
