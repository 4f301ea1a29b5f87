package cli

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("stackjob withdraw", func() {
	var w *world
	BeforeEach(func() {
		stackOp := func(name, stack string, outcome v1.Outcome) *opv1.StackOperation {
			return &opv1.StackOperation{
				ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: name},
				Spec:       opv1.Spec{Stack: stack, Verb: opv1.VerbForget, Resources: []string{bucketURN}, RequestedBy: "alice" + hostile},
				Status:     opv1.Status{Outcome: outcome},
			}
		}
		stack := newStack(running("app-4"), func(s *v1.Stack) { s.Status.Operation = &v1.OperationRecord{Name: "started", Run: "app-4"} })
		w = newWorld(stack, stackOp("done", "app", v1.OutcomeSucceeded), stackOp("started", "app", ""),
			stackOp("first", "app", ""), stackOp("second", "app", ""), stackOp("theirs", "other", ""))
	})
	names := func(ctx context.Context) (names []string) {
		var list opv1.StackOperationList
		Expect(w.List(ctx, &list)).To(Succeed())
		for _, stackOp := range list.Items {
			names = append(names, stackOp.Name)
		}
		return names
	}

	DescribeTable("is refused, and deletes nothing",
		func(ctx context.Context, command, why string) {
			Expect(w.refuses(ctx, strings.Fields(command)...)).To(And(ContainSubstring(why), bePlain()))
			Expect(names(ctx)).To(HaveLen(5))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "withdraw app --yes", "name one:\n  first (forget logs, asked for by alice"),
		Entry(nil, "withdraw app done", "has ended: succeeded"),
		Entry(nil, "withdraw app started", "has started its run app-4: stop it with stackjob cancel app"),
		Entry(nil, "withdraw app theirs", `has no operation "theirs"`),
		Entry(nil, "withdraw app a/b", `has no operation "a/b"`),
	)

	It("deletes the operation that is named, and asks about one that is not", func(ctx context.Context) {
		Expect(w.prints(ctx, "withdraw", "app", "first", "-o", "json")).To(MatchJSON(`{"namespace": "dev", "stack": "app", "operation": "first"}`))
		Expect(w.refuses(ctx, "withdraw", "app")).To(ContainSubstring("pass --yes"))
		Expect(w.prints(ctx, "withdraw", "app", "--yes")).To(ContainSubstring("Withdrew the operation second"))
		Expect(names(ctx)).To(ConsistOf("done", "started", "theirs"))
		Expect(w.refuses(ctx, "withdraw", "app")).To(ContainSubstring("no operation of the Stack app waits"))
	})
})
