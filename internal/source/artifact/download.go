package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// The retries are few and quick, for a short hiccup. In a longer outage the run fails, and the operator retries it later.
	maxTries   = 5
	firstRetry = 250 * time.Millisecond
	// stallTimeout is how long the server may send nothing. The whole download has no timeout, since its size may be unlimited.
	stallTimeout = 30 * time.Second
)

var errStalled = fmt.Errorf("the server sent nothing for %s", stallTimeout)

// download writes the artifact to the start of file and returns its size.
func download(ctx context.Context, source *url.URL, file *os.File, maxBytes int64) (int64, error) {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval = firstRetry
	return backoff.Retry(ctx, func() (int64, error) {
		return downloadOnce(ctx, source, io.NewOffsetWriter(file, 0), maxBytes)
	}, backoff.WithBackOff(delays), backoff.WithMaxTries(maxTries))
}

func downloadOnce(ctx context.Context, source *url.URL, to io.Writer, maxBytes int64) (int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source.String(), http.NoBody)
	if err != nil {
		return 0, backoff.Permanent(withoutURL(err))
	}
	// The digest is of the compressed bytes. This header keeps Go's HTTP client from decompressing them.
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, withoutURL(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if err := checkStatus(resp); err != nil {
		return 0, err
	}

	tooLarge := backoff.Permanent(fmt.Errorf("%w: the download exceeds %d bytes; %s", ErrTooLarge, maxBytes, sizeAdvice))
	if resp.ContentLength > maxBytes {
		return 0, tooLarge
	}
	size, err := io.Copy(to, watched{Reader: http.MaxBytesReader(nil, resp.Body, maxBytes), watchdog: watchdog})
	if _, exceeded := errors.AsType[*http.MaxBytesError](err); exceeded {
		return 0, tooLarge
	}
	return size, err
}

func checkStatus(resp *http.Response) error {
	refusal := fmt.Errorf("the server answered %s", resp.Status)
	switch code := resp.StatusCode; {
	case code == http.StatusOK:
		return nil
	case code == http.StatusNotFound, code == http.StatusGone:
		// Flux removes an artifact soon after it has made a newer one.
		return backoff.Permanent(fmt.Errorf("artifact is gone: %w", refusal))
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return refusal
	default:
		return backoff.Permanent(refusal)
	}
}

// withoutURL unwraps a *url.Error, whose text has the URL's query, and with it perhaps a credential.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// watched is a reader that restarts the timer of stallTimeout at each read.
type watched struct {
	io.Reader
	watchdog *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(stallTimeout)
	return w.Reader.Read(p)
}
