// Package runner is what runs inside a Job's pod: it fetches the source, configures the stack,
// runs Pulumi, holds off the pod's termination and reports.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

const maxLogBytes = 256 << 10

// run is one pod's attempt at a request.
type run struct {
	request *protocol.Request
	api     *api
	secrets *mask.Set
	// log goes to the container's log and to tail.
	log  io.Writer
	tail *pulumi.Tail

	guard   *guard
	project *project
	cli     *pulumi.CLI
	stateID string
	// retained says that this run has kept its settings for a destroy.
	retained bool
	// adopted has the URNs of the Helm releases that were imported half-installed, and not upgraded since.
	adopted []string

	result protocol.Result
	steps  []protocol.Step
	// permalink is that of the result, unmasked.
	permalink string
	outputs   *outputs
}

func newRun() (*run, error) {
	packed, err := os.ReadFile(filepath.Join(protocol.RequestDir, protocol.RequestKey))
	if err != nil {
		return nil, fmt.Errorf("this command runs only in a pod that the operator made: %w", err)
	}
	request, err := protocol.Unpack[protocol.Request](packed)
	if err != nil {
		return nil, fmt.Errorf("the request cannot be read: %w", err)
	}
	r := &run{request: request, secrets: &mask.Set{}, tail: pulumi.NewTail(maxLogBytes)}
	r.log = io.MultiWriter(r.tail, os.Stdout)
	r.result = protocol.Result{
		Header: protocol.Current, Operation: request.Purpose.Label(request.Operation), Generation: request.Generation, Revision: request.Revision,
		StartTime: metav1.Now(), Phases: map[string]float64{},
	}
	r.api, err = newAPI(request, r.secrets)
	return r, err
}

// Run is the command of the pulumi container. It returns an error unless the operation succeeded.
func Run(ctx context.Context, version string) error {
	r, err := newRun()
	if err != nil {
		return err
	}
	go pulumi.ReapOrphans(ctx)
	ctx, r.guard = newGuard(ctx, r.request, r.api, r.say)
	defer r.guard.release()

	err = r.carryOut(ctx, version)
	if errors.Is(err, errTaken) {
		return r.mirror(ctx)
	}
	return r.conclude(ctx, err)
}

// carryOut is the one path that every operation takes.
func (r *run) carryOut(ctx context.Context, version string) error {
	r.cli = &pulumi.CLI{
		Stack: r.request.Stack, Scratch: protocol.PrivateDir, Log: r.log, Secrets: r.secrets,
		Progress: r.showStep, LogLevel: r.request.Options.LogLevel, Agent: "stackjob/" + version,
	}
	var state *pulumi.State
	phases := []struct {
		name string
		// reason is that of a failure which has none of its own.
		reason string
		do     func(context.Context) error
	}{
		{"prepare", v1.ReasonWorkspaceFailed, r.prepare},
		{"install", v1.ReasonWorkspaceFailed, r.install},
		{"claim", v1.ReasonWorkspaceFailed, r.claim},
		{"select", v1.ReasonWorkspaceFailed, func(ctx context.Context) (err error) { state, err = r.selectStack(ctx); return err }},
		{"configure", v1.ReasonWorkspaceFailed, func(ctx context.Context) error { return r.configure(ctx, state) }},
		{"recover", v1.ReasonUpdateFailed, func(ctx context.Context) error { return r.recover(ctx, state) }},
		{"operate", v1.ReasonUpdateFailed, r.operate},
	}
	for _, phase := range phases {
		began := time.Now()
		err := phase.do(ctx)
		r.result.Phases[phase.name] = time.Since(began).Round(time.Millisecond).Seconds()
		if errors.Is(err, errNothingToDo) {
			return nil
		}
		if err != nil {
			return r.explain(ctx, err, phase.reason)
		}
	}
	return nil
}

// errNothingToDo ends a run early, as a success.
var errNothingToDo = errors.New("nothing to do")

func (r *run) say(format string, args ...any) {
	_, _ = io.WriteString(r.log, r.secrets.String("stackjob: "+fmt.Sprintf(format, args...)+"\n")) // the log is a courtesy
}

// showStep writes progress to the container's log only. The summary has it for the record.
func (r *run) showStep(step protocol.Step) {
	_, _ = os.Stdout.WriteString(r.secrets.String(step.LogLine()))
}
