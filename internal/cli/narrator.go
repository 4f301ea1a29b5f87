package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// logDrainTime is how long the narrator waits for the last lines of a run's log after the run has ended.
const logDrainTime = 3 * time.Second

// narrator prints what happens during a wait: what the Stack waits for, each run that starts, the steps of that run, and its result.
// It implements cluster.Observer.
type narrator struct {
	stack         cluster.StackReader
	progress      *progress
	stopAnimation func()

	// lastSaid is the situation that was printed last. It keeps the narrator from printing the same situation twice in a row.
	lastSaid view.Situation
	// followed is the run whose steps are being shown from its log. It is nil between runs.
	followed *followedRun
}

// followedRun is a run whose log a goroutine is reading.
type followedRun struct {
	name     string
	stop     context.CancelFunc
	logEnded chan struct{}
}

// newNarrator returns a narrator, and starts the spinner if the output is a terminal. The caller has to call Close to stop it.
func newNarrator(cmd *cobra.Command, stack cluster.StackReader) *narrator {
	p := newProgress(cmd.ErrOrStderr())
	return &narrator{stack: stack, progress: p, stopAnimation: p.animate()}
}

// Changed prints what is new in this version of the Stack. It starts to show the steps of a run that has begun, and prints the result of a
// run that has ended. If this version ends the wait, it prints only that result, because the command's verdict describes the Stack.
func (n *narrator) Changed(ctx context.Context, before, now *v1.Stack, over bool) {
	var current *v1.CurrentUpdate
	if now != nil {
		current = now.Status.CurrentUpdate
	}
	if n.followed != nil && (current == nil || current.Name != n.followed.name) {
		n.finishRun(ctx)
	}
	if over || now == nil {
		return
	}
	if before != nil {
		n.tellOfEdits(before, now)
	}
	if current != nil && n.followed == nil {
		n.followRun(ctx, current)
	}
	situation := view.SituationOf(now)
	if n.followed == nil {
		n.progress.setActivity(string(situation.Phase))
	}
	// Two phases are not printed: PhaseUnseen seldom lasts for more than a moment, and PhaseReady is reported by the verdict.
	// A ready Stack is printed only if it holds a commit back, since the wait then goes on.
	isReady := situation.Phase == view.PhaseReady && situation.Reason != v1.ReasonAwaitingPromotion
	if situation.Phase != view.PhaseUnseen && !isReady {
		n.tellSituation(situation)
	}
}

func (n *narrator) tellOfEdits(before, now *v1.Stack) {
	switch {
	case now.Deleting() && !before.Deleting():
		n.progress.say("The Stack has been deleted. Following the deletion.")
	case view.Overtakes(now, before):
		n.progress.say(fmt.Sprintf("A newer change has overtaken this one. Following generation %d, request %q.",
			now.Generation, view.Line(now.Request())))
	}
}

func (n *narrator) tellSituation(situation view.Situation) {
	// The reason Processing is skipped. It only says that a run is in progress, which the lines about that run show already.
	if situation == n.lastSaid || situation.Message == "" || situation.Reason == v1.ReasonProcessing {
		return
	}
	n.lastSaid = situation
	n.progress.say(situation.Reason + ": " + situation.Message)
}

// stackOpChanged prints what is new after each poll of a StackOperation: why it waits, the steps of its run, and that run's result. The
// argument runName is the StackOperation's latest run, and over says that this poll ends the wait.
func (n *narrator) stackOpChanged(ctx context.Context, runName string, situation view.Situation, over bool) {
	if n.followed != nil && (over || runName != n.followed.name) {
		n.finishRun(ctx)
	}
	if over {
		return
	}
	if n.followed == nil && situation.Reason == v1.ReasonProcessing {
		// If the Stack cannot be read now, the next poll tries again.
		stack, err := n.stack.Get(ctx)
		if err == nil && stack.Status.CurrentUpdate != nil && stack.Status.CurrentUpdate.Name == runName {
			n.followRun(ctx, stack.Status.CurrentUpdate)
		}
	}
	// If the reason is AwaitingApproval and the wait is not over, the person has just approved the plan,
	// and the status has not caught up yet. So that reason is not printed.
	if situation.Reason != v1.ReasonAwaitingApproval {
		n.tellSituation(situation)
	}
}

// followRun prints that a run has started, and starts a goroutine that reads the run's log and shows the steps and the slow phases in it.
func (n *narrator) followRun(ctx context.Context, current *v1.CurrentUpdate) {
	title := view.Line(current.Name) + ": " + view.CurrentActivity(current)
	n.progress.say(title + " started")
	n.progress.setActivity(title)

	showLine := func(line string) error {
		if step, isStep := protocol.ParseStep(line); isStep {
			// A run that carries out an approved plan previews it once more. The steps of that preview are skipped,
			// because the person has seen them in the plan.
			repeatsPlan := step.State == protocol.StepPlanned && current.PlanID != ""
			if !repeatsPlan {
				n.progress.step(step)
			}
		} else if phase, isPhase := protocol.ParsePhase(line); isPhase {
			n.progress.phase(title, phase)
		}
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	logEnded := make(chan struct{})
	n.followed = &followedRun{name: current.Name, stop: stop, logEnded: logEnded}
	go func() {
		defer close(logEnded)
		err := n.stack.FollowPodLog(ctx, current.Name, showLine)
		if err != nil && ctx.Err() == nil && !errors.Is(err, cluster.ErrNoLog) {
			n.progress.say("  The resources cannot be shown: " + view.Line(err.Error()))
		}
	}()
}

// finishRun shows the rest of the followed run's log, and then the run's result.
func (n *narrator) finishRun(ctx context.Context) {
	name := n.followed.name
	select {
	case <-n.followed.logEnded:
	case <-time.After(logDrainTime):
	}
	n.stopFollowing()
	n.progress.setActivity("")
	run, err := n.stack.Run(ctx, name)
	if err != nil {
		n.progress.say(view.Line(err.Error()))
	} else if run.Ended() {
		n.progress.say(headline(run))
	}
}

func (n *narrator) stopFollowing() {
	if n.followed != nil {
		n.followed.stop()
		<-n.followed.logEnded
		n.followed = nil
	}
}

// Problem prints a line about a problem that does not end the wait.
func (n *narrator) Problem(text string) { n.progress.say(text) }

// Close stops reading the log, and erases the spinner and the unfinished steps from the terminal.
func (n *narrator) Close() {
	n.stopFollowing()
	n.stopAnimation()
}
