package runner

import (
	"slices"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// changes is what a run's report shows of a preview, of an operation such as an update, or of an edit of the state such as protect.
// Secrets are masked in every field but unmaskedPermalink.
type changes struct {
	// counts has the number of planned or done steps of each op, such as "create". unfinished counts the other steps by their state, such
	// as failed.
	counts     map[string]int32
	unfinished map[protocol.StepState]int32
	// steps is empty if Pulumi found nothing to change, and nil if it failed before it found anything.
	steps      []protocol.Step
	violations []protocol.Violation
	permalink  string
	// unmaskedPermalink is never reported. The runner reads the stack's organization from it.
	unmaskedPermalink string
	// incomplete says that one of Pulumi's events could not be read, so a step may be missing.
	incomplete bool
}

// changesIn takes the changes from the report of an operation that ended with the given error.
func changesIn(report *pulumi.Report, outcome error, secrets *mask.Set) *changes {
	shown := &changes{
		permalink:         secrets.String(report.Permalink),
		unmaskedPermalink: report.Permalink,
		incomplete:        report.Incomplete,
	}
	if outcome == nil {
		shown.steps = []protocol.Step{}
	}
	for _, step := range report.Steps {
		shown.steps = append(shown.steps, masked(step.Step, secrets))
		if step.State == protocol.StepFailed && providerDiedIn(report, step) { // the cloud may have carried the step out
			shown.steps[len(shown.steps)-1].State = protocol.StepUnknown
		}
	}
	if outcome != nil && report.Touched {
		shown.steps = protocol.Interrupted(shown.steps, !report.Incomplete)
	}
	shown.counts, shown.unfinished = protocol.Count(protocol.AsChanges(shown.steps))
	if report.Same > 0 {
		shown.counts["same"] = report.Same
	}
	for _, violation := range report.Violations {
		shown.violations = append(shown.violations, protocol.Violation{
			URN:       secrets.Plain(violation.URN),
			Pack:      secrets.Plain(violation.Pack),
			Rule:      secrets.Plain(violation.Rule),
			Message:   secrets.Plain(violation.Message),
			Mandatory: violation.Mandatory,
		})
	}
	return shown
}

// masked returns a copy of a step in which the secrets that the runner knows of are masked. Pulumi has masked only the values that are
// marked as secret, and not, for example, a variable from a Secret that the program has put into a property.
func masked(step protocol.Step, secrets *mask.Set) protocol.Step {
	step.URN = secrets.String(step.URN)
	step.From = secrets.String(step.From)
	step.Properties = secrets.List(step.Properties, ", ")
	step.Because = secrets.List(step.Because, ", ")
	step.Values = slices.Clone(step.Values)
	for i, change := range step.Values {
		if hasSecret(change.Before, secrets) || hasSecret(change.After, secrets) {
			change = change.Masked()
		}
		change.Path = secrets.String(change.Path)
		step.Values[i] = change
	}
	return step
}

func hasSecret(value *protocol.Value, secrets *mask.Set) bool {
	if text, isText := value.Text(); isText {
		return secrets.Contains([]byte(text)) || secrets.Contains([]byte(protocol.Plain(text)))
	}
	return value != nil && secrets.Contains(value.JSON)
}

// callOff is called when an operation has failed. If the steps are still those of its preview, so that the operation never began, it
// marks them all as not done. Otherwise it does nothing.
func (c *changes) callOff() {
	if !slices.ContainsFunc(c.steps, func(step protocol.Step) bool { return step.State == protocol.StepPlanned }) {
		return
	}
	for i := range c.steps {
		c.steps[i].State = protocol.StepNotDone
	}
	c.counts, c.unfinished = protocol.Count(protocol.AsChanges(c.steps))
}

// add lists and counts a step that does not come from Pulumi's engine, such as an edit of the state or the cleanup of a pending
// operation.
func (c *changes) add(step protocol.Step) {
	c.steps = append(c.steps, step)
	c.count(step.Op)
}

func (c *changes) count(op string) {
	if c.counts == nil {
		c.counts = map[string]int32{}
	}
	c.counts[op]++
}

// latestChanges returns the changes to report for a run that has started the engine twice, as an update does after the check for drift.
// It returns later, or earlier if later is nil. If earlier is incomplete, it marks later as incomplete too. Either argument may be nil.
func latestChanges(earlier, later *changes) *changes {
	if later == nil {
		return earlier
	}
	if earlier != nil && earlier.incomplete {
		later.incomplete = true
	}
	return later
}
