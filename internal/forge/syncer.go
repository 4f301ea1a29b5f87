package forge

import (
	"context"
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
	// Create, Update and Delete manage the Stacks that preview pull requests. Update gives a preview the spec and the
	// annotations of wanted, and leaves its other annotations alone.
	Create(ctx context.Context, preview *v1.Stack) error
	Update(ctx context.Context, preview, wanted *v1.Stack) error
	Delete(ctx context.Context, preview *v1.Stack) error
}

// Syncer keeps the previews, commit statuses and comments up to date for the Stacks that share one repository and one credential.
// Whatever it remembers is only a cache that saves requests, and can be read again from the forge or the cluster.
type Syncer struct {
	api        api
	cluster    Cluster
	repository Repository
	page       view.Page

	// pulls has the pull requests by number.
	pulls map[int64]*knownPull
	// lastPoll has the answers that are asked for again at each poll.
	lastPoll pollAnswers
	// progress has how far each Stack with previews had come at the last pass.
	progress map[types.NamespacedName]stackProgress
	// ancestry has the answers of api.contains, which never change.
	ancestry *lru.Cache
	// checks has the latest Check that was read for each CheckKey.
	checks *lru.Cache
	// posted has the statuses that the forge shows, for each place that the last pass has reported on.
	posted map[place]statusesByName
	// followed has the statuses that have to be ended once no pass wants them any longer.
	followed map[place]map[string]subject
	// searchedBranches has the branches that have been searched for pending statuses from before a restart.
	searchedBranches map[string]bool
	// runs has the runs that this pass has read, and formerRuns has the runs of the pass before. Older runs are forgotten.
	runs, formerRuns map[types.NamespacedName]*view.Run
}

// NewSyncer returns a Syncer. It does not contact the forge until Sync is called.
func NewSyncer(network egress.Network, repository Repository, credential Credential, cluster Cluster, page view.Page) *Syncer {
	return &Syncer{
		api:              newAPI(network, repository, credential),
		cluster:          cluster,
		repository:       repository,
		page:             page,
		pulls:            map[int64]*knownPull{},
		lastPoll:         newPollAnswers(),
		followed:         map[place]map[string]subject{},
		searchedBranches: map[string]bool{},
		ancestry:         lru.New(1000),
		checks:           lru.New(maxKnownChecks),
	}
}

// Group has the Stacks that share one repository and one credential.
type Group struct {
	Stacks []*v1.Stack
	// Previews has the existing previews of each Stack, by the number of their pull request.
	Previews map[*v1.Stack]map[int64]*v1.Stack
	// Others has the Stacks of the repository that have another credential, or none that can be read. Their statuses are left alone.
	Others []*v1.Stack
	// Partial says that some Stack of the repository is missing from Stacks because its credential cannot be read.
	// The overall status of a pull request then cannot be a success.
	Partial bool
}

// Outcome is what a call of Sync has found, for the controller.
type Outcome struct {
	// Merged has the merged pull requests that each Stack is still dealing with, the latest first.
	Merged map[types.NamespacedName][]Merged
	// Problems has the errors that concern only one Stack, such as a wrong number in its annotation.
	Problems map[types.NamespacedName]error
	// PollSoon says that the forge is still working something out after a push. No webhook says when it has finished.
	PollSoon bool
}

// pass holds what one call of Sync collects.
type pass struct {
	*Syncer
	Group
	outcome Outcome
	// wanted has the statuses that the forge should show. They are posted at the end of the pass.
	wanted map[place]statusesByName
	// proposals has what the open pull requests have to report. Several pull requests may propose the same commit.
	proposals map[place]*proposal
	// reportedPulls has the open pull requests that get statuses, and failedPulls has the pull requests on which the pass met an error.
	reportedPulls, failedPulls []*knownPull
	// deployers has the Stacks that report on their own updates at each place.
	deployers map[place][]*v1.Stack
	// openPreviews counts each Stack's previews of open pull requests, for spec.pullRequests.limit.
	openPreviews map[*v1.Stack]int32
}

func (s *Syncer) newPass(group Group) *pass {
	return &pass{
		Syncer:       s,
		Group:        group,
		outcome:      Outcome{Merged: map[types.NamespacedName][]Merged{}, Problems: map[types.NamespacedName]error{}},
		wanted:       map[place]statusesByName{},
		proposals:    map[place]*proposal{},
		deployers:    map[place][]*v1.Stack{},
		openPreviews: map[*v1.Stack]int32{},
	}
}

// Sync brings the previews, the statuses and the comments up to date. If poll is false, Sync uses what it already knows of the pull
// requests, and only reports what has changed in the cluster. The error concerns all Stacks of the group. After an error Sync goes on
// with the rest of the work, and a later call retries what has failed.
func (s *Syncer) Sync(ctx context.Context, group Group, poll bool) (Outcome, error) {
	s.formerRuns = s.runs
	s.runs = map[types.NamespacedName]*view.Run{}
	// A Stack's progress outdates its previews. A poll keeps the Syncer from making a preview again whose pull request has been merged.
	hasProgressed := s.noteProgress(group)
	if poll || hasProgressed {
		s.beginPoll()
	}
	p := s.newPass(group)
	if isFirstPass := s.posted == nil; isFirstPass {
		p.followPreviewedHeads()
	}

	var failed firstError
	failed.add(p.handlePulls(ctx))
	for _, stack := range group.Stacks {
		failed.add(p.reportOnDeployedCommits(ctx, stack))
	}
	p.wantProposalStatuses()
	// After an error, a status may be missing from p.wanted although it still holds.
	wantedIsComplete := failed.err == nil
	failed.add(p.postStatuses(ctx))
	if wantedIsComplete {
		failed.add(p.followRecentCommits(ctx))
		failed.add(p.endUnwantedStatuses(ctx))
	}

	for _, merges := range p.outcome.Merged {
		slices.SortFunc(merges, func(a, b Merged) int { return b.at.Compare(a.at) })
	}
	return p.outcome, failed.err
}

func keyOf(stack *v1.Stack) types.NamespacedName {
	return types.NamespacedName{Namespace: stack.Namespace, Name: stack.Name}
}

// addProblem notes an error that only this Stack is to show. A Stack keeps its first error, and nil is ignored.
func (p *pass) addProblem(stack *v1.Stack, err error) {
	if err != nil && p.outcome.Problems[keyOf(stack)] == nil {
		p.outcome.Problems[keyOf(stack)] = err
	}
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
