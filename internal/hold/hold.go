// Package hold decides which objects of a namespace must outlast their deletion, because a destroy will need them. It is pure.
//
// People often delete a Stack together with its Secrets, ServiceAccount and Roles, so the operator puts a finalizer on those objects. A
// deleted Role or RoleBinding keeps working, and is held until the destroy is over. A deleted Secret or ConfigMap is copied and then let
// go, and a deleted ServiceAccount is replaced with a stand-in. A PersistentVolumeClaim or a namespace is of no use once it has been
// deleted, so the guard refuses to delete those instead.
package hold

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/gitops"
	"github.com/stackjob/stackjob/internal/refs"
)

// defaultAccount is the ServiceAccount that Kubernetes makes in each namespace.
const defaultAccount = "default"

// StackNeeds is what this package has to know of a Stack.
type StackNeeds struct {
	Name  string
	UID   types.UID
	Owner gitops.Owner
	Needs []v1.Need
	// Destroys says that the Stack has resources, and that deleting it destroys them.
	Destroys bool
	Deleting bool
}

// NeedsOf returns the StackNeeds of a Stack.
func NeedsOf(stack *v1.Stack) StackNeeds {
	return StackNeeds{
		Name: stack.Name, UID: stack.UID, Owner: gitops.OwnerOf(stack), Needs: stack.Status.Needs, Deleting: stack.Deleting(),
		Destroys: stack.Spec.Destroys() && !stack.Abandoned() && len(stack.Status.Needs) > 0,
	}
}

// Object is an object that a destroy may need, or the operator's copy of one.
type Object struct {
	v1.Need
	// Held says that the object has our finalizer.
	Held bool
	// Released says that the object must not be held, as when a person has put the annotation stackjob.io/release on it.
	Released bool
	// Deleted is zero unless the object has been deleted.
	Deleted    time.Time
	Owner      gitops.Owner
	PruneOrder gitops.PruneOrder
	// HasOwnerReference is known only for an object that is held.
	HasOwnerReference bool
	// StandsInFor is set on a ServiceAccount that the operator has made to replace a deleted account, and is the deleted account's name. If
	// it differs from this object's name, this object is only the temporary copy from which the stand-in is made.
	StandsInFor string
	// CopyOf and CopyFor are set on the operator's copy of a deleted Secret or ConfigMap: the original's name, and the Stack.
	CopyOf  string
	CopyFor types.UID

	// Accounts, Role and AlsoDelete are set for a RoleBinding: its subjects, its Role, and its annotation stackjob.io/also-delete.
	Accounts   []string
	Role       string
	AlsoDelete []v1.Need
	// ServesOthers is set for a RoleBinding that has a subject besides the ServiceAccounts of its namespace, such as a person.
	ServesOthers bool
	// Volume is set for a claim that is bound to a PersistentVolume which no provisioner has made for it.
	Volume string
}

// Chores is what to do to the objects of a namespace, in the order of its fields.
type Chores struct {
	// Hold lists the objects that get the finalizer.
	Hold []v1.Need
	// PruneLast lists the objects that get that option for Argo CD. PrunedEarly lists those that lack it and cannot be given it.
	PruneLast, PrunedEarly []v1.Need
	// GiveOwner has the held objects that Argo CD has pruned, each with the Stack that becomes its owner so that the sync goes on.
	GiveOwner map[v1.Need]StackNeeds
	// Copy lists the deleted Secrets and ConfigMaps to copy and then let go, and DeleteCopies the copies that have served.
	Copy         []Copying
	DeleteCopies []v1.Need
	// CopyAccounts lists the deleted ServiceAccounts to copy and then let go. The API server soon refuses the tokens of a deleted
	// account, whatever holds it. RecreateAccounts lists the copies from which a stand-in with the original name is made.
	CopyAccounts, RecreateAccounts []v1.Need
	Delete                         []v1.Need
	// Release lists the objects that lose the finalizer.
	Release []v1.Need
	// Waiting has, for each deleted object that stays held, a Stack that needs it.
	Waiting map[v1.Need]string
	// Wake is how soon to decide again, or zero for never.
	Wake time.Duration
}

// WakeAfter asks for another decision after a wait, unless one is due sooner.
func (c *Chores) WakeAfter(wait time.Duration) {
	if c.Wake == 0 || wait < c.Wake {
		c.Wake = wait
	}
}

// users has, for each object, the Stacks that need it.
type users map[v1.Need][]StackNeeds

// Decide says which objects of a namespace to hold and to release, and finishes the deletions that had to wait.
func Decide(stacks []StackNeeds, objects []Object, now time.Time) Chores {
	chores := Chores{GiveOwner: map[v1.Need]StackNeeds{}, Waiting: map[v1.Need]string{}}
	neededBy := users{}
	for _, stack := range stacks {
		if stack.Destroys {
			neededBy.add(stack, stack.Needs...)
			neededBy.add(stack, v1.Need{Kind: refs.Namespace})
		}
	}
	for _, object := range objects {
		var through []StackNeeds
		switch {
		case object.Released:
		case object.Volume != "":
			volume := v1.Need{Kind: refs.PersistentVolume, Name: object.Volume}
			neededBy[volume] = neededBy[object.Need]
		case len(object.AlsoDelete) > 0:
			through = chores.followAlsoDelete(object, stacks, now)
		default:
			through = neededBy.ofAccounts(object.Accounts)
		}
		for _, stack := range through {
			neededBy.add(stack, object.Need, v1.Need{Kind: refs.Role, Name: object.Role})
		}
	}
	for _, object := range objects {
		if object.CopyOf != "" {
			chores.followCopy(object, objects, neededBy)
			continue
		}
		if chores.revoke(object, objects, now) {
			continue
		}
		chores.orderPrune(object, neededBy[object.Need])
		chores.add(object, neededBy[object.Need], now)
	}
	return chores
}

func (u users) add(stack StackNeeds, needs ...v1.Need) {
	for _, need := range needs {
		u[need] = append(u[need], stack)
	}
}

// ofAccounts returns the Stacks whose destroy runs as one of these ServiceAccounts.
func (u users) ofAccounts(accounts []string) (stacks []StackNeeds) {
	for _, account := range accounts {
		stacks = append(stacks, u[v1.Need{Kind: refs.ServiceAccount, Name: account}]...)
	}
	return stacks
}

func (c *Chores) add(object Object, neededBy []StackNeeds, now time.Time) {
	deleted := !object.Deleted.IsZero()
	wanted := len(neededBy) > 0 && !object.Released && canBeHeld(object.Need)
	switch {
	case object.StandsInFor != "" && object.StandsInFor != object.Name:
		c.RecreateAccounts = append(c.RecreateAccounts, object.Need)
	case object.StandsInFor != "":
		if !wanted && !deleted {
			c.Delete = append(c.Delete, object.Need)
		}
	case wanted && !object.Held && !deleted:
		c.Hold = append(c.Hold, object.Need)
	case !wanted && object.Held:
		c.Release = append(c.Release, object.Need)
	case !object.Held || !deleted:
	case object.Kind == refs.ServiceAccount:
		c.CopyAccounts = append(c.CopyAccounts, object.Need)
	case isCopied(object.Kind):
		c.Copy = append(c.Copy, Copying{Original: object.Need, For: neededBy})
	default:
		c.keepRights(object, neededBy, now)
	}
}

// canBeHeld is false for the objects that only the guard protects. The default account is one of them, because Kubernetes recreates it by
// itself, without its annotations.
func canBeHeld(need v1.Need) bool {
	if need.Kind == refs.ServiceAccount {
		return need.Name != defaultAccount
	}
	return isCopied(need.Kind) || grantsRights(need.Kind)
}

// MayGetStandIn reports whether needs has a ServiceAccount that the operator would replace with a stand-in if it were deleted.
func MayGetStandIn(needs []v1.Need) bool {
	return slices.ContainsFunc(needs, func(need v1.Need) bool { return need.Kind == refs.ServiceAccount && need.Name != defaultAccount })
}
