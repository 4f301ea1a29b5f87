package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
)

// form is the HTML form of an action, for one Stack and one visitor.
type form struct {
	Name, Label, URL string
	Fields           []field
	// Command is the CLI's command that does the same. It is only shown.
	Command string
	// Denial says why the visitor may not use the form. If it is set, the form's button is disabled.
	Denial string
	// Confirmed is the digest of the confirmation that is shown above the form. It is set only on the confirmation screen.
	Confirmed string
}

type field struct {
	Name, Label, Value string
	// Multiline makes a text area, in which each line is one value.
	Multiline        bool
	Optional, Hidden bool
	Checkbox         bool
	// ListID names the datalist whose values the browser offers. If the screen has no such list, the visitor can still type.
	ListID string
}

// form returns the form of an action. A value that the action already has becomes a hidden field, and the visitor types the others.
func (v *visit) form(stack *v1.Stack, d actions.Description) form {
	f := form{
		Name:    d.Name(),
		Label:   d.Label,
		URL:     v.link(v.name, "") + "/do/" + d.Name(),
		Command: d.CommandLine(v.namespace, v.name),
		Denial:  v.actionDenial(stack, d),
	}
	for _, param := range d.Params {
		values := param.Values()
		f.Fields = append(f.Fields, field{
			Name:      param.Name,
			Label:     param.Label,
			Value:     strings.Join(values, "\n"),
			Multiline: param.List != nil,
			Checkbox:  param.Switch != nil,
			Optional:  param.Presence == actions.Optional,
			Hidden:    len(values) > 0,
			ListID:    listID(d, param),
		})
	}
	return f
}

// listID returns the id of a datalist in stack.html. Each action that takes a run has its own list, of the runs that it can take.
func listID(d actions.Description, param actions.Param) string {
	switch param.Choices {
	case actions.ChoiceOfResources:
		return "resource-choices"
	case actions.ChoiceOfRuns:
		return d.Name() + "-choices"
	default:
		return ""
	}
}

// formGroup is a heading at the foot of a Stack's screen, with the forms under it.
type formGroup struct {
	Title string
	Forms []form
}

// allForms returns an empty form for every action that has no place of its own. The group "Decide" has the actions that set an annotation,
// and "Operate" has the others.
func (v *visit) allForms(stack *v1.Stack) []formGroup {
	decide, operate := formGroup{Title: "Decide"}, formGroup{Title: "Operate"}
	for _, action := range actions.All() {
		switch d := action.Describe(); {
		case hasOwnPlace(d):
		case d.Effect == actions.SetsAnnotation:
			decide.Forms = append(decide.Forms, v.form(stack, d))
		default:
			operate.Forms = append(operate.Forms, v.form(stack, d))
		}
	}
	return []formGroup{decide, operate}
}

// hasOwnPlace reports whether an action is about something that the visitor has to be looking at, such as a plan or the pending creates.
// Its form stands beside that thing.
func hasOwnPlace(d actions.Description) bool {
	return slices.ContainsFunc(d.Params, func(param actions.Param) bool {
		return param.Presence == actions.RequiredInForms || param.Choices == actions.ChoiceOfPendingCreates
	})
}

// readForm sets an action's parameters from the form that the visitor has sent. It ignores white space around a value, and empty lines.
func readForm(r *http.Request, d actions.Description) error {
	if err := r.ParseForm(); err != nil {
		return nothingChanged("The form cannot be read: " + err.Error())
	}
	for _, param := range d.Params {
		text := strings.TrimSpace(r.PostFormValue(param.Name))
		switch {
		case param.Switch != nil:
			*param.Switch = text == "true"
		case param.List != nil:
			param.Set(listIn(r.PostForm, param.Name)...)
		default:
			param.Set(text)
		}
		if len(param.Values()) == 0 && param.Presence != actions.Optional {
			return nothingChanged("This has to be filled in: " + param.Label)
		}
	}
	return nil
}

// listIn returns the values that a form has for a list. They are the lines of each field with the list's name, which may be a text area or
// many checkboxes. A field named NAME:KEY that is not empty adds the value KEY=VALUE.
func listIn(posted url.Values, name string) []string {
	values := nonEmptyLines(strings.Join(posted[name], "\n"))
	for _, field := range slices.Sorted(maps.Keys(posted)) {
		key, hasKey := strings.CutPrefix(field, name+":")
		if value := strings.TrimSpace(posted.Get(field)); hasKey && value != "" {
			values = append(values, key+"="+value)
		}
	}
	return values
}

func nonEmptyLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(line); trimmed != "" {
			lines = append(lines, trimmed)
		}
	}
	return lines
}
