package protocol

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Resource is an entry of a state, without its properties.
type Resource struct {
	URN            string `json:"urn"`
	ID             string `json:"id,omitempty"`
	Protect        bool   `json:"protect,omitempty"`
	RetainOnDelete bool   `json:"retainOnDelete,omitempty"`
}

// Type returns the type in the resource's URN.
func (r Resource) Type() string { resourceType, _ := SplitURN(r.URN); return resourceType }

// Name returns the name in the resource's URN.
func (r Resource) Name() string { _, name := SplitURN(r.URN); return name }

// Resources lists what a state holds.
type Resources struct {
	Header
	Resources []Resource `json:"resources"`
	// Omitted counts the resources for which there was no room.
	Omitted int `json:"omitted,omitempty"`
}

// encodeResources encodes as many of the resources as fit into room bytes, and reports whether it had to omit any.
func encodeResources(resources []Resource, room int) (text string, cut bool) {
	var list Resources
	list.Header = Current
	list.Resources, list.Omitted, _ = firstThatFit(resources, room, Resource.bounded)
	encoded, _ := json.Marshal(list) // it always encodes
	return string(encoded) + "\n", list.Omitted > 0
}

// ParseResources reads the value of KeyResources. It shortens long fields and removes control characters.
func ParseResources(text string) (*Resources, error) {
	list, err := decode[Resources](strings.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", KeyResources, err)
	}
	for i, resource := range list.Resources {
		list.Resources[i] = resource.bounded()
	}
	return list, nil
}

func (r Resource) bounded() Resource {
	bound(&r.URN, &r.ID)
	return r
}
