package actions

import (
	"cmp"
	"context"
	"fmt"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// Extend postpones the time at which a Stack expires.
type Extend struct {
	// By is a duration such as "48h". If it is empty, the Stack's spec.expireAfter is used.
	By string
}

func (a *Extend) Describe() Description {
	return Description{
		Verb:  view.VerbExtend,
		Label: "Put off the expiry",
		Help: Help{
			Arguments: "STACK [DURATION]",
			Short:     "Put off the expiry of a Stack",
			Long:      "Put off the expiry by DURATION, or else by the Stack's spec.expireAfter.",
			Example:   "  stackjob extend pr-7 48h",
		},
		Params: []Param{{Name: "by", Label: "By how long, such as 48h", Presence: Optional, Text: &a.By}},
	}
}

func (a *Extend) prepare(_ context.Context, _ *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	expiry := stack.Status.Expiry
	if expiry == nil {
		return nil, notApplicable("the Stack %s is not going to expire", stack.Name)
	}
	if expiry.Expired {
		return nil, notApplicable("the Stack %s has expired", stack.Name).suggest("bring it back", view.VerbRetry)
	}
	by, err := cmp.Or(v1.Duration(a.By), stack.Spec.ExpireAfter).Parse()
	if err != nil || by <= 0 {
		return nil, badValue("by", "name a length of time such as 90m or 48h")
	}

	// If the expiry is overdue, the extension counts from now.
	remaining := max(time.Until(expiry.At.Time), 0)
	at := view.Timestamp(time.Now().Add(remaining + by).Round(time.Second))
	extension := answer{annotation: v1.AnnotationExpireAt, value: at}
	extension.message = fmt.Sprintf("The Stack %s now expires at %s.", stack.Name, at)
	if run := stack.Status.CurrentUpdate; run != nil && run.Purpose == v1.PurposeExpire {
		extension.message += " Its destroy has started already."
		extension.suggestion = &view.Suggestion{Verb: view.VerbCancel, Why: "stop that"}
	}
	return &Prepared{write: extension}, nil
}
