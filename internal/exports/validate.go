package exports

import (
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/refs"
)

// Validate returns the problems of spec.exports that the CRD's schema cannot find. The list may have nil entries.
func Validate(stack *v1.Stack) (problems field.ErrorList) {
	for i, export := range stack.Spec.Exports {
		path := field.NewPath("spec", "exports").Index(i)
		problems = append(problems, refs.ValidateName(path.Child("name"), export.Name))
		if slices.ContainsFunc(stack.Spec.Exports[:i], func(other v1.Export) bool { return other.Object() == export.Object() }) {
			problems = append(problems, field.Duplicate(path.Child("name"), export.Name))
		}
		for _, key := range slices.Sorted(maps.Keys(export.Keys)) {
			if reasons := validation.IsConfigMapKey(key); len(reasons) > 0 {
				problems = append(problems, field.Invalid(path.Child("keys"), key, reasons[0]))
			}
		}
		// Kubernetes' own checks go through a map, and the Stack's message must be the same in each pass.
		ofMetadata := slices.Concat(
			metavalidation.ValidateLabels(export.Labels, path.Child("labels")),
			apivalidation.ValidateAnnotations(export.Annotations, path.Child("annotations")),
		)
		slices.SortFunc(ofMetadata, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
		problems = append(problems, ofMetadata...)
		for _, key := range slices.Sorted(maps.Keys(export.Labels)) {
			if strings.HasPrefix(key, "stackjob.io/") {
				problems = append(problems, field.Invalid(path.Child("labels"), key, "the operator knows its own objects by such labels"))
			}
		}
	}
	return problems
}
