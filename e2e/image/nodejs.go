package image

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// NodeHostVariable may hold the path of a real pulumi-language-nodejs, built without cgo, to use in place of the suite's own.
const NodeHostVariable = "E2E_NODEJS_HOST"

func (b Builder) pulumiNode(ctx context.Context) (Spec, error) {
	spec, err := b.pulumiShell(ctx)
	if err != nil {
		return Spec{}, err
	}
	node, err := b.condaProgram(ctx, "nodejs", "node", "/usr/local", "lib/node_modules", "bin/npm", "bin/corepack")
	if err != nil {
		return Spec{}, err
	}
	host := os.Getenv(NodeHostVariable)
	if host == "" {
		host, err = b.compile(ctx, "pulumi-language-nodejs", "./e2e/nodejs/pulumi-language-nodejs")
	}
	spec.Layers = append(spec.Layers, node, Layer{
		program("/pulumi/bin/pulumi-language-nodejs", host),
		{Path: "/usr/bin/env", Link: "/bin/busybox", Mode: 0o777},
		{Path: "/bin/node", Link: "/usr/local/bin/node", Mode: 0o777},
		{Path: "/bin/npm", Link: "/usr/local/bin/npm", Mode: 0o777},
		// As `corepack enable` leaves it.
		{Path: "/bin/pnpm", Link: "/usr/local/lib/node_modules/corepack/dist/pnpm.js", Mode: 0o777},
	})
	return spec, err
}

// condaProgram moves a program of a tool from conda-forge to another prefix, with the libraries that it loads and the given trees.
func (b Builder) condaProgram(ctx context.Context, tool, name, to string, trees ...string) (Layer, error) {
	if err := b.Fetch(ctx, tool); err != nil {
		return nil, err
	}
	binary, err := os.Readlink(b.Tool(name))
	if err != nil {
		return nil, err
	}
	prefix := path.Dir(path.Dir(binary))
	moved := func(file string) string { return strings.Replace(path.Clean(file), prefix, to, 1) }
	listing, err := words(ctx, "ldd", binary)
	if err != nil {
		return nil, err
	}
	layer := Layer{program(moved(binary), binary)}
	for _, library := range slices.DeleteFunc(listing, func(word string) bool { return !path.IsAbs(word) }) {
		layer = append(layer, program(moved(library), library))
	}
	for _, tree := range trees {
		files, err := moveTree(path.Join(prefix, tree), path.Join(to, tree), nil)
		if err != nil {
			return nil, err
		}
		layer = append(layer, files...)
	}
	return layer, nil
}

// moveTree puts the files and links under a path of this machine under another path. It leaves out the paths that skip matches.
func moveTree(from, to string, skip *regexp.Regexp) (layer Layer, err error) {
	err = filepath.WalkDir(from, func(file string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, from)
		if err != nil || entry.IsDir() || (skip != nil && skip.MatchString(name)) {
			return err
		}
		if target, err := os.Readlink(file); err == nil {
			layer = append(layer, File{Path: to + name, Link: target, Mode: 0o777})
		} else {
			layer = append(layer, program(to+name, file))
		}
		return nil
	})
	return layer, err
}
