package web

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// maxNamespaces bounds how many namespaces the page tries one by one for a visitor who is not allowed to
// list the Stacks of the whole cluster.
const maxNamespaces = 200

// tryListing asks the API server for one Stack of a namespace, to see whether the visitor may list them, and returns any error. It is
// called for each HTTP request, because a watch that is already open goes on for a moment after the visitor has lost the right.
func (v *visit) tryListing(namespace string) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(v1.GroupVersion.WithKind("StackList"))
	return v.client.List(v.ctx, list, client.InNamespace(namespace), client.Limit(1))
}

// listableNamespaces returns the namespaces whose Stacks the visitor may list. For a visitor who may list all Stacks, that is only
// metav1.NamespaceAll. The argument typed is what the visitor has entered in the field "Namespace", and may be empty. If that namespace can
// be listed, it is remembered for the visitor's later requests.
func (v *visit) listableNamespaces(typed string) ([]string, error) {
	if err := v.tryListing(metav1.NamespaceAll); !apierrors.IsForbidden(err) {
		return []string{metav1.NamespaceAll}, err
	}
	var listable []string
	for _, namespace := range v.candidateNamespaces(typed) {
		// Denials are cached, but the namespace that the visitor has typed is always tried again,
		// since they may just have been given the right.
		question := "list " + namespace
		if _, wasDenied := v.denials.Get(question); wasDenied && namespace != typed {
			continue
		}
		err := v.tryListing(namespace)
		switch {
		case apierrors.IsForbidden(err):
			v.denials.Set(question, err.Error(), denialLife)
		case err != nil:
			return nil, err
		default:
			listable = append(listable, namespace)
		}
	}
	if slices.Contains(listable, typed) {
		v.rememberNamespace(typed)
	}
	return listable, nil
}

// candidateNamespaces returns the namespaces in which to look for this visitor's Stacks, sorted and without invalid names.
func (v *visit) candidateNamespaces(typed string) []string {
	var listed corev1.NamespaceList
	_ = v.client.List(v.ctx, &listed, client.Limit(maxNamespaces)) // Many visitors may not list namespaces, which leaves the list empty.

	names := append(v.knownNamespaces(), typed)
	for _, namespace := range listed.Items {
		names = append(names, namespace.Name)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 })
	slices.Sort(names)
	return slices.Compact(names)
}
