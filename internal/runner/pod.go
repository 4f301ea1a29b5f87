package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/blang/semver"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/kube"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
	"github.com/stackjob/stackjob/internal/runner/termination"
)

// pod has everything that a container of the run's pod is given at its start.
// newPipeline hands each part of the runner the fields that it needs.
type pod struct {
	request *protocol.Request
	root    rootDir
	// env has the container's variables. The CLI gets a copy with additions: see workspace.env.
	env environ.Variables
	// exportEnv is environ.ExportToProcess, except in tests.
	exportEnv func(environ.Variables) error
	api       kubeAPI
	log       *runlog.Log
	// secrets has the values that must not be shown. Each part of the runner adds the secret values that it encounters.
	secrets *mask.Set
}

// rootDir is the directory that the pod's fixed paths, such as /share, start from. It is / except in tests.
type rootDir string

func (r rootDir) path(fixed string) string { return filepath.Join(string(r), fixed) }

// kubeAPI is the Kubernetes API as a run uses it. *kube.Client documents the methods.
type kubeAPI interface {
	termination.API
	Patience() time.Duration
	ReadLogbook(ctx context.Context) (protocol.Logbook, error)
	EditLogbook(ctx context.Context, edit func(*corev1.ConfigMap)) error
	ReadSecretKey(ctx context.Context, name, key string) ([]byte, error)
	EditSecret(ctx context.Context, name, component string, edit func(*corev1.Secret)) error
}

// pulumiCLI is Pulumi as a run uses it. *pulumi.CLI documents the methods.
type pulumiCLI interface {
	Aim(dir, stack string, env map[string]string)
	Require(ctx context.Context, needed semver.Version) error
	Install(ctx context.Context) error
	InstallIn(ctx context.Context, dir string) error
	CreateStack(ctx context.Context, secretsProvider string) error
	RemoveStack(ctx context.Context) error
	RemoveLocks(ctx context.Context) error
	FullName(ctx context.Context) (string, error)
	History(ctx context.Context) ([]pulumi.PastUpdate, error)
	UseSettingsFile(path string)
	Encrypt(ctx context.Context, key protocol.Encryption, values [][]byte) ([]string, protocol.Encryption, error)
	Export(ctx context.Context, showSecrets bool) (*pulumi.State, error)
	Outputs(ctx context.Context, showSecrets bool, each func(name string, value json.RawMessage)) error
	Do(ctx context.Context, op pulumi.Operation) (*pulumi.Report, error)
	Import(ctx context.Context, op v1.PendingOperation, id string) (*pulumi.Report, error)
	Rename(ctx context.Context, urn, name string) error
	EditState(ctx context.Context, command string, urns []string) error
	ExportTo(ctx context.Context, out io.Writer) error
	ImportState(ctx context.Context, path string) error
}

// openPod reads what the operator has given to this container.
func openPod() (*pod, error) {
	packed, err := os.ReadFile(filepath.Join(protocol.RequestDir, protocol.RequestKey))
	if err != nil {
		return nil, fmt.Errorf("this command runs only in a pod that the operator made: %w", err)
	}
	request, err := protocol.Unpack[protocol.Request](packed)
	if err != nil {
		return nil, fmt.Errorf("the request cannot be read: %w", err)
	}
	env := environ.FromProcess()
	secrets := &mask.Set{}
	log := runlog.New(os.Stdout, secrets)
	api, err := kube.New(kube.Config{
		Namespace:     request.Namespace,
		Run:           request.Run,
		CredentialDir: protocol.RequestDir,
		Env:           env,
		Log:           log,
		Secrets:       secrets,
	})
	if err != nil {
		return nil, err
	}
	return &pod{request: request, root: "/", env: env, exportEnv: environ.ExportToProcess, api: api, log: log, secrets: secrets}, nil
}

func (p *pod) name() string { return p.env[protocol.EnvPod] }
