package kube

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NamingClient returns a client whose errors name the verb and the object, as in "patching the Job x". A webhook's refusal or a broken
// connection would not name them. Errors of Create are left alone, since its callers explain them.
func NamingClient(api client.Client) client.Client { return namingClient{api} }

type namingClient struct{ client.Client }

func (c namingClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return c.name("reading", object, key.Name, c.Client.Get(ctx, key, object, options...))
}

func (c namingClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := c.Client.List(ctx, list, options...); err != nil {
		return fmt.Errorf("listing %ss: %w", strings.TrimSuffix(c.kind(list), "List"), err)
	}
	return nil
}

func (c namingClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.name("updating", object, object.GetName(), c.Client.Update(ctx, object, options...))
}

func (c namingClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.name("patching", object, object.GetName(), c.Client.Patch(ctx, object, patch, options...))
}

func (c namingClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return c.name("deleting", object, object.GetName(), c.Client.Delete(ctx, object, options...))
}

func (c namingClient) name(verb string, object client.Object, name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s the %s %s: %w", verb, c.kind(object), name, err)
	}
	return nil
}

func (c namingClient) kind(object runtime.Object) string {
	kind, _ := c.GroupVersionKindFor(object) // if the kind is unknown, the request's own error says so
	return kind.Kind
}
