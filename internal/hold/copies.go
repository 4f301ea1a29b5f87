package hold

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/refs"
)

// Argo CD waits until the old Secret has gone before it applies the Stack that names the new one, so a Secret or a ConfigMap
// cannot stay held. Each Stack that needs it gets a copy of its own instead, which only that Stack's destroy uses.

// Copying is a deleted Secret or ConfigMap, and the Stacks that get a copy of it.
type Copying struct {
	Original v1.Need
	For      []StackNeeds
}

func isCopied(kind string) bool { return kind == refs.Secret || kind == refs.ConfigMap }

// followCopy removes a copy once its Stack no longer needs the original, or the original is back.
func (c *Chores) followCopy(theCopy Object, objects []Object, neededBy users) {
	original := v1.Need{Kind: theCopy.Kind, Name: theCopy.CopyOf}
	needed := slices.ContainsFunc(neededBy[original], func(stack StackNeeds) bool { return stack.UID == theCopy.CopyFor })
	// An original that is back counts only once it is held, or it could be deleted again without being copied.
	isBack := slices.ContainsFunc(objects, func(object Object) bool {
		return object.Need == original && object.Deleted.IsZero() && (object.Held || object.Released)
	})
	if !needed || isBack {
		c.DeleteCopies = append(c.DeleteCopies, theCopy.Need)
	}
}
