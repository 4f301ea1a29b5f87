package depcache

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var (
	nodeLockfiles = lockfilesOf(nodeManagers)
	nodeManifests = []string{"package.json", "package.yaml"}
	// nodeSettings matches the files, other than manifests and lockfiles, that change what a package manager installs.
	nodeSettings = regexp.MustCompile(`^(\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml|\.pnpmfile\..js|bunfig\.toml|.*\.patch)$`)
	// installScripts are the scripts of a manifest that an install runs.
	installScripts = []string{
		"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare", "pnpm:devPreinstall",
	}

	// npm usually links to a dependency in a local directory. If it copies the directory, its lockfile has "resolved": "file:...".
	copiedByNPM = regexp.MustCompile(`"resolved": *"file:`)
	// The other package managers copy every file: dependency. The \S keeps a line such as "get-caller-file: 2.0.5" from matching.
	copiedByOthers = regexp.MustCompile(`\bfile:\S`)
)

// The packages of Node.js and Bun are in a node_modules beside each package.json under the lockfile's directory.

func surveyNode(at site) survey {
	root, lockfiles := at.findUpwards(nodeLockfiles...)
	if len(lockfiles) == 0 {
		return survey{whyNotKept: "the program has no lockfile"}
	}
	source, err := scanNodeSource(root)
	found := survey{inputs: source.absolute(source.inputs), hasSideEffects: source.hasSideEffects}
	if err != nil {
		found.whyNotKept = err.Error()
	} else {
		found.whyNotKept = source.whyNotKept(at)
	}
	return found
}

func nodePackageDirs(at site) ([]string, error) {
	root, _ := at.findUpwards(nodeLockfiles...)
	source, err := scanNodeSource(root)
	return source.absolute(source.packageDirs), err
}

func nodeCompileDirs(revision string) map[string]string {
	dirs := map[string]string{"NODE_COMPILE_CACHE": "-node"}
	// ts-node reuses a compiled file as long as the file's own text is unchanged, although a change to an imported constant
	// or type can change the result. So each revision of the source gets a directory of its own.
	if revision != "" {
		dirs["TS_NODE_CACHE_DIRECTORY"] = "-ts-" + v1.Digest(revision)
	}
	return dirs
}

// nodeSource describes the files under the directory of a lockfile. Its paths are relative to root.
type nodeSource struct {
	root string
	// inputs lists the lockfiles, manifests and settings that decide which packages are installed. hasSideEffects says that the install
	// does more than fill node_modules, for example by running a build script.
	inputs         []string
	hasSideEffects bool
	// packageDirs lists the node_modules directories.
	packageDirs []string
	// copiesLocalPackages says that an install copies packages from the source.
	// Such packages can change while the lockfile stays the same.
	copiesLocalPackages bool
}

// nodeManifest has the fields that the cache reads from a package.json or a pnpm-workspace.yaml.
type nodeManifest struct {
	Scripts map[string]json.RawMessage `json:"scripts"`
	// Workspaces is either a list of patterns, or an object that has the list under "packages".
	Workspaces json.RawMessage `json:"workspaces"`
	Packages   []string        `json:"packages"`
}

func scanNodeSource(root string) (*nodeSource, error) {
	source := &nodeSource{root: root}
	err := fs.WalkDir(os.DirFS(root), ".", source.visit)
	return source, err
}

func (s *nodeSource) absolute(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(s.root, name))
	}
	return paths
}

func (s *nodeSource) visit(name string, entry fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	base := path.Base(name)
	switch {
	case base == "node_modules":
		s.packageDirs = append(s.packageDirs, name)
		return skipIfDir(entry)
	case base == ".git":
		return skipIfDir(entry)
	case slices.Contains(nodeLockfiles, name):
		return s.addLockfile(name)
	case slices.Contains(nodeManifests, base):
		s.addManifest(name)
	case base == ".yarnrc.yml":
		// This file means Yarn 2 or later, which keeps a part of the install in .yarn, outside any node_modules.
		s.inputs = append(s.inputs, name)
		s.hasSideEffects = true
	case nodeSettings.MatchString(base):
		s.inputs = append(s.inputs, name)
	case base == "binding.gyp":
		// The install compiles a native addon into the source's own directory.
		s.hasSideEffects = true
	}
	return nil
}

// skipIfDir returns fs.SkipDir only for a directory. For a file or a link, fs.SkipDir would skip the rest of the parent directory.
func skipIfDir(entry fs.DirEntry) error {
	if entry != nil && entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func (s *nodeSource) addLockfile(name string) error {
	s.inputs = append(s.inputs, name)
	content, err := os.ReadFile(filepath.Join(s.root, name))
	if err != nil {
		return err
	}
	copied := copiedByOthers
	if path.Ext(name) == ".json" {
		copied = copiedByNPM
	}
	if copied.Match(content) {
		s.copiesLocalPackages = true
	}
	return nil
}

func (s *nodeSource) addManifest(name string) {
	s.inputs = append(s.inputs, name)
	scripts := s.readManifest(name).Scripts
	if slices.ContainsFunc(installScripts, func(script string) bool { return scripts[script] != nil }) {
		s.hasSideEffects = true
	}
}

// readManifest ignores errors, because the package manager reads the same file and says better what is wrong with it.
func (s *nodeSource) readManifest(name string) (manifest nodeManifest) {
	content := readText(filepath.Join(s.root, name))
	if path.Ext(name) == ".json" {
		_ = json.Unmarshal(content, &manifest)
	} else {
		_ = yaml.Unmarshal(content, &manifest)
	}
	return manifest
}

// whyNotKept says why the program's node_modules cannot be cached, which is when the lockfile alone does not decide their content.
// It returns "" if they can be cached.
func (s *nodeSource) whyNotKept(at site) string {
	manifestDir, _ := at.findUpwards(nodeManifests...)
	manifestDir, _ = filepath.Rel(s.root, manifestDir) // Both paths are absolute, so this cannot fail.
	switch {
	case len(s.packageDirs) > 0:
		return "the source already has " + s.packageDirs[0]
	case s.copiesLocalPackages:
		return "the lockfile has a file: dependency, which is copied from the source"
	case manifestDir != "." && !s.isWorkspace(manifestDir):
		return manifestDir + " has no lockfile, and is not one of the workspaces of the lockfile above it"
	}
	return ""
}

// isWorkspace reports whether a directory is one of the monorepo's workspaces, in the package manager's sense of the word.
func (s *nodeSource) isWorkspace(dir string) bool {
	included := false
	for _, pattern := range s.workspacePatterns() {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		if !doublestar.MatchUnvalidated(path.Clean(pattern), dir) {
			continue
		}
		if excludes {
			return false
		}
		included = true
	}
	return included
}

func (s *nodeSource) workspacePatterns() []string {
	if slices.Contains(s.inputs, "pnpm-lock.yaml") {
		return s.readManifest("pnpm-workspace.yaml").Packages
	}
	workspaces := s.readManifest("package.json").Workspaces
	var listed nodeManifest
	if json.Unmarshal(workspaces, &listed.Packages) != nil {
		_ = json.Unmarshal(workspaces, &listed) // If this fails too, the manifest has no workspaces.
	}
	return listed.Packages
}
