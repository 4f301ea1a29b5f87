package actions

import (
	"context"
	"fmt"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// Promote lets the commit through that waits for the Stack's spec.promoteAfter.
type Promote struct {
	// Commit, if set, is the waiting commit or its first digits. The action is refused if another commit waits by now.
	Commit string
}

func (a *Promote) Describe() Description {
	return Description{
		Verb:  view.VerbPromote,
		Label: "Promote the commit",
		Help: Help{
			Arguments: "STACK [COMMIT]",
			Short:     "Let a commit through that waits for promotion",
			Long: `Let the one commit through that has not passed spec.promoteAfter. Approval and windows
still apply to it. With COMMIT, which may be only its first digits, this fails if
another has taken its place.`,
			Example: "  stackjob promote prod 4f1c9e2 --wait",
		},
		Params: []Param{{Name: "commit", Label: "The commit, if only a certain one", Presence: Optional, Text: &a.Commit}},
		MayAsk: true, CanWait: true,

		ApproversAnnotation: v1.AnnotationPromote,
	}
}

func (a *Promote) prepare(_ context.Context, _ *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	commit := view.WaitingCommit(stack)
	if commit == "" {
		return nil, notApplicable("no commit of the Stack %s waits for promotion", stack.Name).suggestStatus()
	}
	short := view.ShortRevision(commit)
	if !strings.HasPrefix(commit, a.Commit) {
		return nil, outdated("commit", "the commit that waits is %s, not %q", short, a.Commit).suggest("see it", view.VerbStatus)
	}
	if stack.Pin() != "" {
		refusal := notApplicable("the Stack %s is pinned, so it takes no newer commit", stack.Name)
		return nil, refusal.suggest("let it follow its source", view.VerbUnpin)
	}
	const effect = "This lets it through now, with all commits before it. Any later commit waits again."
	return &Prepared{
		Confirmation: view.DescribeWaitingCommit(stack) + "\n" + effect,
		write: answer{
			annotation: v1.AnnotationPromote,
			value:      commit,
			message:    fmt.Sprintf("Let the commit %s of the Stack %s through.", short, stack.Name),
			goal:       view.Goal{Revision: commit},
		},
	}, nil
}
