package view_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

var _ = DescribeTable("A stage of a promotion that has deployed r1 also shows",
	func(want string, change edit) {
		stack := newStack(ready, func(s *v1.Stack) { s.Status.Deployed = []v1.Deployment{{Revision: "r0"}, {Revision: "r1"}} }, change)
		var commits []string
		for _, commit := range view.StageOf(stack).Commits {
			commits = append(commits, commit.Commit+" "+string(commit.Standing))
		}
		Expect(strings.Join(commits, "; ")).To(Equal(want))
	},
	Entry("nothing if that is the newest", "r1 deployed", func(s *v1.Stack) { s.Status.Promotion = &v1.Promotion{Passed: "r1"} }),
	Entry("what has passed and what waits", "r1 deployed; r2 passed, not deployed; r3 waits", func(s *v1.Stack) {
		s.Status.Promotion = &v1.Promotion{Passed: "r2", Waiting: "r3"}
	}),
	Entry("what runs", "r1 deployed; r2 running", func(s *v1.Stack) {
		s.Status.Promotion, s.Status.CurrentUpdate = &v1.Promotion{Passed: "r2"}, &v1.CurrentUpdate{Commit: "r2"}
	}),
	Entry("what awaits approval", "r1 deployed; r2 awaits approval", func(s *v1.Stack) {
		awaiting("app")(s)
		s.Status.PendingPlan.Revision = "r2"
	}),
	Entry("what has failed", "r1 deployed; r2 failed", func(s *v1.Stack) {
		s.Status.LastUpdate = &v1.LastUpdate{State: v1.OutcomeFailed, LastAttemptedCommit: "r2"}
	}),
	Entry("what it has skipped", "r1 deployed; r2 skipped by paths", func(s *v1.Stack) {
		s.Status.TrackRecord = &v1.TrackRecord{Good: []v1.GoodCommit{{Commit: "r1"}, {Commit: "r2", SameAs: "r1"}}}
	}),
	Entry("that it has withdrawn that commit", "r1 deployed, but withdrawn", func(s *v1.Stack) {
		s.Status.TrackRecord = &v1.TrackRecord{Withdrawn: []string{"r1"}}
	}),
)
