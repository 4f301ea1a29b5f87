package pulumi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// options has the resource options that appear in both a state and a plan file, but not in the events.
type options struct {
	AdditionalSecretOutputs []string           `json:"additionalSecretOutputs"`
	CustomTimeouts          map[string]float64 `json:"customTimeouts"`
	Dependencies            []string           `json:"dependencies"`
	IgnoreChanges           []string           `json:"ignoreChanges"`
}

// differFrom names the options that differ. The order of a list means nothing.
func (o options) differFrom(other options) (names []string) {
	for name, same := range map[string]bool{
		"additionalSecretOutputs": sameSet(o.AdditionalSecretOutputs, other.AdditionalSecretOutputs),
		"customTimeouts":          maps.Equal(o.CustomTimeouts, other.CustomTimeouts),
		"dependencies":            sameSet(o.Dependencies, other.Dependencies),
		"ignoreChanges":           sameSet(o.IgnoreChanges, other.IgnoreChanges),
	} {
		if !same {
			names = append(names, name)
		}
	}
	return names
}

func sameSet(a, b []string) bool { return slices.Equal(sortedSet(a), sortedSet(b)) }

// storedOptions are the options of a resource in a state.
type storedOptions struct {
	options
	lifecycle
}

// optionsByURN has the options of each resource in a state.
type optionsByURN map[string]storedOptions

func (c *CLI) exportOptions(ctx context.Context) (optionsByURN, error) {
	found := optionsByURN{}
	return found, c.decode(ctx, found.read, "stack", "export", "--stack", c.Stack)
}

func (o optionsByURN) read(decoder *json.Decoder) error {
	return eachMember(decoder, func(name string) error {
		switch name {
		case "deployment":
			return o.read(decoder)
		case "resources":
			return within(decoder, '[', func() error {
				var resource struct {
					storedOptions
					URN string `json:"urn"`
					// Delete marks a resource that has been replaced and awaits deletion.
					Delete bool `json:"delete"`
				}
				err := decoder.Decode(&resource)
				if !resource.Delete {
					o[resource.URN] = resource.storedOptions
				}
				return err
			})
		}
		return skip(decoder)
	})
}

// resourcePlan is what a plan file says about one resource, without the values of its properties.
type resourcePlan struct {
	// Goal is nil for a resource that leaves the state.
	Goal *struct {
		options
		Type    string   `json:"type"`
		Inputs  planDiff `json:"inputDiff"`
		Outputs planDiff `json:"outputDiff"`
	} `json:"goal"`
	Steps []string `json:"steps"`
}

// planDiff names the properties that change. Unlike an event, it includes changed secrets, which the engine has compared in clear.
type planDiff struct {
	Adds    map[string]ignored `json:"adds"`
	Updates map[string]ignored `json:"updates"`
	Deletes []string           `json:"deletes"`
}

// ignored is for a JSON value of which only the presence matters. Decoding it takes no memory.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

func (d planDiff) names() []string {
	return sortedSet(slices.Collect(maps.Keys(d.Adds)), slices.Collect(maps.Keys(d.Updates)), d.Deletes)
}

func readPlan(path string) (map[string]resourcePlan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plans := map[string]resourcePlan{}
	decoder := json.NewDecoder(clipStrings(file, maxString))
	err = eachMember(decoder, func(name string) error {
		if name != "resourcePlans" {
			return skip(decoder)
		}
		return eachMember(decoder, func(urn string) error {
			var plan resourcePlan
			err := decoder.Decode(&plan)
			plans[urn] = plan
			return err
		})
	})
	// Every plan lists at least the stack's own resource. A file in an unknown format must not be taken for a plan without changes.
	if err == nil && len(plans) == 0 {
		err = errors.New("it lists no resource")
	}
	return plans, err
}

// takePlan adds steps for the changes that no event shows, once a preview has succeeded. It finds them by comparing
// the plan file and the program's registrations with the options that the state had before the operation.
func (r *Report) takePlan(op Operation, before optionsByURN, registered *registrations) error {
	plans, err := readPlan(op.Plan)
	if err != nil {
		return fmt.Errorf("the plan file of Pulumi cannot be read: %w", err)
	}
	note := func(op, urn string, names []string) {
		if len(names) > 0 {
			step := r.note(protocol.Step{Op: op, State: protocol.StepPlanned, URN: urn, Properties: names})
			step.withoutEvent = true
			r.attachUnlistedValues(step)
		}
	}
	if registered.incomplete {
		r.Incomplete = true
	}

	var unsure []protocol.Step
	for _, urn := range slices.Sorted(maps.Keys(plans)) {
		goal := plans[urn].Goal
		if goal == nil {
			continue
		}
		if op.mayTouch(urn) && !isDefaultProvider(urn) {
			changed, known := r.lifecycleChanges(urn, before, registered)
			note(protocol.OpLifecycle, urn, changed)
			if !known {
				r.Incomplete = true
			}
		}

		old, existed := before[r.formerURN(urn)]
		if !existed && goal.Type != StackType {
			continue
		}
		if op.mayTouch(urn) {
			note(protocol.OpOptions, urn, old.differFrom(goal.options))
		}
		hinted := r.hints[urn]
		if slices.Equal(plans[urn].Steps, []string{"same"}) {
			// A refresh may rewrite inputs in the provider's own form, and every update then restores the program's form.
			// That does not count as a change.
			note(protocol.OpInputs, urn, without(goal.Inputs.names(), hinted.refreshedInputs))
		}
		outputs := sortedSet(goal.Outputs.names(), hinted.unplannedOutputs)
		note(protocol.OpOutputs, urn, without(outputs, hinted.unsureOutputs))
		if len(hinted.unsureOutputs) > 0 {
			unsure = append(unsure, protocol.Step{URN: urn, Properties: outputs})
		}
	}
	// Some outputs are unknown in every preview. They count as changed only if the operation has some other change,
	// which they could depend on.
	if len(r.Steps) > 0 {
		for _, step := range unsure {
			note(protocol.OpOutputs, step.URN, step.Properties)
		}
	}
	return nil
}

// attachUnlistedValues gives a step that Pulumi does not list the values of the properties that it names: see keepUnlistedValues.
func (r *Report) attachUnlistedValues(step *Step) {
	seen := cmp.Or(r.unlisted[stepKey{op: step.Op, urn: step.URN}], &Step{})
	step.Values, step.ValuesCut = nil, seen.ValuesCut
	for _, change := range seen.Values {
		if slices.ContainsFunc(step.Properties, func(name string) bool { return overlap(change.Path, pathTo("", name)) }) {
			step.Values = append(step.Values, change)
		}
	}
}

// formerURN returns the URN that a resource has in the state. It differs from the program's if an alias renames the resource.
func (r *Report) formerURN(urn string) string { return cmp.Or(r.hints[urn].formerURN, urn) }

// lifecycleChanges names the lifecycle options that change on a resource. known is false if the log lacks its registration.
func (r *Report) lifecycleChanges(urn string, before optionsByURN, registered *registrations) (names []string, known bool) {
	asked, known := registered.byURN[urn]
	if !known {
		return nil, false
	}
	if old, existed := before[r.formerURN(urn)]; existed {
		return asked.changesTo(old.lifecycle, r.formerURN), true
	}
	// deletedWith is shown even on a new resource, because the plan of a later destroy will not show that the resource is skipped.
	if asked.DeletedWith != "" {
		return []string{"deletedWith"}, true
	}
	return nil, true
}

// mayTouch is false if the operation is certain to skip a resource because of --target or --exclude.
// The plan file has the program's options even for such a resource, although the update will not store them.
func (op Operation) mayTouch(urn string) bool {
	if slices.Contains(op.Exclude, urn) {
		return false
	}
	return len(op.Targets) == 0 || op.TargetDependents ||
		slices.ContainsFunc(op.Targets, func(target string) bool { return target == urn || strings.Contains(target, "*") })
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}
