package runner

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/encoding"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// maxRetainedBytes leaves room in the Secret for the other states of a Stack.
const maxRetainedBytes = 300 << 10

// retainFirst keeps what a destroy needs, before the update that may make one necessary. What an
// earlier update kept stays for now, since Pulumi may refuse the new settings.
func (r *run) retainFirst(ctx context.Context) error {
	if r.request.Purpose != v1.PurposeApply || r.request.ReadOnly() || slices.Contains(r.request.KnownStates, r.stateID) {
		return nil
	}
	r.retained = true
	return r.retain(ctx)
}

// retainAccepted keeps the settings of an update that has got as far as the resources. Failing to does not fail it.
func (r *run) retainAccepted(ctx context.Context) {
	if r.request.Purpose != v1.PurposeApply || !r.result.Touched || (r.retained && r.owner() == "") {
		return
	}
	if err := r.retain(ctx); err != nil {
		r.say("a destroy will have the settings of an earlier update: %v", err)
	}
}

func (r *run) retain(ctx context.Context) error {
	p := r.project
	// Without main, plugins, packages and the runtime's options, which all point into the source.
	bare, err := encoding.YAML.Marshal(&workspace.Project{
		Name: p.Name, Runtime: workspace.NewProjectRuntimeInfo(p.Runtime.Name(), nil), Config: p.Config, Backend: p.Backend,
	})
	if err != nil {
		return err
	}
	retained := protocol.Retained{Header: protocol.Current, Backend: p.backend(), Owner: r.owner(), Project: bare}
	if retained.Settings, err = os.ReadFile(p.settingsPath(r.request.Stack)); err != nil {
		return err
	}
	packed, err := protocol.Pack(retained)
	if err == nil && len(packed) > maxRetainedBytes {
		r.say("the stack's settings are too large to retain; a destroy will have those of the spec, and of the source if it is there")
		retained.Settings = nil
		packed, err = protocol.Pack(retained)
	}
	if err != nil {
		return err
	}
	err = r.api.editSecret(ctx, r.request.RetainedSecret, v1.ComponentRetained, func(secret *corev1.Secret) { secret.Data[r.stateID] = packed })
	if err != nil {
		return fmt.Errorf("retaining the settings in the Secret %s: %w", r.request.RetainedSecret, err)
	}
	return nil
}

// lastRetained returns what an earlier run has kept of this run's state, if any has.
func (r *run) lastRetained(ctx context.Context) (*protocol.Retained, error) {
	if r.request.Teardown != nil {
		return retainedOf(r.request.Teardown)
	}
	if r.request.RetainedSecret == "" || !slices.Contains(r.request.KnownStates, r.stateID) {
		return nil, nil
	}
	packed, err := r.api.readSecretKey(ctx, r.request.RetainedSecret, r.stateID)
	if err != nil {
		return nil, fmt.Errorf("reading the retained settings from the Secret %s: %w", r.request.RetainedSecret, err)
	}
	retained, _ := protocol.Unpack[protocol.Retained](packed) // the next update replaces what is missing or garbled
	return retained, nil
}

func retainedOf(teardown *protocol.Teardown) (*protocol.Retained, error) {
	if teardown.Retained == nil {
		return nil, nil
	}
	retained, err := protocol.Unpack[protocol.Retained](teardown.Retained)
	if err != nil {
		return nil, failForGood(v1.ReasonWorkspaceFailed, "The retained settings cannot be read: %v", err)
	}
	return retained, nil
}
