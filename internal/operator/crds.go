package operator

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
)

// crds has the Go type that each CRD has to be able to store.
var crds = []struct {
	name   string
	stores reflect.Type
}{
	{"stacks.pulumi.com", reflect.TypeFor[v1.Stack]()},
	{"programs.pulumi.com", reflect.TypeFor[v1.Program]()},
	{"stackoperations.stackjob.io", reflect.TypeFor[opv1.StackOperation]()},
}

// checkCRDs fails unless the cluster's CRDs have every field that this release uses. The API server silently drops a field that
// a CRD lacks, so with older CRDs the operator would forget what it has recorded, such as that a merged pull request has
// already approved an update.
func checkCRDs(ctx context.Context, api client.Reader) error {
	const wayOut = "Apply this release's CRDs and ClusterRole: they are in deploy/crds and deploy/operator, and in the chart"
	for _, crd := range crds {
		var installed apiextensionsv1.CustomResourceDefinition
		err := api.Get(ctx, client.ObjectKey{Name: crd.name}, &installed)
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return fmt.Errorf("%w. %s", err, wayOut)
		}
		if err != nil {
			return fmt.Errorf("reading the CRD %s: %w", crd.name, err)
		}
		if missing := missingFields(crd.stores, schemaOfV1(&installed), ""); len(missing) > 0 {
			return fmt.Errorf("the CRD %s is older than this operator: it lacks %s. %s",
				crd.name, strings.Join(missing[:min(len(missing), 3)], ", "), wayOut)
		}
	}
	return nil
}

func schemaOfV1(crd *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.JSONSchemaProps {
	for _, version := range crd.Spec.Versions {
		if version.Name == "v1" && version.Schema != nil {
			return version.Schema.OpenAPIV3Schema
		}
	}
	return &apiextensionsv1.JSONSchemaProps{}
}

// missingFields lists the paths of the fields of our own types for which the schema has no place.
func missingFields(goType reflect.Type, schema *apiextensionsv1.JSONSchemaProps, path string) (missing []string) {
	switch {
	case schema == nil || ptr.Deref(schema.XPreserveUnknownFields, false):
		return nil
	case goType.Kind() == reflect.Pointer:
		return missingFields(goType.Elem(), schema, path)
	case goType.Kind() == reflect.Slice && schema.Items != nil:
		return missingFields(goType.Elem(), schema.Items.Schema, path)
	case goType.Kind() == reflect.Map && schema.AdditionalProperties != nil:
		return missingFields(goType.Elem(), schema.AdditionalProperties.Schema, path)
	case goType.Kind() != reflect.Struct || !strings.HasPrefix(goType.PkgPath(), "github.com/stackjob/"):
		return nil
	}
	for field := range goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property, exists := schema.Properties[name]
		switch {
		case name == "": // the field is embedded, so its own fields are at this level
			missing = append(missing, missingFields(field.Type, schema, path)...)
		case exists:
			missing = append(missing, missingFields(field.Type, &property, path+name+".")...)
		default:
			missing = append(missing, path+name)
		}
	}
	return missing
}
