package forge

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/view"
)

// Cluster is what this package needs of Kubernetes.
type Cluster interface {
	// Run reads a run from its logbook. It returns nil if the run has no logbook.
	Run(ctx context.Context, namespace, name string) (*view.Run, error)
	// Takers finds the Stacks that take outputs of the named Stack.
	Takers(ctx context.Context, namespace, name string) (view.Takers, error)
	// Create, Respecify and Delete manage the Stacks that preview pull requests. Respecify replaces a preview's spec.
	Create(ctx context.Context, preview *v1.Stack) error
	Respecify(ctx context.Context, preview *v1.Stack, spec v1.StackSpec) error
	Delete(ctx context.Context, preview *v1.Stack) error
}

// Syncer keeps the previews, commit statuses and comments up to date for the Stacks that share one repository and one credential.
// Whatever it remembers is only a cache that saves requests, and can be read again from the forge or the cluster.
type Syncer struct {
	api        api
	cluster    Cluster
	repository Repository
	page       view.Page

	// pulls has the pull requests by number. openPullsListed says that the open ones have been listed since the last poll began.
	pulls           map[int64]*knownPull
	openPullsListed bool
	// branchHeads has the latest commit of each base branch, as of the last poll.
	branchHeads map[string]string
	// ancestry has the answers of api.contains, which never change.
	ancestry *lru.Cache
	// posted has the statuses that the forge shows, for each commit that the last pass has reported on.
	posted map[string]statusesByName
	// runs has the runs that this pass has read, and formerRuns has the runs of the pass before. Older runs are forgotten.
	runs, formerRuns map[types.NamespacedName]*view.Run
}

// NewSyncer returns a Syncer. It does not contact the forge until Sync is called.
func NewSyncer(network egress.Network, repository Repository, credential Credential, cluster Cluster, page view.Page) *Syncer {
	return &Syncer{
		api:         newAPI(network, repository, credential),
		cluster:     cluster,
		repository:  repository,
		page:        page,
		pulls:       map[int64]*knownPull{},
		branchHeads: map[string]string{},
		ancestry:    lru.New(1000),
	}
}

// Group has the Stacks that share one repository and one credential.
type Group struct {
	Stacks []*v1.Stack
	// Previews has the existing previews of each Stack, by the number of their pull request.
	Previews map[*v1.Stack]map[int64]*v1.Stack
	// Partial says that some Stack of the repository is missing from Stacks because its credential cannot be read.
	// The overall status of a pull request then cannot be a success.
	Partial bool
}

// pass holds what one call of Sync collects.
type pass struct {
	*Syncer
	Group
	// wanted has the statuses that the forge should show, by commit. They are posted at the end of the pass.
	wanted map[string]statusesByName
	merged map[types.NamespacedName][]Merged
	// openPreviews counts each Stack's previews of open pull requests, for spec.pullRequests.limit.
	openPreviews map[*v1.Stack]int32
}

// Sync brings the previews, the statuses and the comments up to date. It returns the merged pull requests that each Stack is still
// dealing with, the latest first. If poll is false, Sync uses what it already knows of the pull requests, and only reports what has
// changed in the cluster. After an error it goes on with the rest of the work, and a later call retries what has failed.
func (s *Syncer) Sync(ctx context.Context, group Group, poll bool) (map[types.NamespacedName][]Merged, error) {
	s.formerRuns = s.runs
	s.runs = map[types.NamespacedName]*view.Run{}
	if poll {
		s.beginPoll()
	}
	p := &pass{
		Syncer:       s,
		Group:        group,
		wanted:       map[string]statusesByName{},
		merged:       map[types.NamespacedName][]Merged{},
		openPreviews: map[*v1.Stack]int32{},
	}
	var failed firstError
	for _, stack := range group.Stacks {
		failed.add(p.reportOnDeployedCommits(ctx, stack))
	}

	listErr := p.listOpenPulls(ctx)
	failed.add(listErr)
	p.countOpenPreviews()
	numbers := p.pullNumbers()
	for _, number := range numbers {
		failed.add(p.handlePull(ctx, number))
	}
	if listErr == nil {
		maps.DeleteFunc(s.pulls, func(number int64, _ *knownPull) bool { return !slices.Contains(numbers, number) })
	}

	failed.add(p.postStatuses(ctx))
	for _, merges := range p.merged {
		slices.SortFunc(merges, func(a, b Merged) int { return b.at.Compare(a.at) })
	}
	return p.merged, failed.err
}

// firstError keeps the first of several errors. The later ones usually have the same cause, such as an outage of the forge,
// and would only make the Stack's condition longer.
type firstError struct{ err error }

func (f *firstError) add(err error) {
	if f.err == nil {
		f.err = err
	}
}

// contains reports whether commit is equal to head, or is an ancestor of head. It is false if either is empty.
func (s *Syncer) contains(ctx context.Context, head, commit string) (bool, error) {
	if head == "" || commit == "" {
		return false, nil
	}
	if head == commit {
		return true, nil
	}
	if cached, found := s.ancestry.Get(head + commit); found {
		return cached.(bool), nil
	}
	contained, err := s.api.contains(ctx, head, commit)
	if err == nil {
		s.ancestry.Add(head+commit, contained)
	}
	return contained, err
}
