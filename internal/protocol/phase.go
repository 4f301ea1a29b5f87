package protocol

import (
	"fmt"
	"strings"
	"time"
)

const phasePrefix = "stackjob: phase "

// SlowPhase is how long a phase of a run must last before the runner's log mentions it.
const SlowPhase = 2 * time.Second

// Phase is a slow part of a run.
type Phase struct {
	// Doing says what the run does in this phase, such as "installing packages and plugins".
	Doing string
	// Took is zero until the phase has ended.
	Took time.Duration
}

// LogLine returns the line of the runner's log that announces the start or the end of the phase.
func (p Phase) LogLine() string {
	if p.Took == 0 {
		return fmt.Sprintf("%sbegun: %s\n", phasePrefix, p.Doing)
	}
	return fmt.Sprintf("%s%s: %s\n", phasePrefix, p.Took.Round(100*time.Millisecond), p.Doing)
}

// ParsePhase reads a line that LogLine wrote. It reports false for any other line of the runner's log.
func ParsePhase(line string) (Phase, bool) {
	rest, ours := strings.CutPrefix(strings.TrimRight(line, "\r\n"), phasePrefix)
	when, doing, found := strings.Cut(rest, ": ")
	took, err := time.ParseDuration(when)
	return Phase{Doing: Line(doing, 80), Took: took}, ours && found && (err == nil || when == "begun")
}
