// Package runlog writes the log of a run's container, and keeps the end of that log for the run's ConfigMap.
package runlog

import (
	"fmt"
	"io"
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
)

// maxKeptBytes is how much of the run's ConfigMap the log may take.
const maxKeptBytes = 256 << 10

// Log is the log of one container. It is safe for concurrent use.
type Log struct {
	stdout  io.Writer
	tail    *Tail
	secrets *mask.Set
}

// New returns a log that prints to stdout.
func New(stdout io.Writer, secrets *mask.Set) *Log {
	return &Log{stdout: stdout, tail: NewTail(maxKeptBytes), secrets: secrets}
}

// Say adds a message from the runner to the log, with secrets masked.
func (l *Log) Say(format string, args ...any) {
	line := "stackjob: " + fmt.Sprintf(format, args...) + "\n"
	_, _ = io.WriteString(l, l.secrets.String(line)) // A log that cannot be written must not fail a run.
}

// Write adds text without Pulumi's tags for colours. The caller must have masked the secrets in it.
func (l *Log) Write(text []byte) (int, error) {
	_, err := io.WriteString(io.MultiWriter(l.tail, l.stdout), protocol.WithoutColorTags(string(text)))
	return len(text), err
}

// Step prints the progress of one resource, for people who follow the pod's log.
// The line is not kept for the ConfigMap, whose summary lists the same steps.
func (l *Log) Step(step protocol.Step) {
	_, _ = io.WriteString(l.stdout, l.secrets.String(step.LogLine())) // A log that cannot be written must not fail a run.
}

// Phase prints that a slow phase has begun or ended. The line is not kept, because the result has the time of each phase.
func (l *Log) Phase(phase protocol.Phase) {
	_, _ = io.WriteString(l.stdout, phase.LogLine()) // A log that cannot be written must not fail a run.
}

// String returns the end of the log as it was written.
func (l *Log) String() string { return l.tail.String() }

// LastLines returns at most count lines from the end of the log.
func (l *Log) LastLines(count int) string {
	lines := strings.Split(strings.TrimSpace(l.String()), "\n")
	return strings.Join(lines[max(len(lines)-count, 0):], "\n")
}

// ForReport returns the end of the log for the ConfigMap, and whether its start is missing.
// It masks the text once more, because some secrets, such as secret outputs, only become known after they were printed.
func (l *Log) ForReport() (text string, cut bool) {
	text = l.secrets.String(protocol.Plain(l.String()))
	if !l.tail.Cut() && len(text) <= maxKeptBytes {
		return text, false
	}
	end := text[max(len(text)-maxKeptBytes, 0):]
	return protocol.CutMark + "\n" + strings.ToValidUTF8(end, ""), true
}
