package forge

import (
	"context"
	"fmt"
	"maps"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/forge"
)

// Checks is for the Stack controller. It returns what is known of the statuses in a Stack's spec.promoteAfter, or nil before the first try
// to read them. It never waits for the forge: if the commits are not those of the last call, it asks for a pass that reads them.
func (c *Controller) Checks(stack *v1.Stack, commits []string) map[decide.CheckKey]decide.Check {
	checks := map[decide.CheckKey]decide.Check{}
	repository, err := forge.RepositoryOf(stack)
	if err != nil { // Observe reports the error
		return checks
	}
	found, isNewQuestion := c.findings.edit(client.ObjectKeyFromObject(stack), func(found *finding) {
		found.toCheck = append([]string{}, commits...)
	})
	if isNewQuestion {
		c.requestPass(repository.ID())
	}
	if found.checks == nil && len(commits) > 0 {
		return nil
	}
	for key, check := range found.checks {
		checks[decide.CheckKey(key)] = decide.Check(check)
	}
	return checks
}

// readChecks reads the statuses that a Stack has asked for. After an error the Stack has none, since the earlier ones may no longer hold.
func (c *Controller) readChecks(ctx context.Context, syncer *forge.Syncer, stack *v1.Stack) error {
	found, _ := c.findings.edit(client.ObjectKeyFromObject(stack), func(*finding) {})
	if found.toCheck == nil {
		return nil
	}
	checks, err := syncer.Checks(ctx, stack.Spec.PromoteAfter, found.toCheck, time.Now())
	c.findings.noteChecks(stack, checks)
	if err != nil {
		return fmt.Errorf("no commit passes spec.promoteAfter while its statuses cannot be read: %w", err)
	}
	return nil
}

func (f *findings) noteChecks(stack *v1.Stack, checks map[forge.CheckKey]forge.Check) {
	key := client.ObjectKeyFromObject(stack)
	_, changed := f.edit(key, func(found *finding) {
		found.checks = map[forge.CheckKey]forge.Check{}
		maps.Copy(found.checks, checks)
	})
	if changed && len(stack.Spec.PromoteAfter) > 0 {
		f.changed(key)
	}
}
