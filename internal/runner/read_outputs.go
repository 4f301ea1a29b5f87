package runner

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/outputs"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// credentialMask is the text that Pulumi puts into its events in place of a token that the CLI itself uses.
const credentialMask = "[credential]"

// readOutputs returns the outputs of an update that has succeeded. If they cannot be read, the update still counts as a success,
// and problem is the reason for the Stack's condition OutputsStale.
func (a *applier) readOutputs(ctx context.Context, op pulumi.Operation, report *pulumi.Report) (all *outputs.Set, problem string) {
	all, err := a.collectOutputs(ctx, op, report)
	if err != nil {
		a.log.Say("the outputs cannot be read: %v", err)
		return nil, v1.ReasonNotReported
	}
	all.ShareSecrets(a.secrets)
	return all, ""
}

// collectOutputs first reads the outputs with their secrets masked, which shows which outputs are secret.
// It starts the CLI to read the real values only if some output is masked or is in an internal form.
func (a *applier) collectOutputs(ctx context.Context, op pulumi.Operation, report *pulumi.Report) (*outputs.Set, error) {
	all := outputs.New()
	needsClearValues := false
	err := a.eachMaskedOutput(ctx, op, report, func(name string, value json.RawMessage) {
		all.Put(name, value)
		isMasked := bytes.Contains(value, []byte(protocol.SecretMask)) || bytes.Contains(value, []byte(credentialMask))
		if isMasked {
			all.MarkSecret(name)
		}
		// Events have some values, such as assets, in an internal form that sig.Key marks. Those have to be read from the CLI too.
		if isMasked || bytes.Contains(value, []byte(sig.Key)) {
			needsClearValues = true
		}
	})
	if err != nil || !needsClearValues {
		return all, err
	}
	return all, a.cli.Outputs(ctx, true, func(name string, value json.RawMessage) {
		// The masked reading did not have this output, so it might be a secret, and is treated as one.
		if !all.Has(name) {
			all.MarkSecret(name)
		}
		all.Put(name, value)
	})
}

// eachMaskedOutput calls each for every output, with secrets masked. It takes the outputs from the update's events if it can,
// which saves a start of the CLI. After an update of only some resources it asks the CLI,
// because the events of such an update may not have the same outputs as the state.
func (a *applier) eachMaskedOutput(
	ctx context.Context, op pulumi.Operation, report *pulumi.Report, each func(name string, value json.RawMessage),
) error {
	isPartial := len(op.Targets) > 0 || len(op.Exclude) > 0
	var fromEvents map[string]json.RawMessage
	if isPartial || json.Unmarshal(report.Outputs, &fromEvents) != nil {
		return a.cli.Outputs(ctx, false, each)
	}
	for name, value := range fromEvents {
		each(name, value)
	}
	return nil
}
