package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// selectionFlags holds the values of -l and -A.
type selectionFlags struct {
	// selector is nil without -l.
	selector      labels.Selector
	allNamespaces bool
}

func addSelectionFlags(cmd *cobra.Command) *selectionFlags {
	flags := &selectionFlags{}
	cmd.Flags().FuncP("selector", "l", "in place of STACK, the Stacks whose labels match `SELECTOR`, as in tier=prod", flags.setSelector)
	cmd.Flags().BoolVarP(&flags.allNamespaces, "all-namespaces", "A", false, "in place of STACK, the Stacks of every namespace")
	return flags
}

func (f *selectionFlags) setSelector(text string) error {
	// With kubectl, the last -l counts. Here that would act on Stacks which the person has meant to leave out.
	if f.selector != nil {
		return errors.New("give one selector, with commas between its conditions")
	}
	selector, err := labels.Parse(text)
	if err != nil {
		return err
	}
	// In a pipeline, `approve -l "$selector" --yes` with an unset variable must not select every Stack.
	if selector.Empty() {
		return errors.New("the selector is empty")
	}
	f.selector = selector
	return nil
}

func (f *selectionFlags) given() bool { return f.selector != nil || f.allNamespaces }

// orArguments returns a check that refuses any argument together with -l or -A, and otherwise leaves the arguments to forOne.
func (f *selectionFlags) orArguments(forOne cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case !f.given():
			return forOne(cmd, args)
		case len(args) > 0:
			return usageError(cmd, fmt.Errorf("-l and -A select many Stacks: leave out either them or the argument %q", args[0]))
		}
		return nil
	}
}

// selectedStacks is the Stacks that -l and -A choose.
type selectedStacks struct {
	cluster.Selection
	client *cluster.Client
	// commandsFor returns what writes the suggested commands for one of the Stacks.
	commandsFor func(view.StackName) view.Commands
}

func (a *app) selectedStacks(cmd *cobra.Command, flags *selectionFlags) (selectedStacks, error) {
	c, namespace, err := a.connect(&a.flags)
	if err != nil {
		return selectedStacks{}, err
	}
	s := selectedStacks{client: c, Selection: cluster.Selection{Namespace: namespace, Labels: labels.Everything()}}
	if flags.selector != nil {
		s.Labels = flags.selector
	}
	if flags.allNamespaces {
		s.Namespace = metav1.NamespaceAll
	}
	s.commandsFor = func(name view.StackName) view.Commands {
		forStack := *a
		if flags.allNamespaces {
			forStack.flags.Overrides.Context.Namespace = name.Namespace
		}
		return forStack.commandsFor(cmd, name.Stack)
	}
	return s, nil
}

// takesSelection adds -l and -A to a command for one Stack, whose Args and RunE must be set already.
// With either flag, runMany takes the place of RunE.
func (a *app) takesSelection(cmd *cobra.Command, runMany func(*cobra.Command, selectedStacks) error) {
	flags := addSelectionFlags(cmd)
	cmd.Args = flags.orArguments(cmd.Args)
	runOne := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !flags.given() {
			return runOne(cmd, args)
		}
		s, err := a.selectedStacks(cmd, flags)
		if err != nil {
			return err
		}
		return runMany(cmd, s)
	}
}

// name returns a Stack's name as it is printed, which is with its namespace under -A.
func (s selectedStacks) name(name view.StackName) string {
	if s.Namespace == metav1.NamespaceAll {
		return view.Line(name.Namespace + "/" + name.Stack)
	}
	return view.Line(name.Stack)
}

func (s selectedStacks) names(names []view.StackName) string {
	var printed []string
	for _, name := range names {
		printed = append(printed, s.name(name))
	}
	return strings.Join(printed, ", ")
}
