package depcache

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/environ"
)

// Program is code whose packages `pulumi install` installs.
type Program struct {
	Name string
	// Main is the program's directory, or its file if the program is a single file.
	Main    string
	Runtime sdk.ProjectRuntimeInfo
	// Packages are the Pulumi packages that the project file declares. An install generates an SDK for each.
	Packages map[string]sdk.PackageSpec
}

func (p Program) dir() string {
	if isDir(p.Main) {
		return p.Main
	}
	return filepath.Dir(p.Main)
}

// Find works out where the cache keeps the install of a program, whether or not an earlier run has made that install.
// Other runs cannot evict the files of that install until this run calls Close. env has the variables that the install will run with.
func (c *Cache) Find(ctx context.Context, program Program, env environ.Variables) *Installation {
	lang := languageOf(program.Runtime.Name())
	root, lockfiles := findUpwards(program.dir(), c.config.SourceDir, lockfilesOf(lang.managers))

	var found survey
	switch {
	case lang.layout == nil:
		found = survey{inputs: lockfiles}
	case len(lockfiles) == 0:
		found = survey{whyNotKept: "the program has no lockfile"}
	default:
		found = lang.layout.survey(root, program.dir())
	}

	packages, _ := json.Marshal(program.Packages) // They were read from the project file, so encoding cannot fail.
	installation := &Installation{
		cache:          c,
		layout:         lang.layout,
		root:           root,
		key:            c.installKey(program, root, found.inputs, env),
		programKey:     v1.Digest(program.Name, program.dir(), string(packages)),
		whyNotKept:     found.whyNotKept,
		hasSideEffects: found.hasSideEffects || len(program.Packages) > 0,
	}
	c.protectFromEviction(ctx, installLock(installation.key))
	return installation
}

// installKey is a digest of everything that decides which packages an install puts under root.
func (c *Cache) installKey(program Program, root string, inputs []string, env environ.Variables) string {
	runtimeOptions, _ := json.Marshal(program.Runtime) // It was read from the project file, so encoding cannot fail.
	parts := slices.Concat(c.describeImage(), installVariables(env), []string{string(runtimeOptions), root})
	for _, name := range inputs {
		content, _ := os.ReadFile(filepath.Join(root, name)) // If a file cannot be read, the package manager will report that.
		parts = append(parts, name, string(content))
	}
	return v1.Digest(parts...)
}

// describeImage lists the facts that distinguish one image from another. A tag such as "latest" can move,
// so the operating system and the size and time of the main programs count as well as the image's name.
func (c *Cache) describeImage() []string {
	system, _ := os.ReadFile(c.config.OSReleaseFile) // An image need not have this file.
	parts := []string{c.config.Image, runtime.GOARCH, string(system), fmt.Sprint(os.Getuid())}
	for _, program := range []string{"pulumi", "node", "bun"} {
		path, _ := exec.LookPath(program)
		if info, err := os.Stat(path); err == nil {
			parts = append(parts, fmt.Sprint(path, info.Size(), info.ModTime().Unix()))
		}
	}
	return parts
}

var affectsInstall = regexp.MustCompile(`(?i)^(node_env$|p?npm_config_|yarn_|pulumi_prefer_yarn$)`)

// installVariables lists the names and values of the variables that can change what is installed, such as NODE_ENV.
func installVariables(env environ.Variables) (parts []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		// A registry's credential is left out, because it does not change the packages, and may be new in each run.
		// An @ is a sign of a password in a URL.
		isCredential := environ.LooksSecret(name) || strings.Contains(strings.ToLower(name), "auth") || strings.Contains(env[name], "@")
		if affectsInstall.MatchString(name) && !isCredential {
			parts = append(parts, name, env[name])
		}
	}
	return parts
}
