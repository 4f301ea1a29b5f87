package depcache

import (
	"errors"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// A Go program is built from the downloads as they are, so there is no archive. Its install is `go mod tidy`, which has nothing to do
// while go.mod, go.sum and the program's imports are the same as at an install that changed neither file.

const (
	goRuntime    = "go"
	goModulesDir = "go-mod"
	goBuildDir   = "go-build"
)

func surveyGo(at site) survey {
	root, found := at.findUpwards("go.mod")
	if len(found) == 0 {
		return survey{whyNotKept: "the program has no go.mod"}
	}
	return survey{inputs: []string{filepath.Join(root, "go.mod"), filepath.Join(root, "go.sum")}, imports: goImports(root)}
}

// goImports lists the packages that the files under root import, apart from the standard library's. It ignores errors, because the
// compiler reads the same files and says better what is wrong with them.
func goImports(root string) []string {
	imports := map[string]bool{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || slices.Contains([]string{".git", "vendor", "node_modules", "testdata"}, entry.Name()) {
			return skipIfDir(entry)
		}
		if filepath.Ext(path) != ".go" {
			return nil
		}
		if file, _ := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly); file != nil {
			for _, imported := range file.Imports {
				if strings.Contains(imported.Path.Value, ".") {
					imports[imported.Path.Value] = true
				}
			}
		}
		return nil
	})
	return slices.Sorted(maps.Keys(imports))
}

// Executable is the linked program of a run. The go command checks a file that is there already, and links again only if the file was
// built from other code. So the cache keeps one for each program, whatever its revision.
type Executable struct {
	cache *Cache
	// path is in the pod, and kept is on the volume. The go command must not work on the volume, where it would replace the file under
	// another run.
	path, kept string
	// restored is the copy that came from the cache, or nil. It stays open so that no new file can be taken for the same file.
	restored *os.File
}

// RestoreExecutable copies the file that an earlier run has linked for a Go program to path, if there is one.
func (i *Installation) RestoreExecutable(path string) *Executable {
	name := i.key + "-" + v1.Digest(i.site.dir()) + ".bin"
	executable := &Executable{cache: i.cache, path: path, kept: i.cache.path(installsDir, name)}
	if !i.cache.use(executable.kept) {
		return executable
	}
	if err := copyTree(executable.kept, path); err != nil {
		_ = os.Remove(path) // The go command would not notice that the file's end is missing.
		return executable
	}
	executable.restored, _ = os.Open(path) // If this fails, Keep copies the file back although it need not.
	return executable
}

// Keep puts the file into the cache if this run has linked it. Call it only after the program has run, which shows that the file is whole.
func (e *Executable) Keep() {
	if !e.wasLinkedAnew() || e.cache.config.ReadOnly {
		return
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(e.kept), 0o775), e.cache.copyIntoPlace(e.path, e.kept)); err != nil {
		e.cache.log.Say("the cache could not keep the linked program: %v", err)
	}
}

func (e *Executable) wasLinkedAnew() bool {
	linked, err := os.Stat(e.path)
	if err != nil || e.restored == nil {
		return err == nil
	}
	restored, err := e.restored.Stat()
	_ = e.restored.Close() // Nothing was written, so an error loses nothing.
	return err != nil || !os.SameFile(restored, linked)
}
