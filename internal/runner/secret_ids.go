package runner

import (
	"context"

	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// maskSecretIDs masks the IDs that a provider has made from a secret, because Pulumi never treats an ID as secret, and prints it.
// candidates are the IDs of the resources that have any secret property. If there are any,
// it reads the state with its secrets decrypted, and returns that state. Otherwise, or if the read fails, it returns nil.
func maskSecretIDs(ctx context.Context, candidates []string, cli pulumiCLI, secrets *mask.Set, log *runlog.Log) *pulumi.State {
	if len(candidates) == 0 {
		return nil
	}
	state, err := cli.Export(ctx, true)
	if err != nil {
		log.Say("the state's secrets cannot be read, so the ID of each resource that has one is masked: %v", err)
		secrets.Add(candidates...)
		return nil
	}
	secrets.Add(state.SecretIDs...)
	return state
}
