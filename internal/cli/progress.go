package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

const (
	// maxShownSteps keeps the live area (see the type progress) shorter than the terminal.
	// Lines that have scrolled out of sight could not be redrawn.
	maxShownSteps = 8
	// maxActiveSteps bounds the memory in case a log starts very many steps and never ends them.
	maxActiveSteps = 1000
	redrawEvery    = 125 * time.Millisecond
	defaultWidth   = 80
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// progress prints the progress of a wait. Each thing that has happened gets a permanent line.
// On a terminal there is also a live area below those lines, which is redrawn to show what is still under way.
type progress struct {
	out io.Writer
	// width returns the terminal's width. It is nil if out is not a terminal.
	width func() int
	color bool

	mu sync.Mutex
	// activity is the text beside the spinner, and activitySince is when its clock was started.
	activity      string
	activitySince time.Time
	activeSteps   []activeStep
	// liveHeight is the number of lines that the live area has on the screen.
	liveHeight int
}

type activeStep struct {
	protocol.Step
	since time.Time
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out, activitySince: time.Now()}
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return p
	}
	p.color = os.Getenv("NO_COLOR") == ""
	p.width = func() int {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
		return defaultWidth
	}
	return p
}

func (p *progress) onTerminal() bool { return p.width != nil }

// animate keeps the spinner and the clocks moving. The function that it returns stops them, and removes the live area.
func (p *progress) animate() (stop func()) {
	if !p.onTerminal() {
		return func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() { wait.Until(p.redraw, redrawEvery, done) })
	return func() {
		close(done)
		drawing.Wait()
		p.setActivity("")
	}
}

func (p *progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print("")
}

// say prints a permanent line, above the live area.
func (p *progress) say(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(line + "\n")
}

// setActivity sets the text beside the spinner. A new text restarts the clock, and clears the steps that were under way.
func (p *progress) setActivity(activity string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if activity != p.activity {
		p.activity = activity
		p.activitySince = time.Now()
		p.activeSteps = nil
	}
	p.print("")
}

// step shows that a step has started or ended. On a terminal, a step stays in the live area until it ends.
func (p *progress) step(step protocol.Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activeSteps = slices.DeleteFunc(p.activeSteps, func(a activeStep) bool { return a.URN == step.URN && a.Op == step.Op })
	if !p.onTerminal() || step.State != protocol.StepStarted {
		p.print("  " + p.colored(step, describeStep(step)) + "\n")
		return
	}
	if len(p.activeSteps) < maxActiveSteps {
		p.activeSteps = append(p.activeSteps, activeStep{Step: step, since: time.Now()})
	}
	p.print("")
}

// phase shows that a slow phase of a run, such as installing packages, is under way or has ended.
func (p *progress) phase(runTitle string, phase protocol.Phase) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activity, p.activitySince = runTitle, time.Now()
	switch {
	case phase.Took > 0:
		p.print(fmt.Sprintf("  %s took %s\n", phase.Doing, phase.Took))
	case !p.onTerminal():
		p.print("  " + phase.Doing + "\n")
	default:
		p.activity = runTitle + ": " + phase.Doing
		// The runner announces a phase only after it has lasted for SlowPhase, so the clock starts with that much time on it.
		p.activitySince = time.Now().Add(-protocol.SlowPhase)
		p.print("")
	}
}

// print writes permanent lines, and redraws the live area below them. The caller holds the lock.
func (p *progress) print(lines string) {
	var text strings.Builder
	if p.liveHeight > 0 {
		// This moves the cursor to the start of the live area, and erases from there to the end of the screen.
		fmt.Fprintf(&text, "\r\x1b[%dA\x1b[J", p.liveHeight)
	}
	text.WriteString(lines)
	if p.onTerminal() {
		live := p.liveLines()
		for _, line := range live {
			text.WriteString(cutToWidth(line, p.width()-1) + "\n")
		}
		p.liveHeight = len(live)
	}
	_, _ = io.WriteString(p.out, text.String()) // A failure to show progress must not change the verdict.
}

func (p *progress) liveLines() []string {
	var lines []string
	for _, step := range p.activeSteps[:min(len(p.activeSteps), maxShownSteps)] {
		lines = append(lines, fmt.Sprintf("  %s (%s)", describeStep(step.Step), age(step.since)))
	}
	if more := len(p.activeSteps) - maxShownSteps; more > 0 {
		lines = append(lines, fmt.Sprintf("    and %d more", more))
	}
	if p.activity != "" {
		frame := spinner[int(time.Since(p.activitySince)/redrawEvery)%len(spinner)]
		lines = append(lines, fmt.Sprintf("%c %s (%s)", frame, p.activity, age(p.activitySince)))
	}
	return lines
}

// cutToWidth keeps a line of the live area from wrapping. A wrapped line would take two rows, and only one would be erased.
func cutToWidth(line string, columns int) string {
	// Characters from this code point on may be two columns wide, as Chinese characters are.
	const firstWideRune = 0x1100
	used := 0
	for i, r := range line {
		used++
		if r >= firstWideRune && !slices.Contains(spinner, r) {
			used++
		}
		if used > columns {
			return line[:i]
		}
	}
	return line
}

// These are the terminal's codes for the colours of steps.
const (
	green   = "32"
	yellow  = "33"
	red     = "31"
	magenta = "35"
	boldRed = "1;31"
)

var colorsBySymbol = map[string]string{"+": green, "~": yellow, "-": red, "±": magenta}

func (p *progress) colored(step protocol.Step, text string) string {
	color := colorsBySymbol[symbol(step.Op)]
	if step.State == protocol.StepFailed {
		color = boldRed
	}
	if !p.color || color == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

func describeStep(step protocol.Step) string {
	resourceType, name := step.TypeAndName()
	return view.Line(fmt.Sprintf("%s %-7s %-7s %s %s", symbol(step.Op), step.Op, step.State, resourceType, name))
}
