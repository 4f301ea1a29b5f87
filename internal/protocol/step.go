package protocol

import (
	"fmt"
	"slices"
	"strings"
)

// StepState is how far the change to a resource has come.
type StepState string

// The states of a step. Only a preview, and an update that is still running, have steps that are planned or started.
const (
	StepPlanned StepState = "planned"
	StepStarted StepState = "started"
	StepDone    StepState = "done"
	StepFailed  StepState = "failed"
	// StepHalfDone is a replacement that has created the new resource or deleted the old one, but not both.
	StepHalfDone StepState = "half-done"
	// StepNotDone is a planned step that the update never began.
	StepNotDone StepState = "not-done"
	// StepUnknown is a step that was under way, or may have been, when Pulumi or its provider died.
	StepUnknown StepState = "unknown"
)

// Known reports whether this is one of the values above.
func (s StepState) Known() bool {
	return slices.Contains([]StepState{StepPlanned, StepStarted, StepDone, StepFailed, StepHalfDone, StepNotDone, StepUnknown}, s)
}

// Words returns the state as it is written in a sentence.
func (s StepState) Words() string { return strings.ReplaceAll(string(s), "-", " ") }

// OpReplace is Pulumi's word for the step that stands for a whole replacement: see IsHalf.
const OpReplace = "replace"

// The words for changes that Pulumi either passes over or calls something else. None of them changes a resource in its cloud.
const (
	OpForget         = "forget"          // a resource leaves the state, and goes on existing
	OpForgetReplaced = "forget-replaced" // the same, for the old half of a replacement
	OpDisown         = "disown"          // the program only reads a resource that it has managed so far
	OpLifecycle      = "lifecycle"       // an option changes that decides whether or how a resource is deleted
	OpProtect        = "protect"
	OpUnprotect      = "unprotect"
	OpRetain         = "retain"    // retainOnDelete is set
	OpUnretain       = "unretain"  // retainOnDelete is cleared
	OpRename         = "rename"    // an alias gives the resource another URN
	OpOptions        = "options"   // other options change, such as the parent or the dependencies
	OpInputs         = "inputs"    // inputs change, and the provider sees no need for an update
	OpOutputs        = "outputs"   // outputs of the stack or of a component change
	OpConfigure      = "configure" // the configuration of a default provider changes
	OpRefer          = "refer"     // the program begins to read a resource that is not its own
	OpDiscard        = "discard"   // the program stops reading one
	OpRefresh        = "refresh"   // the refresh before an operation finds the resource changed
	OpGone           = "gone"      // that refresh does not find the resource
	OpRecover        = "recover"   // a pending operation in the state is cleaned up
	OpRestore        = "restore"   // a copy of the state brings the resource back as it was
	OpUnlock         = "unlock"    // a lock is removed. In the place of a URN, the step has its holder
)

// Step is the change to one resource.
type Step struct {
	// Op is Pulumi's word for it, such as create, update, delete or replace, or one of the words above.
	Op    string    `json:"op"`
	State StepState `json:"state"`
	URN   string    `json:"urn"`
	// Properties names what differs, one property in each element.
	Properties []string `json:"properties,omitempty"`
	// Because names those of them that call for a replacement.
	Because []string `json:"because,omitempty"`
	// Asked says that someone has asked for the replacement, as with `update --replace`.
	Asked bool `json:"asked,omitempty"`
	// From is the URN that a renamed resource had.
	From string `json:"from,omitempty"`
	// Values has each property's value before and after. ValuesCut says that there was no room for some of them.
	Values    []PropertyChange `json:"values,omitempty"`
	ValuesCut bool             `json:"valuesCut,omitempty"`
}

// Change is a step as people read it, with the resource's type and name apart.
type Change struct {
	Op         string           `json:"op"`
	Type       string           `json:"type"`
	Name       string           `json:"name"`
	Properties []string         `json:"properties,omitempty"`
	Because    []string         `json:"because,omitempty"`
	Asked      bool             `json:"asked,omitempty"`
	From       string           `json:"from,omitempty"`
	State      StepState        `json:"state"`
	Values     []PropertyChange `json:"values,omitempty"`
	ValuesCut  bool             `json:"valuesCut,omitempty"`
	// URN is empty if the change was read from a summary.
	URN string `json:"-"`
}

// Change returns the step as people read it.
func (s Step) Change() Change {
	s = s.bounded()
	resourceType, name := s.TypeAndName()
	return Change{
		Op: s.Op, Type: resourceType, Name: name, URN: s.URN,
		Properties: s.Properties, Because: s.Because, Asked: s.Asked, From: s.From, State: s.State,
		Values: s.Values, ValuesCut: s.ValuesCut,
	}
}

// AsChanges returns steps as people read them.
func AsChanges(steps []Step) (changes []Change) {
	for _, step := range steps {
		changes = append(changes, step.Change())
	}
	return changes
}

// Details says what differs: the properties, or the type and the name that a renamed resource had.
func (c Change) Details() string {
	if c.From == "" {
		return strings.Join(c.Properties, ", ")
	}
	resourceType, name := SplitURN(c.From)
	return "was " + resourceType + " " + name
}

// Why explains a replacement, or a change that only looks like a deletion.
func (c Change) Why() string {
	switch {
	case c.Forgets():
		return "It leaves the state, and is not deleted."
	case c.Op == OpDisown:
		return "It is only read from now on, and no destroy will delete it."
	case c.Op == OpLifecycle && slices.Contains(c.Properties, "deletedWith"):
		return "With deletedWith, Pulumi does not delete it when the other resource goes."
	case c.Op != OpReplace:
		return ""
	case c.State == StepHalfDone:
		return "Only one half of the replacement is done. The next update does the other."
	case c.Asked:
		return "Its replacement was asked for."
	case len(c.Because) > 0:
		return "It is replaced because " + strings.Join(c.Because, ", ") + " cannot change in place."
	}
	return "Its provider names no property. The replacement follows from an option or from another replacement."
}

// ForgetNotice stands above a list of changes in which a resource is forgotten.
const ForgetNotice = "A resource to forget leaves the state, and is not deleted."

// Forgets reports whether the resource leaves the state without being deleted.
func (c Change) Forgets() bool { return c.Op == OpForget || c.Op == OpForgetReplaced }

// TypeAndName returns the parts of the step's URN that people know a resource by.
func (s Step) TypeAndName() (resourceType, name string) { return SplitURN(s.URN) }

// SplitURN returns the type and the name in a URN.
func SplitURN(urn string) (resourceType, name string) {
	parts := strings.SplitN(urn, "::", 4)
	if len(parts) < 4 {
		return "", urn
	}
	return parts[2][strings.LastIndex(parts[2], "$")+1:], parts[3]
}

const stepPrefix = "stackjob: step "

// LogLine is the line by which the runner's log shows progress.
func (s Step) LogLine() string {
	return fmt.Sprintf("%s%s %s %s\n", stepPrefix, s.Op, s.State, Line(s.URN, maxNameBytes))
}

// ParseStep reads a line of the runner's log, if it is one that LogLine wrote.
func ParseStep(line string) (Step, bool) {
	rest, found := strings.CutPrefix(strings.TrimRight(line, "\r\n"), stepPrefix)
	fields := strings.SplitN(rest, " ", 3)
	if !found || len(fields) != 3 {
		return Step{}, false
	}
	return Step{Op: Line(fields[0], 32), State: StepState(Line(fields[1], 32)), URN: Line(fields[2], maxNameBytes)}, true
}
