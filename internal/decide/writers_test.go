package decide_test

import (
	"os"
	"path/filepath"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("Only one file writes",
	func(field, owner string) {
		assignment := regexp.MustCompile(`(?m)^\s*([\w.]+, )*d\.Status\.` + field + `\b[\w.]*(, [\w.]+)* = `)
		sources, err := filepath.Glob("*.go")
		Expect(err).NotTo(HaveOccurred())
		var writers []string
		for _, name := range sources {
			text, err := os.ReadFile(name)
			Expect(err).NotTo(HaveOccurred())
			if assignment.Match(text) {
				writers = append(writers, name)
			}
		}
		Expect(writers).To(ConsistOf(owner))
	},
	EntryDescription("status.%s, which is %s"),
	Entry(nil, "PendingPlan", "approval.go"),
	Entry(nil, "PastPlans", "approval_past.go"),
	Entry(nil, "Merge", "approval_merge.go"),
	Entry(nil, "PlanNote", "approval_note.go"),
	Entry(nil, "Expiry", "expiry.go"),
	Entry(nil, "Repair", "repair.go"),
	Entry(nil, "Promotion", "promotion.go"),
	Entry(nil, "TrackRecord", "promotion_record.go"),
	Entry(nil, "KeptAnnotations", "replaced.go"),
	Entry(nil, "Operation", "stackoperation.go"),
)
