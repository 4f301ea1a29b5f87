package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/internal/preview"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

// runKind is a kind of run, and the command that does the same by hand.
type runKind struct {
	name, byHand string
	// onNewCommit says that the program's source changes first.
	onNewCommit bool
	// trigger starts the run, and returns its name.
	trigger func(*trial, context.Context) (string, error)
}

// runKinds are the life of one Stack.
var runKinds = []runKind{
	{"plan", "pulumi preview", true, (*trial).plan},
	{"update", "pulumi up --yes --skip-preview", true, (*trial).update},
	{"preview", "pulumi preview", true, (*trial).preview},
	{"drift check", "pulumi refresh --preview-only", false, (*trial).checkDrift},
	{"destroy", "pulumi destroy --yes --skip-preview", false, (*trial).destroy},
}

// trial is a program in its repository, the Stack that deploys it, and the desk at which it is deployed by hand.
type trial struct {
	*bench
	subject      *subject
	desk         *desk
	repo, commit string
	commits      int
	stack        *v1.Stack
}

// timeKinds returns the times of a first plan, on an empty cache, and then those of each kind of run by its name.
func (b *bench) timeKinds(ctx context.Context, subject *subject) (cold timing, timings map[string][]timing, err error) {
	t := &trial{bench: b, subject: subject, repo: b.Name + "/" + subject.name}
	if b.image, err = b.Cluster.Image(ctx, subject.image); err != nil {
		return cold, nil, err
	}
	if err := b.Testbed.Git().CreateRepo(ctx, t.repo, gittest.RepoOptions{}); err != nil {
		return cold, nil, err
	}
	if t.desk, err = b.openDesk(ctx, subject); err != nil {
		return cold, nil, err
	}
	first := runKind{"", "pulumi stack init desk && pulumi install && pulumi preview", true, (*trial).plan}
	if cold, err = t.time(ctx, first); err != nil {
		return cold, nil, err
	}
	if err := b.Client.Delete(ctx, t.stack); err != nil {
		return cold, nil, err
	}

	timings = map[string][]timing{}
	for round := range rounds {
		for _, kind := range runKinds {
			// The kubelet looks at its containers once a second, and each sample would otherwise begin at the same point of that second.
			time.Sleep(time.Duration(round) * time.Second / rounds)
			taken, err := t.time(ctx, kind)
			if err != nil {
				return cold, nil, fmt.Errorf("%s: %w", kind.name, err)
			}
			timings[kind.name] = append(timings[kind.name], taken)
		}
	}
	return cold, timings, nil
}

// time runs the command by hand, and then the run. The run's clock starts before its trigger, and stops when its result is there.
func (t *trial) time(ctx context.Context, kind runKind) (taken timing, err error) {
	if kind.onNewCommit {
		t.commits++
		t.subject.setText(strconv.Itoa(t.commits))
		if t.commit, err = t.Testbed.Git().Commit(ctx, t.repo, gittest.Change{Files: t.subject.files}); err != nil {
			return taken, err
		}
	}
	if taken.byHand, err = t.desk.run(ctx, kind.byHand); err != nil {
		return taken, err
	}
	run, err := t.measure(ctx, func(ctx context.Context, _ string, _ int) (string, milestone, error) {
		job, err := kind.trigger(t, ctx)
		return job, reported, err
	}, 0, t.subject.name)
	if err != nil {
		return taken, err
	}
	result, err := t.result(ctx, run.job)
	if err != nil {
		return taken, err
	}
	taken.ours, taken.install = run.ended.Sub(run.began), time.Duration(result.Phases["install"]*float64(time.Second))
	return taken, nil
}

func (t *trial) plan(ctx context.Context) (string, error) {
	t.stack = fixture.Stack(t.Namespace, fmt.Sprint(t.subject.name, "-", t.commits), t.image)
	spec := &t.stack.Spec
	spec.ProgramRef, spec.Approval, spec.DriftCheckInterval = nil, v1.ApprovalManual, "1000h"
	spec.Cache = &v1.Cache{ClaimName: harness.StateClaim}
	spec.GitSource = v1.GitSource{ProjectRepo: t.Testbed.Git().HTTPURL(t.repo), Commit: t.commit, RepoDir: t.subject.dir}
	// The suite's images set this, and Pulumi's own do not. It would make a destroy and a drift check install.
	spec.EnvRefs["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = fixture.Literal("false")
	for name, text := range t.subject.env {
		spec.EnvRefs[name] = fixture.Literal(text)
	}
	err := t.Client.Create(ctx, t.stack)
	return t.stack.RunName(1), err
}

func (t *trial) update(ctx context.Context) (string, error) {
	return t.stack.RunName(2), t.Client.Patch(ctx, t.stack, mergePatch(`{"spec":{"approval":null,"commit":%q}}`, t.commit))
}

// preview creates the Stack that previews a ref, whose pod is like that of a pull request's preview.
func (t *trial) preview(ctx context.Context) (string, error) {
	stack := preview.Personal(t.stack, t.stack.Name+"-preview", preview.Source{Ref: t.commit})
	err := t.Client.Create(ctx, stack)
	return stack.RunName(1), err
}

// checkDrift makes a check due. A change of the status alone does not wake the operator.
func (t *trial) checkDrift(ctx context.Context) (string, error) {
	if err := t.Client.Status().Patch(ctx, t.stack, mergePatch(`{"status":{"nextDriftCheck":"2001-01-01T00:00:00Z"}}`)); err != nil {
		return "", err
	}
	return t.stack.RunName(3), t.Client.Patch(ctx, t.stack, mergePatch(`{"metadata":{"annotations":{"stackjob.io/poke":"now"}}}`))
}

func (t *trial) destroy(ctx context.Context) (string, error) {
	return t.stack.RunName(4), t.Client.Delete(ctx, t.stack)
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}
