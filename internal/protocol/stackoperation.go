package protocol

import (
	"time"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
)

// StackOperation is the part of a request that says what the run's StackOperation asks for.
type StackOperation struct {
	opv1.Spec
	Created time.Time `json:"created"`
	// Backup names the Secrets that have the parts of the copy to restore, in order.
	Backup []string `json:"backup,omitempty"`
}

// RunFor returns the purpose and the operation of the run that carries out a StackOperation's verb.
func RunFor(verb opv1.Verb) (v1.Purpose, v1.Operation) {
	switch verb {
	case opv1.VerbResources:
		return v1.PurposeInspect, v1.OperationList
	case opv1.VerbPreview:
		return v1.PurposeInspect, v1.OperationPreview
	case opv1.VerbReplace, opv1.VerbUpdate:
		return v1.PurposeOperate, v1.OperationUp
	case opv1.VerbRefresh, opv1.VerbImport:
		return v1.PurposeOperate, v1.Operation(verb)
	}
	return v1.PurposeEdit, v1.Operation(verb)
}

// BackupKey is the key under which a Secret holds one part of a copy of the state. Together the parts are the output of `pulumi
// stack export`, compressed with gzip.
const BackupKey = "state.json.gz"
