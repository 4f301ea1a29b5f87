package cli

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/view"
)

// actionCommands makes one command for each verb in actions.All.
func (a *app) actionCommands() []*cobra.Command {
	byVerb := map[view.Verb][]actions.Action{}
	for _, action := range actions.All() {
		verb := action.Describe().Verb
		byVerb[verb] = append(byVerb[verb], action)
	}
	var commands []*cobra.Command
	for _, verb := range slices.Sorted(maps.Keys(byVerb)) {
		if _, isPreview := byVerb[verb][0].(*actions.Preview); isPreview {
			commands = append(commands, a.previewCommand())
		} else {
			commands = append(commands, a.actionCommand(byVerb[verb]))
		}
	}
	return commands
}

// actionCommand makes the command for the actions that share a verb. Most verbs have only one action.
// If there are more, the first provides the help and the arguments, and each adds its own flags.
func (a *app) actionCommand(variants []actions.Action) *cobra.Command {
	description := variants[0].Describe()
	cmd := describedCommand(description)
	cmd.Args = argumentsOf(description)
	a.takesStack(cmd, completersOf(description)...)
	addVariantFlags(cmd, variants)
	options := addActionOptions(cmd, description)
	cmd.RunE = a.withStack(func(cmd *cobra.Command, s namedStack, args []string) error {
		action := selectVariant(cmd, variants)
		action.Describe().SetArguments(args)
		return a.runAction(cmd, s, action, options)
	})
	if description.InBulk {
		a.takesSelection(cmd, func(cmd *cobra.Command, s selectedStacks) error { return a.runBulkAction(cmd, s, variants[0], options) })
	}
	return cmd
}

func describedCommand(d actions.Description) *cobra.Command {
	return &cobra.Command{Use: string(d.Verb) + " " + d.Help.Arguments, Short: d.Help.Short, Long: d.Help.Long, Example: d.Help.Example}
}

// argumentsOf returns a function that checks the number of a command's arguments, and that none is empty.
func argumentsOf(d actions.Description) cobra.PositionalArgs {
	required := []string{"a Stack"}
	most := 1 + len(d.Arguments())
	for _, param := range d.Arguments() {
		if param.Presence == actions.Required {
			required = append(required, param.Help)
		}
		if param.List != nil {
			most = math.MaxInt
		}
	}
	return cobra.MatchAll(atLeast(required...), atMost(most), noneEmpty)
}

// addVariantFlags adds the flags of all the actions that share a command: those that select an action, such as --target, and those that are
// parameters. Parsing a parameter's flag writes its value straight into the action's field.
func addVariantFlags(cmd *cobra.Command, variants []actions.Action) {
	var selectors []string
	for _, variant := range variants {
		d := variant.Describe()
		if d.VariantHelp != "" {
			cmd.Flags().Bool(d.Variant, false, d.VariantHelp)
			selectors = append(selectors, d.Variant)
		}
		for _, param := range d.Params {
			switch {
			case !param.IsFlag:
			case param.Text != nil:
				cmd.Flags().StringVar(param.Text, param.Name, "", param.Help)
			case param.List != nil:
				cmd.Flags().StringArrayVar(param.List, param.Name, nil, param.Help)
			case param.Switch != nil:
				cmd.Flags().BoolVar(param.Switch, param.Name, false, param.Help)
			}
		}
	}
	// If every variant has a flag that selects it, as with `update --target` and `update --exclude`, the person has to choose one.
	if len(selectors) == len(variants) {
		cmd.MarkFlagsOneRequired(selectors...)
		cmd.MarkFlagsMutuallyExclusive(selectors...)
	}
}

// selectVariant returns the action whose flag the person has given, or else the first action.
func selectVariant(cmd *cobra.Command, variants []actions.Action) actions.Action {
	for _, variant := range variants {
		flag := cmd.Flags().Lookup(variant.Describe().Variant)
		if flag != nil && flag.Value.String() != flag.DefValue {
			return variant
		}
	}
	return variants[0]
}

// actionOptions points to the flags that say how an action is run. If the command lacks a flag, the field points to a zero value.
type actionOptions struct {
	yes, wait *bool
	timeout   *time.Duration
	output    *format
}

func addActionOptions(cmd *cobra.Command, d actions.Description) actionOptions {
	options := actionOptions{yes: new(false), wait: new(false), timeout: new(time.Duration), output: outputFlag(cmd)}
	if d.MayAsk || d.InBulk {
		options.yes = yesFlag(cmd)
	}
	if d.CanWait {
		help := "then follow the Stack as the wait command does, with its exit codes"
		if d.Effect == actions.CreatesStackOperation {
			help = "then follow the operation, with the exit codes of the wait command"
		}
		options.wait = cmd.Flags().Bool("wait", false, help)
	}
	// A query such as `stackjob preview` always waits for its result, so it has --timeout although it has no --wait.
	if d.CanWait || d.Effect == actions.CreatesQuery {
		options.timeout = timeoutFlag(cmd)
	}
	return options
}
