package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stackjob/stackjob/e2e/ledger"
)

// A count of zero means something only if the audit can count.
func TestAuditFindsDamage(t *testing.T) {
	g := NewWithT(t)
	start := func(item, pod string) ledger.Entry {
		return ledger.Entry{Verb: ledger.Update, Phase: ledger.Start, Item: item, Pod: pod}
	}
	inTurn := ledger.Journal{start("s0-a", "first"), start("s1-a", "other"), start("s0-b", "first"), start("s0-a", "second")}
	g.Expect(overlapsIn(inTurn)).To(BeEmpty())
	g.Expect(overlapsIn(append(inTurn, start("s0-c", "first")))).To(HaveLen(1))
	g.Expect(duplicatesIn([]ledger.Item{{Name: "a"}, {Name: "b"}, {Name: "a"}})).To(ConsistOf("a"))
}
