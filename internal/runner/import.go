package runner

import (
	"context"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// importer puts the resource of a pending create into the state.
//
// It uses `pulumi import`, which fails on a wrong ID. `pulumi refresh --import-pending-creates` is not used,
// because on a wrong ID it drops the pending create without importing anything.
type importer struct {
	run string
	// lifetime is a context that lasts even if the run is stopped, so that the cleanup after a failed import still happens.
	lifetime context.Context
	engine   *engine
	cli      pulumiCLI
	log      *runlog.Log
}

// importCreate imports a resource under the URN of its pending create.
//
// If the create was part of a replacement that deletes first, the state still has the deleted resource under that URN.
// That entry is renamed to make way, and the next operation drops it.
func (i *importer) importCreate(ctx context.Context, state *pulumi.State, create v1.PendingOperation, id string) error {
	i.log.Say("importing %s as %s", id, create.URN)
	_, name := protocol.SplitURN(create.URN)
	suffix := i.predecessorSuffix()
	hasPredecessor := state.Resources[create.URN] != nil
	if hasPredecessor {
		if err := i.cli.Rename(ctx, create.URN, name+suffix); err != nil {
			return err
		}
	}
	report, err := i.engine.run(ctx, func() (*pulumi.Report, error) { return i.cli.Import(ctx, create, id) })
	if err != nil && hasPredecessor && !slices.ContainsFunc(report.Steps, isDoneImport) {
		if undoErr := i.cli.Rename(i.lifetime, create.URN+suffix, name); undoErr != nil {
			i.log.Say("%s stays in the state as %s: %v", name, name+suffix, undoErr)
		}
	}
	return err
}

// undoImport removes an imported resource from the state. If importCreate has renamed an older entry to make way for the resource,
// that entry gets its original name again.
func (i *importer) undoImport(ctx context.Context, state *pulumi.State, urn string) error {
	i.log.Say("taking the import of %s back", urn)
	if err := i.cli.EditState(ctx, "delete", []string{urn}); err != nil {
		return err
	}
	predecessor := urn + i.predecessorSuffix()
	if state.Resources[predecessor] == nil {
		return nil
	}
	_, name := protocol.SplitURN(urn)
	return i.cli.Rename(ctx, predecessor, name)
}

func (i *importer) predecessorSuffix() string { return "-replaced-in-" + i.run }

func isDoneImport(step *pulumi.Step) bool {
	return step.Op == "import" && step.State == protocol.StepDone
}
