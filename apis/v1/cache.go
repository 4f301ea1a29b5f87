package v1

import "k8s.io/apimachinery/pkg/api/resource"

// Cache is a volume for plugins and packages.
type Cache struct {
	// A PersistentVolumeClaim in this namespace. Stacks may share one. Without it, the operator makes a claim for this Stack, and
	// removes it with the Stack.
	// +kubebuilder:validation:MinLength=1
	// +optional
	ClaimName string `json:"claimName,omitempty"`
	// The size, such as `20Gi`, above which a run removes the least recently used entries. The default is 10Gi,
	// or four fifths of a smaller volume.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{1,6}([.][0-9]+)?([kMGT]|[KMGT]i)$') && self.matches('[1-9]')",message="must be a size above zero with its unit, such as 500Mi or 20Gi"
	// +optional
	SizeLimit string `json:"sizeLimit,omitempty"`
}

// LimitBytes is SizeLimit as a number, or zero if it is not set.
func (c *Cache) LimitBytes() int64 {
	limit, _ := resource.ParseQuantity(c.SizeLimit) // the API server has checked it
	return limit.Value()
}
