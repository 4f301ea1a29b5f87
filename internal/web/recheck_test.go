package web

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
)

// theToken is lost in place of a right, if the API server is to refuse the visitor altogether.
const theToken = "the token"

var _ = Describe("When a visitor loses something", func() {
	var (
		s site
		// lost names the resource that the API server says the visitor may no longer read.
		lost      *atomic.Value
		logOpened chan struct{}
	)
	BeforeEach(func() {
		lostNow, opened := &atomic.Value{}, make(chan struct{})
		lost, logOpened = lostNow, opened
		stack := plannedStack()
		run := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: "app-4", Labels: map[string]string{
			v1.LabelStackName: "app", v1.LabelComponent: v1.ComponentRun,
			v1.LabelPurpose: string(v1.PurposeApply), v1.LabelOperation: string(v1.OperationUp),
		}}}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: "app-4-x", Labels: map[string]string{v1.LabelRun: run.Name}}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: v1.PulumiContainer, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
		outputs := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: stack.OutputsSecretName()}}

		review := func(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.CreateOption) error {
			if lostNow.Load() == theToken {
				return apierrors.NewUnauthorized("revoked")
			}
			asked := object.(*authorizationv1.SelfSubjectAccessReview)
			right := asked.Spec.ResourceAttributes
			asked.Status.Allowed = lostNow.Load() != path.Join(right.Resource, right.Subresource)
			return nil
		}
		// Like a real log, this one goes on until its reader leaves.
		openLog := func(ctx context.Context, _ client.ObjectKey, _ *corev1.PodLogOptions) (io.ReadCloser, error) {
			reader, writer := io.Pipe()
			context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
			close(opened)
			return reader, nil
		}
		inMemory := newSite(stack, run, pod, outputs).WithWatch
		s = siteOver(&cluster.Client{WithWatch: interceptor.NewClient(inMemory, interceptor.Funcs{Create: review}), OpenLog: openLog})
	})

	DescribeTable("a live log ends", func(what string, ending OmegaMatcher) {
		answers := make(chan *httptest.ResponseRecorder, 1)
		go func() { answers <- s.request(http.MethodGet, "/stacks/dev/app/runs/app-4/log", nil) }()
		Eventually(logOpened).WithTimeout(time.Minute).Should(BeClosed())
		lost.Store(what)
		Eventually(answers).WithTimeout(time.Minute).Should(Receive(HaveHTTPBody(ending)))
	},
		Entry("with the right that is missing", "pods/log", containAll("event: problem", "You may not get pods/log in dev.")),
		Entry("so that the browser comes back with a new token", theToken, Not(ContainSubstring("event:"))),
	)

	DescribeTable("the watches and the caches end", func(what string) {
		s.get("/stacks/dev/app")
		Expect(s.visitor.recheck(s.visitor.life, token{}, s.visitor.rightsBehindCaches())).To(Succeed())
		lost.Store(what)
		Eventually(s.visitor.life.Done()).WithTimeout(time.Minute).Should(BeClosed())
	},
		Entry(nil, "stacks"), Entry(nil, "secrets"), Entry(nil, "configmaps"), Entry(nil, theToken),
	)

	It("no more than ten seconds pass", func() {
		Expect(recheckEvery + recheckTimeout).To(BeNumerically("<", 10*time.Second))
	})
})

var _ = Describe("A token", func() {
	expiringAt := func(at time.Time) string {
		text, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(at)}).SignedString([]byte("key"))
		Expect(err).NotTo(HaveOccurred())
		return text
	}

	It("is refused from its expiry on, whatever the API server remembers", func() {
		answer, credentials := serve("", "GET", "https://page.example/", "Authorization", "Bearer "+expiringAt(time.Now().Add(-time.Second)))
		Expect(answer).To(HaveHTTPStatus(http.StatusUnauthorized))
		Expect(answer).To(HaveHTTPBody(ContainSubstring("Your session has ended")))
		Expect(credentials).To(BeEmpty())
	})

	It("shares what was fetched only with tokens of the same identity, and notes only with the same user", func(ctx context.Context) {
		credential := func(id string) map[string]authenticationv1.ExtraValue {
			return map[string]authenticationv1.ExtraValue{"authentication.kubernetes.io/credential-id": {id}}
		}
		identities := map[string]authenticationv1.UserInfo{
			"first":     {Username: "ann", Groups: []string{"a", "b"}, Extra: credential("1")},
			"refreshed": {Username: "ann", Groups: []string{"b", "a"}, Extra: credential("2")},
			"demoted":   {Username: "ann", Groups: []string{"a"}},
			"other":     {Username: "bob", Groups: []string{"a", "b"}},
		}
		all := newVisitors(ctx, Options{Config: &rest.Config{}})
		all.connect = func(config *rest.Config) (*cluster.Client, error) {
			tellName := func(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.CreateOption) error {
				object.(*authenticationv1.SelfSubjectReview).Status.UserInfo = identities[config.BearerToken]
				return nil
			}
			return &cluster.Client{WithWatch: interceptor.NewClient(nil, interceptor.Funcs{Create: tellName})}, nil
		}
		visitorOf := func(text string) *visitor {
			v, err := all.identify(ctx, token{text: text})
			Expect(err).NotTo(HaveOccurred())
			return v
		}
		first := visitorOf("first")
		Expect(visitorOf("refreshed")).To(BeIdenticalTo(first))
		Expect(visitorOf("demoted")).NotTo(BeIdenticalTo(first))
		Expect(visitorOf("demoted").person).To(BeIdenticalTo(first.person))
		Expect(visitorOf("other").person).NotTo(BeIdenticalTo(first.person))
		Expect(first.latestToken.Load().text).To(Equal("refreshed"))
	})

	It("is used for its own request, and gives way to the visitor's latest when it has expired", func(ctx context.Context) {
		echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { w.Header()["Got"] = r.Header["Authorization"] }))
		defer echo.Close()
		latest := newPerson("ann", nil).cameWith("ann", token{text: "latest"})
		sentIn := func(ctx context.Context) string {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, echo.URL, nil)
			Expect(err).NotTo(HaveOccurred())
			answer, err := tokenTransport{latest: latest, next: echo.Client().Transport}.RoundTrip(request)
			Expect(err).NotTo(HaveOccurred())
			defer answer.Body.Close()
			return answer.Header.Get("Got")
		}
		Expect(sentIn(withToken(ctx, token{text: "own"}))).To(Equal("Bearer own"))
		Expect(sentIn(withToken(ctx, token{text: "own", expires: time.Now().Add(-time.Second)}))).To(Equal("Bearer latest"))
		Expect(sentIn(ctx)).To(Equal("Bearer latest"))
	})
})
