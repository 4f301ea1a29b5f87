package pulumi

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackjob/stackjob/internal/protocol"
)

// Pulumi lists a step only where a provider has something to do. But an update also changes the state in ways that a person
// who approves it must see, as when a resource loses its protection. This file derives steps for such changes from the events,
// and planfile.go derives those that only the plan file shows.

// hints has the facts about a resource that the events show but the plan file does not. takePlan combines them with the plan file.
type hints struct {
	// formerURN is set if an alias renames the resource.
	formerURN string
	// refreshedInputs names the inputs that the refresh before the update has rewritten.
	refreshedInputs []string
	// unplannedOutputs names changed outputs whose names begin with an underscore. The plan file omits such outputs.
	unplannedOutputs []string
	// unsureOutputs names the outputs that differ only in values which the preview does not know, and so may not change at all.
	unsureOutputs []string
}

// derive adds steps for the changes to the state that an event shows, and that Pulumi itself has no step for.
func (r *Report) derive(e *stepEvent) {
	m := &e.Metadata
	progress := protocol.StepDone
	if e.Planning {
		progress = protocol.StepPlanned
	}
	note := func(op string, properties ...string) *Step {
		return r.note(protocol.Step{Op: op, State: progress, URN: m.URN, Properties: properties})
	}
	old, next := m.Old, m.New
	switch {
	case m.Op == "read" && old != nil && !old.External:
		note(protocol.OpDisown)
	case m.Op == "read":
		if old == nil || (next != nil && old.ID != next.ID) {
			note(protocol.OpRefer)
		}
	case m.Op == "discard":
		note(protocol.OpDiscard)
	case old == nil || old.External:
		// The resource is new, or the program only reads it, so there is nothing to compare.
	case m.isDefaultProvider():
		// A default provider is created and deleted with its resources, which have steps. Only a new configuration needs a step.
		if next != nil && (m.Op == "update" || m.Op == "replace") {
			note(protocol.OpConfigure, differing(decodeProperties(old.Inputs), decodeProperties(next.Inputs))...)
		}
	case m.Op == "refresh" && next == nil:
		note(protocol.OpGone)
	case m.Op == "refresh":
		if properties := m.properties(); len(properties) > 0 {
			r.attachValues(note(protocol.OpRefresh, properties...), m, changedOutputs)
		}
		r.hints[m.URN] = hints{refreshedInputs: differing(decodeProperties(old.Inputs), decodeProperties(next.Inputs))}
	case next != nil:
		r.noteChangedOptions(m, progress)
		r.collectHints(m)
	case m.Type == StackType && e.Planning:
		// A destroy removes the stack's outputs, which is a change even if the stack has no resources.
		if names := differing(decodeProperties(old.Outputs), nil); len(names) > 0 {
			note(protocol.OpOutputs, names...)
		}
	}
}

// noteChangedOptions adds a step for each option that changes on a resource which stays in the state.
func (r *Report) noteChangedOptions(m *stepMetadata, progress protocol.StepState) {
	old, next := m.Old, m.New
	for _, change := range []struct {
		happens bool
		protocol.Step
	}{
		{old.URN != next.URN, protocol.Step{Op: protocol.OpRename, From: old.URN}},
		{!old.Protect && next.Protect, protocol.Step{Op: protocol.OpProtect}},
		{old.Protect && !next.Protect, protocol.Step{Op: protocol.OpUnprotect}},
		{!old.RetainOnDelete && next.RetainOnDelete, protocol.Step{Op: protocol.OpRetain}},
		{old.RetainOnDelete && !next.RetainOnDelete, protocol.Step{Op: protocol.OpUnretain}},
		{old.Parent != next.Parent, protocol.Step{Op: protocol.OpOptions, Properties: []string{"parent"}}},
		{old.ProviderURN() != next.ProviderURN(), protocol.Step{Op: protocol.OpOptions, Properties: []string{"provider"}}},
	} {
		if change.happens {
			change.URN = m.URN
			change.State = progress
			r.note(change.Step)
		}
	}
}

func (r *Report) collectHints(m *stepMetadata) {
	old, next := m.Old, m.New
	found := hints{refreshedInputs: r.hints[old.URN].refreshedInputs}
	if old.URN != next.URN {
		found.formerURN = old.URN
	}
	// A resource that is not custom is a component or the stack. Its last event has the outputs that the program gave it.
	if !next.Custom {
		before := decodeProperties(old.Outputs)
		after := decodeProperties(next.Outputs)
		for _, name := range differing(before, after) {
			if strings.HasPrefix(name, "_") {
				found.unplannedOutputs = append(found.unplannedOutputs, name)
			}
			if was, had := before[name]; had && mayEqual(was, after[name]) {
				found.unsureOutputs = append(found.unsureOutputs, name)
			}
		}
	}
	r.hints[m.URN] = found
}

// keepUnlistedValues keeps the values for the steps "inputs" and "outputs", which takePlan may add when the events are gone.
func (r *Report) keepUnlistedValues(m *stepMetadata) {
	keep := func(op string, find func(*stepMetadata) []protocol.PropertyChange) {
		key := stepKey{op: op, urn: m.URN}
		r.unlisted[key] = cmp.Or(r.unlisted[key], &Step{})
		r.attachValues(r.unlisted[key], m, find)
	}
	if m.Op == "same" && m.Old != nil {
		keep(protocol.OpInputs, changedInputs)
	}
	if !m.New.Custom {
		keep(protocol.OpOutputs, changedOutputs)
	}
}

// note adds a derived step. If an earlier event has led to the same step, their properties are joined.
func (r *Report) note(found protocol.Step) *Step {
	key := stepKey{op: found.Op, urn: found.URN}
	step, known := r.steps[key]
	if !known {
		step = &Step{Step: protocol.Step{Op: found.Op, URN: found.URN, From: found.From}, derived: true}
		r.add(key, step)
	}
	step.Properties = sortedSet(step.Properties, found.Properties)
	r.advance(step, found.State)
	return step
}

// decodeProperties decodes a resource's inputs or outputs. They have no Go type, since their shape is up to the program.
func decodeProperties(raw json.RawMessage) (properties map[string]any) {
	_ = json.Unmarshal(raw, &properties) // If raw is absent or is not an object, this fails and there are no properties.
	return properties
}

// differing names the properties whose values differ. Like Pulumi, it treats null and a missing property as the same.
func differing(before, after map[string]any) []string {
	names := sortedSet(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	return slices.DeleteFunc(names, func(name string) bool { return reflect.DeepEqual(before[name], after[name]) })
}

// unknownValue is how Pulumi writes a value that a preview does not know.
const unknownValue = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"

// mayEqual reports whether a previewed value equals the old value in every part that the preview knows.
// A secret never counts as equal, because events hide its value.
func mayEqual(old, previewed any) bool {
	switch previewed := previewed.(type) {
	case map[string]any:
		object, ok := old.(map[string]any)
		return ok && previewed[sig.Key] != sig.Secret && maps.EqualFunc(object, previewed, mayEqual)
	case []any:
		list, ok := old.([]any)
		return ok && slices.EqualFunc(list, previewed, mayEqual)
	}
	return previewed == unknownValue || previewed == old
}
