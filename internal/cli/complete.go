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

	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/view"
)

// completionTimeout keeps the tab key from hanging on a cluster that is out of reach.
const completionTimeout = 3 * time.Second

// A completer lists the words that an argument can have, such as the names of a Stack's runs.
type completer func(context.Context, namedStack) ([]string, error)

func (a *app) completeFlags(cmd *cobra.Command) {
	// Registering fails only if the command does not have the flag, and then there is nothing to complete.
	_ = cmd.RegisterFlagCompletionFunc("namespace", a.completeNamespaces)
	_ = cmd.RegisterFlagCompletionFunc("context", a.completeContexts)
	if flag := cmd.Flag("output"); flag != nil {
		choices := flag.Value.(*format).choices
		_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
}

// completeStackAnd completes the first argument as the name of a Stack, and each further argument with its own completer.
func (a *app) completeStackAnd(further []completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) == 0:
			return a.complete(cmd, "", prefix, stackNames)
		case len(args) <= len(further) && further[len(args)-1] != nil:
			return a.complete(cmd, args[0], prefix, further[len(args)-1])
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

var completersByChoices = map[actions.Choices]completer{
	actions.ChoiceOfRuns:     runNames,
	actions.ChoiceOfPlans:    planIDs,
	actions.ChoiceOfStackOps: openStackOpNames,
}

// completersOf returns a completer for each of an action's arguments after the Stack's name. The entry is nil for an
// argument that cannot be completed.
func completersOf(d actions.Description) []completer {
	var completers []completer
	for _, param := range d.Arguments() {
		completers = append(completers, completersByChoices[param.Choices])
	}
	return completers
}

func (a *app) completeNamespaces(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, "", prefix, namespaceNames)
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	config, err := a.flags.Loader().RawConfig()
	return offer(slices.Sorted(maps.Keys(config.Contexts)), prefix, err)
}

func (a *app) complete(cmd *cobra.Command, stack, prefix string, list completer) ([]string, cobra.ShellCompDirective) {
	s, err := a.namedStack(cmd, stack)
	if err != nil {
		return offer(nil, prefix, err)
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	words, err := list(ctx, s)
	return offer(words, prefix, err)
}

// offer returns the words that begin with what the person has typed. It leaves out a word with control characters, which the shell
// would write to the terminal. An error goes only to cobra's debug log, so that it does not garble the command line.
func offer(words []string, prefix string, err error) ([]string, cobra.ShellCompDirective) {
	if err != nil {
		cobra.CompDebugln(err.Error(), false)
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) || word != view.Line(word) })
	return words, cobra.ShellCompDirectiveNoFileComp
}

func namespaceNames(ctx context.Context, s namedStack) (names []string, err error) {
	var list corev1.NamespaceList
	err = s.Client.List(ctx, &list)
	for _, namespace := range list.Items {
		names = append(names, namespace.Name)
	}
	return names, err
}

func stackNames(ctx context.Context, s namedStack) (names []string, err error) {
	stacks, err := s.Client.Stacks(ctx, client.InNamespace(s.Namespace))
	for _, stack := range stacks {
		names = append(names, stack.Name)
	}
	return names, err
}

func runNames(ctx context.Context, s namedStack) (names []string, err error) {
	runs, err := s.History(ctx)
	for _, run := range runs {
		names = append(names, run.Name)
	}
	return names, err
}

func openStackOpNames(ctx context.Context, s namedStack) (names []string, err error) {
	stackOps, err := s.OpenStackOperations(ctx)
	for _, stackOp := range stackOps {
		names = append(names, stackOp.Name)
	}
	return names, err
}

func planIDs(ctx context.Context, s namedStack) (ids []string, err error) {
	stack, err := s.Get(ctx)
	if err != nil {
		return nil, err
	}
	for _, plan := range stack.Status.Plans() {
		ids = append(ids, plan.ID)
	}
	return ids, nil
}

func outputNames(ctx context.Context, s namedStack) ([]string, error) {
	stack, err := s.Get(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(stack.Status.Outputs)), nil
}
