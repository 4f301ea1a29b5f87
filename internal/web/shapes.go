package web

import (
	"maps"
	"slices"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

const (
	// shapeLife is how long the shape of a plan is kept after a screen has last needed it.
	shapeLife = 5 * time.Minute
	// unreadableLife is how long the page waits before it tries again to read a plan.
	unreadableLife = 30 * time.Second
	// shapesPerRead is how many plans are read between two looks at the clock.
	shapesPerRead = 50
)

// shapeCache has the shapes of the plans that a visitor has seen. A plan never changes, so its logbook is read once, and not at each poll.
// The zero value is ready for use.
type shapeCache struct {
	// mu is held while plans are read, so that two windows do not both read the same.
	mu     sync.Mutex
	byPlan map[planKey]cachedShape
}

type planKey struct {
	stack view.StackName
	id    string
}

type cachedShape struct {
	group   view.Group
	expires time.Time
}

func keyOf(p cluster.PlanOfStack) planKey { return planKey{stack: p.Stack, id: p.Plan.ID} }

// waitingShapes returns a group of one plan for each of the rows whose own plan awaits approval. It stops reading new plans after
// patience, and then counts those that it has left out in unread.
func (v *visit) waitingShapes(rows []*row, patience time.Duration) (shapes []view.Group, unread int, err error) {
	var readable []cluster.PlanOfStack
	denials := map[string]string{}
	for _, r := range rows {
		if r.waitingPlan == nil {
			continue
		}
		// The right is checked for cached plans too, so that they go from the screen when the visitor loses it.
		if _, asked := denials[r.Namespace]; !asked {
			denials[r.Namespace] = v.planDenial(r.Namespace)
		}
		if denial := denials[r.Namespace]; denial != "" {
			denied := view.ShapeOnly(r.stackName(), r.waitingPlan, nil, nil)
			denied.Unreadable = denial
			shapes = append(shapes, denied)
			continue
		}
		readable = append(readable, cluster.PlanOfStack{Stack: r.stackName(), Plan: r.waitingPlan})
	}
	known, err := v.cachedShapes(readable, patience)
	return append(shapes, known...), len(readable) - len(known), err
}

// planDenial says why the visitor may not read the plans of a namespace. It returns "" if they may.
func (v *visit) planDenial(namespace string) string {
	readLogbooks := authorizationv1.ResourceAttributes{Verb: "get", Resource: "configmaps"}
	if v.in(metav1.NamespaceAll).rbacDenial(readLogbooks) == "" {
		return "" // That one answer serves for every namespace.
	}
	return v.in(namespace).rbacDenial(readLogbooks)
}

func (v *visit) cachedShapes(plans []cluster.PlanOfStack, patience time.Duration) ([]view.Group, error) {
	cache := &v.shapes
	cache.mu.Lock()
	defer cache.mu.Unlock()
	now := time.Now()
	cache.dropExpired(now)

	missing := slices.DeleteFunc(slices.Clone(plans), cache.has)
	for chunk := range slices.Chunk(missing, shapesPerRead) {
		groups, err := v.client.Shapes(v.ctx, chunk)
		if err != nil {
			return nil, err
		}
		for i, group := range groups {
			cache.byPlan[keyOf(chunk[i])] = cachedShape{group: group, expires: now.Add(unreadableLife)}
		}
		if time.Since(now) > patience {
			break
		}
	}

	var shapes []view.Group
	for _, p := range plans {
		if cache.has(p) {
			shapes = append(shapes, cache.use(p, now))
		}
	}
	return shapes, nil
}

func (c *shapeCache) dropExpired(now time.Time) {
	if c.byPlan == nil {
		c.byPlan = map[planKey]cachedShape{}
	}
	maps.DeleteFunc(c.byPlan, func(_ planKey, cached cachedShape) bool { return now.After(cached.expires) })
}

func (c *shapeCache) has(p cluster.PlanOfStack) bool {
	_, found := c.byPlan[keyOf(p)]
	return found
}

// use returns a cached plan, and keeps it for shapeLife from now unless it could not be read.
func (c *shapeCache) use(p cluster.PlanOfStack, now time.Time) view.Group {
	cached := c.byPlan[keyOf(p)]
	if cached.group.Unreadable == "" {
		cached.expires = now.Add(shapeLife)
		c.byPlan[keyOf(p)] = cached
	}
	return cached.group
}
