package jobtemplate

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Logbook returns the ConfigMap of a run, before any pod has claimed it.
func Logbook(stack *v1.Stack, run *v1.CurrentUpdate) *corev1.ConfigMap {
	logbook := &corev1.ConfigMap{ObjectMeta: runMeta(stack, run), Data: map[string]string{protocol.KeyState: protocol.StateRunning}}
	if run.Purpose == v1.PurposePlanAndApply {
		logbook.Annotations[protocol.AnnotationPlansFirst] = "true"
	}
	return logbook
}

// OutputsSecret returns the empty Secret that the runner fills. RBAC cannot limit a create to
// one name, so the runner is never allowed to create.
func OutputsSecret(stack *v1.Stack) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: stackMeta(stack, stack.OutputsSecretName(), v1.ComponentOutputs)}
}

// RetainedSecret returns the empty Secret in which the runner keeps what a destroy needs.
func RetainedSecret(stack *v1.Stack) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: stackMeta(stack, stack.RetainedSecretName(), v1.ComponentRetained)}
}

// PartSecret returns an empty Secret for a part of a run's plan, or of its copy of the state.
func PartSecret(stack *v1.Stack, run, component string, part int32) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: stackMeta(stack, v1.PartSecretName(run, component, part), component)}
	secret.Labels[v1.LabelRun] = run
	return secret
}

// Role returns the rights with which a runner reports: to its own logbook, and to the named Secrets. The Role
// owns the run's ServiceAccount, RoleBinding and Secret, so deleting the Role removes them all.
func Role(stack *v1.Stack, run *v1.CurrentUpdate, readable, writable []string) *rbacv1.Role {
	role := &rbacv1.Role{ObjectMeta: liveMeta(stack, run)}
	Allow(role, "configmaps", []string{run.Name}, "get", "watch", "update")
	Allow(role, "secrets", readable, "get")
	Allow(role, "secrets", writable, "get", "update")
	return role
}

// Allow adds a rule for the named objects to a Role. Without names it adds nothing, because a rule without names would cover all objects.
func Allow(role *rbacv1.Role, resource string, names []string, verbs ...string) {
	if len(names) > 0 {
		role.Rules = append(role.Rules, rbacv1.PolicyRule{
			APIGroups: []string{""}, Resources: []string{resource}, ResourceNames: names, Verbs: verbs,
		})
	}
}

// Account returns the ServiceAccount whose token the runner uses to write its logbook and Secrets. The pod runs as a different account.
func Account(role *rbacv1.Role) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: ownedBy(role), AutomountServiceAccountToken: ptr.To(false)}
}

// Binding returns the RoleBinding between a run's Role and its Account.
func Binding(role *rbacv1.Role) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: ownedBy(role),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: role.Name, Namespace: role.Namespace}},
	}
}

// DisruptionBudget returns the budget that makes a drain wait for a run.
func DisruptionBudget(role *rbacv1.Role) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: ownedBy(role), Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: ptr.To(intstr.FromInt32(1)), // maxUnavailable needs an owner that can be scaled
		Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{v1.LabelRun: role.Name}},
	}}
}

// Delivery is what a run's pod is handed in its Secret.
type Delivery struct {
	Request   *protocol.Request
	Source    *protocol.Source
	Token, CA []byte
	// ShortLived says that the cluster has limited the token's lifetime, so that a long run will need a new token.
	ShortLived bool
}

// RunSecret returns the Secret that a run's pod mounts.
func RunSecret(stack *v1.Stack, role *rbacv1.Role, delivery Delivery) (*corev1.Secret, error) {
	request, err := protocol.Pack(delivery.Request)
	if err != nil {
		return nil, err
	}
	source, err := protocol.Pack(delivery.Source)
	if err != nil {
		return nil, err
	}
	if size := len(request) + len(source); size > protocol.MaxObjectBytes {
		return nil, fmt.Errorf("its configuration and Program take %d KiB compressed, and a Secret holds %d: "+
			"mount large values as volumes, or move the program to git", size>>10, protocol.MaxObjectBytes>>10)
	}
	// The kubelet does not watch an immutable Secret, which saves work. The Secret stays mutable only if its token may have to be replaced.
	secret := &corev1.Secret{ObjectMeta: ownedBy(role), Immutable: ptr.To(!delivery.ShortLived), Data: map[string][]byte{
		protocol.RequestKey: request, protocol.SourceKey: source, protocol.TokenKey: delivery.Token, protocol.CAKey: delivery.CA,
	}}
	if hasCredentials(stack.Spec.Backend) {
		secret.Data[protocol.BackendKey] = []byte(stack.Spec.Backend)
	}
	return secret, nil
}

func ownedBy(role *rbacv1.Role) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: role.Name, Namespace: role.Namespace, Labels: maps.Clone(role.Labels), Annotations: maps.Clone(role.Annotations),
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "Role", Name: role.Name, UID: role.UID},
		},
	}
}
