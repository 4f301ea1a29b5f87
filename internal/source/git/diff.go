package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/stackjob/stackjob/internal/egress"
)

// Two commits are compared to see whether a Stack's spec.paths have changed. That takes the operator's memory and disk,
// and at best saves one run. So beyond the first three limits the comparison is abandoned, and the Stack runs.
// diffCacheSize is only the size of the cache of git objects.
const (
	maxDiffDepth     = 1000
	maxDiffPackBytes = 256 << 20
	maxDiffChanges   = 20_000
	diffCacheSize    = 8 * cache.MiByte
)

// commitRange names two commits of a ref that are to be compared.
type commitRange struct {
	remote   Remote
	ref      string
	from, to plumbing.Hash
}

// changes fetches both commits into a temporary directory, and lists the paths that differ between them. A rename
// counts as a change to both names.
func (s commitRange) changes(ctx context.Context, network egress.Network) (changes []change, err error) {
	f, cleanUp, err := temporaryFetcher(network, s.remote)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cleanUp()) }()

	from, err := s.tree(ctx, f, s.from)
	if err != nil {
		return nil, err
	}
	to, err := s.tree(ctx, f, s.to)
	if err != nil {
		return nil, err
	}
	diff, err := object.DiffTreeContext(ctx, from, to)
	if err != nil {
		return nil, err
	}
	if len(diff) > maxDiffChanges {
		return nil, fmt.Errorf("more than %d files differ", maxDiffChanges)
	}
	for _, d := range diff {
		changes = append(changes, change{
			path:      cmp.Or(d.To.Name, d.From.Name),
			submodule: d.From.TreeEntry.Mode == filemode.Submodule || d.To.TreeEntry.Mode == filemode.Submodule,
		})
	}
	return changes, nil
}

// temporaryFetcher returns a fetcher of commits and trees into a temporary directory, which cleanUp removes.
func temporaryFetcher(network egress.Network, remote Remote) (f fetcher, cleanUp func() error, err error) {
	e, err := remote.endpoint(network)
	if err != nil {
		return fetcher{}, nil, err
	}
	dir, err := os.MkdirTemp("", "stackjob-diff")
	if err != nil {
		return fetcher{}, nil, err
	}
	store := filesystem.NewStorage(osfs.New(dir), cache.NewObjectLRU(diffCacheSize))
	cleanUp = func() error { return errors.Join(store.Close(), os.RemoveAll(dir)) }
	return fetcher{endpoint: e, store: store, treesOnly: true, maxPackBytes: maxDiffPackBytes}, cleanUp, nil
}

func (s commitRange) tree(ctx context.Context, f fetcher, hash plumbing.Hash) (*object.Tree, error) {
	commit, err := f.fetch(ctx, hash, directly(hash, 1), fromRef(s.ref, recentHistory), fromRef(s.ref, maxDiffDepth))
	if err != nil {
		return nil, err
	}
	return commit.Tree()
}

// change is a path that differs between two commits.
type change struct {
	path      string
	submodule bool
}
