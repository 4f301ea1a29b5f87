package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// teardownVerdict is the JSON of the teardown command.
type teardownVerdict struct {
	Namespace string  `json:"namespace"`
	Outcome   outcome `json:"outcome"`
	// Stacks has the verdict of each Stack that was followed. Only the last can be another than deleted.
	Stacks []verdict `json:"stacks"`
}

func (a *app) teardownCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "teardown NAMESPACE",
		Short: "Destroy a namespace's Stacks in order, and then delete it",
		Long: `Delete every Stack of a namespace, follow their destroys, and then delete the namespace.
If a Stack fails or awaits approval, the namespace stays and the exit code is that of wait.
Run the command again once that is seen to.`,
		Args: exactly("a namespace"), ValidArgsFunction: a.completeNamespaces,
	}
	yes := yesFlag(cmd)
	timeout, output := timeoutFlag(cmd), outputFlag(cmd)
	a.flags.bind(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flag := a.flags.overrides.Context.Namespace; flag != "" && flag != args[0] {
			return usageError(cmd, fmt.Errorf("the namespaces %q and %q are both named", args[0], flag))
		} else if args[0] == "" {
			return usageError(cmd, errors.New("name a namespace"))
		}
		a.flags.overrides.Context.Namespace = args[0]
		t, err := a.target(cmd, "")
		if err != nil {
			return err
		}
		stacks, _, err := t.stacks(cmd.Context(), client.InNamespace(t.namespace))
		if err != nil {
			return fmt.Errorf("listing the Stacks in the namespace %s: %w", t.namespace, err)
		}
		if err := a.confirm(cmd, describeTeardown(t.namespace, stacks), *yes); err != nil {
			return err
		}
		v, err := t.tearDown(cmd, dependentsFirst(stacks), *timeout)
		if err != nil {
			return err
		}
		text := strings.Join(mapped(v.Stacks, func(v verdict) string { return v.describe(*timeout) }), "")
		text += "The namespace " + t.namespace + map[bool]string{true: " is being deleted.\n", false: " stays.\n"}[v.Outcome == outcomeDeleted]
		if err := emit(cmd, output, v, text); err != nil {
			return err
		}
		return v.Outcome.exit()
	}
	return cmd
}

func describeTeardown(namespace string, stacks []*v1.Stack) string {
	text := "This deletes the namespace " + line(namespace) + " with all that is in it."
	for _, stack := range stacks {
		fate := "are destroyed"
		if !stack.Spec.Destroys() || stack.Abandoned() {
			fate = "stay, and nothing will manage them"
		}
		text += "\n  The resources of the Stack " + stack.Name + " " + fate + "."
	}
	return text
}

// dependentsFirst puts Stacks into the order in which the operator destroys them.
func dependentsFirst(stacks []*v1.Stack) (ordered []*v1.Stack) {
	for len(stacks) > 0 {
		unneeded := slices.IndexFunc(stacks, func(stack *v1.Stack) bool {
			return !slices.ContainsFunc(stacks, func(other *v1.Stack) bool {
				return slices.ContainsFunc(other.Spec.Prerequisites, func(p v1.Prerequisite) bool { return p.Name == stack.Name })
			})
		})
		i := max(unneeded, 0) // in a cycle, any may be first
		ordered, stacks = append(ordered, stacks[i]), slices.Delete(stacks, i, i+1)
	}
	return ordered
}

func (t target) tearDown(cmd *cobra.Command, stacks []*v1.Stack, timeout time.Duration) (teardownVerdict, error) {
	v := teardownVerdict{Namespace: t.namespace, Outcome: outcomeDeleted, Stacks: []verdict{}}
	for _, stack := range stacks {
		if err := t.Delete(cmd.Context(), stack, client.Preconditions{UID: &stack.UID}); client.IgnoreNotFound(err) != nil {
			return v, fmt.Errorf("deleting the Stack %s: %w", t.key(stack.Name), err)
		}
	}
	ctx, cancel := withTimeout(cmd.Context(), timeout)
	defer cancel()
	for _, stack := range stacks {
		t.name, t.suggest.stack = stack.Name, stack.Name
		w := &waiter{goal: goal{deleted: true}, first: stack, last: stack, narrator: narrator{target: t, progress: newProgress(cmd.ErrOrStderr())}}
		if err := w.wait(ctx, 0); err != nil {
			return v, err
		}
		if v.Stacks, v.Outcome = append(v.Stacks, w.verdict(cmd.Context())), w.outcome; v.Outcome != outcomeDeleted {
			return v, nil
		}
	}
	return v, t.deleteNamespace(cmd.Context())
}

// deleteNamespace allows for the guard, which learns a moment late that the last Stack has gone.
func (c *cluster) deleteNamespace(ctx context.Context) error {
	switch stacks, _, err := c.stacks(ctx, client.InNamespace(c.namespace)); {
	case err != nil:
		return err
	case len(stacks) > 0:
		return fmt.Errorf("the namespace %s stays, because the Stack %s has been applied meanwhile: take it out of git first", c.namespace, stacks[0].Name)
	}
	err := retry.OnError(wait.Backoff{Steps: 10, Duration: retryPause}, apierrors.IsForbidden, func() error {
		return c.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.namespace}})
	})
	if err != nil {
		return fmt.Errorf("deleting the namespace %s: %w", c.namespace, err)
	}
	return nil
}
