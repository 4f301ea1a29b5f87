package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
)

var _ = Describe("A note", func() {
	DescribeTable("follows its operation, on any server", func(ctx context.Context, outcome v1.Outcome, tone, says string) {
		s := newSite(plannedStack())
		screen := strings.TrimPrefix(s.post("preview", nil).Header().Get("Location"), "/secret")
		stackOp := s.stackOps(ctx)[0]
		stackOp.Status.Outcome = outcome
		stackOp.Status.Conditions = []metav1.Condition{{Type: v1.ConditionReady, Message: "So it stands."}}
		Expect(s.Update(ctx, &stackOp)).To(Succeed())
		for _, server := range []site{s, s.replica()} {
			Expect(server.get(screen)).To(containAll(`class="notice text `+tone+`"`, "The operation “preview” "+says+". So it stands."))
		}

		Expect(s.Delete(ctx, &stackOp)).To(Succeed())
		Expect(s.get(screen)).To(containAll(`class="notice text running"`, "withdrawn or removed"))
	},
		Entry(nil, v1.Outcome(""), "running", "has not ended yet"),
		Entry(nil, v1.OutcomeAwaitingApproval, "running", "awaits approval"),
		Entry(nil, v1.OutcomeSucceeded, "good", "has succeeded"),
		Entry(nil, v1.OutcomeFailed, "warn", "has failed"),
		Entry(nil, v1.OutcomeRejected, "warn", "was rejected"),
	)

	It("is not green about a run that may yet fail, and is not on an error screen", func(ctx context.Context) {
		stack := plannedStack()
		s := newSite(stack)
		screen := strings.TrimPrefix(s.post("retry", nil).Header().Get("Location"), "/secret")
		Expect(s.get(screen)).To(containAll(`class="notice text running"`, "Asked for a run"))
		Expect(s.Delete(ctx, stack)).To(Succeed())
		gone := s.request(http.MethodGet, screen, nil).Body.String()
		Expect(gone).To(And(ContainSubstring("there is no Stack app"), Not(ContainSubstring("Asked for a run"))))
	})

	It("is added to the query of the next screen", func() {
		answer := httptest.NewRecorder()
		v := &visit{w: answer, r: httptest.NewRequest(http.MethodPost, "/form", nil)}
		Expect(v.redirect("/?namespace=dev&note=old#needs", "new")).To(Succeed())
		Expect(answer).To(HaveHTTPHeaderWithValue("Location", "/?namespace=dev&note=new#needs"))
	})
})

var _ = DescribeTable("A confirmation leads back", func(namespace, stack, want string) {
	answer := httptest.NewRecorder()
	v := &visit{w: answer, r: httptest.NewRequest(http.MethodPost, "/form", nil), base: "/secret", namespace: namespace, name: stack}
	Expect(v.askToConfirm(form{}, "Sure?")).To(Succeed())
	Expect(answer.Body.String()).To(And(ContainSubstring(`href="`+want+`">Go back`), Not(ContainSubstring(`"></a>`))))
},
	Entry("to its Stack", "dev", "app", "/secret/stacks/dev/app"),
	Entry("to its namespace", "dev", "", "/secret/?namespace=dev"),
	Entry("to all Stacks", "", "", "/secret/"),
)

var _ = Describe("The page's refusals, warnings and confirmations", func() {
	It("name no flag and no command", func() {
		atRest, creating, rejected := plannedStack(), plannedStack(), plannedStack()
		atRest.Status = v1.StackStatus{Expiry: &v1.Expiry{Expired: true}}
		creating.Status.PendingOperations = []v1.PendingOperation{{Type: "creating", URN: bucketURN}}
		rejected.Annotations = map[string]string{v1.AnnotationReject: "abc no", v1.AnnotationSuspend: "true"}
		for _, stack := range []*v1.Stack{atRest, creating, rejected} {
			for _, action := range actions.All() {
				d := action.Describe()
				form := url.Values{}
				for _, param := range d.Params {
					if param.Presence != actions.Optional {
						form.Set(param.Name, "abc")
					}
				}
				s := newSite(stack.DeepCopy())
				answer := s.post(d.Name(), form)
				screen := answer.Body.String()
				if answer.Code == http.StatusSeeOther {
					screen = s.follow(answer)
				}
				_, main, _ := strings.Cut(screen, "<main")
				firstText, _, found := strings.Cut(main, "</p>")
				Expect(found).To(BeTrue())
				Expect(firstText).NotTo(MatchRegexp(`\s--\w|stackjob \w|kubectl `), d.Name())
			}
		}
	})

	DescribeTable("name the way out", func(action string, form url.Values, want string) {
		Expect(newSite(plannedStack()).post(action, form)).To(HaveHTTPBody(ContainSubstring(want)))
	},
		Entry(nil, "cancel", url.Values{"run": {"app-1"}}, "keep one from starting with the button “Suspend”"),
		Entry(nil, "unlock", nil, "needs the button “Remove someone&#39;s lock”"),
		Entry(nil, "override", nil, "see what it is doing on the Stack&#39;s screen"),
	)
})
