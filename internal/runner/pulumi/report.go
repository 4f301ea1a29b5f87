package pulumi

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

const (
	// StackType is the type of the stack's own resource, which is the parent of all others.
	StackType = protocol.StackType
	// providerType begins the type of every provider.
	providerType = "pulumi:providers:"

	maxErrors             = 20
	maxErrorBytes         = 8 << 10
	maxErrorOfBytes       = 2 << 10
	maxPanicLines         = 16
	maxProperties         = 20
	maxProgramStderrBytes = 4 << 10
)

// Report is what the engine's events said about an operation. Nothing in it is masked.
type Report struct {
	// Began says that the engine has sent an event, which shows that the command got the stack's lock.
	Began bool
	// Touched says that a step was carried out, and not only planned.
	Touched bool
	// Incomplete says that an event could not be read, so a step may be missing.
	Incomplete bool
	Steps      []*Step
	// Same counts the resources that stay as they are. It is known once the operation has ended.
	Same int32
	// IDsBesideSecrets has the new IDs of resources that have a secret property.
	IDsBesideSecrets []string
	// Outputs is the stack's outputs with secrets masked, or nil if no event had them.
	Outputs json.RawMessage
	Errors  []EngineError
	// Violations has what the policy packs objected to, the mandatory rules first.
	Violations []protocol.Violation
	// Panic has the first lines of the first panic that a plugin printed.
	Panic []string
	// Permalink is the address of the update's page in Pulumi Cloud.
	Permalink string
	// ProgramStderr is the end of what the program and the plugins printed to standard error.
	ProgramStderr *runlog.Tail
	// ErrorOf has the start of the error text about each URN. Errors is cut off after maxErrors, but this map covers every
	// resource, because a provider that dies fails all its steps at once.
	ErrorOf map[string]string

	op       Operation
	progress func(protocol.Step)
	steps    map[stepKey]*Step
	// started is closed at the first event.
	started chan struct{}
	hints   map[string]hints
	// externalChanges counts the steps that are left out because of Operation.OnlyDrift.
	externalChanges int32

	// valueBytes is about how much memory the values of the steps take. For unlisted, see keepUnlistedValues.
	valueBytes int
	unlisted   map[stepKey]*Step
	// given and checked have the two parts of each resource's fingerprint, by its URN.
	given   map[string]givenValues
	checked map[string]string
}

// stepKey identifies a step. One resource may have several steps, as in a replacement.
type stepKey struct{ op, urn string }

// Step is a change to a resource.
type Step struct {
	protocol.Step
	// Before is a digest of the resource before the change.
	Before string
	// Resource is set for a step that failed.
	Resource *Resource

	// engineOp is set if this package has renamed the step. For example, it is "delete" for a step that is shown as "forget".
	engineOp string
	// derived says that Pulumi lists no such step, and this package has added it: see derive.go.
	derived bool
	// withoutEvent says that only the plan file shows the step, so no event tells when an update carries it out.
	withoutEvent bool
}

// EngineError is an error that the engine reported.
type EngineError struct{ URN, Message string }

func newReport(progress func(protocol.Step), op Operation) *Report {
	r := &Report{
		ProgramStderr: runlog.NewTail(maxProgramStderrBytes),
		ErrorOf:       map[string]string{},
		op:            op,
		progress:      progress,
		started:       make(chan struct{}),
	}
	r.beginSteps()
	return r
}

// beginSteps drops what the report knows of steps, and starts again from those that were previewed.
func (r *Report) beginSteps() {
	r.Steps = nil
	r.valueBytes = 0
	r.steps = map[stepKey]*Step{}
	r.unlisted = map[stepKey]*Step{}
	r.hints = map[string]hints{}
	r.checked = map[string]string{}
	if r.op.Previewed == nil {
		return
	}
	for _, previewed := range r.op.Previewed.Steps {
		step := *previewed
		r.add(stepKey{op: cmp.Or(step.engineOp, step.Op), urn: step.URN}, &step)
		r.valueBytes += sizeOf(step.Values)
	}
}

// endPreviewedSteps is for an operation that has succeeded. A previewed step for which no event has come is then either done without
// an event, or has proved needless, as when a value that the preview did not know turns out to be the old one.
func (r *Report) endPreviewedSteps() {
	if r.op.Previewed == nil {
		return
	}
	for _, step := range r.Steps {
		if step.withoutEvent {
			r.attachUnlistedValues(step)
			r.advance(step, protocol.StepDone)
		}
	}
	r.Steps = slices.DeleteFunc(r.Steps, func(step *Step) bool { return step.State == protocol.StepPlanned })
}

// Digest is the same for two reports in which the same properties of the same resources change, starting from the same inputs.
func (r *Report) Digest() string {
	var parts []string
	for _, step := range r.Steps {
		parts = append(parts, v1.Digest(step.Op, step.URN, step.From, step.Before, strings.Join(step.Properties, ",")))
	}
	slices.Sort(parts)
	return v1.Digest(parts...)
}

func (r *Report) take(e *event) {
	if !r.Began {
		r.Began = true
		close(r.started)
	}
	switch {
	case e.Prelude != nil:
		// An update that previews first sends a second prelude. What the preview has said is dropped then.
		r.beginSteps()
		r.Outputs = nil
		r.Violations = nil
	case e.Summary != nil:
		r.Same = e.Summary.Changes["same"] + r.externalChanges
	case e.Diagnostic != nil:
		r.takeDiagnostic(e.Diagnostic)
	case e.Policy != nil:
		r.takeViolation(e.Policy)
	case e.Started != nil:
		r.Touched = r.Touched || !e.Started.Planning
		r.takeStep(e.Started, protocol.StepStarted)
	case e.Done != nil:
		r.takeStep(e.Done, protocol.StepDone)
	case e.Failed != nil:
		r.takeStep(e.Failed, protocol.StepFailed)
	}
}

func (r *Report) takeViolation(e *policyEvent) {
	violation := protocol.Violation{
		URN:       e.URN,
		Pack:      e.Pack,
		Rule:      e.Rule,
		Mandatory: e.Level != "advisory",
		Message:   strings.TrimSpace(protocol.WithoutColorTags(e.Message)),
	}
	position := len(r.Violations)
	firstAdvisory := slices.IndexFunc(r.Violations, func(v protocol.Violation) bool { return !v.Mandatory })
	if violation.Mandatory && firstAdvisory >= 0 {
		position = firstAdvisory
	}
	r.Violations = slices.Insert(r.Violations, position, violation)
	// One more is kept than a result can hold, so that the result can tell that its list is cut.
	r.Violations = r.Violations[:min(len(r.Violations), protocol.MaxViolations+1)]
}

var panicStart = regexp.MustCompile(`(?m)^(panic|fatal error): `)

func (r *Report) takeDiagnostic(d *diagnostic) {
	switch d.Severity {
	case "error":
		r.ErrorOf[d.URN] = protocol.Clip(r.ErrorOf[d.URN]+d.Message, maxErrorOfBytes)
		if len(r.Errors) < maxErrors {
			r.Errors = append(r.Errors, EngineError{URN: d.URN, Message: protocol.Clip(strings.TrimSpace(d.Message), maxErrorBytes)})
		}
	case "info#err":
		_, _ = r.ProgramStderr.Write([]byte(d.Message)) // Writing to a Tail never fails.
		inPanic := len(r.Panic) > 0 || panicStart.MatchString(d.Message)
		if inPanic && len(r.Panic) < maxPanicLines && strings.TrimSpace(d.Message) != "" {
			r.Panic = append(r.Panic, protocol.Clip(strings.TrimRight(d.Message, "\n"), maxErrorBytes))
		}
	}
}

// takeStep handles an event which says that a step has started, is done or has failed.
func (r *Report) takeStep(e *stepEvent, progress protocol.StepState) {
	m := &e.Metadata
	done := progress == protocol.StepDone
	if done && m.New != nil {
		r.noteNewState(e)
	}
	if r.op.OnlyDrift && done && m.Old != nil && m.Old.External && (m.Op == "update" || m.Op == "delete") {
		r.externalChanges++
		return
	}
	if m.New != nil && m.Op != "refresh" && (r.op.ListPlan || r.op.Previewed != nil) {
		r.checked[m.URN] = digestOf(m.URN, m.New.Inputs)
		r.keepUnlistedValues(m)
	}

	changesNothing := m.Op == "same" || m.Op == "refresh" || m.Op == "read" || m.Op == "discard"
	isPulumisOwn := m.Type == StackType || m.isDefaultProvider()
	if !isPulumisOwn && (!changesNothing || progress == protocol.StepFailed) {
		r.listStep(e, progress)
	}

	// A "same" step counts as soon as it starts. It cannot fail, and for a component the engine may never say that it is done.
	finished := done || (progress == protocol.StepStarted && m.Op == "same")
	if finished && !r.op.OnlyDrift {
		r.derive(e)
	}
}

// noteNewState takes the stack's outputs and any new ID from a step that is done.
func (r *Report) noteNewState(e *stepEvent) {
	m := &e.Metadata
	if m.Type == StackType && m.Op != "refresh" {
		r.Outputs = m.New.Outputs
	}
	hasNewID := m.Old == nil || m.Old.ID != m.New.ID
	if hasNewID && !e.Planning && m.New.hasSecrets() {
		r.IDsBesideSecrets = append(r.IDsBesideSecrets, m.New.ID)
	}
}

// listStep adds one of Pulumi's own steps to the report, or updates its progress.
func (r *Report) listStep(e *stepEvent, progress protocol.StepState) {
	m := &e.Metadata
	key := stepKey{op: m.Op, urn: m.URN}
	step, known := r.steps[key]
	if !known {
		step = newStep(m, progress)
		r.add(key, step)
	}
	r.attachStepValues(step, m)
	if progress == protocol.StepFailed {
		step.Resource = cmp.Or(m.New, m.Old, &eventResource{}).slim()
		step.Resource.URN = m.URN
	}
	if e.Planning {
		progress = protocol.StepPlanned
	}
	r.advance(step, progress)
}

// attachStepValues gives one of Pulumi's own steps its values. An import gets none: nobody has said yet which of its properties are secret.
func (r *Report) attachStepValues(step *Step, m *stepMetadata) {
	switch {
	case m.New == nil:
	case m.Op == "update" && r.op.Type == v1.OperationRefresh:
		r.attachValues(step, m, changedOutputs)
	case m.Op == "create", m.Op == "update", m.Op == protocol.OpReplace:
		r.attachValues(step, m, changedInputs)
	}
}

// forgetOps renames the deletes of a resource with retainOnDelete, which only leaves the state and stays in the cloud.
var forgetOps = map[string]string{"delete": protocol.OpForget, "delete-replaced": protocol.OpForgetReplaced}

func newStep(m *stepMetadata, progress protocol.StepState) *Step {
	step := &Step{Step: protocol.Step{Op: m.Op, URN: m.URN, Properties: m.properties()}}
	if m.Op == protocol.OpReplace {
		// For --replace, the engine does not ask the provider, and pretends that the property "id" has changed.
		step.Asked = slices.Equal(m.Keys, []string{"id"}) && !slices.Contains(m.Diffs, "id")
		if !step.Asked {
			step.Because = m.Keys[:min(len(m.Keys), maxProperties)]
		}
	}
	if m.Old == nil {
		return step
	}
	step.Before = v1.Digest(m.Old.ID, string(m.Old.Inputs))
	// A delete that is done without having started comes from a refresh, and means that the resource is really gone.
	if forget := forgetOps[m.Op]; forget != "" && m.Old.RetainOnDelete && progress == protocol.StepStarted {
		step.Op = forget
		step.engineOp = m.Op
	}
	return step
}

func (r *Report) add(key stepKey, step *Step) {
	r.steps[key] = step
	r.Steps = append(r.Steps, step)
}

// advance sets a step's progress, and tells CLI.Progress and Operation.OnStep if that is news.
func (r *Report) advance(step *Step, progress protocol.StepState) {
	changed := step.State != progress
	step.State = progress
	if changed && r.progress != nil {
		r.progress(step.Step)
	}
	if changed && r.op.OnStep != nil {
		r.op.OnStep(step.Step)
	}
}
