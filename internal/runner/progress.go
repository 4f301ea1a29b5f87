package runner

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// progressWriter keeps the steps of a running update in the logbook, so that the operator can report them if the runner is killed.
type progressWriter struct {
	root    rootDir
	api     kubeAPI
	secrets *mask.Set

	mu    sync.Mutex
	steps []protocol.Step
	// position finds a step in steps by its op and its URN.
	position map[[2]string]int
	begun    int
	// changed holds a value while the logbook is behind.
	changed chan struct{}
}

const (
	// progressPause is how long a change waits for others before it is written, so a quick update writes no progress at all.
	progressPause = time.Second
	// pausePerStep makes a large update write less often, since each write has all its steps.
	pausePerStep = 2 * time.Millisecond
)

// start begins with the steps that are known already, and writes the progress until stop is called.
func (p *progressWriter) start(ctx context.Context, known []*pulumi.Step) (stop func()) {
	p.steps, p.position = nil, map[[2]string]int{}
	p.changed = make(chan struct{}, 1)
	for _, step := range known {
		p.note(step.Step)
	}
	ctx, cancel := context.WithCancel(ctx)
	var writing sync.WaitGroup
	writing.Go(func() { p.writeUntilDone(ctx) })
	return func() {
		cancel()
		writing.Wait()
	}
}

// note takes in that a step is planned, has begun or has ended.
func (p *progressWriter) note(step protocol.Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The values stay out, because some secrets become known only when the update has ended.
	step.Values, step.ValuesCut = nil, false
	key := [2]string{step.Op, step.URN}
	i, known := p.position[key]
	if !known {
		i = len(p.steps)
		p.position[key] = i
		p.steps = append(p.steps, protocol.Step{State: protocol.StepPlanned})
	}
	if p.steps[i].State == protocol.StepPlanned && step.State != protocol.StepPlanned {
		p.begun++
		// If this fails, the operator does not find the mark that it expects, and calls the planned steps unknown.
		_ = os.WriteFile(p.root.path(corev1.TerminationMessagePathDefault), []byte(protocol.ProgressMark(p.begun)), 0o644)
	}
	p.steps[i] = step
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

func (p *progressWriter) writeUntilDone(ctx context.Context) {
	pause := progressPause
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.changed:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		steps, begun := p.snapshot()
		// The progress only matters after a kill, and the next write makes up for one that fails.
		_ = p.api.EditLogbook(ctx, func(cm *corev1.ConfigMap) { protocol.WriteProgress(cm, steps, begun) })
		pause = max(progressPause, time.Duration(len(steps))*pausePerStep)
	}
}

// snapshot returns the steps as they are now, with secrets masked.
func (p *progressWriter) snapshot() (steps []protocol.Step, begun int) {
	p.mu.Lock()
	steps, begun = slices.Clone(p.steps), p.begun
	select {
	case <-p.changed:
	default:
	}
	p.mu.Unlock()
	for i := range steps {
		steps[i] = masked(steps[i], p.secrets)
	}
	return steps, begun
}
