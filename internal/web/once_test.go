package web

import (
	"context"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
)

// hiddenValue returns the value of a screen's first hidden field of this name.
func hiddenValue(screen, name string) string {
	GinkgoHelper()
	found := regexp.MustCompile(`name="` + name + `" value="(\w+)"`).FindStringSubmatch(screen)
	Expect(found).To(HaveLen(2), "The screen has no field %s.", name)
	return found[1]
}

// filledIn returns a form as a newly opened screen would send it.
func (s site) filledIn(form url.Values) url.Values {
	GinkgoHelper()
	form.Set("once", hiddenValue(s.get("/stacks/dev/app"), "once"))
	return form
}

// confirmationOf sends a form, and returns what its confirmation screen would send.
func (s site) confirmationOf(action string, form url.Values) url.Values {
	GinkgoHelper()
	screen := s.post(action, form).Body.String()
	form.Set("once", hiddenValue(screen, "once"))
	form.Set("confirmed", hiddenValue(screen, "confirmed"))
	return form
}

// replica returns another server of the page, for the same cluster.
func (s site) replica() site { return siteOver(&cluster.Client{WithWatch: s.WithWatch}) }

var _ = Describe("A form", func() {
	var (
		s      site
		stack  *v1.Stack
		expiry time.Time
	)
	BeforeEach(func() {
		stack, expiry = plannedStack(), time.Now().Add(time.Hour).Truncate(time.Second)
		stack.Status.Expiry = &v1.Expiry{At: metav1.NewTime(expiry)}
		s = newSite(stack)
	})
	annotation := func(ctx context.Context, name string) string {
		GinkgoHelper()
		Expect(s.Get(ctx, client.ObjectKeyFromObject(stack), stack)).To(Succeed())
		return stack.Annotations[name]
	}

	It("has a token in every template, if it changes anything", func() {
		names, err := fs.Glob(files, "templates/*.html")
		Expect(err).NotTo(HaveOccurred())
		var forms []string
		for _, name := range names {
			text, err := files.ReadFile(name)
			Expect(err).NotTo(HaveOccurred())
			for _, form := range regexp.MustCompile(`(?s)<form[^>]*method="post".*?</form>`).FindAllString(string(text), -1) {
				if !strings.Contains(form, `/reveal"`) {
					forms = append(forms, form)
				}
			}
		}
		Expect(forms).To(HaveEach(ContainSubstring(`{{template "once"}}`)))
	})

	It("keeps its token while its screen is polled, and gets another on a new screen", func() {
		first := hiddenValue(s.get("/stacks/dev/app"), "once")
		poll, answer := httptest.NewRequest(http.MethodGet, "http://localhost/secret/stacks/dev/app", nil), httptest.NewRecorder()
		poll.Header.Set(formTokenHeader, first)
		s.handler.ServeHTTP(answer, poll)
		Expect(hiddenValue(answer.Body.String(), "once")).To(Equal(first))
		Expect(hiddenValue(s.get("/stacks/dev/app"), "once")).NotTo(Equal(first))
	})

	It("creates one StackOperation, however often it reaches however many servers at once", func(ctx context.Context) {
		form := s.confirmationOf("replace", s.filledIn(url.Values{"resources": {"logs"}}))
		servers := []site{s, s.replica(), s.replica()}
		results := make([]string, 12)
		var sends sync.WaitGroup
		for i := range results {
			sends.Go(func() { results[i] = servers[i%len(servers)].post("replace", form).Header().Get("Location") })
		}
		sends.Wait()
		Expect(s.stackOps(ctx)).To(HaveLen(1))
		Expect(results).To(HaveEach(And(Equal(results[0]), ContainSubstring("?note="))))
		Expect(s.get(strings.TrimPrefix(results[0], "/secret"))).To(ContainSubstring("has acted only once"))

		By("a reload of the confirmation")
		form.Del("confirmed")
		Expect(s.post("replace", form)).To(HaveHTTPHeaderWithValue("Location", results[0]))

		By("the same values on a new screen")
		s.follow(s.post("replace", s.confirmationOf("replace", s.filledIn(form))))
		Expect(s.stackOps(ctx)).To(HaveLen(2))
	})

	It("does not undo a later decision, even after a restart", func(ctx context.Context) {
		suspend := s.filledIn(url.Values{})
		first := s.post("suspend", suspend).Header().Get("Location")
		s.follow(s.post("resume", s.filledIn(url.Values{})))
		for server, says := range map[*site]string{&s: "has acted only once", new(s.replica()): "carried out already"} {
			again := server.post("suspend", suspend)
			Expect(again).To(HaveHTTPHeaderWithValue("Location", first))
			Expect(server.follow(again)).To(ContainSubstring(says))
			Expect(annotation(ctx, v1.AnnotationSuspend)).To(BeEmpty())
		}
	})

	It("asks for one run if another server gets in between its read and its write", func(ctx context.Context) {
		form := s.filledIn(url.Values{})
		var request string
		overtaken := siteOver(&cluster.Client{WithWatch: interceptor.NewClient(s.WithWatch, interceptor.Funcs{
			Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
				if request == "" {
					s.follow(s.post("retry", form))
					request = annotation(ctx, v1.AnnotationRequest)
				}
				return c.Patch(ctx, object, patch, options...)
			},
		})})
		Expect(overtaken.follow(overtaken.post("retry", form))).To(ContainSubstring("carried out already"))
		Expect(annotation(ctx, v1.AnnotationRequest)).To(And(Equal(request), Not(BeEmpty())))
	})

	It("can be corrected after a refusal, which shows what was typed", func(ctx context.Context) {
		form := s.filledIn(url.Values{"by": {"<two> days"}})
		refused := s.post("extend", form)
		Expect(refused).To(HaveHTTPStatus(http.StatusConflict))
		Expect(refused.Body.String()).To(containAll("By how long", "&lt;two&gt; days", `href="/secret/stacks/dev/app">Back to the form`))
		form.Set("by", "48h")
		s.follow(s.post("extend", form))
		Expect(time.Parse(time.RFC3339, annotation(ctx, v1.AnnotationExpireAt))).To(BeTemporally("~", expiry.Add(48*time.Hour), time.Minute))
	})

	It("leaves only a few keys on its Stack", func(ctx context.Context) {
		for range maxFormsOnStack + 2 {
			s.follow(s.post("retry", nil))
		}
		Expect(strings.Fields(annotation(ctx, annotationForms))).To(HaveLen(maxFormsOnStack))
	})

	It("is said not to have arrived if a login leads to its address", func() {
		answer := s.request(http.MethodGet, "/stacks/dev/app/do/retry", nil)
		Expect(answer.Body.String()).To(containAll("Nothing was changed", "no form has arrived", "Back to the form"))
		Expect(s.request(http.MethodGet, "/stacks/dev/app/other", nil)).To(HaveHTTPStatus(http.StatusNotFound))
	})
})
