package v1

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Forge is the service that hosts a Stack's repository and its pull requests.
type Forge struct {
	// `GitHub`, `GitLab` or `Gitea`. For Forgejo, use `Gitea`.
	Type ForgeType `json:"type"`
	// The server, such as `https://git.example.com`. The default is the server in projectRepo.
	URL string `json:"url,omitempty"`
	// The repository, such as `platform/infrastructure`. The default is the repository in projectRepo.
	Repository string `json:"repository,omitempty"`
	// A Secret with the key `token`, or for a GitHub App `appID`, `installationID` and `privateKey`. No pod gets it.
	// +kubebuilder:validation:MinLength=1
	SecretName string `json:"secretName"`
	// The name of the commit status that sums up all Stacks, and the prefix of each Stack's commit status. The default is `stackjob`.
	// Use a different name in each cluster.
	// +kubebuilder:validation:Pattern=`^\w+([-.]\w+)*$`
	// +kubebuilder:validation:MaxLength=40
	Name string `json:"name,omitempty"`
}

// ForgeType is the API that a forge speaks.
//
// +kubebuilder:validation:Enum=GitHub;GitLab;Gitea
type ForgeType string

// The types of forge.
const (
	ForgeGitHub ForgeType = "GitHub"
	ForgeGitLab ForgeType = "GitLab"
	ForgeGitea  ForgeType = "Gitea"
)

// PullRequests says how pull requests are previewed.
type PullRequests struct {
	// Under spec.approval, let a merge approve the plan that its pull request last showed.
	ApproveOnMerge bool `json:"approveOnMerge,omitempty"`
	// How many pull requests have a preview at once. The default is 10.
	// +kubebuilder:validation:Minimum=1
	Limit int32 `json:"limit,omitempty"`
	// Give previews the Stack's credentials, which exposes them to anyone who can push a branch. The other fields here still replace the
	// Stack's. Without this, previews have only the credentials that are named here.
	TrustBranches bool `json:"trustBranches,omitempty"`
	// The ServiceAccount of previews. It is required, unless trustBranches is set.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// Environment variables of previews. If this, envSecrets or envs is set, previews get neither the Stack's variables nor its login to
	// Pulumi Cloud, even under trustBranches.
	EnvRefs map[string]ResourceRef `json:"envRefs,omitempty"`
	// Secrets whose keys become variables of previews.
	EnvSecrets []string `json:"envSecrets,omitempty"`
	// ConfigMaps whose keys become variables of previews.
	Envs []string `json:"envs,omitempty"`
	// How previews log in to Pulumi Cloud with their ServiceAccount.
	OIDC *OIDC `json:"oidc,omitempty"`
	// Secret configuration of previews. Each secret key of the Stack, and each key of its outputsRef, needs an entry here or
	// in outputsRef.
	SecretsRef map[string]ResourceRef `json:"secretsRef,omitempty"`
	// Configuration of previews from the outputs of other Stacks.
	OutputsRef map[string]OutputRef `json:"outputsRef,omitempty"`
	// The pod template of previews, in place of the one in workspaceTemplate. Without trustBranches, it is required if the Stack's template
	// has anything that may carry credentials, such as volumes, annotations or more containers.
	PodTemplate *PodTemplate `json:"podTemplate,omitempty"`
}

// PreviewOf is for a Stack that previews a pull request, a ref or a working tree, and returns the name of the Stack that it was
// made from. For any other Stack it is empty.
func (s *Stack) PreviewOf() string {
	if owner := metav1.GetControllerOf(s); owner != nil && s.Spec.Preview && s.Labels[LabelPreviewOf] == LabelValue(owner.Name) {
		return owner.Name
	}
	return ""
}

// PreviewName returns the name of the Stack that is made from this Stack to preview a pull request.
func (s *Stack) PreviewName(pullRequest int64) string {
	return s.nameWithSuffix("-pr-" + strconv.FormatInt(pullRequest, 10))
}

// nameWithSuffix shortens a long name, so that the result is a valid name too.
func (s *Stack) nameWithSuffix(suffix string) string {
	name := s.Name
	if len(name) > 200 {
		name = shorten(name, 190) + "-" + Digest(name)[:8]
	}
	return name + suffix
}

// PullRequest is the number of the pull request to which the Stack reports, or zero.
func (s *Stack) PullRequest() int64 {
	number, _ := strconv.ParseInt(strings.Trim(s.Annotations[AnnotationPullRequest], "#! \t\r\n"), 10, 64)
	return max(number, 0)
}
