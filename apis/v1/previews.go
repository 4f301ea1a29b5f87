package v1

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// AnnotationPreviewCredentials is on a Stack that previews a pull request. It holds a digest of the credential settings in
// spec.pullRequests at the time when the preview was made, so that the preview can be replaced when they change.
const AnnotationPreviewCredentials = "stackjob.io/preview-credentials"

// AnnotationPreviewHead is on a Stack that previews a pull request, and holds the pull request's head. The preview's spec.commit is
// either that head, or a commit in which the forge has merged it into the base branch.
const AnnotationPreviewHead = "stackjob.io/preview-head"

// AnnotationPreviewBase is on a Stack that previews a pull request without trustBranches, and names the pull request's base branch.
// The git credential then goes only to the submodules and LFS servers that this branch has too.
const AnnotationPreviewBase = "stackjob.io/preview-base"

// AnnotationPreviewState is on a Stack that previews a pull request. It holds the parent Stack's status.stateChangedBy at the time
// when the preview was asked to run, so that the preview can run again when the state changes.
const AnnotationPreviewState = "stackjob.io/preview-state"

// WhyNoPreviews says why a Stack that asks for previews of pull requests cannot have them, or is empty if it can.
// Without trustBranches, spec.pullRequests has to name a replacement for each of the Stack's own credentials.
func (s *StackSpec) WhyNoPreviews() string {
	own := s.PullRequests
	if own == nil || own.TrustBranches {
		return ""
	}
	var lacking []string
	// Without a serviceAccountName, a preview would run as the namespace's default account, which the Stack itself may be using.
	if own.ServiceAccountName == "" {
		lacking = append(lacking, "a serviceAccountName")
	}
	if keys := slices.DeleteFunc(s.secretConfigKeys(), own.Replaces); len(keys) > 0 {
		lacking = append(lacking, "an entry in secretsRef or outputsRef for "+strings.Join(keys, ", "))
	}
	if parts := s.Workspace().PodTemplate.partsWithCredentials(); len(parts) > 0 && own.PodTemplate == nil {
		lacking = append(lacking, "a podTemplate, since the Stack's has "+strings.Join(parts, ", "))
	}
	if len(lacking) == 0 {
		return ""
	}
	return "Pull requests are not previewed, because code that nobody has reviewed would run with the Stack's own credentials. " +
		"To give previews their own, spec.pullRequests needs " + strings.Join(lacking, "; and ") + ". " +
		"Or set spec.pullRequests.trustBranches, if whoever can push a branch may have the Stack's."
}

// Replaces reports whether secretsRef or outputsRef gives previews a separate value for a configuration key.
func (p *PullRequests) Replaces(key string) bool {
	_, isSecret := p.SecretsRef[key]
	_, isOutput := p.OutputsRef[key]
	return isSecret || isOutput
}

// secretConfigKeys lists the keys of the configuration that may have a secret value. That includes each
// output of another Stack, since a plain output can become a secret one.
func (s *StackSpec) secretConfigKeys() []string {
	keys := slices.Collect(maps.Keys(s.Secrets))
	keys = slices.AppendSeq(keys, maps.Keys(s.SecretsRef))
	keys = slices.AppendSeq(keys, maps.Keys(s.OutputsRef))
	for _, settings := range s.Workspace().Stacks {
		for _, item := range settings.Config {
			if settings.Name == s.StackName() && item.HoldsSecret() {
				keys = append(keys, item.Key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// HoldsSecret reports whether the item has a secret value written in it. An item with valueFrom does not, even if it is marked secret: it
// only names a variable or a file in the pod.
func (c ConfigItem) HoldsSecret() bool { return c.Secret && c.Value != nil }

// A preview may inherit these fields from the Stack's pod template. Most cannot carry credentials. The ServiceAccount and the variables
// can, but they are removed from a preview's template.
var (
	plainPodFields = []string{
		"affinity", "automountServiceAccountToken", "dnsConfig", "dnsPolicy", "enableServiceLinks", "hostAliases", "imagePullSecrets",
		"nodeSelector", "priorityClassName", "runtimeClassName", "schedulerName", "securityContext", "serviceAccount",
		"serviceAccountName", "terminationGracePeriodSeconds", "tolerations", "topologySpreadConstraints",
	}
	plainContainerFields = []string{"env", "envFrom", "image", "imagePullPolicy", "name", "resources"}
)

// partsWithCredentials names the parts of the template that may give a pod credentials: "metadata" if it has labels or annotations, and
// each field of the pod spec that is not known to be harmless, such as "volumes".
func (t *PodTemplate) partsWithCredentials() (parts []string) {
	if t == nil {
		return nil
	}
	// Webhooks and agents hand out cloud roles and secrets by a pod's labels and annotations.
	if t.Metadata != nil && len(t.Metadata.Labels)+len(t.Metadata.Annotations) > 0 {
		parts = append(parts, "metadata")
	}
	if t.Spec == nil || len(t.Spec.Raw) == 0 {
		return parts
	}
	var pod map[string]json.RawMessage
	if err := json.Unmarshal(t.Spec.Raw, &pod); err != nil {
		return append(parts, "spec")
	}
	for _, field := range slices.Sorted(maps.Keys(pod)) {
		if !isPlainPodField(field, pod[field]) {
			parts = append(parts, field)
		}
	}
	return parts
}

func isPlainPodField(field string, value json.RawMessage) bool {
	switch field {
	case "containers":
		return onlyTunes(PulumiContainer, value)
	case "initContainers":
		return onlyTunes(FetchContainer, value)
	}
	return slices.Contains(plainPodFields, field)
}

// onlyTunes reports whether a list of containers has only the named container, and sets only plainContainerFields on it.
func onlyTunes(name string, list json.RawMessage) bool {
	var containers []map[string]any
	if err := json.Unmarshal(list, &containers); err != nil {
		return false
	}
	for _, container := range containers {
		for field := range container {
			if container["name"] != name || !slices.Contains(plainContainerFields, field) {
				return false
			}
		}
	}
	return true
}
