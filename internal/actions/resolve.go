package actions

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// Resolve says what has become of a Stack's pending creates, which are the resources that a run was creating when it was killed. Only a
// person can tell whether they exist. A resource is given by its URN, or by the name that the URN ends with.
type Resolve struct {
	// Import has the resources that exist and are to be taken into the state, each as RESOURCE=ID, where ID is the provider's ID for it.
	Import []string
	// Discard has the resources that do not exist.
	Discard []string
	// AllowDelete lets the next update delete or replace the imported resources.
	AllowDelete bool
}

func (a *Resolve) Describe() Description {
	return Description{
		Verb:  view.VerbResolve,
		Label: "Answer pending creates",
		Help: Help{
			Arguments: "STACK",
			Short:     "Say whether the resources of interrupted creates exist",
			Long: `Answer a Stack that is stalled with PendingOperations. Look each resource up where it
would have been created. Import the ones that exist, and discard the ones that do not.
RESOURCE is a URN, or just the name that it ends with. Without flags, this lists them.`,
			Example: "  stackjob resolve app --import bucket=logs-4f1c --discard queue",
		},
		Params: []Param{
			{
				Name: "import", Label: "Those that exist, each as RESOURCE=ID on a line", Presence: Optional, List: &a.Import,
				Choices: ChoiceOfPendingCreates, IsFlag: true, Help: "`RESOURCE=ID` of a resource that exists; may be repeated",
			},
			{
				Name: "discard", Label: "Those that do not, each on a line", Presence: Optional, List: &a.Discard,
				Choices: ChoiceOfPendingCreates, IsFlag: true, Help: "a `RESOURCE` that does not exist; may be repeated",
			},
			{
				Name: "allow-delete", Label: "Let the update delete or replace what is imported", Presence: Optional, Switch: &a.AllowDelete,
				IsFlag: true, Help: "let the update delete or replace what is imported",
			},
		},
		MayAsk: true, CanWait: true,
	}
}

func (a *Resolve) prepare(_ context.Context, _ *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	creates := stack.Status.PendingCreates()
	if len(creates) == 0 {
		return nil, notApplicable("the Stack %s has no pending creates", stack.Name).suggestStatus()
	}
	resolution, err := a.resolutionFor(creates)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(resolution)
	if err != nil {
		return nil, err
	}
	answer := answer{annotation: v1.AnnotationResolvePending, value: string(encoded)}
	answer.message = fmt.Sprintf("Answered the pending creates of the Stack %s: import %d, discard %d.",
		stack.Name, len(resolution.Import), len(resolution.Discard))
	if stack.Status.CurrentUpdate == nil {
		// The status goes on showing the old failure until the operator starts the run that uses the answer.
		answer.goal = view.Goal{NewRun: true}
		// If the annotation already has this value, the patch would not change the Stack at all. The request annotation
		// is then changed too, to start the run.
		answer.newRequest = stack.Annotations[answer.annotation] == answer.value
	}
	return &Prepared{Confirmation: confirmResolution(stack, resolution), write: answer}, nil
}

// confirmResolution returns the text that the person has to confirm. It is empty unless a wrong answer can do harm: a discarded resource
// may be left unmanaged, and an imported one may be deleted if the Stack is being deleted or AllowDelete is set.
func confirmResolution(stack *v1.Stack, resolution *v1.Resolution) string {
	var parts []string
	if len(resolution.Discard) > 0 {
		const assertion = "You assert that these resources do not exist. One that does will be left unmanaged."
		parts = append(parts, assertion+bullets(resolution.Discard))
	}
	if len(resolution.Import) > 0 && (stack.Deleting() || resolution.AllowDelete) {
		ids := slices.Sorted(maps.Values(resolution.Import))
		parts = append(parts, "The resources with these IDs may then be deleted."+bullets(ids))
	}
	return strings.Join(parts, "\n")
}

// resolutionFor returns the value that goes into the annotation. It fails unless each pending create is named exactly once, either for
// import or for discard, and nothing else is named.
func (a *Resolve) resolutionFor(creates []v1.PendingOperation) (*v1.Resolution, error) {
	var urns []string
	for _, create := range creates {
		urns = append(urns, create.URN)
	}
	resolution := &v1.Resolution{Run: creates[0].Run, Import: map[string]string{}, AllowDelete: a.AllowDelete}
	for _, answer := range a.Import {
		urn, id, err := splitImport(urns, answer)
		if err != nil {
			return nil, err
		}
		if resolution.Answers(urn) {
			return nil, answeredTwice("import", urn)
		}
		resolution.Import[urn] = id
	}
	for _, resource := range a.Discard {
		urn, err := findPendingCreate("discard", urns, resource)
		if err != nil {
			return nil, err
		}
		if resolution.Answers(urn) {
			return nil, answeredTwice("discard", urn)
		}
		resolution.Discard = append(resolution.Discard, urn)
	}
	if unanswered := slices.DeleteFunc(urns, resolution.Answers); len(unanswered) > 0 {
		const message = "each of these needs --import RESOURCE=ID if it exists, or --discard RESOURCE if it does not:"
		return nil, &Refusal{Cause: Unanswered, Message: message, Resources: unanswered}
	}
	return resolution, nil
}

func answeredTwice(param, urn string) error {
	return badValue(param, "%s has two answers: give it one", urn)
}

// splitImport splits RESOURCE=ID. Both the resource and the ID may contain an equals sign, so it tries each equals sign
// from the right until the part before it names a pending create.
func splitImport(urns []string, answer string) (urn, id string, err error) {
	err = badValue("import", "--import %s has no ID: write RESOURCE=ID", answer)
	for i := len(answer) - 2; i > 0; i-- {
		if answer[i] != '=' {
			continue
		}
		urn, err = findPendingCreate("import", urns, answer[:i])
		if err == nil {
			return urn, answer[i+1:], nil
		}
	}
	return "", "", err
}

func findPendingCreate(param string, urns []string, resource string) (string, error) {
	// MatchURNs takes a function that masks secrets. Only the runner knows the Stack's secrets, so this function leaves the text as it is.
	matches := protocol.MatchURNs(urns, resource, func(text string) string { return text })
	switch len(matches) {
	case 0:
		return "", badValue(param, "%q is none of the pending creates, which are:", resource).listing(urns)
	case 1:
		return matches[0], nil
	}
	return "", badValue(param, "several pending creates are named %q, so give the whole URN:", resource).listing(matches)
}
