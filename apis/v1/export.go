package v1

// LabelExportOf is on a Secret or a ConfigMap that the operator writes for spec.exports, and names the Stack.
const LabelExportOf = "stackjob.io/export-of"

// Export is a Secret or a ConfigMap in the Stack's namespace that the operator fills with outputs.
type Export struct {
	// Secret or ConfigMap. A secret output can go only into a Secret.
	// +kubebuilder:validation:Enum=Secret;ConfigMap
	Kind string `json:"kind"`
	// Name of the object.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Labels of the object.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations of the object.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Each key of the object, with the name of the output that is its value.
	// +kubebuilder:validation:MinProperties=1
	Keys map[string]string `json:"keys"`
}

// Exported is a Secret or a ConfigMap that the operator may have written for spec.exports.
type Exported struct {
	// Secret or ConfigMap.
	Kind string `json:"kind"`
	// Name of the object.
	Name string `json:"name"`
}

// Object returns the kind and the name of the export's object.
func (e Export) Object() Exported { return Exported{Kind: e.Kind, Name: e.Name} }

func (e Exported) String() string { return e.Kind + " " + e.Name }
