//go:build interop

package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/workspace"
)

// The specs with this label run under real Argo CD and Flux, which hack/gitops.sh starts. `make interop` runs them.
var interop = Label("interop")

const (
	interopTimeout = SpecTimeout(10 * time.Minute)
	// syncTimeout covers the five retries of a sync in Argo CD, which take two and a half minutes.
	syncTimeout = 4 * time.Minute
	// gitopsNamespace has the Gitea that all specs share and Flux's own objects, so that a spec can remove its own namespace.
	gitopsNamespace = "gitops"
)

// A gitopsTool keeps the cluster in step with the branch main of a repository, with pruning on and all else as it ships.
type gitopsTool interface {
	// follow creates the tool's own objects, such as an Application.
	follow(url string)
	// refresh makes the tool look at the repository now, as a webhook would.
	refresh()
	// synced waits until the tool has applied a commit, has pruned what that removes, and calls the result healthy.
	synced(commit string)
	// unfollow deletes the tool's own objects with all that they have applied, and waits until they have gone.
	unfollow()
}

// gitopsRepo is a repository in Gitea with the manifests of a spec.
type gitopsRepo struct {
	*world
	tool gitopsTool
	// checkout has one file for each object.
	checkout string
	// waves says whether the objects get the annotation for Argo CD's sync waves.
	waves bool
}

// A setup is a tool, and the way in which it is used.
type setup struct {
	newTool func(*world) gitopsTool
	waves   bool
}

var (
	underArgo      = setup{newTool: func(w *world) gitopsTool { return argo{w} }}
	underArgoWaves = setup{newTool: underArgo.newTool, waves: true}
	underFlux      = setup{newTool: func(w *world) gitopsTool { return flux{w} }}
)

func newGitopsRepo(ctx context.Context, setup setup) *gitopsRepo {
	GinkgoHelper()
	w := newWorld(ctx)
	r := &gitopsRepo{world: w, tool: setup.newTool(w), checkout: GinkgoT().TempDir(), waves: setup.waves}
	g := sharedGitea(ctx)
	g.call(http.MethodPost, "/user/repos", fmt.Sprintf(`{"name": %q}`, w.Name))
	url := g.url + "/" + g.user + "/" + w.Name + ".git"
	r.git("init", "--initial-branch=main")
	r.git("remote", "add", "origin", strings.Replace(url, "://", "://"+g.user+":"+g.token+"@", 1))
	// Argo CD does not sync a commit that would remove everything, so one object outside the spec's namespace always stays.
	r.put(0, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: gitopsNamespace, Name: w.Name}})
	r.commit()
	r.tool.follow(url)
	return r
}

// sharedGitea starts Gitea unless another spec has.
func sharedGitea(ctx context.Context) gitea {
	GinkgoHelper()
	inNamespace := client.NewNamespacedClient(cluster.Client, gitopsNamespace)
	w := &world{ctx: ctx, Namespace: &harness.Namespace{Name: gitopsNamespace, Cluster: cluster.Cluster, Client: inNamespace}}
	must(client.IgnoreAlreadyExists(cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: named(gitopsNamespace)})))
	// This fails until the namespace has its ServiceAccount.
	Eventually(ctx, func() error { return client.IgnoreAlreadyExists(w.Client.Create(ctx, w.giteaPod())) }).Should(Succeed())
	return w.awaitGitea()
}

// git runs in the cluster's network, where Gitea can be reached.
func (r *gitopsRepo) git(args ...string) string {
	GinkgoHelper()
	script := filepath.Join(cluster.Workspace().Repo, "hack", "gitops.sh")
	command := []string{"run", "git", "-C", r.checkout, "-c", "user.name=Platform", "-c", "user.email=platform@example.com"}
	return strings.TrimSpace(value(workspace.Output(exec.CommandContext(r.ctx, script, append(command, args...)...))))
}

// put writes the manifests of objects. The wave counts only if the repository uses waves.
func (r *gitopsRepo) put(wave int, objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		if r.waves {
			setAnnotation(object, "argocd.argoproj.io/sync-wave", strconv.Itoa(wave))
		}
		if object.GetNamespace() == "" && value(r.Client.IsObjectNamespaced(object)) {
			object.SetNamespace(r.Name)
		}
		kind := strings.ToLower(value(r.Client.GroupVersionKindFor(object)).Kind)
		must(os.WriteFile(r.fileOf(kind+"/"+object.GetName()), []byte(r.manifest(object)), 0o600))
	}
}

// drop removes the manifests of objects, each given as kind/name.
func (r *gitopsRepo) drop(objects ...string) {
	GinkgoHelper()
	for _, object := range objects {
		must(os.Remove(r.fileOf(object)))
	}
}

func (r *gitopsRepo) fileOf(object string) string {
	return filepath.Join(r.checkout, strings.Replace(object, "/", "_", 1)+".yaml")
}

func (r *gitopsRepo) commit() (id string) {
	GinkgoHelper()
	r.git("add", "--all")
	r.git("commit", "--message", "Change the manifests")
	r.git("push", "origin", "main")
	return r.git("rev-parse", "HEAD")
}

// push commits the manifests and tells the tool.
func (r *gitopsRepo) push() (commit string) {
	GinkgoHelper()
	commit = r.commit()
	r.tool.refresh()
	return commit
}

// sync pushes, and waits until the tool has finished with the commit.
func (r *gitopsRepo) sync() {
	GinkgoHelper()
	r.tool.synced(r.push())
}

// allGone waits until none of the objects exists.
func (w *world) allGone(objects ...string) {
	GinkgoHelper()
	Eventually(w.ctx, func() []string { return w.existing(objects...) }).WithTimeout(syncTimeout).WithPolling(time.Second).Should(BeEmpty())
}

func setAnnotation(object client.Object, key, text string) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = text
	object.SetAnnotations(annotations)
}

// removeAtEnd deletes one of a tool's own objects when the spec ends, and leaves what that has applied to the namespace's cleanup.
func (w *world) removeAtEnd(namespace, object string) {
	DeferCleanup(func(ctx context.Context) {
		if CurrentSpecReport().Failed() {
			dump, _ := cluster.Kubectl(ctx, "-n", namespace, "get", object, "-o", "yaml")
			AddReportEntry(object, dump, ReportEntryVisibilityFailureOrVerbose)
		}
		// Flux prunes nothing for an object that is suspended, and Argo CD nothing for one without its finalizer.
		_, err := cluster.Kubectl(ctx, "-n", namespace, "patch", object, "--type=merge", "-p", `{"metadata":{"finalizers":null},"spec":{"suspend":true}}`)
		if err == nil {
			value(cluster.Kubectl(ctx, "-n", namespace, "delete", object, "--ignore-not-found", "--wait=false"))
		}
	})
}
