package main

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/e2e/harness"
)

// desk is a running pod in which Pulumi is run by hand. Its checkout is on the namespace's claim.
type desk struct {
	*bench
	subject *subject
	pod     string
	// written has the files as they are in the checkout.
	written map[string]string
}

func (b *bench) openDesk(ctx context.Context, subject *subject) (*desk, error) {
	d := &desk{bench: b, subject: subject, pod: "desk-" + subject.name, written: map[string]string{}}
	var env []corev1.EnvVar
	for name, text := range subject.env {
		env = append(env, corev1.EnvVar{Name: name, Value: text})
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: d.pod}, Spec: b.barePod("sleep 3600", env...)}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(0))
	if err := b.Client.Create(ctx, pod); err != nil {
		return nil, err
	}
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		err := b.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		return pod.Status.Phase == corev1.PodRunning, err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the pod %s to run: %w", d.pod, err)
	}
	return d, nil
}

// run brings the checkout up to date, runs a script in the project, and returns the time that the script took there.
func (d *desk) run(ctx context.Context, script string) (time.Duration, error) {
	for name, text := range d.subject.files {
		if d.written[name] == text {
			continue
		}
		if err := d.State.Write(ctx, path.Join(d.pod, name), []byte(text)); err != nil {
			return 0, err
		}
		d.written[name] = text
	}
	const timed = `cd "$0" && time -f %e -o /tmp/seconds sh -c "$1" >&2 && cat /tmp/seconds`
	out, err := d.Kubectl(ctx, "exec", d.pod, "--", "sh", "-c", timed, path.Join(harness.StateDir, d.pod, d.subject.dir), script)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(strings.TrimSpace(out) + "s")
}
