package runner

import (
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// This file reads what earlier releases of stackjob have stored in a Stack's status or in Pulumi Cloud.

// matchesFirstReleaseID reports whether a backend and a project lead to the target's state, under the ID that the first release gave
// it. When Pulumi Cloud was the default backend, that release made the state's ID from an empty URL, but recorded the real URL.
func (t *target) matchesFirstReleaseID(backend string, p *project) bool {
	return isCloud(backend) && backend == t.recordedBackend() && protocol.StateID("", p.name(), t.State.Stack) == t.State.ID
}

// isFirstReleaseAgent reports whether an update in Pulumi Cloud was begun by the first release, whose agent did not name its pod.
func isFirstReleaseAgent(agent string) bool {
	return strings.HasPrefix(agent, agentPrefix) && !strings.Contains(agent, " ")
}

// isFirstReleasePlan reports whether the first release made a plan. The digest of such a plan covers only the steps.
func isFirstReleasePlan(plan *v1.Plan) bool { return !strings.Contains(plan.Digest, digestSeparator) }

// checkFirstReleasePlan voids a plan of the first release that lists no changes.
// Such a plan needed no approval, but that release missed some kinds of change, such as a change to nothing but a resource's options.
func checkFirstReleasePlan(plan *v1.Plan) error {
	if len(plan.Changes) > 0 {
		return nil
	}
	return failure.New(v1.ReasonPlanChanged, "Plan %s is void, and nothing was changed: an earlier release of stackjob made it.", plan.ID)
}

// matchesFirstReleasePlan reports whether a preview has the steps of a plan that the first release made.
func matchesFirstReleasePlan(plan *v1.Plan, stateID string, preview *pulumi.Report) bool {
	return plan.Digest == v1.Digest(stateID, preview.FirstReleaseDigest())
}

// answerToFirstReleaseStatus returns the answer that names a pending operation by its real URN.
// The first release did not mask the URNs in a status, so a person who answers such a status names the real URN.
func answerToFirstReleaseStatus(op v1.PendingOperation, resolution *v1.Resolution) answer {
	return answerTo(op.URN, resolution)
}
