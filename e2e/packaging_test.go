//go:build packaging

package e2e_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/workspace"
)

// buildTime has room for compiling the whole binary.
const buildTime = 20 * time.Minute

// startRegistry serves a registry that demands TLS and a password. It returns the registry's host, and the variables
// of a user who trusts its certificate and has run `docker login`.
func startRegistry() (host string, loggedIn []string) {
	const user, password = "publisher", "the-registry-password"
	open := registry.New(registry.Logger(log.New(GinkgoWriter, "", 0)))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		givenUser, givenPassword, _ := r.BasicAuth()
		if givenUser != user || givenPassword != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, r)
	}))
	DeferCleanup(server.Close)

	host = server.Listener.Addr().String()
	dir := newManifestDir()
	certificate := dir.write("ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	dir.write("config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte(user+":"+password))))
	return host, []string{"DOCKER_CONFIG=" + string(dir), "SSL_CERT_FILE=" + certificate, "HELM_CACHE_HOME=" + string(dir)}
}

// outputWith runs a program in the checkout, with the cluster's kubeconfig and more variables.
func outputWith(ctx context.Context, variables []string, program string, args ...string) string {
	GinkgoHelper()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = cluster.Workspace().Repo
	cmd.Env = append(cluster.KubectlCommand(ctx).Environ(), variables...)
	return value(workspace.Output(cmd))
}

var _ = Describe("The Dockerfile", Label("packaging"), Serial, func() {
	It("builds an image that runs a Stack", SpecTimeout(buildTime), func(ctx context.Context) {
		w, dir := newWorld(ctx), newManifestDir()
		DeferCleanup(cluster.InstallOperator, cluster.Tag(ctx, image.Stackjob))
		version := "v0.0.0-" + utilrand.String(8)
		archive := value(image.Builder{Workspace: cluster.Workspace()}.FromDockerfile(ctx, GinkgoT().TempDir(), version))
		must(cluster.Load(ctx, archive))

		name, tag, _ := strings.Cut(archive.Tag, ":")
		dir.write("kustomization.yaml", fmt.Sprintf("resources: [%q]\nimages: [{name: stackjob, newName: %q, newTag: %q}]\n",
			dir.pathTo("deploy/default"), name, tag))
		w.installAndDeploy("built", archive.Tag, string(dir), "-k", ".")
		Expect(operatorKubectl(ctx, "exec", operatorDeployment, "--", "/stackjob", "version")).To(ContainSubstring(version))
	})
})

var _ = Describe("A published release", Label("packaging"), Serial, Ordered, ContinueOnFailure, func() {
	var (
		dist, host, released string
		loggedIn             []string
	)

	BeforeAll(func(ctx context.Context) {
		dist = GinkgoT().TempDir()
		host, loggedIn = startRegistry()
		released = host + "/owner/stackjob:v1.2.3"
		forge := httptest.NewServer(http.StripPrefix("/owner/stackjob/releases/download/v1.2.3", http.FileServer(http.Dir(dist))))
		DeferCleanup(forge.Close)
		outputWith(ctx, loggedIn, "make", "release", "IMAGE="+host+"/owner/stackjob", "VERSION=v1.2.3",
			fmt.Sprintf("ARGS=--push --homepage %s/owner/stackjob --out %s --platforms linux/%s", forge.URL, dist, runtime.GOARCH))
	}, NodeTimeout(buildTime))

	It("has a chart and an image that run the Stacks of one namespace, and of no other", specTimeout, func(ctx context.Context) {
		home, watched, other := newWorld(ctx), newWorld(ctx), newWorld(ctx)
		pulled := image.Archive{Tag: released, Path: filepath.Join(GinkgoT().TempDir(), "pulled.tar")}
		outputWith(ctx, loggedIn, cluster.Workspace().Tool("skopeo"), "copy", "--insecure-policy",
			"docker://"+released, "docker-archive:"+pulled.Path+":"+released)
		must(cluster.Load(ctx, pulled))
		stopOperator(ctx)

		helm := cluster.Workspace().Tool("helm")
		home.create(fixture.Secret("hooks", "secret", "the-webhook-secret"))
		DeferCleanup(func(ctx context.Context) {
			outputWith(ctx, nil, helm, "uninstall", "stackjob", "--namespace", home.Name)
		})
		outputWith(ctx, loggedIn, helm, "install", "stackjob", "oci://"+host+"/owner/charts/stackjob", "--version", "1.2.3",
			"--namespace", home.Name, "--wait", "--timeout", "2m",
			"--set", "secondRelease=true,watchNamespaces={"+watched.Name+"},page.enabled=true,webhook.enabled=true,webhook.secretName=hooks")

		other.deploy("app", fixture.Items("one", "b"))
		watched.deploy("app", fixture.Items("one", "a"))
		job := get[batchv1.Job](watched, watched.ready("app").Status.LastUpdate.Name)
		Expect(job.Spec.Template.Spec.InitContainers[0].Image).To(Equal(released))
		Expect(watched.cloud()).To(ConsistOf("a=one"))
		watched.deleteStack("app")
		watched.gone("app")
		Expect(watched.cloud()).To(BeEmpty())

		Expect(get[v1.Stack](other, "app").Status.Conditions).To(BeEmpty())
		Expect(other.Kubectl(ctx, "get", "secrets", "--as=system:serviceaccount:"+home.Name+":stackjob")).
			Error().To(MatchError(ContainSubstring("forbidden")))
		Expect(home.kubectl("logs", operatorDeployment)).NotTo(ContainSubstring("forbidden"))
		other.deleteStack("app")
	})

	It("has a manifest by which krew installs the plugin", specTimeout, func(ctx context.Context) {
		root, kubectl := GinkgoT().TempDir(), cluster.Workspace().Tool("kubectl")
		user := []string{"KREW_ROOT=" + root, "KREW_NO_UPGRADE_CHECK=1", "PATH=" + filepath.Join(root, "bin") + ":" + os.Getenv("PATH")}
		manifest := filepath.Join(dist, "krew.yaml")
		outputWith(ctx, user, cluster.Workspace().Tool("krew"), "install", "--manifest", manifest)
		Expect(outputWith(ctx, user, kubectl, "stackjob", "version")).To(ContainSubstring("v1.2.3"))
		Expect(outputWith(ctx, user, kubectl, "stackjob", "--help")).To(ContainSubstring("kubectl stackjob"))
		Expect(filepath.Join(root, "store", "stackjob", "v1.2.3", "LICENSE")).To(BeARegularFile())

		By("following the manifest's advice on completion")
		outputWith(ctx, user, "sh", "-c", string(regexp.MustCompile(`ln -s .*`).Find(value(os.ReadFile(manifest)))))
		Expect(outputWith(ctx, user, kubectl, "__complete", "stackjob", "appr")).To(ContainSubstring("approve"))
	})
})
