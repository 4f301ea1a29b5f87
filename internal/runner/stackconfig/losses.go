package stackconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// noteOverridden records a message for each of the Stack's earlier secrets that the entry next overrides.
func (c *Config) noteOverridden(next entry) {
	for _, earlier := range c.toEncrypt {
		if !earlier.secret || !earlier.overlaps(next.place) {
			continue
		}
		advice := "Take one of them out."
		if len(earlier.path) > len(next.path) && !next.secret {
			advice = "Give the secret in spec.secretsRef with path: true, which is laid over structured values."
		}
		message := fmt.Sprintf("%s would override the secret %s of %s. %s", next.field, earlier.place, earlier.field, advice)
		c.overridden = append(c.overridden, message)
	}
}

// warnOfDottedKey logs a warning if a secret has a key such as db.password, and there is also a structured value db.
// Its author probably meant a path, but without path: true the dot is just a part of the key.
func (c *Config) warnOfDottedKey(next entry) {
	name, _, dotted := strings.Cut(fmt.Sprint(next.path[0]), ".")
	if !next.secret || !dotted || next.nested() {
		return
	}
	outer, _ := place{next.namespace, resource.PropertyPath{name}}.get(c.values)
	if outer.Object() {
		c.say("%s is a key of its own, and no part of the structured value %s; spec.secretsRef with path: true would make it one",
			next.field, name)
	}
}

// LostSecrets returns a message for each secret that would not reach the program, because another value overrides it.
func (c *Config) LostSecrets() []string {
	var messages []string
	for _, at := range c.securePlacesInFile() {
		i := slices.IndexFunc(c.given, func(given entry) bool { return given.overlaps(at) })
		if i < 0 {
			continue
		}
		// A Stack may replace a secure value of the file on purpose, by putting another value in exactly its place.
		_, hasValue := at.get(c.values)
		if hasValue && len(c.given[i].path) <= len(at.path) {
			continue
		}
		messages = append(messages, fmt.Sprintf(
			"%s would drop the secret %s of %s. Give that secret in spec.secretsRef with path: true, or take it out of the file.",
			c.given[i].field, at, c.file))
	}
	slices.Sort(messages)
	return append(messages, c.overridden...)
}

// securePlacesInFile lists where the settings file has secure values, including those inside structured values.
func (c *Config) securePlacesInFile() (places []place) {
	for key, value := range c.original {
		if !value.Secure() {
			continue
		}
		at := place{key.Namespace(), resource.PropertyPath{key.Name()}}
		if tree, err := value.ToObject(); err == nil && value.Object() {
			places = append(places, securePlaces(at, tree)...)
		} else {
			places = append(places, at)
		}
	}
	return places
}

// securePlaces lists the secure values inside a structured value.
func securePlaces(at place, tree any) (places []place) {
	switch node := tree.(type) {
	case []any:
		for i, element := range node {
			places = append(places, securePlaces(at.below(i), element)...)
		}
	case map[string]any:
		if _, isText := node["secure"].(string); isText && len(node) == 1 {
			return []place{at}
		}
		for name, member := range node {
			places = append(places, securePlaces(at.below(name), member)...)
		}
	}
	return places
}
