package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// MaxLogLineBytes is the length at which a line of a log is cut.
const MaxLogLineBytes = 16 << 10

// ErrNoLog says that a run has no pod whose container has started.
var ErrNoLog = errors.New("the run's pod has no log")

// podLog reads the log of a run's pod. It calls onLine only once for each line, even if it has to connect several times.
type podLog struct {
	stack  StackReader
	run    string
	onLine func(line string) error

	// lastTimestamp is the kubelet's timestamp of the last line that was passed on.
	lastTimestamp time.Time
	// sawLogbook says that an earlier read has found the run's logbook. If it is missing later, the run is over and no pod will come.
	sawLogbook bool
}

// consumerError wraps an error of podLog.onLine, such as a closed pipe. It is not retried, since connecting again would not help.
type consumerError struct{ error }

// follow waits for the pod, and reads until its container ends.
func (l *podLog) follow(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, RetryPause, true, func(ctx context.Context) (bool, error) {
		ended, err := l.read(ctx, true)
		_, consumerFailed := errors.AsType[consumerError](err)
		if ended || consumerFailed || IsDenied(err) {
			return true, err
		}
		return false, nil
	})
}

// read connects to the log once. It reports whether the log has ended, which means that it will not grow any more.
func (l *podLog) read(ctx context.Context, follow bool) (ended bool, err error) {
	// The logbook is read before the pod is looked for. If the run already had a result and no pod is found, the pod must have gone.
	// In the other order, it might just not have been created yet.
	run, err := l.stack.Run(ctx, l.run)
	if err != nil {
		return false, err
	}
	pod, err := l.findPod(ctx, run)
	if err != nil {
		return false, err
	}
	logbookIsGone := run == nil && l.sawLogbook
	if run != nil {
		l.sawLogbook = true
	}
	container, ended := containerToRead(pod)
	if container == "" {
		return ended || run.Ended() || logbookIsGone, ErrNoLog
	}

	podKey := l.stack.key(pod.Name)
	stream, err := l.stack.Client.OpenLog(ctx, podKey, &corev1.PodLogOptions{Container: container, Follow: follow, Timestamps: true})
	if err != nil {
		return ended || run.Ended(), fmt.Errorf("reading the log of the pod %s: %w", podKey, err)
	}
	scanErr := l.scan(stream)
	err = errors.Join(scanErr, stream.Close())
	if err != nil || ended || !follow {
		return ended, err
	}
	// The pod's status lags seconds behind the end of its log, so the logbook is asked whether the run has ended.
	run, err = l.stack.Run(ctx, l.run)
	return run.Ended(), err
}

// findPod returns the pod that has claimed the run, or else the run's newest pod. It returns nil if the run has no pod.
func (l *podLog) findPod(ctx context.Context, run *view.Run) (*corev1.Pod, error) {
	var pods corev1.PodList
	err := l.stack.Client.List(ctx, &pods, client.InNamespace(l.stack.Namespace), client.MatchingLabels{v1.LabelRun: l.run})
	if err != nil {
		return nil, fmt.Errorf("finding the pod of the run %s: %w", l.stack.key(l.run), err)
	}
	if len(pods.Items) == 0 {
		return nil, nil
	}
	for i, pod := range pods.Items {
		if run != nil && pod.Name == run.Pod {
			return &pods.Items[i], nil
		}
	}
	newest := slices.MaxFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return &newest, nil
}

// containerToRead names Pulumi's container once it has started, or the container that fetches the source if the fetch has failed.
// Otherwise the name is empty. It also reports whether that container, or the whole pod, has ended.
func containerToRead(pod *corev1.Pod) (name string, ended bool) {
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

// scan passes on the lines of one connection. Each connection begins at the start of the log, so it skips the lines that an
// earlier connection has delivered.
func (l *podLog) scan(stream io.Reader) error {
	reader := bufio.NewReaderSize(stream, MaxLogLineBytes)
	deliveredUpTo := l.lastTimestamp
	for {
		line, err := readLine(reader)
		atEnd := errors.Is(err, io.EOF)
		if atEnd && line == "" {
			return nil
		}
		if err != nil && !atEnd {
			// If the connection broke in the middle of a line, that part is dropped. The next connection brings the whole line.
			return fmt.Errorf("reading the log of the run %s: %w", l.stack.key(l.run), err)
		}
		prefix, rest, _ := strings.Cut(line, " ")
		if timestamp, err := time.Parse(time.RFC3339Nano, prefix); err == nil {
			if !timestamp.After(deliveredUpTo) {
				continue
			}
			l.lastTimestamp = timestamp
			line = rest
		}
		if err := l.onLine(protocol.Plain(line)); err != nil {
			return consumerError{err}
		}
	}
}

// readLine returns the next line. It cuts a line that is longer than the reader's buffer, and discards the rest of that line.
func readLine(reader *bufio.Reader) (string, error) {
	start, err := reader.ReadSlice('\n')
	line := strings.TrimSuffix(string(start), "\n")
	if errors.Is(err, bufio.ErrBufferFull) {
		line += protocol.CutMark
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = reader.ReadSlice('\n')
	}
	return line, err
}
