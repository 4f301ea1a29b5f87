package cluster

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stackjob/stackjob/internal/protocol"
)

// LogOptions say how a run's log is read.
type LogOptions struct {
	// Follow waits for the pod, and reads until the run ends.
	Follow bool
	// Steps includes the machine-readable line that the runner prints for each step. Such a line repeats what Pulumi has printed.
	Steps bool
	// Line gets each line of the pod's log, without control characters and without the line break.
	Line func(line string) error
}

// KeptLog is the end of a run's log, as the logbook keeps it after the pod has gone.
type KeptLog struct {
	// Notice tells the person that Text is not the pod's log.
	Notice string
	Text   string
}

// Log passes the lines of a run's log from its pod to options.Line, and returns no KeptLog. If it cannot read any line
// from the pod and the run has ended, it returns the end of the log that the logbook has kept instead. Without
// options.Follow, the error is ErrNoLog if the pod has not started.
func (s StackReader) Log(ctx context.Context, runName string, options LogOptions) (*KeptLog, error) {
	gotLines := false
	log := &podLog{stack: s, run: runName, onLine: func(line string) error {
		if _, isStep := protocol.ParseStep(line); isStep && !options.Steps {
			return nil
		}
		gotLines = true
		return options.Line(line)
	}}
	var podErr error
	if options.Follow {
		podErr = log.follow(ctx)
	} else {
		_, podErr = log.read(ctx, false)
	}
	if podErr == nil || gotLines {
		return nil, podErr
	}

	run, err := s.Run(ctx, runName)
	if err != nil {
		return nil, err
	}
	if !run.Ended() {
		return nil, podErr
	}
	return &KeptLog{
		Notice: fmt.Sprintf("The pod's log is not available, so this is what the ConfigMap %s keeps.", runName),
		Text:   cmp.Or(run.Log(), run.Result.Message),
	}, nil
}

// FollowPodLog waits for a run's pod, and passes each line of its log to onLine until the run ends. Unlike Log, it never falls
// back on the logbook.
func (s StackReader) FollowPodLog(ctx context.Context, runName string, onLine func(line string) error) error {
	log := &podLog{stack: s, run: runName, onLine: onLine}
	return log.follow(ctx)
}
