package decide

import (
	"fmt"
	"maps"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Under spec.approval, a run that would change the state is first started as a plan, which is a preview of its changes. The run itself
// starts once that plan is approved, and may make only the changes in the plan. Only this file writes status.pendingPlan.

// approvalPhase is how far a run that is due has come with its approval.
type approvalPhase int

const (
	// approvalNotNeeded is a run that changes nothing, or any run of a Stack without spec.approval.
	approvalNotNeeded approvalPhase = iota
	// planNeeded is a run that has no plan for the present input.
	planNeeded
	// awaitingForge is a run whose plan a merged pull request may approve. The forge has not answered yet.
	awaitingForge
	// awaitingPerson is a run whose plan waits for the approve annotation.
	awaitingPerson
	// approved is a run whose plan a person or a merge has approved, or has no change that needs approval.
	approved
	// rejected is a run whose plan a person has turned down.
	rejected
)

// approvalOf returns the phase of a run that is due, and the plan that was made for that run. The plan is nil in the phases
// approvalNotNeeded and planNeeded.
func (f facts) approvalOf(run v1.CurrentUpdate) (approvalPhase, *v1.Plan) {
	required := f.Stack.Spec.RequiresApproval() || f.mayBePrunedEarly(run)
	if !required || !protocol.KindOf(&run).ChangesState() {
		return approvalNotNeeded, nil
	}
	plan := f.planFor(run)
	switch {
	case plan == nil:
		return planNeeded, nil
	case f.rejectionOf(plan) != nil:
		return rejected, plan
	case !f.current().AwaitsApproval(plan):
		return approved, plan
	case f.mergeIsUndecided(plan):
		return awaitingForge, plan
	}
	return awaitingPerson, plan
}

// planFor returns the pending plan that was made for a run. It returns nil if there is none, if the plan is for another state, or if the
// input or the revision has changed since the plan was made.
func (f facts) planFor(run v1.CurrentUpdate) *v1.Plan {
	plan := f.Status.PendingPlan
	if isForStackOp(&run) {
		plan = f.Status.StackOpPlan()
	}
	if plan == nil || plan.StateID != run.StateID || f.changeSince(plan.Input, revisionToCompare(plan.StateID, plan.Revision)) != "" {
		return nil
	}
	return plan
}

// awaitApproval delays a run whose plan waits for approval, and stalls the Stack if that plan was rejected. It lets a run without a plan
// through, because underApproval turns such a run into one that makes the plan.
func awaitApproval(f facts, run v1.CurrentUpdate) *ruling {
	phase, plan := f.approvalOf(run)
	if phase == awaitingForge {
		return progress(v1.ReasonProcessing, "Asking the forge whether a merged pull request has shown the plan.")
	}
	if phase == rejected {
		return stallOnRejection(f, plan)
	}
	if phase != awaitingPerson {
		return nil
	}
	var whyNotByMerge string
	if merge := f.Status.Merge; merge != nil && merge.Plan == plan.ID {
		whyNotByMerge = " " + merge.Differs
	}
	if plan.Note != "" {
		whyNotByMerge += " " + plan.Note
	}
	message := fmt.Sprintf("The %s (%s) waits for approval.%s The plan is in summary.md of the ConfigMap %s. To approve it: %s",
		plan.Operation, protocol.DescribeChanges(plan.Changes), whyNotByMerge, plan.Run, f.annotate(v1.AnnotationApprove, plan.ID))
	message += f.explainEarlyPrune(run)
	return progress(v1.ReasonAwaitingApproval, message).settle(v1.OutcomeAwaitingApproval, plan.Run, plan.Revision)
}

// underApproval returns what to start for a run that is due. A run that needs no approval is returned as it is. A run with an approved plan
// gets that plan's ID and revision, which it has to follow. Any other run is turned into one that makes a plan, and that goes on to apply
// it only where mayPlanAndApply allows. Call awaitApproval first: otherwise a plan that waits or was rejected would be made again.
func (f facts) underApproval(run v1.CurrentUpdate) v1.CurrentUpdate {
	switch phase, plan := f.approvalOf(run); phase {
	case approvalNotNeeded:
	case approved:
		run.PlanID, run.Commit = plan.ID, plan.Revision
	case planNeeded:
		if f.mayPlanAndApply(run) {
			run.Purpose, run.Merged = v1.PurposePlanAndApply, f.latestMergedPlan(run.Commit)
		} else {
			run.Purpose = planPurpose(&run)
		}
	case awaitingForge, awaitingPerson, rejected:
		run.Purpose = planPurpose(&run)
	}
	return run
}

func planPurpose(run *v1.CurrentUpdate) v1.Purpose {
	if isForStackOp(run) {
		return v1.PurposeOperationPlan
	}
	return v1.PurposePlan
}

// startApproved starts a run that is not for a StackOperation, or first the plan for it if it needs one. An update or a destroy waits until
// spec.windows allows it. The pending plan is dropped unless the run follows it. This rule must come after awaitApproval.
func startApproved(f facts, due v1.CurrentUpdate) *ruling {
	run := f.underApproval(due)
	run.Override = f.overrideOf(run)
	next := f.firstRuling(forRun(run, awaitWindow), forRun(run, start))
	next.planIsObsolete = run.PlanID == ""
	return next
}

// ranUnattended reports whether a run followed a plan that neither a person nor a merge had approved, as `approval: Destructive` allows for
// harmless changes. If Pulumi refuses such a run for departing from its plan, that counts as a failure. Otherwise the Stack could plan and
// be refused for ever, with nobody to notice.
func (f facts) ranUnattended(run *v1.CurrentUpdate) bool {
	byMerge := f.Status.Merge != nil && f.Status.Merge.Plan == run.PlanID
	return f.Stack.Spec.Approval == v1.ApprovalDestructive && !approves(f.Stack, run.PlanID) && !byMerge
}

func (d *draft) rememberPlan(run *v1.CurrentUpdate, result *protocol.Result) {
	d.Status.PendingPlan = d.newPlan(run, result)
}

// newPlan returns the plan that a run has made, and adds an Event about it. It also clears status.planNote, whose text goes into the plan
// if it is about the same input and revision.
func (d *draft) newPlan(run *v1.CurrentUpdate, result *protocol.Result) *v1.Plan {
	changes := maps.Clone(result.Changes)
	maps.DeleteFunc(changes, func(op string, count int32) bool { return op == "same" || op == "read" || count == 0 })
	if len(changes) == 0 {
		changes = nil
	}
	// The run's name is part of the id, so an approval is good once: the same changes, previewed again, get another id.
	id := v1.Digest(run.Name, run.Commit, run.ConfigDigest, result.PlanDigest)[:12]
	d.inform("PlanReady", fmt.Sprintf("Run %s made plan %s: %s.", run.Name, id, protocol.DescribeChanges(changes)))
	return &v1.Plan{
		Input: run.Input, ID: id, Run: run.Name, Operation: run.Type, Revision: run.Commit, StateID: run.StateID,
		Changes: changes, Digest: result.PlanDigest, Parts: result.PlanParts, Trigger: describeTrigger(run), Note: d.takeNote(run),
	}
}

// spendPlan removes from the status the plan that an ended run was to follow, whether the run succeeded or failed, since an approval is
// good once. If the run was withdrawn before any pod claimed it, the plan stays for the next run.
func (d *draft) spendPlan(run *v1.CurrentUpdate, result *protocol.Result) {
	if run.PlanID == "" || (run.Claim == nil && result.Void()) {
		return
	}
	if plan := d.Status.StackOpPlan(); plan != nil && plan.ID == run.PlanID {
		d.dropStackOpPlan()
	} else {
		d.dropPlan()
	}
}

func (d *draft) dropPlan() { d.Status.PendingPlan = nil }

// noteDecisions copies into each pending plan who has approved or rejected it. The annotations say that only until a person's decision
// about another plan overwrites them.
func (d *draft) noteDecisions() {
	if d.Stack.PreviewOf() != "" { // nobody decides about the plan of a preview
		return
	}
	for _, plan := range d.Status.Plans() {
		plan.Rejection = d.rejectionOf(plan)
		if approver := d.current().ApproverOf(plan.ID); approver != "" {
			plan.ApprovedBy = protocol.Line(approver, maxNameBytes)
		}
	}
}

// distrustInheritedPlan keeps the plan of an earlier Stack of this name, which a restore has brought back, from being carried out.
func (d *draft) distrustInheritedPlan() {
	if plan := d.Status.PendingPlan; plan != nil && d.Stack.RunOfPredecessor(plan.Run) {
		plan.MarkRestored()
	}
}
