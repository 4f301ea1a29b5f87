package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history STACK",
		Short: "List a Stack's runs",
		Long:  "List the runs that are kept, oldest first. spec.historyLimit says how many that is.",
	}
	output := outputFlag(cmd)
	cmd.RunE = a.onTarget(func(cmd *cobra.Command, t target, _ []string) error {
		runs, err := t.runs(cmd.Context())
		if err != nil {
			return err
		}
		if len(runs) == 0 {
			return emit(cmd, output, runs, "The Stack "+t.name+" has no runs yet.\n")
		}
		rows := [][]string{{"RUN", "OPERATION", "STATE", "RESULT", "REVISION", "TOOK", "AGE", ""}}
		for _, r := range runs {
			if r.DecidedBy() != "" {
				rows[0][7] = "BY"
			}
			rows = append(rows, []string{r.Name, r.Activity(), string(r.State), r.Gist(), shortRevision(r.Revision), r.Took(), age(r.Created), r.DecidedBy()})
		}
		return emit(cmd, output, runs, table(rows))
	})
	return cmd
}

func currentActivity(current *v1.CurrentUpdate) string {
	kind := protocol.KindOf(current)
	return view.Activity(kind, kind.Label(current.Type))
}

// headline is one line about how a run ended.
func headline(r *view.Run) string {
	text := fmt.Sprintf("%s: %s %s", r.Name, r.Activity(), r.State)
	if took := r.Took(); took != "" {
		text += " after " + took
	}
	return text + ": " + r.Gist()
}

// runs returns the Stack's runs, oldest first. The run of a destroy outlives its Stack, so a missing
// Stack is an error only if there are no runs.
func (t target) runs(ctx context.Context) ([]view.Run, error) {
	var list corev1.ConfigMapList
	err := t.List(ctx, &list, client.InNamespace(t.namespace), client.MatchingLabels(view.LogbookLabels(t.name)))
	if err != nil {
		return nil, fmt.Errorf("listing the runs of the Stack %s: %w", t.key(t.name), err)
	}
	if len(list.Items) == 0 {
		_, err = t.get(ctx)
	}
	return view.History(list.Items), err
}

// findRun returns nil if the run has no ConfigMap.
func (t target) findRun(ctx context.Context, name string) (*view.Run, error) {
	var cm corev1.ConfigMap
	if err := t.Get(ctx, t.key(name), &cm); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the results of the run %s: %w", t.key(name), err)
	}
	return new(view.RunOf(&cm)), nil
}

// pickRun returns the run that args name, in full or by its number, or else the latest.
func (t target) pickRun(ctx context.Context, args []string) (*view.Run, error) {
	runs, err := t.runs(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(runs) == 0:
		return nil, fmt.Errorf("the Stack %s has no runs yet: see why with %s", t.name, t.suggest.command("status"))
	case len(args) == 0:
		return view.Latest(runs), nil
	}
	if r := view.Named(runs, args[0]); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("the Stack %s has no run %s: list those that are kept with %s", t.name, args[0], t.suggest.command("history"))
}
