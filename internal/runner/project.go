package runner

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/bom"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/files"
)

const projectFile = "Pulumi.yaml"

// project is a Pulumi project on disk.
type project struct {
	*sdk.Project
	// path is the path of the project file.
	path string
	// withoutProgram says that the project was not fetched, but written from the retained files, which include no code.
	withoutProgram bool
}

func loadProject(dir string) (*project, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, failure.Final(v1.ReasonWorkspaceFailed,
			"There is no project: the Stack names no source, and neither the image nor an init container provides %s (%v).", dir, err)
	}
	path, err := sdk.DetectProjectPathFrom(resolved)
	// The SDK also searches the parent directories, where a monorepo may have another project.
	if err != nil || filepath.Dir(path) != resolved {
		return nil, failure.Final(v1.ReasonWorkspaceFailed,
			"There is no %s in %s. Check spec.repoDir, or the dir of the source.", projectFile, resolved)
	}
	if err := removeByteOrderMark(path); err != nil {
		return nil, err
	}
	loaded, err := sdk.LoadProject(path)
	if err != nil {
		return nil, failure.Final(v1.ReasonWorkspaceFailed, "The project file cannot be used: %v", err)
	}
	return &project{Project: loaded, path: path}, nil
}

// removeByteOrderMark converts a file to plain UTF-8 if it has a byte-order mark,
// because the CLI and the language hosts read plain UTF-8.
func removeByteOrderMark(path string) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	decoded := bom.Decode(content)
	if bytes.Equal(decoded, content) {
		return nil
	}
	return os.WriteFile(path, decoded, 0o644)
}

func (p *project) name() string { return string(p.Name) }

func (p *project) dir() string { return filepath.Dir(p.path) }

// settingsPath is where the CLI looks for the stack's Pulumi.<stack>.yaml.
func (p *project) settingsPath(stack string) string {
	return sdk.ProjectStackPath(p.path, p.Project, tokens.QName(shortStackName(stack)))
}

// shortStackName turns acme/shop/dev into dev.
func shortStackName(stack string) string { return stack[strings.LastIndex(stack, "/")+1:] }

// hasLocalPlugins reports whether the project names a plugin by its path. An install may have to build such a plugin.
func (p *project) hasLocalPlugins() bool {
	for _, spec := range p.GetPackageSpecs() {
		if filepath.IsAbs(spec.Source) || files.Exists(filepath.Join(p.dir(), spec.Source)) {
			return true
		}
	}
	return p.Plugins != nil
}
