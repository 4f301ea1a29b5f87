package web

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// picture shows a Stack among the others. It is the data of picture.html.
type picture struct {
	// Graph is nil for a Stack without prerequisites and dependents, and Chain for one that is part of no promotion.
	Graph *graph
	Chain *chain
}

// picture draws a Stack with its prerequisites, its dependents and its promotion. It returns nil if the other Stacks are still loading,
// or if the visitor may not list them.
func (v *visit) picture(stack *v1.Stack) *picture {
	own := rowOf(stack)
	rows, loading, err := v.rows(v.namespacesAround(own))
	if loading || err != nil || len(rows) == 0 {
		return nil
	}
	// The watch may lag behind the Stack that has just been read.
	rows = slices.DeleteFunc(rows, func(r *row) bool { return r.stackName() == own.stackName() })
	rows = append(rows, own)
	return &picture{Graph: graphAround(own, ofNamespace(rows, own.Namespace)), Chain: chainAround(own, rows, v.base)}
}

// namespacesAround returns the namespaces to watch for a Stack's picture. It returns none if the visitor may not list that Stack's own.
func (v *visit) namespacesAround(own *row) []string {
	// A visitor who may list all Stacks has probably seen the overview, so the watch of all namespaces is already running,
	// and is used here too.
	if v.tryListing(metav1.NamespaceAll) == nil {
		return []string{metav1.NamespaceAll}
	}
	if v.tryListing(own.Namespace) != nil {
		return nil
	}
	namespaces := []string{own.Namespace}
	for _, gate := range own.gateStacks() {
		if !slices.Contains(namespaces, gate.Namespace) && v.tryListing(gate.Namespace) == nil {
			namespaces = append(namespaces, gate.Namespace)
		}
	}
	return namespaces
}
