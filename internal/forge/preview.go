package forge

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

const defaultLimit = 10

// previewOf returns the Stack that previews a pull request for another. It has all that decides a plan,
// and nothing that writes: it creates no stack, and mounts no cache.
func previewOf(parent *v1.Stack, pull pullRequest, repository Repository) *v1.Stack {
	preview := &v1.Stack{Spec: *parent.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: parent.Namespace, Name: parent.PreviewName(pull.number), Labels: map[string]string{v1.LabelPreviewOf: v1.LabelValue(parent.Name)},
		Annotations:     map[string]string{v1.AnnotationPullRequest: strconv.FormatInt(pull.number, 10), v1.AnnotationRepository: repository.ID()},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: v1.GroupVersion.String(), Kind: "Stack", Name: parent.Name, UID: parent.UID, Controller: new(true)}},
	}}
	spec := &preview.Spec
	isolate(spec, spec.PullRequests)
	spec.Commit, spec.Branch, spec.Paths = pull.head, "", nil
	spec.Preview, spec.UseLocalStackOnly, spec.DestroyOnFinalize, spec.Cache = true, true, false, nil
	spec.Forge, spec.PullRequests, spec.Notify, spec.Windows, spec.Prerequisites = nil, nil, nil, nil, nil
	spec.Suspend, spec.ContinueResyncOnCommitMatch, spec.ExpireAfter, spec.DriftCheckInterval = false, false, "", ""
	// A preview never waits for approval, and a namespace may admit no Stack without it.
	spec.Approval, spec.HistoryLimit = v1.ApprovalManual, new(int32(1))
	if spec.UpdateTemplate != nil && spec.UpdateTemplate.Spec != nil {
		spec.UpdateTemplate.Spec.Type = ""
	}
	if spec.Workspace().Git != nil {
		spec.WorkspaceTemplate.Spec.Git.Ref = ""
	}
	return preview
}

// isolate gives a preview the ServiceAccount and the environment that are meant for code which nobody has reviewed.
func isolate(spec *v1.StackSpec, own *v1.PullRequests) {
	spec.WorkspaceTemplate = cmp.Or(spec.WorkspaceTemplate, &v1.WorkspaceTemplate{})
	spec.WorkspaceTemplate.Spec = cmp.Or(spec.WorkspaceTemplate.Spec, &v1.WorkspaceSpec{})
	workspace, ownEnv := spec.WorkspaceTemplate.Spec, len(own.EnvRefs)+len(own.EnvSecrets)+len(own.Envs) > 0
	if own.ServiceAccountName != "" {
		spec.ServiceAccountName, workspace.ServiceAccountName = own.ServiceAccountName, ""
	}
	if ownEnv {
		spec.EnvRefs, spec.EnvSecrets, spec.Envs = own.EnvRefs, own.EnvSecrets, own.Envs
		spec.AccessTokenSecret, spec.OIDC, workspace.Env, workspace.EnvFrom = "", nil, nil, nil
	}
	if own.PodTemplate != nil {
		workspace.PodTemplate = own.PodTemplate
		return
	}
	// The template is a patch, whose other keys have to stay just as they are.
	var pod map[string]json.RawMessage
	if template := workspace.PodTemplate; template == nil || template.Spec == nil || json.Unmarshal(template.Spec.Raw, &pod) != nil {
		return
	}
	if own.ServiceAccountName != "" {
		delete(pod, "serviceAccountName")
		delete(pod, "serviceAccount")
	}
	for _, key := range []string{"containers", "initContainers"} {
		var containers []map[string]json.RawMessage
		if ownEnv && json.Unmarshal(pod[key], &containers) == nil {
			for _, container := range containers {
				if string(container["name"]) != strconv.Quote(v1.FetchContainer) { // that one runs none of the pull request's code
					delete(container, "env")
					delete(container, "envFrom")
				}
			}
			pod[key], _ = json.Marshal(containers) // it has been JSON before
		}
	}
	workspace.PodTemplate.Spec.Raw, _ = json.Marshal(pod) // the same
}

// sameSpec compares as the API server stores, where the order of keys means nothing.
func sameSpec(a, b *v1.Stack) bool {
	first, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&a.Spec) // both have been JSON before
	second, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&b.Spec)
	return reflect.DeepEqual(first, second)
}
