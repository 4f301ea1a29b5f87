package protocol

// StackType is the type of the resource that Pulumi makes for the stack itself, and that has the stack's outputs.
const StackType = "pulumi:pulumi:Stack"

// ChangesStackOutputs reports whether this is the change whose Properties name the stack's outputs that differ.
func (c Change) ChangesStackOutputs() bool { return c.Op == OpOutputs && c.Type == StackType }

// MayLackProperties reports whether the list of properties is as long as a logbook allows, and so may have been cut.
func (c Change) MayLackProperties() bool { return len(c.Properties) >= maxProperties }
