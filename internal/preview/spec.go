// Package preview makes the short-lived Stacks that preview a pull request, a ref or a working tree for another Stack,
// which is called their parent. It is pure.
package preview

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A preview runs a branch's code before anyone has approved it, so it gets only the fields that are copied here or in
// credentials.go. When a field is added to the spec, spec_test.go fails until it says whether previews get that field.

// Metadata returns the metadata that every preview has. The parent owns its previews, so they go when it goes.
func Metadata(parent *v1.Stack, name string) metav1.ObjectMeta {
	owner := metav1.OwnerReference{
		APIVersion: v1.GroupVersion.String(), Kind: "Stack", Name: parent.Name, UID: parent.UID, Controller: new(true),
	}
	return metav1.ObjectMeta{
		Namespace:       parent.Namespace,
		Name:            name,
		Labels:          map[string]string{v1.LabelPreviewOf: v1.LabelValue(parent.Name)},
		OwnerReferences: []metav1.OwnerReference{owner},
	}
}

// PullRequestSpec returns the spec of a pull request's preview, with the credentials that spec.pullRequests gives it.
func PullRequestSpec(original *v1.StackSpec, commit string) v1.StackSpec {
	parent := original.DeepCopy()
	spec := readOnlySpec(parent)
	spec.Commit = commit
	if parent.PullRequests.TrustBranches {
		lendCredentials(&spec, parent)
	}
	applyOwnCredentials(&spec, parent.PullRequests)
	return spec
}

// readOnlySpec returns the spec that every preview starts from. It has each field of the parent that can change the plan, apart from the
// credentials. It has no field that lets a preview write anything: the preview may not create the Pulumi stack, and its pod can only read
// the parent's cache.
func readOnlySpec(parent *v1.StackSpec) v1.StackSpec {
	spec := sharedSpec(parent)
	spec.Preview = true
	spec.UseLocalStackOnly = true
	spec.HistoryLimit = new(int32(1))
	// spec.approval has no effect on a preview. It is set because a namespace's admission policy may require it of every Stack.
	spec.Approval = v1.ApprovalManual
	return spec
}

// sharedSpec copies the parent's fields that give a branch's code no credentials. The exception is the pod template, which is copied whole:
// the caller has to remove its credentials if the branch is not trusted.
func sharedSpec(parent *v1.StackSpec) v1.StackSpec {
	return v1.StackSpec{
		Stack:           parent.Stack,
		Backend:         withoutCredentials(parent.Backend),
		SecretsProvider: withoutCredentials(parent.SecretsProvider),
		// The credentials for git go only to the init container "fetch", which runs none of the branch's code.
		GitSource: v1.GitSource{
			ProjectRepo:   parent.ProjectRepo,
			RepoDir:       parent.RepoDir,
			Shallow:       parent.Shallow,
			GitAuth:       parent.GitAuth,
			GitAuthSecret: parent.GitAuthSecret,
		},
		Config:    parent.Config,
		ConfigRef: parent.ConfigRef,
		// The names of ESC environments grant nothing. A preview opens them with its own Pulumi login,
		// and a branch could just as well list them in Pulumi.<stack>.yaml.
		Environment: parent.Environment,

		Targets:                parent.Targets,
		TargetDependents:       parent.TargetDependents,
		Refresh:                parent.Refresh,
		ExpectNoRefreshChanges: parent.ExpectNoRefreshChanges,
		PolicyPacks:            parent.PolicyPacks,
		ValuesInComments:       parent.ValuesInComments,
		SkipInstall:            parent.SkipInstall,
		Cache:                  parent.Cache,

		RetryOnUpdateConflict:          parent.RetryOnUpdateConflict,
		RetryMaxBackoffDurationSeconds: parent.RetryMaxBackoffDurationSeconds,
		Timeout:                        parent.Timeout,
		TerminationGracePeriodSeconds:  parent.TerminationGracePeriodSeconds,
		OnEviction:                     parent.OnEviction,

		WorkspaceTemplate: sharedWorkspace(parent),
		UpdateTemplate:    sharedUpdate(parent),
	}
}

func withoutCredentials(url string) string {
	public, _ := protocol.SplitURL(url)
	return public
}

func sharedWorkspace(parent *v1.StackSpec) *v1.WorkspaceTemplate {
	workspace := parent.Workspace()
	shared := &v1.WorkspaceTemplate{Spec: &v1.WorkspaceSpec{
		SecurityProfile: workspace.SecurityProfile,
		Image:           workspace.Image,
		ImagePullPolicy: workspace.ImagePullPolicy,
		Resources:       workspace.Resources,
		PulumiLogLevel:  workspace.PulumiLogLevel,
		// applyOwnCredentials removes the ServiceAccount and the variables from this template. If the template has another credential,
		// such as a mounted Secret, StackSpec.WhyNoPreviews requires either trustBranches or spec.pullRequests.podTemplate.
		PodTemplate: workspace.PodTemplate,
	}}
	if parent.WorkspaceTemplate != nil {
		shared.Metadata = parent.WorkspaceTemplate.Metadata
	}
	if git := workspace.Git; git != nil {
		shared.Spec.Git = &v1.WorkspaceGit{URL: git.URL, Dir: git.Dir, Shallow: git.Shallow, Auth: git.Auth}
	}
	for _, settings := range workspace.Stacks {
		shared.Spec.Stacks = append(shared.Spec.Stacks, v1.WorkspaceStack{
			Name:            settings.Name,
			SecretsProvider: withoutCredentials(settings.SecretsProvider),
			Environment:     settings.Environment,
			Config:          slices.DeleteFunc(slices.Clone(settings.Config), v1.ConfigItem.HoldsSecret),
		})
	}
	return shared
}

func sharedUpdate(parent *v1.StackSpec) *v1.UpdateTemplate {
	if parent.UpdateTemplate == nil {
		return nil
	}
	update := parent.Update()
	return &v1.UpdateTemplate{
		TemplateEnvelope: v1.TemplateEnvelope{Metadata: parent.UpdateTemplate.Metadata},
		Spec: &v1.UpdateSpec{
			StackName:         update.StackName,
			TTLAfterCompleted: update.TTLAfterCompleted,
			Parallel:          update.Parallel,
			Message:           update.Message,
			ExpectNoChanges:   update.ExpectNoChanges,
			Replace:           update.Replace,
			Target:            update.Target,
			TargetDependents:  update.TargetDependents,
			Refresh:           update.Refresh,
			ContinueOnError:   update.ContinueOnError,
			RunProgram:        update.RunProgram,
		},
	}
}
