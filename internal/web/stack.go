package web

import (
	"net/http"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

func (s *server) addStackRoutes(routes *http.ServeMux) {
	const stack = "/stacks/{namespace}/{stack}"
	routes.Handle("GET "+stack, s.handler((*visit).showStack))
	routes.Handle("GET "+stack+"/runs/{run}", s.handler((*visit).showRun))
	routes.Handle("GET "+stack+"/runs/{run}/log", s.handler((*visit).streamLog))
	routes.Handle("POST "+stack+"/do/{action}", s.handler((*visit).act))
	routes.Handle("POST "+stack+"/reveal", s.handler((*visit).revealOutput))
}

// stackScreen is the data of stack.html.
type stackScreen struct {
	frame
	Stack view.Stack
	// Current is the run in progress, if there is one.
	Current *view.Run
	Plans   []pendingPlan
	// Deployed is the revision of the last successful update.
	Deployed string

	Suggestions []suggestion
	Picture     *picture
	StackOps    []stackOpRow
	History     historySection
	Resources   resourcesSection
	FormGroups  []formGroup

	Outputs []view.Output
	// RevealDenial says why the visitor may not reveal secret outputs.
	RevealDenial string
}

// pendingPlan is a plan as the Stack's screen names it. The screen of its run has the rest.
type pendingPlan struct {
	view.Plan
	Run, Counts string
}

// showStack shows a Stack's screen. The visitor needs only the right to read the Stack.
// Any other part that they may not read, such as the StackOperations, is left out.
func (v *visit) showStack() error {
	stack, err := v.stack().Get(v.ctx)
	if err != nil {
		return err
	}
	screen := stackScreen{frame: v.frame(v.name), Suggestions: v.suggestions(stack), Picture: v.picture(stack)}
	cached := v.stackCaches.of(stack)
	if !screen.Live {
		cached.Expire()
		screen.FormGroups = v.allForms(stack)
	}

	history, historyErr := cached.History(v.ctx, v.stack(), stack, time.Now())
	view.AddPlans(history, stack)
	screen.addState(stack, v.currentRun(stack, history))
	screen.History = v.historySection(stack, history, screen.Current)
	if historyErr != nil {
		screen.History.Problem = historyErr.Error()
	}
	screen.Resources = v.resourcesSection(stack, history)

	screen.StackOps, err = v.stackOpRows(stack, cached)
	if err != nil {
		return err
	}
	screen.Outputs, err = v.maskedOutputs(stack)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(screen.Outputs, func(o view.Output) bool { return o.Masked }) {
		readSecret := authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Name: stack.OutputsSecretName()}
		screen.RevealDenial = v.rbacDenial(readSecret)
	}
	return render(v, http.StatusOK, "stack", screen)
}

// currentRun returns the run in progress with its holdup, or nil. The history may be unreadable, or may not have that run yet.
func (v *visit) currentRun(stack *v1.Stack, history []view.Run) *view.Run {
	current := view.CurrentRun(stack)
	if current == nil {
		return nil
	}
	if logged := view.Named(history, current.Name); logged != nil {
		current = logged
	}
	v.stack().AddHoldup(v.ctx, current, stack)
	return current
}

func (s *stackScreen) addState(stack *v1.Stack, current *view.Run) {
	s.Stack, s.Current = view.StackOf(stack), current
	if current != nil {
		s.Stack.Holdup = current.Holdup // The run's pods may know of one that the conditions do not.
	}
	for _, plan := range stack.Status.Plans() {
		pending := pendingPlan{Plan: view.PlanOf(stack, plan), Run: plan.Run, Counts: protocol.DescribeChanges(plan.Changes)}
		s.Plans = append(s.Plans, pending)
	}
	if last := stack.Status.LastUpdate; last != nil && last.Type == v1.OperationUp {
		s.Deployed = last.LastSuccessfulCommit
	}
}
