package git

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/stackjob/stackjob/internal/egress"
)

// maxHistory is how many commits Answer.History has at most. A comparison can reach each of them.
const maxHistory = maxDiffDepth

// branchHead is a ref, and the commit at which it was seen.
type branchHead struct{ ref, commit string }

// history is the outcome of reading the commits that lead to a branchHead.
type history struct {
	commits []string
	err     error
}

func (s *subscription) historyToRead() (branchHead, bool) {
	return branchHead{ref: s.query.Ref, commit: s.commit}, s.query.History && s.commit != "" && s.err == nil
}

// nextHistory returns a history to read, if a subscription needs one and none is being read. It also drops those that nobody needs.
func (f *feed[K]) nextHistory() (branchHead, bool) {
	wanted := map[branchHead]bool{}
	for _, sub := range f.subs {
		if head, ok := sub.historyToRead(); ok {
			wanted[head] = true
		}
	}
	maps.DeleteFunc(f.histories, func(head branchHead, _ history) bool { return !wanted[head] })
	for head := range wanted {
		if _, done := f.histories[head]; !done && f.cancelHistory == nil {
			return head, true
		}
	}
	return branchHead{}, false
}

func (p *Poller[K]) readHistory(ctx context.Context, f *feed[K], head branchHead) {
	var read history
	err := p.comparisons.do(ctx, func(ctx context.Context) (err error) {
		read.commits, err = head.firstParents(ctx, p.network, f.remote)
		return err
	})
	if err != nil {
		read = history{err: fmt.Errorf("reading the history of %s: %w", head.ref, err)}
	}
	p.publish(f, func() {
		f.cancelHistory = nil
		if f.histories == nil {
			f.histories = map[branchHead]history{}
		}
		if ctx.Err() == nil {
			f.histories[head] = read
		}
	})
}

// firstParents lists the head, its first parent and so on. The commits that a merge has brought in are left out: the branch never
// pointed at them, and they may lack changes that the branch had before the merge.
func (h branchHead) firstParents(ctx context.Context, network egress.Network, remote Remote) (commits []string, err error) {
	f, cleanUp, err := temporaryFetcher(network, remote)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cleanUp()) }()

	commit, err := f.fetch(ctx, plumbing.NewHash(h.commit), fromRef(h.ref, maxHistory))
	for err == nil {
		commits = append(commits, commit.Hash.String())
		if len(commits) == maxHistory || commit.NumParents() == 0 {
			return commits, nil
		}
		commit, err = commit.Parent(0)
	}
	if len(commits) > 0 && errors.Is(err, plumbing.ErrObjectNotFound) { // the download ends here, since the branch has moved on
		return commits, nil
	}
	return nil, err
}
