package web

import (
	"net/http"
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
	for _, param := range paramsOfForm(d) {
		values := param.Values()
		f.Fields = append(f.Fields, field{
			Name:      param.Name,
			Label:     param.Label,
			Value:     strings.Join(values, "\n"),
			Multiline: param.List != nil,
			Checkbox:  param.Switch != nil,
			Optional:  param.Presence == actions.Optional,
			Hidden:    len(values) > 0,
		})
	}
	return f
}

// paramsOfForm leaves out the switches that only the CLI offers. Those have no label.
func paramsOfForm(d actions.Description) []actions.Param {
	return slices.DeleteFunc(slices.Clone(d.Params), func(param actions.Param) bool { return param.Switch != nil && param.Label == "" })
}

// formGroup is a heading at the foot of a Stack's screen, with the forms under it.
type formGroup struct {
	Title string
	Forms []form
}

// allForms returns an empty form for every action.
func (v *visit) allForms(stack *v1.Stack) []formGroup {
	decide, operate := formGroup{Title: "Decide"}, formGroup{Title: "Operate"}
	for _, action := range actions.All() {
		d := action.Describe()
		if d.Effect == actions.SetsAnnotation {
			decide.Forms = append(decide.Forms, v.form(stack, d))
		} else {
			operate.Forms = append(operate.Forms, v.form(stack, d))
		}
	}
	operate.Forms = append(operate.Forms, v.form(stack, actions.DescribeTeardown()))
	return []formGroup{decide, operate}
}

// readForm sets an action's parameters from the form that the visitor has sent. It ignores white space around a value, and empty lines.
func readForm(r *http.Request, d actions.Description) error {
	if err := r.ParseForm(); err != nil {
		return nothingChanged("The form cannot be read: " + err.Error())
	}
	for _, param := range paramsOfForm(d) {
		text := strings.TrimSpace(r.PostFormValue(param.Name))
		switch {
		case text == "" && param.Presence != actions.Optional:
			return nothingChanged("This has to be filled in: " + param.Label)
		case param.Switch != nil:
			*param.Switch = text == "true"
		case param.List != nil:
			param.Set(nonEmptyLines(text)...)
		default:
			param.Set(text)
		}
	}
	return nil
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
