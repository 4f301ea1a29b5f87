package web

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// An action is a command of the CLI that a form can run. No other can be run, and no field can be a flag of its own choice.
type action struct {
	// Name is the command, and after a dot which form of it.
	Name, Label string
	needs       right
	// annotation is set if the component approvers may reserve the action.
	annotation string
	flags      []string
	Fields     []field
}

// A field is one argument, or one for each of its lines. It is the value of a flag if it names one.
type field struct {
	Name, Label, flag, Value string
	Lines, Optional, Hidden  bool
}

var (
	deciding  = right{Verb: "patch", Group: "pulumi.com", Resource: "stacks"}
	operating = right{Verb: "create", Group: "stackjob.io", Resource: "stackoperations"}
	resources = []field{{Name: "resources", Label: "Resources, each a URN or a name on a line", Lines: true}}
	// These two commands would wait for their run, which the Stack's screen shows anyway.
	unwaited = []string{"--timeout=1ms"}
)

var actions = []action{
	{Name: "approve", Label: "Approve", needs: deciding, annotation: v1.AnnotationApprove, Fields: []field{{Name: "plan", Label: "The id of the plan"}}},
	{Name: "retry", Label: "Run again", needs: deciding},
	{Name: "cancel", Label: "Cancel the run", needs: deciding, Fields: []field{{Name: "run", Label: "Its name"}}},
	{Name: "suspend", Label: "Suspend", needs: deciding},
	{Name: "resume", Label: "Resume", needs: deciding},
	{Name: "override", Label: "Start outside the windows", needs: deciding, annotation: v1.AnnotationOverrideWindow,
		Fields: []field{{Name: "input", Label: "The input, if only a certain one", Optional: true}}},
	{Name: "extend", Label: "Put off the expiry", needs: deciding, Fields: []field{{Name: "by", Label: "By how long, such as 48h", Optional: true}}},
	{Name: "rollback", Label: "Roll back", needs: deciding, Fields: []field{{Name: "run", Label: "To which run, if not the last of another commit", Optional: true}}},
	{Name: "unpin", Label: "Unpin", needs: deciding},
	{Name: "resolve", Label: "Answer pending creates", needs: deciding, Fields: []field{
		{Name: "import", Label: "Those that exist, each as RESOURCE=ID on a line", flag: "--import", Lines: true, Optional: true},
		{Name: "discard", Label: "Those that do not, each on a line", flag: "--discard", Lines: true, Optional: true}}},
	{Name: "unlock", Label: "Confirm that the lost pod is dead", needs: deciding},
	{Name: "unlock.holder", Label: "Remove someone's lock", needs: operating, Fields: []field{{Name: "holder", Label: "Its holder, as user@host", flag: "--holder"}}},
	{Name: "accept-state", Label: "Accept the state that was found", needs: deciding},
	{Name: "abandon", Label: "Abandon", needs: deciding},
	{Name: "preview", Label: "Preview", needs: operating, flags: unwaited},
	{Name: "resources", Label: "List the resources", needs: operating, flags: unwaited},
	{Name: "refresh", Label: "Refresh", needs: operating},
	{Name: "replace", Label: "Replace", needs: operating, Fields: resources},
	{Name: "update.target", Label: "Update only some", needs: operating, flags: []string{"--target"}, Fields: resources},
	{Name: "update.exclude", Label: "Update all but some", needs: operating, flags: []string{"--exclude"}, Fields: resources},
	{Name: "import", Label: "Import", needs: operating, Fields: []field{{Name: "type", Label: "Type"}, {Name: "name", Label: "Name in the program"}, {Name: "id", Label: "ID"},
		{Name: "parent", Label: "Parent", flag: "--parent", Optional: true}, {Name: "provider", Label: "Provider", flag: "--provider", Optional: true}}},
	{Name: "protect", Label: "Protect", needs: operating, Fields: resources},
	{Name: "unprotect", Label: "Unprotect", needs: operating, Fields: resources},
	{Name: "forget", Label: "Forget", needs: operating, Fields: resources},
	{Name: "rename", Label: "Rename", needs: operating, Fields: []field{{Name: "resource", Label: "Resource"}, {Name: "name", Label: "New name"}}},
	{Name: "restore", Label: "Take an edit back", needs: operating, Fields: []field{{Name: "run", Label: "The run of the edit"}}},
	{Name: "teardown", Label: "Tear down the whole namespace", needs: right{Verb: "delete", Resource: "namespaces"}},
}

// actionNamed returns one without a name if there is none.
func actionNamed(name string) action {
	if i := slices.IndexFunc(actions, func(a action) bool { return a.Name == name }); i >= 0 {
		return actions[i]
	}
	return action{}
}
