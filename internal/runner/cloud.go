package runner

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

const agentPrefix = "stackjob/"

// agentOf returns the agent, which Pulumi records as the author of this pod's updates, such as "stackjob/1.2 (pod shop-7-abcde)".
// The pod's name lets a later run see that an update which is still in progress belongs to a dead pod.
func agentOf(version, pod string) string { return agentPrefix + version + podInAgent(pod) + ")" }

// podInAgent returns the text that an agent contains if its pod's name begins with podPrefix: see agentOf.
func podInAgent(podPrefix string) string { return " (pod " + podPrefix }

func isCloud(backend string) bool {
	return backend == "" || strings.HasPrefix(backend, "https://") || strings.HasPrefix(backend, "http://")
}

// cloudURL returns the URL at which the CLI reaches Pulumi Cloud. Call it only if Pulumi Cloud is the backend.
func cloudURL(w *workspace) string {
	address := w.backend
	if address == "" {
		address = w.env.Or("PULUMI_API", "https://api.pulumi.com")
	}
	return strings.TrimSuffix(address, "/")
}

// updateURL matches the end of an update's address in Pulumi Cloud, /ORGANIZATION/PROJECT/STACK/updates/NUMBER.
var updateURL = regexp.MustCompile(`/([-.\w]+)/[^/]+/[^/]+/updates/\d+$`)

// cloudOrganization returns the organization that owns the stack in Pulumi Cloud, or "" if that is not known.
// permalink is the address of this run's update, or empty.
func cloudOrganization(w *workspace, permalink string) string {
	if !isCloud(w.backend) {
		return ""
	}
	if match := updateURL.FindStringSubmatch(permalink); match != nil {
		return match[1]
	}
	if organization, _, qualified := strings.Cut(w.stack, "/"); qualified {
		return organization
	}
	return ""
}

// cloudStack makes the calls to Pulumi Cloud about the run's stack for which the CLI has no command.
type cloudStack struct {
	deadRuns  []v1.DeadRun
	workspace *workspace
	cli       pulumiCLI
	log       *runlog.Log
}

// connect returns a client of Pulumi Cloud, and the stack's name as organization/project/stack.
func (c *cloudStack) connect(ctx context.Context) (cloud pulumi.Cloud, stack string, err error) {
	cloud = pulumi.Cloud{URL: cloudURL(c.workspace), Token: c.workspace.env[envAccessToken]}
	stack, err = c.cli.FullName(ctx)
	if err != nil || cloud.Token != "" {
		return cloud, stack, err
	}
	// If PULUMI_ACCESS_TOKEN is not set, the token comes from a `pulumi login` made in the image or in an init container.
	account, err := sdk.GetAccount(cloud.URL)
	cloud.Token = account.AccessToken
	return cloud, stack, err
}

// cancelDeadUpdate cancels the update that a dead run of this Stack has left in progress in Pulumi Cloud.
// It is called before the state is read, so that the state has everything that the dead update wrote.
func (c *cloudStack) cancelDeadUpdate(ctx context.Context) error {
	if len(c.deadRuns) == 0 || !isCloud(c.workspace.backend) {
		return nil
	}
	// A failure to ask Pulumi Cloud is ignored. If an update is in the way, the run's operation fails,
	// and explainConflict then asks again.
	cloud, stack, err := c.connect(ctx)
	if err != nil {
		return nil //nolint:nilerr // The comment above says why.
	}
	update, err := cloud.UpdateInProgress(ctx, stack)
	if err != nil || update == nil {
		return nil //nolint:nilerr // The comment above says why.
	}
	dead := c.deadRunOf(update)
	if dead == nil {
		return nil
	}
	if err := cloud.Cancel(ctx, stack, update); err != nil {
		return failure.New(v1.ReasonUpdateConflict,
			"Run %s is dead, and its update still holds the stack, because Pulumi Cloud does not cancel it: %v. "+
				"The update ends when its lease runs out, or with `pulumi cancel`.", dead.Run, err)
	}
	c.log.Say("cancelled the update of %s, which is dead", dead.Pod)
	return nil
}

// explainConflict explains an operation that Pulumi Cloud has refused because another update is in progress.
// It blames someone else only if that update cannot be a dead run's.
func (c *cloudStack) explainConflict(ctx context.Context, refusal error) error {
	if len(c.deadRuns) > 0 {
		const mayBeDead = "An update holds the stack, and may be that of a dead run of this Stack. " +
			"It is left alone, and ends when its lease runs out."
		update, err := c.updateInProgress(ctx)
		if err != nil {
			return failure.New(v1.ReasonUpdateConflict, "%s Its maker cannot be seen: %v\n%v", mayBeDead, err, refusal)
		}
		if update == nil || c.deadRunOf(update) != nil || isFirstReleaseAgent(update.Agent) {
			return failure.New(v1.ReasonUpdateConflict, "%s %v", mayBeDead, refusal)
		}
	}
	return failure.New(v1.ReasonUpdateConflict, "Someone else holds the stack, and their update is left alone. %v", refusal)
}

func (c *cloudStack) updateInProgress(ctx context.Context) (*pulumi.Update, error) {
	cloud, stack, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return cloud.UpdateInProgress(ctx, stack)
}

// deadRunOf returns the dead run whose pod began an update, or nil.
func (c *cloudStack) deadRunOf(update *pulumi.Update) *v1.DeadRun {
	for _, dead := range c.deadRuns {
		if strings.HasSuffix(update.Agent, podInAgent(dead.Pod)+")") {
			return &dead
		}
	}
	return nil
}

// remoteSettings returns the settings of a stack whose configuration is kept in Pulumi Cloud, or nil for any other stack.
func (c *cloudStack) remoteSettings(ctx context.Context) (*sdk.ProjectStack, error) {
	if !isCloud(c.workspace.backend) {
		return nil, nil
	}
	cloud, stack, err := c.connect(ctx)
	if errors.Is(err, pulumi.ErrNoFullName) {
		// A CLI that is too old to tell the full name is also too old to use remote configuration.
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	remote, err := cloud.RemoteConfig(ctx, stack)
	if err != nil {
		return nil, fmt.Errorf("asking Pulumi Cloud where the stack's configuration is: %w", err)
	}
	if remote == nil {
		return nil, nil
	}
	c.log.Say("the stack's configuration is the environment %s, and the Stack's is laid over it", remote.Environment)
	return &sdk.ProjectStack{
		SecretsProvider: remote.SecretsProvider,
		EncryptedKey:    remote.EncryptedKey,
		EncryptionSalt:  remote.EncryptionSalt,
		Environment:     sdk.NewEnvironment([]string{remote.Environment}),
		Config:          config.Map{},
	}, nil
}
