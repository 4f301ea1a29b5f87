package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

// completionTimeout keeps the tab key from hanging on a cluster that is out of reach.
const completionTimeout = 3 * time.Second

func (a *app) completeFlags(commands []*cobra.Command) {
	for _, cmd := range commands {
		completions := map[string]cobra.CompletionFunc{"namespace": a.completeNamespaces, "context": a.completeContexts}
		if flag := cmd.Flag("output"); flag != nil {
			completions["output"] = cobra.FixedCompletions(flag.Value.(*format).choices, cobra.ShellCompDirectiveNoFileComp)
		}
		for name, complete := range completions {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails only for a command without that flag
		}
	}
}

// candidates lists the words that can complete an argument.
type candidates func(context.Context, target) ([]string, error)

// completeStackAnd completes the name of a Stack, and then each further argument.
func (a *app) completeStackAnd(further []candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) == 0:
			return a.complete(cmd, "", prefix, stackNames)
		case len(args) <= len(further):
			return a.complete(cmd, args[0], prefix, further[len(args)-1])
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeNamespaces(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, "", prefix, func(ctx context.Context, t target) ([]string, error) {
		var list corev1.NamespaceList
		err := t.List(ctx, &list)
		return mapped(list.Items, func(namespace corev1.Namespace) string { return namespace.Name }), err
	})
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	config, err := a.flags.loader().RawConfig()
	return matching(slices.Sorted(maps.Keys(config.Contexts)), prefix, err)
}

func (a *app) complete(cmd *cobra.Command, stack, prefix string, list candidates) ([]string, cobra.ShellCompDirective) {
	t, err := a.target(cmd, stack)
	if err != nil {
		return matching(nil, prefix, err)
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	words, err := list(ctx, t)
	return matching(words, prefix, err)
}

func matching(words []string, prefix string, err error) ([]string, cobra.ShellCompDirective) {
	if err != nil {
		cobra.CompDebugln(err.Error(), false)
	}
	return slices.DeleteFunc(words, func(word string) bool {
		return !strings.HasPrefix(word, prefix) || word != line(word)
	}), cobra.ShellCompDirectiveNoFileComp
}

func stackNames(ctx context.Context, t target) ([]string, error) {
	stacks, _, err := t.stacks(ctx, client.InNamespace(t.namespace))
	return mapped(stacks, func(stack *v1.Stack) string { return stack.Name }), err
}

func runNames(ctx context.Context, t target) ([]string, error) {
	runs, err := t.runs(ctx)
	return mapped(runs, func(r view.Run) string { return r.Name }), err
}

func planIDs(ctx context.Context, t target) ([]string, error) {
	stack, err := t.get(ctx)
	if err != nil {
		return nil, err
	}
	return mapped(stack.Status.Plans(), func(plan *v1.Plan) string { return plan.ID }), nil
}

func outputNames(ctx context.Context, t target) ([]string, error) {
	stack, err := t.get(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(stack.Status.Outputs)), nil
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
