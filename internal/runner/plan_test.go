package runner

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// lossyPulumi is a CLI one of whose events cannot be read.
type lossyPulumi struct{ *fakePulumi }

func (l lossyPulumi) Do(ctx context.Context, op pulumi.Operation) (*pulumi.Report, error) {
	report, err := l.fakePulumi.Do(ctx, op)
	report.Incomplete = true
	return report, err
}

var _ = Describe("A plan", func() {
	var (
		cli *fakePulumi
		p   *planner
		// steps are those of the last plan.
		steps []protocol.Step
	)
	refresh := pulumi.Operation{Type: v1.OperationRefresh}
	BeforeEach(func() {
		cli = &fakePulumi{state: deployedState()}
		p = &planner{
			workspace: &workspace{location: location{stateID: "state"}},
			engine:    &engine{cli: cli, locks: &stackLocks{}, login: &cloudLogin{}},
			cli:       cli,
			secrets:   &mask.Set{},
		}
	})
	makePlan := func(ctx context.Context) *v1.Plan {
		GinkgoHelper()
		result, err := p.makePlan(ctx, work{op: refresh})
		Expect(err).NotTo(HaveOccurred())
		steps = result.changes.steps
		return &v1.Plan{Digest: result.planDigest, Changes: result.changes.counts}
	}
	// check makes the checks that an update makes before its first write.
	check := func(ctx context.Context, plan *v1.Plan) error {
		if _, err := p.loadApproved(ctx, plan); err != nil {
			return err
		}
		_, err := p.checkSteps(ctx, work{op: refresh, plan: plan})
		return err
	}
	void := MatchError(ContainSubstring("is void, and nothing was changed"))

	It("shows pending operations, and is void if others have come", func(ctx context.Context) {
		without := makePlan(ctx)
		Expect(without.Changes).To(Equal(map[string]int32{"same": 1}))
		cli.state.Pending = []pulumi.PendingOperation{{Resource: bucket(), Type: pendingUpdate}}
		with := makePlan(ctx)
		Expect(with.Changes).To(Equal(map[string]int32{protocol.OpRecover: 1, "same": 1}))
		Expect(steps).To(ConsistOf(protocol.Step{Op: protocol.OpRecover, State: protocol.StepPlanned, URN: bucketURN}))

		Expect(check(ctx, without)).To(void)
		Expect(check(ctx, with)).To(Succeed())
		cli.state.Pending[0].Type = "deleting"
		Expect(check(ctx, with)).To(void)
		cli.state.Pending = nil
		Expect(check(ctx, with)).To(Succeed())
	})

	It("is not empty if an event could not be read", func(ctx context.Context) {
		p.engine.cli = lossyPulumi{cli}
		Expect(makePlan(ctx).Changes).To(HaveKey("unknown"))
	})

	It("of the first release is held to that release's digest, and made again if nobody had to approve it", func(ctx context.Context) {
		Expect(check(ctx, &v1.Plan{Digest: v1.Digest("state", v1.Digest())})).To(void)
		approved := &v1.Plan{Digest: v1.Digest("state", v1.Digest(v1.Digest("delete", bucketURN, "", ""))), Changes: map[string]int32{"delete": 1}}
		Expect(check(ctx, approved)).To(void)
		cli.gone = true
		Expect(check(ctx, approved)).To(Succeed())
	})
})
