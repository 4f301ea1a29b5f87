package git

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/object"
)

type submodule struct {
	path, url, branch string
	commit            plumbing.Hash
}

// submodulesOf returns the submodules that `git clone --recurse-submodules` would fetch.
func submodulesOf(commit *object.Commit) ([]submodule, error) {
	tree, err := commit.Tree()
	if err != nil {
		return nil, fmt.Errorf("cannot read commit %s: %w", commit.Hash, err)
	}
	declared, err := readConfig(commit, ".gitmodules")
	if err != nil {
		return nil, err
	}
	var modules []submodule
	for _, section := range declared.Section("submodule").Subsections {
		dir := path.Clean(section.Option("path"))
		if !filepath.IsLocal(dir) {
			return nil, invalidf("submodule path %q leads out of the repository: correct .gitmodules", dir)
		}
		// .gitmodules often still lists a submodule that has been removed from the tree. Git ignores such an entry.
		entry, err := tree.FindEntry(dir)
		if err != nil || entry.Mode != filemode.Submodule || section.Option("update") == "none" ||
			slices.ContainsFunc(modules, func(m submodule) bool { return m.path == dir }) {
			continue
		}
		branch := section.Option("branch")
		if branch == "" {
			branch = plumbing.HEAD.String()
		}
		modules = append(modules, submodule{path: dir, url: section.Option("url"), branch: branch, commit: entry.Hash})
	}
	return modules, nil
}

// readConfig reads a file of the commit that is in git's configuration format. A missing file counts as empty.
func readConfig(commit *object.Commit, name string) (*config.Config, error) {
	var text string
	file, err := commit.File(name)
	if err == nil {
		text, err = file.Contents()
	}
	if err != nil && !errors.Is(err, object.ErrFileNotFound) {
		return nil, invalidf("cannot read %s of commit %s: %v", name, commit.Hash, err)
	}
	parsed := config.New()
	if config.NewDecoder(strings.NewReader(tidyText(text)+"\n")).Decode(parsed) != nil {
		// The parser's own message is left out, because it may quote a URL with its password.
		return nil, invalidf("cannot read %s of commit %s: it is not in git's configuration format", name, commit.Hash)
	}
	return parsed, nil
}

// submoduleEndpoint decides where a submodule comes from. Anyone who can commit can choose its URL, so the credentials
// of the top repository are used only if the submodule is on the same server.
func submoduleEndpoint(root endpoint, parent address, url string) (endpoint, error) {
	addr, err := submoduleAddress(parent, url)
	if err != nil {
		return endpoint{}, err
	}
	// Developers often write git@host:org/lib in .gitmodules, while the Stack has only a token. Such a submodule on the top repository's
	// host is therefore fetched over HTTP or HTTPS, as the top repository is.
	if addr.isSSH() && !root.isSSH() && addr.host == root.host && addr.port == defaultPorts[schemeSSH] {
		addr.path = "/" + strings.TrimPrefix(addr.path, "/")
		addr.scheme, addr.port = root.scheme, root.port
	}
	switch {
	case addr.onServerOf(root.address):
		root.path = addr.path
		return root, nil
	case addr.isSSH():
		return endpoint{}, fmt.Errorf("%s needs an SSH key, and credentials go only to %s: "+
			"give the submodule a relative or a public HTTPS URL", addr, root.authority())
	default:
		return endpoint{address: addr, network: root.network}, nil
	}
}

func (a address) onServerOf(other address) bool {
	return a.scheme == other.scheme && a.hostPort() == other.hostPort()
}

func submoduleAddress(parent address, url string) (address, error) {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return parseAddress(url)
	}
	parent.path = path.Join(parent.path, url)
	if problem := parent.problem(); problem != "" {
		return address{}, invalidf("relative URL %q %s", url, problem)
	}
	return parent, nil
}
