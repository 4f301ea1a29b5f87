package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackjob/stackjob/internal/view"
)

const (
	maxStacksOfCard = 6
	// commitColours is how many classes of commits overview.css has.
	commitColours = 6
)

// stageCard stands for the Stacks of one step that have the same gates and the same commits.
type stageCard struct {
	Stacks some[stageLink]
	// After names the gates.
	After   string
	State   string
	Commits []stageCommit
	// Unseen marks a gate that does not exist, or that the visitor may not list.
	Unseen bool
	// Own marks the Stack whose screen this is.
	Own bool
}

type stageLink struct {
	view.StackName
	Link string
}

type stageCommit struct {
	view.StageCommit
	// Colour is the same for one commit throughout a chain.
	Colour int
}

// IsTrouble reports whether the commit will go no further here without a person.
func (c stageCommit) IsTrouble() bool {
	return slices.Contains([]view.CommitStanding{view.CommitFailed, view.CommitRejected, view.CommitWithdrawn}, c.Standing)
}

// cardsOf puts the Stacks of a step that stand alike on one card. The rarest cards come first, since those are the news in a large wave.
func (p promotions) cardsOf(step []view.StackName, own view.StackName) []*stageCard {
	var ownCard, cards []*stageCard
	byContent := map[string]*stageCard{}
	for _, name := range step {
		card := p.cardOf(name)
		if name == own {
			card.Own = true
			ownCard = append(ownCard, card)
			continue
		}
		content := fmt.Sprint(card.After, card.State, card.Commits, card.Unseen)
		if alike := byContent[content]; alike != nil {
			alike.Stacks.Shown = append(alike.Stacks.Shown, card.Stacks.Shown...)
			continue
		}
		byContent[content] = card
		cards = append(cards, card)
	}
	slices.SortStableFunc(cards, func(a, b *stageCard) int { return len(a.Stacks.Shown) - len(b.Stacks.Shown) })
	for _, card := range cards {
		card.Stacks = firstOf(card.Stacks.Shown, maxStacksOfCard)
	}
	return append(ownCard, cards...)
}

func (p promotions) cardOf(name view.StackName) *stageCard {
	card := &stageCard{}
	card.Stacks.Shown = []stageLink{{StackName: name, Link: p.base + view.Path(name.Namespace, name.Stack, "")}}
	r := p.rows[name]
	if r == nil {
		card.Unseen = true
		return card
	}
	card.State, card.After = r.State, describeGates(r)
	for _, commit := range r.stage.Commits {
		card.Commits = append(card.Commits, stageCommit{StageCommit: commit})
	}
	return card
}

// colour gives each commit of the card the colour that it has in colours, or else the next.
func (c *stageCard) colour(colours map[string]int) {
	for i, commit := range c.Commits {
		if _, known := colours[commit.Commit]; !known {
			colours[commit.Commit] = len(colours) % commitColours
		}
		c.Commits[i].Colour = colours[commit.Commit]
	}
}

// describeGates returns, for example, "canary + 30m, the status e2e".
func describeGates(r *row) string {
	var gates []string
	for _, gate := range r.stage.Gates {
		text := "the status " + gate.Status
		if gate.Stack != "" {
			text = strings.TrimPrefix(gate.StackKey(r.Namespace).String(), r.Namespace+"/")
		}
		if gate.Soak != "" {
			text += " + " + string(gate.Soak)
		}
		gates = append(gates, text)
	}
	return view.Line(strings.Join(gates, ", "))
}
