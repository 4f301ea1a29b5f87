package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/storage"
)

const (
	fullHistory   = 0
	recentHistory = 50
)

// attempt is one way to get a commit. A server may refuse to send a commit that no ref points at, so a fetch makes several
// attempts, each of which asks for more history than the one before.
type attempt struct {
	// wants picks the objects to ask for from the server's list of refs. If it picks none, the attempt is skipped.
	wants func(*packp.AdvRefs) []plumbing.Hash
	depth int
	// optional says that a refusal by the server is not an error. The fetch then goes on to the next attempt.
	optional bool
}

// directly asks for the commit through a ref that points at it, which every server allows, or else by its ID if
// the server offers that.
func directly(commit plumbing.Hash, depth int) attempt {
	return attempt{depth: depth, optional: true, wants: func(refs *packp.AdvRefs) []plumbing.Hash {
		for name := range refs.References {
			if t := tipOf(refs, name); t.commit == commit {
				return []plumbing.Hash{t.object}
			}
		}
		if refs.Capabilities.Supports(capability.AllowReachableSHA1InWant) ||
			refs.Capabilities.Supports(capability.AllowTipSHA1InWant) {
			return []plumbing.Hash{commit}
		}
		return nil
	}}
}

// fromRef asks for the history of one ref.
func fromRef(ref string, depth int) attempt {
	return attempt{depth: depth, wants: func(refs *packp.AdvRefs) []plumbing.Hash {
		if t, ok := findRef(refs, strings.TrimSpace(ref)); ok {
			return []plumbing.Hash{t.object}
		}
		return nil
	}}
}

// fromBranchesAndTags asks for the full history of all branches and tags.
func fromBranchesAndTags() attempt {
	return fromRefs(func(ref plumbing.ReferenceName) bool { return ref.IsBranch() || ref.IsTag() })
}

// fromOtherRefs asks for the full history of all other refs, such as those of pull requests.
func fromOtherRefs() attempt {
	return fromRefs(func(ref plumbing.ReferenceName) bool { return !ref.IsBranch() && !ref.IsTag() })
}

func fromRefs(wanted func(plumbing.ReferenceName) bool) attempt {
	return attempt{wants: func(refs *packp.AdvRefs) (wants []plumbing.Hash) {
		for name, hash := range refs.References {
			if wanted(plumbing.ReferenceName(name)) {
				wants = append(wants, hash)
			}
		}
		return wants
	}}
}

// fetcher downloads commits into a store. It never tells the server which objects it has already. So each download
// is complete in itself, and any commit that is in the store has all its files there too.
type fetcher struct {
	endpoint endpoint
	store    storage.Storer
	// treesOnly leaves out the contents of files, where the server can.
	treesOnly bool
	// maxPackBytes limits the size of one download. Zero means no limit.
	maxPackBytes int64
}

func (f fetcher) fetch(ctx context.Context, hash plumbing.Hash, attempts ...attempt) (*object.Commit, error) {
	if commit, err := object.GetCommit(f.store, hash); err == nil {
		return commit, nil
	}
	for _, a := range attempts {
		boundary, err := f.try(ctx, a)
		if err != nil {
			return nil, err
		}
		commit, err := object.GetCommit(f.store, hash)
		if errors.Is(err, plumbing.ErrObjectNotFound) {
			continue
		}
		if err == nil && len(boundary) > 0 {
			err = f.store.SetShallow(boundary)
		}
		return commit, err
	}
	return nil, fmt.Errorf("%s has no commit %s: it was never pushed, or was rewritten since",
		f.endpoint.address, hash)
}

// try makes one attempt. It returns the commits at which the server has cut off a shallow history.
func (f fetcher) try(ctx context.Context, a attempt) (boundary []plumbing.Hash, err error) {
	err = f.endpoint.withSession(ctx, func(ctx context.Context, s session, refs *packp.AdvRefs) error {
		wants := a.wants(refs)
		if len(wants) == 0 {
			return nil
		}
		req, err := f.request(refs.Capabilities, wants, a.depth)
		if err != nil {
			return err
		}
		resp, err := s.upload(ctx, req)
		if err != nil {
			// Servers word a refusal in many ways, so any error counts as a refusal.
			// If the cause is an outage, the next attempt reports it.
			advertised := slices.Contains(slices.Collect(maps.Values(refs.References)), wants[0])
			if a.optional && !advertised && ctx.Err() == nil {
				return nil
			}
			return err
		}
		defer func() { _ = resp.Close() }()
		boundary = resp.Shallows
		return packfile.UpdateObjectStorage(f.store, f.pack(req, resp))
	})
	return boundary, err
}

func (f fetcher) request(offered *capability.List, wants []plumbing.Hash, depth int) (*packp.UploadPackRequest, error) {
	req := packp.NewUploadPackRequestFromCapabilities(offered)
	req.Wants = wants
	req.Capabilities.Delete(capability.ThinPack)
	var errs []error
	use := func(c capability.Capability) bool {
		if !offered.Supports(c) {
			return false
		}
		errs = append(errs, req.Capabilities.Set(c))
		return true
	}
	use(capability.NoProgress)
	if depth != fullHistory && use(capability.Shallow) {
		req.Depth = packp.DepthCommits(depth)
	}
	if f.treesOnly && use(capability.Filter) {
		req.Filter = packp.FilterBlobNone()
	}
	return req, errors.Join(errs...)
}

func (f fetcher) pack(req *packp.UploadPackRequest, resp io.ReadCloser) io.Reader {
	if f.maxPackBytes > 0 {
		resp = &capped{ReadCloser: resp, left: f.maxPackBytes}
	}
	switch {
	case req.Capabilities.Supports(capability.Sideband64k):
		return sideband.NewDemuxer(sideband.Sideband64k, resp)
	case req.Capabilities.Supports(capability.Sideband):
		return sideband.NewDemuxer(sideband.Sideband, resp)
	default:
		return resp
	}
}
