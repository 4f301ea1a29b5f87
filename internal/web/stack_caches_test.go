package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

var _ = Describe("A poll of a Stack's screen", func() {
	const allLogbooks, metadata, open, finished = "list logbooks", "list metadata", "list !" + opv1.LabelFinished, "list " + opv1.LabelFinished
	var (
		s        site
		stack    *v1.Stack
		reader   cluster.StackReader
		cached   *cluster.StackCache
		now      time.Time
		requests []string
		history  []view.Run
		stackOps []opv1.StackOperation
	)
	record := interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
			requests = append(requests, "get "+key.Name)
			return c.Get(ctx, key, object, options...)
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			switch list.(type) {
			case *corev1.ConfigMapList:
				requests = append(requests, allLogbooks)
			case *metav1.PartialObjectMetadataList:
				requests = append(requests, metadata)
			default:
				requests = append(requests, "list "+new(client.ListOptions).ApplyOptions(options).LabelSelector.String())
			}
			return c.List(ctx, list, options...)
		},
	}
	// poll returns the requests that it has made.
	poll := func(ctx context.Context, after time.Duration) []string {
		GinkgoHelper()
		now, requests = now.Add(after), nil
		var err error
		history, err = cached.History(ctx, reader, stack, now)
		Expect(err).NotTo(HaveOccurred())
		stackOps, err = cached.StackOperations(ctx, reader, stack, now)
		Expect(err).NotTo(HaveOccurred())
		return requests
	}
	update := func(name string) *corev1.ConfigMap { return runAtCommit(name, v1.PurposeApply, v1.OperationUp, "") }
	BeforeEach(func(ctx context.Context) {
		stack = appAtRest()
		s = newSite(stack, update("app-2"), update("app-3"), stackOpOfApp("old", v1.ReasonSucceeded, v1.OutcomeSucceeded))
		reader = (&cluster.Client{WithWatch: interceptor.NewClient(s.WithWatch, record)}).Stack("dev", "app")
		cached, now = &cluster.StackCache{}, time.Now()
		Expect(poll(ctx, 0)).To(ConsistOf(allLogbooks, open, finished))
	})

	It("lists only the open operations while the Stack rests, and yet sees what has been removed", func(ctx context.Context) {
		Expect(poll(ctx, 2*time.Second)).To(ConsistOf(open))
		Expect(s.Delete(ctx, update("app-2"))).To(Succeed())
		Expect(poll(ctx, 4*time.Second)).To(ConsistOf(metadata, open, finished))
		Expect(history).To(ConsistOf(HaveField("Name", "app-3")))
		Expect(poll(ctx, 50*time.Second)).To(ConsistOf(open))
		Expect(poll(ctx, 20*time.Second)).To(ConsistOf(metadata, open, finished))
	})

	It("reads only the logbook of the run in progress", func(ctx context.Context) {
		stack.Status.CurrentUpdate = &v1.CurrentUpdate{Name: "app-4"}
		Expect(s.Update(ctx, stack)).To(Succeed())
		Expect(poll(ctx, 0)).To(ConsistOf(metadata, open, finished))

		started := runInProgress("app-4", v1.PurposeApply)
		Expect(s.Create(ctx, started)).To(Succeed())
		Expect(poll(ctx, 0)).To(ConsistOf("get app-4", open))
		Expect(history[2].Phase).To(Equal(view.RunRunning))

		started.Data = update("app-4").Data
		Expect(s.Update(ctx, started)).To(Succeed())
		stack.Status.CurrentUpdate = nil
		Expect(s.Update(ctx, stack)).To(Succeed())
		Expect(poll(ctx, 0)).To(ConsistOf(metadata, "get app-4", open, finished))
		Expect(history[2].Phase).To(Equal(view.RunSucceeded))
	})

	It("follows an operation that leaves no trace in the Stack", func(ctx context.Context) {
		stackOp := stackOpOfApp("new", v1.ReasonQueued, "")
		Expect(s.Create(ctx, stackOp)).To(Succeed())
		Expect(poll(ctx, 0)).To(ConsistOf(open))
		Expect(stackOps).To(HaveLen(2))

		stackOp.Labels, stackOp.Status.Outcome = map[string]string{opv1.LabelFinished: "true"}, v1.OutcomeFailed
		Expect(s.Update(ctx, stackOp)).To(Succeed())
		poll(ctx, 0)
		Expect(stackOps).To(ConsistOf(HaveField("Name", "old"), HaveField("Status.Outcome", v1.OutcomeFailed)))
	})

	It("finds the run of a log without a list", func(ctx context.Context) {
		requests = nil
		Expect(reader.NamedRun(ctx, "app-3")).To(HaveField("Name", "app-3"))
		Expect(requests).To(ConsistOf("get app-3"))
	})

	It("is served from the visitor's cache, and a reload is not", func(ctx context.Context) {
		s.get(appScreen)
		// A poll that happens to be due for a list shows the new logbook, so this may take a second one.
		added, number := "", 3
		Eventually(func() bool {
			number++
			added = fmt.Sprint("app-", number)
			Expect(s.Create(ctx, update(added))).To(Succeed())
			request, answer := httptest.NewRequest(http.MethodGet, "http://localhost/secret"+appScreen, nil), httptest.NewRecorder()
			request.Header.Set(liveHeader, "yes")
			s.handler.ServeHTTP(answer, request)
			Expect(answer.Body.String()).To(ContainSubstring("app-3"))
			return strings.Contains(answer.Body.String(), added)
		}).WithTimeout(time.Minute).Should(BeFalse())
		Expect(s.get(appScreen)).To(ContainSubstring(added))
	})
})
