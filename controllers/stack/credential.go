package stack

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/jobtemplate"
)

const (
	// tokenLife is the lifetime to request for a run's token, and is meant to outlast any run. The token stops working sooner, when
	// the run's ServiceAccount is deleted.
	tokenLife = 30 * 24 * time.Hour
	// shortestTokenLife is the lowest limit that an API server can put on a token's lifetime. EKS, for example, limits it to 24 hours.
	shortestTokenLife = time.Hour
)

// createCredential creates a run's Role and the objects that the Role owns, and returns a token with the Role's rights.
func (r *Reconciler) createCredential(ctx context.Context, stack *v1.Stack, role *rbacv1.Role) ([]byte, error) {
	if err := r.create(ctx, stack, role); err != nil {
		return nil, err
	}
	account := jobtemplate.Account(role)
	// The account is created before the binding. If someone else's account has the same name, creating ours fails, and so their
	// account is never bound to the Role.
	objects := []client.Object{account, jobtemplate.Binding(role)}
	if stack.Spec.OnEviction == v1.EvictionBlock {
		objects = append(objects, jobtemplate.DisruptionBudget(role))
	}
	for _, object := range objects {
		if err := r.create(ctx, stack, object); err != nil {
			return nil, err
		}
	}
	return r.issueToken(ctx, account)
}

func (r *Reconciler) issueToken(ctx context.Context, account *corev1.ServiceAccount) ([]byte, error) {
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(int64(tokenLife.Seconds()))}}
	if err := r.api.SubResource("token").Create(ctx, account, token); err != nil {
		return nil, fmt.Errorf("its token was refused: %w", err)
	}
	return []byte(token.Status.Token), nil
}

// lifeOf says when a token was issued, and for how long.
func lifeOf(token []byte) (issued time.Time, life time.Duration) {
	var claims jwt.RegisteredClaims
	_, _, err := jwt.NewParser().ParseUnverified(string(token), &claims)
	if err != nil || claims.IssuedAt == nil || claims.ExpiresAt == nil {
		return time.Time{}, tokenLife
	}
	return claims.IssuedAt.Time, claims.ExpiresAt.Sub(claims.IssuedAt.Time)
}

// renewToken is for a cluster that limits the life of tokens. Halfway through that life, it puts a new token
// into the run's Secret. The kubelet then updates the file in the pod.
func (r *Reconciler) renewToken(ctx context.Context, seen *observation) error {
	reached := func(at time.Time) bool {
		wait := at.Sub(r.clock.Now())
		if wait > 0 {
			r.passes.wakeAfter(seen.key(), wait)
		}
		return wait <= 0
	}
	run, secret := seen.Stack.Status.CurrentUpdate, &corev1.Secret{}
	if run == nil || seen.Run.Job == nil || !reached(run.StartTime.Add(shortestTokenLife/2)) {
		return nil
	}
	found, err := kube.Find(ctx, r.api, seen.named(run.Name), secret)
	if !found || !madeFor(seen.Stack, secret) || ptr.Deref(secret.Immutable, false) {
		return err
	}
	issued, life := lifeOf(secret.Data[protocol.TokenKey])
	if issued.IsZero() || !reached(issued.Add(life/2)) {
		return nil
	}
	token, err := r.issueToken(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: run.Name}})
	if apierrors.IsNotFound(err) { // the run's ServiceAccount has been deleted
		return nil
	} else if err != nil {
		return fmt.Errorf("renewing the credential of run %s: %w", run.Name, err)
	}
	secret.Data[protocol.TokenKey] = token
	r.passes.wakeAfter(seen.key(), life/2)
	return r.api.Update(ctx, secret)
}

// extendRole adds to a run's Role the objects whose names were not known when the Role was made. One is the run's pod, which the runner
// reads to learn when its grace period ends. The others are further Secrets for a large plan or copy of the state.
func (r *Reconciler) extendRole(ctx context.Context, seen *observation) error {
	run, role := seen.Stack.Status.CurrentUpdate, &rbacv1.Role{}
	if run == nil || len(seen.Run.Pods) == 0 {
		return nil
	}
	if found, err := kube.Find(ctx, r.cache, seen.named(run.Name), role); !found || !madeFor(seen.Stack, role) {
		return err
	}
	granted := func(name string) bool {
		return slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.ResourceNames, name) })
	}
	var pods, secrets []string
	for _, pod := range seen.Run.Pods {
		if !granted(pod.Name) {
			pods = append(pods, pod.Name)
		}
	}
	component := protocol.KindOf(run).Stores(run.Type)
	for part := range seen.Run.Logbook.PlanParts {
		if secret := jobtemplate.PartSecret(seen.Stack, run.Name, component, part); component != "" && !granted(secret.Name) {
			if err := r.create(ctx, seen.Stack, secret); err != nil {
				return fmt.Errorf("creating %s for the %s of run %s: %w", secret.Name, component, run.Name, err)
			}
			secrets = append(secrets, secret.Name)
		}
	}
	if len(pods)+len(secrets) == 0 {
		return nil
	}
	jobtemplate.Allow(role, "pods", pods, "get")
	jobtemplate.Allow(role, "secrets", secrets, "get", "update")
	return r.api.Update(ctx, role)
}
