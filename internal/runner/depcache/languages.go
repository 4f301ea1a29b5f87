package depcache

import (
	"context"
	"maps"
	"slices"
)

// language is a group of Pulumi runtimes that use the same package managers.
type language struct {
	runtimes []string
	managers []packageManager
	// survey reads the source before an install. If it is nil, the cache keeps only the downloads, and every run installs.
	survey func(site) survey
	// packageDirs lists the directories that hold the installed packages, which the cache keeps in an archive. It is nil for a language
	// whose programs use the downloads as they are.
	packageDirs func(site) ([]string, error)
	// precompile, if it is set, does to a directory of packages what the program's first start would do, before the archive is made.
	precompile func(ctx context.Context, packageDir string)
	// compileDirs, if it is set, maps each variable that tells the runtime where to keep compiled code to a suffix.
	// The directory for that variable is named with the install's key and this suffix.
	compileDirs func(revision string) map[string]string
}

// packageManager is what the cache knows of one package manager.
type packageManager struct {
	// downloadDirs maps each variable that tells the package manager where to keep its downloads to a directory on the volume.
	downloadDirs map[string]string
	// lockfileDownloadDirs is the same for variables that other package managers complain of. They are set only for a program that has
	// one of the lockfiles.
	lockfileDownloadDirs map[string]string
	// lockfiles are the files that pin the versions of a program's packages.
	lockfiles []string
}

// survey is what the cache learns about an install from the source's lockfiles and manifests, before the install runs.
type survey struct {
	// inputs are the paths of the files that decide which packages are installed.
	inputs []string
	// imports lists the packages that the program's code asks for, in a language whose install looks at the code.
	imports []string
	// whyNotKept says why the installed packages cannot be used again by another run. It is empty if they can.
	whyNotKept string
	// hasSideEffects says that the install does more than fill the package directories, for example by running a build script.
	hasSideEffects bool
}

// languages lists the languages that get special treatment. Any other runtime gets otherLanguages.
var languages = []language{
	{
		runtimes: []string{"nodejs", "bun"}, managers: nodeManagers,
		survey: surveyNode, packageDirs: nodePackageDirs, compileDirs: nodeCompileDirs,
	},
	{
		runtimes: []string{"python"}, managers: pythonManagers,
		survey: surveyPython, packageDirs: virtualenvs, precompile: compileBytecode,
	},
	{
		runtimes: []string{goRuntime}, managers: goManagers,
		survey: surveyGo,
	},
}

var nodeManagers = []packageManager{
	{downloadDirs: map[string]string{"npm_config_cache": "npm"}, lockfiles: []string{"package-lock.json", "npm-shrinkwrap.json"}},
	{downloadDirs: map[string]string{"YARN_CACHE_FOLDER": "yarn"}, lockfiles: []string{"yarn.lock"}},
	{
		downloadDirs: map[string]string{"pnpm_config_store_dir": "pnpm"},
		// pnpm reads this variable up to version 10. npm reads it too, and warns that it does not know the setting.
		lockfileDownloadDirs: map[string]string{"npm_config_store_dir": "pnpm"},
		lockfiles:            []string{"pnpm-lock.yaml"},
	},
	{downloadDirs: map[string]string{"BUN_INSTALL_CACHE_DIR": "bun"}, lockfiles: []string{"bun.lock", "bun.lockb"}},
	{downloadDirs: map[string]string{"COREPACK_HOME": "corepack"}},
}

var pythonManagers = []packageManager{
	{downloadDirs: map[string]string{"POETRY_CACHE_DIR": "poetry"}, lockfiles: []string{poetryLock}},
	{downloadDirs: map[string]string{"UV_CACHE_DIR": "uv", "UV_PYTHON_INSTALL_DIR": "uv-python"}, lockfiles: []string{uvLock}},
	{downloadDirs: map[string]string{"PIP_CACHE_DIR": "pip"}, lockfiles: []string{requirementsFile}},
}

var goManagers = []packageManager{
	{downloadDirs: map[string]string{"GOMODCACHE": goModulesDir, "GOCACHE": goBuildDir}, lockfiles: []string{"go.sum"}},
}

var otherLanguages = language{managers: []packageManager{{downloadDirs: map[string]string{"NUGET_PACKAGES": "nuget"}}}}

func languageOf(runtime string) language {
	for _, candidate := range languages {
		if slices.Contains(candidate.runtimes, runtime) {
			return candidate
		}
	}
	return otherLanguages
}

func lockfilesOf(managers []packageManager) (names []string) {
	for _, manager := range managers {
		names = append(names, manager.lockfiles...)
	}
	return names
}

func allManagers() []packageManager {
	all := slices.Clone(otherLanguages.managers)
	for _, lang := range languages {
		all = append(all, lang.managers...)
	}
	return all
}

// downloadDirs joins the download directories of all package managers. A run redirects them all,
// because a program may use a component or a policy pack in another language.
func downloadDirs() map[string]string {
	all := map[string]string{}
	for _, manager := range allManagers() {
		maps.Copy(all, manager.downloadDirs)
	}
	return all
}

// namesDownloadDir reports whether a variable tells a package manager where to keep its downloads.
func namesDownloadDir(variable string) bool {
	return slices.ContainsFunc(allManagers(), func(manager packageManager) bool {
		return manager.downloadDirs[variable] != "" || manager.lockfileDownloadDirs[variable] != ""
	})
}
