package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// drainTime is how long the log of a run that has ended gets to deliver its last lines.
const drainTime = 3 * time.Second

// narrator turns the versions of a Stack into progress.
type narrator struct {
	target
	progress *progress

	said state
	// following is the run whose steps are being shown.
	following *followedRun
	// lastRun is the last run that was seen to end, if its results could be read.
	lastRun *run
}

type followedRun struct {
	name  string
	stop  context.CancelFunc
	ended chan struct{}
}

// tell reports the step from before to now. over says that a verdict follows, which need not be told twice.
func (n *narrator) tell(ctx context.Context, before, now *v1.Stack, over bool) {
	var current *v1.CurrentUpdate
	if now != nil {
		current = now.Status.CurrentUpdate
	}
	if n.following != nil && (current == nil || current.Name != n.following.name) {
		n.finishRun(ctx)
	}
	if over || now == nil {
		return
	}
	switch {
	case before == nil:
	case now.Deleting() && !before.Deleting():
		n.progress.say("The Stack has been deleted. Following the deletion.")
	case overtakes(now, before):
		n.progress.say(fmt.Sprintf("A newer change has overtaken this one. Following generation %d, request %q.", now.Generation, line(now.Request())))
	}
	if current != nil && n.following == nil {
		n.followRun(ctx, current)
	}
	n.tellState(now)
}

func (n *narrator) tellState(stack *v1.Stack) {
	s := stateOf(stack)
	if n.following == nil {
		n.progress.show(string(s.Phase))
	}
	// A run speaks for itself, and the operator usually catches up within the blink of an eye.
	if s == n.said || s.Reason == v1.ReasonProcessing || s.Phase == phaseUnseen || s.Phase == phaseReady || s.Message == "" {
		return
	}
	n.said = s
	n.progress.say(s.Reason + ": " + s.Message)
}

func (n *narrator) followRun(ctx context.Context, current *v1.CurrentUpdate) {
	name, what := line(current.Name), activity(string(current.Label()), string(current.Purpose))
	n.progress.say(fmt.Sprintf("%s: %s started", name, what))
	n.progress.show(fmt.Sprintf("%s: %s", name, what))

	ctx, stop := context.WithCancel(ctx)
	followed := &followedRun{name: current.Name, stop: stop, ended: make(chan struct{})}
	log := &podLog{target: n.target, run: current.Name, each: func(text string) error {
		// A run that is held to a plan previews it again, which is no news.
		if step, ok := protocol.ParseStep(text); ok && (step.State != protocol.StepPlanned || current.PlanID == "") {
			n.progress.step(step)
		}
		return nil
	}}
	go func() {
		defer close(followed.ended)
		if err := log.follow(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, errNoLog) {
			n.progress.say("  The resources cannot be shown: " + line(err.Error()))
		}
	}()
	n.following = followed
}

func (n *narrator) finishRun(ctx context.Context) {
	name := n.following.name
	select {
	case <-n.following.ended:
	case <-time.After(drainTime):
	}
	n.close()
	n.progress.show("")
	var err error
	if n.lastRun, err = n.findRun(ctx, name); err != nil {
		n.progress.say(line(err.Error()))
	} else if n.lastRun.ended() {
		n.progress.say(n.lastRun.headline())
	}
}

// close stops following a run.
func (n *narrator) close() {
	if n.following != nil {
		n.following.stop()
		<-n.following.ended
		n.following = nil
	}
}
