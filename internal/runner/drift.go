package runner

import (
	"context"
	"fmt"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/failure"
)

// driftWords maps the op of a refresh's step to the word that tells a person what has happened to the resource in the cloud.
var driftWords = map[string]string{"delete": "gone", "update": "changed"}

// checkDrift previews a refresh, which reads every resource and writes nothing.
func (o *operation) checkDrift(ctx context.Context, w work) (operationResult, error) {
	refresh := w.op
	refresh.Type = v1.OperationRefresh
	refresh.DryRun = true
	refresh.OnlyDrift = true
	refresh.ExpectNoChanges = false
	report, err := o.engine.do(ctx, refresh)

	result := operationResult{changes: changesIn(report, err, o.secrets)}
	for _, step := range result.changes.steps {
		if word := driftWords[step.Op]; word != "" {
			resourceType, name := step.TypeAndName()
			result.drifted = append(result.drifted, fmt.Sprintf("%s (%s, %s)", name, resourceType, word))
		}
	}
	return result, err
}

// expectNoDrift fails if any resource differs from the state, as spec.expectNoRefreshChanges asks. It only previews the refresh,
// because a real refresh would write the drift into the state, and the run's retry would then find no difference and pass.
func (o *operation) expectNoDrift(ctx context.Context, w work) (operationResult, error) {
	result, err := o.checkDrift(ctx, w)
	if err != nil || len(result.drifted) == 0 {
		return result, err
	}
	return result, failure.New(v1.ReasonRefreshChanges,
		"spec.expectNoRefreshChanges is set, and these resources differ from the state: %s", strings.Join(result.drifted, ", "))
}
