package web

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cli"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// form is an action for one Stack and one visitor.
type form struct {
	action
	Target, Command string
	// Refusal says why the visitor may not use it.
	Refusal string
	// Confirmed is a digest of the warning that the visitor is shown with it.
	Confirmed string
}

// form fills the first fields in, and hides those.
func (v *visit) form(stack *v1.Stack, a action, values ...string) form {
	f := form{action: a, Target: v.base + view.Path(v.namespace, v.name, "") + "/do/" + a.Name, Refusal: v.refusalOf(stack, a)}
	f.Fields = slices.Clone(a.Fields)
	for i, value := range values {
		f.Fields[i].Value, f.Fields[i].Hidden = value, true
	}
	f.Command = v.commandLine(v.arguments(f.action, true))
	return f
}

func (v *visit) refusalOf(stack *v1.Stack, a action) string {
	a.needs.Name = map[string]string{"stacks": v.name, "namespaces": v.namespace}[a.needs.Resource]
	if refusal := v.lacks(a.needs); refusal != "" || a.annotation == "" || (stack.Status.Window == nil && len(stack.Status.Plans()) == 0) {
		return refusal
	}
	// Only a dry run shows whether the component approvers is there.
	return v.remembered("approve "+v.namespace+"/"+v.name, func() string {
		object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: v.namespace, Name: v.name}}
		object.SetGroupVersionKind(v1.GroupVersion.WithKind("Stack"))
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"dry-run"}}}`, a.annotation)
		if apierrors.IsForbidden(v.Patch(v.ctx, object, client.RawPatch(types.MergePatchType, patch), client.DryRunAll)) {
			return "You may not approve this Stack."
		}
		return ""
	})
}

// arguments returns the command line of an action with its values. To be shown, it names what is still to be filled in.
func (v *visit) arguments(a action, shown bool) []string {
	verb, _, _ := strings.Cut(a.Name, ".")
	flags, operands := slices.Clone(a.flags), []string{map[bool]string{false: v.name, true: v.namespace}[verb == "teardown"]}
	for _, f := range a.Fields {
		values := []string{strings.TrimSpace(f.Value)}
		if f.Lines {
			values = strings.Split(f.Value, "\n")
		}
		for _, value := range values {
			if value = strings.TrimSpace(value); value == "" && shown && !f.Optional && len(values) == 1 {
				value = strings.ToUpper(f.Name)
			}
			if value != "" && f.flag != "" {
				flags = append(flags, f.flag+"="+value)
			} else if value != "" {
				operands = append(operands, value)
			}
		}
	}
	if shown {
		flags = slices.DeleteFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "--timeout") })
	}
	if flags = append(flags, "-n", v.namespace); slices.ContainsFunc(operands, func(operand string) bool { return operand[0] == '-' }) {
		return slices.Concat([]string{verb}, flags, []string{"--"}, operands)
	}
	return slices.Concat([]string{verb}, operands, flags)
}

func (v *visit) commandLine(arguments []string) string {
	line := "stackjob"
	for _, argument := range arguments {
		line += " " + protocol.ShellWord(argument)
	}
	return protocol.Plain(line)
}

// step is one of a Stack's next steps: a form, a link, or only a command.
type step struct {
	Why, Command, Link, Label string
	Form                      *form
}

func (v *visit) steps(stack *v1.Stack) (steps []step) {
	for _, next := range view.NextSteps(stack) {
		s, args := step{Why: next.Why}, next.Args()
		switch name := string(next.Action); next.Action {
		case view.ActionWait, view.ActionOutputs, view.ActionApprove: // the screen shows the first two, and a plan is approved beside it
			continue
		case view.ActionKubectl:
			s.Command = "kubectl" + strings.TrimPrefix(v.commandLine(append(next.Kubectl, "-n", v.namespace)), "stackjob")
		case view.ActionStatus:
			s.Label, s.Link = "Open "+next.Stack, v.base+view.Path(v.namespace, next.Stack, "")
		case view.ActionLogs, view.ActionDiff:
			if next.Follow {
				s = step{Why: "stop it at its next checkpoint", Form: new(v.form(stack, actionNamed("cancel")))}
				break
			}
			run := cmp.Or(next.Run, cmp.Or(stack.Status.PendingPlan, &v1.Plan{}).Run)
			s.Label, s.Link, s.Command = "Open the run", v.base+view.Path(v.namespace, v.name, run), v.commandLine([]string{name, v.name, run, "-n", v.namespace})
			if slices.ContainsFunc(stack.Status.Plans(), func(plan *v1.Plan) bool { return plan.Run == run }) {
				s.Label, s.Why = "Review the plan", "see what it changes, and approve it there"
			}
		default:
			if next.Holder != "" {
				name, args = "unlock.holder", []string{next.Holder}
			}
			s.Form = new(v.form(stack, actionNamed(name), slices.DeleteFunc([]string{strings.Join(args, "\n")}, func(value string) bool { return value == "" })...))
		}
		steps = append(steps, s)
	}
	return steps
}

func (v *visit) invocation(out io.Writer) cli.Invocation {
	return cli.Invocation{Config: v.config, Namespace: v.namespace, Out: out}
}

type confirmScreen struct {
	frame
	Warning string
	// Changed says that the warning is no longer the one that was confirmed.
	Changed bool
	Form    form
}

var errUnconfirmed = errors.New("not confirmed")

// act runs a command. One that warns is stopped there, and runs only when that very warning comes back confirmed.
func (v *visit) act() error {
	a, said := actionNamed(v.r.PathValue("action")), &strings.Builder{}
	if a.Name == "" {
		return refuse(http.StatusNotFound, "There is no such action.")
	} else if err := v.r.ParseForm(); err != nil {
		return refuse(http.StatusConflict, "The form cannot be read: "+err.Error())
	}
	var values []string
	for _, f := range a.Fields {
		if values = append(values, v.r.PostFormValue(f.Name)); !f.Optional && strings.TrimSpace(v.r.PostFormValue(f.Name)) == "" {
			return refuse(http.StatusConflict, "This has to be filled in: "+f.Label)
		}
	}
	screen := confirmScreen{frame: v.frame(a.Label), Form: v.form(&v1.Stack{}, a, values...)}
	invocation := v.invocation(said)
	invocation.Confirm = func(warning string) error {
		screen.Warning, screen.Form.Confirmed, screen.Changed = warning, v1.Digest(warning), v.r.PostFormValue("confirmed") != ""
		if v.r.PostFormValue("confirmed") != screen.Form.Confirmed {
			return errUnconfirmed
		}
		return nil
	}
	switch err := invocation.Run(v.ctx, v.arguments(screen.Form.action, false)...); {
	case errors.Is(err, errUnconfirmed):
		return render(v, http.StatusOK, "confirm", screen)
	case err != nil:
		return unchanged(err)
	}
	note, to := rand.Text(), view.Path(v.namespace, v.name, "")
	if slices.Equal(a.flags, unwaited) {
		said.Reset()
		said.WriteString("The operation has been asked for. Its result will show below.")
	} else if a.Name == "teardown" || a.Name == "abandon" { // the Stack is gone in a moment
		to = "/"
	}
	v.notes.Set(note, view.Paragraph(said.String()), time.Minute)
	http.Redirect(v.w, v.r, v.base+to+"?note="+note, http.StatusSeeOther)
	return nil
}

// unchanged words the error of a command that has refused. One from the cluster keeps its own status.
func unchanged(err error) error {
	if _, lost := errors.AsType[*url.Error](err); lost || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return err
	}
	return refuse(http.StatusConflict, err.Error())
}
