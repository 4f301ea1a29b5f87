package exports

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// annotationFromSpec lists the labels and annotations that an object has got from the spec. Those are removed when the spec drops them,
// and the ones that other controllers have added stay.
const annotationFromSpec = "stackjob.io/exported-metadata"

type fromSpec struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

// metadataOf returns the metadata that an export's object should have. object is nil if it does not exist.
func metadataOf(stack *v1.Stack, export v1.Export, object *Object) metav1.ObjectMeta {
	metadata := metav1.ObjectMeta{Namespace: stack.Namespace, Name: export.Name}
	if object != nil {
		metadata = *object.DeepCopy()
	}
	var before fromSpec
	_ = json.Unmarshal([]byte(metadata.Annotations[annotationFromSpec]), &before) // A new object has no such annotation.
	metadata.Labels = replaced(metadata.Labels, before.Labels, export.Labels)
	metadata.Annotations = replaced(metadata.Annotations, before.Annotations, export.Annotations)

	listed, _ := json.Marshal(fromSpec{ // Strings always encode.
		Labels: slices.Sorted(maps.Keys(export.Labels)), Annotations: slices.Sorted(maps.Keys(export.Annotations)),
	})
	metadata.Annotations[annotationFromSpec] = string(listed)
	metadata.Labels[v1.LabelExportOf] = v1.LabelValue(stack.Name)
	return metadata
}

// replaced returns a copy of a map without the former keys, and with the added entries.
func replaced(entries map[string]string, former []string, added map[string]string) map[string]string {
	result := map[string]string{}
	maps.Copy(result, entries)
	for _, key := range former {
		delete(result, key)
	}
	maps.Copy(result, added)
	return result
}
