package jobtemplate

import (
	"cmp"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	cacheVolume = "stackjob-cache"
	// defaultClaimBytes is the size of the claim that the operator makes for a cache without a sizeLimit.
	defaultClaimBytes = 10 << 30
)

// Cache is how a Stack's runs use a cache.
type Cache struct {
	ClaimName string
	// Managed says that the operator makes the claim, and removes it with its Stack.
	Managed bool
	// ReadOnly is set for a preview, which uses the cache of the Stack that it was made from.
	ReadOnly   bool
	LimitBytes int64
}

// CacheOf returns the cache of a Stack's runs, or nil if they have none.
func CacheOf(stack *v1.Stack, options Options) *Cache {
	asked := stack.Spec.Cache
	// A Program is YAML, which has no packages.
	if asked == nil && options.CacheByDefault && stack.Spec.ProgramRef == nil && !stack.Spec.SkipInstall {
		asked = &v1.Cache{}
	}
	if asked == nil {
		return nil
	}
	owner := stack
	if stack.PreviewOf() != "" {
		parent := metav1.GetControllerOf(stack)
		owner = &v1.Stack{ObjectMeta: metav1.ObjectMeta{Name: parent.Name, UID: parent.UID}}
	}
	return &Cache{
		ClaimName: cmp.Or(asked.ClaimName, owner.CacheName()), Managed: asked.ClaimName == "",
		ReadOnly: owner != stack, LimitBytes: asked.LimitBytes(),
	}
}

// withoutCache returns a Stack and options whose runs have no cache.
func withoutCache(stack *v1.Stack, options Options) (*v1.Stack, Options) {
	stack = stack.DeepCopy()
	stack.Spec.Cache, options.CacheByDefault = nil, false
	return stack, options
}

// CacheOwner returns the empty Secret that owns the claim of a managed cache. The operator removes the claim by deleting this Secret, and
// so needs no right to delete claims, which may hold a state.
func CacheOwner(stack *v1.Stack) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: stackMeta(stack, stack.CacheName(), v1.ComponentCache)}
}

// CacheClaim returns the claim of a managed cache, in the cluster's default storage class. owner is the CacheOwner once it exists.
func CacheClaim(stack *v1.Stack, cache *Cache, owner *corev1.Secret) *corev1.PersistentVolumeClaim {
	size := int64(defaultClaimBytes)
	if cache.LimitBytes > 0 {
		// The cache is shrunk only at the end of a run, so the volume needs room above the limit.
		const gibibyte = 1 << 30
		size = (cache.LimitBytes/4*5/gibibyte + 1) * gibibyte
	}
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: stackMeta(stack, stack.CacheName(), v1.ComponentCache),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(size, resource.BinarySI)},
			},
		},
	}
	claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: owner.Name, UID: owner.UID}}
	return claim
}

// mountCache gives the pulumi container the cache. A preview gets only the cache's own directories, since the volume may also have
// something that a branch must not read, such as the states of other Stacks.
func mountCache(pod *corev1.PodTemplateSpec, cache *Cache) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: cacheVolume, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: cache.ClaimName},
	}})
	mounts := []corev1.VolumeMount{{Name: cacheVolume, MountPath: protocol.CacheDir}}
	if cache.ReadOnly {
		mounts = nil
		for _, dir := range protocol.PreviewCacheDirs {
			mountPath := path.Join(protocol.CacheDir, dir)
			mounts = append(mounts, corev1.VolumeMount{Name: cacheVolume, MountPath: mountPath, SubPath: dir, ReadOnly: true})
		}
	}
	main := &pod.Spec.Containers[0]
	main.VolumeMounts = append(main.VolumeMounts, mounts...)
	preferSameNode(pod, v1.LabelValue(cache.ClaimName))
}

// preferSameNode keeps the pods that use one claim together. If the claim can be attached to only one node at a time, an update on
// another node has to wait for each preview to end.
func preferSameNode(pod *corev1.PodTemplateSpec, claim string) {
	pod.Labels[v1.LabelCache] = claim
	pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{
			Weight: 100,
			PodAffinityTerm: corev1.PodAffinityTerm{
				TopologyKey:   corev1.LabelHostname,
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{v1.LabelCache: claim}},
			},
		}},
	}}
}
