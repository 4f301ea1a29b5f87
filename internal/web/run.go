package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

type runScreen struct {
	frame
	Run *view.Run
	// Approve is there while the run's plan awaits approval. Instead names the run whose plan does, if that is another.
	Approve *form
	Instead string
	// Differs says why a merge is no approval.
	Differs string
	Groups  []changeGroup
	Extent  view.Extent
}

type changeGroup struct {
	Title   string
	Loses   bool
	Changes []protocol.Change
}

// Known and Cut say how much of the list there is.
func (s runScreen) Known() bool { return s.Extent != view.Unknown }
func (s runScreen) Cut() bool   { return s.Extent == view.Partial }

// run shows one run. A run's plan never changes, so the approval beside it can only be of what is on the screen.
func (v *visit) run() error {
	logbook := &corev1.ConfigMap{}
	if err := v.Get(v.ctx, client.ObjectKey{Namespace: v.namespace, Name: v.r.PathValue("run")}, logbook); apierrors.IsNotFound(err) ||
		(err == nil && !labels.SelectorFromSet(view.LogbookLabels(v.name)).Matches(labels.Set(logbook.Labels))) {
		return refuse(http.StatusNotFound, "The Stack has no such run. Only its latest runs are kept.")
	} else if err != nil {
		return err
	}
	screen := runScreen{frame: v.frame(logbook.Name), Run: new(view.RunOf(logbook))}
	stack, err := v.readStack()
	if unlessHidden(err) != nil { // the run of a destroy outlives its Stack
		return err
	}
	for _, plan := range stack.Status.Plans() {
		switch {
		case !stack.AwaitsApproval(plan) || stack.PreviewOf() != "":
		case plan.Run == screen.Run.Name:
			screen.Approve = new(v.form(stack, actionNamed("approve"), plan.ID))
			if merge := stack.Status.Merge; merge != nil && merge.Plan == plan.ID {
				screen.Differs = merge.Differs
			}
		case screen.Run.Kind.Yields == protocol.YieldsPlan:
			screen.Instead = plan.Run
		}
	}
	// The script has the list already, unless the run was still at work when it last looked.
	if screen.Live && v.r.Header.Get("Stackjob-Live") == "ended" {
		return render(v, http.StatusOK, "run", screen)
	}
	changes, _ := screen.Run.Changes() // what cannot be read is Unknown
	screen.Extent, screen.Groups, screen.Live = changes.Extent, []changeGroup{{Title: "Deletes and replaces", Loses: true}, {Title: "Other changes"}}, false
	for _, change := range view.Whole(changes.List) {
		group := &screen.Groups[map[bool]int{false: 1}[view.Loses(change)]]
		group.Changes = append(group.Changes, change)
	}
	if len(screen.Groups[0].Changes) == 0 {
		screen.Groups[1].Title = "Changes"
	}
	screen.Groups = slices.DeleteFunc(screen.Groups, func(group changeGroup) bool { return len(group.Changes) == 0 })
	return render(v, http.StatusOK, "run", screen)
}

// log streams a run's log from its start, as server-sent events. After a lost connection the script starts over.
func (v *visit) log() error {
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	// The server's limit on reading a request would end the stream too.
	_ = http.NewResponseController(v.w).SetReadDeadline(time.Time{})
	stream, done := &eventStream{w: v.w}, make(chan struct{})
	var flushing sync.WaitGroup
	flushing.Go(func() { wait.Until(stream.flush, 200*time.Millisecond, done) })
	invocation := v.invocation(stream)
	invocation.Err = stream
	err := invocation.Run(v.ctx, "logs", "--follow", "--steps", "--", v.name, v.r.PathValue("run"))
	close(done)
	flushing.Wait()
	if stream.flush(); err != nil {
		stream.send("problem", view.Paragraph(err.Error()))
	} else {
		stream.send("end", "")
	}
	return nil
}

// eventStream gathers lines, so that a large log makes few events.
type eventStream struct {
	w     http.ResponseWriter
	mu    sync.Mutex
	lines strings.Builder
	quiet int
}

func (s *eventStream) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if step, isStep := protocol.ParseStep(string(text)); isStep {
		resourceType, name := step.TypeAndName()
		s.send("step", strings.Join([]string{step.Op, string(step.State), resourceType, name}, "\n"))
	} else if s.lines.Write(text); s.lines.Len() > 64<<10 {
		s.sendLines()
	}
	return len(text), nil
}

func (s *eventStream) sendLines() {
	s.send("lines", s.lines.String())
	s.lines.Reset()
}

// flush also keeps a proxy from taking a quiet stream for dead.
func (s *eventStream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.quiet++; s.lines.Len() > 0 {
		s.sendLines()
	} else if s.quiet%75 == 0 {
		fmt.Fprint(s.w, ":\n\n")
	}
	_ = http.NewResponseController(s.w).Flush() // a visitor who has gone ends the request's context
}

func (s *eventStream) send(event, text string) {
	encoded, _ := json.Marshal(text) // a string always encodes
	fmt.Fprintf(s.w, "event: %s\ndata: %s\n\n", event, encoded)
}
