package protocol

import (
	"bytes"
	"encoding/json"
	"strings"
)

// PropertyChange is the change to one property of a resource. A nested value has one for each part of it that changes.
type PropertyChange struct {
	// Path leads to the property, as in spec.ports[0].name.
	Path string `json:"path"`
	// Before is nil for a property that is added, and After for one that is removed.
	Before *Value `json:"before,omitempty"`
	After  *Value `json:"after,omitempty"`
}

// Value is what a property has before or after a step.
type Value struct {
	// JSON is a string, a number, a boolean, or an empty list or object. A secret or an unknown value has none.
	JSON   json.RawMessage `json:"value,omitempty"`
	Secret bool            `json:"secret,omitempty"`
	// Unknown says that only the update can tell the value, as with the ID of a resource that it has yet to create.
	Unknown bool `json:"unknown,omitempty"`
	// Cut says that JSON is only a part of a long string.
	Cut bool `json:"cut,omitempty"`
}

const (
	// MaxValues is how many properties of one step have their values shown.
	MaxValues = 100
	// maxValueBytes is how much of a string is kept, and contextBytes how much of that comes before and after the part that changes.
	maxValueBytes = 4 << 10
	contextBytes  = 200
)

// Text returns the value if it is a string. v may be nil.
func (v *Value) Text() (text string, isText bool) {
	if v == nil || !bytes.HasPrefix(v.JSON, []byte(`"`)) {
		return "", false
	}
	return text, json.Unmarshal(v.JSON, &text) == nil
}

// Masked returns the change with both of its values marked as secret. If only a new password were masked, the old one would show.
func (c PropertyChange) Masked() PropertyChange {
	if c.Before != nil {
		c.Before = &Value{Secret: true}
	}
	if c.After != nil {
		c.After = &Value{Secret: true}
	}
	return c
}

// bounded returns the change with its long strings cut. What the two strings have in common at their start and their end goes first,
// so that the part which changes stays in view.
func (c PropertyChange) bounded() PropertyChange {
	bound(&c.Path)
	before, _ := c.Before.Text()
	after, _ := c.After.Text()
	var head, tail int
	if max(len(before), len(after)) > maxValueBytes {
		head, tail = sharedEnds(before, after)
		head, tail = max(head-contextBytes, 0), max(tail-contextBytes, 0)
	}
	c.Before = c.Before.cut(head, tail)
	c.After = c.After.cut(head, tail)
	return c
}

// sharedEnds counts the bytes that two strings share at their start, and those of the rest that they share at their end.
func sharedEnds(a, b string) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// cut drops so many bytes from the start and from the end of a string, and limits what is left. v may be nil.
func (v *Value) cut(head, tail int) *Value {
	text, isText := v.Text()
	if !isText {
		if v != nil && len(v.JSON) > maxValueBytes {
			return &Value{Cut: true}
		}
		return v
	}
	kept := strings.ToValidUTF8(text[head:len(text)-tail], "")
	if head > 0 {
		kept = CutMark + kept
	}
	if tail > 0 {
		kept += CutMark
	}
	kept = Clip(kept, maxValueBytes)
	if kept == text {
		return v
	}
	encoded, _ := json.Marshal(kept) // A string always encodes.
	return &Value{JSON: encoded, Cut: true}
}
