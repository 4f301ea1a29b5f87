package pulumi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// lifecycle has the options that decide whether and how a resource is deleted. A state has them, but neither Pulumi's
// events nor its plan files do. The only place where a preview shows them is the log of the program's calls to the engine.
type lifecycle struct {
	DeletedWith      string   `json:"deletedWith"`
	ReplaceWith      []string `json:"replaceWith"`
	ReplaceOnChanges []string `json:"replaceOnChanges"`
	// Trigger only says whether there is a replacementTrigger. A change of its value causes a replacement, which Pulumi shows.
	Trigger *ignored `json:"replacementTrigger"`
	// The program's call to the engine has the hooks under "hooks", and a state has them under "resourceHooks".
	Hooks       deleteHooks `json:"hooks"`
	StoredHooks deleteHooks `json:"resourceHooks"`
}

// deleteHooks are the only hooks that matter here. Pulumi takes them from the state, and all other hooks from the program.
type deleteHooks struct {
	Before []string `json:"beforeDelete"`
	After  []string `json:"afterDelete"`
}

// changesTo names the options in which l, from the program's call, differs from stored, from the state.
// formerURN returns the URN that a resource had before an alias renamed it.
func (l lifecycle) changesTo(stored lifecycle, formerURN func(string) string) (names []string) {
	var replaceWith []string
	for _, urn := range l.ReplaceWith {
		replaceWith = append(replaceWith, formerURN(urn))
	}
	for name, same := range map[string]bool{
		"deletedWith":        formerURN(l.DeletedWith) == stored.DeletedWith,
		"replaceWith":        sameSet(replaceWith, stored.ReplaceWith),
		"replaceOnChanges":   sameSet(l.ReplaceOnChanges, stored.ReplaceOnChanges),
		"replacementTrigger": (l.Trigger == nil) == (stored.Trigger == nil),
		"hooks":              sameSet(l.Hooks.Before, stored.StoredHooks.Before) && sameSet(l.Hooks.After, stored.StoredHooks.After),
	} {
		if !same {
			names = append(names, name)
		}
	}
	return names
}

// registrations has the lifecycle options with which the program has registered its resources. They are read from the log of
// gRPC calls that PULUMI_DEBUG_GRPC turns on. That log has secrets in clear, so it goes through a pipe and is never stored.
type registrations struct {
	byURN map[string]lifecycle
	// transformed has the options as the program's transforms have changed them, by resourceKey.
	transformed map[string]lifecycle
	// given describes the values of each resource, by its URN: see fingerprints.go.
	given map[string]givenValues
	// incomplete says that a call could not be read.
	incomplete bool
}

func newRegistrations() *registrations {
	return &registrations{byURN: map[string]lifecycle{}, transformed: map[string]lifecycle{}, given: map[string]givenValues{}}
}

// take reads one line of the log. It looks at the start of a line first, because most lines are long calls to providers.
func (r *registrations) take(line []byte) {
	var err error
	switch {
	case bytes.HasPrefix(line, []byte(`{"method":"/pulumirpc.ResourceMonitor/RegisterResource"`)):
		err = r.takeRegistration(line)
	case bytes.HasPrefix(line, []byte(`{"method":"/pulumirpc.ResourceMonitor/RegisterResourceOutputs"`)):
		err = r.takeOutputs(line)
	case bytes.HasPrefix(line, []byte(`{"method":"/pulumirpc.Callbacks/Invoke"`)):
		err = r.takeCallback(line)
	}
	r.incomplete = r.incomplete || err != nil
}

func (r *registrations) takeRegistration(line []byte) error {
	var call struct {
		Request struct {
			lifecycle
			Parent       string          `json:"parent"`
			Remote       bool            `json:"remote"`
			Inputs       json.RawMessage `json:"object"`
			Dependencies []string        `json:"dependencies"`
		} `json:"request"`
		Response struct {
			URN string `json:"urn"`
		} `json:"response"`
	}
	if err := json.Unmarshal(line, &call); err != nil {
		return err
	}
	// A call is logged when it begins, and again with its response, which has the URN.
	// A remote component is registered a second time by its provider, and the options of that second call count.
	if call.Response.URN == "" || call.Request.Remote {
		return nil
	}
	options := call.Request.lifecycle
	// A resource inherits deletedWith from its parent.
	options.DeletedWith = cmp.Or(options.DeletedWith, r.byURN[call.Request.Parent].DeletedWith)
	resourceType, name := protocol.SplitURN(call.Response.URN)
	if transformed, found := r.transformed[resourceKey(call.Request.Parent, resourceType, name)]; found {
		options = transformed
	}
	urn := call.Response.URN
	r.byURN[urn] = options
	given := r.given[urn]
	given.inputs, given.dependencies = digestOf(urn, call.Request.Inputs), call.Request.Dependencies
	r.given[urn] = given
	return nil
}

func (r *registrations) takeOutputs(line []byte) error {
	var call struct {
		Request struct {
			URN     string          `json:"urn"`
			Outputs json.RawMessage `json:"outputs"`
		} `json:"request"`
	}
	if err := json.Unmarshal(line, &call); err != nil {
		return err
	}
	given := r.given[call.Request.URN]
	given.outputs = digestOf(call.Request.URN, call.Request.Outputs)
	r.given[call.Request.URN] = given
	return nil
}

// takeCallback reads the options that a transform returns. The log does not say which callbacks are transforms, so every callback is
// read as if it were a transform. Any other callback, such as a hook, gives a resourceKey that matches no resource.
func (r *registrations) takeCallback(line []byte) error {
	var call struct {
		Request struct {
			Message []byte `json:"request"`
		} `json:"request"`
		Response struct {
			Message []byte `json:"response"`
		} `json:"response"`
	}
	if err := json.Unmarshal(line, &call); err != nil {
		return err
	}
	// These are field numbers from Pulumi's resource.proto. The SDK's types for these messages are not used,
	// because they would bring all of gRPC into this binary, which each run has to copy.
	const (
		// In TransformRequest.
		typeField   = 1
		nameField   = 2
		parentField = 4
		// In TransformResponse.
		optionsField = 2
		// In TransformResourceOptions.
		replaceOnChangesField = 4
		deletedWithField      = 11
		hooksField            = 16
		replaceWithField      = 19
		triggerField          = 20
		// In the message that lists a resource's hooks.
		beforeDeleteField = 5
		afterDeleteField  = 6
	)
	// This is how a protocol buffer encodes the value null.
	const nullValue = "\x08\x00"
	request := parseMessage(string(call.Request.Message))
	response := parseMessage(string(call.Response.Message))
	if len(response[optionsField]) == 0 {
		// The transform leaves the options as they are.
		return nil
	}
	fields := parseMessage(response.one(optionsField))
	hooks := parseMessage(fields.one(hooksField))
	options := lifecycle{
		DeletedWith:      fields.one(deletedWithField),
		ReplaceWith:      fields[replaceWithField],
		ReplaceOnChanges: fields[replaceOnChangesField],
		Hooks:            deleteHooks{Before: hooks[beforeDeleteField], After: hooks[afterDeleteField]},
	}
	if trigger := fields.one(triggerField); trigger != "" && trigger != nullValue {
		options.Trigger = &ignored{}
	}
	r.transformed[resourceKey(request.one(parentField), request.one(typeField), request.one(nameField))] = options
	return nil
}

// resourceKey identifies a resource that has no URN yet. If the parent is the stack's root resource, it is left out, as it is in a URN.
func resourceKey(parent, resourceType, name string) string {
	if parentType, _ := protocol.SplitURN(parent); parentType == StackType {
		parent = ""
	}
	return v1.Digest(parent, resourceType, name)
}

// message has the strings and the nested messages of a protocol buffer, by their field's number.
type message map[protowire.Number][]string

func (m message) one(field protowire.Number) string { return strings.Join(m[field], "") }

func parseMessage(encoded string) message {
	fields := message{}
	for rest := []byte(encoded); len(rest) > 0; {
		number, wireType, length := protowire.ConsumeField(rest)
		if length < 0 {
			break
		}
		if wireType == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(rest[protowire.SizeTag(number):])
			fields[number] = append(fields[number], string(value))
		}
		rest = rest[length:]
	}
	return fields
}
