package v1

// Merge says whether a merged pull request counts as the approval of a plan.
type Merge struct {
	// The id of the plan.
	Plan string `json:"plan"`
	// The number of the pull request. It is absent if none was merged.
	PullRequest int64 `json:"pullRequest,omitempty"`
	// The run of the last preview that the pull request showed. If the merge counts, the update must follow that preview's plan.
	Run string `json:"run,omitempty"`
	// How many Secrets the preview's plan is stored in.
	Parts int32 `json:"parts,omitempty"`
	// Why the merge does not count as an approval. It is empty if the merge counts.
	Differs string `json:"differs,omitempty"`
	// The merge does not count, because the update turned out to differ from the plan that the pull request showed, for example in a value.
	Violated bool `json:"violated,omitempty"`
}

// SpentMerge is a merged pull request that can approve no further plan, because an update has already used its approval or deployed its
// commit.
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
