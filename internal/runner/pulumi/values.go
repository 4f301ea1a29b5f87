package pulumi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackjob/stackjob/internal/protocol"
)

// This file works out the values that a step changes, from the resource before and after the step as an event has it.

// maxValueBytes limits the memory that the values of all steps take. A logbook has no room for more anyway.
const maxValueBytes = 4 << 20

// attachValues gives a step the values that find takes from an event, as long as the report has room for them.
func (r *Report) attachValues(step *Step, m *stepMetadata, find func(*stepMetadata) []protocol.PropertyChange) {
	r.valueBytes -= sizeOf(step.Values)
	if r.valueBytes > maxValueBytes {
		step.Values, step.ValuesCut = nil, true
		return
	}
	values := find(m)
	step.ValuesCut = len(values) > protocol.MaxValues
	step.Values = slices.Clone(values[:min(len(values), protocol.MaxValues)])
	r.valueBytes += sizeOf(step.Values)
}

func sizeOf(values []protocol.PropertyChange) (size int) {
	const overhead = 200
	for _, change := range values {
		size += overhead + len(change.Path)
		for _, side := range []*protocol.Value{change.Before, change.After} {
			if side != nil {
				size += len(side.JSON)
			}
		}
	}
	return size
}

// changedInputs lists the inputs that a create, an update or a replacement changes.
func changedInputs(m *stepMetadata) []protocol.PropertyChange {
	old := cmp.Or(m.Old, &eventResource{})
	if m.Op == "same" && bytes.Equal(old.Inputs, m.New.Inputs) && !bytes.Contains(old.Inputs, []byte(sig.Secret)) {
		return nil // This spares decoding the many resources that do not change.
	}
	before, after := decodeProperties(old.Inputs), decodeProperties(m.New.Inputs)
	actual, expected := decodeProperties(old.Outputs), decodeProperties(m.New.Outputs)
	named := m.changedPaths()

	var found []protocol.PropertyChange
	for _, name := range keysOf(before, after) {
		changes := compare(pathTo("", name), before[name], after[name], named)
		isNamed := slices.ContainsFunc(named, func(path string) bool { return overlap(path, pathTo("", name)) })
		if len(changes) == 0 && isNamed && m.Op != "same" {
			// The program asks for the same as before, so it is the resource that has drifted, and the update puts it back.
			changes = compare(pathTo("", name), actual[name], after[name], nil)
			changes = slices.DeleteFunc(changes, func(change protocol.PropertyChange) bool { return change.After == nil })
		}
		// A provider or additionalSecretOutputs can declare a property secret for which the program gives a plain value.
		declaredSecret := isSecret(actual[name]) || isSecret(expected[name])
		if declaredSecret && !hasSecret(before[name]) && !hasSecret(after[name]) {
			for i := range changes {
				changes[i] = changes[i].Masked()
			}
		}
		found = append(found, changes...)
	}
	return found
}

// changedOutputs lists the outputs in which a resource differs after a refresh, or the outputs that the program changes.
func changedOutputs(m *stepMetadata) []protocol.PropertyChange {
	old := cmp.Or(m.Old, &eventResource{})
	return compareObjects("", decodeProperties(old.Outputs), decodeProperties(m.New.Outputs), m.changedPaths())
}

// compare lists the parts in which two values differ. Events hide the value of a secret, so a secret that is there on both sides
// counts as changed only if its path overlaps one of the named paths.
func compare(path string, before, after any, named []string) []protocol.PropertyChange {
	change := func() protocol.PropertyChange {
		return protocol.PropertyChange{Path: path, Before: valueOf(before), After: valueOf(after)}
	}
	if isSecret(before) && isSecret(after) && !slices.ContainsFunc(named, func(other string) bool { return overlap(path, other) }) {
		return nil
	}
	if isSecret(before) || isSecret(after) {
		return []protocol.PropertyChange{change().Masked()}
	}

	oldObject, wasObject := before.(map[string]any)
	newObject, isObject := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case (wasObject || before == nil) && (isObject || after == nil) && len(oldObject)+len(newObject) > 0:
		return compareObjects(path, oldObject, newObject, named)
	case (wasList || before == nil) && (isList || after == nil) && len(oldList)+len(newList) > 0:
		return compareLists(path, oldList, newList, named)
	case reflect.DeepEqual(before, after):
		return nil
	case hasSecret(before) || hasSecret(after):
		return []protocol.PropertyChange{change().Masked()}
	case len(oldObject)+len(newObject)+len(oldList)+len(newList) > 0:
		// The value changes its type, so its old parts go and its new parts come.
		return append(compare(path, before, nil, named), compare(path, nil, after, named)...)
	}
	return []protocol.PropertyChange{change()}
}

func compareObjects(path string, before, after map[string]any, named []string) (changes []protocol.PropertyChange) {
	for _, key := range keysOf(before, after) {
		changes = append(changes, compare(pathTo(path, key), before[key], after[key], named)...)
	}
	return changes
}

func compareLists(path string, before, after []any, named []string) (changes []protocol.PropertyChange) {
	element := func(list []any, i int) any {
		if i < len(list) {
			return list[i]
		}
		return nil
	}
	for i := range max(len(before), len(after)) {
		changes = append(changes, compare(fmt.Sprintf("%s[%d]", path, i), element(before, i), element(after, i), named)...)
	}
	return changes
}

// keysOf returns the keys of two objects, without those that are Pulumi's or a provider's own bookkeeping, such as __defaults.
func keysOf(before, after map[string]any) []string {
	keys := sortedSet(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	return slices.DeleteFunc(keys, func(key string) bool { return key == sig.Key || strings.HasPrefix(key, "__") })
}

func valueOf(value any) *protocol.Value {
	switch value {
	case nil:
		return nil
	case unknownValue:
		return &protocol.Value{Unknown: true}
	}
	encoded, _ := json.Marshal(value) // It was decoded from JSON.
	return &protocol.Value{JSON: encoded}
}

func isSecret(value any) bool {
	object, _ := value.(map[string]any)
	return object[sig.Key] == sig.Secret
}

func hasSecret(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return isSecret(value) || slices.ContainsFunc(slices.Collect(maps.Values(value)), hasSecret)
	case []any:
		return slices.ContainsFunc(value, hasSecret)
	}
	return false
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// pathTo appends a key to a path, in Pulumi's notation.
func pathTo(parent, key string) string {
	switch {
	case !plainKey.MatchString(key):
		return parent + "[" + strconv.Quote(key) + "]"
	case parent == "":
		return key
	}
	return parent + "." + key
}

// overlap reports whether two paths lead to the same property, or one leads into the other. Providers differ in how they write a key,
// so a.b and a["b"] count as the same.
func overlap(a, b string) bool {
	isPunctuation := func(r rune) bool { return strings.ContainsRune(`.[]"`, r) }
	first, second := strings.FieldsFunc(a, isPunctuation), strings.FieldsFunc(b, isPunctuation)
	shared := min(len(first), len(second))
	return slices.Equal(first[:shared], second[:shared])
}
