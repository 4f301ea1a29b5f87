// Package lenient decodes objects that have values which their Go types cannot hold, such as a number too large for an int32.
// A CRD's schema can accept such a value, and an object may have been stored under an older schema. A typed client would fail
// on that one object, and so on every list that has it.
package lenient

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Decode converts the content of an unstructured object, which it does not change. Each value that
// cannot be read is left at zero, and listed.
func Decode[T any](object map[string]any) (*T, Problems) {
	var (
		typed T
		s     sieve
	)
	kept := s.fields(object, reflect.TypeFor[T](), nil)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(kept, &typed); err != nil {
		s.problems = append(s.problems, Problem{Detail: err.Error()})
	}
	return &typed, s.problems
}

// Stack decodes a Stack for display, without its managed fields. It does not return the problems,
// because the operator reports them in the Stack's conditions.
func Stack(stored *unstructured.Unstructured) *v1.Stack {
	stored.SetManagedFields(nil)
	stack, _ := Decode[v1.Stack](stored.Object)
	return stack
}

// sieve walks a JSON value and its Go type side by side, and returns a copy without the values that the type cannot hold.
type sieve struct{ problems Problems }

func (s *sieve) value(value any, t reflect.Type, path *field.Path) any {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch {
	case value == nil, t == reflect.TypeOf(value), t == rawType, t == jsonType:
		return value
	case reflect.PointerTo(t).Implements(unmarshalerType):
		// A type that decodes itself, such as a quantity, is checked as a whole below, even though it is a struct.
	case t.Kind() == reflect.Struct && isObject:
		return s.fields(object, t, path)
	case t.Kind() == reflect.Map && isObject:
		object = maps.Clone(object)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			object[key] = s.value(object[key], t.Elem(), path.Key(key))
		}
		return object
	case t.Kind() == reflect.Slice && isList:
		list = slices.Clone(list)
		for i := range list {
			list[i] = s.value(list[i], t.Elem(), path.Index(i))
		}
		return list
	}
	if holds(t, value) {
		return value
	}
	s.problems = append(s.problems, Problem{Field: path.String(), Detail: "expected " + describe(t)})
	return nil
}

func (s *sieve) fields(object map[string]any, t reflect.Type, path *field.Path) map[string]any {
	object = maps.Clone(object)
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		value, present := object[name]
		switch {
		case f.Anonymous && name == "":
			object = s.fields(object, f.Type, path)
		case present && t == podTemplateType && name == "spec":
			// The Go type keeps this field as raw JSON, but the operator later decodes it as a PodSpec.
			object[name] = s.value(value, reflect.TypeFor[corev1.PodSpec](), path.Child(name))
		case present:
			object[name] = s.value(value, f.Type, path.Child(name))
		}
	}
	return object
}

var (
	unmarshalerType = reflect.TypeFor[json.Unmarshaler]()
	rawType         = reflect.TypeFor[runtime.RawExtension]()
	jsonType        = reflect.TypeFor[apiextensionsv1.JSON]()
	quantityType    = reflect.TypeFor[resource.Quantity]()
	timeType        = reflect.TypeFor[metav1.Time]()
	podTemplateType = reflect.TypeFor[v1.PodTemplate]()
)

// A quantity that is very long or has a huge exponent is refused without being parsed. Parsing or comparing a quantity works out all of its
// digits, which for 1e999999999 takes hours.
const maxQuantityBytes = 100

var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d{3}`)

// holds reports whether a value can be decoded as a type, and then encoded and decoded again. The second round catches a time such as
// 9999-12-31T23:00:00-05:00, which is encoded in UTC with the year 10000, and then cannot be decoded.
func holds(t reflect.Type, value any) bool {
	for range 2 {
		text, err := json.Marshal(value)
		if err != nil || (t == quantityType && (len(text) > maxQuantityBytes || hugeExponent.Match(text))) {
			return false
		}
		value = reflect.New(t).Interface()
		if json.Unmarshal(text, value) != nil {
			return false
		}
	}
	return true
}

// describe says what values a type takes. A message never quotes the value that was found, because it may be a secret.
func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == quantityType:
		return "a quantity such as 500m or 2Gi"
	case t == timeType:
		return "a time such as 2025-01-31T12:00:00Z"
	case reflect.PointerTo(t).Implements(unmarshalerType):
		return "a valid " + t.Name()
	case kind == reflect.Int32, kind == reflect.Int64:
		return fmt.Sprintf("a whole number that fits into %d bits", t.Bits())
	case kind == reflect.Struct, kind == reflect.Map:
		return "an object"
	case kind == reflect.Slice:
		return "a list"
	default:
		return "a " + kind.String()
	}
}
