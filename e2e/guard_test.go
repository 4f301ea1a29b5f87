package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
)

// everyReference is a patch that makes a Stack name an object in each way that the guard knows.
// The names end with @, as generated ones end with a hash.
const everyReference = `
spec:
  serviceAccountName: account-@
  cache: {claimName: cache-@}
  envSecrets: [envs-@]
  envs: [envs-@]
  accessTokenSecret: token-@
  envRefs: {KEY: {type: Secret, secret: {name: env-ref-@, key: accessToken}}}
  secretsRef: {key: {type: Secret, secret: {name: config-@, key: accessToken}}}
  configRef: {other: {name: config-@, key: accessToken}}
  workspaceTemplate:
    spec:
      env:
        - {name: A, valueFrom: {secretKeyRef: {name: workspace-env-@, key: accessToken}}}
        - {name: B, valueFrom: {configMapKeyRef: {name: workspace-env-@, key: accessToken}}}
      envFrom: [{secretRef: {name: workspace-from-@}}, {configMapRef: {name: workspace-from-@}}]
      podTemplate:
        spec:
          imagePullSecrets: [{name: registry-@}]
          containers:
            - {name: sidecar, image: none, env: null, envFrom: [{secretRef: {name: sidecar-@}}, {configMapRef: {name: sidecar-@}}]}
          initContainers:
            - {name: setup, image: none, envFrom: [{secretRef: {name: init-@}}, {configMapRef: {name: init-@}}]}
          volumes:
            - {name: a, secret: {secretName: volume-@}}
            - {name: b, configMap: {name: volume-@}}
            - {name: c, projected: {sources: [{secret: {name: projected-@}}, {configMap: {name: projected-@}}]}}
            - {name: d, persistentVolumeClaim: {claimName: volume-@}}
`

// references are the objects that everyReference names, as "kind/name".
type references struct {
	suffix string
	// generated are the Secrets and ConfigMaps, and lasting the rest.
	generated, lasting []string
}

func (r references) all() []string { return slices.Concat(r.generated, r.lasting) }

func (w *world) createReferences(suffix string) references {
	GinkgoHelper()
	made := references{suffix: suffix}
	add := func(list *[]string, object client.Object) {
		object.SetName(object.GetName() + "-" + suffix)
		w.create(object)
		*list = append(*list, strings.ToLower(value(w.Client.GroupVersionKindFor(object)).Kind)+"/"+object.GetName())
	}
	both := []string{"envs", "config", "workspace-env", "workspace-from", "sidecar", "init", "volume", "projected"}
	for _, name := range both {
		add(&made.generated, &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{"accessToken": "text"}})
	}
	for _, name := range append(both, "token", "env-ref", "registry") {
		add(&made.generated, fixture.Secret(name, "accessToken", "text"))
	}
	for _, name := range []string{"cache", "volume"} {
		add(&made.lasting, &corev1.PersistentVolumeClaim{ObjectMeta: named(name), Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: new("none"),
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}},
		}})
	}
	account := "account-" + suffix
	add(&made.lasting, &corev1.ServiceAccount{ObjectMeta: named("account")})
	add(&made.lasting, viewerBinding("full", rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: account, Namespace: w.Name}))
	add(&made.lasting, viewerBinding("short", rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: account}))
	add(&made.lasting, viewerBinding("user", rbacv1.Subject{Kind: rbacv1.UserKind, Name: "system:serviceaccount:" + w.Name + ":" + account}))
	return made
}

// patchStack applies a merge patch that is given as YAML.
func (w *world) patchStack(name, patch string) {
	GinkgoHelper()
	w.kubectl("patch", "stack", name, "--type=merge", "-p", string(value(yaml.YAMLToJSON([]byte(patch)))))
}

func (w *world) referTo(stack string, objects references) {
	GinkgoHelper()
	w.patchStack(stack, strings.ReplaceAll(everyReference, "@", objects.suffix))
}

// deployUnstartable creates a Stack whose run never gets a pod. That is enough to engage the guard.
func (w *world) deployUnstartable(name string, changes ...func(*v1.Stack)) {
	GinkgoHelper()
	w.deploy(name, fixture.Items("one", "a"), append(changes, withPod(func(pod *corev1.PodSpec) { pod.PriorityClassName = "missing" }))...)
	w.stalled(name, v1.ReasonPodCannotStart)
}

// guarded returns the objects that a deletion would not remove: the guard refuses it, as a dry run shows, or the operator holds them.
func (w *world) guarded(objects ...string) (refused []string) {
	GinkgoHelper()
	for _, object := range objects {
		kind, name, _ := strings.Cut(object, "/")
		if complaint := w.guardComplaint(kind, name); complaint != "" {
			Expect(complaint).To(ContainSubstring("stackjob-guard"))
			refused = append(refused, object)
		} else if held := w.objectOf(kind, name); w.Client.Get(w.ctx, client.ObjectKeyFromObject(held), held) == nil &&
			slices.Contains(held.GetFinalizers(), v1.NeededFinalizer) {
			refused = append(refused, object)
		}
	}
	return refused
}

// guardComplaint is what the API server says to a dry run of a deletion. It is empty if that may go ahead.
func (w *world) guardComplaint(kind, name string) string {
	if err := w.Client.Delete(w.ctx, w.objectOf(kind, name), client.DryRunAll); err != nil {
		return err.Error()
	}
	return ""
}

func (w *world) objectOf(kind, name string) client.Object {
	meta := named(name)
	return map[string]client.Object{
		"namespace": &corev1.Namespace{ObjectMeta: meta}, "secret": &corev1.Secret{ObjectMeta: meta},
		"configmap": &corev1.ConfigMap{ObjectMeta: meta}, "serviceaccount": &corev1.ServiceAccount{ObjectMeta: meta},
		"rolebinding": &rbacv1.RoleBinding{ObjectMeta: meta}, "persistentvolumeclaim": &corev1.PersistentVolumeClaim{ObjectMeta: meta},
	}[kind]
}

// expectGuard waits until the API server, whose view of Stacks is cached, keeps just these and lets the others go.
func (w *world) expectGuard(refused []string, allowed ...string) {
	GinkgoHelper()
	Eventually(w.ctx, func() []string { return w.guarded(slices.Concat(refused, allowed)...) }).Should(ConsistOf(refused))
}

// guardBasics is what every Stack of the fixture needs.
func (w *world) guardBasics() []string {
	return []string{"namespace/" + w.Name, "secret/passphrase", "persistentvolumeclaim/state", "serviceaccount/default"}
}

var _ = Describe("the deletion guard", func() {
	It("refuses what a destroy needs and nothing else, and names the way out", specTimeout, func(ctx context.Context) {
		w, bystander := newWorld(ctx), newWorld(ctx)
		used, unused := w.createReferences("1"), w.createReferences("unused")
		w.create(viewerBinding("foreign", rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: "account-1", Namespace: bystander.Name}),
			viewerBinding("namesake", rbacv1.Subject{Kind: rbacv1.UserKind, Name: "account-1"}), &corev1.ConfigMap{ObjectMeta: named("token-1")},
			&rbacv1.RoleBinding{ObjectMeta: named("empty"), RoleRef: viewerBinding("", rbacv1.Subject{}).RoleRef})
		w.deployUnstartable("app")
		w.referTo("app", used)
		w.stalled("app", v1.ReasonPodCannotStart)

		w.expectGuard(append(used.all(), "namespace/"+w.Name), append(unused.all(), "rolebinding/foreign", "rolebinding/namesake",
			"rolebinding/empty", "configmap/token-1", "serviceaccount/default", "persistentvolumeclaim/state")...)
		bystander.expectGuard(nil, bystander.guardBasics()...)
		Expect(w.Kubectl(ctx, "delete", "--dry-run=server", "pvc", "cache-1")).Error().To(MatchError(ContainSubstring(
			"the Stack app needs this PersistentVolumeClaim to destroy its resources. To replace it, first change the Stack to use another. " +
				"To delete this anyway, annotate it with stackjob.io/release=true")))

		By("letting the operator add only Argo CD's option to a namespace or a claim")
		for _, object := range []string{"namespace/" + w.Name, "pvc/cache-1"} {
			asOperator := func(verb, change string) (string, error) {
				return w.Kubectl(ctx, verb, object, change, "--dry-run=server", "--as=system:serviceaccount:stackjob-system:stackjob")
			}
			Expect(asOperator("annotate", "argocd.argoproj.io/sync-options=PruneLast=true")).To(ContainSubstring("annotated"))
			Expect(asOperator("annotate", "team=other")).Error().To(MatchError(ContainSubstring("stackjob-annotate")))
			Expect(asOperator("label", "team=other")).Error().To(MatchError(ContainSubstring("stackjob-annotate")))
		}

		By("leaving edits and replacements alone")
		w.kubectl("patch", "secret", "token-1", "-p", `{"stringData":{"accessToken":"edited"}}`)
		must(w.Client.Update(ctx, fixture.Secret("token-1", "accessToken", "replaced")))

		By("passing over the operator's own objects")
		for _, component := range []string{v1.ComponentRun, v1.ComponentPlan, v1.ComponentRetained} {
			w.kubectl("label", "--overwrite", "secret/token-1", v1.LabelComponent+"="+component)
			w.expectGuard(nil, "secret/token-1")
		}
		w.kubectl("label", "secret/token-1", v1.LabelComponent+"-")

		By("letting go of what is released")
		released := append(used.all(), "namespace/"+w.Name)
		w.kubectl(slices.Concat([]string{"annotate"}, released, []string{v1.AnnotationRelease + "=true"})...)
		w.kubectl("annotate", "secret/passphrase", v1.AnnotationRelease+"=false")
		w.expectGuard([]string{"secret/passphrase"}, released...)
	})

	It("holds only for a Stack that has something to destroy, and will", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("idle", fixture.Items("one", "a"), func(s *v1.Stack) { s.Spec.Suspend = true })
		w.waiting("idle", v1.ReasonSuspended)
		w.expectGuard(nil, w.guardBasics()...)

		w.deployUnstartable("app")
		for _, patch := range [][2]string{
			{"spec: {destroyOnFinalize: false}", "spec: {destroyOnFinalize: true}"},
			{"spec: {preview: true}", "spec: {preview: false}"},
			{"metadata: {annotations: {stackjob.io/abandon: 'true'}}", "metadata: {annotations: {stackjob.io/abandon: 'false'}}"},
		} {
			w.expectGuard(w.guardBasics())
			w.patchStack("app", patch[0])
			w.stalled("app", v1.ReasonPodCannotStart)
			w.expectGuard(nil, w.guardBasics()...)
			w.patchStack("app", patch[1])
		}
		w.expectGuard(w.guardBasics())
	})

	It("keeps a Stack's outputs for the destroy of another that reads them", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		keepResources := func(s *v1.Stack) { s.Spec.DestroyOnFinalize = false }
		w.deploy("base", "outputs: {REGION: north}", keepResources)
		w.ready("base")
		w.deployUnstartable("reader", func(s *v1.Stack) { s.Spec.EnvSecrets = []string{"base-outputs"} })
		w.expectGuard([]string{"secret/base-outputs"})

		w.deleteStack("base")
		w.gone("base")
		Expect(get[corev1.Secret](w, "base-outputs").Data).To(HaveKey("REGION"))

		By("handing them back to a Stack of the same name")
		w.create(w.newStack("base", keepResources))
		w.ready("base")
		Expect(get[corev1.Secret](w, "base-outputs").OwnerReferences).To(BeEmpty(), "or they would go with the reader")

		w.deleteStack("base")
		w.gone("base")
		w.deleteStack("reader")
		w.tornDown("reader")
	})

	It("works while the operator is down, and follows an edit that the operator has not seen", Serial, specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		old, edited := w.createReferences("1"), w.createReferences("2")
		w.create(fixture.Secret("defaults", "accessToken", "text"))
		w.deployUnstartable("app")
		w.referTo("app", old)
		w.stalled("app", v1.ReasonPodCannotStart)
		stopOperator(ctx)
		// As if it had not got to hold them yet.
		for _, object := range old.generated {
			w.kubectl("patch", object, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		}
		// Only the status names this Secret, as it does those of the operator's defaults.
		w.kubectl("patch", "stack", "app", "--subresource=status", "--type=json", "-p",
			`[{"op":"add","path":"/status/needs/-","value":{"kind":"Secret","name":"defaults"}}]`)
		w.expectGuard(append(old.all(), "secret/defaults", "namespace/"+w.Name), edited.all()...)

		By("going by the status alone once a run has had this spec")
		w.kubectl("patch", "stack", "app", "--subresource=status", "--type=merge", "-p",
			fmt.Sprintf(`{"status":{"lastUpdate":{"generation":%d}}}`, get[v1.Stack](w, "app").Generation))
		for _, object := range old.lasting[2:] { // all but the claims
			w.kubectl("patch", object, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		}
		w.expectGuard(append(old.all(), "secret/defaults", "namespace/"+w.Name), edited.all()...)

		By("not taking a deletion for an edit")
		w.deleteStack("app")
		Eventually(ctx, w.guardComplaint).WithArguments("namespace", w.Name).Should(ContainSubstring("It is being deleted: try again"))
		w.expectGuard(append(old.all(), "secret/defaults"), edited.all()...)

		By("letting the generated objects that the edit replaced be pruned")
		w.referTo("app", edited)
		w.expectGuard(slices.Concat(edited.all(), old.lasting, []string{"secret/passphrase"}), old.generated...)

		By("reading a template that has nulls, as a Helm chart renders an empty list")
		setInPod := func(field, content string) {
			w.kubectl("patch", "stack", "app", "--type=json", "-p",
				fmt.Sprintf(`[{"op":"add","path":"/spec/workspaceTemplate/spec/podTemplate/spec/%s","value":%s}]`, field, content))
		}
		setInPod("initContainers", "null")
		setInPod("imagePullSecrets", "null")
		dropped := []string{"secret/init-2", "configmap/init-2", "secret/registry-2"}
		w.expectGuard(slices.DeleteFunc(edited.all(), func(object string) bool { return slices.Contains(dropped, object) }), dropped...)

		By("finding a ServiceAccount in the templates too")
		w.create(&corev1.ServiceAccount{ObjectMeta: named("of-pod")}, &corev1.ServiceAccount{ObjectMeta: named("of-workspace")})
		setInPod("serviceAccountName", `"of-pod"`)
		w.patchStack("app", "spec: {workspaceTemplate: {spec: {serviceAccountName: of-workspace}}}")
		w.expectGuard([]string{"serviceaccount/of-pod", "serviceaccount/of-workspace"}, "serviceaccount/default")
	})
})
