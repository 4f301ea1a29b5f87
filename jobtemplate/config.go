package jobtemplate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/refs"
)

// config lists the configuration. Of two items with the same key, the later wins. A destroy may start although a referenced Secret or
// ConfigMap has gone. The item is then left out, or marked Absent if it sets a path, so that the run uses the retained value.
func config(stack *v1.Stack, objects refs.Objects) []protocol.ConfigItem {
	spec := &stack.Spec
	items := templateConfig(stack)
	for _, key := range slices.Sorted(maps.Keys(spec.Config)) {
		items = append(items, jsonItem(key, specKey("config", key), spec.Config[key].Raw))
	}
	items = append(items, pathsLast(configRefItems(spec, objects))...)
	for _, key := range slices.Sorted(maps.Keys(spec.OutputsRef)) {
		ref := outputRef(key, spec.OutputsRef[key])
		if value, found := objects.Value(ref); found {
			items = append(items, protocol.ConfigItem{
				Key: key, Field: ref.Field, Value: value, JSON: spec.OutputsRef[key].JSON, Secret: !objects.PlainOutput(ref),
			})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Secrets)) {
		items = append(items, protocol.ConfigItem{Key: key, Field: specKey("secrets", key), Value: []byte(spec.Secrets[key]), Secret: true})
	}
	return append(items, pathsLast(secretsRefItems(spec, objects))...)
}

func configRefItems(spec *v1.StackSpec, objects refs.Objects) (items []protocol.ConfigItem) {
	for key, given := range spec.ConfigRef {
		ref := configMapRef(key, given)
		value, found := objects.Value(ref)
		item := protocol.ConfigItem{Key: key, Field: ref.Field, Value: value, JSON: given.JSON, Path: given.Path, Absent: !found}
		// The value is passed as a JSON string so that "8080" stays text. Pulumi would otherwise turn it into a number.
		if found && given.Path && !given.JSON && utf8.Valid(value) {
			item.Value, _ = json.Marshal(string(value)) // a string always encodes
			item.JSON = true
		}
		if found || given.Path {
			items = append(items, item)
		}
	}
	return items
}

func secretsRefItems(spec *v1.StackSpec, objects refs.Objects) (items []protocol.ConfigItem) {
	for key, given := range spec.SecretsRef {
		item, found := protocol.ConfigItem{Key: key, Field: specKey("secretsRef", key), Secret: true, Path: given.Path}, true
		if given.Type == v1.RefLiteral {
			item.Value = []byte(given.Literal.Value)
		} else {
			item.Value, found = objects.Value(secretConfigRef(key, given.Secret))
		}
		item.Absent = !found
		if found || given.Path {
			items = append(items, item)
		}
	}
	return items
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// pathsLast sorts the items of one spec field. Whole values come first, and then paths. List indexes are compared as numbers, so
// that hosts[2] comes before hosts[10].
func pathsLast(items []protocol.ConfigItem) []protocol.ConfigItem {
	rank := func(item protocol.ConfigItem) string {
		if !item.Path {
			return "0"
		}
		return "1" + listIndex.ReplaceAllStringFunc(item.Key, func(index string) string { return fmt.Sprintf("[%20s", index[1:]) })
	}
	slices.SortFunc(items, func(a, b protocol.ConfigItem) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Key, b.Key))
	})
	return items
}

func templateConfig(stack *v1.Stack) []protocol.ConfigItem {
	var items []protocol.ConfigItem
	settings, path := templateSettings(stack)
	for i, given := range settings.Config {
		item := protocol.ConfigItem{Key: given.Key, Field: path.Child("config").Index(i).String()}
		if from := given.ValueFrom; from != nil {
			item.FromEnv, item.FromFile = from.Env, from.Path
			item.JSON = from.JSON
		} else {
			item = jsonItem(item.Key, item.Field, given.Value.Raw)
		}
		item.Path, item.Secret = given.Path, given.Secret
		items = append(items, item)
	}
	return items
}

func jsonItem(key, where string, raw []byte) protocol.ConfigItem {
	var text string
	if len(raw) == 0 || (isString(raw) && json.Unmarshal(raw, &text) == nil) {
		return protocol.ConfigItem{Key: key, Field: where, Value: []byte(text)}
	}
	return protocol.ConfigItem{Key: key, Field: where, Value: raw, JSON: true}
}

func isString(raw []byte) bool { return bytes.HasPrefix(raw, []byte(`"`)) }
