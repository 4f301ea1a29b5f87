package kube

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// rbacLag is how long a request is retried while it is forbidden or unauthorized, since the API server takes a moment to learn of a new
// Role.
const rbacLag = 10 * time.Second

// Retry repeats a request until it succeeds, until it fails in a way that a retry cannot change, or until patience has passed.
// It returns the error of the last attempt.
func Retry(ctx context.Context, patience time.Duration, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	began := time.Now()
	delays := &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, Multiplier: 2, MaxInterval: 2 * time.Second}

	// When the time is up, the library returns the context's error. The last attempt's error tells a person more.
	var last error
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		last = request(ctx)
		if isPermanent(last, time.Since(began)) {
			return struct{}{}, backoff.Permanent(last)
		}
		return struct{}{}, last
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(0))
	return last
}

func isPermanent(err error, elapsed time.Duration) bool {
	switch {
	case errors.Is(err, ErrTaken), errors.Is(err, ErrForeignSecret):
		return true
	case apierrors.IsNotFound(err), apierrors.IsInvalid(err), apierrors.IsRequestEntityTooLargeError(err):
		return true
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return elapsed > rbacLag
	}
	return false
}
