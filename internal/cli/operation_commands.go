package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

const aboutResources = "\nRESOURCE is a URN, or a name that only one resource has. Put -- before a value that begins with a dash."

func (a *app) operationCommands() []*cobra.Command {
	return []*cobra.Command{
		a.resourcesCommand(), a.previewCommand(), a.updateCommand(), a.importCommand(),
		a.orders(&cobra.Command{Use: "refresh STACK", Short: "Bring the state in line with the real resources, once"}, func([]string) order {
			return order{opv1.Spec{Verb: opv1.VerbRefresh}, "This reads every resource and writes what it finds to the state. One that has gone leaves the state."}
		}),
		a.onResources(opv1.VerbReplace, "Replace resources, although nothing has changed",
			"This replaces these resources, and loses what they hold. It also updates what depends on them:"),
		a.onResources(opv1.VerbProtect, "Keep resources from being deleted",
			"This protects these resources in the state, until an update finds that the program does not:"),
		a.onResources(opv1.VerbUnprotect, "Let protected resources be deleted",
			"This lets these resources be deleted. An update or a destroy that their protection has stopped goes on at once:"),
		a.onResources(opv1.VerbForget, "Take resources out of the state, without deleting them",
			"Nothing will manage or delete these resources, and an update creates them again if the program still has them:"),
		a.orders(&cobra.Command{
			Use: "rename STACK RESOURCE NAME", Short: "Give a resource another name in the state", Long: "Give a resource another name in the state." + aboutResources,
			Args: exactly("a Stack", "a resource", "its new name"),
		}, func(args []string) order {
			return order{opv1.Spec{Verb: opv1.VerbRename, Resources: args[:1], Name: args[1]},
				line(fmt.Sprintf("This renames %s to %s in the state. Unless the program has the new name, the next update replaces it.", args[0], args[1]))}
		}),
		a.orders(&cobra.Command{
			Use: "restore STACK RUN", Short: "Bring back the state as it was before an edit", Args: exactly("a Stack", "the run of an edit"),
		}, func(args []string) order {
			return order{opv1.Spec{Verb: opv1.VerbRestore, Run: args[0]},
				line("This puts the state back as it was before the run " + args[0] + ". It changes no resource.")}
		}),
	}
}

// onResources returns the command of a verb that takes nothing but resources.
func (a *app) onResources(verb opv1.Verb, short, assertion string) *cobra.Command {
	return a.orders(&cobra.Command{Use: string(verb) + " STACK RESOURCE...", Short: short, Long: short + "." + aboutResources, Args: atLeast("a Stack", "a resource")},
		func(args []string) order {
			return order{opv1.Spec{Verb: verb, Resources: args}, assertion + bullets(args)}
		})
}

func (a *app) updateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "update STACK (--target | --exclude) RESOURCE...", Short: "Update only some resources, once",
		Long:    "Update only the named resources, or all but those. The retry command updates them all." + aboutResources,
		Example: "  stackjob update app --target bucket queue", Args: atLeast("a Stack", "a resource"),
	}
	cmd.Flags().Bool("target", false, "update only the named resources")
	exclude := cmd.Flags().Bool("exclude", false, "update all but the named resources")
	cmd.MarkFlagsOneRequired("target", "exclude")
	cmd.MarkFlagsMutuallyExclusive("target", "exclude")
	return a.orders(cmd, func(args []string) order {
		if *exclude {
			return order{opv1.Spec{Verb: opv1.VerbUpdate, Exclude: args}, "This applies the Stack's present source to all resources but these:" + bullets(args)}
		}
		return order{opv1.Spec{Verb: opv1.VerbUpdate, Resources: args}, "This applies the Stack's present source to these resources only:" + bullets(args)}
	})
}

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import STACK TYPE NAME ID", Short: "Adopt a resource that exists",
		Long:    "Adopt a resource that exists, under the name that the program gives it." + aboutResources,
		Example: "  stackjob import app aws:s3/bucket:Bucket assets assets-4f1c9e2", Args: exactly("a Stack", "a type", "a name", "an ID"),
	}
	parent := cmd.Flags().String("parent", "", "the `RESOURCE` that is its parent")
	provider := cmd.Flags().String("provider", "", "the `RESOURCE` that is its provider")
	return a.orders(cmd, func(args []string) order {
		return order{opv1.Spec{Verb: opv1.VerbImport, Type: args[0], Name: args[1], ID: args[2], Parent: *parent, Provider: *provider},
			line(fmt.Sprintf("This adopts the %s with the ID %s as %s.", args[0], args[2], args[1])) +
				"\nIt is protected until an update finds it in the program. From then on the Stack manages it, and may delete it."}
	})
}

// unlockOrder is for the unlock command with a holder.
func unlockOrder(holder string) order {
	return order{opv1.Spec{Verb: opv1.VerbUnlock, Holder: holder},
		"You assert that Pulumi no longer runs for " + line(holder) + ".\nIf it does, two operations write to the state at once, and resources may be lost."}
}

// looks makes cmd a command whose operation changes nothing, and that waits to show what its run found.
func (a *app) looks(cmd *cobra.Command, verb opv1.Verb, show func(*cobra.Command, *format, *view.Run) error) *cobra.Command {
	timeout, output := timeoutFlag(cmd), outputFlag(cmd)
	cmd.RunE = a.onStack(func(cmd *cobra.Command, t target, _ *v1.Stack, _ []string) error {
		name, err := t.createOperation(cmd.Context(), opv1.Spec{Verb: verb})
		if err != nil {
			return err
		}
		switch v, err := t.followOperation(cmd, name, "", *timeout); {
		case err != nil:
			return err
		case v.Outcome != outcomeSucceeded:
			return v.report(cmd, output)
		case !v.Run.Ended():
			return errors.New("the operation succeeded, but the ConfigMap of its run has gone")
		default:
			return show(cmd, output, v.Run)
		}
	})
	return cmd
}

func (a *app) previewCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "preview STACK", Short: "Show what an update would change now"}
	return a.looks(cmd, opv1.VerbPreview, func(cmd *cobra.Command, output *format, r *view.Run) error {
		d, err := diffOf(r)
		if err != nil {
			return err
		}
		return emit(cmd, output, d, d.text())
	})
}

func (a *app) resourcesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resources STACK", Short: "List what the state holds"}
	return a.looks(cmd, opv1.VerbResources, func(cmd *cobra.Command, output *format, r *view.Run) error {
		list, err := r.Resources()
		if err != nil {
			return err
		}
		yes := map[bool]string{true: "yes"}
		rows := [][]string{{"NAME", "ID", "PROTECTED", "RETAINED", "URN"}}
		for _, resource := range list.Resources {
			rows = append(rows, []string{resource.Name(), resource.ID, yes[resource.Protect], yes[resource.RetainOnDelete], resource.URN})
		}
		text := table(rows)
		if list.Omitted > 0 {
			text += fmt.Sprintf("\nThere was no room for %d more.\n", list.Omitted)
		}
		return emit(cmd, output, list, text)
	})
}
