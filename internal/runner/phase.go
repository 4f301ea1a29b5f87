package runner

import (
	"context"
	"time"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// phaseName is a key of "phases" in result.json, so a name must not change. The times of phases with the same name are summed.
type phaseName string

const (
	phasePrepare   phaseName = "prepare"
	phaseInstall   phaseName = "install"
	phaseClaim     phaseName = "claim"
	phaseSelect    phaseName = "select"
	phaseConfigure phaseName = "configure"
	phaseRecover   phaseName = "recover"
	phaseOperate   phaseName = "operate"
)

// phaseDescriptions has the words in which the log mentions a slow phase.
var phaseDescriptions = map[phaseName]string{
	phasePrepare:   "preparing the workspace",
	phaseInstall:   "installing packages and plugins",
	phaseClaim:     "claiming the run",
	phaseSelect:    "reading the state",
	phaseConfigure: "setting the configuration",
	phaseRecover:   "recovering from an earlier run",
	phaseOperate:   "running Pulumi",
}

// phase is one part of the pipeline.
type phase struct {
	name phaseName
	// defaultReason is the reason of the run's failure if run returns an error that is not a *failure.Error.
	defaultReason string
	run           func(context.Context) error
}

// runTimed runs the phase and returns how long it took. If the phase is slow, the log says that it has begun,
// and later how long it took.
func (p phase) runTimed(ctx context.Context, log *runlog.Log) (time.Duration, error) {
	description := phaseDescriptions[p.name]
	announced := make(chan struct{})
	slow := time.AfterFunc(protocol.SlowPhase, func() {
		log.Phase(protocol.Phase{Doing: description})
		close(announced)
	})

	began := time.Now()
	err := p.run(ctx)
	took := time.Since(began)

	if !slow.Stop() {
		<-announced
		log.Phase(protocol.Phase{Doing: description, Took: took})
	}
	return took, err
}
