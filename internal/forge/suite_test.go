package forge_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/forge"
	"github.com/stackjob/stackjob/internal/markdown"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

func TestForge(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "forge")
}

// scene is a forge, and a cluster whose runs the spec plays.
type scene struct {
	*mock
	kind       v1.ForgeType
	network    egress.Network
	credential forge.Credential
	session    *forge.Syncer
	stacks     []*v1.Stack
	// others are the Stacks with another credential.
	others   []*v1.Stack
	previews map[string]*v1.Stack
	runs     map[string]*view.Run
	merged   map[types.NamespacedName][]forge.Merged
	outcome  forge.Outcome
	// updates counts the writes to existing previews.
	updates int
	// values are given to each step of the runs that end from now on.
	values []protocol.PropertyChange
}

func newScene(kind v1.ForgeType) *scene {
	return &scene{
		mock: newMock(kind), kind: kind, network: egress.Unrestricted(), credential: forge.Credential{Token: token},
		previews: map[string]*v1.Stack{}, runs: map[string]*view.Run{},
	}
}

// stack adds a Stack whose paths are the directory of its name.
func (s *scene) stack(name string) *v1.Stack {
	stack := &v1.Stack{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: name, Generation: 1}, Spec: v1.StackSpec{
		GitSource: v1.GitSource{ProjectRepo: s.URL + "/team/infra.git", Branch: "main", Paths: []string{name}},
		Forge:     &v1.Forge{Type: s.kind}, PullRequests: &v1.PullRequests{ServiceAccountName: "reader"},
	}}
	s.stacks = append(s.stacks, stack)
	return stack
}

func (s *scene) open(number int, files ...string) *mockPull {
	s.pulls[number] = &mockPull{state: "open", base: "main", head: sha(fmt.Sprint(number)), files: files}
	s.history[s.pulls[number].head] = []string{s.main}
	return s.pulls[number]
}

func (s *scene) try(poll bool) (err error) {
	if s.session == nil {
		at, err := forge.RepositoryOf(s.stacks[0])
		Expect(err).NotTo(HaveOccurred())
		s.session = forge.NewSyncer(s.network, at, s.credential, s, "https://page.example")
	}
	group := forge.Group{Stacks: s.stacks, Others: s.others, Previews: map[*v1.Stack]map[int64]*v1.Stack{}}
	for _, stack := range s.stacks {
		group.Previews[stack] = map[int64]*v1.Stack{}
		for _, preview := range s.previews {
			if preview.PreviewOf() == stack.Name {
				group.Previews[stack][preview.PullRequest()] = preview
			}
		}
	}
	s.requests, s.spent = nil, 0
	s.outcome, err = s.session.Sync(context.Background(), group, poll)
	s.merged = s.outcome.Merged
	return err
}

func (s *scene) poll() {
	GinkgoHelper()
	Expect(s.try(true)).To(Succeed())
	Expect(s.outcome.Problems).To(BeEmpty())
}

func (s *scene) restart() { s.session = nil }

func (s *scene) writes() []string {
	return slices.DeleteFunc(slices.Clone(s.requests), func(request string) bool { return strings.HasPrefix(request, "GET") })
}

// said returns the one comment of ours on a pull request.
func (s *scene) said(number int) string {
	GinkgoHelper()
	own := slices.DeleteFunc(slices.Clone(s.pulls[number].comments), func(c mockComment) bool { return c.author != us })
	Expect(own).To(HaveLen(1))
	return own[0].body
}

// shown has each context of a commit with its state, in GitHub's words.
func (s *scene) shown(commit string) []string { return describeStatuses(s.latest(commit)) }

func describeStatuses(statuses map[string]mockStatus) (lines []string) {
	gitHubWords := strings.NewReplacer("failed", "failure", "canceled", "error")
	for _, status := range statuses {
		lines = append(lines, status.context+" "+gitHubWords.Replace(status.state))
	}
	return lines
}

// advance adds a commit to the branch main.
func (s *scene) advance(name string) string {
	s.history[sha(name)] = append([]string{s.main}, s.history[s.main]...)
	s.main = sha(name)
	return s.main
}

// sees makes a commit the latest that a Stack has seen.
func sees(stack *v1.Stack, commit string) { stack.Status.LastSeen = &v1.LastSeen{Revision: commit} }

// mergeForTrial has the forge merge a pull request into main as it is now, without changing main.
func (s *scene) mergeForTrial(pull *mockPull) string {
	pull.testMerge, pull.testedHead = sha(s.main+pull.head), pull.head
	s.history[pull.testMerge] = append([]string{s.main, pull.head}, s.history[s.main]...)
	return pull.testMerge
}

// ends plays a run of a Stack to its end. A change is "op name". With a message, the run fails.
func (s *scene) ends(stack *v1.Stack, commit, message string, changes ...string) {
	stack.Status.Sequence++
	name, result := stack.RunName(stack.Status.Sequence), &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded}
	if message != "" {
		result.Outcome, result.Reason, result.Message = v1.OutcomeFailed, v1.ReasonUpdateFailed, message
	}
	steps, logbook := []protocol.Step{}, &corev1.ConfigMap{}
	for _, change := range changes {
		op, resource, _ := strings.Cut(change, " ")
		steps = append(steps, protocol.Step{
			Op: op, State: protocol.StepPlanned, URN: "urn:pulumi:dev::app::cloud:index:Thing::" + resource, Values: s.values,
		})
	}
	protocol.WriteReport(logbook, markdown.WithSummary("app", protocol.Report{Result: result, Steps: steps}))
	s.runs[name] = new(view.RunOf(logbook))
	stack.Status.LastSeen = &v1.LastSeen{Revision: commit}
	input := v1.Input{Generation: stack.Generation, ReconcileRequest: stack.Request()}
	stack.Status.LastUpdate = &v1.LastUpdate{Input: input, Name: name, Type: stack.Spec.Operation(),
		State: result.Outcome, Reason: result.Reason, Message: message, LastAttemptedCommit: commit}
	if message == "" {
		stack.Status.LastUpdate.LastSuccessfulCommit = commit
	}
	if stack.Spec.Preview && message == "" {
		stack.Status.PendingPlan = &v1.Plan{ID: v1.Digest(name)[:12], Run: name}
	}
}

func (s *scene) plans(preview string, changes ...string) {
	s.ends(s.previews[preview], s.previews[preview].Spec.Commit, "", changes...)
}

func (s *scene) Run(_ context.Context, _, name string) (*view.Run, error) { return s.runs[name], nil }

func (s *scene) Takers(context.Context, string, string) (view.Takers, error) {
	return view.TakersAmong(s.stacks), nil
}

func (s *scene) Create(_ context.Context, preview *v1.Stack) error {
	preview.Generation, s.previews[preview.Name] = 1, preview
	return nil
}

func (s *scene) Update(_ context.Context, preview, wanted *v1.Stack) error {
	if !equality.Semantic.DeepEqual(preview.Spec, wanted.Spec) {
		preview.Spec, preview.Generation = wanted.Spec, preview.Generation+1
	}
	s.updates++
	maps.Copy(preview.Annotations, wanted.Annotations)
	return nil
}

func (s *scene) Delete(_ context.Context, preview *v1.Stack) error {
	delete(s.previews, preview.Name)
	return nil
}
