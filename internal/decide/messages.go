package decide

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/shell"
)

// kubectl returns a command in the Stack's namespace, quoted for a shell.
func (f facts) kubectl(args ...string) string {
	command := "kubectl -n " + f.Stack.Namespace
	for _, arg := range args {
		command += " " + shell.Word(arg)
	}
	return command
}

// annotate returns the command that sets an annotation on the Stack.
func (f facts) annotate(key, value string) string {
	return f.kubectl("annotate", "stack", f.Stack.Name, "--overwrite", key) + "=" + shell.Word(value)
}

// removeAnnotation returns the command that takes an annotation off the Stack.
func (f facts) removeAnnotation(key string) string {
	return f.kubectl("annotate", "stack", f.Stack.Name, key+"-")
}

// askAgain returns the command that asks for another run after the named one.
func (f facts) askAgain(run string) string { return f.annotate(v1.AnnotationRequest, "after-"+run) }

// orAbandon returns the sentence that ends each message about a blocked deletion, and says how to abandon the Stack. It is empty unless the
// Stack is being deleted and has not been abandoned yet.
func (f facts) orAbandon() string {
	if !f.Stack.Deleting() || f.Abandoned() {
		return ""
	}
	return "\nTo let the Stack go and leave its resources: " + f.annotate(v1.AnnotationAbandon, "true")
}

func describeRun(run *v1.CurrentUpdate) string { return protocol.KindOf(run).Describe(run.Type) }

// describeTrigger says what asked for a run. It names a request by its value, which often tells the pipeline that made it.
func describeTrigger(run *v1.CurrentUpdate) string {
	if run.Trigger == triggerRequest && run.ReconcileRequest != "" {
		return "the request " + protocol.Line(run.ReconcileRequest, maxNameBytes)
	}
	return run.Trigger
}

func describeStates(states ...v1.State) string {
	var parts []string
	for _, state := range states {
		parts = append(parts, fmt.Sprintf("stack %s of project %s in %s",
			state.Stack, cmp.Or(state.Project, "(unknown)"), cmp.Or(state.Backend, "the default backend")))
	}
	return strings.Join(parts, " and ")
}

func describeTime(at time.Time) string { return at.UTC().Format(time.RFC3339) }
