package preview

import (
	"encoding/json"
	"maps"
	"strconv"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// lendCredentials gives a preview the credentials of its parent Stack.
func lendCredentials(spec, parent *v1.StackSpec) {
	spec.ServiceAccountName = parent.ServiceAccountName
	spec.Backend = parent.Backend
	spec.SecretsProvider = parent.SecretsProvider
	spec.Secrets = parent.Secrets
	spec.SecretsRef = parent.SecretsRef
	spec.OutputsRef = parent.OutputsRef
	spec.EnvRefs = parent.EnvRefs
	spec.Envs = parent.Envs
	spec.EnvSecrets = parent.EnvSecrets
	spec.AccessTokenSecret = parent.AccessTokenSecret
	spec.OIDC = parent.OIDC

	workspace, lent := spec.WorkspaceTemplate.Spec, parent.Workspace()
	workspace.ServiceAccountName = lent.ServiceAccountName
	workspace.Env = lent.Env
	workspace.EnvFrom = lent.EnvFrom
	for i, settings := range lent.Stacks {
		workspace.Stacks[i].SecretsProvider = settings.SecretsProvider
		workspace.Stacks[i].Config = settings.Config
	}
}

// applyOwnCredentials gives a preview the credentials that spec.pullRequests names. Each replaces the parent's credential of the
// same sort: a ServiceAccount replaces the ServiceAccount, and any variable replaces all of the parent's variables.
func applyOwnCredentials(spec *v1.StackSpec, own *v1.PullRequests) {
	workspace := spec.WorkspaceTemplate.Spec
	if own.ServiceAccountName != "" {
		spec.ServiceAccountName, workspace.ServiceAccountName = own.ServiceAccountName, ""
		editPod(workspace.PodTemplate, removeAccount)
	}
	hasOwnEnv := len(own.EnvRefs)+len(own.EnvSecrets)+len(own.Envs) > 0
	if hasOwnEnv || !own.TrustBranches {
		spec.EnvRefs = own.EnvRefs
		spec.EnvSecrets = own.EnvSecrets
		spec.Envs = own.Envs
		spec.AccessTokenSecret, spec.OIDC = "", nil
		workspace.Env, workspace.EnvFrom = nil, nil
		editPod(workspace.PodTemplate, removeEnv)
	}
	if own.OIDC != nil {
		spec.AccessTokenSecret, spec.OIDC = "", own.OIDC
	}
	if own.PodTemplate != nil {
		workspace.PodTemplate = own.PodTemplate
	}
	spec.Secrets = replaceKeys(spec.Secrets, nil, own)
	spec.SecretsRef = replaceKeys(spec.SecretsRef, own.SecretsRef, own)
	spec.OutputsRef = replaceKeys(spec.OutputsRef, own.OutputsRef, own)
}

// replaceKeys builds one of the preview's maps of configuration, such as secretsRef.
// It starts from lent, the entries of the parent Stack. It drops each key for which any map in spec.pullRequests has a value,
// and then adds the argument entries, the map of the same name in spec.pullRequests.
func replaceKeys[V any](lent, entries map[string]V, own *v1.PullRequests) map[string]V {
	all := map[string]V{}
	for key, value := range lent {
		if !own.Replaces(key) {
			all[key] = value
		}
	}
	maps.Copy(all, entries)
	return all
}

// object is a JSON object in a pod template. The template is a patch, and decoding it into corev1.PodSpec would add empty fields
// and drop directives such as "$patch". So it is edited as raw JSON.
type object = map[string]json.RawMessage

// editPod changes the pod spec in a template. A template that cannot be read is left alone, which is safe because no pod can be
// made from it.
func editPod(template *v1.PodTemplate, edit func(pod object)) {
	if template == nil || template.Spec == nil {
		return
	}
	var pod object
	if err := json.Unmarshal(template.Spec.Raw, &pod); err != nil {
		return
	}
	edit(pod)
	template.Spec.Raw, _ = json.Marshal(pod) // This cannot fail, since the values came from JSON.
}

func removeAccount(pod object) {
	delete(pod, "serviceAccountName")
	delete(pod, "serviceAccount")
}

func removeEnv(pod object) {
	for _, list := range []string{"containers", "initContainers"} {
		var containers []object
		if err := json.Unmarshal(pod[list], &containers); err != nil {
			continue
		}
		for _, container := range containers {
			if !isBuiltInFetch(container) {
				delete(container, "env")
				delete(container, "envFrom")
			}
		}
		pod[list], _ = json.Marshal(containers) // This cannot fail, since the values came from JSON.
	}
}

// isBuiltInFetch reports whether a container is the init container "fetch" as the operator defines it.
// That container runs none of the branch's code, so it may keep its variables.
// If the template gives it a command or arguments, it could run anything, and so does not count as built in.
func isBuiltInFetch(container object) bool {
	return string(container["name"]) == strconv.Quote(v1.FetchContainer) && container["command"] == nil && container["args"] == nil
}
