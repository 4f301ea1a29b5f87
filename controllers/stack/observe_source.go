package stack

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source"
	"github.com/stackjob/stackjob/internal/source/git"
)

// resolvedSource is a Stack's source, together with whatever the pass could find of the address and the credentials for fetching it.
type resolvedSource struct {
	spec source.Spec
	protocol.Source
	credentialProblem error
	// program is nil unless the source is a Program that can be deployed.
	program *source.Project
}

func (s *resolvedSource) artifactDigest() string {
	if s.Artifact == nil {
		return ""
	}
	return s.Artifact.Digest
}

// sourceFor returns the source as a run's pod should fetch it. A run with a target gets the revision that was last applied to the target's
// state. If that revision is unavailable, or the run does not need it, the run is told to use the retained files.
func (o *observation) sourceFor(run *v1.CurrentUpdate) protocol.Source {
	fetch := o.source.Source
	if fetch.Git != nil {
		pinned := *fetch.Git
		pinned.Commit, fetch.Git = run.Commit, &pinned
	}
	for _, state := range o.Stack.Status.States {
		needless := protocol.KindOf(run).Needs == protocol.NeedsOnlyState && state.ID != v1.AdoptedStateID
		anyRevision := fetch.Git != nil && git.IsCommit(run.Commit)
		if state.ID == run.StateID && (needless || !decide.HasSourceOf(state, o.Source, anyRevision)) {
			return protocol.Source{Gone: true}
		}
	}
	return fetch
}

func (r *Reconciler) observeSource(ctx context.Context, seen *observation, spec source.Spec) (err error) {
	seen.source.spec = spec
	seen.source.Dir, seen.source.Local = spec.Dir, spec.Local
	if spec.Git == nil || seen.Stack.Deleting() {
		r.poller.Forget(seen.key())
	}
	switch {
	case spec.Git != nil:
		r.observeGit(seen, spec.Git)
	case spec.Flux != nil:
		return r.tolerateIfDeleted(seen, r.observeFlux(ctx, seen, spec.Flux))
	case spec.Program != "":
		return r.tolerateIfDeleted(seen, r.observeProgram(ctx, seen, spec.Program))
	case spec.Artifact != nil:
		seen.source.Artifact = &protocol.Artifact{URL: spec.Artifact.URL, Digest: spec.Artifact.Digest, MaxBytes: r.MaxArtifactBytes}
	case spec.Stub != nil:
		seen.source.Project, err = source.RenderStub(*spec.Stub)
	}
	return err
}

// tolerateIfDeleted handles an error from reading a Flux source or a Program. A destroy can do without its source. So if the Stack is
// deleted and the error persists, the pass goes on, and treats the source as unavailable.
func (r *Reconciler) tolerateIfDeleted(seen *observation, err error) error {
	if !seen.Stack.Deleting() {
		return err
	}
	seen.notes.track(readingSource, err, r.clock.Now())
	if err == nil || !seen.notes.lasts(readingSource) {
		return err
	}
	seen.Source.Availability = decide.SourceFailed
	seen.Source.Message = "The source cannot be read: " + seen.notes.message(readingSource)
	return nil
}

func (r *Reconciler) observeProgram(ctx context.Context, seen *observation, name string) error {
	seen.watch.add(kube.Program.GroupKind(), name)
	program, err := kube.FindProgram(ctx, r.api, seen.named(name))
	if err != nil {
		return err
	}
	if program == nil {
		seen.Source.Availability = decide.SourceFailed
		seen.Source.Message = fmt.Sprintf("The Program %q does not exist in this namespace.", name)
		seen.Source.Gone = true
		return nil
	}
	seen.Source.Revision = strconv.FormatInt(program.Generation, 10)
	project, err := source.Render(program)
	if err != nil {
		seen.Source.Availability, seen.Source.Message = decide.SourceFailed, err.Error()
		return nil //nolint:nilerr // the Stack reports it
	}
	seen.source.program, seen.source.Project = &project, project.File
	return nil
}

// observeWorkingTree reads the files that `stackjob preview --dir` has sent. The Stack owns their Secret, so the Secret is
// created after the Stack, and may not be there yet.
func (r *Reconciler) observeWorkingTree(ctx context.Context, seen *observation, secretName string) error {
	if secretName == "" {
		return nil
	}
	seen.watch.add(kube.Secret.GroupKind(), secretName)
	var secret corev1.Secret
	if _, err := kube.Find(ctx, r.api, seen.named(secretName), &secret); err != nil {
		return err
	}
	seen.source.WorkingTree = secret.Data[v1.WorkingTreeKey]
	if len(seen.source.WorkingTree) == 0 {
		seen.Source.Availability = decide.SourceAwaited
		seen.Source.Message = fmt.Sprintf("Waiting for the files in the Secret %s.", secretName)
	}
	return nil
}

// wantsLookup reports whether the git ref has to be looked up afresh before anything runs. That is so after a change to the spec or the
// request annotation, and once for each StackOperation. Someone who pushes a commit and then asks for a run expects that commit to be used.
func wantsLookup(seen *observation) bool {
	before := seen.notes.lookedUpFor
	seen.notes.lookedUpFor = sets.New[types.UID]()
	for _, stackOp := range seen.StackOperations {
		seen.notes.lookedUpFor.Insert(stackOp.UID)
	}
	return seen.Stack.Unobserved() || !before.IsSuperset(seen.notes.lookedUpFor)
}

// keepLookupDue is for a pass that fails just after a change to the spec or the request annotation. It makes the poller forget the Stack,
// so that the next pass gets a fresh lookup even if the status has caught up by then. It also prevents a loop, in which each lookup's
// answer wakes a failing pass that asks for another lookup.
func (r *Reconciler) keepLookupDue(stack *v1.Stack) {
	if stack.Unobserved() {
		r.poller.Forget(client.ObjectKeyFromObject(stack))
	}
}
