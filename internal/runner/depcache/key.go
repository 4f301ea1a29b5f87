package depcache

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/environ"
)

// keyVersion changes whenever an archive of an earlier release would be unpacked wrongly.
const keyVersion = "2"

// Find works out where the cache keeps the install of a program, whether or not an earlier run has made that install.
// Other runs cannot evict the files of that install until this run calls Close. env has the variables that the install will run with.
func (c *Cache) Find(ctx context.Context, program Program, env environ.Variables) *Installation {
	lang := languageOf(program.Runtime.Name())
	at := site{Program: program, sourceDir: c.config.SourceDir, env: maps.Clone(env)}
	var found survey
	if lang.survey != nil {
		found = lang.survey(at)
	}
	found.hasSideEffects = found.hasSideEffects || len(program.Packages) > 0

	key := c.installKey(at, found.inputs)
	if c.inPlace[key] {
		// The survey has found the packages that this run has put there, as for a policy pack in the program's monorepo.
		found.whyNotKept = ""
	}
	c.protectFromEviction(ctx, installLock(key))
	packages, _ := json.Marshal(program.Packages) // They were read from the project file, so encoding cannot fail.
	return &Installation{
		cache: c, language: lang, site: at, survey: found, key: key,
		programKey: v1.Digest(append([]string{program.Name, at.dir(), string(packages)}, found.imports...)...),
	}
}

// installKey is a digest of everything that decides which packages an install gives, and where it puts them.
func (c *Cache) installKey(at site, inputs []string) string {
	runtimeOptions, _ := json.Marshal(at.Runtime) // It was read from the project file, so encoding cannot fail.
	parts := slices.Concat([]string{keyVersion, string(runtimeOptions)}, c.describeImage(), installVariables(at.env))
	if modules := at.env["GOMODCACHE"]; modules != "" && modules != c.path(goModulesDir) {
		parts = append(parts, modules) // Such an install leaves no modules on the volume, so a preview must not count on it.
	}
	for _, path := range inputs {
		content, _ := os.ReadFile(path) // If a file cannot be read, the package manager will report that.
		parts = append(parts, path, string(content))
	}
	return v1.Digest(parts...)
}

// describeImage lists the facts that distinguish one image from another. A tag such as "latest" can move,
// so the operating system and the size and time of the main programs count as well as the image's name.
func (c *Cache) describeImage() []string {
	system, _ := os.ReadFile(c.config.OSReleaseFile) // An image need not have this file.
	parts := []string{c.config.Image, runtime.GOARCH, string(system), fmt.Sprint(os.Getuid())}
	for _, program := range []string{"pulumi", "node", "bun", "python3", "uv", "poetry", "go"} {
		path, _ := exec.LookPath(program)
		if info, err := os.Stat(path); err == nil {
			parts = append(parts, fmt.Sprint(path, info.Size(), info.ModTime().Unix()))
		}
	}
	return parts
}

var affectsInstall = regexp.MustCompile(`(?i)^(node_env$|p?npm_config_|yarn_|pulumi_prefer_yarn$|pip_|uv_|poetry_|pyenv_|pulumi_python_cmd$)`)

// installVariables lists the names and values of the variables that can change what is installed, such as NODE_ENV.
func installVariables(env environ.Variables) (parts []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		// A registry's credential is left out, because it does not change the packages, and may be new in each run.
		// An @ is a sign of a password in a URL.
		isCredential := environ.LooksSecret(name) || strings.Contains(strings.ToLower(name), "auth") || strings.Contains(env[name], "@")
		if affectsInstall.MatchString(name) && !isCredential && !namesDownloadDir(name) {
			parts = append(parts, name, env[name])
		}
	}
	return parts
}
