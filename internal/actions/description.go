package actions

import (
	"slices"
	"strings"

	"github.com/stackjob/stackjob/internal/view"
)

// Description has all that the CLI needs to make a command of an action, and all that the web page needs to make a form.
type Description struct {
	// Verb is the name of the CLI's command.
	Verb view.Verb
	// Variant distinguishes the actions that share a verb. It is the name of the flag that selects this action,
	// as "exclude" is in `stackjob update --exclude`.
	Variant string
	// VariantHelp is the help for the variant's flag if that flag takes no value. A flag with a value is among the Params instead.
	VariantHelp string
	Effect      Effect

	// Label is the text on the web page's button.
	Label string
	// Help is the CLI's help. If several actions share a verb, only the first needs a Help.
	Help   Help
	Params []Param

	// MayAsk says that Prepare may return a confirmation, so that the command needs the flag --yes.
	MayAsk bool
	// CanWait says that the action leads to something that is worth following, so that the command has the flag --wait.
	CanWait bool
	// InBulk says that PrepareBulk takes the action, so that the command has the flags -l and -A.
	InBulk bool
	// ApproversAnnotation is set if the optional component "approvers" reserves the action for people with the RBAC verb approve.
	// It is the annotation that the component's admission policy protects.
	ApproversAnnotation string
}

// Effect says what an action writes, and so which rights it needs.
type Effect int

const (
	// SetsAnnotation is the effect of a decision, which patches an annotation of the Stack.
	SetsAnnotation Effect = iota
	// CreatesStackOperation is the effect of an action that creates a StackOperation whose run changes resources or Pulumi's state.
	CreatesStackOperation
	// CreatesQuery is the effect of an action that creates a StackOperation which only reads: a preview, or a list of the resources. The
	// CLI always waits for its run, and prints what the run has found.
	CreatesQuery
	// DeletesStackOperation is the effect of `stackjob withdraw`.
	DeletesStackOperation
	// DeletesNamespace is the effect of `stackjob teardown`.
	DeletesNamespace
)

// Help has the texts of a command's help. Arguments is what follows the verb in the usage line.
type Help struct{ Arguments, Short, Long, Example string }

// Name identifies the action: it is the verb, followed by a dot and the variant if there is one.
func (d Description) Name() string {
	if d.Variant == "" {
		return string(d.Verb)
	}
	return string(d.Verb) + "." + d.Variant
}

// Arguments returns the parameters that the CLI takes by position, after the Stack's name.
func (d Description) Arguments() []Param {
	return slices.DeleteFunc(slices.Clone(d.Params), func(p Param) bool { return p.IsFlag })
}

// SetArguments fills in the positional parameters. A parameter that is a list takes all the remaining words.
func (d Description) SetArguments(words []string) {
	for i, param := range d.Arguments() {
		if i < len(words) {
			param.Set(words[i:]...)
		}
	}
}

// A Param is a value that a person gives to an action. It is an argument or a flag in the CLI, and a field on the web page.
type Param struct {
	// Name is the name of the form's field, and of the flag if IsFlag is set.
	Name string
	// Label is the text above the form's field.
	Label  string
	IsFlag bool
	// Help is the help text of a flag. For a required argument it is a noun such as "a resource",
	// from which the CLI makes the error "name a resource" if the argument is missing.
	Help     string
	Presence Presence
	Choices  Choices

	// Exactly one of Text, List and Switch is set, and points to the action's field.
	Text   *string
	List   *[]string
	Switch *bool
}

// Presence says whether a parameter may be left out.
type Presence int

const (
	Required Presence = iota
	Optional
	// RequiredInForms marks a parameter that is optional in the CLI and required on the web page. It is for the plan or the run that an
	// action is about. Without it, the CLI takes whichever plan is pending or whichever run is in progress. A form may have been open for
	// hours, so it has to name the plan or the run that the person is looking at.
	RequiredInForms
)

// Choices says what of the Stack's a parameter names, so that a front end can list those things for the person to choose.
type Choices int

const (
	NoChoices Choices = iota
	ChoiceOfRuns
	ChoiceOfPlans
	ChoiceOfResources
	ChoiceOfPendingCreates
	ChoiceOfStackOps
)

// Set stores the values in the action's field. A list takes all the values, a text takes the first, and a switch is left unchanged.
func (p Param) Set(values ...string) {
	switch {
	case p.List != nil:
		*p.List = values
	case p.Text != nil && len(values) > 0:
		*p.Text = values[0]
	}
}

// Values returns what the action's field holds. For a switch that is on, that is "true". The result is empty for a switch that is off, and
// for a parameter that has not been given.
func (p Param) Values() []string {
	switch {
	case p.List != nil:
		return *p.List
	case p.Text != nil && *p.Text != "":
		return []string{*p.Text}
	case p.Switch != nil && *p.Switch:
		return []string{"true"}
	}
	return nil
}

// bullets puts each item on an indented line of its own. The result begins with a line break, so that it can be appended to a sentence.
func bullets(items []string) string {
	var text strings.Builder
	for _, item := range items {
		text.WriteString("\n  " + view.Line(item))
	}
	return text.String()
}
