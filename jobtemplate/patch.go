package jobtemplate

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var (
	workspacePath = field.NewPath("spec", "workspaceTemplate", "spec")
	defaultsPath  = field.NewPath("--workspace-defaults")
)

// bootstrapContainer is the name of the Pulumi Kubernetes Operator's first init container. Here the fetch container does that work, so a
// patch for bootstrap is applied to fetch.
const bootstrapContainer = "bootstrap"

// ownFetchContainer is the new name of a user's container that is named fetch, which would clash with ours.
const ownFetchContainer = "user-fetch"

// patchPod lays a user's template over the pod as a strategic merge patch.
func patchPod(pod *corev1.PodTemplateSpec, template *v1.PodTemplate, parent *field.Path, hasSource bool) error {
	if template == nil {
		return nil
	}
	if extra := template.Metadata; extra != nil {
		pod.Labels, pod.Annotations = merged(pod.Labels, extra.Labels), merged(pod.Annotations, extra.Annotations)
	}
	if template.Spec == nil || len(template.Spec.Raw) == 0 {
		return nil
	}
	spec, err := patchSpec(pod.Spec, template.Spec.Raw, hasSource)
	if err != nil {
		return fmt.Errorf("%s: %w", parent.Child("podTemplate", "spec"), err)
	}
	pod.Spec = spec
	return nil
}

func patchSpec(spec corev1.PodSpec, raw []byte, hasSource bool) (corev1.PodSpec, error) {
	var typed corev1.PodSpec
	unknown, err := strictjson.UnmarshalStrict(raw, &typed, strictjson.DisallowUnknownFields)
	if err != nil {
		return spec, err
	}
	// Directives such as $patch belong to the merge, not to a PodSpec.
	unknown = slices.DeleteFunc(unknown, func(e error) bool { return strings.Contains(e.Error(), "$") })
	if len(unknown) > 0 {
		return spec, errors.Join(unknown...)
	}

	var patch map[string]json.RawMessage
	if err := json.Unmarshal(raw, &patch); err != nil {
		return spec, err
	}
	if len(typed.Containers) == 0 {
		delete(patch, "containers") // tools write null or [] here, since a PodSpec requires the field
	}
	if i := slices.IndexFunc(typed.InitContainers, func(c corev1.Container) bool { return isOwnFetch(c, hasSource) }); i >= 0 {
		if patch["initContainers"], err = rename(patch["initContainers"], i, ownFetchContainer); err != nil {
			return spec, err
		}
	}
	before := spec.InitContainers
	patched, err := strategicMerge(spec, patch)
	if err != nil {
		return spec, err
	}
	if findContainer(patched.Containers, v1.PulumiContainer) == nil || findContainer(patched.InitContainers, v1.FetchContainer) == nil {
		return spec, fmt.Errorf("the containers %s and %s cannot be removed", v1.FetchContainer, v1.PulumiContainer)
	}
	patched.InitContainers, err = orderInitContainers(patched.InitContainers, before)
	return patched, err
}

// isOwnFetch reports whether a container named fetch in a template is a separate container of the user's, and not a patch for ours. The
// Pulumi Kubernetes Operator has no fetch container when the Stack has no source, so its users may have taken the name.
func isOwnFetch(container corev1.Container, hasSource bool) bool {
	return container.Name == v1.FetchContainer && (len(container.Command)+len(container.Args) > 0 || (!hasSource && container.Image != ""))
}

// rename changes the name of one container in a patch's list, and nothing else.
func rename(list json.RawMessage, index int, name string) (json.RawMessage, error) {
	var containers []map[string]json.RawMessage
	if err := json.Unmarshal(list, &containers); err != nil {
		return nil, err
	}
	containers[index]["name"] = strconv.AppendQuote(nil, name)
	return json.Marshal(containers)
}

// orderInitContainers puts the init containers that a patch adds after the earlier ones, so that they find the source
// already fetched. It also applies a patch for the container bootstrap to the container fetch.
func orderInitContainers(containers, earlier []corev1.Container) ([]corev1.Container, error) {
	rank := func(c corev1.Container) int {
		if i := slices.IndexFunc(earlier, func(e corev1.Container) bool { return e.Name == c.Name }); i >= 0 {
			return i
		}
		return len(earlier)
	}
	slices.SortStableFunc(containers, func(a, b corev1.Container) int { return rank(a) - rank(b) })

	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == bootstrapContainer && len(c.Command) == 0 })
	if i < 0 {
		return containers, nil
	}
	patch := containers[i]
	patch.Name = v1.FetchContainer
	if own := containers[0].Resources; len(own.Limits)+len(own.Requests) > 0 {
		// Limits that were meant for bootstrap, which copies one file, are too low for a clone.
		patch.Resources = corev1.ResourceRequirements{}
	}
	fetch, err := strategicMerge(containers[0], patch)
	containers[0] = fetch
	return slices.Delete(containers, i, i+1), err
}

func strategicMerge[T corev1.PodSpec | corev1.Container, P map[string]json.RawMessage | corev1.Container](base T, patch P) (T, error) {
	var result T
	baseJSON, err := json.Marshal(base)
	if err != nil {
		return result, err
	}
	patchJSON, err := json.Marshal(patch)
	if err != nil {
		return result, err
	}
	mergedJSON, err := strategicpatch.StrategicMergePatch(baseJSON, patchJSON, base)
	if err != nil {
		return result, err
	}
	err = json.Unmarshal(mergedJSON, &result)
	return result, err
}
