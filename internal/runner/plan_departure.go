package runner

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// departure is the point at which Pulumi has stopped an update, because the program did something that the plan file does not have.
type departure struct {
	// resource is the name and the type of the resource, as people read them.
	resource string
	// properties names the properties that have other values. It is empty if the program has called for another step.
	properties []string
	// said is Pulumi's own account.
	said string
}

// Pulumi has no error codes, so the runner tells a departure by its text.
var (
	planViolated = regexp.MustCompile(`violates plan|by the plan|expected resource operations for|no plan for resource`)
	// otherValue matches a property in a list such as `properties changed: ++name[{a}!={b}], ~-size`.
	otherValue = regexp.MustCompile(`(?:properties changed: |, )[-+~=]{2}([\w.$/-]+)`)
)

// departureIn returns the departure for which an update has failed. It returns nil if the update has failed for another reason too.
func departureIn(report *pulumi.Report, outcome error) *departure {
	failed, isFailure := errors.AsType[*failure.Error](outcome)
	anyStepFailed := slices.ContainsFunc(report.Steps, func(step *pulumi.Step) bool { return step.State == protocol.StepFailed })
	i := slices.IndexFunc(report.Errors, func(e pulumi.EngineError) bool { return planViolated.MatchString(e.Message) })
	if !isFailure || failed.Reason != v1.ReasonUpdateFailed || anyStepFailed || i < 0 {
		return nil
	}
	reported := report.Errors[i]
	found := &departure{resource: "the stack", said: strings.TrimPrefix(reported.Message, "error: ")}
	if resourceType, name := protocol.SplitURN(reported.URN); resourceType != "" && resourceType != pulumi.StackType {
		found.resource = fmt.Sprintf("%s (%s)", name, resourceType)
	}
	for _, match := range otherValue.FindAllStringSubmatch(reported.Message, -1) {
		found.properties = append(found.properties, match[1])
	}
	return found
}

// explain says what has departed from the plan, and what a person can do about it.
func (d *departure) explain() string {
	if len(d.properties) == 0 {
		return fmt.Sprintf("The plan could not foresee what the program does with %s. A preview does not see a resource that "+
			"is made inside apply(). With spec.planMatch: Steps, such an update goes on by itself while it is harmless.", d.resource)
	}
	return fmt.Sprintf("The property %s of %s does not have the planned value. If it differs in each run, as a timestamp does, "+
		"approve with `stackjob approve --steps`, or set spec.planMatch: Steps.", strings.Join(d.properties, ", "), d.resource)
}

// beforeAnyChange is the failure of an update that Pulumi has refused in its preview.
func (d *departure) beforeAnyChange(plan *v1.Plan) error {
	return planChanged(plan, d.explain()+"\nPulumi says: "+d.said)
}

// halfway is the failure of an update that has got some way. done counts its changes.
func (d *departure) halfway(done map[string]int32, explanation string) error {
	return failure.New(v1.ReasonPlanIncomplete,
		"The update stopped halfway (done: %s), and the next plan has the rest. %s\nPulumi says: %s",
		protocol.DescribeChanges(done), explanation, d.said)
}
