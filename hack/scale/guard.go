package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/workspace"
)

// guardCost times deletions that the guard checks against each Stack of a namespace, and lets pass.
func (b *bench) guardCost(ctx context.Context) error {
	namespace := stackKey(crowd).Namespace
	spare := metav1.ObjectMeta{Namespace: namespace, Name: "spare"}
	secret := &corev1.Secret{ObjectMeta: spare, StringData: map[string]string{"key": "value"}}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: spare, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}, Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "spare"}},
	}
	if err := errors.Join(b.api.Create(ctx, secret), b.api.Create(ctx, binding)); err != nil {
		return err
	}
	cases := []struct {
		what    string
		object  client.Object
		without time.Duration
	}{
		{what: "a spare Secret", object: secret}, {what: "a spare RoleBinding", object: binding},
		{what: "a held Secret", object: &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fixture.PassphraseSecret}}},
	}
	for i := range cases {
		var err error
		if cases[i].without, err = b.timeDeletion(ctx, cases[i].object); err != nil {
			return err
		}
	}
	if err := b.installGuard(ctx, namespace); err != nil {
		return err
	}
	for _, c := range cases {
		with, err := b.timeDeletion(ctx, c.object)
		if err != nil {
			return err
		}
		report(fmt.Sprintf("deleting %s beside %d Stacks", c.what, perNamespace), "%d ms with the guard, %d ms without", with.Milliseconds(), c.without.Milliseconds())
	}
	return cmp.Or(b.guardFloor(ctx, secret), b.installGuard(ctx, namespace))
}

// guardFloor times a guard that looks at nothing, which shows what the API server spends on each Stack by itself.
// The condition keeps its name, so that the next apply restores it.
func (b *bench) guardFloor(ctx context.Context, spare client.Object) error {
	err := b.api.Patch(ctx, &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: "stackjob-guard"}},
		client.RawPatch(types.MergePatchType, []byte(`{"spec":{"matchConditions":[{"name":"may-be-needed","expression":"false"}]}}`)))
	if err != nil {
		return err
	}
	if err := until(ctx, func() bool { return !b.guards(ctx, spare.GetNamespace()) }); err != nil {
		return err
	}
	took, err := b.timeDeletion(ctx, spare)
	report("  with a policy whose condition is `false`", "%d ms", took.Milliseconds())
	return err
}

func (b *bench) guards(ctx context.Context, namespace string) bool {
	return apierrors.IsForbidden(b.api.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, client.DryRunAll))
}

func (b *bench) timeDeletion(ctx context.Context, object client.Object) (time.Duration, error) {
	var times []time.Duration
	for range 41 {
		began := time.Now()
		if err := b.api.Delete(ctx, object, client.DryRunAll); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began))
	}
	return fixture.Median(times), nil
}

// installGuard returns once the guard keeps the namespace.
func (b *bench) installGuard(ctx context.Context, namespace string) error {
	apply := exec.CommandContext(ctx, b.workspace.Tool("kubectl"), "--kubeconfig", b.operator.kubeconfig, "apply", "-k", filepath.Join(b.workspace.Repo, "deploy", "guard"))
	if _, err := workspace.Output(apply); err != nil {
		return err
	}
	return until(ctx, func() bool { return b.guards(ctx, namespace) })
}
