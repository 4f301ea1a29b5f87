package runner

import (
	"slices"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// changes is what a run's report shows of a preview, an update or an edit. Its secrets are masked.
type changes struct {
	// counts has the number of steps for each of Pulumi's words, such as "create". unfinished has those that are not done.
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

// masked returns a step with the secrets masked that the runner knows of. Pulumi has masked only those that it knows of.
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

// callOff is for an operation that has failed before it began. It marks the steps of its preview as not done. c may be nil.
func (c *changes) callOff() {
	if c == nil || !slices.ContainsFunc(c.steps, func(step protocol.Step) bool { return step.State == protocol.StepPlanned }) {
		return
	}
	for i := range c.steps {
		c.steps[i].State = protocol.StepNotDone
	}
	c.counts, c.unfinished = protocol.Count(protocol.AsChanges(c.steps))
}

// add lists a step that is the runner's own, and not one of Pulumi's engine.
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

// latestChanges returns the changes to report for a run that has started the engine twice, as an update does after the check
// for drift. Those are the later changes, if the run got that far. Either argument may be nil.
func latestChanges(earlier, later *changes) *changes {
	if later == nil {
		return earlier
	}
	if earlier != nil && earlier.incomplete {
		later.incomplete = true
	}
	return later
}
