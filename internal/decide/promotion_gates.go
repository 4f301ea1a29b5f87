package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Gates is what is known of the other Stacks in a promotion.
type Gates struct {
	// Stacks has the Stacks that spec.promoteAfter leads to, directly or indirectly. It lacks those that do not exist.
	Stacks map[types.NamespacedName]*PromotionOutline
	// Followed says that another Stack names this one in spec.promoteAfter, and may do so.
	Followed bool
}

// CheckKey names a status or a check of one commit on the forge.
type CheckKey struct{ Commit, Name string }

// Check is what the forge has said of a status or a check.
type Check struct {
	// Result is "success", or the forge's word for another state. It is empty if the commit has no such status or check.
	Result string
	// Since is when the forge got the result, and Read is when the operator last saw it there.
	Since, Read time.Time
}

// verdict is what one gate, or all of them, say of a commit.
type verdict struct {
	// lacks says what the commit waits for. It is empty if the commit has passed.
	lacks []string
	// until is when the last of the commit's soaks ends, or zero if none is under way. lacksMore says that it will not pass by that alone.
	until     time.Time
	lacksMore bool
}

func (v verdict) passed() bool { return len(v.lacks) == 0 }

func lacking(subject, problem string) verdict {
	return verdict{lacks: []string{subject + " " + problem}, lacksMore: true}
}

func soaking(subject string, until time.Time) verdict {
	return verdict{lacks: []string{fmt.Sprintf("the soak after %s ends at %s", subject, describeTime(until))}, until: until}
}

// A judge gives the verdict of one gate.
type judge func(commit string) verdict

func judgeAll(gates []judge, commit string) (all verdict) {
	for _, gate := range gates {
		one := gate(commit)
		all.lacks = append(all.lacks, one.lacks...)
		all.lacksMore = all.lacksMore || one.lacksMore
		if one.until.After(all.until) {
			all.until = one.until
		}
	}
	return all
}

func (f facts) gateJudges() []judge {
	gates := f.stackJudges()
	for _, gate := range f.Stack.Spec.PromoteAfter {
		if gate.Status != "" {
			gates = append(gates, f.statusJudge(gate))
		}
	}
	return gates
}

func (f facts) stackJudges() (gates []judge) {
	for _, gate := range f.Stack.Spec.PromoteAfter {
		if gate.Stack != "" {
			gates = append(gates, f.stackJudge(gate))
		}
	}
	return gates
}

func (f facts) stackJudge(gate v1.Gate) judge {
	key := gate.StackKey(f.Stack.Namespace)
	subject, other := "Stack "+f.nameOf(key), f.visibleGate(f.key(), key)
	if problem := f.whyUnusable(key, other); problem != "" {
		return func(string) verdict { return lacking(subject, problem) }
	}
	good := goodOnBranch(other.Record.Good, f.Source.History)
	return func(commit string) verdict {
		since, isGood := good[commit]
		until := since.Add(gate.Soak.Value())
		switch {
		case isGood && f.reached(until):
			return verdict{}
		case isGood:
			return soaking(subject, until)
		case commit == other.FailedOn:
			return lacking(subject, "has failed on it")
		case slices.Contains(other.Record.Withdrawn, commit):
			return lacking(subject, "has withdrawn it, after a failure or a rollback there or in an earlier wave")
		}
		return lacking(subject, "has not applied it")
	}
}

// whyUnusable says why a gate's Stack vouches for no commit at all. It does not give away whether a Stack of another namespace exists.
func (f facts) whyUnusable(key types.NamespacedName, other *PromotionOutline) string {
	switch {
	case other == nil && key.Namespace != f.Stack.Namespace:
		return fmt.Sprintf("does not exist, or does not list %s in its annotation %s", f.key(), v1.AnnotationPromotesTo)
	case other == nil:
		return "does not exist"
	case other.Deleting:
		return "is being deleted"
	}
	return ""
}

// goodOnBranch returns since when each of a Stack's good commits has been good. It leaves out the commits that are not in the history, and
// those after which the Stack went back to an older commit of the history.
func goodOnBranch(record []v1.GoodCommit, history []string) map[string]time.Time {
	good := map[string]time.Time{}
	oldestSince := -1 // the position in the history of the oldest commit among the later entries
	for _, entry := range slices.Backward(record) {
		if position := slices.Index(history, entry.Commit); position > oldestSince {
			good[entry.Commit], oldestSince = entry.Since.Time, position
		}
	}
	return good
}

func (f facts) statusJudge(gate v1.Gate) judge {
	subject := fmt.Sprintf("the status %q", protocol.Line(gate.Status, maxNameBytes))
	return func(commit string) verdict {
		check, read := f.Forge.Checks[CheckKey{Commit: commit, Name: gate.Status}]
		until := check.Since.Add(gate.Soak.Value())
		switch {
		case !read:
			return lacking(subject, "has not been read from the forge")
		case check.Result == "":
			return lacking(subject, "has not been reported")
		case check.Result != "success":
			return lacking(subject, "says "+protocol.Line(check.Result, maxNameBytes))
		case gate.Soak.Value() > 0 && check.Read.Before(until): // the success has to be seen again once the soak is over
			return soaking(subject, until)
		}
		return verdict{}
	}
}

func hasStatusGate(stack *v1.Stack) bool {
	return slices.ContainsFunc(stack.Spec.PromoteAfter, func(gate v1.Gate) bool { return gate.Status != "" })
}

// CommitsToCheck returns the commits whose statuses on the forge could let them pass, newest first. needed is false if the Stack has no
// such gate, or its branch is not known.
func CommitsToCheck(snapshot Snapshot, now time.Time) (commits []string, needed bool) {
	if !hasStatusGate(snapshot.Stack) || len(snapshot.Source.History) == 0 {
		return nil, false
	}
	return facts{Snapshot: snapshot, Status: snapshot.Stack.Status, now: now}.commitsToCheck(), true
}

func (f facts) commitsToCheck() (commits []string) {
	gates := f.stackJudges()
	for _, commit := range f.Source.History {
		if f.needsNoGate(commit) {
			break
		}
		if judgeAll(gates, commit).passed() {
			commits = append(commits, commit)
		}
	}
	return commits
}

func (f facts) key() types.NamespacedName {
	return types.NamespacedName{Namespace: f.Stack.Namespace, Name: f.Stack.Name}
}

// nameOf leaves out the namespace of a Stack if it is this Stack's.
func (f facts) nameOf(key types.NamespacedName) string {
	return strings.TrimPrefix(key.String(), f.Stack.Namespace+"/")
}

// visibleGate returns the outline of a gate's Stack, or nil if that Stack does not exist or the follower may not follow it.
func (f facts) visibleGate(follower, gate types.NamespacedName) *PromotionOutline {
	other := f.Gates.Stacks[gate]
	if other == nil || !other.MayBeFollowed(gate, follower) {
		return nil
	}
	return other
}

// stallOnPromotionCycle stalls a Stack whose gates lead back to itself, since no commit could ever pass them.
func stallOnPromotionCycle(f facts) *ruling {
	if !keepsToGates(f.Stack) {
		return nil
	}
	cycle := f.findGateCycle(f.key(), gateStacksOf(f.Stack), sets.New[types.NamespacedName]())
	if cycle == nil {
		return nil
	}
	return stallForGood(f, v1.ReasonPromotionCycle,
		"spec.promoteAfter: these Stacks wait for each other: "+f.Stack.Name+" -> "+strings.Join(cycle, " -> ")+". Take one link out.")
}

// findGateCycle returns a chain of gates that leads from the follower to this Stack, if there is one.
func (f facts) findGateCycle(follower types.NamespacedName, gates []types.NamespacedName, seen sets.Set[types.NamespacedName]) []string {
	for _, gate := range gates {
		other := f.visibleGate(follower, gate)
		if other == nil || seen.Has(gate) {
			continue
		}
		if gate == f.key() {
			return []string{f.nameOf(gate)}
		}
		seen.Insert(gate)
		if rest := f.findGateCycle(gate, other.Gates, seen); rest != nil {
			return append([]string{f.nameOf(gate)}, rest...)
		}
	}
	return nil
}
