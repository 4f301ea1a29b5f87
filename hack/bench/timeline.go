package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A milestone is something that happens to a Job, or to the run of that name.
type milestone string

const (
	jobCreated milestone = "Job created"
	claimed    milestone = "claimed"
	reported   milestone = "reported"
	ready      milestone = "Ready"
	podEnded   milestone = "pod ended"
	jobEnded   milestone = "Job ended"
)

// timeline notes when watches first show each milestone. The API's own times are whole seconds.
type timeline struct {
	mu     sync.Mutex
	times  map[string]map[milestone]time.Time
	failed error
}

func watchNamespace(ctx context.Context, ns *harness.Namespace) (*timeline, error) {
	t := &timeline{times: map[string]map[milestone]time.Time{}}
	for _, list := range []client.ObjectList{&batchv1.JobList{}, &corev1.PodList{}, &corev1.ConfigMapList{}, &v1.StackList{}} {
		watch, err := ns.Cluster.Client.Watch(ctx, list, &client.ListOptions{Namespace: ns.Name, Raw: &metav1.ListOptions{ResourceVersion: harness.AnyVersion}})
		if err != nil {
			return nil, err
		}
		go func() {
			for event := range watch.ResultChan() {
				t.take(event.Object)
			}
		}()
	}
	return t, nil
}

func (t *timeline) take(object runtime.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	note := func(name string, what milestone, happened bool) {
		if t.times[name] == nil {
			t.times[name] = map[milestone]time.Time{}
		}
		if happened && t.times[name][what].IsZero() {
			t.times[name][what] = time.Now()
		}
	}
	switch object := object.(type) {
	case *metav1.Status:
		t.failed = fmt.Errorf("a watch failed: %s", object.Message)
	case *batchv1.Job:
		note(object.Name, jobCreated, true)
		note(object.Name, jobEnded, pods.JobFinished(object))
		if pods.JobFinished(object) && object.Status.Succeeded == 0 {
			t.failed = fmt.Errorf("the Job %s failed", object.Name)
		}
	case *corev1.Pod:
		note(object.Labels[batchv1.JobNameLabel], podEnded, pods.Finished(object))
	case *corev1.ConfigMap:
		logbook := protocol.ReadLogbook(object)
		note(object.Name, claimed, logbook.Claim != nil)
		note(object.Name, reported, logbook.Result != nil)
	case *v1.Stack:
		if last := object.Status.LastUpdate; last != nil {
			note(last.Name, ready, meta.IsStatusConditionTrue(object.Status.Conditions, v1.ConditionReady))
		}
	}
}

// await returns when a milestone was reached.
func (t *timeline) await(ctx context.Context, name string, what milestone) (time.Time, error) {
	for {
		t.mu.Lock()
		at, err := t.times[name][what], t.failed
		t.mu.Unlock()
		if err != nil || !at.IsZero() {
			return at, err
		}
		select {
		case <-ctx.Done():
			return at, fmt.Errorf("waiting for %s to be %s: %w", name, what, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
}
