package runner

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// restoredFile is where a restore unpacks the copy of a state, for `pulumi stack import` to read.
const restoredFile = protocol.PrivateDir + "/restored.json"

// backUp keeps a copy of the state, with its secrets encrypted, in the run's Secrets.
func (e *editor) backUp(ctx context.Context) error {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if err := errors.Join(e.cli.ExportTo(ctx, writer), writer.Close()); err != nil {
		return err
	}
	if _, err := e.parts.write(ctx, "copy of the state", protocol.BackupKey, packed.Bytes()); err != nil {
		return err
	}
	e.log.Say("kept a copy of the state, which `stackjob restore` brings back as that of run %s", e.request.Run)
	return nil
}

// prepareRestore returns the edit that replaces the state with the copy that an earlier edit has kept.
func (e *editor) prepareRestore(ctx context.Context, stackOp *protocol.StackOperation, current *pulumi.State) (edit, error) {
	backup, err := e.loadBackup(ctx, stackOp)
	if err != nil {
		return edit{}, err
	}
	if len(backup.Pending) > 0 || len(current.Pending) > 0 {
		return edit{}, invalid("The state or its copy has pending operations, which a restore would drop.")
	}
	if current.Identity != "" && current.Identity != backup.Identity {
		return edit{}, invalid("The copy of run %s is of another state.", stackOp.Run)
	}
	if missing := missingFromBackup(current, backup); len(missing) > 0 {
		return edit{},
			invalid("These resources were made after the copy of run %s, and nothing would manage them:%s", stackOp.Run, listed(missing))
	}

	prepared := edit{
		write: func(ctx context.Context) error { return e.cli.ImportState(ctx, e.root.path(restoredFile)) },
		after: describeContents(backup, e.request.Pending),
	}
	for _, urn := range backup.URNs() {
		now := current.Resources[urn]
		if now == nil || now.Protect != backup.Resources[urn].Protect {
			prepared.steps = append(prepared.steps, protocol.Step{Op: protocol.OpRestore, URN: urn})
		}
	}
	for _, urn := range current.URNs() {
		prepared.assumptions = append(prepared.assumptions, urn, current.Resources[urn].ID)
	}
	return prepared, nil
}

// missingFromBackup lists the cloud resources that are in the current state but not in the backup.
// Resources are compared by type and ID, because the edit that is being undone may have changed a URN.
func missingFromBackup(current, backup *pulumi.State) (urns []string) {
	type typeAndID struct{ resourceType, id string }
	inBackup := map[typeAndID]bool{}
	for _, resource := range backup.Resources {
		inBackup[typeAndID{resource.Type, resource.ID}] = true
	}
	for _, urn := range current.URNs() {
		resource := current.Resources[urn]
		if resource.Provider != "" && !inBackup[typeAndID{resource.Type, resource.ID}] {
			urns = append(urns, urn)
		}
	}
	return urns
}

// loadBackup reads the copy of the state that a restore names, writes it to restoredFile, and returns it parsed.
func (e *editor) loadBackup(ctx context.Context, stackOp *protocol.StackOperation) (*pulumi.State, error) {
	packed, err := e.parts.read(ctx, "copy", protocol.BackupKey, stackOp.Backup)
	if err != nil {
		return nil, err
	}
	if len(packed) == 0 {
		return nil, invalid("There is no copy of run %s. The last %d runs that edit the state each keep one, if they change anything.",
			stackOp.Run, protocol.KeptOfPurpose)
	}
	file, err := os.Create(e.root.path(restoredFile))
	if err != nil {
		return nil, err
	}
	backup, err := unpackState(packed, file)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, failure.Final(v1.ReasonOperationInvalid, "The copy of run %s cannot be read: %v", stackOp.Run, err)
	}
	return backup, nil
}

// unpackState reads a compressed export, and writes it to out as it goes, so that a large state is never whole in memory.
func unpackState(packed []byte, out io.Writer) (*pulumi.State, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return pulumi.ReadState(io.TeeReader(reader, out))
}
