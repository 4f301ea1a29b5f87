package runner

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/common/encoding"
	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// maxRetainedBytes limits the retained files of one state, to leave room in the Secret for the retained files of the Stack's other states.
const maxRetainedBytes = 300 << 10

// retainer keeps the project file and the stack's settings in a Secret, so that a destroy can do without the source.
// It acts only in the runs that may create resources.
type retainer struct {
	request   *protocol.Request
	workspace *workspace
	api       kubeAPI
	log       *runlog.Log
	secrets   *mask.Set

	// retainedBeforeUpdate says that beforeUpdate has written this run's files.
	retainedBeforeUpdate bool
}

func (r *retainer) applies() bool {
	return r.request.Kind().Access == protocol.OwnsState && r.workspace.isOpen()
}

// beforeUpdate retains the files before a state's first update, so that they exist even if that update is killed.
// If an earlier update has retained files, they are not replaced until afterRun, because Pulumi may refuse the new settings.
func (r *retainer) beforeUpdate(ctx context.Context, hasRetainedFiles bool) error {
	if !r.applies() || hasRetainedFiles {
		return nil
	}
	r.retainedBeforeUpdate = true
	return r.writeFiles(ctx, cloudOrganization(r.workspace, ""))
}

// afterRun retains the files of an update that may have changed resources, and the URNs that the status cannot show.
// It only logs its failures, since the update has happened either way.
func (r *retainer) afterRun(ctx context.Context, record runRecord) {
	if !r.applies() {
		return
	}
	// The earlier URNs are read first, because they are stored with the files, and writing the files drops them.
	hidden := r.urnsToRetain(ctx, record.pending())

	organization := cloudOrganization(r.workspace, record.changes().unmaskedPermalink)
	// If beforeUpdate has written the files, they are up to date, except that they may lack an organization that the update has revealed.
	alreadyCurrent := r.retainedBeforeUpdate && organization == ""
	if record.operation.effect != untouched && !alreadyCurrent {
		if err := r.writeFiles(ctx, organization); err != nil {
			r.log.Say("a destroy will have the settings of an earlier update: %v", err)
		}
	}
	if len(hidden) > 0 {
		r.writeURNs(ctx, hidden)
	}
}

func (r *retainer) writeFiles(ctx context.Context, organization string) error {
	packed, err := r.packFiles(organization)
	if err != nil {
		return err
	}
	err = r.api.EditSecret(ctx, r.request.RetainedSecret, v1.ComponentRetained, func(secret *corev1.Secret) {
		secret.Data[r.workspace.stateID] = packed
	})
	if err != nil {
		return fmt.Errorf("retaining the settings in the Secret %s: %w", r.request.RetainedSecret, err)
	}
	return nil
}

func (r *retainer) packFiles(organization string) ([]byte, error) {
	project := r.workspace.project
	// The copy of the project file leaves out main, plugins, packages and the runtime's options, which all point into the source.
	projectContent, err := encoding.YAML.Marshal(&sdk.Project{
		Name:    project.Name,
		Runtime: sdk.NewProjectRuntimeInfo(project.Runtime.Name(), nil),
		Config:  project.Config,
		Backend: project.Backend,
	})
	if err != nil {
		return nil, err
	}
	settings, err := os.ReadFile(r.workspace.settingsPath())
	if err != nil {
		return nil, err
	}
	retained := protocol.RetainedFiles{
		Header:   protocol.Current,
		Backend:  r.workspace.backend,
		Owner:    organization,
		Project:  projectContent,
		Settings: settings,
	}
	packed, err := protocol.Pack(retained)
	if err != nil || len(packed) <= maxRetainedBytes {
		return packed, err
	}
	r.log.Say("the stack's settings are too large to retain; a destroy will have those of the spec, and of the source if it is there")
	retained.Settings = nil
	return protocol.Pack(retained)
}

// urnsToRetain returns the real URNs of the pending operations that the status will show masked or shortened.
// The next run needs a real URN to import the resource.
func (r *retainer) urnsToRetain(ctx context.Context, pending pendingOperations) (hidden []protocol.HiddenURNs) {
	for i, shown := range showPending(pending.list, r.secrets) {
		actual := pending.list[i]
		if actual != shown {
			secretsInURNs := r.secrets.In(actual.URN + actual.Parent + actual.Provider)
			hidden = append(hidden, protocol.HiddenURNs{Shown: shown.URN, Real: actual, Secrets: secretsInURNs})
		}
	}
	if pending.complete {
		return hidden
	}
	// The list is incomplete, so the operator keeps the pending operations that the status has already.
	// Their real URNs must be kept too.
	earlier, err := r.workspace.retained.hiddenURNs(ctx, r.request.Pending)
	if err != nil {
		r.log.Say("%v", err)
	}
	return append(hidden, earlier...)
}

func (r *retainer) writeURNs(ctx context.Context, hidden []protocol.HiddenURNs) {
	stateID := r.workspace.stateID
	var packErr error
	writeErr := r.api.EditSecret(ctx, r.request.RetainedSecret, v1.ComponentRetained, func(secret *corev1.Secret) {
		var packed []byte
		packed, packErr = protocol.WithHiddenURNs(secret.Data[stateID], hidden)
		if packErr == nil {
			secret.Data[stateID] = packed
		}
	})
	if err := errors.Join(writeErr, packErr); err != nil {
		r.log.Say("the whole URNs of the pending operations cannot be kept in the Secret %s: %v", r.request.RetainedSecret, err)
	}
}
