package helm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/ghttp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stackjob/stackjob/internal/runner/helm"
)

func TestHelm(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "helm")
}

func quoted(text string) string {
	GinkgoHelper()
	raw, err := json.Marshal(text)
	Expect(err).NotTo(HaveOccurred())
	return string(raw)
}

const secrets = "/api/v1/namespaces/of-context/secrets"

// death is when the dead run ended.
var death = time.Now()

func revision(number string, begun time.Time) corev1.Secret {
	return corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Name: "v" + number, Labels: map[string]string{"version": number}, CreationTimestamp: metav1.NewTime(begun),
	}}
}

var _ = Describe("a release in the cluster of an explicit provider", func() {
	var (
		server     *ghttp.Server
		kubeconfig string
	)
	BeforeEach(func() {
		server = ghttp.NewServer()
		DeferCleanup(server.Close)
		kubeconfig = fmt.Sprintf(`{current-context: far, clusters: [{name: far, cluster: {server: %q}}],
			contexts: [{name: far, context: {cluster: far, namespace: of-context}}]}`, server.URL())
	})
	locate := func(release, provider string) helm.Release {
		GinkgoHelper()
		found, err := helm.Locate(json.RawMessage(release), json.RawMessage(provider))
		Expect(err).NotTo(HaveOccurred())
		return found
	}

	It("takes its namespace from its inputs, or else the provider's, or else the kubeconfig", func() {
		path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(os.WriteFile(path, []byte(kubeconfig), 0o600)).To(Succeed())
		provider := `{"namespace":"of-provider","kubeconfig":` + quoted(path) + `}`
		Expect(locate(`{"name":"web","namespace":"own"}`, provider).Namespace).To(Equal("own"))
		Expect(locate(`{"name":"web"}`, provider).Namespace).To(Equal("of-provider"))
		Expect(locate(`{"name":"web"}`, `{"kubeconfig":`+quoted(path)+`}`).Namespace).To(Equal("of-context"))
	})

	It("is still named when the kubeconfig cannot be used", func() {
		found, err := helm.Locate(json.RawMessage(`{"name":"web","namespace":"own"}`), json.RawMessage(`{"kubeconfig":"/no/such/file"}`))
		Expect(err).To(MatchError(ContainSubstring("kubeconfig")))
		Expect(found.MendCommand()).To(HavePrefix("kubectl -n own delete secret -l 'owner=helm,name=web,"))
	})

	It("loses only the pending revision that a dead run began", func(ctx context.Context) {
		pending := corev1.SecretList{Items: []corev1.Secret{revision("1", death.Add(-time.Minute)), revision("2", death.Add(time.Minute))}}
		server.RouteToHandler(http.MethodGet, secrets, ghttp.RespondWithJSONEncoded(http.StatusOK, pending))
		server.RouteToHandler(http.MethodDelete, secrets+"/v1", ghttp.RespondWithJSONEncoded(http.StatusOK, metav1.Status{}))

		release := locate(`{"name":"web"}`, `{"kubeconfig":{"plaintext":`+quoted(quoted(kubeconfig))+`}}`)
		Expect(release.Mend(ctx, death.After)).To(ConsistOf("v1"))
		Expect(server.ReceivedRequests()).To(HaveExactElements(HaveField("Method", http.MethodGet), HaveField("Method", http.MethodDelete)))
	})

	It("is not marked as failed if someone else has made a revision since the dead run's", func(ctx context.Context) {
		all := corev1.SecretList{Items: []corev1.Secret{revision("10", death.Add(time.Minute)), revision("9", death.Add(-time.Minute))}}
		server.RouteToHandler(http.MethodGet, secrets, ghttp.RespondWithJSONEncoded(http.StatusOK, all))
		Expect(locate(`{"name":"web"}`, `{"kubeconfig":`+quoted(kubeconfig)+`}`).FailInstall(ctx, death.After)).To(BeFalse())
	})

	It("is left as it is, with the cause, if its revision cannot be read", func(ctx context.Context) {
		all := corev1.SecretList{Items: []corev1.Secret{revision("1", death.Add(-time.Minute))}}
		server.RouteToHandler(http.MethodGet, secrets, ghttp.RespondWithJSONEncoded(http.StatusOK, all))
		Expect(locate(`{"name":"web"}`, `{"kubeconfig":`+quoted(kubeconfig)+`}`).FailInstall(ctx, death.After)).Error().To(MatchError(HavePrefix("the Secret v1:")))
	})
})
