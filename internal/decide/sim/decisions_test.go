package sim_test

import (
	"cmp"
	"maps"
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A decision is an approval, a merge or an override.
type decision struct {
	// usedBy is the last run that has changed something on its strength.
	usedBy *run
}

// A merge is a merged pull request. The forge goes on offering it, as it does while another Stack has not taken it up.
type merge struct {
	decision
	number int64
	commit string
	plan   *v1.Plan
	// deployed says that the Stack has recorded a successful update with the merge in it, and has had a pass since.
	deployed bool
}

var (
	manual      = move{"STACK gets manual approval", 1, onSpec(func(s *v1.StackSpec) { s.Approval = v1.ApprovalManual })}
	destructive = move{"STACK gets approval of what is destructive", 1, onSpec(func(s *v1.StackSpec) { s.Approval = v1.ApprovalDestructive })}
)

var merges = []move{
	{"STACK gets approveOnMerge", 1, func(_ *world, m *member, _ int) bool {
		if !m.live() || m.stack.Spec.ApprovesOnMerge() {
			return false
		}
		m.edit(func(s *v1.StackSpec) {
			s.Approval, s.Forge = v1.ApprovalDestructive, &v1.Forge{}
			s.PullRequests = &v1.PullRequests{ApproveOnMerge: true, ServiceAccountName: "reader"}
		})
		return true
	}},
	{"a pull request that deletes the queue of STACK is merged", 1, func(w *world, m *member, _ int) bool {
		if !m.live() || !m.stack.Spec.ApprovesOnMerge() || !hasQueue(m.project.head()) {
			return false
		}
		w.push(m.project, false, diskOf(m.project.head()))
		shown := changesTo(w.stateAt(m.aim(&m.stack.Spec)), inputs{revision: m.project.head()})
		plan := &v1.Plan{Run: w.unique("preview"), Changes: shown, Digest: planDigest(shown)}
		m.merges = append(m.merges, &merge{number: int64(w.serial), commit: m.project.head(), plan: plan})
		return true
	}},
	toggleQueue, rejection,
}

func (m *member) observeForge() decide.Forge {
	seen := decide.Forge{Tried: true, UpToDate: true}
	last := cmp.Or(m.stack.Status.LastUpdate, &v1.LastUpdate{})
	for _, pull := range slices.Backward(m.merges) {
		if m.project.contains(m.wanted(), pull.commit) {
			deployed := m.project.contains(last.LastSuccessfulCommit, pull.commit)
			seen.Merged = append(seen.Merged, decide.Merged{Number: pull.number, Plan: pull.plan, Deployed: deployed})
		}
	}
	return seen
}

// A window is open in the first two of every ten minutes.
func windowIsOpen(now time.Time) bool { return now.Minute()%10 < 2 }

var windows = []move{
	{"STACK gets a window", 1, onSpec(func(s *v1.StackSpec) {
		s.Windows = []v1.Window{{Kind: v1.WindowAllow, Schedule: "*/10 * * * *", Duration: "2m"}}
	})},
	resyncs, commits[0],
}

var expiries = []move{
	{"STACK gets an expiry", 1, onSpec(func(s *v1.StackSpec) { s.ExpireAfter = "5m" })},
	{"the expiry of STACK is put off", 1, onLive(func(w *world, m *member) {
		m.annotate(v1.AnnotationExpireAt, w.now.Add(5*time.Minute).Format(time.RFC3339))
	})},
	{"five minutes pass", 1, always(func(w *world, _ int) { w.now = w.now.Add(5 * time.Minute) })},
}

// decisionsFor finds what lets a run through that is being launched, and fails if that is nothing.
func (p *pass) decisionsFor(r *run) (found []*decision) {
	m, stack := p.m, p.seen.Stack
	named := func(annotation string) *decision {
		key := annotation + stack.Annotations[annotation]
		m.decisions[key] = cmp.Or(m.decisions[key], &decision{})
		return m.decisions[key]
	}
	if changesResources := r.Type == v1.OperationUp || r.Type == v1.OperationDestroy; changesResources && r.kind.TakesLock() &&
		len(stack.Spec.Windows) > 0 && !windowIsOpen(p.decidedAt) {
		require(m.overridden[stack.Annotations[v1.AnnotationOverrideWindow]], decidedOnce, "run %s starts outside its window", r.Name)
		found = append(found, named(v1.AnnotationOverrideWindow))
	}
	mayBeRename := r.Purpose == v1.PurposeFinalize && prunedFirst(stack)
	if mayBeRename {
		p.reached["the destroy of a Stack that was pruned first"]++
	}
	needsApproval := stack.Spec.RequiresApproval() || mayBeRename
	if r.kind.Yields == protocol.YieldsCleanup || !r.kind.ChangesState() || !needsApproval {
		return found
	}

	if r.kind.Name == protocol.KindPlanAndUpdate {
		require(stack.Spec.Approval == v1.ApprovalDestructive || r.Merged != nil, noUnaskedWrite, "run %s may apply its plan unasked", r.Name)
		if r.Merged != nil {
			pull := m.mergeOf(r.Merged.PullRequest)
			require(!pull.deployed, decidedOnce, "pull request %d may approve run %s, although it was deployed before", pull.number, r.Name)
		}
		return found
	}

	plan := m.planned[r.request.Plan.Run]
	if merged := stack.Status.Merge; merged.Approves(r.PlanID) {
		pull := m.mergeOf(merged.PullRequest)
		require(!pull.deployed, decidedOnce, "pull request %d approves run %s, although it was deployed before", pull.number, r.Name)
		require(pull.plan.Digest == r.request.Plan.Digest && r.Purpose == v1.PurposeApply, decidedOnce, "run %s is not what was merged", r.Name)
		return append(found, &pull.decision)
	}
	require(plan != nil && plan.given == r.given && plan.at == r.at, noUnaskedWrite, "run %s has no plan", r.Name)
	needsPerson := func(change string) bool {
		return stack.Spec.Approval == v1.ApprovalManual || (change != "create" && change != "update" && change != "protect")
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(plan.result.Changes)), needsPerson) {
		require(stack.Annotations[v1.AnnotationApprove] == r.PlanID, decidedOnce, "the plan of run %s is not approved", r.Name)
		found = append(found, named(v1.AnnotationApprove))
	}
	return found
}

func (m *member) mergeOf(number int64) *merge {
	return m.merges[slices.IndexFunc(m.merges, func(pull *merge) bool { return pull.number == number })]
}

// goAhead is for a run that applies its own plan unless that needs a person. It turns the run into an update or into a plan.
func (w *world) goAhead(r *run, s *state) {
	changes := changesOf(r, s)
	harmless := r.request.Leeway.Harmless && !slices.ContainsFunc(slices.Collect(maps.Keys(changes)), v1.Destructive)
	byMerge := !harmless && r.Merged != nil && r.Merged.Plan.Digest == planDigest(changes)
	r.Purpose, r.request.Plan = v1.PurposePlan, nil
	if s.creating == nil && (harmless || byMerge) {
		r.Purpose = v1.PurposeApply
		r.write(func(logbook *protocol.Logbook) { logbook.StillPlanning = false })
		if r.owner.stack != nil && r.uid == r.owner.stack.UID {
			r.owner.applied = r
		}
		if byMerge && r.owner.applied == r {
			r.decisions = append(r.decisions, &r.owner.mergeOf(r.Merged.PullRequest).decision)
		}
	}
	r.kind = protocol.KindOf(&r.CurrentUpdate)
	w.reached["a run that plans first and turns out to be "+string(r.kind.Name)]++
}

// spendDecisions is for a run that is about to change something. Only the retry of a failed run may use its decisions again.
func (r *run) spendDecisions() {
	for _, d := range r.decisions {
		if before := d.usedBy; before != nil {
			failed := before.recordedAs != v1.OutcomeSucceeded
			same := before.given.revision == r.given.revision && before.Type == r.Type && before.task == r.task
			require(failed && same, decidedOnce, "run %s uses a decision that run %s has spent", r.Name, before.Name)
		}
		d.usedBy = r
	}
}
