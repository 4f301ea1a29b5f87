package runner

import (
	"context"
	"slices"
	"strings"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// This file works out which resources a StackOperation means, before anything changes.

// maxCandidates is the largest number of resources that a message lists.
const maxCandidates = 20

// invalid returns the failure of a StackOperation that cannot be carried out as it is written.
func invalid(format string, args ...any) error {
	return failure.Final(v1.ReasonOperationInvalid, "Nothing was changed. "+format, args...)
}

// listed renders URNs for a message, each on a line of its own.
func listed(urns []string) string {
	if len(urns) > maxCandidates {
		urns = append(slices.Clone(urns[:maxCandidates]), "and more")
	}
	return "\n  " + strings.Join(urns, "\n  ")
}

// narrowToStackOperation aims the work at the resources that a StackOperation names.
func (o *operation) narrowToStackOperation(ctx context.Context, w work, stackOp *protocol.StackOperation) (_ work, err error) {
	if stackOp.Verb == opv1.VerbImport {
		w.op.Import, err = o.defineImport(stackOp, w.state)
		return w, err
	}
	w.resources, err = o.namedResources(ctx, stackOp, w.state)
	if err != nil {
		return w, err
	}
	if w.op.Type == v1.OperationUp {
		if err := refuseWildcards(w.resources...); err != nil {
			return w, err
		}
	}

	switch {
	case stackOp.Verb == opv1.VerbReplace:
		w.op.Replace = w.resources
		w.op.Targets = w.resources
		// The resources that depend on a replaced resource have to be updated with its new ID.
		w.op.TargetDependents = true
	case stackOp.Verb != opv1.VerbUpdate:
		// The other verbs have no use for Pulumi's targets.
	case len(stackOp.Exclude) == 0:
		w.op.Targets = w.resources
		w.op.TargetDependents = false
	case len(w.op.Targets) == 0:
		w.op.Exclude = w.resources
		w.op.TargetDependents = false
	default:
		w.op.Targets, err = o.specTargetsWithout(ctx, w.op, w.resources)
		w.op.TargetDependents = false
	}
	return w, err
}

// namedResources returns the URNs of the resources that a StackOperation acts on or excludes.
func (o *operation) namedResources(ctx context.Context, stackOp *protocol.StackOperation, state *pulumi.State) ([]string, error) {
	names := slices.Concat(stackOp.Resources, stackOp.Exclude)
	known := state.URNs()
	urns, err := o.findAll(names, known)
	if err == nil || stackOp.Verb != opv1.VerbUpdate {
		return urns, err
	}
	// An update may name a resource that is new in the program, and only a preview knows the URN of such a resource.
	report, err := o.engine.do(ctx, pulumi.Operation{Type: v1.OperationPreview})
	if err != nil {
		return nil, err
	}
	for _, step := range report.Steps {
		known = append(known, step.URN)
	}
	slices.Sort(known)
	return o.findAll(names, slices.Compact(known))
}

// refuseWildcards fails on a URN with a * in it. Pulumi's --target takes the * for a wildcard,
// which could match resources that nobody has named.
func refuseWildcards(urns ...string) error {
	for _, urn := range urns {
		if strings.Contains(urn, "*") {
			return invalid("Pulumi would take the * in %s for a wildcard. Rename the resource first.", urn)
		}
	}
	return nil
}

// specTargetsWithout returns the values of --target for an update that excludes resources, on a Stack whose spec has targets.
// Pulumi does not accept --target together with --exclude. So a preview finds the resources that the spec's targets would change,
// and the result is those resources without the excluded ones.
func (o *operation) specTargetsWithout(ctx context.Context, op pulumi.Operation, excluded []string) (targets []string, err error) {
	preview := pulumi.Operation{Type: v1.OperationPreview}
	preview.Targets = op.Targets
	preview.TargetDependents = op.TargetDependents
	report, err := o.engine.do(ctx, preview)
	if err != nil {
		return nil, err
	}
	for _, step := range report.Steps {
		if err := refuseWildcards(step.URN); err != nil {
			return nil, err
		}
		if !slices.Contains(excluded, step.URN) && !slices.Contains(targets, step.URN) {
			targets = append(targets, step.URN)
		}
	}
	if len(targets) == 0 {
		o.log.Say("nothing else would change within the targets of the spec")
		return nil, errNothingToDo
	}
	return targets, nil
}

func (o *operation) defineImport(stackOp *protocol.StackOperation, state *pulumi.State) (resource pulumi.ImportedResource, err error) {
	known := state.URNs()
	for _, urn := range known {
		if existing := state.Resources[urn]; existing.Type == stackOp.Type && existing.ID == stackOp.ID {
			return resource, invalid("The state has the resource with the ID %s already, as %s.", stackOp.ID, urn)
		}
	}
	// The resource is protected, because the next update would delete it if the program does not declare it yet.
	resource = pulumi.ImportedResource{Type: stackOp.Type, Name: stackOp.Name, ID: stackOp.ID, Protect: true}
	if stackOp.Parent != "" {
		if resource.Parent, err = o.find(stackOp.Parent, known); err != nil {
			return resource, err
		}
	}
	if stackOp.Provider != "" {
		resource.Provider, err = o.find(stackOp.Provider, known)
	}
	return resource, err
}

func (o *operation) findAll(names, known []string) (urns []string, err error) {
	for _, name := range names {
		urn, err := o.find(name, known)
		if err != nil {
			return nil, err
		}
		urns = append(urns, urn)
	}
	return slices.Compact(slices.Sorted(slices.Values(urns))), nil
}

// find returns the URN of the resource that a person has named. given is a URN or a resource's name,
// either in full or masked and shortened as a run's results show it.
func (o *operation) find(given string, known []string) (string, error) {
	matches := protocol.MatchURNs(known, given, o.secrets.String)
	var alike []string
	_, wanted := protocol.SplitURN(given)
	for _, urn := range known {
		if _, name := protocol.SplitURN(urn); strings.Contains(strings.ToLower(name), strings.ToLower(wanted)) {
			alike = append(alike, urn)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return "", invalid("Several resources are named %q, so give the whole URN:%s", given, listed(matches))
	case len(alike) > 0:
		return "", invalid("There is no resource %q. These are like it:%s", given, listed(alike))
	case len(known) == 0:
		return "", invalid("There is no resource %q: the state is empty.", given)
	}
	return "", invalid("There is no resource %q. The stack has:%s", given, listed(known))
}
