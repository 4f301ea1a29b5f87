package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// A person answers the pending creates with `stackjob resolve`. For each create, the answer either gives the ID of the resource that
// was created, which the run then imports, or discards the create. An answer is applied completely or not at all.

// applyAnswer carries out a person's answer to the pending creates: it imports the resources whose IDs the answer gives, and clears all
// pending creates from the state. If any of that fails, it tries to undo the imports. It returns the operations that are still pending.
// withoutRealURN lists the creates whose URNs are known only masked or shortened, and which therefore cannot be imported.
func (r *recovery) applyAnswer(
	ctx context.Context, state *pulumi.State, creates, withoutRealURN []v1.PendingOperation,
) (left []v1.PendingOperation, err error) {
	imported, pending, err := r.importAnswered(ctx, state, creates, withoutRealURN)
	if err == nil {
		err = r.checkImports(ctx, imported)
	}
	if err == nil && len(state.Pending) > 0 {
		refresh := r.minimalRefresh(state)
		refresh.ClearPendingCreates = true
		_, err = r.engine.do(ctx, refresh)
	}

	switch {
	case err == nil && len(imported) == 0:
		return nil, nil
	case err == nil:
		return nil, r.noteInLogbook(ctx, nil)
	case pulumi.WasKilled(err):
		// The killed command has left the stack locked, so the imports can only be undone by the next run.
		return pending, err
	}
	if undoErr := r.undoImports(r.lifetime, pending); undoErr != nil {
		r.log.Say("the next run will take the imports back, since this one cannot: %v", undoErr)
		return pending, err
	}
	return creates, err
}

// importAnswered imports the resources whose IDs the answer gives, and returns those IDs by URN. The result pending lists the creates,
// and an entry of the type pendingImport for each import that was begun, even if that import failed. Each such entry is written to the
// logbook before its import, so that the next run can undo the import if this pod is killed.
func (r *recovery) importAnswered(
	ctx context.Context, state *pulumi.State, creates, withoutRealURN []v1.PendingOperation,
) (imported map[string]string, pending []v1.PendingOperation, err error) {
	imported = map[string]string{}
	pending = slices.Clone(creates)
	for i, answer := range answersTo(creates, r.request.Resolution, r.secrets) {
		create := creates[i]
		if answer.importID == "" {
			continue
		}
		if slices.Contains(withoutRealURN, create) {
			if err := r.requireImportedAlready(state, create, answer.importID); err != nil {
				return nil, pending, err
			}
			continue
		}
		if r.workspace.asDeployed && r.request.Operation != v1.OperationDestroy {
			return nil, pending,
				invalid("The answer to the pending creates comes first, and this operation has no program to check it against.")
		}
		if !state.Resources[create.URN].Live() {
			pending = append(pending, v1.PendingOperation{URN: create.URN, Type: pendingImport, Unlisted: true})
			if err := r.noteInLogbook(ctx, protocol.Unlisted(pending)); err != nil {
				return nil, pending, err
			}
		}
		if err := r.importCreate(ctx, state, create, answer.importID); err != nil {
			return nil, pending, err
		}
		imported[create.URN] = answer.importID
	}
	return imported, pending, nil
}

// requireImportedAlready checks the answer to a create whose URN is known only in its masked form.
// Such a resource cannot be imported, because under a wrong URN the next update would create it again.
// So the answer is accepted only if the state already has a resource with the given ID.
func (r *recovery) requireImportedAlready(state *pulumi.State, create v1.PendingOperation, id string) error {
	for _, urn := range urnsShownAs(create.URN, state, r.secrets) {
		if resource := state.Resources[urn]; resource.Live() && resource.ID == id {
			return nil
		}
	}
	return failure.Final(v1.ReasonPendingOperations,
		"%s cannot be imported: the status does not show its whole URN, or that of its parent or provider, "+
			"and neither the state nor the retained files have it. Delete %s by hand. Then answer with a discard.", create.URN, id)
}

func (r *recovery) importCreate(ctx context.Context, state *pulumi.State, create v1.PendingOperation, id string) error {
	if existing := state.Resources[create.URN]; existing.Live() {
		if existing.ID == id {
			return nil
		}
		return failure.Final(v1.ReasonPendingOperations,
			"%s cannot be imported: the state has it already, with the ID %s. If %s is a second resource, "+
				"as an interrupted replacement leaves, delete it by hand. Then answer with a discard.", create.URN, existing.ID, id)
	}
	err := r.importer.importCreate(ctx, state, create, id)
	if failed, isFailure := errors.AsType[*failure.Error](err); isFailure && failed.Reason == v1.ReasonUpdateFailed {
		return failure.New(v1.ReasonPendingOperations,
			"%s cannot be imported with the ID %s; check the ID, and answer again. %v", create.URN, id, err)
	}
	return err
}

// checksImports reports whether the run has to preview the program after it has imported the resources of pending creates, to see that an
// update would keep them. A person can waive the check with `stackjob resolve --allow-delete`. A destroy makes no such check, because it
// is meant to delete what it imports, and neither does a run that does not deploy today's program.
func checksImports(request *protocol.Request, w *workspace) bool {
	resolution := request.Resolution
	if resolution == nil || len(resolution.Import) == 0 || resolution.AllowDelete {
		return false
	}
	return request.Kind().TakesLock() && !w.asDeployed && request.Operation != v1.OperationDestroy
}

// checkImports refuses imports that an update would delete or replace. This catches a mistyped ID,
// which imports somebody else's resource that does not match the program.
func (r *recovery) checkImports(ctx context.Context, imported map[string]string) error {
	if len(imported) == 0 || !checksImports(r.request, r.workspace) {
		return nil
	}
	preview := pulumi.Operation{Type: v1.OperationPreview}
	preview.Replace = r.request.Options.Replace
	report, err := r.engine.do(ctx, preview)
	if err != nil {
		return err
	}
	var destructive []string
	for _, step := range report.Steps {
		if id := imported[step.URN]; id != "" && (step.Op == "delete" || step.Op == "replace") {
			destructive = append(destructive, fmt.Sprintf("%s %s (ID %s). %s", step.Op, step.URN, id, step.Change().Why()))
		}
	}
	if len(destructive) == 0 {
		return nil
	}
	return failure.Final(v1.ReasonPendingOperations, "Nothing was imported, because the update would then:%s\n"+
		"Check that each ID is the right resource's. If they are, answer again and let the update delete or replace what is imported. "+
		"That is a box on the page, `stackjob resolve --allow-delete`, or \"allowDelete\": true in the annotation %s.",
		listed(destructive), v1.AnnotationResolvePending)
}

// undoImports takes back the imports of an answer that was only half applied: it removes from the state the resources that pending lists
// with the type pendingImport. It deletes nothing in the cloud.
func (r *recovery) undoImports(ctx context.Context, pending []v1.PendingOperation) error {
	imports := slices.DeleteFunc(slices.Clone(pending), func(op v1.PendingOperation) bool { return op.Type != pendingImport })
	if len(imports) == 0 {
		return nil
	}
	state, err := r.cli.Export(ctx, false)
	if err != nil {
		return err
	}
	stillPending := protocol.JoinPending(pendingIn(state), protocol.Unlisted(pending))
	// The order is backwards because a child is imported after its parent, and has to leave the state before it.
	for _, imported := range slices.Backward(imports) {
		// If the create is no longer pending, its answer was applied completely, so the resource stays in the state.
		createIsPending := slices.ContainsFunc(stillPending, func(op v1.PendingOperation) bool {
			return op.URN == imported.URN && op.Type == v1.PendingCreate
		})
		if !createIsPending || !state.Resources[imported.URN].Live() {
			continue
		}
		if err := r.importer.undoImport(ctx, state, imported.URN); err != nil {
			return err
		}
	}
	return nil
}
