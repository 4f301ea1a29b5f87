// Package gitops reads what Argo CD and Flux have written on the objects that they apply.
package gitops

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// SyncOptions is the annotation with an object's options for Argo CD, which reads it from the live object when it prunes.
	SyncOptions = "argocd.argoproj.io/sync-options"
	// PruneLast is the option by which Argo CD prunes an object after it has applied all the others, and not before.
	PruneLast = "PruneLast=true"
	// Force is the option by which Argo CD may delete an object in order to create it again.
	Force = "Force=true"

	trackingID = "argocd.argoproj.io/tracking-id"

	// Argo CD can be set to track by one of these labels, in place of the annotation.
	argoInstance     = "argocd.argoproj.io/instance"
	standardInstance = "app.kubernetes.io/instance"

	fluxName      = "kustomize.toolkit.fluxcd.io/name"
	fluxNamespace = "kustomize.toolkit.fluxcd.io/namespace"
)

// Owner is the Application of Argo CD or the Kustomization of Flux that applies an object. It is zero for any other object.
type Owner struct {
	ArgoCD bool
	Name   string
}

// OwnerOf returns the Owner of an object.
func OwnerOf(object metav1.Object) Owner {
	labels := object.GetLabels()
	application, _, _ := strings.Cut(object.GetAnnotations()[trackingID], ":")
	switch {
	case application != "":
		return Owner{ArgoCD: true, Name: application}
	case labels[argoInstance] != "":
		return Owner{ArgoCD: true, Name: labels[argoInstance]}
	case labels[standardInstance] != "" && len(ArgoManagers(object)) > 0: // most Helm charts set this label too
		return Owner{ArgoCD: true, Name: labels[standardInstance]}
	case labels[fluxName] != "":
		return Owner{Name: labels[fluxNamespace] + "/" + labels[fluxName]}
	}
	return Owner{}
}

// ArgoManagers returns the managed fields of an object that Argo CD has written, with nothing but the manager's name in each.
func ArgoManagers(object metav1.Object) (managers []metav1.ManagedFieldsEntry) {
	for _, entry := range object.GetManagedFields() {
		if strings.HasPrefix(entry.Manager, "argocd") {
			managers = append(managers, metav1.ManagedFieldsEntry{Manager: entry.Manager})
		}
	}
	return managers
}

// PruneOrder says when Argo CD would prune an object.
type PruneOrder int

const (
	// NotPruned is an object that Argo CD does not track.
	NotPruned PruneOrder = iota
	// OrderChosen is an object whose options say whether it is pruned last, or that it is never pruned.
	OrderChosen
	// NoOptions is an object without the annotation. Argo CD leaves alone an annotation that git does not have, so PruneLast can be added.
	NoOptions
	// OtherOptions is an object whose annotation comes from git and does not choose the order. Argo CD would undo any change to it.
	OtherOptions
)

// PruneOrderOf returns the PruneOrder of an object.
func PruneOrderOf(object metav1.Object) PruneOrder {
	_, annotated := object.GetAnnotations()[SyncOptions]
	switch {
	case !OwnerOf(object).ArgoCD:
		return NotPruned
	case !annotated:
		return NoOptions
	// Prune=confirm is not among these, because a person who confirms a rename does not mean the resources to be destroyed.
	case hasAnyOption(object, PruneLast, "PruneLast=false", "Prune=false"):
		return OrderChosen
	}
	return OtherOptions
}

// MayBeRecreated reports whether Argo CD may delete an object that git still has, whatever its PruneOrder. Under the option Force it
// does so when a patch is refused, and in every sync of the object if Replace=true is set too.
func MayBeRecreated(object metav1.Object) bool {
	return OwnerOf(object).ArgoCD && hasAnyOption(object, Force)
}

func hasAnyOption(object metav1.Object, wanted ...string) bool {
	options := strings.Split(object.GetAnnotations()[SyncOptions], ",")
	return slices.ContainsFunc(options, func(option string) bool { return slices.Contains(wanted, strings.TrimSpace(option)) })
}

// LineToAdd returns the annotation as the object's manifest should have it, in YAML.
func LineToAdd(object metav1.Object) string {
	options := strings.Trim(object.GetAnnotations()[SyncOptions]+","+PruneLast, ", ")
	return SyncOptions + ": " + options
}

// ReadsAnnotation reports whether this package reads an annotation.
func ReadsAnnotation(key string) bool { return key == trackingID || key == SyncOptions }

// Keep copies all that this package reads from one object's metadata to another's, for a cache that drops the rest.
func Keep(from, to *metav1.ObjectMeta) {
	if OwnerOf(from) == (Owner{}) {
		return
	}
	for key, value := range from.Annotations {
		if ReadsAnnotation(key) {
			metav1.SetMetaDataAnnotation(to, key, value)
		}
	}
	for _, key := range []string{argoInstance, standardInstance, fluxName, fluxNamespace} {
		if value := from.Labels[key]; value != "" {
			metav1.SetMetaDataLabel(to, key, value)
		}
	}
	to.ManagedFields = ArgoManagers(from)
}

// Untrack removes the labels and annotations by which Argo CD would take an object for its own.
func Untrack(object *metav1.ObjectMeta) {
	delete(object.Labels, argoInstance)
	delete(object.Labels, standardInstance)
	maps.DeleteFunc(object.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, "argocd.argoproj.io/") })
}
