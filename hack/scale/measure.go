package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

const (
	// restTime has a poll of each repository in it.
	restTime = time.Minute
	edits    = 7
	touched  = 500
)

func until(ctx context.Context, done func() bool) error {
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 30*time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
}

// round adds Stacks up to a total, and measures the operator with them all.
func (b *bench) round(ctx context.Context, from, to int) error {
	fmt.Printf("%d Stacks\n", to)
	b.operator.stop()
	b.operator.pace = time.Duration(to) * time.Second / 2000
	if err := b.seedStacks(ctx, from, to); err != nil {
		return err
	}
	began, runs := time.Now(), b.simulator.completed.Load()
	if err := b.operator.start(ctx); err != nil {
		return err
	}
	if err := b.finish(ctx, "first start, which writes each new status", began, to, runs); err != nil {
		return err
	}
	if err := b.restart(ctx, to); err != nil {
		return err
	}
	if err := b.rest(ctx); err != nil {
		return err
	}
	before, err := b.operator.counters(ctx)
	if err != nil {
		return err
	}
	if err := b.timeEdits(ctx, "from an edit to its Job"); err != nil {
		return err
	}
	after, err := b.operator.idle(ctx, 0)
	report("the operator's requests for a run", "%.1f writes, %.1f reads", (after.writes-before.writes)/edits, (after.reads-before.reads)/edits)
	return err
}

// finish waits until the operator is idle, and reports on what it has done since it had completed so many runs.
func (b *bench) finish(ctx context.Context, what string, began time.Time, passes int, runs int64) error {
	after, err := b.operator.idle(ctx, passes)
	if err != nil {
		return err
	}
	_, peak, err1 := b.operator.resident()
	cpu, err2 := b.operator.cpuTime()
	report(what, "%.0f s, %d runs", time.Since(began).Seconds(), b.simulator.completed.Load()-runs)
	report("  since the operator's start", "%.0f writes, %.0f reads, %.0f passes, %.1f s of a core, a peak of %.0f MiB",
		after.writes, after.reads, after.passes, cpu.Seconds(), peak)
	return errors.Join(err1, err2)
}

// restart edits some Stacks as soon as the operator begins to check them all.
func (b *bench) restart(ctx context.Context, stacks int) error {
	began, runs := time.Now(), b.simulator.completed.Load()
	if err := b.operator.start(ctx); err != nil {
		return err
	}
	full := time.Since(began)
	err := until(ctx, func() bool {
		now, err := b.operator.counters(ctx)
		return err == nil && now.passes > 0
	})
	if err != nil {
		return err
	}
	report("restart, until the cache is full", "%.0f s, and %.0f s to the first pass", full.Seconds(), time.Since(began).Seconds())
	if err := b.timeEdits(ctx, "from an edit to its Job, just after that"); err != nil {
		return err
	}
	now, err := b.operator.counters(ctx)
	report("Stacks still to be checked by then", "%.0f", now.pending)
	return errors.Join(err, b.finish(ctx, "restart, until every Stack is checked", began, stacks, runs))
}

func (b *bench) rest(ctx context.Context) error {
	before, err1 := b.operator.counters(ctx)
	cpuBefore, err2 := b.operator.cpuTime()
	time.Sleep(restTime)
	cpuAfter, err3 := b.operator.cpuTime()
	memory, _, err4 := b.operator.resident()
	after, err5 := b.operator.counters(ctx)
	heap, err6 := b.operator.liveHeap(ctx)
	report(fmt.Sprint("at rest for ", restTime), "%.0f writes, %.2f%% of a core; memory %.0f MiB, live heap %.0f MiB",
		after.writes-before.writes, 100*float64(cpuAfter-cpuBefore)/float64(restTime), memory, heap)
	return errors.Join(err1, err2, err3, err4, err5, err6)
}

func (b *bench) timeEdits(ctx context.Context, what string) error {
	var times []time.Duration
	for range edits {
		runs := b.simulator.completed.Load()
		took, err := b.edit(ctx)
		if err = errors.Join(err, until(ctx, func() bool { return err != nil || b.simulator.completed.Load() > runs })); err != nil {
			return err
		}
		times = append(times, took)
	}
	report(what, "median %d ms, longest %d ms", fixture.Median(times).Milliseconds(), slices.Max(times).Milliseconds())
	return nil
}

// edit changes a Stack, or every other time its Program, and returns how long the Job took to appear. That run also prunes one from a full history.
func (b *bench) edit(ctx context.Context) (time.Duration, error) {
	b.edited++
	stack := &v1.Stack{}
	if err := b.api.Get(ctx, stackKey(*small-b.edited), stack); err != nil {
		return 0, err
	}
	job, began := stack.RunName(stack.Status.Sequence+1), time.Now()
	var err error
	if b.edited%2 == 0 {
		err = b.api.Patch(ctx, stack, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"config":{"edited":true}}}`)))
	} else {
		err = b.editProgram(ctx, stack.Namespace, stack.Name)
	}
	if err != nil {
		return 0, err
	}
	created, err := b.simulator.awaitJob(ctx, job)
	return created.Sub(began), err
}

func (b *bench) editProgram(ctx context.Context, namespace, name string) error {
	return b.api.Patch(ctx, &v1.Program{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}},
		client.RawPatch(types.MergePatchType, []byte(`{"program":{"outputs":{"edited":true}}}`)))
}

// crowdedNamespace makes all Stacks of the first namespace due at once, and then edits one of another.
func (b *bench) crowdedNamespace(ctx context.Context) error {
	began, runs := time.Now(), b.simulator.completed.Load()
	if err := b.editProgram(ctx, stackKey(0).Namespace, sharedProgram); err != nil {
		return err
	}
	if _, err := b.operator.await(ctx, func(_, now counters) bool { return now.queued > 0 }); err != nil { // every slot is taken
		return err
	}
	took, err := b.edit(ctx)
	if err != nil {
		return err
	}
	report(fmt.Sprintf("an edit beside %d due Stacks, to its Job", crowd), "%d ms, with %d of them done", took.Milliseconds(), b.simulator.completed.Load()-runs)
	return errors.Join(until(ctx, func() bool { return b.simulator.completed.Load() > runs+crowd }), b.finish(ctx, "until all have run", began, 0, runs))
}

// commit touches most Stacks of the monorepo.
func (b *bench) commit(ctx context.Context) error {
	files := map[string]string{}
	for i := range touched {
		files[projectDir(*small+i)+"/index.ts"] = "changed"
	}
	began, runs := time.Now(), b.simulator.completed.Load()
	if _, err := b.git.Commit(ctx, repository(0), gittest.Change{Files: files}); err != nil {
		return err
	}
	if err := until(ctx, func() bool { return b.simulator.completed.Load() > runs }); err != nil {
		return err
	}
	report(fmt.Sprintf("a commit that touches %d of %d Stacks", touched, inMonorepo), "%.0f s to the first run's end, with the poll", time.Since(began).Seconds())
	began = time.Now()
	return errors.Join(until(ctx, func() bool { return b.simulator.completed.Load() >= runs+touched }), b.finish(ctx, "from then until all have run", began, 0, runs))
}

func (b *bench) unrelatedCost(ctx context.Context) error {
	fmt.Printf("%d Stacks, and %d unrelated Secrets, pods and Jobs each\n", *large, *unrelated)
	before, err := b.operator.liveHeap(ctx)
	if err != nil {
		return err
	}
	if err := b.seedUnrelated(ctx); err != nil {
		return err
	}
	if _, err := b.operator.idle(ctx, 0); err != nil {
		return err
	}
	after, err := b.operator.liveHeap(ctx)
	if err != nil {
		return err
	}
	_, peak, err := b.operator.resident()
	report("live heap", "%.0f MiB, up %.1f MiB; peak memory %.0f MiB", after, after-before, peak)
	if err != nil || *profile == "" {
		return err
	}
	heap, err := fetch(ctx, b.operator.profiles+"/debug/pprof/heap")
	return errors.Join(err, os.WriteFile(*profile, []byte(heap), 0o600))
}
