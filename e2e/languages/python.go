package languages

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/workspace"
)

//go:embed sdk/pulumi.py
var substitutePythonSDK []byte

const pythonProgram = `import pulumi
import word
from text import text
%s
for number in range(%d):
    name = %q + (f"-{number}" if number else "")
    properties = {"name": name, "value": f"{text} {word.version}"}
    pulumi.CustomResource("ledger:index:Item", name, properties, pulumi.ResourceOptions(version="0.1.0"))
`

// Python says what kind of Python project to make.
type Python struct {
	// Toolchain is pip or uv.
	Toolchain string
	// Large gives the project 500 items, and packages of several hundred megabytes.
	Large bool
}

// New makes the project, and publishes its packages. With a real language host, one of those is Pulumi's own SDK.
func (p Python) New(ctx context.Context, ns *harness.Namespace, name string) (*Project, error) {
	dir, err := newScratch()
	if err != nil {
		return nil, err
	}
	defer dir.remove()
	ws := ns.Cluster.Workspace()
	if err := p.writeWheels(ctx, ws, dir); err != nil {
		return nil, err
	}

	requirements, imports, items := []string{"pulumi", "word"}, "", 1
	if p.Large {
		requirements, imports, items = append(requirements, "boto3", "pandas", "scipy"), "import boto3", 500
	}
	index := ns.Testbed.Downloads().URL(IndexDir)
	project := &Project{
		Image:    image.PulumiPython,
		Files:    map[string]string{"__main__.py": fmt.Sprintf(pythonProgram, imports, items, name)},
		textFile: "text.py", textFormat: "text = %q\n",
	}
	project.SetText("one")
	if p.Toolchain == "pip" {
		project.Files["Pulumi.yaml"] = "name: " + name + "\nruntime: {name: python, options: {toolchain: pip, virtualenv: venv}}\n"
		project.Files["requirements.txt"] = strings.Join(requirements, "\n")
		project.Env = map[string]string{"PIP_INDEX_URL": index, "PIP_TRUSTED_HOST": ns.Testbed.Downloads().Host()}
	} else {
		project.Files["Pulumi.yaml"] = "name: " + name + "\nruntime: {name: python, options: {toolchain: uv}}\n"
		project.Files["pyproject.toml"] = fmt.Sprintf("[project]\nname = %q\nversion = \"1.0.0\"\nrequires-python = \"==3.12.*\"\n"+
			"dependencies = [\"%s\"]\n[tool.uv]\nenvironments = [\"sys_platform == 'linux'\"]\n", name, strings.Join(requirements, `", "`))
		project.Env = map[string]string{"UV_DEFAULT_INDEX": index}
		project.Files["uv.lock"], err = lockWithUV(ctx, ws, dir, project, index)
	}
	return project, errors.Join(err, dir.publish(ctx, ns, "wheels"))
}

// writeWheels fills the directory wheels. Pulumi has pip upgrade itself, setuptools and wheel, so the index needs those too.
func (p Python) writeWheels(ctx context.Context, ws workspace.Workspace, dir scratch) error {
	if err := ws.Fetch(ctx, "python"); err != nil {
		return err
	}
	err := errors.Join(
		dir.repackInstalled(ws.Tool("site-packages")),
		dir.writeWheel("setuptools", "1.0.0", nil, fstest.MapFS{}), // all packages are wheels, so nothing imports it
		dir.writeWheel("word", "1.0.0", nil, fstest.MapFS{"word.py": {Data: []byte(`version = "1.0.0"`)}}),
	)
	repackTool := func(tool string) error {
		if err := ws.Fetch(ctx, tool); err != nil {
			return err
		}
		return dir.repackInstalled(filepath.Join(ws.Tool(tool), "python3.12", "site-packages"))
	}
	if p.Large {
		err = errors.Join(err, repackTool("python-large"))
	}
	if os.Getenv(image.PythonHostVariable) == "" {
		return errors.Join(err, dir.writeWheel("pulumi", "3.0.0", nil, fstest.MapFS{"pulumi.py": {Data: substitutePythonSDK}}))
	}
	return errors.Join(err, repackTool("python-sdk"), dir.writeRealSDK(ctx, ws))
}

// lockWithUV returns the project's uv.lock. This machine cannot reach the index that pods use, so uv is given a twin of it.
func lockWithUV(ctx context.Context, ws workspace.Workspace, dir scratch, project *Project, index string) (string, error) {
	if err := dir.writeProject(project); err != nil {
		return "", err
	}
	twin := httptest.NewServer(http.FileServer(http.Dir(dir.path("wheels"))))
	defer twin.Close()
	cmd := exec.CommandContext(ctx, ws.Tool("uv"), "lock", "--python", ws.Tool("python3.12"))
	cmd.Dir, cmd.Env = dir.path("project"), []string{"HOME=" + dir.path(), "UV_DEFAULT_INDEX=" + twin.URL + "/"}
	if _, err := workspace.Output(cmd); err != nil {
		return "", err
	}
	lockfile, err := os.ReadFile(dir.path("project", "uv.lock"))
	return strings.NewReplacer(twin.URL+`/"`, index+`"`, twin.URL, index).Replace(string(lockfile)), err
}
