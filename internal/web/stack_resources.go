package web

import (
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// resourcesSection is the part "Resources" of a Stack's screen.
type resourcesSection struct {
	// List is the latest list of the resources in Pulumi's state, and ListedAt is when the run that made it was created. If that run's list
	// cannot be read, Problem says why.
	List     *protocol.Resources
	ListedAt time.Time
	Problem  string
	// ChangedBy is set if a run has changed the state since the list was made, or is changing it.
	ChangedBy *runLink
	Filter    filter

	// PickForms has a button for each action that takes the resources which the visitor has ticked.
	PickForms []form
	// ListForm asks for a new list.
	ListForm form
}

func (v *visit) resourcesSection(stack *v1.Stack, history []view.Run) resourcesSection {
	section := resourcesSection{ListForm: v.form(stack, (&actions.ListResources{}).Describe())}
	listing := view.LatestListing(history)
	if listing == nil {
		return section
	}
	list, err := listing.Resources()
	if err != nil {
		section.Problem = err.Error()
		return section
	}
	section.List, section.ListedAt = list, listing.Created
	section.ChangedBy = v.linkToRun(listing.ChangedSince(stack))
	section.Filter = filter{Of: "resources", Total: len(list.Resources)}
	for _, action := range actions.All() {
		if d := action.Describe(); takesOnlyResources(d) {
			section.PickForms = append(section.PickForms, v.form(stack, d))
		}
	}
	return section
}

func takesOnlyResources(d actions.Description) bool {
	return len(d.Params) == 1 && d.Params[0].List != nil && d.Params[0].Choices == actions.ChoiceOfResources
}
