package web

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// The API server judges a watch or a log only when it is opened, and never sees what the page serves from a cache.
// So the page keeps asking whether the token and the rights on which those rest still hold.

// Together, these end a stream within ten seconds.
const (
	recheckEvery   = 3 * time.Second
	recheckTimeout = 5 * time.Second
)

// recheck returns an error if the token has expired or is refused, if a right is missing, or if the API server does not answer.
func (v *visitor) recheck(ctx context.Context, t token, rights []authorizationv1.ResourceAttributes) error {
	if t.expired() {
		return errSessionEnded
	}
	ctx, cancel := context.WithTimeout(withToken(ctx, t), recheckTimeout)
	defer cancel()
	for _, right := range rights {
		allowed, err := v.client.May(ctx, right)
		if err != nil {
			return err
		}
		if !allowed {
			return &httpError{code: http.StatusForbidden, text: denialOf(right)}
		}
	}
	return nil
}

// whileAllowed returns the context for a stream to the browser. It ends, with the reason as its cause, as soon as the page cannot
// confirm the visit's token and these rights.
func (v *visit) whileAllowed(rights ...authorizationv1.ResourceAttributes) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancelCause(v.ctx)
	go func() {
		end(wait.PollUntilContextCancel(ctx, recheckEvery, false, func(ctx context.Context) (bool, error) {
			return false, v.recheck(ctx, v.token, rights)
		}))
	}()
	return ctx, func() { end(nil) }
}

// endWhenDenied ends the visitor's life, and with it all watches and caches, when the latest token or a right behind a cache has ended.
// An outage of the API server does not count, because no screen is served during one.
func (v *visitor) endWhenDenied() {
	wait.UntilWithContext(v.life, func(ctx context.Context) {
		err := v.recheck(ctx, *v.latestToken.Load(), v.rightsBehindCaches())
		if code := statusOf(err); code == http.StatusUnauthorized || code == http.StatusForbidden {
			v.endLife()
		}
	}, recheckEvery)
}

func (v *visitor) rightsBehindCaches() []authorizationv1.ResourceAttributes {
	v.mu.Lock()
	defer v.mu.Unlock()
	var rights []authorizationv1.ResourceAttributes
	for namespace := range v.informers {
		watch := authorizationv1.ResourceAttributes{Verb: "watch", Group: v1.GroupVersion.Group, Resource: "stacks", Namespace: namespace}
		rights = append(rights, watch)
	}
	// No cache keeps anything for longer than idleLife.
	maps.DeleteFunc(v.rightsUsed, func(_ authorizationv1.ResourceAttributes, usedAt time.Time) bool {
		return time.Since(usedAt) > idleLife
	})
	return slices.AppendSeq(rights, maps.Keys(v.rightsUsed))
}

// rightsNoter is a client that notes the rights with which the visitor reads what the page caches: the Secret with a Stack's outputs,
// and the logbooks.
type rightsNoter struct {
	client.WithWatch
	visitor *visitor
}

func (c rightsNoter) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := c.WithWatch.Get(ctx, key, object, options...)
	if _, isSecret := object.(*corev1.Secret); isSecret && err == nil {
		c.note(authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: key.Namespace, Name: key.Name})
	}
	return err
}

func (c rightsNoter) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := c.WithWatch.List(ctx, list, options...); err != nil {
		return err
	}
	// The list may be one of metadata, whose Go type does not tell its kind.
	if kind, err := c.GroupVersionKindFor(list); err == nil && kind.Kind == "ConfigMapList" {
		namespace := (&client.ListOptions{}).ApplyOptions(options).Namespace
		c.note(authorizationv1.ResourceAttributes{Verb: "list", Resource: "configmaps", Namespace: namespace})
	}
	return nil
}

func (c rightsNoter) note(right authorizationv1.ResourceAttributes) {
	c.visitor.mu.Lock()
	defer c.visitor.mu.Unlock()
	c.visitor.rightsUsed[right] = time.Now()
}
