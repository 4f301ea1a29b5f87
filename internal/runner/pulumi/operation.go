package pulumi

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Operation is a run of Pulumi's engine.
type Operation struct {
	Type v1.Operation
	protocol.Options
	// DryRun only previews the operation.
	DryRun bool
	// Plan is a file that a preview writes, or that an update is held to.
	Plan string
	// ListPlan adds steps to the report of a preview for the changes that only the plan file shows: see takePlan.
	// It costs an export of the state.
	ListPlan bool
	// PreviewFirst makes an update preview itself against its Plan, so that Pulumi refuses a departure before it changes anything.
	PreviewFirst bool
	// Previewed is the report of the preview that came just before the operation, or nil. The operation's report begins with its steps,
	// and so can tell which of them were never reached.
	Previewed *Report
	// OnStep, if set, is called whenever a step of the operation starts, ends or fails.
	OnStep func(protocol.Step)
	// OnlyDrift limits the report of a refresh to the resources that the stack manages.
	// A change in something that the program only reads, such as another stack's outputs, is not drift.
	OnlyDrift bool
	// ClearPendingCreates makes a refresh drop the pending creates from the state.
	ClearPendingCreates bool
	// Exclude lists the resources that an update leaves alone.
	Exclude []string
	// Import is set if the Type is an import.
	Import ImportedResource
}

// ImportedResource is an existing resource to import. Parent and Provider are URNs, or empty.
type ImportedResource struct {
	Type, Name, ID, Parent, Provider string
	Protect                          bool
}

// Do runs an operation. The report is never nil.
func (c *CLI) Do(ctx context.Context, op Operation) (*Report, error) {
	report := newReport(c.Progress, op)
	if !op.ListPlan {
		err := c.operate(ctx, op, report)
		if err == nil && ctx.Err() == nil {
			report.endPreviewedSteps()
		}
		return report, err
	}
	before, err := c.exportOptions(ctx)
	if err != nil {
		return report, err
	}
	registered := newRegistrations()
	finish, err := listen(c.callLog(), registered.take)
	if err != nil {
		return report, err
	}
	err = c.operate(ctx, op, report)
	finish()
	if err != nil {
		return report, err
	}
	report.given = registered.given
	return report, report.takePlan(op, before, registered)
}

func (c *CLI) operate(ctx context.Context, op Operation, report *Report) error {
	if op.Type == v1.OperationImport {
		return c.runImport(ctx, op, report)
	}
	preview := op.Type == v1.OperationPreview || (op.Type == v1.OperationUp && op.DryRun)
	up := op.Type == v1.OperationUp && !op.DryRun
	refresh := op.Type == v1.OperationRefresh
	destroy := op.Type == v1.OperationDestroy

	start := call{env: flagIf(op.ListPlan, "PULUMI_DEBUG_GRPC="+c.callLog())}
	var args []string
	switch {
	case preview:
		start.stop = kill
		args = []string{"preview"}
	case !up && !refresh && !destroy:
		return fmt.Errorf("unknown operation %q", op.Type)
	case op.DryRun:
		args = []string{string(op.Type), "--preview-only"}
	case op.PreviewFirst || (up && len(op.PolicyPacks) > 0 && op.Previewed == nil):
		// The update keeps its own preview. Without that, it would notice a violation of the plan or of a policy only halfway.
		args = []string{string(op.Type), "--yes"}
	default:
		args = []string{string(op.Type), "--skip-preview", "--yes"}
	}
	return c.withEngine(ctx, report, start, slices.Concat(args,
		flagIf(op.ClearPendingCreates && refresh, "--clear-pending-creates"),
		flagIf(op.ContinueOnError && (up || destroy), "--continue-on-error"),
		flagIf(op.ExpectNoChanges && !destroy, "--expect-no-changes"),
		flagIf(op.Message != "", "--message", op.Message),
		flagIf(op.Parallel != 0, "--parallel", fmt.Sprint(op.Parallel)),
		flagIf(op.Plan != "" && up, "--plan", op.Plan),
		flagIf(up || preview, flagEach("--policy-pack", op.PolicyPacks)...),
		flagIf(up || preview, flagEach("--replace", op.Replace)...),
		flagIf(op.RunProgram && (refresh || destroy), "--run-program"),
		flagIf(op.Plan != "" && preview, "--save-plan", op.Plan),
		flagEach("--target", op.Targets),
		flagEach("--exclude", op.Exclude),
		flagIf(op.TargetDependents && !refresh, "--target-dependents"),
		c.engineFlags(refresh && !op.RunProgram),
		flagIf(op.Refresh && !refresh, "--refresh"),
	))
}

// Import imports an existing resource under the URN of a create that was interrupted.
func (c *CLI) Import(ctx context.Context, op v1.PendingOperation, id string) (*Report, error) {
	resourceType, name := protocol.SplitURN(op.URN)
	resource := ImportedResource{Type: resourceType, Name: name, ID: id, Parent: op.Parent, Provider: op.Provider}
	return c.Do(ctx, Operation{Type: v1.OperationImport, Import: resource})
}

func (c *CLI) runImport(ctx context.Context, op Operation, report *Report) error {
	resource := op.Import
	parentType, _ := protocol.SplitURN(resource.Parent)
	// The output is discarded, because the CLI prints the resource's properties without knowing which of them are secret.
	start := call{stdout: io.Discard, operands: []string{resource.Type, resource.Name, resource.ID}}
	return c.withEngine(ctx, report, start, slices.Concat(
		[]string{"import"},
		flagIf(op.DryRun, "--preview-only"),
		flagIf(!op.DryRun, "--skip-preview", "--yes"),
		flagIf(op.Message != "", "--message", op.Message),
		flagIf(resource.Parent != "" && parentType != StackType, "--parent", "parent="+resource.Parent),
		flagIf(resource.Provider != "", "--provider", "provider="+resource.Provider),
		c.engineFlags(false),
		[]string{fmt.Sprint("--protect=", resource.Protect), "--generate-code=false"},
	))
}

func (c *CLI) eventLog() string { return filepath.Join(c.Scratch, "events") }
func (c *CLI) callLog() string  { return filepath.Join(c.Scratch, "calls") }

// engineFlags returns the flags that all operations share. With noProgram, they tell the CLI that there is no program on disk.
// A refresh then does not ask the language host for the program's packages, which the hosts of Python and Go would install first.
func (c *CLI) engineFlags(noProgram bool) []string {
	kind := "auto.local"
	if noProgram {
		kind = "auto.inline"
	}
	flags := []string{"--stack", c.Stack, "--event-log", c.eventLog(), "--exec-agent", c.Agent, "--exec-kind", kind, "--diff"}
	flags = append(flags, flagIf(c.settingsFile != "", "--config-file", c.settingsFile)...)
	return append(flags, flagIf(c.LogLevel > 0, "--logtostderr", "--verbose", fmt.Sprint(c.LogLevel))...)
}

// withEngine runs a command whose events make up a report. A cancellation interrupts it, unless the call says otherwise.
func (c *CLI) withEngine(ctx context.Context, report *Report, start call, args []string) error {
	finish, err := listen(c.eventLog(), report.takeLine)
	if err != nil {
		return err
	}
	if start.stop == nil {
		start.stop = interrupt(report.started)
	}
	var printed outputStart
	start.copyStdout = &printed
	err = c.run(ctx, start, args...)
	finish()
	if match := permalink.FindSubmatch(printed); match != nil {
		report.Permalink = string(match[1])
	}
	return err
}

var permalink = regexp.MustCompile(`(?m)^(?:View Live|View in Browser[^:]*|Permalink): (https?://\S+)\n`)

// outputStart keeps the start of the CLI's output, which has the update's address in Pulumi Cloud.
type outputStart []byte

func (h *outputStart) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 4<<10-len(*h))]...)
	return len(p), nil
}
