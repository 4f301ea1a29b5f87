package pulumi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
)

// An unknown value in a plan file matches whatever value the update has. This file uses that to loosen a plan.

// LoosenPlan copies a plan file. With anyValues, the copy holds an update only to its steps and to the properties that they change.
//
// Otherwise it loosens only the references to whole resources, as in the output "${bucket}". Pulumi finds that such a reference
// violates the plan once the resource has got its ID.
func LoosenPlan(from, to string, anyValues bool) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	// The file is not decoded into Pulumi's types, which would drop the fields of a CLI that is newer than they are.
	var plan map[string]json.RawMessage
	var resources map[string]json.RawMessage
	if err := json.Unmarshal(content, &plan); err != nil {
		return fmt.Errorf("the plan file of Pulumi cannot be read: %w", err)
	}
	if err := json.Unmarshal(plan["resourcePlans"], &resources); err != nil {
		return fmt.Errorf("the plan file of Pulumi cannot be read: %w", err)
	}
	for urn, resource := range resources {
		if anyValues || bytes.Contains(resource, []byte(sig.ResourceReference)) {
			resources[urn] = loosenResource(resource, anyValues)
		}
	}
	plan["resourcePlans"], _ = json.Marshal(resources) // Both maps hold JSON that has just been decoded.
	content, _ = json.Marshal(plan)
	return os.WriteFile(to, content, 0o600)
}

func loosenResource(encoded json.RawMessage, anyValues bool) json.RawMessage {
	resource := decodeProperties(encoded)
	member := func(object map[string]any, key string) map[string]any {
		found, _ := object[key].(map[string]any)
		return found
	}
	for _, diff := range []string{"inputDiff", "outputDiff"} {
		for _, part := range []string{"adds", "updates"} {
			properties := member(member(member(resource, "goal"), diff), part)
			for name, value := range properties {
				properties[name] = loosened(value, anyValues)
			}
		}
	}
	encoded, _ = json.Marshal(resource) // It was decoded from JSON.
	return encoded
}

func loosened(value any, anyValue bool) any {
	if anyValue {
		return unknownValue
	}
	switch value := value.(type) {
	case map[string]any:
		if value[sig.Key] == sig.ResourceReference && value["id"] == "" {
			return unknownValue
		}
		for key := range value {
			value[key] = loosened(value[key], false)
		}
	case []any:
		for i := range value {
			value[i] = loosened(value[i], false)
		}
	}
	return value
}
