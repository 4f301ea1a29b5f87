package v1

// Merge says whether a merged pull request counts as the approval of a plan.
type Merge struct {
	// The id of the plan.
	Plan string `json:"plan"`
	// The number of the pull request. It is absent if none was merged.
	PullRequest int64 `json:"pullRequest,omitempty"`
	// The preview that the pull request last showed. The update must follow that preview's plan, including its values.
	Run string `json:"run,omitempty"`
	// How many Secrets the preview's plan is stored in.
	Parts int32 `json:"parts,omitempty"`
	// Why the merge does not count as an approval. It is empty if the merge counts.
	Differs string `json:"differs,omitempty"`
	// Pulumi has refused an update because it departed from the plan that the pull request showed.
	Violated bool `json:"violated,omitempty"`
}

// SpentMerge is a merge that approves nothing more, because an update has used its approval or deployed its commit.
type SpentMerge struct {
	// The number of the pull request.
	PullRequest int64 `json:"pullRequest"`
	// The revision of the update that used the merge, if that update failed. The merge still approves the retries of that revision.
	Retrying string `json:"retrying,omitempty"`
}

// Approves reports whether the merge counts as the approval of the plan with this id.
func (m *Merge) Approves(plan string) bool { return m != nil && m.Plan == plan && m.Differs == "" }

// ApprovesOnMerge reports whether the spec lets the merge of a pull request approve a plan.
func (s *StackSpec) ApprovesOnMerge() bool {
	return s.RequiresApproval() && s.Forge != nil && s.PullRequests != nil && s.PullRequests.ApproveOnMerge
}
