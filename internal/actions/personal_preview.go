package actions

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/preview"
	"github.com/stackjob/stackjob/internal/view"
)

// PersonalPreview previews a ref or a working tree with a short-lived Stack, which the person creates with their own rights.
// It is not in All, because the web page must not read the directories of the machine that serves it.
type PersonalPreview struct {
	// Name is that of the short-lived Stack. It is random, so that previews by several people do not collide.
	Name string
	// Subject says what is previewed, in a sentence.
	Subject string

	client *cluster.Client
	stack  *v1.Stack
	// files is nil if no files are sent.
	files []byte
}

// PreparePersonalPreview checks a preview and reads the files for it. It changes nothing in the cluster.
func PreparePersonalPreview(ctx context.Context, c *cluster.Client, parent *v1.Stack, of PreviewOf) (*PersonalPreview, error) {
	switch {
	case parent.Deleting():
		return nil, notApplicable("the Stack %s is being deleted", parent.Name)
	case parent.PreviewOf() != "":
		return nil, notApplicable("the Stack %s is itself a preview: name the Stack %s", parent.Name, parent.PreviewOf())
	}
	name := parent.PersonalPreviewName(rand.String(8))
	code, err := of.read(ctx, parent, name)
	if err != nil {
		return nil, err
	}
	if err := checkPreviewRights(ctx, c, parent.Namespace, code.files != nil); err != nil {
		return nil, err
	}
	stack := preview.Personal(parent, name, code.source)
	if user := userName(ctx, c); user != "" {
		metav1.SetMetaDataAnnotation(&stack.ObjectMeta, v1.AnnotationRequestedBy, user)
	}
	return &PersonalPreview{Name: name, Subject: view.Line(code.description), client: c, stack: stack, files: code.files}, nil
}

// checkPreviewRights names all the rights that the person lacks. Otherwise a run might be made whose result the person cannot read.
func checkPreviewRights(ctx context.Context, c *cluster.Client, namespace string, sendsFiles bool) error {
	needed := []authorizationv1.ResourceAttributes{{Verb: "get", Resource: "configmaps"}}
	for _, verb := range []string{"create", "delete", "list", "watch"} {
		needed = append(needed, authorizationv1.ResourceAttributes{Verb: verb, Group: v1.GroupVersion.Group, Resource: "stacks"})
	}
	if sendsFiles {
		needed = append(needed, authorizationv1.ResourceAttributes{Verb: "create", Resource: "secrets"})
	}
	var lacking []string
	for _, right := range needed {
		right.Namespace = namespace
		if c.Lacks(ctx, right) {
			lacking = append(lacking, right.Verb+" "+right.Resource)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return notApplicable("this preview runs as a short-lived Stack of your own, and in the namespace %s you may not: %s",
		namespace, strings.Join(lacking, ", "))
}

// Apply creates the preview, waits for its verdict and deletes it again. It also deletes it after an error, and when ctx is cancelled.
// The observer is told of the progress, and is closed.
func (p *PersonalPreview) Apply(ctx context.Context, timeout time.Duration, observer cluster.Observer) (view.Verdict, error) {
	err := p.create(ctx)
	// Unless the API server has refused the Stack, it may exist even after an error, as when the answer was lost.
	if !errors.Is(err, errPreviewRefused) {
		defer p.remove(ctx, observer)
	}
	if err != nil {
		observer.Close()
		return view.Verdict{}, err
	}
	options := cluster.WaitOptions{From: p.stack, Timeout: timeout, Observer: observer}
	return p.client.Stack(p.stack.Namespace, p.Name).Wait(ctx, options)
}

var errPreviewRefused = errors.New("the preview's Stack was refused")

// create makes the Stack before the Secret, so that the files never exist without an owner that takes them along when it goes.
func (p *PersonalPreview) create(ctx context.Context) error {
	// An older CRD would otherwise drop spec.workingTree in silence, and the preview would not be of the person's files.
	err := p.client.Create(ctx, p.stack, client.FieldValidation(metav1.FieldValidationStrict))
	if cluster.IsDenied(err) || apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("%w: %w", errPreviewRefused, err)
	}
	if err != nil {
		return fmt.Errorf("creating the preview's Stack: %w", err)
	}
	if p.files == nil {
		return nil
	}
	owner := metav1.OwnerReference{APIVersion: v1.GroupVersion.String(), Kind: "Stack", Name: p.Name, UID: p.stack.UID}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: p.stack.Namespace, Name: p.stack.Spec.WorkingTree.SecretName, OwnerReferences: []metav1.OwnerReference{owner},
		},
		Immutable: new(true),
		Data:      map[string][]byte{v1.WorkingTreeKey: p.files},
	}
	if err := p.client.Create(ctx, secret); err != nil {
		return fmt.Errorf("sending the files: %w", err)
	}
	return nil
}

// removalTimeout is how long the command tries to delete its preview, which a person who has pressed Ctrl-C has to wait for.
const removalTimeout = 5 * time.Second

// remove deletes the Stack. The operator then removes the objects of its run, and Kubernetes removes the Secret with the files.
func (p *PersonalPreview) remove(ctx context.Context, observer cluster.Observer) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
	defer cancel()
	err := p.client.Delete(ctx, cluster.UntypedStack(p.stack.Namespace, p.Name))
	if client.IgnoreNotFound(err) != nil {
		observer.Problem(view.Line(fmt.Sprintf("warning: the Stack %s cannot be deleted, so the operator will do that: %v", p.Name, err)))
	}
}
