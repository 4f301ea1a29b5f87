package cluster

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

// logbookLabels returns the labels that all logbooks of the Stack have.
func (s StackReader) logbookLabels() labels.Set {
	return labels.Set{v1.LabelStackName: v1.LabelValue(s.Name), v1.LabelComponent: v1.ComponentRun}
}

// History returns the Stack's runs, oldest first. It does not check that the Stack exists.
func (s StackReader) History(ctx context.Context) ([]view.Run, error) {
	var logbooks corev1.ConfigMapList
	if err := s.Client.List(ctx, &logbooks, client.InNamespace(s.Namespace), client.MatchingLabels(s.logbookLabels())); err != nil {
		return nil, fmt.Errorf("listing the runs of the Stack %s: %w", s.key(s.Name), err)
	}
	return view.History(logbooks.Items), nil
}

// CheckedHistory returns the Stack's runs, oldest first, and is for a Stack's name that a person has typed. If there are neither runs nor a
// Stack, the name is probably mistyped, and the error is a NoStackError.
func (s StackReader) CheckedHistory(ctx context.Context) ([]view.Run, error) {
	runs, err := s.History(ctx)
	if err != nil || len(runs) > 0 {
		return runs, err
	}
	_, err = s.Get(ctx)
	return runs, err
}

// Run reads one of the Stack's runs by its full name. It returns nil if the Stack has no logbook of that name.
func (s StackReader) Run(ctx context.Context, name string) (*view.Run, error) {
	var logbook corev1.ConfigMap
	err := s.Client.Get(ctx, s.key(name), &logbook)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the results of the run %s: %w", s.key(name), err)
	}
	return s.runIn(&logbook), nil
}

// runIn returns the run in a ConfigMap, or nil if that is not one of the Stack's logbooks.
func (s StackReader) runIn(logbook *corev1.ConfigMap) *view.Run {
	if !s.logbookLabels().AsSelector().Matches(labels.Set(logbook.Labels)) {
		return nil
	}
	return new(view.RunOf(logbook))
}

// LatestRun returns the Stack's newest run, passing over drift checks and lists of the resources if there is any other run. It is an error
// if the Stack has no runs.
func (s StackReader) LatestRun(ctx context.Context) (*view.Run, error) {
	runs, err := s.nonEmptyHistory(ctx)
	if err != nil {
		return nil, err
	}
	return view.Latest(runs), nil
}

// NamedRun returns the run that a person has named, in full or by its number. It is an error if there is no such run.
func (s StackReader) NamedRun(ctx context.Context, nameOrNumber string) (*view.Run, error) {
	// A full name, which has a dash before its number, spares the list of all logbooks.
	if isObjectName(nameOrNumber) && strings.Contains(nameOrNumber, "-") {
		if run, err := s.Run(ctx, nameOrNumber); run != nil || err != nil {
			return run, err
		}
	}
	runs, err := s.nonEmptyHistory(ctx)
	if err != nil {
		return nil, err
	}
	run := view.Named(runs, nameOrNumber)
	if run == nil {
		missing := fmt.Errorf("the Stack %s has no run %s", s.Name, nameOrNumber)
		return nil, view.Advise(missing, "list those that are kept", view.VerbHistory)
	}
	return run, nil
}

func (s StackReader) nonEmptyHistory(ctx context.Context) ([]view.Run, error) {
	runs, err := s.CheckedHistory(ctx)
	if err == nil && len(runs) == 0 {
		return nil, view.Advise(fmt.Errorf("the Stack %s has no runs yet", s.Name), "see why", view.VerbStatus)
	}
	return runs, err
}
