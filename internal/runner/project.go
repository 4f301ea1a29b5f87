package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const projectFile = "Pulumi.yaml"

// project is the Pulumi project in the workspace.
type project struct {
	*workspace.Project
	path string
	// standIn says that it is made of retained files, and has no program.
	standIn bool
}

func (p *project) name() string { return string(p.Name) }

// settingsPath is where the CLI looks for the stack's Pulumi.<stack>.yaml.
func (p *project) settingsPath(stack string) string {
	return workspace.ProjectStackPath(p.path, p.Project, tokens.QName(stack[strings.LastIndex(stack, "/")+1:]))
}

// backend is the URL that the CLI will use. Empty means Pulumi Cloud.
func (p *project) backend() string {
	if url := os.Getenv(envBackend); url != "" {
		return url
	}
	if p.Backend != nil && p.Backend.URL != "" {
		return p.Backend.URL
	}
	var login struct {
		Current string `json:"current"`
	}
	content, _ := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("PULUMI_CREDENTIALS_PATH"), pulumiHome()), "credentials.json"))
	_ = json.Unmarshal(content, &login) // the CLI reports a file that it cannot read
	return login.Current
}

func loadProject(dir string) (*project, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, failForGood(v1.ReasonWorkspaceFailed,
			"There is no project: the Stack names no source, and neither the image nor an init container provides %s (%v).", dir, err)
	}
	path, err := workspace.DetectProjectPathFrom(resolved)
	// The search goes on upwards, where a monorepo may have another project.
	if err != nil || filepath.Dir(path) != resolved {
		return nil, failForGood(v1.ReasonWorkspaceFailed, "There is no %s in %s. Check spec.repoDir, or the dir of the source.", projectFile, resolved)
	}
	if err := normalizeText(path); err != nil {
		return nil, err
	}
	loaded, err := workspace.LoadProject(path)
	if err != nil {
		return nil, failForGood(v1.ReasonWorkspaceFailed, "The project file cannot be used: %v", err)
	}
	return &project{Project: loaded, path: path}, nil
}

// plainText turns text with a byte-order mark, as Windows editors save it, into plain UTF-8.
func plainText(content []byte) []byte {
	if text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content); err == nil {
		return text
	}
	return content
}

// normalizeText rewrites a file as plain UTF-8 for the CLI and the language hosts, if it is not.
func normalizeText(path string) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if text := plainText(content); err == nil && !bytes.Equal(text, content) {
		return os.WriteFile(path, text, 0o644)
	}
	return err
}

// prepare finds the project, and works out which state the run is for.
func (r *run) prepare(ctx context.Context) error {
	// A second pod should not spend minutes on an install. If this look fails, the claim still tells.
	if record, err := r.api.readRecord(ctx); err == nil && r.api.taken(record) {
		return errTaken
	}
	if err := r.prepareEnvironment(); err != nil {
		return err
	}
	if r.request.Teardown != nil {
		return r.prepareTeardown(!exists(sourceGoneMarker))
	}
	project, err := loadProject(protocol.WorkspaceDir)
	if err == nil {
		r.use(project)
	}
	return err
}

func (r *run) use(project *project) {
	r.project, r.cli.Dir = project, filepath.Dir(project.path)
	r.stateID = protocol.StateID(project.backend(), project.name(), r.request.Stack)
	r.result.Project = v1.ProjectInfo{Name: project.name(), Runtime: project.Runtime.Name()}
	_, credentials := protocol.SplitURL(project.backend())
	r.secrets.Add(credentials...)
}

// install gets the program's packages and plugins. A YAML program has none of its own unless it
// declares packages, and the engine gets its providers, so the CLI start is saved.
func (r *run) install(ctx context.Context) error {
	p := r.project
	if r.request.SkipInstall || p.standIn || (p.Runtime.Name() == "yaml" && len(p.GetPackageSpecs()) == 0) {
		return nil
	}
	if r.request.Cache {
		unlock, err := lockCache(ctx, protocol.CacheDir, func() { r.say("waiting for another run's install on the same cache") })
		if err != nil {
			return err
		}
		defer unlock() //nolint:errcheck // nothing was written to the file
	}
	err := r.cli.Install(ctx)
	if err != nil && ctx.Err() == nil && r.request.Teardown != nil {
		r.say("the install failed, and the destroy goes without the source")
		return r.prepareTeardown(false)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, lastLines(r.tail.String(), 20))
	}
	return nil
}

func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(len(lines)-count, 0):], "\n")
}
