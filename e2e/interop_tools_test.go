//go:build interop

package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// toolObject names one of a tool's own objects. Each has the name of the spec's namespace.
func (w *world) toolObject(namespace, group, version, kind string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: version, Kind: kind})
	object.SetNamespace(namespace)
	object.SetName(w.Name)
	return object
}

func (w *world) createWithSpec(object *unstructured.Unstructured, spec string) {
	GinkgoHelper()
	object.Object["spec"] = decoded[map[string]any](value(yaml.YAMLToJSON([]byte(spec))))
	must(cluster.Client.Create(w.ctx, object))
}

func (w *world) patchTool(object client.Object, patch string) {
	GinkgoHelper()
	must(cluster.Client.Patch(w.ctx, object, client.RawPatch(types.MergePatchType, value(yaml.YAMLToJSON([]byte(patch))))))
}

// statusOf reads the status of one of a tool's own objects.
func statusOf[T any](w *world, object *unstructured.Unstructured) T {
	GinkgoHelper()
	must(cluster.Client.Get(w.ctx, client.ObjectKeyFromObject(object), object))
	return decoded[T](value(json.Marshal(object.Object["status"])))
}

func (w *world) deleteAndAwait(object *unstructured.Unstructured) {
	GinkgoHelper()
	must(cluster.Client.Delete(w.ctx, object))
	Eventually(w.ctx, func() error { return cluster.Client.Get(w.ctx, client.ObjectKeyFromObject(object), object) }).
		WithTimeout(syncTimeout).WithPolling(time.Second).Should(MatchError(ContainSubstring("not found")))
}

// argo is an Application of Argo CD, in a project of its own that reports orphaned resources.
type argo struct{ *world }

func (a argo) application() *unstructured.Unstructured {
	return a.toolObject("argocd", "argoproj.io", "v1alpha1", "Application")
}

func (a argo) follow(url string) {
	GinkgoHelper()
	a.createWithSpec(a.toolObject("argocd", "argoproj.io", "v1alpha1", "AppProject"), `
sourceRepos: ["*"]
destinations: [{server: "*", namespace: "*"}]
clusterResourceWhitelist: [{group: "*", kind: "*"}]
orphanedResources: {warn: true}`)
	application := a.application()
	application.SetFinalizers([]string{"resources-finalizer.argocd.argoproj.io"})
	a.createWithSpec(application, fmt.Sprintf(`
project: %[1]s
source: {repoURL: %[2]q, targetRevision: main, path: .}
destination: {server: "https://kubernetes.default.svc", namespace: %[1]s}
syncPolicy: {automated: {prune: true}}`, a.Name, url))
	a.removeAtEnd("argocd", "application/"+a.Name)
}

func (a argo) refresh() {
	GinkgoHelper()
	// Argo CD takes the annotation off when a refresh ends, so one that is under way would swallow this request.
	Eventually(a.ctx, func() map[string]string {
		application := a.application()
		must(cluster.Client.Get(a.ctx, client.ObjectKeyFromObject(application), application))
		return application.GetAnnotations()
	}).ShouldNot(HaveKey("argocd.argoproj.io/refresh"))
	a.patchTool(a.application(), `metadata: {annotations: {argocd.argoproj.io/refresh: normal}}`)
}

type argoStatus struct {
	Sync           struct{ Status, Revision string }
	Health         struct{ Status string }
	OperationState struct {
		Phase, Message string
		RetryCount     int
		SyncResult     struct{ Revision string }
	}
}

func (a argo) status() argoStatus { return statusOf[argoStatus](a.world, a.application()) }

// shows waits until the Application's status fits all the matchers.
func (a argo) shows(matchers ...OmegaMatcher) {
	GinkgoHelper()
	Eventually(a.ctx, a.status).WithTimeout(syncTimeout).WithPolling(time.Second).Should(And(matchers...))
}

func argoHealth(health string) OmegaMatcher { return HaveField("Health.Status", health) }

func argoSync(commit, phase string) OmegaMatcher {
	return And(HaveField("OperationState.SyncResult.Revision", commit), HaveField("OperationState.Phase", phase))
}

func (a argo) synced(commit string) {
	GinkgoHelper()
	a.shows(argoSync(commit, "Succeeded"), HaveField("Sync.Revision", commit), HaveField("Sync.Status", "Synced"), argoHealth("Healthy"))
}

func (a argo) unfollow() {
	GinkgoHelper()
	a.deleteAndAwait(a.application())
}

// ask calls the API of argocd-server for the Application, as its web page does.
func (a argo) ask(method, path string, body []byte, query ...string) (string, error) {
	request := cluster.Clientset.CoreV1().RESTClient().Verb(method).Resource("nodes").Name("http:local:8080").SubResource("proxy").
		Suffix("/api/v1/applications", a.Name, path).SetHeader("Content-Type", "application/json").Body(body)
	for i := 0; i < len(query); i += 2 {
		request.Param(query[i], query[i+1])
	}
	answer, err := request.DoRaw(a.ctx)
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", method, path, err, answer)
	}
	return string(answer), nil
}

type argoNode struct {
	Kind, Name string
	ParentRefs []struct{ Kind, Name string }
	Health     struct{ Status, Message string }
}

type argoTree struct{ Nodes, OrphanedNodes []argoNode }

func (a argo) tree() argoTree {
	GinkgoHelper()
	return decoded[argoTree]([]byte(value(a.ask(http.MethodGet, "resource-tree", nil))))
}

// offers lists the resource actions that are enabled for a Stack.
func (a argo) offers(stack string) (names []string) {
	GinkgoHelper()
	answer := value(a.ask(http.MethodGet, "resource/actions", nil,
		"namespace", a.Name, "resourceName", stack, "group", "pulumi.com", "version", "v1", "kind", "Stack"))
	type action struct {
		Name     string
		Disabled bool
	}
	for _, action := range decoded[struct{ Actions []action }]([]byte(answer)).Actions {
		if !action.Disabled {
			names = append(names, action.Name)
		}
	}
	return names
}

// act runs a resource action on a Stack. The parameters are names and values in turn.
func (a argo) act(action, stack string, parameters ...string) error {
	var given []map[string]string
	for i := 0; i < len(parameters); i += 2 {
		given = append(given, map[string]string{"name": parameters[i], "value": parameters[i+1]})
	}
	_, err := a.ask(http.MethodPost, "resource/actions/v2", fmt.Appendf(nil,
		`{"name": %[1]q, "namespace": %[1]q, "resourceName": %q, "group": "pulumi.com", "version": "v1", "kind": "Stack",
		"action": %q, "resourceActionParameters": %s}`, a.Name, stack, action, value(json.Marshal(given))))
	return err
}

// flux is a GitRepository and a Kustomization of Flux. With its long interval, only a commit makes it act.
type flux struct{ *world }

func (f flux) repository() *unstructured.Unstructured {
	return f.toolObject(gitopsNamespace, "source.toolkit.fluxcd.io", "v1", "GitRepository")
}

func (f flux) kustomization() *unstructured.Unstructured {
	return f.toolObject(gitopsNamespace, "kustomize.toolkit.fluxcd.io", "v1", "Kustomization")
}

func (f flux) follow(url string) {
	GinkgoHelper()
	f.createWithSpec(f.repository(), fmt.Sprintf(`{url: %q, ref: {branch: main}, interval: 1h}`, url))
	f.createWithSpec(f.kustomization(), fmt.Sprintf(`{sourceRef: {kind: GitRepository, name: %s}, prune: true, interval: 1h}`, f.Name))
	f.removeAtEnd(gitopsNamespace, "gitrepository/"+f.Name)
	f.removeAtEnd(gitopsNamespace, "kustomization/"+f.Name)
}

func (f flux) refresh() {
	GinkgoHelper()
	request := fmt.Sprintf(`metadata: {annotations: {reconcile.fluxcd.io/requestedAt: "%d"}}`, time.Now().UnixNano())
	f.patchTool(f.kustomization(), request)
	f.patchTool(f.repository(), request)
}

type fluxStatus struct {
	LastAppliedRevision, LastAttemptedRevision string
	Conditions                                 []metav1.Condition
}

func (f flux) status() fluxStatus { return statusOf[fluxStatus](f.world, f.kustomization()) }

func (f flux) synced(commit string) {
	GinkgoHelper()
	Eventually(f.ctx, func(g Gomega) {
		status := f.status()
		g.Expect(meta.FindStatusCondition(status.Conditions, "Ready")).To(HaveField("Status", metav1.ConditionTrue), "%+v", status)
		g.Expect(status.LastAppliedRevision).To(HaveSuffix(commit))
	}).WithPolling(time.Second).Should(Succeed())
}

func (f flux) unfollow() {
	GinkgoHelper()
	f.deleteAndAwait(f.kustomization())
}
