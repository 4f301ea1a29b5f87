package depcache

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"github.com/stackjob/stackjob/internal/bom"
	"github.com/stackjob/stackjob/internal/runner/files"
)

const (
	requirementsFile = "requirements.txt"
	uvLock           = "uv.lock"
	poetryLock       = "poetry.lock"
	// maxCompilers bounds the memory that compileBytecode takes on a node with many cores.
	maxCompilers = 4
)

var (
	// pythonSettings are the files, other than the lockfile, that change what uv or Poetry installs, or for which Python.
	pythonSettings = []string{"pyproject.toml", "uv.toml", "poetry.toml", ".python-version"}

	// includedFile matches a line by which one of pip's files includes another, such as "-r base.txt".
	includedFile = regexp.MustCompile(`(?m)^\s*(?:-r|-c|--requirement|--constraint)[\s=]*["']?([^\s"']+)`)

	// takesFromSource matches, in each kind of lockfile, a package that an install takes from the source. Such a package can change while
	// the lockfile stays the same. uv's editable packages do not count, because Pulumi has uv bring them up to date at each start.
	takesFromSource = map[string]*regexp.Regexp{
		requirementsFile: regexp.MustCompile(`(?m)^\s*(?:(?:-e|--editable)[\s=]*)?(?:[./]|[\w.-]+/|[\w.+-]+\.(?:whl|tar\.gz|zip)\b)|\bfile:`),
		uvLock:           regexp.MustCompile(`source = \{ directory = `),
		poetryLock:       regexp.MustCompile(`type = "directory"`),
	}
)

// pythonLockfile returns the name of the lockfile of the package manager that Pulumi chooses for a program, and its directory. The
// directory is empty if there is no such file.
func pythonLockfile(at site) (name, dir string) {
	toolchain := at.option("toolchain")
	for _, manager := range []struct{ name, lockfile string }{{"uv", uvLock}, {"poetry", poetryLock}} {
		dir, found := at.findUpwards(manager.lockfile)
		if len(found) > 0 && (toolchain == "" || toolchain == manager.name) {
			return manager.lockfile, dir
		}
		if toolchain == manager.name {
			return manager.lockfile, ""
		}
	}
	if !files.Exists(filepath.Join(at.dir(), requirementsFile)) {
		return requirementsFile, ""
	}
	return requirementsFile, at.dir()
}

func surveyPython(at site) survey {
	name, dir := pythonLockfile(at)
	if dir == "" {
		return survey{whyNotKept: "the program has no " + name}
	}
	lockfiles := []string{filepath.Join(dir, name)}
	if name == requirementsFile {
		lockfiles = withIncludedFiles(lockfiles[0])
	}
	found := survey{inputs: lockfiles}
	if name != requirementsFile && at.option("toolchain") == "" { // An older CLI does not look for a lockfile, and uses pip.
		found.inputs = slices.Concat(lockfiles, withIncludedFiles(filepath.Join(at.dir(), requirementsFile)))
	}
	// The settings are inputs even if they are missing. Their paths tell apart the members of a workspace, which get different packages.
	for _, dir := range at.dirsUpwards() {
		for _, setting := range pythonSettings {
			found.inputs = append(found.inputs, filepath.Join(dir, setting))
		}
	}

	existing, _ := virtualenvs(at) // It never fails.
	switch {
	case len(existing) > 0:
		found.whyNotKept = existing[0] + " exists before the install"
	case name == requirementsFile && at.option("virtualenv") == "" && !at.IsPolicyPack:
		found.whyNotKept = "the runtime's options in Pulumi.yaml name no virtualenv"
	case slices.ContainsFunc(lockfiles, func(path string) bool { return takesFromSource[name].Match(readText(path)) }):
		found.whyNotKept = name + " has a package that is taken from the source"
	}
	return found
}

// withIncludedFiles returns the path of a requirements file, and of each file that it includes directly or through another.
func withIncludedFiles(path string) []string {
	paths := []string{path}
	for i := 0; i < len(paths); i++ {
		for _, match := range includedFile.FindAllSubmatch(readText(paths[i]), -1) {
			included := resolve(filepath.Dir(paths[i]), string(match[1]))
			if !slices.Contains(paths, included) {
				paths = append(paths, included)
			}
		}
	}
	return paths
}

// virtualenvs looks in each place where Pulumi and the package manager may put the program's virtualenv.
func virtualenvs(at site) ([]string, error) {
	name, dir := pythonLockfile(at)
	var places []string
	switch option := at.option("virtualenv"); {
	case name == poetryLock:
		if central := at.env["POETRY_VIRTUALENVS_PATH"]; central != "" {
			places, _ = filepath.Glob(filepath.Join(central, "*-py*")) // A path that is no valid pattern has no matches.
		}
		places = append(places, filepath.Join(dir, ".venv"))
	case option != "":
		places = []string{resolve(at.ProjectDir, option)}
	case name == uvLock:
		places = []string{resolve(dir, at.env.Or("UV_PROJECT_ENVIRONMENT", ".venv"))}
	case at.IsPolicyPack:
		places = []string{filepath.Join(at.ProjectDir, "venv")}
	}
	return slices.DeleteFunc(places, func(place string) bool { return !files.Exists(place) }), nil
}

// compileBytecode compiles the packages of a virtualenv, which uv and Poetry leave to the first import. That would be in every run.
func compileBytecode(ctx context.Context, virtualenv string) {
	workers := strconv.Itoa(min(runtime.GOMAXPROCS(0), maxCompilers))
	python := filepath.Join(virtualenv, "bin", "python")
	// Some packages have files that do not compile, such as templates. Python compiles what is missing when it is imported.
	_ = exec.CommandContext(ctx, python, "-I", "-m", "compileall", "-qq", "-j", workers, filepath.Join(virtualenv, "lib")).Run()
}

// readText ignores errors, because the package manager reads the same file and says better what is wrong with it.
func readText(path string) []byte {
	content, _ := os.ReadFile(path)
	return bom.Decode(content)
}
