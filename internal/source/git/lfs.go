package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/crypto/ssh"
)

// SkipLFS names the environment variable that turns Git LFS off, here as in git-lfs. Pointer files are then left as they are.
const SkipLFS = "GIT_LFS_SKIP_SMUDGE"

const maxPointerBytes = 1023

var pointerText = regexp.MustCompile(`^version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n` +
	`((?:ext-.*\n)*)oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*$`)

// Pointer is a file that stands for content in Git LFS.
type Pointer struct {
	// Path is relative to the directory that was searched.
	Path   string
	object lfsObject
	// extended says that an LFS extension, such as one that encrypts, has changed the content.
	// Only the extension can restore the original.
	extended bool
}

// Pointers finds the Git LFS pointers in dir and below it, or none if the environment variable SkipLFS is true. It recognizes a pointer by
// its content, since a Flux artifact has no .gitattributes.
func Pointers(dir string) (found []Pointer, err error) {
	if slices.Contains([]string{"1", "true", "t", "yes", "on"}, strings.ToLower(os.Getenv(SkipLFS))) {
		return nil, nil
	}
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Size() > maxPointerBytes {
			return err
		}
		text, err := os.ReadFile(path)
		if m := pointerText.FindStringSubmatch(string(text)); m != nil {
			size, _ := strconv.ParseInt(m[3], 10, 64) // The pattern allows 18 digits, which always fit into an int64.
			path, err = filepath.Rel(dir, path)
			found = append(found, Pointer{Path: path, object: lfsObject{OID: m[2], Size: size}, extended: m[1] != ""})
		}
		return err
	})
	return found, err
}

// failed returns an error that names the file whose content could not be fetched, and says how to do without it.
func (p Pointer) failed(cause error) error {
	return fmt.Errorf("cannot get %q from Git LFS: %w. If the program does not need the file, list it under "+
		"lfs.fetchexclude in .lfsconfig, or set %s=1 on the container fetch", p.Path, cause, SkipLFS)
}

// fetchLFSFiles replaces the LFS pointers in one repository with their content, except those that its .lfsconfig leaves out.
func (c checkout) fetchLFSFiles(ctx context.Context, e endpoint, commit *object.Commit, dir string) error {
	pointers, err := Pointers(dir)
	if err != nil || len(pointers) == 0 {
		return err
	}
	settings, err := readConfig(commit, ".lfsconfig")
	if err != nil {
		return err
	}
	include := settings.Section("lfs").Option("fetchinclude")
	exclude := settings.Section("lfs").Option("fetchexclude")
	pointers = slices.DeleteFunc(pointers, func(p Pointer) bool {
		return (include != "" && !listed(include, p.Path)) || listed(exclude, p.Path)
	})
	if len(pointers) == 0 {
		return nil
	}
	if i := slices.IndexFunc(pointers, func(p Pointer) bool { return p.extended }); i >= 0 {
		return pointers[i].failed(invalidf("it was stored through an LFS extension, and those are not supported"))
	}
	server, err := c.lfsServer(ctx, e, settings)
	if err != nil {
		return pointers[0].failed(err)
	}
	return server.replace(ctx, dir, pointers)
}

// listed reports whether a file matches one of the patterns, which are written as in .gitignore and separated by commas.
func listed(patterns, path string) bool {
	return slices.ContainsFunc(strings.Split(patterns, ","), func(pattern string) bool {
		pattern = strings.TrimSpace(pattern)
		return pattern != "" && gitignore.ParsePattern(pattern, nil).Match(strings.Split(path, "/"), false) == gitignore.Exclude
	})
}

// lfsURL returns the URL of the server that .lfsconfig names, or "" if it names none.
func lfsURL(settings *config.Config) string {
	return cmp.Or(settings.Section("lfs").Option("url"), settings.Section("remote").Subsection("origin").Option("lfsurl"))
}

// lfsServer works out the repository's LFS server, and the credential for it. Anyone who can commit can name another server in
// .lfsconfig, so that URL is treated like a submodule's: it gets the credential only if it is on the same server as the top repository.
func (c checkout) lfsServer(ctx context.Context, e endpoint, settings *config.Config) (server lfsServer, err error) {
	server.transport = e.network.HTTP
	suffix := "/info/lfs"
	if !strings.HasSuffix(e.path, ".git") {
		suffix = ".git" + suffix
	}
	if url := lfsURL(settings); url != "" {
		if e, err = c.endpointOf(ctx, e.address, url); err != nil {
			return server, fmt.Errorf("the URL in .lfsconfig: %w", err)
		}
		suffix = ""
	}
	if e.isSSH() {
		guess := address{scheme: "https", host: e.host, port: defaultPorts["https"], path: "/" + strings.TrimPrefix(e.path, "/")}
		server.Href = guess.String() + suffix
		err = server.authenticate(ctx, e)
		return server, err
	}
	server.Href = e.String() + suffix
	login, err := httpLogin(ctx, e)
	if login != nil {
		server.Header = map[string]string{"Authorization": "Basic " + basicToken(login)}
		server.secrets = []string{cmp.Or(login.Password, login.Username)}
	}
	return server, err
}

// authenticate asks the git server, over SSH, for the HTTP header that gives access to the LFS server, and stores it in s.Header. If the
// response names the LFS server's URL, that replaces s.Href.
func (s *lfsServer) authenticate(ctx context.Context, e endpoint) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	client, err := dialSSH(ctx, e)
	if err != nil {
		return err
	}
	command, err := client.NewSession()
	if err != nil {
		return outage(ctx, e.address, err)
	}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	answer, err := command.Output("git-lfs-authenticate " + e.sshArgument() + " download")
	if _, refused := errors.AsType[*ssh.ExitError](err); refused {
		return fmt.Errorf("%s refused git-lfs-authenticate with %q: use the repository's HTTPS URL", e.address, quote(stderr.String()))
	}
	if err != nil {
		return outage(ctx, e.address, err)
	}
	if json.Unmarshal(answer, &s.lfsAction) != nil {
		return fmt.Errorf("%s did not answer git-lfs-authenticate with JSON: use the repository's HTTPS URL", e.address)
	}
	return nil
}
