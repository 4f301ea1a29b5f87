package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

// logbooksPerList keeps the selector of one list well within the length that proxies allow for a URL.
const logbooksPerList = 50

// batch reads what one command needs to describe the runs and plans of its Stacks. It remembers each answer, because many Stacks have the
// same gate and the same namespace. It is not safe for concurrent use.
type batch struct {
	client   *Client
	logbooks map[client.ObjectKey]*corev1.ConfigMap
	runs     map[runOfStack]runAnswer
	stacks   map[view.StackName]stackAnswer
	takers   map[string]view.Takers
}

type runOfStack struct {
	stack view.StackName
	run   string
}

type runAnswer struct {
	run *view.Run
	err error
}

type stackAnswer struct {
	stack *v1.Stack
	err   error
}

func (c *Client) newBatch() *batch {
	return &batch{
		client:   c,
		logbooks: map[client.ObjectKey]*corev1.ConfigMap{},
		runs:     map[runOfStack]runAnswer{},
		stacks:   map[view.StackName]stackAnswer{},
		takers:   map[string]view.Takers{},
	}
}

// preload fetches many logbooks with a few lists. It only saves requests: the method run fetches a logbook that no list has
// brought, and reports the error if that fails too.
func (b *batch) preload(ctx context.Context, logbooks []client.ObjectKey) {
	for chunk := range slices.Chunk(logbooks, logbooksPerList) {
		var names []string
		for _, key := range chunk {
			names = append(names, key.Name)
		}
		named, err := labels.NewRequirement(v1.LabelRun, selection.In, names)
		if err != nil {
			continue
		}
		var list corev1.ConfigMapList
		selector := client.MatchingLabelsSelector{Selector: labels.NewSelector().Add(*named)}
		if b.client.List(ctx, &list, client.InNamespace(sharedNamespace(chunk)), selector) != nil {
			continue
		}
		for _, logbook := range list.Items {
			b.logbooks[client.ObjectKeyFromObject(&logbook)] = &logbook
		}
	}
}

// run reads a run as StackReader.Run does.
func (b *batch) run(ctx context.Context, stack view.StackName, name string) (*view.Run, error) {
	reader := b.client.Stack(stack.Namespace, stack.Stack)
	if logbook, preloaded := b.logbooks[reader.key(name)]; preloaded {
		return reader.runIn(logbook), nil
	}
	key := runOfStack{stack: stack, run: name}
	answer, known := b.runs[key]
	if !known {
		answer.run, answer.err = reader.Run(ctx, name)
		b.runs[key] = answer
	}
	return answer.run, answer.err
}

func (b *batch) stack(ctx context.Context, name view.StackName) (*v1.Stack, error) {
	answer, known := b.stacks[name]
	if !known {
		answer.stack, answer.err = b.client.Stack(name.Namespace, name.Stack).Get(ctx)
		b.stacks[name] = answer
	}
	return answer.stack, answer.err
}

// takersIn returns nil if the namespace's Stacks cannot be listed. A person who may read only one Stack can still see its plan,
// which then says what is unknown.
func (b *batch) takersIn(ctx context.Context, namespace string) view.Takers {
	takers, known := b.takers[namespace]
	if known {
		return takers
	}
	if stacks, err := b.client.Stacks(ctx, client.InNamespace(namespace)); err == nil {
		takers = view.TakersAmong(stacks)
	}
	b.takers[namespace] = takers
	return takers
}
