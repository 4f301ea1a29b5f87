package decide_test

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

var _ = Describe("Promotion", func() {
	var (
		dev, prod *scene
		devKey    = types.NamespacedName{Namespace: "team", Name: "dev"}
	)
	commit := func(n int) string { return fmt.Sprintf("%040x", n) }
	at := func(n int) edit { return func(s *scene) { s.Source = decide.Source{ID: "repo", Revision: commit(n)} } }
	gates := func(gates ...v1.Gate) edit { return spec(func(s *v1.StackSpec) { s.PromoteAfter = gates }) }
	// observe shows prod the Stack dev, and a branch with the commits 1 to head.
	observe := func(head int) edit {
		return func(s *scene) {
			s.now, s.Gates.Stacks = dev.now, map[types.NamespacedName]*decide.PromotionOutline{devKey: decide.OutlineOf(dev.Stack).Promotion}
			s.Source = decide.Source{ID: "repo", Revision: decide.PromotedCommit(s.Stack)}
			for n := head; n > 0; n-- {
				s.Source.History = append(s.Source.History, commit(n))
			}
		}
	}
	// look takes the two passes that prod needs to choose a commit and to act on it.
	look := func(head int, edits ...edit) *scene {
		GinkgoHelper()
		return prod.after(append([]edit{observe(head)}, edits...)...).after(observe(head))
	}
	waitsFor := func() string { return prod.Stack.Status.Promotion.WaitsFor }
	BeforeEach(func() {
		dev = deployed(at(1), func(s *scene) { s.Gates.Followed = true })
		prod = newScene(sourceDown, gates(v1.Gate{Stack: "dev", Soak: "1h"}))
	})
	promoteFirst := func() {
		dev.after(later(time.Hour))
		look(1).end(success())
	}

	It("holds a first deployment until the soak ends, and wakes for that", func() {
		Expect(look(1).shows()).To(Equal("Reconciling/AwaitingPromotion"))
		Expect(prod.says()).To(ContainSubstring("the soak after Stack dev ends at 2030-01-01T01:00:00Z"))
		Expect(prod.has(v1.ConditionSourceUnavailable)).To(BeFalse())
		Expect(prod.Stack.Status.Promotion.Until.Time).To(Equal(epoch.Add(time.Hour)))
		Expect(prod.decided.Wake).To(Equal(time.Hour))
		dev.after(later(time.Hour))
		Expect(look(1).run().Commit).To(Equal(commit(1)))
	})

	It("leaves a Stack Ready while a commit waits, and runs an edit with the commit that it has", func() {
		promoteFirst()
		dev.after(at(2)).end(failure(v1.ReasonUpdateFailed))
		Expect(look(2).shows()).To(Equal("Ready"))
		Expect(prod.Stack.Status.Settled.Revision).To(Equal(commit(1)))
		waiting := meta.FindStatusCondition(prod.Stack.Status.Conditions, v1.ConditionPromotionWaiting)
		Expect(waiting.Message).To(And(ContainSubstring(commit(2)), ContainSubstring("Stack dev has failed on it")))
		Expect(look(2, specEdited).run().Commit).To(Equal(commit(1)))
	})

	It("shows a commit as waiting until the Stack has stopped being Ready for the one before", func() {
		promoteFirst()
		dev.after(at(2)).end(success())
		Expect(look(2).Stack.Status.Promotion.Waiting).To(Equal(commit(2)))
		dev.after(later(time.Hour))
		Expect(prod.after(observe(2)).shows()).To(Equal("Ready"))
		Expect(prod.Stack.Status.Promotion.Waiting).To(Equal(commit(2)))
		Expect(prod.after(observe(2)).run().Commit).To(Equal(commit(2)))
		Expect(prod.Stack.Status.Promotion.Waiting).To(BeEmpty())
	})

	It("drops the plan of a commit that dev is rolled back from", func() {
		promoteFirst()
		dev.after(at(2)).end(success()).after(later(time.Hour))
		look(2, func(s *scene) { s.Stack.Spec.Approval = v1.ApprovalManual }).end(planOf("update"))
		Expect(prod.Stack.Status.PendingPlan.Revision).To(Equal(commit(2)))
		dev.after(annotation(v1.AnnotationPin, commit(1)), at(1))
		Expect(look(2).Stack.Status.PendingPlan).To(BeNil())
		Expect(waitsFor()).To(ContainSubstring("Stack dev has withdrawn it"))
	})

	It("stops the waves behind a Stack that has a commit already, when an earlier wave is rolled back from it", func() {
		followed := func(s *scene) { s.Gates.Followed = true }
		vouchesFor := func(n int) OmegaMatcher { return ContainElement(HaveField("Commit", commit(n))) }
		promoteFirst()
		dev.after(at(2)).end(success()).after(later(time.Hour))
		look(2, followed).end(success())
		Expect(prod.Stack.Status.TrackRecord.Good).To(vouchesFor(2))

		dev.after(annotation(v1.AnnotationPin, commit(1)), at(1))
		Expect(look(2).Stack.Status.TrackRecord.Good).To(And(vouchesFor(1), Not(vouchesFor(2))))
		Expect(look(2, annotation(v1.AnnotationPromote, commit(2))).Stack.Status.TrackRecord.Good).To(vouchesFor(2))
	})

	It("does not count a failed plan as having run its commit", func() {
		promoteFirst()
		dev.after(at(2)).end(success()).after(later(time.Hour))
		look(2, func(s *scene) { s.Stack.Spec.Approval = v1.ApprovalManual }).end(failure(v1.ReasonUpdateFailed))
		dev.after(annotation(v1.AnnotationPin, commit(1)), at(1))
		Expect(look(2).Stack.Status.Promotion.Passed).To(Equal(commit(1)))
	})

	It("takes no commit that dev has gone back from by an edit of its spec", func() {
		dev.after(at(3)).end(success()).after(specEdited, at(2)).end(success()).after(later(time.Hour))
		Expect(look(3).run().Commit).To(Equal(commit(2)))
	})

	It("lets a commit through once", func() {
		promoteFirst()
		look(2).Stack.Annotations[v1.AnnotationPromote] = commit(2)
		Expect(decide.Answered(prod.Stack)).To(BeTrue())
		Expect(look(3).run().Commit).To(Equal(commit(2)))
		prod.end(success()).after(annotation(v1.AnnotationPin, commit(1)), at(1)).end(success())
		Expect(look(2, annotation(v1.AnnotationPin, "")).run()).To(BeNil())
	})

	It("is not starved by more commits in one soak than the record holds", func() {
		for n := 2; n <= 400; n++ {
			dev.after(later(15*time.Second), at(n)).end(success())
		}
		Expect(dev.Stack.Status.TrackRecord.Good).To(HaveLen(100))
		newestSoaked := 400 - 240
		Expect(slices.Index(look(400).Source.History, prod.run().Commit)).To(BeNumerically("~", 400-newestSoaked+8, 8))
	})

	It("follows a Stack of another namespace only with its consent, and hides whether it exists", func() {
		prod.Stack.Namespace = "live"
		dev.after(later(time.Hour))
		look(1, gates(v1.Gate{Stack: "dev", Namespace: "team"}))
		Expect(waitsFor()).To(Equal("Stack team/dev does not exist, or does not list live/app in its annotation stackjob.io/promotes-to"))
		dev.after(annotation(v1.AnnotationPromotesTo, "other/app, live/app"))
		Expect(look(1).run()).NotTo(BeNil())
	})

	It("names a cycle", func() {
		dev.Stack.Spec.PromoteAfter = []v1.Gate{{Stack: "app"}}
		look(1).after(func(s *scene) {
			s.Gates.Stacks[types.NamespacedName{Namespace: "team", Name: "app"}] = decide.OutlineOf(s.Stack).Promotion
		})
		Expect(prod.shows()).To(Equal("Stalled/PromotionCycle"))
		Expect(prod.says()).To(ContainSubstring("app -> dev -> app"))
	})

	It("needs a status to be seen again after its soak, and decides nothing before the forge has been asked", func() {
		readAt := func(read time.Time) edit {
			return func(s *scene) {
				s.Forge.Checks = map[decide.CheckKey]decide.Check{{Commit: commit(1), Name: "ci"}: {Result: "success", Since: epoch, Read: read}}
			}
		}
		dev.after(later(2 * time.Hour))
		Expect(look(1, gates(v1.Gate{Status: "ci", Soak: "1h"})).Stack.Status.Promotion).To(BeNil())
		Expect(look(1, readAt(epoch)).run()).To(BeNil())
		Expect(look(1, readAt(dev.now)).run()).NotTo(BeNil())
	})

	It("keeps an approved plan through an outage of the forge, and applies it only afterwards", func() {
		up := func(s *scene) {
			s.Forge.Checks = map[decide.CheckKey]decide.Check{{Commit: commit(1), Name: "ci"}: {Result: "success"}}
		}
		down := func(s *scene) { s.Forge.Checks = map[decide.CheckKey]decide.Check{} }
		look(1, gates(v1.Gate{Status: "ci"}), up, func(s *scene) { s.Stack.Spec.Approval = v1.ApprovalManual }).end(planOf("create"))
		plan := prod.Stack.Status.PendingPlan.ID
		Expect(look(1, down, annotation(v1.AnnotationApprove, plan)).run()).To(BeNil())
		Expect(look(1, up).run().PlanID).To(Equal(plan))
	})

	It("costs a Stack nothing that nobody follows", func() {
		alone := deployed(at(1))
		Expect(alone.Stack.Status.TrackRecord).To(BeNil())
		Expect(decide.OutlineOf(alone.Stack).Promotion).To(BeNil())
	})
})
