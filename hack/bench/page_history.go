package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/internal/view"
)

// longHistory times a Stack's screen and its polls, with one small run and with 100 large ones. It needs the Stacks whose plans were timed.
func (b *bench) longHistory(ctx context.Context, tab context.Context, address string) error {
	const runs = 100
	copies, err := b.copyFirstRun(ctx, "plan1", runs-1)
	if err != nil {
		return err
	}
	for _, screen := range []struct {
		what, stack string
		rows        int
	}{{"a Stack with 1 run", "plan0", 1}, {"a Stack with 100 large runs", "plan1", runs}} {
		url := address + view.Path(b.Name, screen.stack, "")[1:]
		shown := fmt.Sprintf(`document.querySelectorAll("#history tbody tr").length == %d`, screen.rows)
		if err := timeScreen(tab, screen.what, url, shown); err != nil {
			return err
		}
		if err := timePolls(ctx, screen.what, url); err != nil {
			return err
		}
	}
	for _, logbook := range copies {
		if err := b.Client.Delete(ctx, logbook); err != nil {
			return err
		}
	}
	return nil
}

// copyFirstRun makes copies of a Stack's first logbook. The page takes them for runs, and the operator leaves them alone.
func (b *bench) copyFirstRun(ctx context.Context, name string, count int) (copies []*corev1.ConfigMap, err error) {
	var stack v1.Stack
	if err := b.Client.Get(ctx, client.ObjectKey{Namespace: b.Name, Name: name}, &stack); err != nil {
		return nil, err
	}
	var first corev1.ConfigMap
	if err := b.Client.Get(ctx, client.ObjectKey{Namespace: b.Name, Name: stack.RunName(1)}, &first); err != nil {
		return nil, err
	}
	for i := range int64(count) {
		logbook := first.DeepCopy()
		logbook.ObjectMeta = metav1.ObjectMeta{Namespace: b.Name, Name: stack.RunName(i + 2), Labels: logbook.Labels}
		if err := b.Client.Create(ctx, logbook); err != nil {
			return nil, err
		}
		copies = append(copies, logbook)
	}
	return copies, nil
}

// timePolls fetches a screen as an open tab does, and prints how long the page's server takes.
func timePolls(ctx context.Context, what, url string) error {
	const polls, pause = 10, 2 * time.Second
	var times []time.Duration
	for range polls {
		time.Sleep(pause)
		began := time.Now()
		if err := pollScreen(ctx, url); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
		times = append(times, time.Since(began))
	}
	fmt.Printf("%-36s a poll takes %v (the longest %v)\n",
		what, fixture.Median(times).Round(time.Millisecond), slices.Max(times).Round(time.Millisecond))
	return nil
}

func pollScreen(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Stackjob-Live", "yes")
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return errors.New("the page answers " + answer.Status)
	}
	_, err = io.Copy(io.Discard, answer.Body)
	return err
}
