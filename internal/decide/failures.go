package decide

import (
	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Failures has the errors of the operator's requests to the API server. A field is set only once such requests keep failing.
type Failures struct {
	// Observing is a failure to read what the snapshot needs. Apart from the Stack, the snapshot may then lack anything.
	Observing string
	// Acting is a failure of the action that an earlier decision asked for.
	Acting string
	// Sweeping is a failure to clean up old objects. It does not delay any run.
	Sweeping string
	// Status names the values in the Stack's status that cannot be read. If it is set, the controller has read no other object.
	Status string
}

// Incomplete reports whether the snapshot lacks so much that nothing can be concluded from it.
func (f Failures) Incomplete() bool { return f.Observing != "" || f.Status != "" }

// ruleWithoutSnapshot decides when the snapshot is incomplete. It stalls the Stack with a message that says what cannot be read. It starts
// no run, but it does let an abandoned Stack go.
func ruleWithoutSnapshot(f facts) *ruling {
	if next := releaseAbandoned(f); next != nil {
		showFailingAction(f, next)
		return next
	}
	if f.Failures.Status != "" {
		return stallForNow(v1.ReasonSpecInvalid,
			f.Failures.Status+"\nTo mend the status: "+f.kubectl("edit", "stack", f.Stack.Name, "--subresource=status")+f.orAbandon())
	}
	return stallOnRequest(f, f.Failures.Observing)
}

func stallOnRequest(f facts, problem string) *ruling {
	return stallForNow(v1.ReasonRequestFailed, "The operator cannot go on, and keeps trying: "+problem+
		"\nLook at what refuses it: the operator's rights, an admission policy, a quota."+f.orAbandon())
}

// showFailingAction changes a ruling to show a stall if the controller keeps failing to carry out its action. The action is still tried.
func showFailingAction(f facts, next *ruling) {
	if f.Failures.Acting == "" {
		return
	}
	next.showAs(stallOnRequest(f, f.Failures.Acting))
	if next.stackOp != nil && next.stackOp.aboutRun {
		next.stackOp.reason, next.stackOp.message = next.reason, next.message
	}
}
