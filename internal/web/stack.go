package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// maxShownStackOps is the number of a Stack's latest StackOperations that its screen lists.
const maxShownStackOps = 5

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
	Stack       view.Stack
	Suggestions []suggestion
	Picture     *picture
	StackOps    []stackOpRow
	FormGroups  []formGroup

	// Runs is the history, newest first. If it cannot be read, RunsProblem says why.
	Runs        []view.Run
	RunsProblem string
	// LatestRun names the run whose log is shown.
	LatestRun string

	Outputs []view.Output
	// RevealDenial says why the visitor may not reveal secret outputs.
	RevealDenial string

	// Resources is the latest list of the resources in Pulumi's state, and ListedAt is when the run that made it was created. ListForm is
	// the form with which the visitor asks for a new list.
	Resources *protocol.Resources
	ListedAt  time.Time
	ListForm  form
}

// showStack shows a Stack's screen. The visitor needs only the right to read the Stack.
// Any other part that they may not read, such as the StackOperations, is left out.
func (v *visit) showStack() error {
	stack, err := v.stack().Get(v.ctx)
	if err != nil {
		return err
	}
	screen := stackScreen{
		frame:       v.frame(v.name),
		Stack:       view.StackOf(stack),
		Suggestions: v.suggestions(stack),
		ListForm:    v.form(stack, (&actions.ListResources{}).Describe()),
	}
	if !screen.Live {
		screen.FormGroups = v.allForms(stack)
	}
	history, err := v.stack().History(v.ctx)
	if err != nil {
		screen.RunsProblem = err.Error()
	}
	view.AddPlans(history, stack)
	screen.addHistory(history)
	screen.StackOps, err = v.latestStackOps()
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
	screen.Picture = v.picture(stack)
	return render(v, http.StatusOK, "stack", screen)
}

func (s *stackScreen) addHistory(history []view.Run) {
	if latest := view.Latest(history); latest != nil {
		s.LatestRun = latest.Name
	}
	if listing := view.LatestListing(history); listing != nil {
		s.ListedAt = listing.Created
		s.Resources, _ = listing.Resources() // If the list cannot be read, the screen shows only the form that makes a new one.
	}
	s.Runs = slices.Clone(history)
	slices.Reverse(s.Runs)
}

// stackOpRow is a row of the table "Operations". The table is not made from the Stack's runs,
// since a StackOperation can fail before it has a run.
type stackOpRow struct{ Name, Verb, By, Outcome, Message string }

func (v *visit) latestStackOps() ([]stackOpRow, error) {
	var list opv1.StackOperationList
	err := v.client.List(v.ctx, &list, client.InNamespace(v.namespace))
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	stackOps := slices.DeleteFunc(list.Items, func(stackOp opv1.StackOperation) bool { return stackOp.Spec.Stack != v.name })
	slices.SortFunc(stackOps, func(a, b opv1.StackOperation) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })

	var rows []stackOpRow
	for _, stackOp := range stackOps[:min(len(stackOps), maxShownStackOps)] {
		r := stackOpRow{
			Name:    stackOp.Name,
			Verb:    string(stackOp.Spec.Verb),
			By:      stackOp.Spec.RequestedBy,
			Outcome: cmp.Or(string(stackOp.Status.Outcome), "running"),
		}
		if ready := meta.FindStatusCondition(stackOp.Status.Conditions, v1.ConditionReady); ready != nil {
			r.Message = ready.Message
		}
		rows = append(rows, r)
	}
	return rows, nil
}
