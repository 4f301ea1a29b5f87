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
)

// A diff runs in the operator and only ever saves a run, so past these limits it is given up.
const (
	maxDiffDepth     = 1000
	maxDiffPackBytes = 256 << 20
	maxDiffChanges   = 20_000
	diffCacheSize    = 8 * cache.MiByte
)

// span names the difference between two commits of a ref.
type span struct {
	remote   Remote
	ref      string
	from, to plumbing.Hash
}

// changes lists the paths that differ. A rename counts as a change to both names.
func (s span) changes(ctx context.Context) (changes []change, err error) {
	e, err := s.remote.endpoint()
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

func (s span) tree(ctx context.Context, f fetcher, hash plumbing.Hash) (*object.Tree, error) {
	commit, err := f.fetch(ctx, hash, directly(hash, 1), behindRef(s.ref, recentHistory), behindRef(s.ref, maxDiffDepth))
	if err != nil {
		return nil, err
	}
	return commit.Tree()
}
