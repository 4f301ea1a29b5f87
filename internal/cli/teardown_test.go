package cli

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("A teardown", func() {
	dev := func() client.Object { return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "dev"}} }
	withRights := func(allowed func(authorizationv1.ResourceAttributes) bool) *world {
		w := newWorld(dev(), newStack())
		w.WithWatch = interceptor.NewClient(w.WithWatch, interceptor.Funcs{
			Create: func(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.CreateOption) error {
				review := object.(*authorizationv1.SelfSubjectAccessReview)
				review.Status.Allowed = allowed(*review.Spec.ResourceAttributes)
				return nil
			},
		})
		return w
	}

	DescribeTable("deletes nothing without the right to", func(ctx context.Context, lacking string) {
		w := withRights(func(right authorizationv1.ResourceAttributes) bool { return right.Verb+" "+right.Resource != lacking })
		Expect(w.refuses(ctx, "teardown", "dev", "--yes")).To(ContainSubstring("rights that you lack: " + lacking + "\n"))
		Expect(w.stack(ctx).Deleting()).To(BeFalse())
	}, Entry(nil, "watch stacks"), Entry(nil, "delete stacks"), Entry(nil, "delete namespaces"))

	It("is content with rights to its Stacks by name", func(ctx context.Context) {
		w := withRights(func(right authorizationv1.ResourceAttributes) bool { return right.Verb == "list" || right.Name != "" })
		Expect(w.prints(ctx, "teardown", "dev", "--yes")).To(HaveSuffix("The namespace dev is being deleted.\n"))
	})

	It("says beforehand that a Stack is suspended, and ends there", func(ctx context.Context) {
		w := newWorld(dev(), newStack(annotated(v1.AnnotationSuspend, "true"), observed(v1.ConditionReconciling, v1.ReasonSuspended, "It is due."), func(s *v1.Stack) {
			s.Finalizers, s.Spec.DestroyOnFinalize, s.Status.States = []string{v1.StackFinalizer}, true, []v1.State{{ID: "state"}}
		}))
		stdout, stderr := w.start(ctx, "teardown", "dev", "--yes").exits(exitTimedOut)
		Expect(stderr).To(ContainSubstring("The Stack app is suspended"))
		Expect(stdout).To(MatchRegexp(`(?s)^Stack app is suspended, so its destroy does not start.*stackjob resume app .*The namespace dev stays`))
	})
})
