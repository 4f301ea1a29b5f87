package stack

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/refs"
)

// findNeeded reads a Secret or ConfigMap that the Stack refers to. If the object has been deleted and the operator keeps a copy,
// the object is listed in Inputs.Copied. Only a deleted Stack gets to read the copy in place of the original.
func (r *Reconciler) findNeeded(ctx context.Context, seen *observation, need v1.Need, object client.Object) (bool, error) {
	kind := schema.GroupKind{Kind: need.Kind}
	seen.watch.add(kind, need.Name)
	found, err := kube.Find(ctx, r.api, seen.named(need.Name), object)
	if found || err != nil || !seen.Stack.Spec.Destroys() {
		return found, err
	}
	name := seen.Stack.CopyName(need.Name)
	seen.watch.add(kind, name)
	if found, err := kube.Find(ctx, r.api, seen.named(name), object); !found || !madeFor(seen.Stack, object) {
		return false, err
	}
	if !slices.Contains(seen.Inputs.Copied, need) {
		seen.Inputs.Copied = append(seen.Inputs.Copied, need)
	}
	// A Secret's UID goes into the digests, and a plan of the destroy must stay valid when the copy takes the original's place.
	object.SetUID(types.UID(object.GetAnnotations()[v1.AnnotationCopyOfUID]))
	return seen.Stack.Deleting(), nil
}

// requireCopied makes the optional references to deleted objects required. Argo CD prunes a generated ConfigMap before
// it applies the Stack that names the next one, and an update in between must not run without those values.
func requireCopied(used []refs.Ref, copied []v1.Need) []refs.Ref {
	required := slices.Clone(used)
	for i, ref := range required {
		if slices.Contains(copied, ref.Need) {
			required[i].Optional = false
		}
	}
	return required
}
