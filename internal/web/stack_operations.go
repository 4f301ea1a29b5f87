package web

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// maxEndedStackOps is how many of the StackOperations that have ended a Stack's screen lists. It lists all the others.
const maxEndedStackOps = 5

// stackOpRow is a row of the table "Operations". The table is not made from the Stack's runs,
// since a StackOperation can wait or fail before it has a run.
type stackOpRow struct {
	view.StackOp
	RunLink *runLink
	// WithdrawForm is set while the StackOperation waits.
	WithdrawForm *form
}

// stackOpRows returns no rows if the visitor may not list StackOperations.
func (v *visit) stackOpRows(stack *v1.Stack, cached *cluster.StackCache) ([]stackOpRow, error) {
	stackOps, err := cached.StackOperations(v.ctx, v.stack(), stack, time.Now())
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var rows []stackOpRow
	ended := 0
	for _, stackOp := range view.StackOpsOf(stack, stackOps) {
		if stackOp.Ended {
			ended++
		}
		if stackOp.Ended && ended > maxEndedStackOps {
			continue
		}
		row := stackOpRow{StackOp: stackOp, RunLink: v.linkToRun(stackOp.Run)}
		if stackOp.Waits() {
			row.WithdrawForm = v.withdrawForm(stack, stackOp.Name)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (v *visit) withdrawForm(stack *v1.Stack, stackOp string) *form {
	withdraw := &actions.Withdraw{Operation: stackOp}
	f := v.form(stack, withdraw.Describe())
	return &f
}
