package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/source"
)

const (
	// fetchTimeout ends a fetch from a server that accepts the connection and then says nothing.
	fetchTimeout = 20 * time.Minute
	// optionalFetchTimeout replaces fetchTimeout in a run that can do without the source, such as the destroy of a deleted Stack.
	optionalFetchTimeout = 2 * time.Minute
	// sourceGoneFile is written by the fetch container to tell the main container that the run has to do without its source.
	// If a later fetch might succeed, the file contains this fetch's error. Otherwise it is empty.
	sourceGoneFile = protocol.PrivateDir + "/source-gone"
)

// fetch is the command of the init container. It fetches the source, and copies this binary to the shared volume,
// so that the user's image needs neither stackjob nor a shell.
func fetch(ctx context.Context) error {
	p, err := openPod()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()

	record := runRecord{start: metav1.Now()}
	err = fillShareVolume(ctx, p)
	if err == nil {
		return nil
	}
	// The main container never starts after a failure here, so this container has to report the failure.
	if ctx.Err() != nil {
		record.failure = failure.New(v1.ReasonReplaced, "The pod was stopped while it fetched the source.")
	} else {
		record.failure = asFailure(err, v1.ReasonWorkspaceFailed)
	}
	return newReporter(ctx, p, nil).conclude(ctx, record)
}

func fillShareVolume(ctx context.Context, p *pod) error {
	if err := copyOwnBinary(); err != nil {
		return fmt.Errorf("the volume %s cannot be written, and a claim may need the pod's securityContext.fsGroup: %w",
			v1.ShareVolume, err)
	}
	// With a read-only root file system, the shared volume is the only place where the fetch can write temporary files.
	if err := os.Setenv("TMPDIR", protocol.PrivateDir); err != nil {
		return err
	}
	if err := removeEarlierRuns(p.request.Run, p.root, p.log); err != nil {
		return err
	}
	return fetchSource(ctx, p)
}

func copyOwnBinary() error {
	if err := makeSharedDir(protocol.PrivateDir); err != nil {
		return err
	}
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	info, err := self.Stat()
	if err != nil {
		return err
	}
	// Mapping the binary into memory and writing it at once takes half the time of io.Copy, and every run waits for this copy.
	binary, err := syscall.Mmap(int(self.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(protocol.Binary, binary, 0o755), syscall.Munmap(binary))
}

// makeSharedDir makes a directory that anyone can write, since the pod's other containers may run as other users.
func makeSharedDir(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return os.Chmod(dir, 0o777) // MkdirAll applies the umask, which clears some of these bits.
}

func fetchSource(ctx context.Context, p *pod) error {
	packed, err := os.ReadFile(filepath.Join(protocol.RequestDir, protocol.SourceKey))
	if err != nil {
		return err
	}
	from, err := protocol.Unpack[protocol.Source](packed)
	if err != nil {
		return fmt.Errorf("the source's description cannot be read: %w", err)
	}
	p.secrets.Add(from.Credentials()...)

	if !p.request.NeedsSource() {
		return fetchOptionalSource(ctx, p, from)
	}
	if err := fetchWithin(ctx, fetchTimeout, from); err != nil {
		return fetchFailure(err)
	}
	return nil
}

// fetchOptionalSource fetches the source for a run with a target.
// Such a run falls back on the retained files if the source cannot be fetched.
func fetchOptionalSource(ctx context.Context, p *pod, from *protocol.Source) error {
	err := fetchWithin(ctx, optionalFetchTimeout, from)
	switch {
	case err != nil && ctx.Err() != nil:
		return fetchFailure(err)
	case err == nil && !from.Gone:
		return nil
	}

	temporaryError := ""
	if err != nil {
		p.log.Say("the source cannot be had, and the run goes without it: %v", err)
		if !source.Permanent(err) {
			temporaryError = p.secrets.String(err.Error())
		}
	}
	return writeWorkspaceWithoutSource(p.request.Target, temporaryError)
}

func fetchWithin(ctx context.Context, timeout time.Duration, from *protocol.Source) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return source.Fetch(ctx, from, protocol.SourceDir, protocol.WorkspaceDir)
}

func fetchFailure(err error) error {
	return &failure.Error{Reason: source.Reason(err), Message: "The source cannot be fetched: " + err.Error(), Final: source.Permanent(err)}
}

// writeWorkspaceWithoutSource puts a project file where the source would be, because the user's init containers may expect one.
// It also writes sourceGoneFile.
func writeWorkspaceWithoutSource(requested *protocol.Target, temporaryError string) error {
	target, err := readTarget(requested)
	if err != nil {
		return err
	}
	content, err := target.projectFileContent()
	if err != nil {
		return err
	}
	if err := makeSharedDir(protocol.WorkspaceDir); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(protocol.WorkspaceDir, projectFile), content, 0o644); err != nil {
		return err
	}
	return os.WriteFile(sourceGoneFile, []byte(temporaryError), 0o644)
}
