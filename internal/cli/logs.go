package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs STACK [RUN]",
		Short: "Print Pulumi's output for a run",
		Long: `Print Pulumi's output for a run: by default the latest, not counting drift checks.
RUN is a run's name, or the number that it ends with. Once the pod has gone, this
prints the end of the output, which the run's ConfigMap keeps.`,
		Example: "  stackjob logs app -f\n  stackjob logs app 3",
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "wait for the pod, and print until the run ends")
	steps := cmd.Flags().Bool("steps", false, "also print a line for each step of a resource")
	cmd.RunE = a.onTarget(func(cmd *cobra.Command, t target, args []string) error {
		r, err := t.pickRun(cmd.Context(), args)
		if err != nil {
			return err
		}
		return printLog(cmd, t, r.Name, *follow, *steps)
	})
	return cmd
}

func printLog(cmd *cobra.Command, t target, name string, follow, steps bool) error {
	ctx, printed := cmd.Context(), false
	log := &podLog{target: t, run: name, each: func(text string) error {
		if _, isStep := protocol.ParseStep(text); isStep && !steps {
			return nil // a step line is for the wait command, and repeats what Pulumi has printed
		}
		printed = true
		_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
		return err
	}}
	var podErr error
	if follow {
		podErr = log.follow(ctx)
	} else {
		_, podErr = log.read(ctx, false)
	}
	if podErr == nil || printed {
		return podErr
	}

	r, err := t.findRun(ctx, name)
	switch {
	case err != nil:
		return err
	case r.Ended():
		cmd.PrintErrf("The pod's log is not available, so this is what the ConfigMap %s keeps.\n", name)
		_, err := fmt.Fprintln(cmd.OutOrStdout(), cmp.Or(r.Log(), r.Result.Message))
		return err
	case errors.Is(podErr, errNoLog):
		return fmt.Errorf("the pod of the run %s has not started: wait for it with -f, or see why with %s", name, t.suggest.command("status"))
	}
	return podErr
}

const maxLogLineBytes = 16 << 10

// errNoLog says that a run has no pod whose container has started.
var errNoLog = errors.New("the run's pod has no log")

// podLog passes on each line of a run's log once, however often it has to connect.
type podLog struct {
	target
	run  string
	each func(line string) error

	// latest is the kubelet's timestamp of the last line that was passed on.
	latest time.Time
	// existed says that the run has been seen, so that its absence is its end.
	existed bool
}

// follow waits for the pod and reads until its container ends.
func (l *podLog) follow(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, retryPause, true, func(ctx context.Context) (bool, error) {
		ended, err := l.read(ctx, true)
		if _, unwritable := errors.AsType[outputError](err); ended || unwritable || refused(err) {
			return true, err
		}
		return false, nil
	})
}

// outputError is a failure of podLog.each, which connecting again cannot mend.
type outputError struct{ error }

// read connects once. ended says that the log will not grow.
func (l *podLog) read(ctx context.Context, follow bool) (ended bool, err error) {
	// The result is read before the pod, so that "has a result and no pod" means that the pod has gone.
	r, err := l.findRun(ctx, l.run)
	if err != nil {
		return false, err
	}
	pod, err := l.pod(ctx, r)
	if err != nil {
		return false, err
	}
	l.existed = l.existed || r != nil
	container, ended := logOf(pod)
	if container == "" {
		return ended || r.Ended() || (l.existed && r == nil), errNoLog
	}
	stream, err := l.openLog(ctx, pod.Name, &corev1.PodLogOptions{Container: container, Follow: follow, Timestamps: true})
	if err != nil {
		return ended || r.Ended(), fmt.Errorf("reading the log of the pod %s: %w", l.key(pod.Name), err)
	}
	if err := errors.Join(l.scan(stream), stream.Close()); err != nil || ended || !follow {
		return ended, err
	}
	// The result tells whether the run has ended, since the pod's status lags seconds behind the end of its log.
	r, err = l.findRun(ctx, l.run)
	return r.Ended(), err
}

// pod returns the pod that claimed the run, or else the newest, or nil.
func (l *podLog) pod(ctx context.Context, r *view.Run) (*corev1.Pod, error) {
	var pods corev1.PodList
	if err := l.List(ctx, &pods, client.InNamespace(l.namespace), client.MatchingLabels{v1.LabelRun: l.run}); err != nil {
		return nil, fmt.Errorf("finding the pod of the run %s: %w", l.key(l.run), err)
	}
	if len(pods.Items) == 0 {
		return nil, nil
	}
	if i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return r != nil && pod.Name == r.Pod }); i >= 0 {
		return &pods.Items[i], nil
	}
	return new(slices.MaxFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })), nil
}

// logOf names the container to read: Pulumi's, or the fetch that kept it from starting.
func logOf(pod *corev1.Pod) (container string, ended bool) {
	if pod == nil {
		return "", false
	}
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		terminated := status.State.Terminated
		switch {
		case status.Name == v1.PulumiContainer && (status.State.Running != nil || terminated != nil):
			return status.Name, terminated != nil
		case status.Name == v1.FetchContainer && terminated != nil && terminated.ExitCode != 0:
			return status.Name, true
		}
	}
	return "", pod.Status.Phase == corev1.PodFailed
}

func (l *podLog) scan(stream io.Reader) error {
	reader, seen := bufio.NewReaderSize(stream, maxLogLineBytes), l.latest
	for {
		text, err := readLine(reader)
		switch atEnd := errors.Is(err, io.EOF); {
		case atEnd && text == "":
			return nil
		case err != nil && !atEnd:
			// Half a line from a broken connection comes again whole with the next.
			return fmt.Errorf("reading the log of the run %s: %w", l.key(l.run), err)
		}
		stamp, rest, _ := strings.Cut(text, " ")
		if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
			if !at.After(seen) {
				continue
			}
			l.latest, text = at, rest
		}
		if err := l.each(protocol.Plain(text)); err != nil {
			return outputError{err}
		}
	}
}

// readLine returns the next line, cut to the size of the reader's buffer.
func readLine(reader *bufio.Reader) (string, error) {
	start, err := reader.ReadSlice('\n')
	text := strings.TrimSuffix(string(start), "\n")
	if errors.Is(err, bufio.ErrBufferFull) {
		text += protocol.CutMark
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = reader.ReadSlice('\n')
	}
	return text, err
}
