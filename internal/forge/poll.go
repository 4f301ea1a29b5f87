package forge

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// pollAnswers has what the forge has answered since the last poll began. A question without an answer here is asked when it comes up.
type pollAnswers struct {
	openPullsListed bool
	defaultBranch   string
	// branchHeads has the latest commit of each branch, or "" if there is no such branch.
	branchHeads map[string]string
	// mergeQueue is nil until the forge has been asked.
	mergeQueue map[int64][]string
	// These maps are by the number of the pull request. missingPulls has the forge's answer for each number that it does not know.
	missingPulls map[int64]error
	places       map[int64]pullPlace
	testMerges   map[int64]string
	// checked has the statuses and checks that have been read for spec.promoteAfter.
	checked map[CheckKey]bool
}

func newPollAnswers() pollAnswers {
	return pollAnswers{
		branchHeads:  map[string]string{},
		missingPulls: map[int64]error{},
		places:       map[int64]pullPlace{},
		testMerges:   map[int64]string{},
		checked:      map[CheckKey]bool{},
	}
}

// beginPoll forgets whatever may have changed on the forge, so that this pass reads it again.
func (s *Syncer) beginPoll() {
	s.lastPoll = newPollAnswers()
	for _, pull := range s.pulls {
		// A merged pull request never changes again.
		pull.upToDate = pull.stage == pullMerged && pull.mergeCommit != ""
		if !pull.filesAreFinal() {
			pull.filesRead = time.Time{}
		}
	}
}

// stackProgress has the parts of a Stack's status that the plans of its previews depend on.
type stackProgress struct{ commit, stateChangedBy string }

// noteProgress reports whether a Stack with previews has a new commit, or has changed its state, since the last pass.
func (s *Syncer) noteProgress(group Group) (hasProgressed bool) {
	before := s.progress
	s.progress = map[types.NamespacedName]stackProgress{}
	for _, stack := range group.Stacks {
		now := stackProgress{commit: latestCommit(stack), stateChangedBy: stack.Status.StateChangedBy}
		s.progress[keyOf(stack)] = now
		if len(group.Previews[stack]) > 0 && now != before[keyOf(stack)] {
			hasProgressed = true
		}
	}
	return hasProgressed
}
