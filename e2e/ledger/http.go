package ledger

import (
	"context"
	"fmt"
	"net/http"

	"github.com/stackjob/stackjob/e2e/internal/jsonhttp"
)

// Handler serves the ledger to Clients.
func (l *Ledger) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/call", jsonhttp.Handler(func(r *http.Request, call Call) (Result, error) { return l.Do(r.Context(), call) }))
	mux.Handle("/await", jsonhttp.Handler(func(r *http.Request, e expectation) (Entry, error) { return l.expect(r.Context(), e) }))
	mux.Handle("/items", jsonhttp.Handler(func(*http.Request, jsonhttp.None) ([]Item, error) { return snapshot(l, &l.items), nil }))
	mux.Handle("/journal", jsonhttp.Handler(func(*http.Request, jsonhttp.None) (Journal, error) { return snapshot(l, &l.journal), nil }))
	mux.Handle("/set", jsonhttp.Handler(func(_ *http.Request, item Item) (Item, error) { return l.set(item), nil }))
	mux.Handle("/remove", jsonhttp.Handler(func(_ *http.Request, name string) (jsonhttp.None, error) { return jsonhttp.None{}, l.drop(name) }))
	mux.Handle("/hold", command(l.hold))
	mux.Handle("/release", command(l.release))
	mux.Handle("/inject", command(l.inject))
	mux.Handle("/clear", command(l.clear))
	return mux
}

func command[In any](do func(In)) http.Handler {
	return jsonhttp.Handler(func(_ *http.Request, in In) (jsonhttp.None, error) {
		do(in)
		return jsonhttp.None{}, nil
	})
}

// Client is a ledger at a URL: a Cloud to the provider, and the controls to a test.
type Client struct {
	URL  string
	HTTP *http.Client
}

// Do makes a provider's call.
func (c Client) Do(ctx context.Context, call Call) (Result, error) {
	return jsonhttp.Call[Result](ctx, c.HTTP, c.URL+"/call", call)
}

// Items lists what exists, oldest first.
func (c Client) Items(ctx context.Context) ([]Item, error) {
	return jsonhttp.Call[[]Item](ctx, c.HTTP, c.URL+"/items", jsonhttp.None{})
}

// Journal lists what happened.
func (c Client) Journal(ctx context.Context) (Journal, error) {
	return jsonhttp.Call[Journal](ctx, c.HTTP, c.URL+"/journal", jsonhttp.None{})
}

// Await returns the first such entry, as soon as the journal has it.
func (c Client) Await(ctx context.Context, verb Verb, phase Phase, item string) (Entry, error) {
	return c.AwaitNth(ctx, 1, verb, phase, item)
}

// AwaitNth returns the nth such entry, counting from 1, as soon as the journal has it.
func (c Client) AwaitNth(ctx context.Context, nth int, verb Verb, phase Phase, item string) (Entry, error) {
	entry, err := jsonhttp.Call[Entry](ctx, c.HTTP, c.URL+"/await", expectation{Target{verb, item}, phase, nth})
	if err != nil {
		err = fmt.Errorf("waiting for %s %s #%d of %q: %w", verb, phase, nth, item, err)
	}
	return entry, err
}

// Hold blocks such calls after their start.
func (c Client) Hold(ctx context.Context, verb Verb, item string) error {
	return jsonhttp.Do(ctx, c.HTTP, c.URL+"/hold", Target{verb, item})
}

// Release undoes Hold. With AnyItem it undoes every Hold of the verb.
func (c Client) Release(ctx context.Context, verb Verb, item string) error {
	return jsonhttp.Do(ctx, c.HTTP, c.URL+"/release", Target{verb, item})
}

// Fail has such calls fail with the message until Clear. A held call fails when it is released.
func (c Client) Fail(ctx context.Context, verb Verb, item, message string) error {
	return c.FailTimes(ctx, 0, verb, item, message)
}

// FailTimes is Fail for that many calls.
func (c Client) FailTimes(ctx context.Context, times int, verb Verb, item, message string) error {
	return jsonhttp.Do(ctx, c.HTTP, c.URL+"/inject", Fault{Target: Target{verb, item}, Error: message, Times: times})
}

// Crash crashes one such call: one that is being held, at once, or else the next. The hold stays.
func (c Client) Crash(ctx context.Context, verb Verb, item string, how Crash) error {
	return jsonhttp.Do(ctx, c.HTTP, c.URL+"/inject", Fault{Target: Target{verb, item}, Crash: how, Times: 1})
}

// Clear undoes Fail, and a Crash that has not happened.
func (c Client) Clear(ctx context.Context, verb Verb, item string) error {
	return jsonhttp.Do(ctx, c.HTTP, c.URL+"/clear", Target{verb, item})
}

// Set changes or makes the item of that name behind Pulumi's back, and the journal's.
func (c Client) Set(ctx context.Context, name, value string) (Item, error) {
	return jsonhttp.Call[Item](ctx, c.HTTP, c.URL+"/set", Item{Name: name, Value: value})
}

// Remove deletes the items of that name behind Pulumi's back, and the journal's.
func (c Client) Remove(ctx context.Context, name string) error {
	return jsonhttp.Do(ctx, c.HTTP, c.URL+"/remove", name)
}
