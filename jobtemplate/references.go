package jobtemplate

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/refs"
)

// anyRun is used as the run's name when a pod is built only to be inspected. No real Secret can have that name.
const anyRun = "<run>"

// references lists the objects that the pod uses, and the Secrets and ConfigMaps that the operator reads for the configuration.
func references(stack *v1.Stack, pod *corev1.PodSpec) []refs.Ref {
	return append(configRefs(stack), collect(stack, pod).refs...)
}

// collect finds every place in which the pod names another object.
func collect(stack *v1.Stack, pod *corev1.PodSpec) collector {
	c := collector{stack: stack}
	c.add("spec.serviceAccountName", refs.ServiceAccount, &pod.ServiceAccountName, "", true)
	for i := range pod.ImagePullSecrets {
		c.add(podField("imagePullSecrets"), refs.Secret, &pod.ImagePullSecrets[i].Name, "", true)
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		c.addEnv(container)
	}
	for _, volume := range pod.Volumes {
		c.addVolume(volume)
	}
	return c
}

func configRefs(stack *v1.Stack) []refs.Ref {
	var all []refs.Ref
	for _, key := range slices.Sorted(maps.Keys(stack.Spec.ConfigRef)) {
		all = append(all, configMapRef(key, stack.Spec.ConfigRef[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(stack.Spec.OutputsRef)) {
		all = append(all, outputRef(key, stack.Spec.OutputsRef[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(stack.Spec.SecretsRef)) {
		if ref := stack.Spec.SecretsRef[key]; ref.Type == v1.RefSecret {
			all = append(all, secretConfigRef(key, ref.Secret))
		}
	}
	for _, prerequisite := range stack.Spec.Prerequisites {
		if prerequisite.RerunOnChange { // its outputs count as configuration, although the run is not given them
			outputs := outputRef("", v1.OutputRef{Stack: prerequisite.Name})
			outputs.Field, outputs.Optional = "spec.prerequisites", true
			all = append(all, outputs)
		}
	}
	return all
}

func configMapRef(key string, ref v1.ConfigMapRef) refs.Ref {
	return refs.Ref{Need: v1.Need{Kind: refs.ConfigMap, Name: ref.Name}, Key: ref.Key,
		Field: specKey("configRef", key), Use: refs.Config, Dispensable: true}
}

func outputRef(key string, ref v1.OutputRef) refs.Ref {
	other := v1.Stack{ObjectMeta: metav1.ObjectMeta{Name: ref.Stack}}
	return refs.Ref{Need: v1.Need{Kind: refs.Secret, Name: other.OutputsSecretName()}, Key: ref.Key,
		Field: specKey("outputsRef", key), Use: refs.Config, Dispensable: true, Output: true}
}

func secretConfigRef(key string, ref *v1.SecretSelector) refs.Ref {
	return refs.Ref{Need: v1.Need{Kind: refs.Secret, Name: ref.Name}, Key: ref.Key,
		Field: specKey("secretsRef", key), Use: refs.Config, Dispensable: true}
}

func specKey(name, key string) string { return field.NewPath("spec", name).Key(key).String() }

func podField(name string) string { return workspacePath.Child("podTemplate", "spec", name).String() }

type collector struct {
	stack *v1.Stack
	refs  []refs.Ref
	// names points into the pod, so that a name can be changed there.
	names []nameField
}

type nameField struct {
	kind string
	name *string
}

// add notes a reference. What the pod takes from a ConfigMap counts as configuration, and what
// it takes from a Secret as credentials.
func (c *collector) add(where, kind string, name *string, key string, optional bool) {
	ref := refs.Ref{Need: v1.Need{Kind: kind, Name: *name}, Key: key, Field: where, Use: refs.Credential, Optional: optional}
	if kind == refs.ConfigMap {
		ref.Use = refs.Config
	}
	if *name != anyRun {
		c.refs = append(c.refs, ref)
		c.names = append(c.names, nameField{kind: kind, name: name})
	}
}

func (c *collector) addEnv(container corev1.Container) {
	spec, main := &c.stack.Spec, container.Name == v1.PulumiContainer
	template := workspacePath.String() + " (container " + container.Name + ")"
	for _, variable := range container.Env {
		where := template + ": " + variable.Name
		if _, listed := spec.EnvRefs[variable.Name]; main && listed {
			where = specKey("envRefs", variable.Name)
		} else if main && variable.Name == "PULUMI_ACCESS_TOKEN" && spec.AccessTokenSecret != "" {
			where = "spec.accessTokenSecret"
		}
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			c.add(where, refs.Secret, &from.SecretKeyRef.Name, from.SecretKeyRef.Key, ptr.Deref(from.SecretKeyRef.Optional, false))
		case from.ConfigMapKeyRef != nil:
			ref := from.ConfigMapKeyRef
			c.add(where, refs.ConfigMap, &ref.Name, ref.Key, ptr.Deref(ref.Optional, false))
		}
	}
	where := func(list []string, name, listField string) string {
		if main && slices.Contains(list, name) {
			return listField
		}
		return template + ": envFrom"
	}
	for _, from := range container.EnvFrom {
		if ref := from.SecretRef; ref != nil {
			c.add(where(spec.EnvSecrets, ref.Name, "spec.envSecrets"), refs.Secret, &ref.Name, "", ptr.Deref(ref.Optional, false))
		}
		if ref := from.ConfigMapRef; ref != nil {
			c.add(where(spec.Envs, ref.Name, "spec.envs"), refs.ConfigMap, &ref.Name, "", ptr.Deref(ref.Optional, false))
		}
	}
}

func (c *collector) addVolume(volume corev1.Volume) {
	where := podField("volumes") + "[" + volume.Name + "]"
	switch {
	case volume.Secret != nil:
		c.add(where, refs.Secret, &volume.Secret.SecretName, "", ptr.Deref(volume.Secret.Optional, false))
	case volume.ConfigMap != nil:
		c.add(where, refs.ConfigMap, &volume.ConfigMap.Name, "", ptr.Deref(volume.ConfigMap.Optional, false))
	case volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == c.stack.CacheName():
		// A run does without the claim of a managed cache if it has to, so the guard need not protect it.
	case volume.PersistentVolumeClaim != nil:
		c.add(where, refs.PersistentVolumeClaim, &volume.PersistentVolumeClaim.ClaimName, "", true)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				c.add(where, refs.Secret, &source.Secret.Name, "", ptr.Deref(source.Secret.Optional, false))
			}
			if source.ConfigMap != nil {
				c.add(where, refs.ConfigMap, &source.ConfigMap.Name, "", ptr.Deref(source.ConfigMap.Optional, false))
			}
		}
	}
}

// secretSurface says which variables and paths of the pulumi container hold values from Secrets.
func secretSurface(pod *corev1.PodSpec, objects refs.Objects) (env, paths []string) {
	main := findContainer(pod.Containers, v1.PulumiContainer)
	for _, variable := range main.Env {
		// PULUMI_BACKEND_URL is skipped when it comes from the run's Secret. Only the credentials in that URL are
		// secret, and the runner finds them itself.
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil && from.SecretKeyRef.Name != anyRun {
			env = append(env, variable.Name)
		}
	}
	for _, from := range main.EnvFrom {
		if from.SecretRef != nil {
			for _, key := range slices.Sorted(maps.Keys(objects[v1.Need{Kind: refs.Secret, Name: from.SecretRef.Name}].Data)) {
				env = append(env, from.Prefix+key)
			}
		}
	}
	for _, mount := range main.VolumeMounts {
		if slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && holdsSecret(v) }) {
			paths = append(paths, mount.MountPath)
		}
	}
	return env, paths
}

func holdsSecret(volume corev1.Volume) bool {
	if volume.Projected != nil {
		return slices.ContainsFunc(volume.Projected.Sources, func(s corev1.VolumeProjection) bool { return s.Secret != nil })
	}
	return volume.Secret != nil && volume.Secret.SecretName != anyRun
}
