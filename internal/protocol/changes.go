package protocol

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Changes lists what a run did to each resource, or would do.
type Changes struct {
	Header
	Steps []Step `json:"steps"`
	// Omitted counts the steps for which there was no room.
	Omitted int `json:"omitted,omitempty"`
}

const (
	// maxProperties keeps one resource from taking the room of many.
	maxProperties = 100
	// listFrameBytes is the room that changes.json or resources.json takes apart from its list.
	listFrameBytes = 64
)

// encodeChanges returns a document of at most room bytes, and whether it lacks any step. It is not indented,
// so that the room goes to the steps.
func encodeChanges(steps []Step, room int) (text string, cut bool) {
	changes := changesThatFit(steps, room)
	encoded, _ := json.Marshal(changes) // it always encodes
	return string(encoded) + "\n", changes.Omitted > 0
}

// changesThatFit returns as much of the steps as fits into room bytes. If that is not all, the deletes and replaces come first,
// and values get only the room that the steps leave.
func changesThatFit(steps []Step, room int) Changes {
	whole, omitted, _ := firstThatFit(steps, room, Step.bounded)
	if omitted == 0 {
		return Changes{Header: Current, Steps: whole}
	}

	steps = DestructiveFirst(steps, func(step Step) string { return step.Op })
	kept, omitted, left := firstThatFit(steps, room, func(step Step) Step { return step.withoutValues().bounded() })
	for i := range kept {
		withValues := steps[i].bounded()
		if extra := encodedSize(withValues) - encodedSize(kept[i]); extra <= left {
			kept[i] = withValues
			left -= extra
		}
	}
	return Changes{Header: Current, Steps: kept, Omitted: omitted}
}

// DestructiveFirst returns a list with the changes that may lose a resource before the others. A list that has to be cut is put
// into this order first.
func DestructiveFirst[T Step | Change](list []T, op func(T) string) []T {
	var destructive, others []T
	for _, item := range list {
		if v1.Destructive(op(item)) {
			destructive = append(destructive, item)
		} else {
			others = append(others, item)
		}
	}
	return append(destructive, others...)
}

// firstThatFit returns as many items as a document of room bytes can list, each within its bounds, and the room that is left.
func firstThatFit[T Step | Resource](items []T, room int, bounded func(T) T) (kept []T, omitted, left int) {
	kept = []T{}
	left = room - listFrameBytes
	for _, item := range items {
		item = bounded(item)
		size := encodedSize(item) + len(",")
		if size > left {
			break
		}
		kept = append(kept, item)
		left -= size
	}
	return kept, len(items) - len(kept), left
}

func encodedSize[T Step | Resource](item T) int {
	encoded, _ := json.Marshal(item) // both types always encode
	return len(encoded)
}

// ParseChanges reads the value of KeyChanges.
func ParseChanges(text string) (*Changes, error) {
	changes, err := decode[Changes](strings.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", KeyChanges, err)
	}
	if err := changes.bound(); err != nil {
		return nil, err
	}
	return changes, nil
}

// bound brings a list that was read from a logbook within its bounds, because the program can write to the logbook too.
func (c *Changes) bound() error {
	for i, step := range c.Steps {
		if !step.State.Known() {
			return fmt.Errorf("%s has a step in the unknown state %q", KeyChanges, Line(string(step.State), 32))
		}
		c.Steps[i] = step.bounded()
	}
	c.Omitted = max(c.Omitted, 0)
	return nil
}

// bounded returns a copy of the step that is within its limits, and has its names in plain text.
func (s Step) bounded() Step {
	s.Op = Line(s.Op, 32)
	bound(&s.URN, &s.From)
	if len(s.Properties) > maxProperties {
		s.Properties = slices.Concat(s.Properties[:maxProperties-1], []string{CutMark})
	}
	s.Properties = boundList(slices.Clone(s.Properties), maxProperties)
	s.Because = boundList(slices.Clone(s.Because), maxProperties)

	s.ValuesCut = s.ValuesCut || len(s.Values) > MaxValues
	s.Values = slices.Clone(s.Values[:min(len(s.Values), MaxValues)])
	for i := range s.Values {
		s.Values[i] = s.Values[i].bounded()
	}
	return s
}

func (s Step) withoutValues() Step {
	s.ValuesCut = s.ValuesCut || len(s.Values) > 0
	s.Values = nil
	return s
}
