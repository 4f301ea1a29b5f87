// Package jsonhttp makes a typed function callable over HTTP.
package jsonhttp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
)

// None is the input or output of a function that has none.
type None struct{}

// Handler serves a function. An error that is fs.ErrNotExist is that for the caller too.
func Handler[In, Out any](serve func(*http.Request, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The server notices that a caller has gone only after the body is read to its end.
		body, err := io.ReadAll(r.Body)
		var in In
		if err := errors.Join(err, json.Unmarshal(body, &in)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		out, err := serve(r, in)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			// A 404 could as well come from a proxy on the way.
			http.Error(w, err.Error(), http.StatusGone)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			// This fails only if the caller has gone, and then there is nobody to tell.
			_ = json.NewEncoder(w).Encode(out)
		}
	}
}

// Call calls the function that a Handler serves at url.
func Call[Out, In any](ctx context.Context, client *http.Client, url string, in In) (Out, error) {
	var out Out
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	response, err := client.Do(request)
	if err != nil {
		return out, err
	}
	body, err = io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return out, err
	}
	switch response.StatusCode {
	case http.StatusOK:
		err := json.Unmarshal(body, &out)
		return out, err
	case http.StatusGone:
		return out, fmt.Errorf("%w: %s", fs.ErrNotExist, bytes.TrimSpace(body))
	default:
		return out, fmt.Errorf("%s: %s: %s", url, response.Status, bytes.TrimSpace(body))
	}
}

// Do is Call for a function without output.
func Do[In any](ctx context.Context, client *http.Client, url string, in In) error {
	_, err := Call[None](ctx, client, url, in)
	return err
}
