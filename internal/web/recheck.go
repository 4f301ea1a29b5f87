package web

import (
	"context"
	"net/http"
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
	for secret, readAt := range v.secretsRead {
		if time.Since(readAt) > idleLife {
			delete(v.secretsRead, secret) // The outputs that came from it have left the cache.
			continue
		}
		get := authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: secret.Namespace, Name: secret.Name}
		rights = append(rights, get)
	}
	return rights
}

// secretNoter is a client that notes each Secret that the visitor has read.
type secretNoter struct {
	client.WithWatch
	visitor *visitor
}

func (c secretNoter) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := c.WithWatch.Get(ctx, key, object, options...); err != nil {
		return err
	}
	if _, isSecret := object.(*corev1.Secret); isSecret {
		c.visitor.mu.Lock()
		defer c.visitor.mu.Unlock()
		c.visitor.secretsRead[key] = time.Now()
	}
	return nil
}
