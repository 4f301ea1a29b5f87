package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

const (
	// listAfterChange is how soon a list is repeated that followed a change of the Stack. The operator removes old runs just after it has
	// written the status.
	listAfterChange = 5 * time.Second
	// listAtRest is how often a list is repeated while the Stack does not change. That shows what someone has deleted by hand, and that the
	// person has lost the right to list.
	listAtRest = time.Minute
)

// StackCache keeps one Stack's history and StackOperations for one person, whose screen asks for them every few seconds. No run starts and
// no run or StackOperation ends without a write to the Stack's status, so they are listed again only if the Stack has changed, and now and
// then. It does not watch them, which would need a further right. Its zero value is ready to use.
type StackCache struct {
	mu sync.Mutex

	runsListed listing
	// runs has the runs by name, and is nil until they have been listed.
	runs map[string]cachedRun

	stackOpsListed listing
	open, finished []opv1.StackOperation
}

type cachedRun struct {
	view.Run
	resourceVersion string
}

// listing says how long a list is good for.
type listing struct {
	stackVersion string
	until        time.Time
}

func (l listing) holds(stack *v1.Stack, now time.Time) bool {
	return l.stackVersion == stack.ResourceVersion && now.Before(l.until)
}

func (l *listing) renew(stack *v1.Stack, now time.Time) {
	life := listAfterChange
	if l.stackVersion == stack.ResourceVersion {
		life = listAtRest
	}
	*l = listing{stackVersion: stack.ResourceVersion, until: now.Add(life)}
}

// Expire makes the next calls list again, as when a person has reloaded the screen.
func (c *StackCache) Expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runsListed, c.stackOpsListed = listing{}, listing{}
}

// History returns the Stack's runs, oldest first, as view.Run.Outline returns them.
func (c *StackCache) History(ctx context.Context, s StackReader, stack *v1.Stack, now time.Time) ([]view.Run, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.updateRuns(ctx, s, stack, now); err != nil {
		c.runs, c.runsListed = nil, listing{}
		return nil, fmt.Errorf("listing the runs of the Stack %s: %w", s.key(s.Name), err)
	}
	var history []view.Run
	for _, cached := range c.runs {
		history = append(history, cached.Run)
	}
	view.SortRuns(history)
	return history, nil
}

func (c *StackCache) updateRuns(ctx context.Context, s StackReader, stack *v1.Stack, now time.Time) error {
	if c.runsListed.holds(stack, now) {
		// The logbook of the run in progress appears after the status names it, and has its result before the status does.
		if current := stack.Status.CurrentUpdate; current != nil && c.runs[current.Name].Result == nil {
			return c.readRun(ctx, s, current.Name)
		}
		return nil
	}
	c.runsListed.renew(stack, now)
	if c.runs == nil {
		return c.readAllRuns(ctx, s)
	}
	return c.readChangedRuns(ctx, s)
}

func (c *StackCache) readAllRuns(ctx context.Context, s StackReader) error {
	var logbooks corev1.ConfigMapList
	if err := s.Client.List(ctx, &logbooks, client.InNamespace(s.Namespace), client.MatchingLabels(s.logbookLabels())); err != nil {
		return err
	}
	c.runs = map[string]cachedRun{}
	for i := range logbooks.Items {
		c.keep(s, &logbooks.Items[i])
	}
	return nil
}

// readChangedRuns lists only the metadata of the logbooks, since each can have a megabyte of data.
func (c *StackCache) readChangedRuns(ctx context.Context, s StackReader) error {
	var logbooks metav1.PartialObjectMetadataList
	logbooks.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMapList"))
	if err := s.Client.List(ctx, &logbooks, client.InNamespace(s.Namespace), client.MatchingLabels(s.logbookLabels())); err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, logbook := range logbooks.Items {
		listed[logbook.Name] = true
		if c.runs[logbook.Name].resourceVersion == logbook.ResourceVersion {
			continue
		}
		if err := c.readRun(ctx, s, logbook.Name); err != nil {
			return err
		}
	}
	maps.DeleteFunc(c.runs, func(name string, _ cachedRun) bool { return !listed[name] })
	return nil
}

func (c *StackCache) readRun(ctx context.Context, s StackReader, name string) error {
	delete(c.runs, name)
	var logbook corev1.ConfigMap
	if err := s.Client.Get(ctx, s.key(name), &logbook); err != nil {
		return client.IgnoreNotFound(err)
	}
	c.keep(s, &logbook)
	return nil
}

func (c *StackCache) keep(s StackReader, logbook *corev1.ConfigMap) {
	if run := s.runIn(logbook); run != nil {
		c.runs[run.Name] = cachedRun{Run: run.Outline(), resourceVersion: logbook.ResourceVersion}
	}
}

// StackOperations returns the Stack's StackOperations. The few that are open are listed at each call, since one that is queued behind
// another leaves no trace in the Stack.
func (c *StackCache) StackOperations(ctx context.Context, s StackReader, stack *v1.Stack, now time.Time) ([]opv1.StackOperation, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	open, err := s.OpenStackOperations(ctx)
	if err != nil {
		return nil, err
	}
	if someHaveEnded := len(without(c.open, open)) > 0; someHaveEnded || !c.stackOpsListed.holds(stack, now) {
		finished, err := s.finishedStackOperations(ctx)
		if err != nil {
			return nil, err
		}
		c.finished = slices.Clone(finished) // The clone lets go of the memory that those of other Stacks took.
		c.stackOpsListed.renew(stack, now)
	}
	c.open = open
	// One that has finished between the two lists is in both.
	return append(without(c.open, c.finished), c.finished...), nil
}

// without returns the StackOperations that are not among the others.
func without(stackOps, others []opv1.StackOperation) []opv1.StackOperation {
	return slices.DeleteFunc(slices.Clone(stackOps), func(stackOp opv1.StackOperation) bool {
		return slices.ContainsFunc(others, func(other opv1.StackOperation) bool { return other.Name == stackOp.Name && other.UID == stackOp.UID })
	})
}
