package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/browser"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/workspace"
	"github.com/stackjob/stackjob/internal/view"
)

// The fleet includes the Stacks whose plans are timed.
const plans, fleetSize = 3, 5000

// page times each screen in Chromium, small and large.
func (b *bench) page(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "stackjob-page")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "stackjob")
	if _, err := workspace.Output(exec.CommandContext(ctx, "go", "build", "-C", b.Cluster.Workspace().Repo, "-o", binary, ".")); err != nil {
		return err
	}
	address, err := browser.Serve(ctx, binary, "--kubeconfig", b.Cluster.Kubeconfig())
	if err != nil {
		return err
	}
	tab, closeIt := browser.Open(ctx)
	defer closeIt()

	const ended = `document.querySelector(".log").lastChild?.textContent.includes("stackjob: preview succeeded")`
	for i, run := range []struct{ what, program, shown string }{
		{"a plan of 1 resource, and its log", manyItems(1), ended},
		{"a plan of 2,000 resources", manyItems(2000), `document.querySelectorAll(".changes li").length >= 2000`},
		{"a log of 10 MB", printing(10_000_000), ended + ` && [...document.querySelector(".log").children].reduce((n, e) => n + e.firstChild.length, 0) > 9e6`},
	} {
		stack := fixture.Stack(b.Namespace, fmt.Sprint("plan", i), b.image)
		stack.Spec.Approval = v1.ApprovalManual
		if err := errors.Join(b.Client.Create(ctx, fixture.Program(stack.Name, run.program)), b.Client.Create(ctx, stack)); err != nil {
			return err
		}
		_, err := b.timeline.await(ctx, stack.RunName(1), jobEnded)
		if err := cmp.Or(err, timeScreen(tab, run.what, address+view.Path(b.Name, stack.Name, stack.RunName(1))[1:], run.shown)); err != nil {
			return err
		}
	}
	if err := b.longHistory(ctx, tab, address); err != nil {
		return err
	}
	for _, size := range [][2]int{{plans, 100}, {100, fleetSize}} {
		err := b.addStacks(ctx, size[0], size[1])
		if err := cmp.Or(err, timeScreen(tab, fmt.Sprintf("%d Stacks", size[1]), address+"?namespace="+b.Name,
			fmt.Sprintf(`document.querySelector("#all .count")?.textContent == %d`, size[1]))); err != nil {
			return err
		}
	}
	return b.removeStacks(ctx)
}

// eachStack is for Stacks that lack their Program, so that each needs attention and has its message.
func (b *bench) eachStack(from, to int, do func(*v1.Stack) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for i := from; i < to; i++ {
		group.Go(func() error { return do(fixture.Stack(b.Namespace, fmt.Sprint("service-", i), b.image)) })
	}
	return group.Wait()
}

// removeStacks is needed because they are too many for one request, or for the removal of the namespace.
func (b *bench) removeStacks(ctx context.Context) error {
	return b.eachStack(plans, fleetSize, func(stack *v1.Stack) error {
		if err := b.Client.Delete(ctx, stack); err != nil {
			return err
		}
		return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, false, func(ctx context.Context) (bool, error) {
			err := b.Client.Get(ctx, client.ObjectKeyFromObject(stack), stack)
			return err != nil, client.IgnoreNotFound(err)
		})
	})
}

func (b *bench) addStacks(ctx context.Context, from, to int) error {
	err := b.eachStack(from, to, func(stack *v1.Stack) error { return b.Client.Create(ctx, stack) })
	// The operator writes to each of them twice, which must be over before anything is timed.
	seen := "none"
	return cmp.Or(err, wait.PollUntilContextCancel(ctx, 5*time.Second, false, func(ctx context.Context) (bool, error) {
		former, err := seen, error(nil)
		seen, err = b.Kubectl(ctx, "get", "stacks", "-o", "jsonpath={..resourceVersion}")
		return seen == former, err
	}))
}

// timeScreen prints how long a screen takes until it shows what it is for, and the longest that it then keeps input waiting.
func timeScreen(tab context.Context, what, address, shown string) error {
	var loads, stalls []time.Duration
	for range samples + 1 {
		began := time.Now()
		err := chromedp.Do(tab, chromedp.Navigate(address))
		_, pollErr := chromedp.Run(tab, chromedp.Poll[bool](shown, chromedp.WithPollingTimeout(time.Minute)))
		loads = append(loads, time.Since(began))
		longest, stallErr := chromedp.Run(tab, chromedp.Evaluate[float64](`new Promise((done) => {
			let last = performance.now(), longest = 0;
			setInterval(() => { longest = Math.max(longest, performance.now() - last); last = performance.now(); scrollBy(0, 200); document.querySelector(".log")?.scrollBy(0, -2000); }, 10);
			setTimeout(() => done(longest), 3000);
		})`, chromedp.EvalAwaitPromise))
		if err := cmp.Or(err, pollErr, stallErr); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
		stalls = append(stalls, time.Duration(longest)*time.Millisecond)
	}
	fmt.Printf("%-36s shown in %.2f s (%.2f s the first time); longest pause while scrolling %v\n",
		what, fixture.Median(loads[1:]).Seconds(), loads[0].Seconds(), fixture.Median(stalls[1:]))
	return nil
}
