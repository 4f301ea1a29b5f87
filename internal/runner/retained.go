package runner

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// retainedReader reads what the retainer of an earlier run has kept for a state.
type retainedReader interface {
	// files returns the state's retained files, or nil if there are none.
	files(ctx context.Context) (*protocol.RetainedFiles, error)
	// hiddenURNs returns the real URNs of those pending operations that the status shows masked or shortened.
	hiddenURNs(ctx context.Context, pending []v1.PendingOperation) ([]protocol.HiddenURNs, error)
}

// retainedInRequest is the retainedReader of a run with a target. Such a run is not allowed to read the Stack's Secret,
// so its request has a copy of the files.
type retainedInRequest struct {
	packed   []byte
	unpacked *protocol.RetainedFiles
}

func (r retainedInRequest) files(context.Context) (*protocol.RetainedFiles, error) {
	return r.unpacked, nil
}

func (r retainedInRequest) hiddenURNs(_ context.Context, pending []v1.PendingOperation) ([]protocol.HiddenURNs, error) {
	if !slices.ContainsFunc(pending, protocol.HidesURNs) {
		return nil, nil
	}
	return protocol.HiddenURNsIn(r.packed, pending), nil
}

// retainedInSecret is the retainedReader of a run without a target. It reads the files from the Stack's Secret when it needs them.
type retainedInSecret struct {
	api kubeAPI
	// secret is the name of the Secret that has the retained files. It is empty if the Stack has no such Secret.
	secret  string
	stateID string
	// stateIsKnown is false if the Stack has never written to the state, so that there is no point in reading the Secret.
	stateIsKnown bool
}

func (r retainedInSecret) files(ctx context.Context) (*protocol.RetainedFiles, error) {
	if r.secret == "" || !r.stateIsKnown {
		return nil, nil
	}
	packed, err := r.api.ReadSecretKey(ctx, r.secret, r.stateID)
	if err != nil {
		return nil, fmt.Errorf("reading the retained settings from the Secret %s: %w", r.secret, err)
	}
	// Missing or garbled files are treated as if none had been retained. This run has the source, and the next update writes them anew.
	unpacked, _ := protocol.Unpack[protocol.RetainedFiles](packed)
	return unpacked, nil
}

func (r retainedInSecret) hiddenURNs(ctx context.Context, pending []v1.PendingOperation) ([]protocol.HiddenURNs, error) {
	if r.secret == "" || !slices.ContainsFunc(pending, protocol.HidesURNs) {
		return nil, nil
	}
	packed, err := r.api.ReadSecretKey(ctx, r.secret, r.stateID)
	if err != nil {
		return nil, fmt.Errorf("reading the URNs of the pending operations from the Secret %s: %w", r.secret, err)
	}
	return protocol.HiddenURNsIn(packed, pending), nil
}
