package stack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/exports"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/refs"
)

// writeExports brings the objects of spec.exports in line with the outputs. Unlike the other writes of a pass it comes before the status,
// so that a pipeline which has seen Ready finds the new values. The exports of a deleted Stack stay as they are until it goes.
func (r *Reconciler) writeExports(ctx context.Context, seen *observation) error {
	stack, concerned := seen.Stack, exports.Concerned(seen.Stack)
	if stack.Deleting() || seen.Inputs.Invalid != "" {
		return nil
	}
	seen.Exports.Seen = true
	if len(concerned) == 0 {
		return nil
	}
	seen.watch.add(kube.Secret.GroupKind(), stack.OutputsSecretName())
	for _, name := range concerned {
		seen.watch.add(schema.GroupKind{Kind: name.Kind}, name.Name)
	}
	outputs := &corev1.Secret{}
	if _, err := kube.Find(ctx, r.api, seen.named(stack.OutputsSecretName()), outputs); err != nil {
		return err
	}
	existing, err := r.readExports(ctx, seen)
	if err != nil {
		return err
	}

	chores := exports.Decide(stack, outputs, decide.OutlineOf(stack).Expired, existing)
	seen.Exports.Remaining, seen.Exports.Problems = chores.Remaining, chores.Problems
	for _, name := range concerned {
		err := r.doExportChore(ctx, chores, name, existing[name])
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			return errAgain
		}
		if err != nil {
			seen.Exports.Problems = append(seen.Exports.Problems, refusalOf(name, err))
		}
	}
	return nil
}

// leaveExports removes the exports of a Stack that goes, or passes them to the Stack that has taken its state over.
func (r *Reconciler) leaveExports(ctx context.Context, seen *observation) error {
	existing, err := r.readExports(ctx, seen)
	if err != nil {
		return err
	}
	var heirs []*v1.Stack
	for _, sharers := range seen.Sharers {
		for _, sharer := range sharers {
			if sharer.Stack != nil {
				heirs = append(heirs, sharer.Stack)
			}
		}
	}
	chores := exports.Leave(seen.Stack, heirs, existing)
	for name, object := range existing {
		err := r.doExportChore(ctx, chores, name, object)
		if apierrors.IsForbidden(err) {
			err = r.leaveToCollector(ctx, seen.Stack, asKind(name.Kind, object))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reconciler) doExportChore(ctx context.Context, chores exports.Chores, name v1.Exported, existing *exports.Object) error {
	if wanted := chores.Write[name]; wanted != nil {
		return r.writeExport(ctx, asKind(name.Kind, wanted))
	}
	if slices.Contains(chores.Delete, name) {
		return r.deleteExport(ctx, asKind(name.Kind, existing))
	}
	return nil
}

// refusalOf leaves out the message about a Secret unless it is a quota's, because an admission policy may quote the object's values.
func refusalOf(name v1.Exported, err error) exports.Problem {
	why := err.Error()
	if name.Kind == refs.Secret && !strings.Contains(why, "exceeded quota") {
		why = cmp.Or(string(apierrors.ReasonForError(err)), "the request failed")
	}
	return exports.Problem{Reason: v1.ReasonRequestFailed, Message: fmt.Sprintf("The %s cannot be changed: %s.", name, why)}
}

func (r *Reconciler) readExports(ctx context.Context, seen *observation) (map[v1.Exported]*exports.Object, error) {
	existing := map[v1.Exported]*exports.Object{}
	for _, name := range exports.Concerned(seen.Stack) {
		object, err := r.readExport(ctx, seen, name)
		if err != nil {
			return nil, err
		}
		existing[name] = object
	}
	return existing, nil
}

// readExport returns nil if the object does not exist.
func (r *Reconciler) readExport(ctx context.Context, seen *observation, name v1.Exported) (*exports.Object, error) {
	if name.Kind == refs.Secret {
		secret := &corev1.Secret{}
		if found, err := kube.Find(ctx, r.api, seen.named(name.Name), secret); !found {
			return nil, err
		}
		return &exports.Object{ObjectMeta: secret.ObjectMeta, Data: secret.Data}, nil
	}
	configMap := &corev1.ConfigMap{}
	if found, err := kube.Find(ctx, r.api, seen.named(name.Name), configMap); !found {
		return nil, err
	}
	object := &exports.Object{ObjectMeta: configMap.ObjectMeta, Data: map[string][]byte{}}
	for key, text := range configMap.Data {
		object.Data[key] = []byte(text)
	}
	return object, nil
}

func asKind(kind string, object *exports.Object) client.Object {
	if kind == refs.Secret {
		return &corev1.Secret{ObjectMeta: object.ObjectMeta, Data: object.Data}
	}
	configMap := &corev1.ConfigMap{ObjectMeta: object.ObjectMeta, Data: map[string]string{}}
	for key, value := range object.Data {
		configMap.Data[key] = string(value)
	}
	return configMap
}

func (r *Reconciler) writeExport(ctx context.Context, object client.Object) error {
	if object.GetResourceVersion() == "" {
		return r.api.Create(ctx, object)
	}
	return r.api.Update(ctx, object)
}

// deleteExport deletes only the version that was seen, since someone may just have made the object theirs.
func (r *Reconciler) deleteExport(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(r.api.Delete(ctx, object, client.Preconditions{ResourceVersion: new(object.GetResourceVersion())}))
}
