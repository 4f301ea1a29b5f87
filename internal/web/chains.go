package web

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stackjob/stackjob/internal/view"
)

const (
	maxChains      = 4
	maxCardsOfStep = 8
)

// chain shows which commit is where among the Stacks that spec.promoteAfter links.
type chain struct {
	// Steps begins with the Stacks that follow no other. Each Stack is in a later step than its gates, unless they form a cycle.
	Steps []some[*stageCard]
	// inFlight says that some commit has yet to reach some Stack.
	inFlight bool
}

type chains = some[*chain]

// promotions is the graph of the gates among the Stacks that a visitor can see.
type promotions struct {
	base      string
	rows      map[view.StackName]*row
	gates     map[view.StackName][]view.StackName
	followers map[view.StackName][]view.StackName
}

func promotionsAmong(visible []*row, base string) promotions {
	p := promotions{
		base: base, rows: map[view.StackName]*row{},
		gates: map[view.StackName][]view.StackName{}, followers: map[view.StackName][]view.StackName{},
	}
	for _, r := range visible {
		for _, gate := range r.gateStacks() {
			p.gates[r.stackName()] = append(p.gates[r.stackName()], gate)
			p.followers[gate] = append(p.followers[gate], r.stackName())
		}
	}
	for _, r := range visible {
		if p.has(r) {
			p.rows[r.stackName()] = r
		}
	}
	return p
}

func (r *row) gateStacks() (names []view.StackName) {
	for _, gate := range r.stage.Gates {
		if gate.Stack != "" {
			names = append(names, view.StackName{Namespace: cmp.Or(gate.Namespace, r.Namespace), Stack: gate.Stack})
		}
	}
	return names
}

// has reports whether a Stack is part of a chain.
func (p promotions) has(r *row) bool {
	return len(r.stage.Gates) > 0 || len(p.followers[r.stackName()]) > 0
}

// chainsAmong returns each chain that has one of the found Stacks, those with a commit on its way first.
func chainsAmong(visible, found []*row, base string) chains {
	p := promotionsAmong(visible, base)
	var all []*chain
	drawn := map[view.StackName]bool{}
	for _, r := range found {
		if !p.has(r) || drawn[r.stackName()] {
			continue
		}
		members := p.linkedTo(r.stackName())
		maps.Copy(drawn, members)
		all = append(all, p.chainOf(members, view.StackName{}))
	}
	inFlight := slices.DeleteFunc(slices.Clone(all), func(c *chain) bool { return !c.inFlight })
	atRest := slices.DeleteFunc(all, func(c *chain) bool { return c.inFlight })
	return firstOf(append(inFlight, atRest...), maxChains)
}

// chainAround returns the chain that a Stack is part of, or nil.
func chainAround(own *row, visible []*row, base string) *chain {
	p := promotionsAmong(visible, base)
	if !p.has(own) {
		return nil
	}
	return p.chainOf(p.linkedTo(own.stackName()), own.stackName())
}

// linkedTo returns a Stack with all that gates lead to, in either direction.
func (p promotions) linkedTo(start view.StackName) map[view.StackName]bool {
	members := map[view.StackName]bool{start: true}
	for queue := []view.StackName{start}; len(queue) > 0; queue = queue[1:] {
		for _, next := range slices.Concat(p.gates[queue[0]], p.followers[queue[0]]) {
			if !members[next] {
				members[next] = true
				queue = append(queue, next)
			}
		}
	}
	return members
}

// chainOf draws a chain. The Stack named own gets a card to itself, at the top of its step.
func (p promotions) chainOf(members map[view.StackName]bool, own view.StackName) *chain {
	names := slices.SortedFunc(maps.Keys(members), func(a, b view.StackName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Stack, b.Stack))
	})
	c := &chain{}
	colours := map[string]int{}
	for _, step := range inLayers(names, func(name view.StackName) []view.StackName { return p.gates[name] }) {
		cards := firstOf(p.cardsOf(step, own), maxCardsOfStep)
		for _, card := range cards.Shown {
			card.colour(colours)
		}
		c.Steps = append(c.Steps, cards)
	}
	c.inFlight = len(colours) > 1
	return c
}
