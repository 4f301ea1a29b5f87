package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// These variables may hold the path of a real language host, built without cgo, to use in place of the suite's own.
const (
	PythonHostVariable = "E2E_PYTHON_HOST"
	GoHostVariable     = "E2E_GO_HOST"
)

func (b Builder) pulumiPython(ctx context.Context) (Spec, error) {
	spec, err := b.withLanguageHost(ctx, "python", PythonHostVariable)
	if err != nil {
		return Spec{}, err
	}
	python, pythonErr := b.condaProgram(ctx, "python", "python3.12", "/usr/local", "lib", "bin/python3")
	uv, uvErr := b.condaProgram(ctx, "python", "uv", "/usr/local")
	spec.Layers = append(spec.Layers, append(python, uv...))
	if err := errors.Join(pythonErr, uvErr); err != nil || os.Getenv(PythonHostVariable) == "" {
		return spec, err
	}

	// The real host starts programs through a script, and conda-forge's build of gRPC needs libraries that are in no wheel.
	sdk, err := b.PulumiSDK(ctx)
	if err := errors.Join(err, b.Fetch(ctx, "python-sdk")); err != nil {
		return Spec{}, err
	}
	libraries, err := moveTree(b.Tool("python-sdk")+"/", "/usr/local/lib/", regexp.MustCompile(`/|\.a$`))
	launcher := program("/pulumi/bin/pulumi-language-python-exec", filepath.Join(sdk, "python/cmd/pulumi-language-python-exec"))
	spec.Layers = append(spec.Layers, append(libraries, launcher))
	spec.Config.Env = append(spec.Config.Env, "LD_LIBRARY_PATH=/usr/local/lib")
	return spec, err
}

// notForBuilding matches the parts of a Go toolchain that no build reads.
var notForBuilding = regexp.MustCompile(`^/(api|doc|misc|test|src/cmd)/|/testdata/|_test\.go$`)

func (b Builder) pulumiGo(ctx context.Context) (Spec, error) {
	spec, err := b.withLanguageHost(ctx, "go", GoHostVariable)
	if err != nil {
		return Spec{}, err
	}
	root, err := words(ctx, "go", "env", "GOROOT")
	if err != nil {
		return Spec{}, err
	}
	toolchain, err := moveTree(strings.Join(root, " "), "/usr/local/go", notForBuilding)
	spec.Layers = append(spec.Layers, toolchain)
	return spec, err
}

// withLanguageHost adds a language host to PulumiShell, and the variables that the nonroot variants of Pulumi's own images set.
func (b Builder) withLanguageHost(ctx context.Context, runtime, variable string) (Spec, error) {
	spec, err := b.pulumiShell(ctx)
	if err != nil {
		return Spec{}, err
	}
	host := os.Getenv(variable)
	if host == "" {
		host, err = b.compile(ctx, "language-host", "./e2e/languages/host")
	}
	spec.Layers = append(spec.Layers, Layer{program("/pulumi/bin/pulumi-language-"+runtime, host)})
	for i, entry := range spec.Config.Env {
		if strings.HasPrefix(entry, "PATH=") {
			spec.Config.Env[i] += ":/usr/local/bin:/usr/local/go/bin"
		}
	}
	spec.Config.Env = append(spec.Config.Env,
		"GOPATH="+pulumiHome+"/go", "XDG_CACHE_HOME="+pulumiHome+"/.cache", "XDG_CONFIG_HOME="+pulumiHome+"/.config")
	return spec, err
}

// PulumiSDK returns the directory of the Go module of Pulumi's SDK, which also has the SDK for Python.
func (b Builder) PulumiSDK(ctx context.Context) (string, error) {
	dir, err := words(ctx, "go", "list", "-C", b.Repo, "-m", "-f", "{{.Dir}}", "github.com/pulumi/pulumi/sdk/v3")
	return strings.Join(dir, " "), err
}
