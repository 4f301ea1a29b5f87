// Package refs describes the Secrets and ConfigMaps that a Stack refers to, and what was found in them.
package refs

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// These are the kinds of object that a Stack refers to, or that its destroy needs.
const (
	Secret                = "Secret"
	ConfigMap             = "ConfigMap"
	ServiceAccount        = "ServiceAccount"
	PersistentVolumeClaim = "PersistentVolumeClaim"
	PersistentVolume      = "PersistentVolume"
	Namespace             = "Namespace"
	Role                  = "Role"
	RoleBinding           = "RoleBinding"
)

// Use says what a change to a referenced value means.
type Use int

// The uses.
const (
	// Config is for a value that the program gets. A change to it starts a run.
	Config Use = iota
	// Credential is for a value that only gives access. A change to it starts a run only if the Stack is failing.
	Credential
)

// Ref is a reference to an object in the Stack's namespace. That is usually a Secret or a ConfigMap, but may be the pod's ServiceAccount or
// a PersistentVolumeClaim.
type Ref struct {
	v1.Need
	// Key is empty if the whole object is used.
	Key string
	// Field is the path of the Stack's field that has the reference. Messages quote it.
	Field    string
	Use      Use
	Optional bool
	// Dispensable says that a destroy can do without the object, because it can use the retained files instead. That is so for
	// configuration, and for the credentials of the source.
	Dispensable bool
	// Output says that the object is another Stack's outputs Secret.
	Output bool
}

// Object is the content of a Secret or ConfigMap.
type Object struct {
	UID string
	// Version is the object's resourceVersion.
	Version string
	Data    map[string][]byte
	// SecretOutputs is set for a Stack's outputs Secret. It is the annotation that lists the keys of the secret outputs, as JSON.
	SecretOutputs string
	// ExportOf names the Stack that exports the object, if one does.
	ExportOf string
}

// Objects holds the referenced objects that exist.
type Objects map[v1.Need]Object

// Exporters returns the sorted names of the Stacks that export any of the objects.
func (o Objects) Exporters() (names []string) {
	for _, object := range o {
		if object.ExportOf != "" {
			names = append(names, object.ExportOf)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Value returns the value of a reference to a key.
func (o Objects) Value(ref Ref) ([]byte, bool) {
	value, found := o[ref.Need].Data[ref.Key]
	return value, found
}

// PlainOutput reports whether a reference leads to an output that is known not to be secret.
func (o Objects) PlainOutput(ref Ref) bool {
	var secret []string
	return json.Unmarshal([]byte(o[ref.Need].SecretOutputs), &secret) == nil && secret != nil && !slices.Contains(secret, ref.Key)
}

// Check returns an error for the first required reference whose object or key does not exist.
func (o Objects) Check(refs []Ref) error {
	for _, ref := range refs {
		_, exists := o[ref.Need]
		_, hasKey := o.Value(ref)
		switch {
		case ref.Optional:
		case !exists:
			return fmt.Errorf("%s: the %s %q does not exist in this namespace", ref.Field, ref.Kind, ref.Name)
		case ref.Key != "" && !hasKey:
			return fmt.Errorf("%s: the %s %q has no key %q", ref.Field, ref.Kind, ref.Name, ref.Key)
		}
	}
	return nil
}

// Describe lists objects in a fixed order, as in "ConfigMap settings, Secret cloud".
func Describe(needs []v1.Need) string {
	var names []string
	for _, need := range needs {
		names = append(names, need.Kind+" "+need.Name)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// ToSecret returns a reference to a key of a Secret.
func ToSecret(path *field.Path, name, key string) Ref {
	return Ref{Need: v1.Need{Kind: Secret, Name: name}, Key: key, Field: path.String(), Use: Credential}
}

// ValidateName checks the name of a referenced object.
func ValidateName(path *field.Path, name string) *field.Error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return field.Invalid(path, name, "no object can have this name")
	}
	return nil
}

// Validate checks that a ResourceRef is complete, and is either a literal or a key of a Secret in the given namespace. It refuses one that
// sets Path, so a caller that allows paths has to clear that field first.
func Validate(path *field.Path, ref v1.ResourceRef, namespace string) *field.Error {
	switch {
	case ref.Path:
		return field.Forbidden(path.Child("path"), "only an entry of spec.secretsRef can name a path")
	case ref.Type == v1.RefLiteral && ref.Literal == nil:
		return field.Required(path.Child("literal"), "type Literal needs it")
	case ref.Type == v1.RefLiteral:
		return nil
	case ref.Type != v1.RefSecret:
		return field.Invalid(path.Child("type"), ref.Type,
			"use Secret or Literal: the operator does not read its own environment or files for a Stack")
	case ref.Secret == nil:
		return field.Required(path.Child("secret"), "type Secret needs it")
	case ref.Secret.Namespace != "" && ref.Secret.Namespace != namespace:
		return field.Invalid(path.Child("secret", "namespace"), ref.Secret.Namespace,
			"a Stack can use only the Secrets of its own namespace")
	case ref.Secret.Key == "":
		return field.Required(path.Child("secret", "key"), "")
	}
	return ValidateName(path.Child("secret", "name"), ref.Secret.Name)
}
