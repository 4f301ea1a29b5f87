package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Output is one output of a Stack.
type Output struct {
	Name  string
	Value json.RawMessage
	// Masked says that the output is secret, and that Value is only the placeholder "[secret]".
	Masked bool
}

// Text returns a string without its quotes, and any other value as JSON.
func (o Output) Text() string { return unquote(o.Value) }

func unquote(value json.RawMessage) string {
	var text *string
	if err := json.Unmarshal(value, &text); err != nil || text == nil {
		return string(value)
	}
	return *text
}

// Outputs is a Stack's outputs, put together from its status and its outputs Secret. The status keeps the types of the values.
// The Secret has every value as a string, and also has the values that are secret or too large for the status.
type Outputs struct {
	stack       *v1.Stack
	showSecrets bool
	byName      map[string]Output
	// namesByKey maps each key of the Secret to its output's name, if the two differ.
	// For example, it maps the key "db_host" to the name "db host".
	namesByKey map[string]string
}

// OutputsOf returns a Stack's outputs, and masks the secret ones unless showSecrets is set.
// A caller that is not allowed to read the outputs Secret passes an empty Secret.
func OutputsOf(stack *v1.Stack, secret *corev1.Secret, showSecrets bool) Outputs {
	o := Outputs{stack: stack, showSecrets: showSecrets, byName: map[string]Output{}, namesByKey: namesByKey(stack, secret)}
	for name, value := range stack.Status.Outputs {
		output := Output{Name: name, Value: value.Raw}
		if len(output.Value) == 0 {
			output.Value = json.RawMessage("null")
		}
		output.Masked = output.Text() == protocol.SecretMask
		o.byName[name] = output
	}
	o.dropFirstReleaseMixUps(secret)
	o.addFromSecret(secret)
	return o
}

func (o Outputs) addFromSecret(secret *corev1.Secret) {
	var secretKeys []string
	hasList := json.Unmarshal([]byte(secret.Annotations[v1.AnnotationSecretOutputs]), &secretKeys) == nil
	for key, data := range secret.Data {
		name, renamed := o.namesByKey[key]
		if !renamed {
			name = key
		}
		known, found := o.byName[name]
		inStatus := found && known.Text() != protocol.CutOutput
		// Without the list of secret keys, every output that only the Secret has must count as secret.
		isSecret := known.Masked || slices.Contains(secretKeys, key) || (!hasList && !inStatus)
		if inStatus && !isSecret {
			continue
		}
		output := Output{Name: name, Masked: isSecret && !o.showSecrets}
		text := string(data)
		if output.Masked {
			text = protocol.SecretMask
		}
		output.Value, _ = json.Marshal(text) // Encoding a string cannot fail.
		o.byName[name] = output
	}
}

// namesByKey maps the Secret's keys to the names of their outputs. It reads the names from the Secret's annotation.
// A name is missing there if the annotation had no room for it, or if the first release wrote the Secret.
// Such a name is found by working out the key of each output in the status.
func namesByKey(stack *v1.Stack, secret *corev1.Secret) map[string]string {
	var names map[string]string
	if err := json.Unmarshal([]byte(secret.Annotations[protocol.AnnotationOutputNames]), &names); err != nil || names == nil {
		names = map[string]string{}
	}
	annotated := slices.Collect(maps.Values(names))
	for _, name := range namesBySizeOfValue(stack) {
		key := protocol.OutputKey(name)
		if key == name || slices.Contains(annotated, name) {
			continue
		}
		if _, hasSuffix := secret.Data[protocol.SuffixedOutputKey(name)]; hasSuffix {
			key = protocol.SuffixedOutputKey(name)
		}
		_, isAnotherName := stack.Status.Outputs[key]
		_, isTaken := names[key]
		if !isAnotherName && !isTaken {
			names[key] = name
		}
	}
	return names
}

// namesBySizeOfValue sorts the outputs in the status, smallest value first. The order matters if names such as "a b" and "a/b" both
// lead to the key "a_b", because that key holds the smaller of the two values.
func namesBySizeOfValue(stack *v1.Stack) []string {
	size := func(name string) int { return len(unquote(stack.Status.Outputs[name].Raw)) }
	names := slices.Sorted(maps.Keys(stack.Status.Outputs))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(size(a), size(b)) })
	return names
}

// List returns all outputs, sorted by name.
func (o Outputs) List() []Output {
	return slices.SortedFunc(maps.Values(o.byName), func(a, b Output) int { return cmp.Compare(a.Name, b.Name) })
}

// MaskedOutputError says that a secret output was asked for by name, but that secrets were not to be shown.
type MaskedOutputError struct{ Name string }

func (e *MaskedOutputError) Error() string { return "the output " + Line(e.Name) + " is secret" }

// Get returns the output with this name, or with this key in the Secret. A masked output is an error, because a script
// must not go on with the placeholder in place of the value.
func (o Outputs) Get(nameOrKey string) (Output, error) {
	output, found := o.find(nameOrKey)
	switch {
	case !found:
		return Output{}, Advise(fmt.Errorf("the Stack %s has no output %s", o.stack.Name, nameOrKey), "list them", VerbOutputs)
	case output.Masked && o.showSecrets:
		missing := fmt.Errorf("the Secret %s lacks the output %s", o.stack.OutputsSecretName(), Line(output.Name))
		return Output{}, Advise(missing, "write it again", VerbRetry)
	case output.Masked:
		return Output{}, &MaskedOutputError{Name: output.Name}
	}
	return output, nil
}

func (o Outputs) find(nameOrKey string) (Output, bool) {
	candidates := []string{nameOrKey}
	if name, found := o.namesByKey[nameOrKey]; found {
		candidates = append(candidates, name)
	}
	// A caller that may not read the Secret can still use a key, since the keys follow from the names.
	for name, key := range protocol.OutputKeys(slices.Collect(maps.Keys(o.byName))) {
		if key == nameOrKey {
			candidates = append(candidates, name)
		}
	}
	candidates = append(candidates, firstReleaseOutputNames(nameOrKey)...)
	for _, name := range candidates {
		if output, found := o.byName[name]; found {
			return output, true
		}
	}
	return Output{}, false
}
