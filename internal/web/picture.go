package web

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// These are the picture's dimensions in pixels. stack.html repeats the size of a box.
const (
	boxWidth, boxHeight       = 170, 44
	columnSpacing, rowSpacing = 220, 56
	margin                    = 2
)

const (
	maxBoxes      = 60
	maxLabelBytes = 26
)

// picture is the drawing of a Stack among its neighbours. The Stack's prerequisites are in the columns to its left, and the Stacks
// that depend on it are in the columns to its right.
type picture struct {
	Width, Height int
	Boxes         []*box
	// Arrows are SVG paths, each from a prerequisite to a Stack that depends on it.
	Arrows []string
	// Cut says that there are more than maxBoxes Stacks.
	Cut bool
}

type box struct {
	Name, Label string
	Phase       view.Phase
	X, Y        int
	// Own marks the Stack whose screen this is.
	Own bool
	// column is zero for the Stack whose screen this is, negative for its prerequisites, and positive for its dependents.
	column int
}

// picture draws a Stack with its prerequisites and dependents. It returns nil if the Stack has no such neighbours,
// if they are still loading, or if the visitor may not list them.
func (v *visit) picture(stack *v1.Stack) *picture {
	// A visitor who may list all Stacks has probably seen the overview, so the watch of all namespaces is already running,
	// and is used here too.
	watched := metav1.NamespaceAll
	if v.tryListing(watched) != nil {
		watched = v.namespace
		if v.tryListing(watched) != nil {
			return nil
		}
	}
	rows, loading, err := v.rows([]string{watched})
	if loading || err != nil {
		return nil
	}
	stacks := map[string]*row{}
	for _, r := range rows {
		if r.Namespace == v.namespace {
			stacks[r.Name] = r
		}
	}
	stacks[v.name] = rowOf(stack) // The watch may lag behind the Stack that has just been read.
	return draw(v.name, stacks)
}

// A direction says to which side of the Stack whose screen this is a column lies. Its value is the sign of the column's number.
type direction int

const (
	towardsPrerequisites direction = -1
	towardsDependents    direction = 1
)

// layout is a picture while it is being drawn.
type layout struct {
	picture
	own        string
	stacks     map[string]*row
	dependents map[string][]string
	boxes      map[string]*box
}

func draw(own string, stacks map[string]*row) *picture {
	l := &layout{own: own, stacks: stacks, dependents: map[string][]string{}, boxes: map[string]*box{}}
	for _, name := range slices.Sorted(maps.Keys(stacks)) {
		for _, prerequisite := range stacks[name].prerequisites {
			l.dependents[prerequisite] = append(l.dependents[prerequisite], name)
		}
	}
	l.assignColumns(own, nil, towardsPrerequisites)
	l.assignColumns(own, nil, towardsDependents)
	if len(l.Boxes) == 1 {
		return nil
	}
	l.position()
	l.connect()
	return &l.picture
}

// assignColumns gives a column to the named Stack, and to all Stacks beyond it in one direction. path lists the Stacks that were passed
// on the way to the named Stack. If several paths lead to a Stack, the longest decides its column.
func (l *layout) assignColumns(name string, path []string, towards direction) {
	if slices.Contains(path, name) {
		return // The prerequisites form a cycle.
	}
	distance := len(path)
	b := l.boxes[name]
	if b != nil && distance > 0 {
		presentDistance := b.column * int(towards)
		isOnOtherSide := presentDistance < 0
		if isOnOtherSide || presentDistance >= distance {
			return
		}
	}
	if b == nil {
		if len(l.Boxes) == maxBoxes {
			l.Cut = true
			return
		}
		b = l.addBox(name)
	}
	b.column = distance * int(towards)
	for _, next := range l.neighbours(name, towards) {
		l.assignColumns(next, append(slices.Clone(path), name), towards)
	}
}

func (l *layout) neighbours(name string, towards direction) []string {
	if towards == towardsDependents {
		return l.dependents[name]
	}
	if stack, exists := l.stacks[name]; exists {
		return stack.prerequisites
	}
	return nil
}

func (l *layout) addBox(name string) *box {
	b := &box{Name: name, Label: protocol.Clip(name, maxLabelBytes), Own: name == l.own, Phase: "missing"}
	if stack, exists := l.stacks[name]; exists {
		b.Phase = stack.Phase
	}
	l.boxes[name] = b
	l.Boxes = append(l.Boxes, b)
	return b
}

// position stacks the boxes of each column from the top, and sizes the picture.
func (l *layout) position() {
	leftmost := 0
	for _, b := range l.Boxes {
		leftmost = min(leftmost, b.column)
	}
	boxesInColumn := map[int]int{}
	for _, b := range l.Boxes {
		b.X = (b.column-leftmost)*columnSpacing + margin
		b.Y = boxesInColumn[b.column]*rowSpacing + margin
		boxesInColumn[b.column]++
		l.Width = max(l.Width, b.X+boxWidth+margin)
		l.Height = max(l.Height, b.Y+boxHeight+margin)
	}
}

func (l *layout) connect() {
	for _, to := range l.Boxes {
		for _, name := range l.neighbours(to.Name, towardsPrerequisites) {
			if from := l.boxes[name]; from != nil {
				l.Arrows = append(l.Arrows, arrow(from, to))
			}
		}
	}
}

// arrow returns an SVG path that curves from the right edge of one box to the left edge of another, and ends in an arrowhead.
func arrow(from, to *box) string {
	const bend, arrowhead = 30, "m-6 -4 l6 4 l-6 4"
	startX, startY := from.X+boxWidth, from.Y+boxHeight/2
	endX, endY := to.X, to.Y+boxHeight/2
	return fmt.Sprintf("M%d %d C%d %d %d %d %d %d %s", startX, startY, startX+bend, startY, endX-bend, endY, endX, endY, arrowhead)
}
