// Package stackconfig lays configuration values over those of a stack's settings file, so that
// each string reaches the program as it is.
//
// The CLI encodes every value again as it loads the file, and its YAML library then damages some strings of several lines,
// however they were quoted. An encrypted value is safe from that, so such a string is set as a secret.
package stackconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/encoding"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"

	"github.com/stackjob/stackjob/internal/protocol"
)

// Config is a stack's configuration while the Stack's values are being added to it.
type Config struct {
	project string
	// file is the name of the settings file, for messages.
	file string
	// original has the values as the file had them, and values has them as they are now.
	original, values config.Map
	say              func(format string, args ...any)

	// given lists the values that the Stack has set, in order.
	given []entry
	// toEncrypt lists the values that EncryptSecrets still has to encrypt and set.
	toEncrypt []entry
	// overridden has a message for each of the Stack's secrets that a later value of the Stack has overridden.
	overridden []string
}

// entry is a value that the Stack gives, or a string inside such a value.
type entry struct {
	place
	// field is where the Stack gives the value, for messages.
	field string
	value []byte
	// secret is false for a plain string that is encrypted only because the file would damage it.
	secret bool
}

// New starts from the values of a settings file, which it changes in place. say writes a line of the log.
func New(project, file string, values config.Map, say func(format string, args ...any)) *Config {
	return &Config{project: project, file: file, original: maps.Clone(values), values: values, say: say}
}

// Set adds an item, which overrides any earlier value in the same place.
func (c *Config) Set(item protocol.ConfigItem) error {
	at, err := placeOf(c.project, item)
	if err != nil {
		return err
	}
	if item.Absent {
		return c.keepOriginal(at, item)
	}
	next := entry{place: at, field: item.Field, value: item.Value, secret: item.Secret}
	c.noteOverridden(next)
	c.warnOfDottedKey(next)
	c.given = append(c.given, next)
	c.toEncrypt = slices.DeleteFunc(c.toEncrypt, func(earlier entry) bool { return earlier.overlaps(at) })
	if item.Secret {
		c.toEncrypt = append(c.toEncrypt, next)
		// Until the secret is encrypted, an empty string stands in for it. The string reserves the secret's index in a list,
		// and replaces any secure value of the file.
		return at.set(c.values, config.NewValue(""))
	}
	return c.setPlain(at, item)
}

func (c *Config) setPlain(at place, item protocol.ConfigItem) error {
	var tree any = string(item.Value)
	if item.JSON {
		decoder := json.NewDecoder(bytes.NewReader(item.Value))
		decoder.UseNumber()
		if err := decoder.Decode(&tree); err != nil {
			return err
		}
	}
	tree, err := c.protectFragileStrings(item.Field, at, tree)
	if err != nil {
		return err
	}
	text, isText := tree.(string)
	switch {
	case isText && item.JSON && at.nested():
		return at.set(c.values, config.NewTypedValue(text, config.TypeString))
	case isText:
		// At a path, Pulumi turns an untyped 42 into a number and true into a boolean, as `pulumi config set --path` does.
		return at.set(c.values, config.NewValue(text))
	}
	object, err := json.Marshal(tree)
	return errors.Join(err, at.set(c.values, config.NewObjectValue(string(object))))
}

// keepOriginal falls back on the settings file's value for an item that can no longer be read, as when its Secret has been deleted.
// The file's value has to be set again, because an earlier item may have replaced the whole structured value around it.
func (c *Config) keepOriginal(at place, item protocol.ConfigItem) error {
	value, found := at.get(c.original)
	if !found {
		return nil
	}
	if !item.JSON && !value.Secure() && !value.Object() {
		text, _ := value.Value(config.NopDecrypter) // NopDecrypter never fails.
		value = config.NewTypedValue(text, config.TypeString)
	}
	return at.set(c.values, value)
}

// EncryptSecrets encrypts the secret values and puts them in their places. It calls encrypt once, if there are any.
func (c *Config) EncryptSecrets(encrypt func(values [][]byte) (ciphertexts []string, err error)) error {
	if len(c.toEncrypt) == 0 {
		return nil
	}
	var values [][]byte
	for _, secret := range c.toEncrypt {
		values = append(values, secret.value)
	}
	ciphertexts, err := encrypt(values)
	if err != nil {
		return fmt.Errorf("encrypting the secret configuration: %w", err)
	}
	for i, secret := range c.toEncrypt {
		if err := secret.set(c.values, config.NewSecureValue(ciphertexts[i])); err != nil {
			return fmt.Errorf("%s: %w", secret.field, err)
		}
	}
	return nil
}

// protectFragileStrings finds the strings in a JSON value that the settings file would damage.
// It adds each to the values to encrypt, and returns the JSON value with empty strings in their places.
func (c *Config) protectFragileStrings(field string, at place, tree any) (_ any, err error) {
	switch node := tree.(type) {
	case string:
		if !survives(at, node) {
			c.toEncrypt = append(c.toEncrypt, entry{place: at, field: field, value: []byte(node)})
			c.say("%s: %s is set as a secret, because Pulumi's settings file cannot hold it in clear text", field, at)
			return "", nil
		}
	case []any:
		for i, element := range node {
			node[i], err = c.protectFragileStrings(field, at.below(i), element)
			if err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			if !survives(at.below(name), "") {
				return nil, errors.New("one of its keys does not fit Pulumi's settings file: take the line breaks out of that key")
			}
			node[name], err = c.protectFragileStrings(field, at.below(name), node[name])
			if err != nil {
				return nil, err
			}
		}
	}
	return tree, nil
}

// survives reports whether a string is still the same after it was written to a settings file and read back.
// The place matters, because the YAML library damages more strings inside a list than inside a map.
func survives(at place, text string) bool {
	var tree any = text
	for _, element := range slices.Backward(at.path) {
		if name, isName := element.(string); isName {
			tree = map[string]any{name: tree}
		} else {
			tree = []any{tree}
		}
	}
	tree = map[string]any{at.namespace: tree}
	file, err := encoding.YAML.Marshal(tree)
	if err != nil {
		return false
	}
	var readBack any
	return encoding.YAML.Unmarshal(file, &readBack) == nil && reflect.DeepEqual(tree, readBack)
}
