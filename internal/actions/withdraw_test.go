package actions_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/cluster"
)

var _ = Describe("A withdrawal", func() {
	var (
		c        *cluster.Client
		stack    *v1.Stack
		stackOp  *opv1.StackOperation
		prepared *actions.Prepared
	)
	BeforeEach(func(ctx context.Context) {
		stack = newStack("app")
		stackOp = &opv1.StackOperation{
			ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: "op", UID: "first"}, Spec: opv1.Spec{Stack: "app", Verb: opv1.VerbRefresh},
		}
		c = clusterWith(stack, stackOp)
		var err error
		prepared, err = actions.Prepare(ctx, c, stack.DeepCopy(), &actions.Withdraw{Operation: "op"})
		Expect(err).NotTo(HaveOccurred())
	})
	remaining := func(ctx context.Context) ([]opv1.StackOperation, error) {
		return c.Stack("dev", "app").OpenStackOperations(ctx)
	}
	// justBeforeDeletion lets the operator act once, between the last check and the deletion.
	justBeforeDeletion := func(act func()) {
		acted := false
		c.WithWatch = interceptor.NewClient(c.WithWatch, interceptor.Funcs{
			Delete: func(ctx context.Context, inner client.WithWatch, object client.Object, options ...client.DeleteOption) error {
				if !acted {
					acted = true
					act()
				}
				return inner.Delete(ctx, object, options...)
			},
		})
	}

	It("is refused if the operation starts at the last moment", func(ctx context.Context) {
		justBeforeDeletion(func() {
			stack.Status.Operation = &v1.OperationRecord{Name: "op", UID: "first", Run: "app-2"}
			stack.Status.CurrentUpdate = &v1.CurrentUpdate{Name: "app-2"}
			Expect(c.Update(ctx, stack)).To(Succeed())
			stackOp.Status.Run = "app-2"
			Expect(c.Update(ctx, stackOp)).To(Succeed())
		})
		Expect(prepared.Apply(ctx)).Error().To(MatchError("the operation op has started its run app-2"))
		Expect(remaining(ctx)).To(HaveLen(1))
	})

	It("goes ahead if only what the operation waits for changes, and warns that git would bring it back", func(ctx context.Context) {
		justBeforeDeletion(func() {
			stackOp.Status.Outcome = v1.OutcomeAwaitingApproval
			Expect(c.Update(ctx, stackOp)).To(Succeed())
		})
		Expect(prepared.Warning).To(ContainSubstring("remove it there too"))
		Expect(prepared.Apply(ctx)).To(HaveField("Withdrawn", "op"))
		Expect(remaining(ctx)).To(BeEmpty())
	})

	It("leaves another operation that has taken the name", func(ctx context.Context) {
		Expect(c.Delete(ctx, stackOp)).To(Succeed())
		stackOp.UID, stackOp.ResourceVersion = "second", ""
		Expect(c.Create(ctx, stackOp)).To(Succeed())
		Expect(prepared.Apply(ctx)).Error().To(MatchError(ContainSubstring("has been replaced")))
		Expect(remaining(ctx)).To(HaveLen(1))
	})
})
