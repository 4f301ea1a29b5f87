package runner

import (
	"os"
	"path/filepath"
	"strings"

	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"gopkg.in/yaml.v3"

	"github.com/stackjob/stackjob/internal/protocol"
)

// Some settings of Pulumi's language hosts have no flag and no variable. The runner puts those into the pod's copy of Pulumi.yaml.

// optionsWithoutPackages has, for each runtime whose host builds the program or installs its packages when it is only asked for the list
// of providers, the options that keep it from doing so. Without a program, the host for .NET fails at that.
var optionsWithoutPackages = map[string]map[string]any{
	"dotnet": {"binary": "none"},
	"python": {"toolchain": "pip"},
}

// goExecutable is where Pulumi's host for Go is told to link the program.
const goExecutable = protocol.PrivateDir + "/program"

// doWithoutPackages keeps the language host from installing packages that the run does not need.
func (p *project) doWithoutPackages(root rootDir) {
	if options := optionsWithoutPackages[p.Runtime.Name()]; options != nil {
		p.setRuntimeOptions(root, options)
	}
}

// linkOnce has the host for Go link the program to goExecutable, and reports whether it will. The host otherwise links to a new file each
// time that it runs the program, which one run may do three times.
func (p *project) linkOnce(root rootDir) bool {
	if p.Runtime.Name() != "go" || len(p.Runtime.Options()) > 0 {
		return false
	}
	return p.setRuntimeOptions(root, map[string]any{"buildTarget": root.path(goExecutable)})
}

// setRuntimeOptions replaces the runtime's options in the project file, and reports whether it could. It leaves a file alone that is not
// YAML, or that is not the pod's own, such as one on a user's volume. The rest of the file keeps its meaning, and p stays as it was read.
func (p *project) setRuntimeOptions(root rootDir, options map[string]any) bool {
	file, err := filepath.EvalSymlinks(p.path)
	if err != nil || !strings.HasPrefix(file, root.path(protocol.ShareDir)+"/") || filepath.Ext(p.path) == ".json" {
		return false
	}
	content, err := os.ReadFile(file)
	var document yaml.Node
	if err != nil || yaml.Unmarshal(content, &document) != nil || len(document.Content) == 0 {
		return false
	}
	fields := document.Content[0].Content
	for i := 0; i+1 < len(fields); i += 2 {
		key, value := fields[i], fields[i+1]
		if key.Value != "runtime" || value.Encode(sdk.NewProjectRuntimeInfo(p.Runtime.Name(), options)) != nil {
			continue
		}
		content, err = yaml.Marshal(&document)
		return err == nil && os.WriteFile(file, content, 0o644) == nil
	}
	return false
}
