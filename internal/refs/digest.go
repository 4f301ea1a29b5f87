package refs

import (
	"maps"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Digest returns a digest of the values that are referenced with the given Use, and of extra. It does not depend on which fields of the
// Stack have the references, or on their order.
func (o Objects) Digest(refs []Ref, use Use, extra ...string) string {
	var parts []string
	for _, ref := range refs {
		if ref.Use == use && len(o[ref.Need].Data) > 0 {
			parts = append(parts, v1.Digest(append(o.values(ref), ref.Kind, ref.Name)...))
		}
	}
	slices.Sort(parts)
	return v1.Digest(slices.Concat(extra, slices.Compact(parts))...)
}

// values lists the keys and values that a reference uses. Their digest goes into the status, so for a Secret the list begins with its UID
// as a salt. Someone who cannot read the Secret then cannot test guesses against the digest.
func (o Objects) values(ref Ref) (parts []string) {
	object := o[ref.Need]
	if ref.Kind == Secret {
		parts = append(parts, object.UID)
	}
	// When another Stack's output becomes secret, the digest must change and start a run. Otherwise the value would stay
	// in clear text in this Stack's state.
	if ref.Output && !o.PlainOutput(ref) {
		parts = append(parts, "secret")
	}
	for _, key := range slices.Sorted(maps.Keys(object.Data)) {
		if ref.Key == "" || ref.Key == key {
			parts = append(parts, key, string(object.Data[key]))
		}
	}
	return parts
}

// Parts returns a digest for each referenced object, under a name such as "Secret db". It lets a message say which object has changed.
func (o Objects) Parts(refs []Ref) map[string]string {
	parts := map[string]string{}
	for _, ref := range refs {
		if _, exists := o[ref.Need]; exists {
			name := ref.Kind + " " + ref.Name
			parts[name] = v1.Digest(append(o.values(ref), parts[name])...)
		}
	}
	return parts
}

// Versions is a digest that changes with each write to one of the referenced objects.
func (o Objects) Versions(refs []Ref) string {
	var versions []string
	for _, ref := range refs {
		versions = append(versions, o[ref.Need].Version)
	}
	return v1.Digest(versions...)
}
