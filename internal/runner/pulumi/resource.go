package pulumi

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Resource is a resource in a state or an event.
type Resource struct {
	URN    string `json:"urn"`
	ID     string `json:"id"`
	Type   string `json:"type"`
	Parent string `json:"parent"`
	// Provider is the provider's URN, two colons and its ID.
	Provider string          `json:"provider"`
	Inputs   json.RawMessage `json:"inputs"`
	Outputs  json.RawMessage `json:"outputs"`
	// PendingReplacement says that the resource was deleted to make way for its replacement.
	PendingReplacement bool     `json:"pendingReplacement"`
	IgnoreChanges      []string `json:"ignoreChanges"`
	Dependencies       []string `json:"dependencies"`
	DeletedWith        string   `json:"deletedWith"`
	Protect            bool     `json:"protect"`
	RetainOnDelete     bool     `json:"retainOnDelete"`
	// Created is zero if the resource was created by a version of Pulumi that did not record the time.
	Created time.Time `json:"created"`
}

// Live reports whether the resource exists, as far as the state knows. r may be nil.
func (r *Resource) Live() bool { return r != nil && !r.PendingReplacement }

// DependsOn reports whether r refers to the resource with this URN. If it does, that resource cannot leave the state before r.
func (r *Resource) DependsOn(urn string) bool {
	return r.Parent == urn || r.ProviderURN() == urn || r.DeletedWith == urn || slices.Contains(r.Dependencies, urn)
}

// IsHelmRelease reports whether Helm itself manages the resource.
func (r *Resource) IsHelmRelease() bool { return r.Type == "kubernetes:helm.sh/v3:Release" }

// IsDynamic reports whether the resource has a dynamic provider, which is code from the program that is stored in the state.
func (r *Resource) IsDynamic() bool {
	return strings.HasPrefix(r.Type, "pulumi-nodejs:") || strings.HasPrefix(r.Type, "pulumi-python:")
}

// slim returns a copy without inputs and outputs, which may be large.
// Only a Helm release and a Kubernetes provider keep their inputs, which say in which cluster the release is.
func (r *Resource) slim() *Resource {
	if r == nil {
		return &Resource{}
	}
	slim := *r
	slim.Outputs = nil
	if !r.IsHelmRelease() && r.Type != providerType+"kubernetes" {
		slim.Inputs = nil
	}
	return &slim
}

// ProviderURN is the URN of the resource's provider.
func (r *Resource) ProviderURN() string {
	return r.Provider[:max(strings.LastIndex(r.Provider, "::"), 0)]
}

// Pending describes an interrupted operation on the resource, such as "creating".
func (r *Resource) Pending(operation string) v1.PendingOperation {
	return v1.PendingOperation{URN: r.URN, Type: operation, Parent: r.Parent, Provider: r.ProviderURN()}
}
