package web

import (
	"net/http"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// stackVersion identifies one version of a Stack.
type stackVersion struct {
	uid             types.UID
	resourceVersion string
}

// maskedOutputs returns a Stack's outputs with secrets masked, and caches them for as long as the Stack does not change.
// An open tab refreshes every two seconds, and would otherwise fill the cluster's audit log with reads of the outputs Secret.
func (v *visit) maskedOutputs(stack *v1.Stack) ([]view.Output, error) {
	version := stackVersion{uid: stack.UID, resourceVersion: stack.ResourceVersion}
	if cached, found := v.outputs.Get(version); found {
		return cached.([]view.Output), nil
	}
	outputs, err := v.client.Outputs(v.ctx, stack, false)
	if err != nil {
		return nil, err
	}
	list := outputs.List()
	v.outputs.Set(version, list, idleLife)
	return list, nil
}

// revealOutput shows the value of one output in clear text. No other handler sends a secret value to the browser.
func (v *visit) revealOutput() error {
	name := v.r.PostFormValue("output")
	stack, err := v.stack().Get(v.ctx)
	if err != nil {
		return v.notDone(err)
	}
	outputs, err := v.client.Outputs(v.ctx, stack, true)
	if err != nil {
		return v.notDone(err)
	}
	output, err := outputs.Get(name)
	if err != nil {
		return v.notDone(err)
	}
	screen := messageScreen{frame: v.frame("The output " + view.Line(name)), Value: new(protocol.Plain(output.Text()))}
	return render(v, http.StatusOK, "message", screen)
}
