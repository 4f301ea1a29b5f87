package languages

import (
	"archive/zip"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing/fstest"

	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/workspace"
)

//go:embed sdk/pulumi.go.txt
var substituteGoSDK []byte

const sdkModule = "github.com/pulumi/pulumi/sdk/v3"

const goProgram = `package main

import (
	"example.com/word"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		properties := pulumi.Map{"name": pulumi.String(%[1]q), "value": pulumi.String(text + " " + word.Version)}
		return ctx.RegisterResource("ledger:index:Item", %[1]q, properties, &pulumi.CustomResourceState{}, pulumi.Version("0.1.0"))
	})
}
`

// NewGo makes a Go project, and publishes its modules. With a real language host, one of those is Pulumi's own SDK.
func NewGo(ctx context.Context, ns *harness.Namespace, name string) (*Project, error) {
	dir, err := newScratch()
	if err != nil {
		return nil, err
	}
	defer dir.remove()
	proxies := "file://" + dir.path("proxy")
	sdkVersion := "v3.0.0"
	if os.Getenv(image.GoHostVariable) == "" {
		err = dir.writeModule(sdkModule, sdkVersion, "go/pulumi/pulumi.go", substituteGoSDK)
	} else {
		sdkVersion, proxies, err = realGoSDK(ctx, proxies)
	}
	wordErr := dir.writeModule("example.com/word", "v1.0.0", "word.go", []byte("package word\n\nconst Version = \"1.0.0\"\n"))

	project := &Project{
		Image: image.PulumiGo,
		Files: map[string]string{
			"Pulumi.yaml": "name: " + name + "\nruntime: go\n",
			"go.mod":      fmt.Sprintf("module %s\n\ngo 1.24\n\nrequire example.com/word v1.0.0\nrequire %s %s\n", name, sdkModule, sdkVersion),
			"main.go":     fmt.Sprintf(goProgram, name),
		},
		Env:      map[string]string{"GOPROXY": ns.Testbed.Downloads().URL(IndexDir), "GOSUMDB": "off"},
		textFile: "text.go", textFormat: "package main\n\nconst text = %q\n",
	}
	project.SetText("one")
	if err := errors.Join(err, wordErr, dir.writeProject(project)); err != nil {
		return nil, err
	}

	// What the go command downloads has the layout of a module proxy.
	tidy := exec.CommandContext(ctx, "go", "mod", "tidy", "-modcacherw")
	tidy.Dir, tidy.Env = dir.path("project"), append(os.Environ(), "GOPROXY="+proxies, "GOSUMDB=off", "GOMODCACHE="+dir.path("modules"))
	if _, err := workspace.Output(tidy); err != nil {
		return nil, err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(dir.path("project", name))
		if err != nil {
			return nil, err
		}
		project.Files[name] = string(content)
	}
	return project, dir.publish(ctx, ns, "modules/cache/download")
}

// realGoSDK returns the version of the SDK that this checkout uses, and a GOPROXY that adds this machine's modules and proxies to another.
func realGoSDK(ctx context.Context, first string) (version, proxies string, err error) {
	version, versionErr := workspace.Output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Version}}", sdkModule))
	settings, settingsErr := workspace.Output(exec.CommandContext(ctx, "go", "env", "GOMODCACHE", "GOPROXY"))
	modules, proxy, _ := strings.Cut(strings.TrimSpace(settings), "\n")
	return strings.TrimSpace(version), first + ",file://" + modules + "/cache/download," + proxy, errors.Join(versionErr, settingsErr)
}

// writeModule puts a module with one file of code into the directory proxy.
func (s scratch) writeModule(module, version, file string, code []byte) error {
	goMod := []byte("module " + module + "\n\ngo 1.24\n")
	inside := module + "@" + version + "/"
	archive, err := zipFiles(fstest.MapFS{inside + "go.mod": {Data: goMod}, inside + file: {Data: code}})
	stem := "proxy/" + module + "/@v/" + version
	return errors.Join(err,
		s.write(stem+".zip", archive), s.write(stem+".mod", goMod), s.write(stem+".info", fmt.Appendf(nil, `{"Version": %q}`, version)))
}

// zipFiles does not compress, which would take most of the time for a large wheel.
func zipFiles(files fstest.MapFS) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, file := range files {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(file.Data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
