package jobtemplate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// The default images, for the restricted and the baseline profile.
const (
	DefaultImage         = DefaultBaselineImage + "-nonroot"
	DefaultBaselineImage = "pulumi/pulumi:3.277.0"
)

const (
	defaultGraceSeconds = 3600
	restrictedUser      = 1000

	requestVolume = "stackjob-request"
	sourceVolume  = "stackjob-source"
)

// podTemplate builds the pod, and applies the operator's patch and then the Stack's patch. It then restores the settings that no patch may
// change, such as the preStop hook that lets an update finish.
func podTemplate(stack *v1.Stack, run string, options Options) (*corev1.PodTemplateSpec, error) {
	workspace, defaults := stack.Spec.Workspace(), options.Defaults
	restricted := cmp.Or(workspace.SecurityProfile, defaults.SecurityProfile, v1.ProfileRestricted) == v1.ProfileRestricted
	pod := basePod(stack, run, options)
	pod.Spec.Containers = []corev1.Container{pulumiContainer(defaults, restricted)}
	cache := CacheOf(stack, options)
	if restricted {
		restrict(&pod.Spec, cache != nil)
	}
	if cache != nil {
		mountCache(pod, cache)
	}

	// The Stack's own fields win over the operator's patch, and the Stack's patch over all.
	if err := patchPod(pod, defaults.PodTemplate, defaultsPath, true); err != nil {
		return nil, err
	}
	applyWorkspace(&pod.Spec, stack, run)
	if err := patchPod(pod, workspace.PodTemplate, workspacePath, stack.Spec.HasSource()); err != nil {
		return nil, err
	}
	// The fetch container's image cannot be overridden. A template for the Pulumi Kubernetes Operator may set it to a mirror of that
	// operator's image, which would leave the pod without a runner.
	findContainer(pod.Spec.InitContainers, v1.FetchContainer).Image = options.RunnerImage
	mountIdentity(&pod.Spec, stack.Spec.OIDC)
	finish(&pod.Spec, stack, restricted)
	finishShare(&pod.Spec, stack, run)
	mergeClaims(&pod.Spec)
	return pod, nil
}

func basePod(stack *v1.Stack, run string, options Options) *corev1.PodTemplateSpec {
	secret := func(name string, keys ...string) corev1.Volume {
		source := &corev1.SecretVolumeSource{SecretName: run}
		for _, key := range keys {
			source.Items = append(source.Items, corev1.KeyToPath{Key: key, Path: key})
		}
		return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: source}}
	}
	return &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels: map[string]string{
				// NetworkPolicies written for the Pulumi Kubernetes Operator, Flux's among them, select by these.
				"auto.pulumi.com/component":      "workspace",
				"auto.pulumi.com/workspace-name": v1.LabelValue(stack.Name),
			},
			Annotations: map[string]string{
				"kubectl.kubernetes.io/default-container": v1.PulumiContainer,
				// These annotations ask a service mesh to run its proxy as a native sidecar, which is stopped only after the run. A drain
				// would stop an ordinary container at once.
				"sidecar.istio.io/nativeSidecar": "true",
				// Every version of Linkerd reads this older spelling of the annotation. A user can still override it with a newer spelling.
				"config.alpha.linkerd.io/proxy-enable-native-sidecar": "true",
			},
		},
		Spec: corev1.PodSpec{
			ServiceAccountName:            cmp.Or(options.Defaults.ServiceAccountName, "default"),
			TerminationGracePeriodSeconds: ptr.To[int64](defaultGraceSeconds),
			SecurityContext: &corev1.PodSecurityContext{
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			InitContainers: []corev1.Container{{
				Name: v1.FetchContainer, Image: options.RunnerImage, ImagePullPolicy: options.RunnerPullPolicy,
				Command:      []string{"/stackjob", "fetch"},
				Env:          whereabouts(),
				VolumeMounts: mounts(sourceVolume),
			}},
			Volumes: []corev1.Volume{
				// The volume has no size limit, because the kubelet evicts a pod that exceeds the limit with only one second of grace.
				{Name: v1.ShareVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
				secret(requestVolume, protocol.RequestKey, protocol.TokenKey, protocol.CAKey),
				secret(sourceVolume, protocol.RequestKey, protocol.TokenKey, protocol.CAKey, protocol.SourceKey),
			},
		},
	}
}

func pulumiContainer(defaults v1.WorkspaceSpec, restricted bool) corev1.Container {
	image := DefaultBaselineImage
	if restricted {
		image = DefaultImage
	}
	container := corev1.Container{
		Name: v1.PulumiContainer, Image: cmp.Or(defaults.Image, image), ImagePullPolicy: defaults.ImagePullPolicy,
		Env:          mergeEnv(whereabouts(), defaults.Env),
		EnvFrom:      slices.Clone(defaults.EnvFrom),
		VolumeMounts: mounts(requestVolume),
	}
	if defaults.Resources != nil {
		container.Resources = *defaults.Resources.DeepCopy()
	}
	return container
}

// applyWorkspace applies the Stack's fields, and those of its template other than the pod patch.
func applyWorkspace(pod *corev1.PodSpec, stack *v1.Stack, run string) {
	workspace, container := stack.Spec.Workspace(), findContainer(pod.Containers, v1.PulumiContainer)
	pod.ServiceAccountName = cmp.Or(workspace.ServiceAccountName, stack.Spec.ServiceAccountName, pod.ServiceAccountName)
	container.Image = cmp.Or(workspace.Image, container.Image)
	container.ImagePullPolicy = cmp.Or(workspace.ImagePullPolicy, container.ImagePullPolicy)
	// A variable of the workspace template wins over a variable of the same name from the Stack's other fields. The template's variables
	// come first, so that the others can refer to them.
	own := slices.DeleteFunc(stackEnv(stack, run), func(variable corev1.EnvVar) bool {
		return slices.ContainsFunc(workspace.Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name })
	})
	container.Env = mergeEnv(container.Env, workspace.Env, own)
	container.EnvFrom = slices.Concat(container.EnvFrom, workspace.EnvFrom, stackEnvFrom(stack))
	if workspace.Resources != nil {
		container.Resources = *workspace.Resources.DeepCopy()
	}
}

// finish sets the fields that no patch may change, such as the runner's command and its preStop hook. It also turns extra containers into
// native sidecars, and fills in the defaults for the grace period, the resources and each container's security context.
func finish(pod *corev1.PodSpec, stack *v1.Stack, restricted bool) {
	pod.RestartPolicy, pod.ActiveDeadlineSeconds = corev1.RestartPolicyNever, nil
	defaultGrace := ptr.To[int64](defaultGraceSeconds)
	pod.TerminationGracePeriodSeconds = cmp.Or(stack.Spec.TerminationGracePeriodSeconds, pod.TerminationGracePeriodSeconds, defaultGrace)

	main := *findContainer(pod.Containers, v1.PulumiContainer)
	main.Command, main.Args = []string{protocol.Binary, "run"}, nil
	// The runner changes to the project's directory itself. The container runtime would create a missing one, and so hide a failed fetch.
	main.WorkingDir = ""
	main.TerminationMessagePath, main.TerminationMessagePolicy = "", ""
	// There is nothing to probe, and a failed probe would kill the operation.
	main.LivenessProbe = nil
	main.ReadinessProbe = nil
	main.StartupProbe = nil
	main.Lifecycle = cmp.Or(main.Lifecycle, &corev1.Lifecycle{})
	main.Lifecycle.PreStop = &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{protocol.Binary, "pre-stop"}}}
	completeResources(&main.Resources, corev1.ResourceRequirements{Requests: usualRequests})
	// The fetch container gets the same resources as the pulumi container, and so passes the same quotas and limit ranges.
	// The two run one after the other, so the pod needs no more room for that.
	completeResources(&pod.InitContainers[0].Resources, main.Resources)

	// Extra containers become native sidecars, because a second ordinary container would keep the Job from ever completing.
	for _, extra := range pod.Containers {
		if extra.Name != v1.PulumiContainer {
			extra.RestartPolicy = ptr.To(corev1.ContainerRestartPolicyAlways)
			pod.InitContainers = append(pod.InitContainers, extra)
		}
	}
	pod.Containers = []corev1.Container{main}

	// If a patch allows the pod to run as root, the user's containers may need root's capabilities, so they are not restricted.
	restricted = restricted && pod.SecurityContext != nil && ptr.Deref(pod.SecurityContext.RunAsNonRoot, false)
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			container := &containers[i]
			container.Env = mergeEnv([]corev1.EnvVar{{Name: "PULUMI_ENV", Value: protocol.EnvFile}}, container.Env)
			// The Pulumi Kubernetes Operator's fetch container mounts the shared volume, so manifests for it do not add that mount.
			if container.Name == ownFetchContainer && !slices.ContainsFunc(container.VolumeMounts, isShare) {
				container.VolumeMounts = append(container.VolumeMounts, shareMount)
			}
			if restricted && container.SecurityContext == nil {
				container.SecurityContext = restrictedContainer()
			}
		}
	}
}

func restrict(pod *corev1.PodSpec, hasCache bool) {
	context := pod.SecurityContext
	context.RunAsNonRoot = ptr.To(true)
	context.RunAsUser, context.RunAsGroup = ptr.To[int64](restrictedUser), ptr.To[int64](restrictedUser)
	if hasCache {
		context.FSGroup, context.FSGroupChangePolicy = ptr.To[int64](restrictedUser), ptr.To(corev1.FSGroupChangeOnRootMismatch)
	}
	pod.InitContainers[0].SecurityContext, pod.Containers[0].SecurityContext = restrictedContainer(), restrictedContainer()
}

func restrictedContainer() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: ptr.To(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"NET_BIND_SERVICE"}},
	}
}

func mounts(request string) []corev1.VolumeMount {
	return []corev1.VolumeMount{shareMount, {Name: request, MountPath: protocol.RequestDir, ReadOnly: true}}
}

func findContainer(containers []corev1.Container, name string) *corev1.Container {
	if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &containers[i]
	}
	return nil
}
