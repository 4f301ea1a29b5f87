package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// The picture has a column for each step of distance: what the Stack builds on to its left, and what builds on it to its right.
const (
	boxWidth, boxHeight = 170, 44
	columnStep, rowStep = 220, 56
	maxBoxes            = 60
)

type picture struct {
	Width, Height int
	Boxes         []*box
	Arrows        []string
	Cut           bool
}

type box struct {
	Name, Label string
	Phase       view.Phase
	X, Y        int
	Own         bool
	column      int
}

// picture is nil for a Stack that stands alone, and for a visitor who may not list its neighbours.
func (v *visit) picture(stack *v1.Stack) *picture {
	scope := ""
	if v.mayList(scope) != nil {
		if scope = v.namespace; v.mayList(scope) != nil {
			return nil
		}
	}
	rows, loading, _ := v.rows([]string{scope}) // without them there is no picture
	neighbours := map[string]*row{}
	for _, r := range rows {
		if r.Namespace == v.namespace {
			neighbours[r.Name] = r
		}
	}
	if neighbours[v.name] = rowOf(stack); loading {
		return nil
	}
	return draw(v.name, neighbours)
}

func draw(own string, stacks map[string]*row) *picture {
	p, dependents := &picture{}, map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(stacks)) {
		for _, prerequisite := range stacks[name].prerequisites {
			dependents[prerequisite] = append(dependents[prerequisite], name)
		}
	}
	prerequisites := func(name string) []string { return cmp.Or(stacks[name], &row{}).prerequisites }
	boxes := map[string]*box{}
	// A box goes as far out as its longest chain. The path ends a cycle.
	var place func(name string, path []string, direction int)
	place = func(name string, path []string, direction int) {
		column := len(path) * direction
		switch known := boxes[name]; {
		case slices.Contains(path, name), known != nil && len(path) > 0 && (known.column*direction >= len(path) || known.column*direction < 0):
			return
		case known == nil && len(boxes) == maxBoxes:
			p.Cut = true
			return
		case known == nil:
			boxes[name] = &box{Name: name, Label: protocol.Clip(name, 26), Own: name == own, Phase: cmp.Or(stacks[name], &row{State: view.State{Phase: "missing"}}).Phase}
			p.Boxes = append(p.Boxes, boxes[name])
		}
		boxes[name].column = column
		for _, next := range map[int][]string{-1: prerequisites(name), 1: dependents[name]}[direction] {
			place(next, append(slices.Clone(path), name), direction)
		}
	}
	place(own, nil, -1)
	if place(own, nil, 1); len(boxes) == 1 {
		return nil
	}
	first, filled := slices.MinFunc(p.Boxes, func(a, b *box) int { return a.column - b.column }).column, map[int]int{}
	for _, b := range p.Boxes {
		b.X, b.Y = (b.column-first)*columnStep+2, filled[b.column]*rowStep+2
		filled[b.column]++
		p.Width, p.Height = max(p.Width, b.X+boxWidth+2), max(p.Height, b.Y+boxHeight+2)
	}
	for _, to := range p.Boxes {
		for _, name := range prerequisites(to.Name) {
			if from := boxes[name]; from != nil {
				x, y, toY := from.X+boxWidth, from.Y+boxHeight/2, to.Y+boxHeight/2
				p.Arrows = append(p.Arrows, fmt.Sprintf("M%d %d C%d %d %d %d %d %d m-6 -4 l6 4 l-6 4", x, y, x+30, y, to.X-30, toY, to.X, toY))
			}
		}
	}
	return p
}
