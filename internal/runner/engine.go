package runner

import (
	"context"

	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// engine runs the commands that start Pulumi's engine: up, preview, refresh, destroy and import.
// If the lock of a dead run is in their way, it removes the lock. It also explains their failures (diagnose.go).
type engine struct {
	workspace *workspace
	locks     *stackLocks
	login     *cloudLogin
	cli       pulumiCLI
}

// do runs an operation. The report is never nil.
func (e *engine) do(ctx context.Context, op pulumi.Operation) (*pulumi.Report, error) {
	return e.run(ctx, func() (*pulumi.Report, error) { return e.cli.Do(ctx, op) })
}

// run runs a command of Pulumi's engine. If the run was stopped meanwhile, it returns an error even if the CLI exits with 0,
// which the CLI does after an interrupted destroy.
func (e *engine) run(ctx context.Context, command func() (*pulumi.Report, error)) (report *pulumi.Report, err error) {
	e.login.renew(ctx)
	// The login is renewed again afterwards, even if the run was stopped, because the state still has to be read,
	// and the token may be close to expiry by then.
	defer e.login.renew(context.WithoutCancel(ctx))

	err = e.locks.run(ctx, func() (engineBegan bool, err error) {
		report, err = command()
		return report.Began, err
	})
	if err != nil {
		return report, e.diagnose(ctx, report, err)
	}
	return report, context.Cause(ctx)
}
