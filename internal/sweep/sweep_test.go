package sweep_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/sweep"
)

var _ = Describe("Sweep", func() {
	// The Stack's ninth run is in progress, and its eighth was the last to end.
	stack := func() *v1.Stack {
		return &v1.Stack{ObjectMeta: metav1.ObjectMeta{UID: "uid"}, Spec: v1.StackSpec{HistoryLimit: ptr.To[int32](2)}, Status: v1.StackStatus{
			Sequence: 9, CurrentUpdate: &v1.CurrentUpdate{Name: "r-9"}, LastUpdate: &v1.LastUpdate{Name: "r-8"},
			PendingPlan: &v1.Plan{Run: "r-1"},
			DeadRuns:    []v1.DeadRun{{Holder: v1.Holder{Pod: "r-7"}, Proof: v1.ProofConfirmed}},
		}}
	}
	of := func(label, value string, runs ...string) (all []metav1.ObjectMeta) {
		for _, run := range runs {
			all = append(all, metav1.ObjectMeta{
				Name: run, Finalizers: []string{v1.OutcomeFinalizer}, Labels: map[string]string{v1.LabelStackUID: "uid", v1.LabelRun: run, label: value},
			})
		}
		return all
	}
	runs := func(purpose v1.Purpose, names ...string) []metav1.ObjectMeta {
		return of(v1.LabelPurpose, string(purpose), names...)
	}
	live := func(run string, status corev1.PodStatus) sweep.Objects {
		object := runs(v1.PurposeApply, run)
		have := sweep.Objects{
			Jobs: []batchv1.Job{{ObjectMeta: object[0]}}, Pods: []corev1.Pod{{ObjectMeta: object[0], Status: status}}, Roles: object,
		}
		if status.Phase == corev1.PodFailed {
			have.Jobs[0].Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue}}
		}
		return have
	}
	withSidecar := killedStatus()
	withSidecar.Phase = corev1.PodRunning
	terminating := live("r-8", runningStatus())
	terminating.Pods[0].Spec.NodeName, terminating.Pods[0].DeletionTimestamp = "node", &metav1.Time{Time: epoch.Add(time.Hour)}
	eighth := []string{"r-8"}
	podAhead := func(change func(*batchv1.Job, *corev1.Pod)) sweep.Objects {
		have := live("r-8", killedStatus())
		have.Jobs[0].Status.Conditions = nil
		change(&have.Jobs[0], &have.Pods[0])
		return have
	}

	DescribeTable("for a Stack",
		func(have sweep.Objects, chores sweep.Chores) {
			Expect(sweep.Decide(stack(), have, epoch)).To(Equal(chores))
		},
		Entry("holds a run until it is recorded", live("r-9", killedStatus()), sweep.Chores{SlotsUsed: 1}),
		Entry("holds a run that is newer than the status", live("r-10", killedStatus()), sweep.Chores{SlotsUsed: 1}),
		Entry("lets a recorded run go", live("r-8", killedStatus()), sweep.Chores{SlotsUsed: 1, UnwatchJobs: eighth, UnwatchPods: eighth, DeleteRoles: eighth}),
		Entry("hastens a Job whose pod has ended", podAhead(func(*batchv1.Job, *corev1.Pod) {}), sweep.Chores{SlotsUsed: 1, CompleteJobs: eighth, UnwatchPods: eighth}),
		Entry("keeps a suspended Job, which may have another pod", podAhead(func(job *batchv1.Job, _ *corev1.Pod) { job.Spec.Suspend = new(true) }),
			sweep.Chores{SlotsUsed: 1, UnwatchPods: eighth}),
		Entry("keeps a Job whose pod was deleted, as by a suspension that is over",
			podAhead(func(_ *batchv1.Job, pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{Time: epoch} }), sweep.Chores{SlotsUsed: 1, UnwatchPods: eighth}),
		Entry("frees the slot of a recorded run whose pod is about to exit, and keeps its Role", live("r-8", runningStatus()),
			sweep.Chores{SlotsUsed: 1}),
		Entry("counts a recorded run whose pod is terminating", terminating, sweep.Chores{SlotsUsed: 2}),
		Entry("does not wait for a sidecar", live("r-8", withSidecar),
			sweep.Chores{SlotsUsed: 1, EndJobs: []sweep.JobEnd{{Job: "r-8"}}, ForceDeletePods: eighth}),
		Entry("buries a pod that no kubelet will end", live("r-7", runningStatus()), sweep.Chores{SlotsUsed: 1, ForceDeletePods: []string{"r-7"}}),
		Entry("prunes the oldest runs that the status does not name",
			sweep.Objects{Logbooks: runs(v1.PurposeApply, "r-1", "r-2", "r-6", "r-8", "r-9")}, sweep.Chores{SlotsUsed: 1, Prune: []string{"r-2"}}),
		Entry("does not let drift checks crowd out the history",
			sweep.Objects{Logbooks: append(runs(v1.PurposeApply, "r-2", "r-8"), runs(v1.PurposeDriftCheck, "r-5")...)},
			sweep.Chores{SlotsUsed: 1, Prune: []string{"r-5"}}),
		Entry("deletes only the plans that are spent",
			sweep.Objects{Secrets: of(v1.LabelComponent, v1.ComponentPlan, "r-1", "r-2", "r-9")}, sweep.Chores{SlotsUsed: 1, DeleteSecrets: []string{"r-2"}}),
	)

	It("keeps the copy of the state that an edit made, however many edits change nothing afterwards", func() {
		var have sweep.Objects
		for i, logbook := range runs(v1.PurposeEdit, "r-0", "r-1", "r-2", "r-3", "r-4", "r-5", "r-6", "r-7", "r-8") {
			result := &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded, Touched: i == 0}
			if i > 0 && i%2 == 0 {
				result.Outcome, result.Reason = v1.OutcomeFailed, v1.ReasonOperationInvalid
			}
			cm := &corev1.ConfigMap{ObjectMeta: logbook}
			protocol.WriteReport(cm, protocol.Report{Result: result})
			have.Logbooks = append(have.Logbooks, cm.ObjectMeta)
		}
		Expect(sweep.Decide(stack(), have, epoch).Prune).To(And(ContainElement("r-3"), Not(ContainElement("r-0"))))
	})

	It("removes the owner of a cache's claim once the Stack has stopped asking for it, and no run may mount it", func() {
		have, atRest := sweep.Objects{Secrets: of(v1.LabelComponent, v1.ComponentCache, "cache")}, stack()
		atRest.Status.CurrentUpdate = nil
		Expect(sweep.Decide(atRest, have, epoch).DeleteSecrets).To(ConsistOf("cache"))
		Expect(sweep.Decide(stack(), have, epoch).DeleteSecrets).To(BeEmpty())
		have.CacheIsManaged = true
		Expect(sweep.Decide(atRest, have, epoch).DeleteSecrets).To(BeEmpty())
	})

	It("keeps only the destroy of a Stack that is gone", func() {
		have := sweep.Objects{
			Logbooks: append(runs(v1.PurposeApply, "r-1"), runs(v1.PurposeFinalize, "r-2", "r-3")...),
			Secrets:  of(v1.LabelComponent, v1.ComponentRetained, "retained"),
		}
		Expect(sweep.Decide(nil, have, epoch)).To(Equal(sweep.Chores{
			PruneLater: []string{"r-3"}, Prune: []string{"r-2", "r-1"}, DeleteSecrets: []string{"retained"},
		}))
	})

	It("keeps the record of a destroy beside that of an earlier Stack of the same name", func() {
		records := runs(v1.PurposeFinalize, "earlier-7", "r-2")
		records[0].Labels[v1.LabelStackUID], records[0].OwnerReferences = "earlier", []metav1.OwnerReference{{Kind: "Job"}}
		Expect(sweep.Decide(nil, sweep.Objects{Logbooks: records}, epoch)).To(Equal(sweep.Chores{PruneLater: []string{"r-2"}}))
	})

	It("leaves a run that outlives its Stack all that it needs", func() {
		have := live("r-8", runningStatus())
		have.Logbooks, have.Secrets = runs(v1.PurposeApply, "r-8"), of(v1.LabelComponent, v1.ComponentRetained, "retained")
		Expect(sweep.Decide(nil, have, epoch)).To(Equal(sweep.Chores{SlotsUsed: 1, UnfinalizeJobs: eighth, UnfinalizePods: eighth}))
	})

	It("does not take a pod that is not yet seen to run for one that has not claimed its run", func() {
		have := live("r-8", corev1.PodStatus{Phase: corev1.PodPending})
		have.Logbooks = runs(v1.PurposeApply, "r-8")
		Expect(sweep.Decide(nil, have, epoch)).To(And(HaveField("Prune", BeEmpty()), HaveField("PruneUnclaimed", eighth)))
	})

})
