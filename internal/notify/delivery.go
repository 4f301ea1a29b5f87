package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stackjob/stackjob/internal/egress"
)

type outcome int

const (
	trying outcome = iota
	taken
	givenUp
)

// A delivery is the series of attempts to post one message. Its outcome and its problem are protected by Sender.mu.
type delivery struct {
	message
	cancel  context.CancelFunc
	hurried chan struct{}

	outcome outcome
	// problem says why the last attempt has failed. It completes the sentence "The receiver in the Secret NAME ...".
	problem string
}

// hurry ends the current pause, so that the next attempt is made at once.
func (d *delivery) hurry() {
	select {
	case d.hurried <- struct{}{}:
	default:
	}
}

func newClient(rule egress.Rule) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxConnsPerHost = 4
	// Redirects are not followed, because they could lead to a host that is not allowed.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: rule.Restrict(transport), Timeout: 15 * time.Second, CheckRedirect: noRedirects}
}

// startDelivery delivers a message in a goroutine. When the delivery is over, the goroutine calls advance,
// so that the queue can go on to its next message.
func (c *Sender) startDelivery(key types.NamespacedName, address string, m message) *delivery {
	ctx, cancel := context.WithDeadline(c.lifetime, m.expires)
	d := &delivery{message: m, cancel: cancel, hurried: make(chan struct{}, 1)}
	go func() {
		defer cancel()
		result := c.deliver(ctx, key, address, d)
		c.mu.Lock()
		d.outcome = result
		if c.queues[key][address] != nil {
			c.advance(key, address)
		}
		c.mu.Unlock()
		if result == taken {
			c.wake(key)
		}
	}()
	return d
}

// deliver tries until the receiver accepts the message, or until the context ends.
// It does not use backoff.Retry, because hurry could not interrupt the pauses of that function.
func (c *Sender) deliver(ctx context.Context, key types.NamespacedName, address string, d *delivery) outcome {
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, MaxInterval: 5 * time.Minute}
	for {
		problem, retryAfter := c.post(ctx, address, d.message)
		if problem != "" && ctx.Err() != nil {
			return givenUp
		}
		c.mu.Lock()
		isNewProblem := problem != d.problem
		d.problem = problem
		c.mu.Unlock()
		if problem == "" {
			return taken
		}
		if isNewProblem {
			c.wake(key)
		}
		d.wait(ctx, retryAfter, pauses.NextBackOff())
	}
}

// wait sleeps for retryAfter or for pause, whichever is longer. hurry can end the pause early, but never before retryAfter,
// which is the time that the receiver has asked for with the header Retry-After.
func (d *delivery) wait(ctx context.Context, retryAfter, pause time.Duration) {
	select {
	case <-time.After(retryAfter):
	case <-ctx.Done():
	}
	select {
	case <-time.After(pause - retryAfter):
	case <-d.hurried:
	case <-ctx.Done():
	}
}

// post makes one attempt. The problem is empty if the receiver has accepted the message.
func (c *Sender) post(ctx context.Context, address string, m message) (problem string, retryAfter time.Duration) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(m.body))
	if err != nil {
		return "has a url that cannot be used", 0
	}
	request.Header = m.header.Clone()
	response, err := c.http.Do(request)
	if err != nil {
		return describeFailure(err), 0
	}
	_ = response.Body.Close() // Only the HTTP status matters, so the body is not read.
	if response.StatusCode/100 == 2 {
		return "", 0
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31) // A missing header, or one with a date, gives zero.
	problem = fmt.Sprintf("answers %d %s, and is tried again", response.StatusCode, http.StatusText(response.StatusCode))
	return problem, time.Duration(seconds) * time.Second
}

// describeFailure says why a post got no answer. It never quotes the error, because the error's text has the receiver's URL,
// which is a secret.
func describeFailure(err error) string {
	if _, refused := errors.AsType[*egress.RefusedError](err); refused {
		return "is at a local address, which the operator may not call. An administrator can add it to --allow-local-addresses"
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "has a certificate that the operator does not trust, and is tried again"
	}
	return "cannot be reached or does not answer, and is tried again"
}
