// Package decide holds every rule about when a Stack runs, waits, retries or is removed. It is pure: the same
// snapshot and time give the same decision.
//
// The package has three sorts of function. A method of the type facts answers a question, and changes nothing. A function that takes facts
// and returns a ruling is a rule, and changes nothing either. Only a method of the type draft changes the status.
package decide

import "time"

// Decide works out the Stack's next status and the next action.
func Decide(snapshot Snapshot, now time.Time) Decision {
	d := &draft{facts: facts{Snapshot: snapshot, Status: *snapshot.Stack.Status.DeepCopy(), now: now}}
	d.showWarnings()
	d.distrustRestored()
	if d.Failures.Incomplete() { // an object that could not be read must not be mistaken for a missing one
		return d.complete(ruleWithoutSnapshot(d.facts))
	}
	d.upgradeDigests()
	d.keepAnnotations()
	d.showCopies()
	d.showPruneOrder()
	d.notePin()
	d.notePromotion()
	d.noteSeen()
	next := d.nextRuling()
	showFailingAction(d.facts, next)
	d.keepTrackRecord(next)
	d.wakeForPromotion(next)
	return d.complete(next)
}

// nextRuling takes the Stack through the stages of a pass, updates the status on the way, and returns the ruling of the first stage that
// has one. A run that has just ended is recorded before the stages that start runs, so that the same pass can also start the next run.
func (d *draft) nextRuling() *ruling {
	if d.statusIsBehind() {
		return d.resumeNewestRun()
	}
	d.adopt()
	d.noteClaim()
	d.noteDecisions()
	d.spendRejectedMerges()
	if next := d.firstRuling(releaseAbandoned, killPersonalPreview, awaitUpstream); next != nil {
		return next
	}
	if run := StackjobRun(&d.Status); run != nil {
		d.scheduleExpiry()
		if !isForStackOp(run) {
			d.takeUpStackOp()
		}
		end := d.endOf(run)
		if next := follow(d.facts, run, end); next != nil {
			return reportStackOpRun(d.facts, run, next)
		}
		d.remember(run, end)
		d.notePromotion() // the run may have moved the Stack on, and it must not go back
	}
	d.Status.CurrentUpdate = nil
	return d.ruleBetweenRuns()
}

// ruleBetweenRuns decides for a Stack that has no run in progress. A StackOperation that can start goes before any update or destroy.
func (d *draft) ruleBetweenRuns() *ruling {
	d.acceptStates()
	d.scheduleExpiry()
	if next := releaseAbandoned(d.facts); next != nil {
		return next
	}
	next, stackOpWaits := d.advanceStackOp()
	if next != nil {
		return next
	}
	if d.Stack.Deleting() {
		d.handOver()
		d.countRerun()
		next = finalize(d.facts)
	} else {
		next = d.converge()
	}
	return next.withWaitingStackOp(stackOpWaits)
}
