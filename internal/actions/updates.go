package actions

import (
	"context"
	"fmt"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// Each action in this file creates a StackOperation that runs Pulumi's engine, and so calls the providers of the resources.

// Refresh runs `pulumi refresh`, which changes Pulumi's state to match the real resources.
type Refresh struct{}

func (*Refresh) Describe() Description {
	help := Help{Arguments: "STACK", Short: "Bring the state in line with the real resources, once"}
	return describeStackOp(opv1.VerbRefresh, "Refresh", help)
}

func (*Refresh) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	return &Prepared{
		Confirmation: "This reads every resource and writes what it finds to the state. One that has gone leaves the state.",
		write:        stackOpRequest{Verb: opv1.VerbRefresh},
	}, nil
}

// Replace replaces resources, although nothing about them has changed.
type Replace struct{ Resources []string }

func (a *Replace) Describe() Description {
	help := resourcesHelp("Replace resources, although nothing has changed")
	return describeStackOp(opv1.VerbReplace, "Replace", help, resourcesParam(&a.Resources))
}

func (a *Replace) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	const confirmation = "This replaces these resources, and loses what they hold. It also updates what depends on them:"
	return prepareForResources(opv1.VerbReplace, confirmation, a.Resources), nil
}

// UpdateOnly updates the named resources, and no others.
type UpdateOnly struct{ Resources []string }

func (a *UpdateOnly) Describe() Description {
	help := Help{
		Arguments: "STACK (--target | --exclude) RESOURCE...",
		Short:     "Update only some resources, once",
		Long:      "Update only the named resources, or all but those. The retry command updates them all." + aboutResources,
		Example:   "  stackjob update app --target bucket queue",
	}
	d := describeStackOp(opv1.VerbUpdate, "Update only some", help, resourcesParam(&a.Resources))
	d.Variant, d.VariantHelp = "target", "update only the named resources"
	return d
}

func (a *UpdateOnly) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	return prepareForResources(opv1.VerbUpdate, "This applies the Stack's present source to these resources only:", a.Resources), nil
}

// UpdateExcept updates all resources but the named ones.
type UpdateExcept struct{ Resources []string }

func (a *UpdateExcept) Describe() Description {
	d := describeStackOp(opv1.VerbUpdate, "Update all but some", Help{}, resourcesParam(&a.Resources))
	d.Variant, d.VariantHelp = "exclude", "update all but the named resources"
	return d
}

func (a *UpdateExcept) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	return &Prepared{
		Confirmation: "This applies the Stack's present source to all resources but these:" + bullets(a.Resources),
		write:        stackOpRequest{Verb: opv1.VerbUpdate, Exclude: a.Resources},
	}, nil
}

// Import puts a resource that already exists into Pulumi's state. Name is its name in the program, and ID is the provider's ID for it.
// Parent and Provider are optional, and each is the URN or the name of a resource in the state.
type Import struct{ Type, Name, ID, Parent, Provider string }

func (a *Import) Describe() Description {
	help := Help{
		Arguments: "STACK TYPE NAME ID",
		Short:     "Adopt a resource that exists",
		Long:      "Adopt a resource that exists, under the name that the program gives it." + aboutResources,
		Example:   "  stackjob import app aws:s3/bucket:Bucket assets assets-4f1c9e2",
	}
	return describeStackOp(opv1.VerbImport, "Import", help,
		Param{Name: "type", Label: "Type", Help: "a type", Text: &a.Type},
		Param{Name: "name", Label: "Name in the program", Help: "a name", Text: &a.Name},
		Param{Name: "id", Label: "ID", Help: "an ID", Text: &a.ID},
		Param{
			Name: "parent", Label: "Parent", Presence: Optional, Text: &a.Parent,
			IsFlag: true, Help: "the `RESOURCE` that is its parent",
		},
		Param{
			Name: "provider", Label: "Provider", Presence: Optional, Text: &a.Provider,
			IsFlag: true, Help: "the `RESOURCE` that is its provider",
		},
	)
}

func (a *Import) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	return &Prepared{
		Confirmation: view.Line(fmt.Sprintf("This adopts the %s with the ID %s as %s.", a.Type, a.ID, a.Name)) +
			"\nIt is protected until an update finds it in the program. From then on the Stack manages it, and may delete it.",
		write: stackOpRequest{Verb: opv1.VerbImport, Type: a.Type, Name: a.Name, ID: a.ID, Parent: a.Parent, Provider: a.Provider},
	}, nil
}
