package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

const (
	flushEvery = 200 * time.Millisecond
	// flushesPerKeepAlive makes a quiet stream send something every 15 seconds, so that a proxy does not close it as dead.
	flushesPerKeepAlive = 75
	maxEventBytes       = 64 << 10
)

// streamLog sends a run's log from its start until the run ends, as server-sent events. If the connection is lost, page.js connects again
// and gets the whole log anew. An error is sent as the event "problem", and is not returned. The stream also ends with the visitor's token
// or rights.
func (v *visit) streamLog() error {
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no") // This tells nginx not to buffer the events.
	// The server's ReadTimeout would otherwise end the stream after a minute.
	_ = http.NewResponseController(v.w).SetReadDeadline(time.Time{})

	stream := &eventStream{w: v.w}
	done := make(chan struct{})
	var flushing sync.WaitGroup
	flushing.Go(func() { wait.Until(stream.flush, flushEvery, done) })
	err := v.copyLog(stream)
	close(done)
	flushing.Wait()
	stream.flush()

	switch {
	case err == nil:
		stream.send("end", "")
	case statusOf(err) == http.StatusUnauthorized:
		// The proxy has probably refreshed the token. The stream ends like a lost connection, so that page.js comes back with the new one.
	default:
		stream.send("problem", view.Paragraph(explain(err)))
	}
	return nil
}

func (v *visit) copyLog(stream *eventStream) error {
	run, err := v.stack().NamedRun(v.ctx, v.r.PathValue("run"))
	if err != nil {
		return err
	}
	ctx, stop := v.whileAllowed(
		authorizationv1.ResourceAttributes{Verb: "get", Resource: "pods", Subresource: "log", Namespace: v.namespace},
		authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods", Namespace: v.namespace},
		authorizationv1.ResourceAttributes{Verb: "get", Resource: "configmaps", Namespace: v.namespace, Name: run.Name},
	)
	defer stop()
	kept, err := v.stack().Log(ctx, run.Name, cluster.LogOptions{Follow: true, Steps: true, Line: stream.addLine})
	if kept != nil {
		stream.addText(kept.Notice + "\n" + kept.Text + "\n")
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// eventStream writes the events that page.js listens for. It gathers the lines of a log, so that a large log makes few events.
type eventStream struct {
	w       http.ResponseWriter
	mu      sync.Mutex
	pending strings.Builder
	flushes int
}

// addLine adds a line of the log to the stream. A line that reports a step is sent as a separate event,
// from which page.js draws the progress above the log.
func (s *eventStream) addLine(line string) error {
	step, isStep := protocol.ParseStep(line)
	if !isStep {
		s.addText(line + "\n")
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	resourceType, name := step.TypeAndName()
	s.send("step", strings.Join([]string{step.Op, string(step.State), resourceType, name}, "\n"))
	return nil
}

func (s *eventStream) addText(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending.WriteString(text)
	if s.pending.Len() > maxEventBytes {
		s.sendPending()
	}
}

func (s *eventStream) sendPending() {
	s.send("lines", s.pending.String())
	s.pending.Reset()
}

func (s *eventStream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flushes++
	if s.pending.Len() > 0 {
		s.sendPending()
	} else if s.flushes%flushesPerKeepAlive == 0 {
		fmt.Fprint(s.w, ":\n\n") // A line that begins with a colon is a comment, which the browser ignores.
	}
	// If the visitor has gone, the request's context ends and stops the log, so the error needs no handling here.
	_ = http.NewResponseController(s.w).Flush()
}

// send writes one event. It encodes the text as JSON, so that a line break in it cannot end the event.
func (s *eventStream) send(event, text string) {
	encoded, _ := json.Marshal(text) // Encoding a string cannot fail.
	fmt.Fprintf(s.w, "event: %s\ndata: %s\n\n", event, encoded)
}
