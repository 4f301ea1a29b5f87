package web

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

type point struct{ x, y float64 }

// strokesOf follows an SVG path as a browser does, and returns points along each of its strokes.
func strokesOf(path string) (strokes [][]point) {
	const samples = 24
	words := strings.Fields(path)
	next := func() point {
		x, errX := strconv.ParseFloat(strings.TrimLeft(words[0], "MLC"), 64)
		y, errY := strconv.ParseFloat(words[1], 64)
		if errX != nil || errY != nil {
			Fail("cannot read the path " + path)
		}
		words = words[2:]
		return point{x, y}
	}
	var at point
	for len(words) > 0 {
		controls := []point{at}
		switch words[0][0] {
		case 'M':
			at = next()
			strokes = append(strokes, []point{at})
			continue
		case 'C':
			controls = append(controls, next(), next())
		}
		at = next()
		controls = append(controls, at)
		for i := 1; i <= samples; i++ {
			strokes[len(strokes)-1] = append(strokes[len(strokes)-1], onCurve(controls, float64(i)/samples))
		}
	}
	return strokes
}

// onCurve is de Casteljau's algorithm.
func onCurve(controls []point, t float64) point {
	points := slices.Clone(controls)
	for ; len(points) > 1; points = points[:len(points)-1] {
		for i := range len(points) - 1 {
			points[i] = point{points[i].x + t*(points[i+1].x-points[i].x), points[i].y + t*(points[i+1].y-points[i].y)}
		}
	}
	return points[0]
}

// covers reports whether a point is in a box that has grown by so much on each side.
func covers(b *box, p point, growth float64) bool {
	return p.x > float64(b.X)-growth && p.x < float64(b.X+b.Width)+growth && p.y > float64(b.Y)-growth && p.y < float64(b.Y+b.Height)+growth
}

func boxAt(g *graph, p point) string {
	if i := slices.IndexFunc(g.Boxes, func(b *box) bool { return covers(b, p, 0.5) }); i >= 0 {
		return g.Boxes[i].Name
	}
	return "no box"
}

// drawnLinks reads from the arrows' geometry which links the picture shows. It fails if an arrow passes through a box, or grazes one.
func drawnLinks(g *graph) (links []string) {
	GinkgoHelper()
	for _, arrow := range g.Arrows {
		strokes := strokesOf(arrow)
		shaft, head := strokes[0], strokes[1]
		from, to := boxAt(g, shaft[0]), boxAt(g, shaft[len(shaft)-1])
		if boxAt(g, head[len(head)/2]) == from {
			from, to = to, from
		}
		links = append(links, from+" -> "+to)
		for _, b := range g.Boxes {
			clearance := 5.0
			if b.Name == from || b.Name == to {
				clearance = -0.5
			}
			if slices.ContainsFunc(slices.Concat(shaft, head), func(p point) bool { return covers(b, p, clearance) }) {
				Fail(fmt.Sprintf("the arrow from %s to %s passes through %s", from, to, b.Name))
			}
		}
	}
	return links
}

func expectBoxesApart(g *graph) {
	GinkgoHelper()
	for i, a := range g.Boxes {
		if a.X < 0 || a.Y < 0 || a.X+a.Width > g.Width || a.Y+a.Height > g.Height {
			Fail(a.Name + " is outside the picture")
		}
		for _, b := range g.Boxes[:i] {
			if a.X < b.X+b.Width && b.X < a.X+a.Width && a.Y < b.Y+b.Height && b.Y < a.Y+a.Height {
				Fail(a.Name + " overlaps " + b.Name)
			}
		}
	}
}

// randomStacks has names of many lengths. Some graphs have cycles, prerequisites that do not exist, or more Stacks than there is room for.
func randomStacks(random *rand.Rand) (rows []*row) {
	count, hasCycles := 2+random.IntN(12), random.IntN(3) == 0
	if random.IntN(20) == 0 {
		count = maxBoxes + 30
	}
	var names []string
	for i := range count + 1 {
		names = append(names, strings.Repeat("part-", random.IntN(14))+strconv.Itoa(i))
	}
	for i := 1; i <= count; i++ {
		stack := fleetStack(names[i])
		for range random.IntN(5) {
			candidates := names[:i]
			if hasCycles {
				candidates = names
			}
			buildingOn(candidates[random.IntN(len(candidates))])(stack)
		}
		rows = append(rows, rowOf(stack))
	}
	return rows
}

var _ = Describe("The picture of prerequisites", func() {
	It("draws each link and no other, with no arrow through a box and no name cut", func() {
		drawn := 0
		for seed := range uint64(300) {
			By(fmt.Sprint("the seed ", seed))
			random := rand.New(rand.NewPCG(seed, 0))
			rows := randomStacks(random)
			g := graphAround(rows[random.IntN(len(rows))], rows)
			if g == nil {
				continue
			}
			drawn++
			expectBoxesApart(g)

			isShown := map[string]bool{}
			for _, b := range g.Boxes {
				isShown[b.Name] = true
				written := ""
				for _, line := range b.Lines[:len(b.Lines)-1] {
					written += line.Text
				}
				Expect(written).To(Equal(b.Name))
			}
			var links []string
			for _, r := range rows {
				for _, prerequisite := range r.dependency.Prerequisites {
					if isShown[r.Name] && isShown[prerequisite] && prerequisite != r.Name {
						links = append(links, prerequisite+" -> "+r.Name)
					}
				}
			}
			Expect(slices.Sorted(slices.Values(drawnLinks(g)))).To(Equal(slices.Compact(slices.Sorted(slices.Values(links)))))
		}
		Expect(drawn).To(BeNumerically(">", 250))
	})

	It("tells the root cause from the Stacks that it holds up", func() {
		s := newSite(fleetStack("net", outOfQuota), fleetStack("dns", readyAt("")),
			fleetStack("db", heldUpByOthers, buildingOn("net")), fleetStack("shop", heldUpByOthers, buildingOn("db", "dns")))
		Expect(sectionText(s.get("/stacks/dev/shop"), "picture")).To(HaveSuffix(
			"Root cause: net has failed with UpdateFailed. db held up dns ready net failed: root cause shop held up"))
		Expect(sectionText(s.get("/stacks/dev/net"), "picture")).To(ContainSubstring("this Stack holds up 2 others"))
	})
})
