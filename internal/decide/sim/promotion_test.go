package sim_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

// A promotion needs a chain of Stacks and a long branch, and nothing of states, pods and nodes. So it has a small world of its own, in
// which it meets the other rules that choose a commit or hold it back: pins, suspension, approval, windows and the repair of drift.

const (
	onlyPassed   check = "a follower begins to apply only what has passed its gates, or was let through once"
	onlyForward  check = "a follower never goes back"
	onlyOnBranch check = "a follower never leaves its branch"
	notStarved   check = "a follower comes to the newest commit that has passed"

	fleetSoak = 10 * time.Minute
)

// fleet is dev, a canary that follows dev, and prod, which is in another namespace and follows the canary and a status.
type fleet struct {
	*rand.Rand
	now   time.Time
	waves []*wave
	// branch is oldest first. content has each commit's files within the Stacks' paths, for the commits of other branches too.
	branch  []string
	content map[string]int
	// ci has the status of each commit.
	ci                 map[string]string
	gitDown, forgeDown bool
	reached            map[string]int
}

// A wave is a Stack, with what is true of it.
type wave struct {
	stack *v1.Stack
	gate  *wave
	run   decide.Run
	woken bool
	wake  time.Time
	// ran is the commit of the last update that was recorded, and succeeded says how that ended.
	ran       string
	succeeded bool
	// good has since when the Stack has stood by each commit.
	good map[string]time.Time
	// letThrough is the commit that a person has let through, until the Stack has run it.
	letThrough string
	// approved is the commit of the plan that a person has last approved.
	approved string
	drifted  bool
}

func (w *wave) key() types.NamespacedName {
	return types.NamespacedName{Namespace: w.stack.Namespace, Name: w.stack.Name}
}

func newFleet(seed uint64, reached map[string]int) *fleet {
	f := &fleet{Rand: rand.New(rand.NewPCG(seed, 0)), now: epoch, content: map[string]int{}, ci: map[string]string{}, reached: reached}
	add := func(namespace, name string, gates ...v1.Gate) {
		w := &wave{woken: true, good: map[string]time.Time{}, stack: &v1.Stack{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name), Generation: 1, Annotations: map[string]string{}},
			Spec:       v1.StackSpec{Stack: name, GitSource: v1.GitSource{Branch: "main"}, PromoteAfter: gates},
		}}
		if len(f.waves) > 0 {
			w.gate = f.waves[len(f.waves)-1]
		}
		f.waves = append(f.waves, w)
	}
	add("team", "dev")
	add("team", "canary", v1.Gate{Stack: "dev", Soak: v1.Duration(fleetSoak.String())})
	add("live", "prod", v1.Gate{Stack: "canary", Namespace: "team", Soak: v1.Duration(fleetSoak.String())}, v1.Gate{Status: "ci"})
	f.waves[1].stack.Annotations[v1.AnnotationPromotesTo] = "live/prod"
	f.push(true)
	return f
}

func (f *fleet) newCommit() string {
	commit := fmt.Sprintf("%040x", len(f.content)+1)
	f.content[commit] = len(f.content) + 1
	return commit
}

func (f *fleet) head() string { return f.branch[len(f.branch)-1] }

func (f *fleet) push(touchesPaths bool) {
	commit := f.newCommit()
	if !touchesPaths {
		f.content[commit] = f.content[f.head()]
	}
	f.branch, f.ci[commit] = append(f.branch, commit), "success"
}

func (f *fleet) observe(w *wave) decide.Snapshot {
	seen := decide.Snapshot{Stack: w.stack, Run: w.run, HasSlot: true, Inputs: decide.Inputs{ConfigDigest: "config", CredentialsDigest: "key"}}
	seen.Gates = decide.Gates{Followed: w != f.waves[2], Stacks: map[types.NamespacedName]*decide.PromotionOutline{}}
	for gate := w.gate; gate != nil; gate = gate.gate {
		seen.Gates.Stacks[gate.key()] = decide.OutlineOf(gate.stack).Promotion
	}
	seen.Source.Revision = f.head()
	switch {
	case w.stack.Pin() != "":
		seen.Source.Revision = w.stack.Pin()
		return seen
	case f.gitDown:
		seen.Source = decide.Source{Availability: decide.SourceFailed, Message: "The server is away."}
		return seen
	case w.gate != nil:
		seen.Source.Revision, seen.Source.History = decide.PromotedCommit(w.stack), slices.Clone(f.branch)
		slices.Reverse(seen.Source.History)
	}
	since := w.ran
	if last := w.stack.Status.LastUpdate; last != nil {
		since = last.LastAttemptedCommit
	}
	if plan := w.stack.Status.PendingPlan; plan != nil {
		since = plan.Revision
	}
	if run := w.stack.Status.CurrentUpdate; run != nil {
		since = run.Commit
	}
	if since != "" && f.content[since] == f.content[seen.Source.Revision] {
		seen.Source.Equivalent = since
	}
	commits, _ := decide.CommitsToCheck(seen, f.now)
	seen.Forge.Checks = map[decide.CheckKey]decide.Check{}
	for _, commit := range commits {
		if !f.forgeDown {
			seen.Forge.Checks[decide.CheckKey{Commit: commit, Name: "ci"}] = decide.Check{Result: f.ci[commit], Since: epoch, Read: f.now}
		}
	}
	return seen
}

// pass takes a pass if something has woken the Stack, and keeps track of what the Stack stands by.
func (f *fleet) pass(w *wave) (moved bool) {
	if !w.woken && (w.wake.IsZero() || f.now.Before(w.wake)) {
		return false
	}
	seen, before := f.observe(w), w.stack.Status
	decided := decide.Decide(seen, f.now)
	w.stack.Status, w.woken, w.wake = decided.Status, false, time.Time{}
	if decided.Wake > 0 {
		w.wake = f.now.Add(decided.Wake)
	}
	if !reflect.DeepEqual(before.TrackRecord, decided.Status.TrackRecord) {
		f.wakeAll()
	}
	if decided.Ended != nil {
		if w.run.Logbook.Claim != nil && before.CurrentUpdate.Purpose == v1.PurposeApply {
			f.noteEnd(w, before.CurrentUpdate.Commit, decided.Ended.Succeeded())
		}
		w.run = decide.Run{}
	}
	switch decided.Action {
	case decide.Launch:
		name := decided.Status.CurrentUpdate.Name
		w.run, w.woken = decide.Run{HasLogbook: true, Job: &batchv1.Job{}, Pods: []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: name}}}}, true
	case decide.WriteResult:
		w.run.Logbook.Result, w.woken = decided.Result, true
		f.reached["a run withdrawn"]++
	case decide.DeleteJob:
		w.run.Job, w.run.Pods, w.woken = nil, nil, true
	default:
	}
	f.noteStanding(w, seen.Source)
	return true
}

func (f *fleet) noteEnd(w *wave, commit string, succeeded bool) {
	w.ran, w.succeeded = commit, succeeded
	if w.letThrough == commit {
		w.letThrough = ""
	}
	if !succeeded {
		delete(w.good, commit)
	}
}

func (f *fleet) noteStanding(w *wave, source decide.Source) {
	standBy := func(commit string) {
		if _, already := w.good[commit]; !already && !w.gateTookBack(commit) {
			w.good[commit] = f.now.Truncate(time.Second)
		}
	}
	pin := w.stack.Pin()
	for commit := range w.good {
		rolledBack := slices.Contains(f.branch, pin) && slices.Index(f.branch, commit) > slices.Index(f.branch, pin)
		if rolledBack && f.content[commit] != f.content[pin] {
			delete(w.good, commit)
			f.reached["a commit rolled back from"]++
		}
		if w.gateTookBack(commit) {
			delete(w.good, commit)
			f.reached["a commit withdrawn by an earlier wave"]++
		}
	}
	if w.succeeded && (pin == "" || pin == w.ran) {
		standBy(w.ran)
		if source.Equivalent == w.ran && meta.IsStatusConditionTrue(w.stack.Status.Conditions, v1.ConditionReady) {
			standBy(source.Revision)
		}
	}
	if settled := w.stack.Status.Settled; settled != nil && settled.Outcome == v1.OutcomeSucceeded {
		require(settled.Revision == w.ran, trueReport, "%s has settled on a commit that it has not run", w.stack.Name)
	}
}

// stepRun lets a run claim or end. A pod claims only when the operator has had its turn, since it cannot withdraw a run any sooner.
func (f *fleet) stepRun(w *wave, succeeds bool) (moved bool) {
	run, logbook := w.stack.Status.CurrentUpdate, &w.run.Logbook
	switch {
	case run == nil || w.run.Job == nil || logbook.Result != nil:
		return false
	case logbook.Claim != nil:
		logbook.Result = w.resultOf(run, succeeds)
	case w.woken || f.gitDown:
		return false
	default:
		if run.Purpose == v1.PurposeApply {
			f.checkClaim(w, run.Commit)
			f.checkOtherRules(w, run)
		}
		logbook.Claim = &v1.Claim{Holder: v1.Holder{Pod: run.Name}, State: v1.State{ID: "state"}}
		w.run.Pods[0].Status.Phase = corev1.PodRunning
	}
	w.woken = true
	return true
}

func (f *fleet) checkClaim(w *wave, commit string) {
	if w.gate == nil || w.stack.Pin() != "" || w.stack.Status.CurrentUpdate.Generation != w.stack.Generation {
		return
	}
	require(slices.Contains(f.branch, commit), onlyOnBranch, "%s applies %s", w.stack.Name, commit)
	require(slices.Index(f.branch, commit) >= slices.Index(f.branch, w.ran), onlyForward, "%s goes from %s to %s", w.stack.Name, w.ran, commit)
	// The status of a commit is no longer read once a newer one may be taken.
	isOvertaken := slices.ContainsFunc(f.branch[slices.Index(f.branch, commit)+1:], func(newer string) bool {
		return newer == w.letThrough || (hasSoaked(w, newer, f.now) && f.hasStatus(w, newer))
	})
	hasPassed := hasSoaked(w, commit, f.now) && (f.hasStatus(w, commit) || isOvertaken)
	require(commit == w.ran || commit == w.letThrough || hasPassed, onlyPassed, "%s applies %s", w.stack.Name, commit)
	f.reached[map[bool]string{true: "a commit let through to ", false: "a commit promoted to "}[commit == w.letThrough]+w.stack.Name]++
}

func hasSoaked(w *wave, commit string, now time.Time) bool {
	since, isGood := w.gate.good[commit]
	isVisible := w.gate.stack.Namespace == w.stack.Namespace || w.gate.stack.Annotations[v1.AnnotationPromotesTo] != ""
	return isVisible && isGood && now.Sub(since) >= fleetSoak
}

func (f *fleet) hasStatus(w *wave, commit string) bool {
	return w != f.waves[2] || (!f.forgeDown && f.ci[commit] == "success")
}

func (f *fleet) wakeAll() {
	for _, w := range f.waves {
		w.woken = true
	}
}

// disturb makes one thing happen that a person or the world does unasked.
func (f *fleet) disturb() {
	w, commit := f.waves[f.IntN(3)], f.branch[max(len(f.branch)-1-f.IntN(4), 0)]
	toggle := func(stack *v1.Stack, key, value string) {
		if stack.Annotations[key] != "" {
			value = ""
		}
		stack.Annotations[key] = value
	}
	switch f.IntN(19) {
	case 0, 1, 2:
		f.push(f.IntN(3) > 0)
	case 3:
		f.ci[commit] = "failure"
	case 4:
		toggle(w.stack, v1.AnnotationPin, commit)
		w.stack.Generation++
	case 5:
		toggle(f.waves[0].stack, v1.AnnotationPin, f.newCommit())
	case 6:
		if w.stack.Annotations[v1.AnnotationPromote] != commit {
			w.stack.Annotations[v1.AnnotationPromote], w.letThrough = commit, commit
		}
	case 7:
		w.stack.Generation++
	case 8:
		f.gitDown = f.IntN(4) == 0
	case 9:
		f.forgeDown = f.IntN(4) == 0
	case 10:
		toggle(f.waves[1].stack, v1.AnnotationPromotesTo, "live/prod")
	case 11:
		toggle(w.stack, v1.AnnotationSuspend, "true")
	case 12: // a rollback by one commit that is soon given up
		if before := slices.Index(f.branch, w.ran) - 1; before >= 0 {
			w.stack.Annotations[v1.AnnotationPin], w.woken = f.branch[before], true
			w.stack.Generation++
			f.workFor(time.Minute)
			w.stack.Annotations[v1.AnnotationPin] = ""
			w.stack.Generation++
		}
	case 13, 14, 15, 16:
		f.meetOtherRule()
	default:
		w.stack.Annotations[v1.AnnotationPin], w.stack.Annotations[v1.AnnotationSuspend] = "", ""
		w.stack.Generation++
	}
	f.wakeAll()
}

// workFor lets everything succeed for a while. The clock moves only to the times for which a Stack has asked.
func (f *fleet) workFor(length time.Duration) {
	end := f.now.Add(length)
	for turns := 0; f.now.Before(end); turns++ {
		require(turns < 5000, comesToRest, "the fleet does not come to rest")
		moved, next := false, end
		for _, w := range f.waves {
			moved = f.pass(w) || f.stepRun(w, true) || w.approve() || moved
			if !w.wake.IsZero() && w.wake.Before(next) {
				next = w.wake
			}
		}
		if !moved {
			f.now = next
		}
	}
}

func (f *fleet) play() (broken *violation) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case violation:
			broken = &caught
		default:
			panic(caught)
		}
	}()
	for range 300 {
		switch w, choice := f.waves[f.IntN(3)], f.IntN(20); {
		case choice < 3:
			f.disturb()
		case choice < 4:
			f.workFor(time.Duration(1+f.IntN(15)) * time.Minute)
		case choice < 5:
			f.now = f.now.Add(time.Duration(f.IntN(400)) * time.Second)
		case choice < 11:
			f.stepRun(w, f.IntN(3) > 0)
		default:
			f.pass(w)
		}
	}
	f.gitDown, f.forgeDown = false, false
	for _, w := range f.waves {
		w.stack.Annotations, w.stack.Spec.Windows = map[string]string{v1.AnnotationPromotesTo: "live/prod"}, nil
		w.stack.Generation++
	}
	// Commits come faster than a soak ends, and then stop with one that every Stack skips.
	for i := range 8 {
		f.push(i < 7)
		f.wakeAll()
		f.workFor(fleetSoak / 2)
	}
	prod := f.waves[2]
	require(slices.Index(f.branch, prod.ran) >= len(f.branch)-6, notStarved, "prod is at %s while commits keep coming", prod.ran)
	f.workFor(3 * fleetSoak)
	require(decide.PromotedCommit(prod.stack) == f.head() && f.content[prod.ran] == f.content[f.head()], notStarved, "prod rests at %s", prod.ran)
	return nil
}

var _ = Describe("In any order of commits, failures, rollbacks and outages", func() {
	It("a promotion keeps to its gates, and reaches the last wave", func() {
		reached, failures := map[string]int{}, map[check]string{}
		for seed := range uint64(max(*faultSteps/100, 100)) {
			if broken := newFleet(*firstSeed+seed, reached).play(); broken != nil && failures[broken.check] == "" {
				failures[broken.check] = fmt.Sprintf("-first-seed=%d: %s", *firstSeed+seed, strings.ReplaceAll(broken.detail, strings.Repeat("0", 37), ""))
			}
		}
		Expect(failures).To(BeEmpty())
		for _, end := range []string{
			"a commit promoted to prod", "a commit let through to prod", "a commit rolled back from", "a run withdrawn",
			"a commit withdrawn by an earlier wave", "a promotion under approval", "a repair in a follower",
		} {
			Expect(reached).To(HaveKey(end))
		}
	})
})
