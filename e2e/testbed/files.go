package testbed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/stackjob/stackjob/e2e/internal/jsonhttp"
)

// Area is a kind of directory that each namespace has.
type Area string

// The areas.
const (
	// State is behind the namespace's claim.
	State Area = "state"
	// Bucket is the namespace's S3 bucket.
	Bucket Area = "s3"
	// Static is served for download.
	Static Area = "static"
)

var areas = []Area{State, Bucket, Static}

// owner is the user of the Pulumi images.
const owner = 1000

type directory string

type file struct {
	Path string
	Data []byte
}

func (d directory) register(mux *http.ServeMux, prefix string) {
	mux.Handle(prefix+"/read", jsonhttp.Handler(func(_ *http.Request, path string) ([]byte, error) {
		return fs.ReadFile(os.DirFS(string(d)), path)
	}))
	mux.Handle(prefix+"/list", jsonhttp.Handler(func(_ *http.Request, path string) ([]string, error) { return d.list(path) }))
	mux.Handle(prefix+"/write", jsonhttp.Handler(func(_ *http.Request, f file) (jsonhttp.None, error) { return jsonhttp.None{}, d.write(f) }))
	mux.Handle(prefix+"/remove", jsonhttp.Handler(func(_ *http.Request, path string) (jsonhttp.None, error) {
		return jsonhttp.None{}, d.remove(path)
	}))
}

func (d directory) path(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q is not a path inside the directory", name)
	}
	return filepath.Join(string(d), name), nil
}

// mkdir makes directories that a pod can write to, whichever user it runs as.
func (d directory) mkdir(name string) error {
	if name != "." {
		if err := d.mkdir(filepath.Dir(name)); err != nil {
			return err
		}
	}
	path := filepath.Join(string(d), name)
	if err := os.MkdirAll(path, 0o750); err != nil {
		return err
	}
	return os.Chmod(path, fs.ModePerm)
}

// write replaces the file in one step, since a pod may be reading it.
func (d directory) write(f file) error {
	path, err := d.path(f.Path)
	if err != nil {
		return err
	}
	if err := d.mkdir(filepath.Dir(f.Path)); err != nil {
		return err
	}
	staged, err := os.CreateTemp(filepath.Dir(string(d)), ".staged")
	if err != nil {
		return err
	}
	_, err = staged.Write(f.Data)
	if os.Geteuid() == 0 {
		err = errors.Join(err, staged.Chown(owner, owner))
	}
	if err := errors.Join(err, staged.Chmod(0o644), staged.Close()); err != nil {
		return err
	}
	return os.Rename(staged.Name(), path)
}

func (d directory) list(under string) ([]string, error) {
	var paths []string
	err := fs.WalkDir(os.DirFS(string(d)), under, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

func (d directory) remove(name string) error {
	path, err := d.path(name)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); err != nil {
		return err
	}
	return os.RemoveAll(path)
}

// Files is a client for one Area of a namespace. Paths are relative, with slashes.
type Files struct {
	url  string
	http *http.Client
}

// Read returns a file's content, or fs.ErrNotExist.
func (f Files) Read(ctx context.Context, path string) ([]byte, error) {
	return jsonhttp.Call[[]byte](ctx, f.http, f.url+"/read", path)
}

// Write makes or replaces a file, and makes its directories.
func (f Files) Write(ctx context.Context, path string, data []byte) error {
	return jsonhttp.Do(ctx, f.http, f.url+"/write", file{Path: path, Data: data})
}

// List returns the paths of all files under a directory, which may be "." and need not exist.
func (f Files) List(ctx context.Context, under string) ([]string, error) {
	return jsonhttp.Call[[]string](ctx, f.http, f.url+"/list", under)
}

// Remove deletes a file or a tree, or returns fs.ErrNotExist.
func (f Files) Remove(ctx context.Context, path string) error {
	return jsonhttp.Do(ctx, f.http, f.url+"/remove", path)
}
