// Package pulumi drives the Pulumi CLI. Its memory stays bounded however large a state or a log is.
// To stop an operation that changes the state, it interrupts the CLI and never kills it.
//
// It does not use the SDK's Automation API, which starts three more CLI processes after each update,
// keeps all output in memory, and passes secrets as arguments.
package pulumi

import (
	"context"
	"io"
	"os/exec"
	"slices"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// CLI runs commands on one stack of one project, one at a time.
type CLI struct {
	Dir, Stack string
	env        []string
	// Scratch is a directory for temporary files, which nothing else uses.
	Scratch string
	// Log gets what the CLI prints, with Secrets masked.
	Log     io.Writer
	Secrets *mask.Set
	// Progress is called whenever a step of an operation is planned, starts, ends or fails.
	Progress func(protocol.Step)
	// LogLevel is the CLI's --verbose.
	LogLevel int32
	// Agent is what the stack's history records as the author of an update.
	Agent string

	settingsFile string
}

// UseSettingsFile makes the operations take the stack's settings from a file, even if Pulumi Cloud has them.
func (c *CLI) UseSettingsFile(path string) { c.settingsFile = path }

// Aim says in which directory, on which stack and with which variables the commands run.
func (c *CLI) Aim(dir, stack string, env map[string]string) {
	c.Dir = dir
	c.Stack = stack
	c.env = nil
	for name, value := range env {
		c.env = append(c.env, name+"="+value)
	}
}

// call says how to start the CLI once.
type call struct {
	// stop says what happens to the command when its context is cancelled.
	stop  stopper
	stdin io.Reader
	// env has additional variables for this command.
	env []string
	// operands are put after "--", so that the CLI does not take a name that begins with a dash for a flag.
	operands []string
	// stdout, if set, receives the standard output, which is then not written to the log.
	stdout io.Writer
	// copyStdout, if set, receives a copy of the standard output, which is still written to the log.
	copyStdout io.Writer
	// quiet keeps the standard error out of the log, for a command whose failure the caller expects.
	quiet bool
}

// commonEnv is given to every command.
var commonEnv = []string{
	"PULUMI_AUTOMATION_API=true",
	// The CLI accepts the flag --event-log only if debug commands are turned on.
	"PULUMI_DEBUG_COMMANDS=true",
	// Without this, the CLI asks the internet whether there is a newer version.
	"PULUMI_SKIP_UPDATE_CHECK=true",
}

func flagIf(wanted bool, words ...string) []string {
	if !wanted {
		return nil
	}
	return words
}

// flagEach repeats a flag for each value.
func flagEach(flag string, values []string) (words []string) {
	for _, value := range values {
		words = append(words, flag, value)
	}
	return words
}

// run runs a command to its end. The output is streamed and never returned, because it may be of any size.
func (c *CLI) run(ctx context.Context, start call, args ...string) error {
	command := args[0]
	if command == "stack" || command == "state" || command == "config" {
		command += " " + args[1]
	}
	args = slices.Concat(args, []string{"--non-interactive", "--color", "never"}, flagIf(len(start.operands) > 0, "--"), start.operands)

	cmd := exec.Command("pulumi", args...) //nolint:noctx // CommandContext would kill the CLI. start.stop decides how it ends.
	cmd.Dir = c.Dir
	cmd.Env = slices.Concat(c.env, commonEnv, start.env)
	cmd.Stdin = start.stdin

	stdoutLog := c.Secrets.Writer(c.Log)
	switch {
	case start.stdout != nil:
		cmd.Stdout = start.stdout
	case start.copyStdout != nil:
		cmd.Stdout = io.MultiWriter(stdoutLog, start.copyStdout)
	default:
		cmd.Stdout = stdoutLog
	}
	stderrLog := c.Secrets.Writer(c.Log)
	stderrTail := runlog.NewTail(32 << 10)
	cmd.Stderr = io.MultiWriter(stderrLog, stderrTail)
	if start.quiet {
		cmd.Stderr = stderrTail
	}

	err := execute(ctx, cmd, start.stop)
	// A log that cannot be written must not fail an operation.
	_ = stdoutLog.Flush()
	_ = stderrLog.Flush()
	if err != nil {
		return newError(command, stderrTail.String(), err)
	}
	return nil
}
