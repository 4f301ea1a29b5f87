// Package languages makes Python and Go programs for the e2e suite and the benchmarks, and a local index with their packages.
package languages

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
)

// IndexDir is the directory of the testbed's downloads that has the packages.
const IndexDir = "index"

// Project deploys the ledger item of its own name, with the value "TEXT 1.0.0". The number is the version of the package `word`.
type Project struct {
	Image image.Name
	// Files maps the paths of the source to their text.
	Files map[string]string
	// Env has the variables that lead the package manager to the namespace's index.
	Env map[string]string

	// textFile is the file that has TEXT, and textFormat makes its content.
	textFile, textFormat string
}

// SetText changes the program's source, so that it gives its item another value.
func (p *Project) SetText(text string) { p.Files[p.textFile] = fmt.Sprintf(p.textFormat, text) }

// scratch is a directory of this machine, in which a package manager writes a project's lockfile.
type scratch string

func newScratch() (scratch, error) {
	dir, err := os.MkdirTemp("", "project")
	return scratch(dir), err
}

func (s scratch) path(names ...string) string {
	return filepath.Join(string(s), filepath.Join(names...))
}

func (s scratch) remove() { _ = os.RemoveAll(string(s)) }

func (s scratch) write(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o750); err != nil {
		return err
	}
	return os.WriteFile(s.path(name), content, 0o600)
}

func (s scratch) writeProject(p *Project) error {
	for name, text := range p.Files {
		if err := s.write(filepath.Join("project", name), []byte(text)); err != nil {
			return err
		}
	}
	return nil
}

// publish copies the files under one of its directories to the namespace's index.
func (s scratch) publish(ctx context.Context, ns *harness.Namespace, dir string) error {
	files := os.DirFS(s.path(dir))
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return ns.Testbed.Downloads().Write(ctx, path.Join(IndexDir, name), content)
	})
}
