package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// The picture is laid out in Sugiyama's way. The boxes stand in columns, and an arrow bends only in the gaps between the columns. Where
// it has to cross a column, it gets a lane there, which takes up room as a box does. So no arrow can pass through a box.

// These are in pixels.
const (
	columnGap = 56
	slotGap   = 14
	margin    = 3
)

// rectangle is where a box is.
type rectangle struct{ X, Y, Width, Height int }

// dependencyLink leads from a prerequisite to a Stack that depends on it.
type dependencyLink struct{ from, to *box }

// slot is a place in a column. It holds a box, or else it is a lane.
type slot struct {
	rectangle
	column int
	// left and right are the slots of the neighbouring columns to which arrows lead.
	left, right []*slot
	// rank is the slot's position in its column, while the columns are being sorted.
	rank float64
}

func (s *slot) middle() int { return s.Y + s.Height/2 }

// laneKey lets the arrows that have the same left end and the same direction share their lanes.
type laneKey struct {
	leftEnd   *slot
	backwards bool
	column    int
}

// route is the slots that an arrow passes, from left to right. Only an arrow that closes a cycle points backwards.
type route struct {
	slots     []*slot
	backwards bool
}

type layout struct {
	columns [][]*slot
	slotOf  map[*box]*slot
	lanes   map[laneKey]*slot
}

// layOut sets the position and the final width of each box, and returns an SVG path for each link. No link may lead from a box to itself.
func layOut(boxes []*box, links []dependencyLink) (arrows []string, width, height int) {
	l := &layout{slotOf: map[*box]*slot{}, lanes: map[laneKey]*slot{}}
	l.assignColumns(boxes, links)
	var routes []route
	for _, link := range links {
		routes = append(routes, l.route(link))
	}
	l.untangle()
	width, height = l.placeAcross(), l.placeDown()
	for b, s := range l.slotOf {
		b.rectangle = s.rectangle
	}
	for _, r := range routes {
		arrows = append(arrows, r.path())
	}
	return arrows, width, height
}

func (l *layout) assignColumns(boxes []*box, links []dependencyLink) {
	prerequisites := map[*box][]*box{}
	for _, link := range links {
		prerequisites[link.to] = append(prerequisites[link.to], link.from)
	}
	for column, layer := range inLayers(boxes, func(b *box) []*box { return prerequisites[b] }) {
		l.columns = append(l.columns, nil)
		for _, b := range layer {
			l.slotOf[b] = l.addSlot(column, b.rectangle)
		}
	}
}

func (l *layout) addSlot(column int, size rectangle) *slot {
	s := &slot{rectangle: size, column: column, rank: float64(len(l.columns[column]))}
	l.columns[column] = append(l.columns[column], s)
	return s
}

func (l *layout) route(link dependencyLink) route {
	left, right := l.slotOf[link.from], l.slotOf[link.to]
	r := route{backwards: left.column > right.column}
	if r.backwards {
		left, right = right, left
	}
	r.slots = []*slot{left}
	for column := left.column + 1; column < right.column; column++ {
		key := laneKey{leftEnd: left, backwards: r.backwards, column: column}
		if l.lanes[key] == nil {
			l.lanes[key] = l.addSlot(column, rectangle{})
		}
		r.extendTo(l.lanes[key])
	}
	r.extendTo(right)
	return r
}

func (r *route) extendTo(next *slot) {
	last := r.slots[len(r.slots)-1]
	if !slices.Contains(last.right, next) {
		last.right = append(last.right, next)
		next.left = append(next.left, last)
	}
	r.slots = append(r.slots, next)
}

// untangle lessens the crossings of arrows, by moving each slot towards its neighbours in the next column, to and fro.
func (l *layout) untangle() {
	const sweeps = 4
	for range sweeps {
		for _, column := range slices.Backward(l.columns) {
			sortByNeighbours(column, func(s *slot) []*slot { return s.right })
		}
		for _, column := range l.columns {
			sortByNeighbours(column, func(s *slot) []*slot { return s.left })
		}
	}
}

func sortByNeighbours(column []*slot, neighbours func(*slot) []*slot) {
	for _, s := range column {
		if others := neighbours(s); len(others) > 0 {
			s.rank = mean(others, func(other *slot) float64 { return other.rank })
		}
	}
	slices.SortStableFunc(column, func(a, b *slot) int { return cmp.Compare(a.rank, b.rank) })
	for i, s := range column {
		s.rank = float64(i)
	}
}

func mean(slots []*slot, value func(*slot) float64) float64 {
	sum := 0.0
	for _, s := range slots {
		sum += value(s)
	}
	return sum / float64(len(slots))
}

// placeAcross makes each slot as wide as its column, and returns the picture's width.
func (l *layout) placeAcross() int {
	x := margin
	for _, column := range l.columns {
		widest := slices.MaxFunc(column, func(a, b *slot) int { return a.Width - b.Width }).Width
		for _, s := range column {
			s.X, s.Width = x, widest
		}
		x += widest + columnGap
	}
	return x - columnGap + margin
}

// placeDown stacks the slots of each column, and returns the picture's height.
func (l *layout) placeDown() int {
	top, bottom := math.MaxInt, math.MinInt
	for _, column := range l.columns {
		stackUp(column)
		last := column[len(column)-1]
		top, bottom = min(top, column[0].Y), max(bottom, last.Y+last.Height)
	}
	for _, s := range slices.Concat(l.columns...) {
		s.Y += margin - top
	}
	return bottom - top + 2*margin
}

// stackUp puts each slot level with its neighbours to the left, or as little below as there is room. It then lifts the whole column by
// what the slots have given way on average, so that arrows which fan out do so to both sides.
func stackUp(column []*slot) {
	gaveWay := 0
	for i, s := range column {
		wanted := 0
		if len(s.left) > 0 {
			wanted = int(mean(s.left, func(other *slot) float64 { return float64(other.middle()) })) - s.Height/2
		}
		s.Y = wanted
		if i > 0 {
			s.Y = max(wanted, column[i-1].Y+column[i-1].Height+slotGap)
		}
		gaveWay += s.Y - wanted
	}
	for _, s := range column {
		s.Y -= gaveWay / len(column)
	}
}

// path returns the arrow as an SVG path: a curve in each gap, a straight line along each lane, and then the arrowhead.
func (r route) path() string {
	first, last := r.slots[0], r.slots[len(r.slots)-1]
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %d", first.X+first.Width, first.middle())
	for i, s := range r.slots[1:] {
		bend := s.X - columnGap/2
		fmt.Fprintf(&path, " C%d %d %d %d %d %d", bend, r.slots[i].middle(), bend, s.middle(), s.X, s.middle())
		if s != last {
			fmt.Fprintf(&path, " L%d %d", s.X+s.Width, s.middle())
		}
	}
	tipX, tipY, barb := last.X, last.middle(), -6
	if r.backwards {
		tipX, tipY, barb = first.X+first.Width, first.middle(), 6
	}
	fmt.Fprintf(&path, " M%d %d L%d %d L%d %d", tipX+barb, tipY-4, tipX, tipY, tipX+barb, tipY+4)
	return path.String()
}
