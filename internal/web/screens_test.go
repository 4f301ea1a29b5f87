package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/protocol"
)

// filledInformer is a watch that has already delivered its Stacks.
type filledInformer struct {
	toolscache.SharedIndexInformer
	store toolscache.Store
}

func (filledInformer) HasSynced() bool              { return true }
func (i filledInformer) GetStore() toolscache.Store { return i.store }

// site is the page over a cluster in memory. Go checks a template's field names only when it runs, so these specs run them all.
type site struct {
	client.WithWatch
	handler http.Handler
	visitor *visitor
}

func newSite(objects ...client.Object) site {
	return siteOver(&cluster.Client{WithWatch: fake.NewClientBuilder().WithScheme(cluster.NewScheme()).WithObjects(objects...).Build()})
}

// siteOver starts a server of the page. Its overview has the Stacks that the cluster has now.
func siteOver(inMemory *cluster.Client) site {
	GinkgoHelper()
	ctx, stop := context.WithCancel(context.Background())
	DeferCleanup(stop)
	options := Options{Base: "/secret", Config: &rest.Config{}}
	s := &server{Options: options, visitors: newVisitors(ctx, options)}
	s.visitors.connect = func(*rest.Config) (*cluster.Client, error) {
		return &cluster.Client{WithWatch: nameless{inMemory.WithWatch}, OpenLog: inMemory.OpenLog}, nil
	}
	v, err := s.visitors.identify(ctx, token{})
	Expect(err).NotTo(HaveOccurred())

	var stacks v1.StackList
	Expect(inMemory.List(ctx, &stacks)).To(Succeed())
	rows := toolscache.NewStore(toolscache.MetaNamespaceKeyFunc)
	for i := range stacks.Items {
		Expect(rows.Add(rowOf(&stacks.Items[i]))).To(Succeed())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.informers[metav1.NamespaceAll] = filledInformer{store: rows}
	return site{WithWatch: inMemory.WithWatch, handler: s.routes(), visitor: v}
}

// nameless is a cluster that accepts the visitor, and has no name for them.
type nameless struct{ client.WithWatch }

func (c nameless) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if _, asksForName := object.(*authenticationv1.SelfSubjectReview); asksForName {
		return nil
	}
	return c.WithWatch.Create(ctx, object, options...)
}

func (s site) request(method, path string, form url.Values) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "http://localhost/secret"+path, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, request)
	return answer
}

func (s site) get(path string) string {
	GinkgoHelper()
	answer := s.request(http.MethodGet, path, nil)
	Expect(answer).To(HaveHTTPStatus(http.StatusOK))
	return answer.Body.String()
}

func (s site) post(action string, form url.Values) *httptest.ResponseRecorder {
	return s.request(http.MethodPost, "/stacks/dev/app/do/"+action, form)
}

// follow returns the screen that a form has led to.
func (s site) follow(answer *httptest.ResponseRecorder) string {
	GinkgoHelper()
	Expect(answer).To(HaveHTTPStatus(http.StatusSeeOther))
	return s.get(strings.TrimPrefix(answer.Header().Get("Location"), "/secret"))
}

func (s site) stackOps(ctx context.Context) []opv1.StackOperation {
	GinkgoHelper()
	var list opv1.StackOperationList
	Expect(s.List(ctx, &list)).To(Succeed())
	return list.Items
}

func containAll(texts ...string) OmegaMatcher {
	var matchers []OmegaMatcher
	for _, text := range texts {
		matchers = append(matchers, ContainSubstring(text))
	}
	return And(matchers...)
}

const bucketURN = "urn:pulumi:dev::app::aws:s3:Bucket::logs"

func plannedStack() *v1.Stack {
	stack := &v1.Stack{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: "app", Generation: 1}}
	stack.Spec.Approval = v1.ApprovalManual
	stack.Spec.Prerequisites = []v1.Prerequisite{{Name: "network"}}
	stack.Status = v1.StackStatus{
		ObservedGeneration: 1,
		Settled:            &v1.Settled{Generation: 1, Outcome: v1.OutcomeAwaitingApproval, Run: "app-3"},
		PendingPlan:        &v1.Plan{Input: v1.Input{Generation: 1}, ID: "abc", Run: "app-3", Changes: map[string]int32{"delete": 1}},
		PendingOperations:  []v1.PendingOperation{{Type: "updating", URN: bucketURN}},
		Outputs:            map[string]apiextensionsv1.JSON{"url": {Raw: []byte(`"https://app"`)}, "password": {Raw: []byte(`"[secret]"`)}},
	}
	return stack
}

func logbook(name string, purpose v1.Purpose, operation v1.Operation, report protocol.Report) *corev1.ConfigMap {
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: name, Labels: map[string]string{
		v1.LabelStackName: "app", v1.LabelComponent: v1.ComponentRun,
		v1.LabelPurpose: string(purpose), v1.LabelOperation: string(operation),
	}}}
	protocol.WriteReport(cm, report)
	return cm
}

var _ = Describe("The page", func() {
	var s site
	BeforeEach(func() {
		ended := func(outcome v1.Outcome, violations ...protocol.Violation) *protocol.Result {
			return &protocol.Result{Header: protocol.Current, Outcome: outcome, Violations: violations}
		}
		killed := logbook("app-1", v1.PurposeApply, v1.OperationUp, protocol.Report{Result: ended(v1.OutcomeFailed), Log: "last words"})
		delete(killed.Data, protocol.KeyChanges)
		listing := logbook("app-2", v1.PurposeInspect, v1.OperationList, protocol.Report{
			Result: ended(v1.OutcomeSucceeded), Resources: []protocol.Resource{{URN: bucketURN, ID: "logs-4f1c", Protect: true}},
		})
		plan := logbook("app-3", v1.PurposePlan, v1.OperationPreview, protocol.Report{
			Result: ended(v1.OutcomeSucceeded, protocol.Violation{Pack: "house", Rule: "tags"}),
			Steps:  []protocol.Step{{Op: "delete", State: protocol.StepPlanned, URN: bucketURN}},
		})
		s = newSite(plannedStack(), killed, listing, plan)
	})

	DescribeTable("shows",
		func(path string, texts ...string) { Expect(s.get(path)).To(containAll(texts...)) },
		Entry("the overview", "/", "delete 1", `href="/secret/stacks/dev/app/runs/app-3">Review`),
		Entry("a Stack", "/stacks/dev/app", "Review the plan", "missing", "https://app", "Reveal", "logs-4f1c", "Pending:",
			"stackjob update app RESOURCES --exclude -n dev"),
		Entry("a plan", "/stacks/dev/app/runs/app-3", "Deletes and replaces", "house/tags", "stackjob approve app abc -n dev"),
		Entry("how a plan stands", "/stacks/dev/app/runs/app-3", "<code>abc</code>: awaits approval"),
		Entry("an update without a list of changes", "/stacks/dev/app/runs/app-1", "has left no list of its changes"),
		Entry("the log that a logbook keeps", "/stacks/dev/app/runs/app-1/log", `last words\n`, "event: end"),
	)

	It("compares a plan with what its gate has applied, and promotes the commit that waits", func(ctx context.Context) {
		prod := plannedStack()
		prod.Spec.PromoteAfter = []v1.Gate{{Stack: "canary"}}
		prod.Status.PendingPlan.Operation, prod.Status.PendingPlan.Revision = v1.OperationUp, "r1"
		prod.Status.Promotion = &v1.Promotion{Passed: "r1", Waiting: "r2", WaitsFor: "Stack canary has not applied it"}
		canary := &v1.Stack{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: "canary"}}
		canary.Status.Deployed = []v1.Deployment{{Revision: "r1", Run: "canary-1"}}
		succeeded := &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded}
		applied := logbook("canary-1", v1.PurposeApply, v1.OperationUp, protocol.Report{Result: succeeded, Steps: []protocol.Step{}})
		applied.Labels[v1.LabelStackName] = "canary"
		s = newSite(prod, canary, applied, logbook("app-3", v1.PurposePlan, v1.OperationPreview, protocol.Report{
			Result: succeeded, Steps: []protocol.Step{{Op: "delete", State: protocol.StepPlanned, URN: bucketURN}},
		}))
		Expect(s.get("/stacks/dev/app/runs/app-3")).To(containAll("differs from what was applied in canary", "Only here: delete aws:s3:Bucket logs"))
		Expect(s.get("/stacks/dev/app")).To(containAll("The commit r2 awaits promotion: Stack canary has not", "stackjob promote app r2 -n dev"))

		form := url.Values{"commit": {"r2"}}
		form.Set("confirmed", regexp.MustCompile(`name="confirmed" value="(\w+)"`).FindStringSubmatch(s.post("promote", form).Body.String())[1])
		s.follow(s.post("promote", form))
		Expect(s.Get(ctx, client.ObjectKeyFromObject(prod), prod)).To(Succeed())
		Expect(prod.Annotations).To(HaveKeyWithValue(v1.AnnotationPromote, "r2"))
	})

	It("approves only the plan that the form names", func() {
		Expect(s.post("approve", nil)).To(HaveHTTPBody(ContainSubstring("This has to be filled in")))
		outdated := s.post("approve", url.Values{"plan": {"old"}})
		Expect(outdated).To(HaveHTTPStatus(http.StatusConflict))
		Expect(outdated).To(HaveHTTPBody(ContainSubstring("review it with the button “Review the plan”")))
		Expect(s.follow(s.post("approve", url.Values{"plan": {"abc"}}))).To(ContainSubstring("Approved the plan abc"))
	})

	It("rejects a plan with a reason, and then offers neither decision", func() {
		const plan = "/stacks/dev/app/runs/app-3"
		Expect(s.get(plan)).To(ContainSubstring("stackjob reject app abc --reason=REASON -n dev"))
		Expect(s.post("reject", url.Values{"plan": {"abc"}})).To(HaveHTTPBody(ContainSubstring("This has to be filled in")))
		Expect(s.follow(s.post("reject", url.Values{"plan": {"abc"}, "reason": {"<b>no"}}))).To(ContainSubstring("Rejected the plan abc"))
		Expect(s.get(plan)).To(And(ContainSubstring("rejected: &lt;b&gt;no"), Not(ContainSubstring("data-action"))))
	})

	It("warns that a decision waits for a suspended Stack", func() {
		s.follow(s.post("suspend", nil))
		Expect(s.follow(s.post("retry", nil))).To(containAll("notice text warn", "warning: the Stack app is suspended"))
	})

	It("creates a StackOperation only when the very text that it showed comes back confirmed", func(ctx context.Context) {
		form := url.Values{"resources": {" logs \r\n\r\n--server=elsewhere"}}
		asked := s.post("forget", form).Body.String()
		digest := regexp.MustCompile(`name="confirmed" value="(\w+)"`).FindStringSubmatch(asked)[1]
		changed := url.Values{"resources": {"other"}, "confirmed": {digest}}
		Expect(s.post("forget", changed)).To(HaveHTTPBody(ContainSubstring("have changed")))
		Expect(s.stackOps(ctx)).To(BeEmpty())

		form.Set("confirmed", digest)
		Expect(s.follow(s.post("forget", form))).To(containAll("Created the StackOperation app-", "<td><span class=\"badge queued\">"))
		want := opv1.Spec{Stack: "app", Verb: opv1.VerbForget, Resources: []string{"logs", "--server=elsewhere"}}
		Expect(s.stackOps(ctx)).To(ConsistOf(HaveField("Spec", want)))
	})
})
