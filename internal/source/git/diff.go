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

// Comparing two commits takes the operator's memory and disk, and at best saves one run.
// So beyond these limits the comparison is abandoned, and the Stack runs.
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

// changes lists the paths that differ. A rename counts as a change to both names.
func (s commitRange) changes(ctx context.Context, network egress.Network) (changes []change, err error) {
	e, err := s.remote.endpoint(network)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "stackjob-diff")
	if err != nil {
		return nil, err
	}
	store := filesystem.NewStorage(osfs.New(dir), cache.NewObjectLRU(diffCacheSize))
	defer func() { err = errors.Join(err, store.Close(), os.RemoveAll(dir)) }()

	f := fetcher{endpoint: e, store: store, treesOnly: true, maxPackBytes: maxDiffPackBytes}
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
