package jobtemplate

import (
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// whereabouts returns the variables that tell a container its pod, node, namespace and ServiceAccount.
func whereabouts() []corev1.EnvVar {
	from := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	return []corev1.EnvVar{
		from(protocol.EnvPod, "metadata.name"), from(protocol.EnvNode, "spec.nodeName"),
		from("POD_NAMESPACE", "metadata.namespace"), from("POD_SA_NAME", "spec.serviceAccountName"),
	}
}

// stackEnv is the environment that the Stack's own fields ask for.
func stackEnv(stack *v1.Stack, run string) []corev1.EnvVar {
	var env []corev1.EnvVar
	if backend := stack.Spec.Backend; hasCredentials(backend) {
		env = append(env, fromSecret("PULUMI_BACKEND_URL", run, protocol.BackendKey))
	} else if backend != "" {
		env = append(env, corev1.EnvVar{Name: "PULUMI_BACKEND_URL", Value: backend})
	}
	if secret := stack.Spec.AccessTokenSecret; secret != "" {
		env = append(env, fromSecret("PULUMI_ACCESS_TOKEN", secret, "accessToken"))
	}
	for _, name := range slices.Sorted(maps.Keys(stack.Spec.EnvRefs)) {
		switch ref := stack.Spec.EnvRefs[name]; {
		case ref.Type == v1.RefSecret && ref.Secret != nil:
			env = append(env, fromSecret(name, ref.Secret.Name, ref.Secret.Key))
		case ref.Literal != nil:
			env = append(env, corev1.EnvVar{Name: name, Value: ref.Literal.Value})
		}
	}
	return env
}

func stackEnvFrom(stack *v1.Stack) []corev1.EnvFromSource {
	var sources []corev1.EnvFromSource
	for _, name := range stack.Spec.Envs {
		sources = append(sources, corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: named(name)}})
	}
	for _, name := range stack.Spec.EnvSecrets {
		sources = append(sources, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: named(name)}})
	}
	return sources
}

// hasCredentials reports whether a URL contains credentials, and so must not appear in a Job. A reference such as $(PASSWORD) does not
// count: it is not a secret, and Kubernetes would not expand it in a value that comes from a Secret.
func hasCredentials(url string) bool {
	_, credentials := protocol.SplitURL(url)
	return slices.ContainsFunc(credentials, func(text string) bool { return !variableReference.MatchString(text) })
}

var variableReference = regexp.MustCompile(`^\$\([-.\w]+\)$`)

func fromSecret(name, secret, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: named(secret), Key: key},
	}}
}

func named(name string) corev1.LocalObjectReference { return corev1.LocalObjectReference{Name: name} }

// mergeEnv joins lists of variables. Of two variables with the same name, it keeps the later one at the later position, so that its value
// can still refer to the variables before it.
func mergeEnv(lists ...[]corev1.EnvVar) []corev1.EnvVar {
	var env []corev1.EnvVar
	for _, variable := range slices.Concat(lists...) {
		env = append(slices.DeleteFunc(env, func(v corev1.EnvVar) bool { return v.Name == variable.Name }), variable)
	}
	return env
}
