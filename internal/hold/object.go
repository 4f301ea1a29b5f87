package hold

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/gitops"
	"github.com/stackjob/stackjob/internal/refs"
)

// IsUsers reports whether an object belongs to a user, as opposed to one that the operator has made. Only users' objects are held.
func IsUsers(object metav1.Object) bool { return object.GetLabels()[v1.LabelComponent] == "" }

// Concerns reports whether an object may have to be held or released, is a copy, or is the claim of a cache, which pods may keep
// from going.
func Concerns(object metav1.Object) bool {
	component := object.GetLabels()[v1.LabelComponent]
	return IsUsers(object) || len(object.GetFinalizers()) > 0 || component == v1.ComponentCopy || component == v1.ComponentCache
}

// ObjectOf converts a Kubernetes object of the given kind to an Object, which has just the fields that Decide needs.
func ObjectOf(kind string, object metav1.Object) Object {
	annotations := object.GetAnnotations()
	seen := Object{
		Need:     v1.Need{Kind: kind, Name: object.GetName()},
		Held:     slices.Contains(object.GetFinalizers(), v1.NeededFinalizer),
		Released: annotations[v1.AnnotationRelease] == "true" || !IsUsers(object),
		Owner:    gitops.OwnerOf(object), PruneOrder: gitops.PruneOrderOf(object), HasOwnerReference: len(object.GetOwnerReferences()) > 0,
	}
	if kind == refs.Namespace {
		seen.Name = ""
	}
	if object.GetLabels()[v1.LabelComponent] == v1.ComponentCopy {
		seen.CopyOf, seen.CopyFor = originalOf(object)
	}
	if claim, isClaim := object.(*corev1.PersistentVolumeClaim); isClaim && !provisioned.MatchString(claim.Spec.VolumeName) {
		seen.Volume = claim.Spec.VolumeName
	}
	if kind == refs.ServiceAccount {
		seen.StandsInFor = annotations[v1.AnnotationStandsInFor]
	}
	if at := object.GetDeletionTimestamp(); at != nil {
		seen.Deleted = at.Time
	}
	if binding, isBinding := object.(*rbacv1.RoleBinding); isBinding {
		seen.AlsoDelete = parseAlsoDelete(annotations[v1.AnnotationAlsoDelete])
		seen.Accounts = localAccounts(binding)
		seen.ServesOthers = len(seen.Accounts) < len(binding.Subjects)
		if binding.RoleRef.Kind == refs.Role {
			seen.Role = binding.RoleRef.Name
		}
	}
	return seen
}

// provisioned matches the name that a provisioner gives to a volume. Such a volume is not in git, so Argo CD never prunes it.
var provisioned = regexp.MustCompile(`^pvc-[-0-9a-f]{36}$`)

// originalOf returns the name of the object that was copied, and the Stack that the copy is for. It returns nothing if the object has a
// copy's labels under another name, since a person has made such an object and the operator must not delete it.
func originalOf(theCopy metav1.Object) (name string, forStack types.UID) {
	annotations := theCopy.GetAnnotations()
	uid := types.UID(theCopy.GetLabels()[v1.LabelStackUID])
	stack := v1.Stack{ObjectMeta: metav1.ObjectMeta{Name: annotations[v1.AnnotationStack], UID: uid}}
	if theCopy.GetName() != stack.CopyName(annotations[v1.AnnotationCopyOf]) {
		return "", ""
	}
	return annotations[v1.AnnotationCopyOf], stack.UID
}

// localAccounts names the ServiceAccounts that a RoleBinding has as subjects, if they are in the binding's namespace. A subject may name
// one as a ServiceAccount, or as the User system:serviceaccount:NAMESPACE:NAME.
func localAccounts(binding *rbacv1.RoleBinding) (names []string) {
	for _, subject := range binding.Subjects {
		asUser, isLocalUser := strings.CutPrefix(subject.Name, "system:serviceaccount:"+binding.Namespace+":")
		switch {
		case subject.Kind == rbacv1.ServiceAccountKind && cmp.Or(subject.Namespace, binding.Namespace) == binding.Namespace:
			names = append(names, subject.Name)
		case subject.Kind == rbacv1.UserKind && isLocalUser:
			names = append(names, asUser)
		}
	}
	return names
}

var alsoDeleteKinds = map[string]string{
	"namespace": refs.Namespace, "persistentvolumeclaim": refs.PersistentVolumeClaim, "serviceaccount": refs.ServiceAccount,
}

// parseAlsoDelete reads the value of the annotation stackjob.io/also-delete. It skips malformed entries, which the admission policy
// stackjob-also-delete refuses before they can be stored.
func parseAlsoDelete(text string) (listed []v1.Need) {
	for _, word := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		written, name, _ := strings.Cut(word, "/")
		kind := alsoDeleteKinds[written]
		needsName := kind != refs.Namespace
		if kind != "" && needsName == (name != "") {
			listed = append(listed, v1.Need{Kind: kind, Name: name})
		}
	}
	return listed
}
