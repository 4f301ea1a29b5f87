package v1

// ConfigMapRef selects a key of a ConfigMap in the Stack's namespace.
type ConfigMapRef struct {
	// Name of the ConfigMap.
	Name string `json:"name"`
	// The key.
	Key string `json:"key"`
	// Read the value as JSON.
	JSON bool `json:"json,omitempty"`
	// Read the configuration key as a path into a structured value, such as `db.hosts[0]`.
	Path bool `json:"path,omitempty"`
}

// OutputRef selects an output of another Stack.
type OutputRef struct {
	// Name of the Stack.
	Stack string `json:"stack"`
	// The output's key in that Stack's outputs Secret. It is the output's name, unless the name is not valid as the key of a Secret.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
	// Read the value as JSON, so that an output which is not a string keeps its type.
	JSON bool `json:"json,omitempty"`
}

// ResourceRef is a value, given literally or by a Secret.
type ResourceRef struct {
	// `Secret` or `Literal`. `Env` and `FS` stall the Stack, because they would read the operator's environment or files.
	// +kubebuilder:validation:Enum=Secret;Literal;Env;FS
	Type RefType `json:"type"`
	// For type Secret.
	Secret *SecretSelector `json:"secret,omitempty"`
	// For type Literal.
	Literal *LiteralSelector `json:"literal,omitempty"`
	// Not supported.
	Env *EnvSelector `json:"env,omitempty"`
	// Not supported.
	FileSystem *FileSelector `json:"filesystem,omitempty"`
	// Only in secretsRef: read the configuration key as a path into a structured value, such as `db.password`.
	Path bool `json:"path,omitempty"`
}

// RefType says where a ResourceRef's value comes from.
type RefType string

// The types of ResourceRef that can be used.
const (
	RefSecret  RefType = "Secret"
	RefLiteral RefType = "Literal"
)

// SecretSelector selects a key of a Secret.
type SecretSelector struct {
	// Name of the Secret.
	Name string `json:"name"`
	// The key.
	Key string `json:"key"`
	// Empty, or the Stack's own namespace.
	Namespace string `json:"namespace,omitempty"`
}

// LiteralSelector is a value written in place.
type LiteralSelector struct {
	// The value.
	Value string `json:"value"`
}

// EnvSelector names an environment variable of the operator.
type EnvSelector struct {
	// Name of the variable.
	Name string `json:"name"`
}

// FileSelector names a file in the operator's container.
type FileSelector struct {
	// Path of the file.
	Path string `json:"path"`
}
