package web

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stackjob/stackjob/internal/view"
)

const (
	maxBoxes = 60
	// maxLineLength is the length in characters beyond which a name goes on in another line. A name is never cut.
	maxLineLength = 28
)

// These are in pixels. overview.css sets the text in a monospaced font whose characters are narrower than characterWidth.
const (
	characterWidth = 7.4
	lineHeight     = 17
	boxPadding     = 10
	minBoxWidth    = 110
)

// graph is the drawing of a Stack with all that it builds on, to its left, and all that builds on it, to its right.
type graph struct {
	Width, Height int
	Boxes         []*box
	// Arrows are SVG paths, each from a prerequisite to a Stack that depends on it.
	Arrows []string
	// LeftOut counts the Stacks for which there is no room.
	LeftOut int
	// Causes are the root causes of the Stack's wait for its prerequisites.
	Causes []view.RootCause
	// HoldsUp counts the Stacks in the picture of whose wait this Stack is a root cause.
	HoldsUp int
}

type box struct {
	rectangle
	Name, State string
	// Lines has the name, and then the state.
	Lines []boxLine
	// Own marks the Stack whose screen this is.
	Own, Missing, RootCause bool
}

type boxLine struct {
	Text    string
	X, Y    int
	IsState bool
}

// neighbourhood is the Stacks of one namespace, with their links in both directions.
type neighbourhood struct {
	stacks     map[string]*row
	dependents map[string][]string
}

func neighbourhoodOf(rows []*row) neighbourhood {
	n := neighbourhood{stacks: map[string]*row{}, dependents: map[string][]string{}}
	for _, r := range rows {
		n.stacks[r.Name] = r
		for _, prerequisite := range r.dependency.Prerequisites {
			n.dependents[prerequisite] = append(n.dependents[prerequisite], r.Name)
		}
	}
	return n
}

func (n neighbourhood) prerequisitesOf(name string) []string {
	if stack := n.stacks[name]; stack != nil {
		return stack.dependency.Prerequisites
	}
	return nil
}

func (n neighbourhood) dependentsOf(name string) []string { return n.dependents[name] }

func (n neighbourhood) rootCausesOf(name string) []view.RootCause {
	if n.stacks[name] == nil {
		return nil
	}
	return view.RootCauses(n.stacks[name].dependency, func(name string) (*view.Dependency, error) {
		if stack := n.stacks[name]; stack != nil {
			return &stack.dependency, nil
		}
		return nil, nil
	})
}

// around returns a Stack, all that it builds on, and then all that builds on it. On each side, the nearest come first.
func (n neighbourhood) around(own string) []string {
	names := []string{own}
	seen := map[string]bool{own: true}
	for _, neighbours := range []func(string) []string{n.prerequisitesOf, n.dependentsOf} {
		for queue := []string{own}; len(queue) > 0; queue = queue[1:] {
			for _, next := range neighbours(queue[0]) {
				if !seen[next] {
					seen[next] = true
					names, queue = append(names, next), append(queue, next)
				}
			}
		}
	}
	return names
}

// graphAround draws a Stack among the Stacks of its namespace. It returns nil if it has neither prerequisites nor dependents.
func graphAround(own *row, rows []*row) *graph {
	n := neighbourhoodOf(rows)
	names := firstOf(n.around(own.Name), maxBoxes)
	if len(names.Shown) == 1 {
		return nil
	}
	g := &graph{LeftOut: names.More, Causes: n.rootCausesOf(own.Name)}
	waitsBecauseOf := map[string]int{}
	for _, name := range names.Shown {
		for _, cause := range n.rootCausesOf(name) {
			waitsBecauseOf[cause.Stack]++
		}
	}
	g.HoldsUp = waitsBecauseOf[own.Name]

	for _, name := range slices.Sorted(slices.Values(names.Shown)) {
		b := &box{Name: name, State: "missing", Missing: true, Own: name == own.Name, RootCause: waitsBecauseOf[name] > 0}
		if stack := n.stacks[name]; stack != nil {
			b.State, b.Missing = stack.State, false
		}
		b.fit()
		g.Boxes = append(g.Boxes, b)
	}
	g.Arrows, g.Width, g.Height = layOut(g.Boxes, n.linksAmong(g.Boxes))
	return g
}

func (n neighbourhood) linksAmong(boxes []*box) (links []dependencyLink) {
	for _, to := range boxes {
		for _, from := range boxes {
			if from != to && slices.Contains(n.prerequisitesOf(to.Name), from.Name) {
				links = append(links, dependencyLink{from: from, to: to})
			}
		}
	}
	return links
}

// fit writes the box's lines, and makes it large enough for them.
func (b *box) fit() {
	state := strings.ReplaceAll(b.State, "-", " ")
	if b.RootCause {
		state += ": root cause"
	}
	texts := append(wrapName(view.Line(b.Name)), state)
	b.Width, b.Height = minBoxWidth, len(texts)*lineHeight+boxPadding
	for i, text := range texts {
		b.Lines = append(b.Lines, boxLine{Text: text, X: boxPadding, Y: (i+1)*lineHeight + 1, IsState: i == len(texts)-1})
		b.Width = max(b.Width, int(float64(utf8.RuneCountInString(text))*characterWidth)+2*boxPadding)
	}
}

// wrapName breaks a name into lines, after a hyphen or a dot where it can.
func wrapName(name string) (lines []string) {
	rest := []rune(name)
	for len(rest) > maxLineLength {
		end := maxLineLength
		for i := maxLineLength / 2; i < maxLineLength; i++ {
			if rest[i] == '-' || rest[i] == '.' {
				end = i + 1
			}
		}
		lines, rest = append(lines, string(rest[:end])), rest[end:]
	}
	return append(lines, string(rest))
}
