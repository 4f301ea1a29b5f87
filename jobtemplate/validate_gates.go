package jobtemplate

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/refs"
)

// validateGates checks spec.promoteAfter. Some of the problems that it returns may be nil.
func validateGates(path *field.Path, spec *v1.StackSpec) (found []*field.Error) {
	if len(spec.PromoteAfter) > 0 && spec.Branch == "" {
		found = append(found, field.Forbidden(path,
			"it needs spec.projectRepo and spec.branch, since a commit, a Flux source and a Program offer only one revision"))
	}
	for i, gate := range spec.PromoteAfter {
		item := path.Index(i)
		found = append(found, validateDuration(item.Child("soak"), gate.Soak))
		if gate.Status == "" {
			found = append(found, refs.ValidateName(item.Child("stack"), gate.Stack))
		} else if spec.Forge == nil {
			found = append(found, field.Forbidden(item.Child("status"), "it needs spec.forge"))
		}
		if gate.Namespace != "" {
			found = append(found, refs.ValidateName(item.Child("namespace"), gate.Namespace))
		}
	}
	return found
}
