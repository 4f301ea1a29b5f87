// Package exports decides what the Secrets and ConfigMaps of spec.exports have to hold. It is pure.
package exports

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/refs"
)

// Object is a Secret or a ConfigMap.
type Object struct {
	metav1.ObjectMeta
	Data map[string][]byte
}

// Problem says why an export is not as the spec asks.
type Problem struct{ Reason, Message string }

// Chores is what to do to the objects.
type Chores struct {
	// Write has the objects to create or update. One that exists has the resource version that was read.
	Write map[v1.Exported]*Object
	// Delete has the Stack's objects that the spec no longer asks for.
	Delete []v1.Exported
	// Remaining is the next status.exports. An object is created only once the stored status lists it, and stays listed until it is seen
	// to have gone, so that no crash can leave one behind.
	Remaining []v1.Exported
	Problems  []Problem
}

// Concerned lists the objects that Decide has to know of.
func Concerned(stack *v1.Stack) []v1.Exported {
	all := slices.Clone(stack.Status.Exports)
	for _, export := range stack.Spec.Exports {
		if !slices.Contains(all, export.Object()) {
			all = append(all, export.Object())
		}
	}
	return all
}

// Decide compares the objects that exist with the spec. outputs is the Stack's outputs Secret, or nil. expired says that the Stack's
// resources have been destroyed under spec.expireAfter.
func Decide(stack *v1.Stack, outputs *corev1.Secret, expired bool, existing map[v1.Exported]*Object) Chores {
	chores := Chores{Write: map[v1.Exported]*Object{}}
	for _, name := range Concerned(stack) {
		object := existing[name]
		isOurs, i := object.isOf(stack), indexOf(stack, name)
		if i >= 0 || isOurs {
			chores.Remaining = append(chores.Remaining, name)
		}
		switch {
		case i < 0 || expired:
			if isOurs && object.DeletionTimestamp == nil {
				chores.Delete = append(chores.Delete, name)
			}
		case object != nil && !isOurs:
			chores.problem(v1.ReasonNameTaken, "The %s is someone else's, and is left alone. Remove it, or choose another name.", name)
		case !slices.Contains(stack.Status.Exports, name): // the next pass finds it in the stored status
		case object != nil && object.DeletionTimestamp != nil: // it is made anew once it has gone
		case !hasOutputs(stack, outputs): // the outputs are unknown, which is not the same as gone
			chores.problem(v1.ReasonOutputMissing, "The %s is not written, because the Secret %s has no outputs. An update writes them.",
				name, stack.OutputsSecretName())
		default:
			chores.follow(stack, stack.Spec.Exports[i], outputs, object)
		}
	}
	return chores
}

// Leave decides what becomes of the objects of a Stack that goes. heirs are the Stacks that write to its states. An object that one of them
// exports too is passed on, so that a workload does not miss it when a Stack is renamed. The others are deleted.
//
// The objects have no owner, because the garbage collector would remove them while the resources still live: at an uninstall, and at the
// very start of a deletion in the foreground.
func Leave(stack *v1.Stack, heirs []*v1.Stack, existing map[v1.Exported]*Object) Chores {
	chores := Chores{Write: map[v1.Exported]*Object{}}
	for _, name := range Concerned(stack) {
		object := existing[name]
		if !object.isOf(stack) {
			continue
		}
		heir := slices.IndexFunc(heirs, func(heir *v1.Stack) bool { return indexOf(heir, name) >= 0 })
		if heir < 0 {
			chores.Delete = append(chores.Delete, name)
			continue
		}
		passed := &Object{ObjectMeta: *object.DeepCopy(), Data: object.Data}
		passed.Labels[v1.LabelExportOf] = v1.LabelValue(heirs[heir].Name)
		chores.Write[name] = passed
	}
	return chores
}

// isOf reports whether the object, which may be nil, is an export of this Stack.
func (o *Object) isOf(stack *v1.Stack) bool {
	return o != nil && o.Labels[v1.LabelExportOf] == v1.LabelValue(stack.Name)
}

// indexOf returns the place of an object in spec.exports, or -1.
func indexOf(stack *v1.Stack, name v1.Exported) int {
	return slices.IndexFunc(stack.Spec.Exports, func(export v1.Export) bool { return export.Object() == name })
}

func (c *Chores) problem(reason, format string, args ...any) {
	c.Problems = append(c.Problems, Problem{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// hasOutputs is false for the empty Secret that the operator makes before a run has written to it.
func hasOutputs(stack *v1.Stack, outputs *corev1.Secret) bool {
	return outputs != nil && stack.OwnsOutputs(outputs) && metav1.HasAnnotation(outputs.ObjectMeta, v1.AnnotationSecretOutputs)
}

// follow brings one object in line with the outputs. An object is created only with all of its keys, so that a workload does not start
// without one. An object that exists loses a key whose output has gone or has become secret. But while the spec is yet to be deployed,
// the update may bring the output, so the object then stays as it is.
func (c *Chores) follow(stack *v1.Stack, export v1.Export, outputs *corev1.Secret, object *Object) {
	// A garbled list leaves secretKeys nil, and every output then counts as secret.
	var secretKeys []string
	_ = json.Unmarshal([]byte(outputs.Annotations[v1.AnnotationSecretOutputs]), &secretKeys)

	data, lacksOutput := map[string][]byte{}, false
	for _, key := range slices.Sorted(maps.Keys(export.Keys)) {
		output := export.Keys[key]
		outputKey := keyOf(output, outputs)
		value, exists := outputs.Data[outputKey]
		switch {
		case !exists:
			lacksOutput = true
			c.problem(v1.ReasonOutputMissing, "The %s lacks the key %s, because the Stack has no output %q.", export.Object(), key, output)
		case export.Kind == refs.ConfigMap && (secretKeys == nil || slices.Contains(secretKeys, outputKey)):
			c.problem(v1.ReasonSecretOutput, "The %s lacks the key %s, because the output %q is secret. Export it to a Secret.",
				export.Object(), key, output)
		default:
			data[key] = value
		}
	}
	if (object == nil && len(data) < len(export.Keys)) || (lacksOutput && !specIsDeployed(stack)) {
		return
	}
	wanted := &Object{ObjectMeta: metadataOf(stack, export, object), Data: data}
	if object == nil || !equality.Semantic.DeepEqual(object, wanted) {
		c.Write[export.Object()] = wanted
	}
}

func specIsDeployed(stack *v1.Stack) bool {
	last := stack.Status.LastUpdate
	return last != nil && last.State == v1.OutcomeSucceeded && last.Generation == stack.Generation
}

// keyOf returns the key under which the outputs Secret has an output. It differs from the name if that has a character such as a space.
func keyOf(output string, outputs *corev1.Secret) string {
	var names map[string]string
	_ = json.Unmarshal([]byte(outputs.Annotations[protocol.AnnotationOutputNames]), &names) // Most Secrets lack the annotation.
	for key, name := range names {
		if name == output {
			return key
		}
	}
	return output
}
