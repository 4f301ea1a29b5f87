package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/view"
)

// previews creates, changes and deletes the preview Stacks for a forge.Syncer.
// The cache may not show a write yet when the next pass comes, so each write can be repeated.
type previews struct {
	api      client.Client
	cache    client.Reader
	selector labels.Selector
}

func (c *Controller) previews() previews {
	return previews{api: c.api, cache: c.cache, selector: c.Selector}
}

// Run reads a run's logbook. It returns nil if there is none.
func (p previews) Run(ctx context.Context, namespace, name string) (*view.Run, error) {
	logbook := &corev1.ConfigMap{}
	found, err := kube.Find(ctx, p.api, types.NamespacedName{Namespace: namespace, Name: name}, logbook)
	if !found || cache.OwnerName(logbook) == "" {
		return nil, err
	}
	return new(view.RunOf(logbook)), nil
}

// Takers finds the Stacks that take outputs of the named Stack.
func (p previews) Takers(ctx context.Context, namespace, name string) (view.Takers, error) {
	var cached cache.StackList
	if err := p.cache.List(ctx, &cached, client.InNamespace(namespace), cache.ByOutputsFrom.Is(name)); err != nil {
		return nil, err
	}
	takers := view.Takers{}
	for _, stack := range cached.Items {
		takers[stack.Name] = stack.Takes
	}
	return takers, nil
}

// Create makes a preview Stack. It copies from the parent Stack the labels that --stack-selector looks at, so that
// the same operator looks after both.
func (p previews) Create(ctx context.Context, preview *v1.Stack) error {
	parent := &cache.Stack{}
	parentKey := types.NamespacedName{Namespace: preview.Namespace, Name: preview.PreviewOf()}
	if found, err := kube.Find(ctx, p.cache, parentKey, parent); !found {
		return err
	}
	if p.selector != nil {
		requirements, _ := p.selector.Requirements()
		for _, requirement := range requirements {
			if value, has := parent.Labels[requirement.Key()]; has {
				preview.Labels[requirement.Key()] = value
			}
		}
	}
	err := p.api.Create(ctx, preview)
	if apierrors.IsAlreadyExists(err) {
		existing := kube.Metadata(kube.Stack)
		err = p.api.Get(ctx, client.ObjectKeyFromObject(preview), existing)
		if err == nil && !metav1.IsControlledBy(existing, parent) {
			return fmt.Errorf("the Stack %s exists and is not a preview, so its pull request has none", preview.Name)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("creating the preview %s: %w", preview.Name, err)
	}
	return nil
}

// Update gives a preview the spec and the annotations of wanted, in one write so that it starts only one run.
// Other annotations stay, such as the request of `stackjob retry`.
func (p previews) Update(ctx context.Context, preview, wanted *v1.Stack) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	operations := []operation{
		{Op: "test", Path: "/metadata/uid", Value: preview.UID},
		{Op: "replace", Path: "/spec", Value: wanted.Spec},
	}
	for key, value := range wanted.Annotations {
		// A JSON patch writes a slash within a key as "~1".
		path := "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
		operations = append(operations, operation{Op: "add", Path: path, Value: value})
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	// The preview belongs to the cache, so the API server's answer must not be read into it.
	subject := kube.Named(kube.Stack, preview.Namespace, preview.Name)
	return client.IgnoreNotFound(p.api.Patch(ctx, subject, client.RawPatch(types.JSONPatchType, patch)))
}

// Delete removes a preview, unless another Stack has its name by now.
func (p previews) Delete(ctx context.Context, preview *v1.Stack) error {
	err := p.api.Delete(ctx, kube.Named(kube.Stack, preview.Namespace, preview.Name), client.Preconditions{UID: &preview.UID})
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
