package cache

import (
	"context"
	"errors"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/hold"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/refs"
)

// Index is a way to look objects up in the cache.
type Index string

const (
	// ByOwner finds a Stack's Jobs, pods, Roles, logbooks, Secrets and StackOperations by the Stack's name.
	ByOwner Index = "stack"
	// ByPrerequisite finds the Stacks that have the named one as a prerequisite.
	ByPrerequisite Index = "prerequisite"
	// ByOutputsFrom finds the Stacks that take outputs of the named one.
	ByOutputsFrom Index = "outputsFrom"
	// ByGate finds the Stacks that name a Stack, given as NAMESPACE/NAME, in spec.promoteAfter.
	ByGate Index = "gate"
	// ByStateKey finds Stacks by an entry of Stack.StateKeys, and ByConflictingKey by an entry of Stack.ConflictingKeys.
	ByStateKey       Index = "stateKey"
	ByConflictingKey Index = "conflictingKey"
	// ByRepository finds the Stacks that report to a repository on a forge, and their previews.
	ByRepository Index = "repository"

	byHoldInterest Index = "hold"
)

// Is selects the objects that have the given value in the index.
func (i Index) Is(value string) client.MatchingFields { return client.MatchingFields{string(i): value} }

// OfInterestToHolds selects the objects that the hold controller has to see even if no Stack names them: the objects that are held, the
// ServiceAccounts that stand in for deleted ones, the copies of deleted Secrets and ConfigMaps, the deleted PersistentVolumeClaims, and
// every RoleBinding that the operator did not make.
func OfInterestToHolds() client.MatchingFields { return byHoldInterest.Is("true") }

// HoldableKind makes an empty object and an empty list in the form in which the cache has them.
type HoldableKind struct {
	Object func() client.Object
	List   func() client.ObjectList
}

// HoldableKinds has each kind of object that the hold controller watches.
var HoldableKinds = map[string]HoldableKind{
	refs.Secret:         metadataKind(kube.Secret),
	refs.ConfigMap:      metadataKind(kube.ConfigMap),
	refs.ServiceAccount: metadataKind(kube.ServiceAccount),
	refs.PersistentVolumeClaim: {
		Object: func() client.Object { return &corev1.PersistentVolumeClaim{} },
		List:   func() client.ObjectList { return &corev1.PersistentVolumeClaimList{} },
	},
	refs.Role: {
		Object: func() client.Object { return &rbacv1.Role{} },
		List:   func() client.ObjectList { return &rbacv1.RoleList{} },
	},
	refs.RoleBinding: {
		Object: func() client.Object { return &rbacv1.RoleBinding{} },
		List:   func() client.ObjectList { return &rbacv1.RoleBindingList{} },
	},
}

func metadataKind(kind schema.GroupVersionKind) HoldableKind {
	return HoldableKind{
		Object: func() client.Object { return kube.Metadata(kind) },
		List:   func() client.ObjectList { return kube.MetadataList(kind) },
	}
}

// AddIndexes sets up the indexes, which also makes the cache watch the indexed kinds.
func AddIndexes(ctx context.Context, informers ctrlcache.Informers) error {
	var errs []error
	add := func(index Index, kind client.Object, values client.IndexerFunc) {
		errs = append(errs, informers.IndexField(ctx, kind, string(index), values))
	}
	add(ByPrerequisite, &Stack{}, func(stack client.Object) []string { return stack.(*Stack).Prerequisites })
	add(ByOutputsFrom, &Stack{}, func(stack client.Object) []string { return stack.(*Stack).OutputsFrom })
	add(ByGate, &Stack{}, func(stack client.Object) (names []string) {
		for _, gate := range stack.(*Stack).Promotion.GateStacks() {
			names = append(names, gate.String())
		}
		return names
	})
	add(ByStateKey, &Stack{}, func(stack client.Object) []string { return stack.(*Stack).StateKeys })
	add(ByConflictingKey, &Stack{}, func(stack client.Object) []string { return stack.(*Stack).ConflictingKeys })
	add(ByRepository, &Stack{}, func(stack client.Object) []string { return ifSet(stack.(*Stack).Repository) })
	for _, kind := range []client.Object{
		&batchv1.Job{}, &corev1.Pod{}, &rbacv1.Role{}, &StackOperation{}, kube.Metadata(kube.ConfigMap), kube.Metadata(kube.Secret),
	} {
		add(ByOwner, kind, func(object client.Object) []string { return ifSet(OwnerName(object)) })
	}
	for name, kind := range HoldableKinds {
		add(byHoldInterest, kind.Object(), func(object client.Object) []string { return holdInterest(name, object) })
	}
	// The metrics count Programs, even on a replica that is not the leader and so runs no controller that would start this watch.
	_, err := informers.GetInformer(ctx, kube.Metadata(kube.Program))
	return errors.Join(append(errs, err)...)
}

func ifSet(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

func holdInterest(kind string, object client.Object) []string {
	seen := hold.ObjectOf(kind, object)
	deletedClaim := kind == refs.PersistentVolumeClaim && !seen.Deleted.IsZero()
	if seen.Held || seen.CopyOf != "" || deletedClaim || (hold.IsUsers(object) && (kind == refs.RoleBinding || seen.StandsInFor != "")) {
		return []string{"true"}
	}
	return nil
}

// OwnerName names the Stack that an object belongs to, or is empty. The labels alone do not decide that: a person's
// copy of a logbook has them too, and must not be cleaned up. So the object must also have the name that the operator gives it.
func OwnerName(object client.Object) string {
	if stackOp, is := object.(*StackOperation); is {
		return stackOp.Spec.Stack
	}
	objectLabels := object.GetLabels()
	name, run := object.GetName(), objectLabels[v1.LabelRun]
	stack := object.GetAnnotations()[v1.AnnotationStack]
	var ours bool
	switch component := objectLabels[v1.LabelComponent]; component {
	case v1.ComponentRun:
		_, isPod := object.(*corev1.Pod)
		ours = run != "" && (name == run || isPod)
	case v1.ComponentPlan, v1.ComponentBackup:
		ours = strings.HasPrefix(name, run+"-"+component+"-")
	case v1.ComponentRetained, v1.ComponentCache:
		owner := v1.Stack{ObjectMeta: metav1.ObjectMeta{Name: stack, UID: types.UID(objectLabels[v1.LabelStackUID])}}
		ours = name == owner.RetainedSecretName() || name == owner.CacheName()
	}
	if !ours {
		return ""
	}
	return stack
}
