package decide

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// PromotionOutline is the part of a Stack's outline that promotions need.
type PromotionOutline struct {
	// Gates has the Stacks in spec.promoteAfter.
	Gates []types.NamespacedName
	// PromotesTo has the entries of the annotation promotes-to.
	PromotesTo []string
	Record     v1.TrackRecord
	// FailedOn is the commit of the last update, if that failed.
	FailedOn string
	Deleting bool
}

func promotionOutlineOf(stack *v1.Stack) *PromotionOutline {
	promotesTo, record := stack.Annotations[v1.AnnotationPromotesTo], stack.Status.TrackRecord
	if len(stack.Spec.PromoteAfter) == 0 && promotesTo == "" && record == nil {
		return nil
	}
	outline := &PromotionOutline{
		Gates: gateStacksOf(stack), Deleting: stack.Deleting(),
		PromotesTo: strings.FieldsFunc(promotesTo, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }),
	}
	if record != nil && !inherited(stack) { // a record from a backup may lack a later failure
		outline.Record = *record
	}
	if last := stack.Status.LastUpdate; last != nil && last.State == v1.OutcomeFailed {
		outline.FailedOn = v1.CommitOf(last.LastAttemptedCommit)
	}
	return outline
}

func gateStacksOf(stack *v1.Stack) (gates []types.NamespacedName) {
	for _, gate := range stack.Spec.PromoteAfter {
		if gate.Stack != "" {
			gates = append(gates, gate.StackKey(stack.Namespace))
		}
	}
	return gates
}

// GateStacks returns the Stacks in spec.promoteAfter. The outline may be nil.
func (o *PromotionOutline) GateStacks() []types.NamespacedName {
	if o == nil {
		return nil
	}
	return o.Gates
}

// MayBeFollowed reports whether the outline's Stack, whose key is own, lets a follower name it as a gate. The outline may be nil.
func (o *PromotionOutline) MayBeFollowed(own, follower types.NamespacedName) bool {
	return own.Namespace == follower.Namespace || (o != nil && slices.Contains(o.PromotesTo, follower.String()))
}
