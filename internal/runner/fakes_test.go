package runner

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blang/semver"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/kube"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

const (
	rootURN     = "urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev"
	providerURN = "urn:pulumi:dev::shop::pulumi:providers:cloud::default"
	bucketURN   = "urn:pulumi:dev::shop::cloud:index:Bucket::assets"

	identity, otherIdentity = "2030-01-01T00:00:00.1Z", "2030-01-02T00:00:00.2Z"
)

func bucket() *pulumi.Resource {
	return &pulumi.Resource{URN: bucketURN, ID: "b-1", Type: "cloud:index:Bucket", Parent: rootURN, Provider: providerURN + "::1"}
}

// fakePulumi is a CLI on a self-managed backend, with a program that declares one bucket.
type fakePulumi struct {
	// state is nil while the backend has no such stack.
	state *pulumi.State
	// lockedBy is the hostname in the stack's lock, if there is one.
	lockedBy string
	// gone says that the bucket has been deleted behind Pulumi's back.
	gone bool
	// midStep, if set, gives the error with which an update or a destroy ends in the bucket's step.
	midStep func(ctx context.Context, command string) error
	// writePlan saves a preview's plan.
	writePlan func(path string) error
	// readable, if set, says whether the next export succeeds.
	readable func() bool
	// keyIsGone says that the key in the stack's settings does not open.
	keyIsGone bool
	// version is that of the CLI, if it is not the newest.
	version string
	// history is the stack's, and settingsFile what the operations are told to use.
	history      []pulumi.PastUpdate
	settingsFile string
	// replaces has the IDs of resources that differ from the program's so much that an update would replace them.
	replaces []string
	// onImport gives the error of an import.
	onImport func(id string) error
	// onInstall stands for what else an install does, and gives its error.
	onInstall func() error

	exports    int
	dir, stack string
	env        map[string]string
	// commands lists what was run, apart from reads.
	commands []string
}

func emptyState() *pulumi.State { return &pulumi.State{Resources: map[string]*pulumi.Resource{}} }

func deployedState() *pulumi.State {
	created, _ := time.Parse(time.RFC3339Nano, identity)
	root := &pulumi.Resource{URN: rootURN, Type: "pulumi:pulumi:Stack", Created: created}
	return &pulumi.State{Root: rootURN, Identity: identity, Resources: map[string]*pulumi.Resource{rootURN: root, bucketURN: bucket()}}
}

func exited(command, stderr string) *pulumi.Error {
	return &pulumi.Error{Command: command, Stderr: "error: " + stderr + "\n", Cause: errors.New("exit status 255")}
}

func killed(_ context.Context, command string) error {
	return &pulumi.Error{Command: command, Killed: true, Cause: errors.New("signal: killed")}
}

func (f *fakePulumi) Aim(dir, stack string, env map[string]string) {
	f.dir, f.stack, f.env = dir, stack, maps.Clone(env)
}

func (f *fakePulumi) ran(command string) error {
	f.commands = append(f.commands, command)
	return nil
}

func (f *fakePulumi) Require(_ context.Context, needed semver.Version) error {
	if found, err := semver.Parse(f.version); err == nil && found.LT(needed) {
		return &pulumi.TooOldError{Found: found, Needed: needed}
	}
	return nil
}

func (f *fakePulumi) InstallIn(_ context.Context, dir string) error { return f.ran("install " + dir) }

func (f *fakePulumi) Install(context.Context) error {
	if f.onInstall != nil {
		return errors.Join(f.ran("install"), f.onInstall())
	}
	return f.ran("install")
}

func (f *fakePulumi) Encrypt(_ context.Context, key protocol.Encryption, values [][]byte) (ciphertexts []string, _ protocol.Encryption, _ error) {
	if f.keyIsGone && key != f.state.Encryption {
		return nil, key, exited("config set", "incorrect passphrase")
	}
	for _, value := range values {
		ciphertexts = append(ciphertexts, base64.StdEncoding.EncodeToString(value))
	}
	return ciphertexts, cmp.Or(key, protocol.Encryption{Salt: "fresh"}), f.ran("config set")
}

func (f *fakePulumi) Rename(context.Context, string, string) error { return f.ran("state rename") }

func (f *fakePulumi) EditState(ctx context.Context, command string, urns []string) error {
	if f.lockedBy != "" {
		return f.locked("state " + command)
	} else if f.midStep != nil {
		return f.midStep(ctx, "state "+command)
	}
	if command == "delete" {
		delete(f.state.Resources, urns[0])
	}
	return f.ran("state " + command + " " + strings.Join(urns, " "))
}

func (f *fakePulumi) ExportTo(_ context.Context, out io.Writer) error {
	resources, _ := json.Marshal(slices.Collect(maps.Values(f.state.Resources)))
	_, err := fmt.Fprintf(out, `{"deployment": {"resources": %s}}`, resources)
	return err
}

func (f *fakePulumi) ImportState(context.Context, string) error { return f.ran("stack import") }

func (f *fakePulumi) locked(command string) error {
	return exited(command, "the stack is currently locked by 1 lock(s). Either wait for the other process(es) to end or delete the lock file with `pulumi cancel`.\n"+
		fmt.Sprintf("  file:///state/.pulumi/locks/organization/shop/dev/1.json: created by pulumi@%s (pid 7) at %s", f.lockedBy, time.Now().Format(time.RFC3339)))
}

func (f *fakePulumi) CreateStack(context.Context, string) error {
	if f.lockedBy != "" {
		return f.locked("stack init")
	}
	if f.state != nil {
		return exited("stack init", "stack 'organization/shop/dev' already exists")
	}
	f.state = emptyState()
	return f.ran("stack init")
}

func (f *fakePulumi) RemoveStack(context.Context) error {
	f.state = nil
	return f.ran("stack rm")
}

func (f *fakePulumi) FullName(context.Context) (string, error) { return "acme/shop/dev", nil }

func (f *fakePulumi) History(context.Context) ([]pulumi.PastUpdate, error) { return f.history, nil }

func (f *fakePulumi) UseSettingsFile(path string) { f.settingsFile = path }

func (f *fakePulumi) RemoveLocks(context.Context) error {
	f.lockedBy = ""
	return f.ran("cancel")
}

func (f *fakePulumi) Export(context.Context, bool) (*pulumi.State, error) {
	if f.exports++; f.readable != nil && !f.readable() {
		return emptyState(), exited("stack export", "AccessDenied")
	}
	if f.state == nil {
		missing := exited("stack export", fmt.Sprintf("no stack named '%s' found", f.stack))
		missing.Cause = pulumi.ErrNoStack
		return emptyState(), missing
	}
	state := *f.state
	state.Resources, state.Pending = maps.Clone(state.Resources), slices.Clone(state.Pending)
	return &state, nil
}

func (f *fakePulumi) Outputs(_ context.Context, showSecrets bool, each func(string, json.RawMessage)) error {
	each("url", json.RawMessage(`"https://shop.example"`))
	each("password", map[bool]json.RawMessage{true: json.RawMessage(`"open-sesame"`), false: json.RawMessage(`"[secret]"`)}[showSecrets])
	return nil
}

func (f *fakePulumi) Import(_ context.Context, op v1.PendingOperation, id string) (*pulumi.Report, error) {
	if f.onImport != nil {
		if err := f.onImport(id); err != nil {
			return &pulumi.Report{Began: true, ProgramStderr: runlog.NewTail(1 << 10)}, err
		}
	}
	f.state.Resources[op.URN] = &pulumi.Resource{URN: op.URN, ID: id}
	imported := protocol.Step{Op: "import", URN: op.URN, State: protocol.StepDone}
	return &pulumi.Report{Began: true, Touched: true, Steps: []*pulumi.Step{{Step: imported}}}, f.ran("import " + id)
}

func (f *fakePulumi) Do(ctx context.Context, op pulumi.Operation) (*pulumi.Report, error) {
	report := &pulumi.Report{ProgramStderr: runlog.NewTail(1 << 10)}
	command, preview := string(op.Type), op.DryRun || op.Type == v1.OperationPreview
	switch {
	case ctx.Err() != nil:
		return report, context.Cause(ctx)
	case op.DryRun && op.Type == v1.OperationUp:
		command = "preview"
	case op.DryRun:
		command += " --preview-only"
	case !preview && f.lockedBy != "":
		return report, f.locked(command)
	}
	f.commands = append(f.commands, command)
	report.Began, report.Touched, report.Same = true, !preview, 1
	if change := f.changeOf(op); change != "" {
		state := map[bool]protocol.StepState{true: protocol.StepPlanned, false: protocol.StepDone}[preview]
		report.Steps = []*pulumi.Step{{Step: protocol.Step{Op: change, URN: bucketURN, State: state}}}
	}
	switch {
	case preview && op.Plan != "":
		return report, f.writePlan(op.Plan)
	case preview:
	case op.Type == v1.OperationRefresh: // a refresh keeps only the pending creates, unless it is told to clear them
		f.state.Pending = slices.DeleteFunc(f.state.Pending, func(p pulumi.PendingOperation) bool { return op.ClearPendingCreates || p.Type != v1.PendingCreate })
	case f.midStep != nil:
		report.Steps[0].State, report.Same = protocol.StepStarted, 0
		return report, f.midStep(ctx, command)
	case op.Type == v1.OperationUp:
		f.state.Root, f.state.Identity, f.state.Resources = rootURN, cmp.Or(f.state.Identity, identity), deployedState().Resources
		report.Outputs = json.RawMessage(`{"url": "https://shop.example", "password": "[secret]"}`)
	case len(op.Targets) == 0:
		f.state.Root, f.state.Identity, f.state.Resources = "", "", map[string]*pulumi.Resource{}
	default:
		maps.DeleteFunc(f.state.Resources, func(urn string, _ *pulumi.Resource) bool { return slices.Contains(op.Targets, urn) })
	}
	return report, nil
}

// changeOf is what an operation does to the bucket.
func (f *fakePulumi) changeOf(op pulumi.Operation) string {
	switch inState := f.state.Resources[bucketURN] != nil; {
	case inState && (op.Type == v1.OperationDestroy || (op.Type == v1.OperationRefresh && f.gone)):
		return "delete"
	case inState && op.Type != v1.OperationRefresh && slices.Contains(f.replaces, f.state.Resources[bucketURN].ID):
		return "replace"
	case !inState && (op.Type == v1.OperationUp || op.Type == v1.OperationPreview):
		return "create"
	}
	return ""
}

// fakeAPI is a run's ConfigMap and a Stack's Secrets, as the pod of this name sees them.
type fakeAPI struct {
	pod     string
	mu      sync.Mutex
	cm      corev1.ConfigMap
	secrets map[string]*corev1.Secret
}

func (*fakeAPI) Patience() time.Duration { return time.Minute }

func (*fakeAPI) OwnPod(context.Context) (*corev1.Pod, error) { return &corev1.Pod{}, nil }

func (s *fakeAPI) ReadLogbook(context.Context) (protocol.Logbook, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return protocol.ReadLogbook(&s.cm), nil
}

func (s *fakeAPI) AwaitStop(ctx context.Context) string {
	<-ctx.Done()
	return ""
}

func (s *fakeAPI) EditLogbook(_ context.Context, edit func(*corev1.ConfigMap)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kube.Taken(protocol.ReadLogbook(&s.cm), s.pod) {
		return kube.ErrTaken
	}
	edit(&s.cm)
	return nil
}

func (s *fakeAPI) ReadSecretKey(ctx context.Context, name, key string) (value []byte, err error) {
	err = s.EditSecret(ctx, name, "", func(secret *corev1.Secret) { value = secret.Data[key] })
	return value, err
}

func (s *fakeAPI) EditSecret(_ context.Context, name, _ string, edit func(*corev1.Secret)) error {
	if s.secrets[name] == nil {
		return apierrors.NewNotFound(corev1.Resource("secrets"), name)
	}
	edit(s.secrets[name])
	return nil
}

// text is everything that the ConfigMap holds.
func (s *fakeAPI) text() string { return strings.Join(slices.Collect(maps.Values(s.cm.Data)), "\n") }
