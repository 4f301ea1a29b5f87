package depcache

import (
	"maps"
	"slices"
)

// language is a group of Pulumi runtimes that use the same package managers.
type language struct {
	runtimes []string
	managers []packageManager
	// layout says where an install puts its packages. If it is nil, the cache keeps only the downloads, and every run installs.
	layout layout
}

// packageManager is what the cache knows of one package manager.
type packageManager struct {
	// downloadDirs maps each variable that tells the package manager where to keep its downloads to a directory on the volume.
	downloadDirs map[string]string
	// lockfiles are the files that pin the versions of a program's packages.
	lockfiles []string
}

// layout is what the cache must know of a language to keep its installed packages. In each method, root is the directory
// of the program's lockfile.
type layout interface {
	// survey looks at the source before an install.
	survey(root, programDir string) survey
	// packageDirs lists the directories that hold installed packages, relative to root.
	packageDirs(root string) ([]string, error)
	// compileDirs maps each variable that tells the runtime where to keep compiled code to a suffix.
	// The directory for that variable is named with the install's key and this suffix.
	compileDirs(revision string) map[string]string
}

// survey is what the source says about an install.
type survey struct {
	// inputs are the files that decide which packages are installed, relative to the lockfile's directory.
	inputs []string
	// whyNotKept says why the installed packages cannot be used again by another run. It is empty if they can.
	whyNotKept string
	// hasSideEffects says that the install does more than fill the package directories, for example by running a build script.
	hasSideEffects bool
}

// languages lists the languages that get special treatment. Any other runtime gets otherLanguages.
var languages = []language{
	{runtimes: []string{"nodejs", "bun"}, managers: nodeManagers, layout: nodeModules{}},
}

var nodeManagers = []packageManager{
	{downloadDirs: map[string]string{"npm_config_cache": "npm"}, lockfiles: []string{"package-lock.json", "npm-shrinkwrap.json"}},
	{downloadDirs: map[string]string{"YARN_CACHE_FOLDER": "yarn"}, lockfiles: []string{"yarn.lock"}},
	{
		// pnpm reads the first variable up to version 10, and the second in later versions.
		downloadDirs: map[string]string{"npm_config_store_dir": "pnpm", "pnpm_config_store_dir": "pnpm"},
		lockfiles:    []string{"pnpm-lock.yaml"},
	},
	{downloadDirs: map[string]string{"BUN_INSTALL_CACHE_DIR": "bun"}, lockfiles: []string{"bun.lock", "bun.lockb"}},
	{downloadDirs: map[string]string{"COREPACK_HOME": "corepack"}},
}

var otherLanguages = language{managers: []packageManager{
	{downloadDirs: map[string]string{"POETRY_CACHE_DIR": "poetry"}, lockfiles: []string{"poetry.lock"}},
	{downloadDirs: map[string]string{"UV_CACHE_DIR": "uv"}, lockfiles: []string{"uv.lock"}},
	{downloadDirs: map[string]string{"PIP_CACHE_DIR": "pip"}, lockfiles: []string{"requirements.txt"}},
	{downloadDirs: map[string]string{"GOMODCACHE": "go-mod", "GOCACHE": "go-build"}, lockfiles: []string{"go.sum"}},
	{downloadDirs: map[string]string{"NUGET_PACKAGES": "nuget"}},
}}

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

// downloadDirs joins the download directories of all package managers. A run redirects them all,
// because a program may use a component or a policy pack in another language.
func downloadDirs() map[string]string {
	all := map[string]string{}
	for _, lang := range append([]language{otherLanguages}, languages...) {
		for _, manager := range lang.managers {
			maps.Copy(all, manager.downloadDirs)
		}
	}
	return all
}
