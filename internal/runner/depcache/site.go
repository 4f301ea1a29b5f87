package depcache

import (
	"path/filepath"
	"slices"

	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/files"
)

// Program is code whose packages `pulumi install` installs.
type Program struct {
	Name string
	// ProjectDir has the file Pulumi.yaml, or PulumiPolicy.yaml if IsPolicyPack is set.
	ProjectDir   string
	IsPolicyPack bool
	// Main is the program's directory, or its file if the program is a single file.
	Main    string
	Runtime sdk.ProjectRuntimeInfo
	// Packages are the Pulumi packages that the project file declares. An install generates an SDK for each.
	Packages map[string]sdk.PackageSpec
}

// site is a program in its source, with the variables that its install gets.
type site struct {
	Program
	sourceDir string
	env       environ.Variables
}

func (s site) dir() string {
	if isDir(s.Main) {
		return s.Main
	}
	return filepath.Dir(s.Main)
}

// option returns one of the runtime's options, or "" if it is not set to a string.
func (s site) option(name string) string {
	text, _ := s.Runtime.Options()[name].(string)
	return text
}

// dirsUpwards lists the program's directory, and each directory above it up to the root of the source.
func (s site) dirsUpwards() (dirs []string) {
	for dir := s.dir(); ; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if dir == s.sourceDir || filepath.Dir(dir) == "/" {
			return dirs
		}
	}
}

// findUpwards returns the first of dirsUpwards that has any of the named files, with the names that it has. If none has any, it returns
// the program's directory and no names.
func (s site) findUpwards(names ...string) (dir string, found []string) {
	for _, dir := range s.dirsUpwards() {
		found = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !files.Exists(filepath.Join(dir, name)) })
		if len(found) > 0 {
			return dir, found
		}
	}
	return s.dir(), nil
}

// resolve returns a path that a file in dir gives, which may be absolute or relative to dir.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
