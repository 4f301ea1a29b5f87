package e2e_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/internal/view"
)

var _ = Describe("A review in bulk", func() {
	It("groups the plans of three Stacks, approves them at once and waits for all", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		stackjob := func(command string) *gexec.Session {
			GinkgoHelper()
			return startAsUser(ctx, nil, cluster.Binary(), strings.Fields(command+" -l tier=prod -n "+w.Name)...)
		}
		prod := func(stack *v1.Stack) { stack.Labels = map[string]string{"tier": "prod"} }
		program := func(region string) string {
			return "resources:\n  item: {type: \"ledger:index:Item\", properties: {name: " + region + ", value: one}}\noutputs: {region: " + region + "}\n"
		}
		w.deploy("eu", program("eu"), heldForApproval, prod)
		w.deploy("us", program("us"), heldForApproval, prod)
		w.deploy("asia", fixture.Items("one", "other"), heldForApproval, prod)

		Expect(exitsWith(3, stackjob("wait"))).To(MatchRegexp(`^(Stack \w+ awaits approval of the plan \w+: create .*\n){3}$`))
		plan := w.planAfter("eu", nil)
		Expect(exitsWith(0, stackjob("status"))).To(ContainSubstring(plan.ID + ": create"))
		Expect(exitsWith(0, stackjob("diff"))).To(MatchRegexp(
			`(?s)3 plans in 2 groups.*Group 1, 2 plans.* eu +` + plan.ID + `.* us .*value: "one".*name of item.*` +
				`Group 2, 1 plan.* asia .*Only here: create ledger:index:Item other`))

		exitsWith(1, stackjob("approve"))
		Expect(exitsWith(0, stackjob("approve --yes"))).To(MatchRegexp(`^(\w+ +done +Approved the plan .*\n){3}$`))
		Expect(exitsWith(0, stackjob("wait"))).To(MatchRegexp(`^(Stack \w+ succeeded: create .*\n){3}$`))
		Expect(w.cloud()).To(ConsistOf("eu=one", "us=one", "other=one"))

		By("giving one Stack's update the shape of another's plan, as the comparison with a gate needs")
		shapeOf := func(name string) view.Shape {
			run := view.RunOf(get[corev1.ConfigMap](w, name))
			return view.ShapeOf(value(run.Changes()).List)
		}
		Expect(shapeOf(get[v1.Stack](w, "us").Status.LastUpdate.Name)).To(And(Not(BeEmpty()), Equal(shapeOf(plan.Run))))
	})
})
