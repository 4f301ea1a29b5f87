package sweep

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/protocol"
)

// defaultHistory is the default of spec.historyLimit.
const defaultHistory = 5

// sweepLogbooks keeps the newest runs, as many as the retention of their kind says, and prunes the others.
func (s *sweeper) sweepLogbooks() {
	newestFirst := slices.SortedFunc(slices.Values(s.have.Logbooks), func(a, b metav1.ObjectMeta) int {
		return cmp.Compare(v1.RunSequence(b.Name), v1.RunSequence(a.Name))
	})
	kept := map[string]int{}
	// A Stack can be recreated with the same name while the logbook of its last destroy is still kept, so Stacks are told apart by UID.
	seenStacks := map[string]bool{}
	for _, logbook := range newestFirst {
		uid := logbook.Labels[v1.LabelStackUID]
		isNewest := !seenStacks[uid]
		seenStacks[uid] = true
		switch {
		case !s.runIsOver(&logbook):
		case s.stackHasGone(&logbook):
			s.sweepLeftLogbook(&logbook, isNewest)
		default:
			group, limit := s.retentionOf(&logbook)
			kept[group]++
			if kept[group] > limit && !s.statusNames(logbook.Name) {
				s.prune(logbook.Name)
			}
		}
	}
}

// sweepLeftLogbook prunes a logbook whose Stack has gone. If the Stack's newest run was the destroy at its deletion, that run is kept for
// an hour, so that people can still read its result.
func (s *sweeper) sweepLeftLogbook(logbook *metav1.ObjectMeta, isNewest bool) {
	isJob := func(owner metav1.OwnerReference) bool { return owner.Kind == "Job" }
	switch {
	case slices.ContainsFunc(logbook.OwnerReferences, isJob): // an earlier sweep has made the Job its owner, so it is deleted with the Job
	case isNewest && protocol.KindByLabels(logbook.Labels).Keep == protocol.KeepBeyondStack:
		s.PruneLater = append(s.PruneLater, logbook.Name)
	default:
		s.prune(logbook.Name)
	}
}

// retentionOf returns the group in which a run is counted, and how many runs of that group are kept. A run that the status refers to is
// kept beyond that limit, which is how the latest drift check stays although its limit is zero.
func (s *sweeper) retentionOf(logbook *metav1.ObjectMeta) (group string, limit int) {
	keep := protocol.KindByLabels(logbook.Labels).Keep
	switch {
	case keep == protocol.KeepLatest:
		return "latest", 0
	case keep == protocol.KeepOfPurpose && protocol.ChangedByEdit(logbook):
		// Edits of Pulumi's state, such as protect or forget, save a copy of the state first. Those that changed the state are counted
		// separately, so that edits which changed nothing do not push out such a copy.
		return "copies", protocol.KeptOfPurpose
	case keep == protocol.KeepOfPurpose:
		return logbook.Labels[v1.LabelPurpose], protocol.KeptOfPurpose
	}
	return "history", int(ptr.Deref(s.stack.Spec.HistoryLimit, defaultHistory))
}

// prune adds a run to the chores for deletion, unless its runner has started and not finished. If a pod seems to be only preparing, the
// controller checks the logbook for a claim first, because the status of a pod lags and Pulumi may already be running.
func (s *sweeper) prune(run string) {
	preparing := false
	for i := range s.have.Pods {
		pod := &s.have.Pods[i]
		if pod.Labels[v1.LabelRun] != run || pods.Finished(pod) {
			continue
		}
		if pods.RunnerStarted(pod) {
			return
		}
		preparing = true
	}
	if preparing {
		s.PruneUnclaimed = append(s.PruneUnclaimed, run)
	} else {
		s.Prune = append(s.Prune, run)
	}
}

// statusNames reports whether the Stack's status refers to a run. The logbook of such a run has to stay.
func (s *sweeper) statusNames(run string) bool {
	status := &s.stack.Status
	return (status.LastUpdate != nil && status.LastUpdate.Name == run) ||
		(status.LastDriftCheck != nil && status.LastDriftCheck.Name == run) ||
		(status.Operation != nil && status.Operation.Run == run) ||
		s.planIsPending(run)
}

// planIsPending reports whether the plan that a run made is still to be carried out.
func (s *sweeper) planIsPending(run string) bool {
	return slices.ContainsFunc(s.stack.Status.Plans(), func(plan *v1.Plan) bool { return plan.Run == run })
}

func (s *sweeper) sweepSecrets() {
	for _, secret := range s.have.Secrets {
		if !s.needsSecret(&secret) {
			s.DeleteSecrets = append(s.DeleteSecrets, secret.Name)
		}
	}
}

func (s *sweeper) needsSecret(secret *metav1.ObjectMeta) bool {
	if s.stackHasGone(secret) {
		return len(s.living) > 0 // a run that outlives its Stack still writes to the Secret
	}
	if !s.runIsOver(secret) {
		return true
	}
	run := secret.Labels[v1.LabelRun]
	switch secret.Labels[v1.LabelComponent] {
	case v1.ComponentPlan:
		return s.planIsPending(run)
	case v1.ComponentBackup:
		return s.logbookOf(run) != nil
	case v1.ComponentCache:
		return s.have.CacheIsManaged || s.stack.Status.CurrentUpdate != nil
	}
	return true
}

func (s *sweeper) logbookOf(run string) *metav1.ObjectMeta {
	for i := range s.have.Logbooks {
		if s.have.Logbooks[i].Name == run {
			return &s.have.Logbooks[i]
		}
	}
	return nil
}
