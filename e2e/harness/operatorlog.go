package harness

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// LogLine is a line of the operator's log.
type LogLine struct {
	Time      time.Time
	Pod       string
	Text      string
	Namespace string
	Error     bool
}

func (l LogLine) String() string { return l.Pod + ": " + l.Text }

// rawError matches the errors that bypass the logger: the Go runtime's and klog's.
var rawError = regexp.MustCompile(`^(panic: |fatal error: |[EF]\d{4} )`)

func parseLogLine(pod, stamped string) (LogLine, bool) {
	stamp, text, _ := strings.Cut(strings.TrimSuffix(stamped, "\n"), " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil {
		// The kubelet writes its own complaints into the stream, without a time.
		return LogLine{}, false
	}
	line := LogLine{Time: at, Pod: pod, Text: text}
	var fields struct{ Level, Namespace string }
	if json.Unmarshal([]byte(text), &fields) != nil {
		line.Error = rawError.MatchString(text)
		return line, true
	}
	line.Namespace = fields.Namespace
	line.Error = slices.Contains([]string{"error", "dpanic", "panic", "fatal"}, strings.ToLower(fields.Level))
	return line, true
}

// OperatorLog collects the log of every operator container as it is written, because a pod takes its log with it.
// A nil OperatorLog is an empty one.
type OperatorLog struct {
	clientset kubernetes.Interface
	namespace string
	since     time.Time
	stop      context.CancelFunc
	followers sync.WaitGroup

	mu sync.Mutex
	// lines is a set, since a stream that is opened again repeats itself.
	lines map[LogLine]struct{}
	// following has the IDs of the containers that are being read, or were read to their end.
	following map[string]bool
}

// FollowLog collects what the OperatorContainer of each pod in the namespace logs after since, until Stop.
func FollowLog(ctx context.Context, clientset kubernetes.Interface, namespace string, since time.Time) *OperatorLog {
	ctx, stop := context.WithCancel(ctx)
	l := &OperatorLog{
		clientset: clientset, namespace: namespace, since: since, stop: stop,
		lines: map[LogLine]struct{}{}, following: map[string]bool{},
	}
	l.followers.Go(func() { wait.UntilWithContext(ctx, l.watchPods, time.Second) })
	return l
}

// Stop ends the collecting.
func (l *OperatorLog) Stop() {
	if l != nil {
		l.stop()
		l.followers.Wait()
	}
}

// watchPods returns when the watch fails or ends. The next one starts with all pods again.
func (l *OperatorLog) watchPods(ctx context.Context) {
	watch, err := l.clientset.CoreV1().Pods(l.namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: AnyVersion})
	if err != nil {
		return
	}
	defer watch.Stop()
	for event := range watch.ResultChan() {
		if pod, ok := event.Object.(*corev1.Pod); ok {
			for _, source := range logSources(pod) {
				l.follow(ctx, source)
			}
		}
	}
}

// logSource is one run of a container.
type logSource struct {
	pod, containerID string
	previous         bool
}

func logSources(pod *corev1.Pod) []logSource {
	var sources []logSource
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name != OperatorContainer {
			continue
		}
		if last := status.LastTerminationState.Terminated; last != nil {
			sources = append(sources, logSource{pod: pod.Name, containerID: last.ContainerID, previous: true})
		}
		if status.State.Waiting == nil && status.ContainerID != "" {
			sources = append(sources, logSource{pod: pod.Name, containerID: status.ContainerID})
		}
	}
	return sources
}

func (l *OperatorLog) follow(ctx context.Context, source logSource) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.following[source.containerID] {
		return
	}
	l.following[source.containerID] = true
	l.followers.Go(func() {
		if l.read(ctx, source, l.since, true) != nil {
			// The pod's next change opens the stream again, and until then Lines reads what it missed.
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.following, source.containerID)
		}
	})
}

func (l *OperatorLog) read(ctx context.Context, source logSource, since time.Time, follow bool) error {
	stream, err := l.clientset.CoreV1().Pods(l.namespace).GetLogs(source.pod, &corev1.PodLogOptions{
		Container: OperatorContainer, Previous: source.previous, Follow: follow,
		Timestamps: true, SinceTime: &metav1.Time{Time: since},
	}).Stream(ctx)
	if err != nil {
		return err
	}
	for reader := bufio.NewReader(stream); ; {
		text, err := reader.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return stream.Close()
		} else if err != nil {
			return errors.Join(err, stream.Close())
		}
		if line, ok := parseLogLine(source.pod, text); ok {
			l.mu.Lock()
			l.lines[line] = struct{}{}
			l.mu.Unlock()
		}
	}
}

// catchUp reads the logs directly, since the streams lag behind.
func (l *OperatorLog) catchUp(ctx context.Context, since time.Time) error {
	pods, err := l.clientset.CoreV1().Pods(l.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		for _, source := range logSources(&pod) {
			// What is going or gone may have no log any more, and then its stream has had it all.
			if err := l.read(ctx, source, since, false); err != nil && pod.DeletionTimestamp == nil && !source.previous {
				return err
			}
		}
	}
	return nil
}

// Lines returns, oldest first, all that was logged from since until now and that keep accepts.
func (l *OperatorLog) Lines(ctx context.Context, since time.Time, keep func(LogLine) bool) ([]LogLine, error) {
	if l == nil {
		return nil, nil
	}
	if err := eventually(ctx, 30*time.Second, func(ctx context.Context) error { return l.catchUp(ctx, since) }); err != nil {
		return nil, fmt.Errorf("reading the operator's log: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var lines []LogLine
	for line := range l.lines {
		if !line.Time.Before(since) && keep(line) {
			lines = append(lines, line)
		}
	}
	slices.SortFunc(lines, func(a, b LogLine) int { return a.Time.Compare(b.Time) })
	return lines, nil
}
