package cli

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var _ = Describe("status", func() {
	DescribeTable("names the next command",
		func(ctx context.Context, want string, edits ...edit) {
			Expect(newWorld(newStack(edits...)).prints(ctx, "status", "app", "-n", "dev")).To(ContainSubstring("  stackjob " + want + " -n dev "))
		},
		Entry("for a run", "wait app", running("app-1")),
		Entry("for a failure", "logs app app-1", failed("no")),
		Entry("for a plan", "approve app abc", planned),
		Entry("for a lost run", "unlock app", lost),
		Entry("for pending creates", "resolve app", interrupted),
		Entry("for a failing destroy", "abandon app", deleting, stalled(v1.ReasonUpdateFailed, "no")),
		Entry("for a suspended Stack", "resume app", succeeded("app-1"), annotated(v1.AnnotationSuspend, "true")),
	)

	It("does not call a Stack ready for an earlier change", func(ctx context.Context) {
		Expect(newWorld(newStack(succeeded("app-1"), respecified)).prints(ctx, "status")).To(MatchRegexp(`app +pending`))
	})

	It("lets nothing in a message act on the terminal", func(ctx context.Context) {
		w := newWorld(newStack(failed("no"+hostile), func(s *v1.Stack) { s.Status.LastUpdate.Message = hostile }))
		Expect(w.prints(ctx, "status", "app")).To(And(bePlain(), ContainSubstring("Why:       no\n")))
		Expect(w.prints(ctx, "status", "app", "-o", "json")).To(And(bePlain(), ContainSubstring(`\u009b\u202e`)))
	})
})

var _ = Describe("history", func() {
	It("lists runs in order, whatever their ConfigMaps hold", func(ctx context.Context) {
		garbled := results("app-9", v1.PurposeApply, v1.OutcomeFailed)
		garbled.Data[protocol.KeyResult] = "{" + hostile
		w := newWorld(results("app-10", v1.PurposePlan, v1.OutcomeSucceeded, bucketCreated), garbled)
		Expect(w.prints(ctx, "history", "app")).To(MatchRegexp(`^RUN .*\napp-9 +up +running\napp-10 +up \(plan\) +succeeded +create 1\n$`))
	})
})

var _ = Describe("diff", func() {
	It("prefers the pending plan to a later run", func(ctx context.Context) {
		w := newWorld(newStack(planned), results("app-1", v1.PurposePlan, v1.OutcomeSucceeded, bucketCreated), results("app-2", v1.PurposeApply, ""))
		Expect(w.prints(ctx, "diff", "app")).To(MatchRegexp(`\+ create +aws:s3:Bucket +logs`))
		Expect(w.refuses(ctx, "diff", "app", "2")).To(ContainSubstring("has not ended"))
	})

	It("keeps the links and mentions of a forged summary out of its Markdown", func(ctx context.Context) {
		cm := results("app-1", v1.PurposeApply, v1.OutcomeSucceeded, bucketCreated)
		delete(cm.Data, protocol.KeyChanges)
		genuine := cm.Data[protocol.KeySummary]
		cm.Data[protocol.KeySummary] += "![x](https://example.com/x) @everyone" + hostile + "\n| create | t | @everyone | | done |\n| a | b | c | d | @everyone |\n"
		Expect(newWorld(cm).prints(ctx, "diff", "app", "-o", "markdown")).To(Equal(genuine + "| `create` | `t` | `@everyone` |  | done |\n"))
	})

	DescribeTable("prints the same from changes.json as from the summary alone",
		func(ctx context.Context, format, want string) {
			updated := protocol.Step{Op: "update", State: protocol.StepFailed, URN: queueURN, Properties: []string{"delay", "tags"}}
			cm := results("app-1", v1.PurposeApply, v1.OutcomeFailed, bucketCreated, updated)
			printed := newWorld(cm.DeepCopy()).prints(ctx, "diff", "app", "-o", format)
			Expect(printed).To(MatchRegexp(want))
			delete(cm.Data, protocol.KeyChanges)
			Expect(newWorld(cm).prints(ctx, "diff", "app", "-o", format)).To(Equal(printed))
		},
		EntryDescription("as %[1]s"),
		Entry(nil, "text", `~ update +aws:sqs:Queue +jobs +failed +delay, tags\n$`),
		Entry(nil, "json", `"name": "jobs",\s+"properties": \[\s+"delay",\s+"tags"\s+\],\s+"state": "failed"\s+}`),
		Entry(nil, "markdown", "`jobs` . `delay, tags` . failed"),
	)

	It("gives an empty list in JSON for a run without changes", func(ctx context.Context) {
		w := newWorld(results("app-1", v1.PurposeApply, v1.OutcomeSucceeded))
		Expect(w.prints(ctx, "diff", "app", "-o", "json")).To(HaveSuffix("\"changes\": [],\n  \"cut\": false\n}\n"))
	})

	It("says that a list is not complete", func(ctx context.Context) {
		cm := results("app-1", v1.PurposeApply, v1.OutcomeSucceeded)
		cm.Data[protocol.KeyChanges] = `{"version":1,"steps":[],"omitted":3}`
		w := newWorld(cm)
		Expect(w.prints(ctx, "diff", "app")).To(ContainSubstring("This list is not complete"))
		Expect(w.prints(ctx, "diff", "app", "-o", "markdown")).To(ContainSubstring("This list is not complete"))
		Expect(w.prints(ctx, "diff", "app", "-o", "json")).To(ContainSubstring(`"cut": true`))
	})

	It("neither shows nor offers to approve changes that cannot be read", func(ctx context.Context) {
		cm := results("app-1", v1.PurposePlan, v1.OutcomeSucceeded, bucketCreated)
		cm.Data[protocol.KeyChanges] = "{" + hostile
		w := newWorld(newStack(planned), cm)
		Expect(w.refuses(ctx, "diff", "app")).To(And(bePlain(), ContainSubstring("the run app-1: changes.json cannot be read")))
		Expect(w.refuses(ctx, "approve", "app", "--yes")).To(ContainSubstring("changes.json cannot be read"))
		Expect(w.stack(ctx).Annotations).To(BeEmpty())
	})
})

var _ = Describe("outputs", func() {
	var (
		stack  *v1.Stack
		secret *corev1.Secret
	)
	BeforeEach(func() {
		stack = newStack(func(s *v1.Stack) {
			s.Status.Outputs = map[string]apiextensionsv1.JSON{"ports": {Raw: []byte(`[80]`)}, "password": {Raw: []byte(`"[secret]"`)}}
		})
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "dev", Name: "app-outputs",
				Labels:      map[string]string{v1.LabelComponent: v1.ComponentOutputs, v1.LabelStackName: "app"},
				Annotations: map[string]string{v1.AnnotationStack: "app", v1.AnnotationSecretOutputs: `["password","key"]`},
			},
			Data: map[string][]byte{"ports": []byte(`[80]`), "password": []byte("hunter2"), "key": []byte("pem"), "large": []byte("text")},
		}
	})

	It("masks secrets unless asked", func(ctx context.Context) {
		w := newWorld(stack, secret)
		Expect(w.prints(ctx, "outputs", "app", "-o", "json")).To(MatchJSON(`{"ports":[80],"password":"[secret]","key":"[secret]","large":"text"}`))
		Expect(w.prints(ctx, "outputs", "app")).To(And(ContainSubstring("[secret]"), Not(ContainSubstring("hunter2"))))
		Expect(w.refuses(ctx, "outputs", "app", "password")).To(ContainSubstring("--show-secrets"))
		Expect(w.prints(ctx, "outputs", "app", "password", "--show-secrets")).To(Equal("hunter2\n"))
	})

	It("masks all that the status lacks if the list of secret ones cannot be read", func(ctx context.Context) {
		delete(secret.Annotations, v1.AnnotationSecretOutputs)
		Expect(newWorld(stack, secret).prints(ctx, "outputs", "app", "-o", "json")).To(
			MatchJSON(`{"ports":[80],"password":"[secret]","key":"[secret]","large":"[secret]"}`))
	})

	It("does not read someone else's Secret of that name", func(ctx context.Context) {
		secret.Labels = nil
		Expect(newWorld(stack, secret).refuses(ctx, "outputs", "app", "password", "--show-secrets")).To(ContainSubstring("lacks the output password"))
	})
})

var _ = Describe("The binary", func() {
	It("calls itself kubectl stackjob as a plugin", func(ctx context.Context) {
		w := newWorld(newStack(planned))
		w.argv0 = "/usr/local/bin/kubectl-stackjob"
		Expect(w.prints(ctx, "status", "app")).To(ContainSubstring("  kubectl stackjob approve app abc"))
		Expect(w.prints(ctx, "wait", "--help")).To(And(ContainSubstring("kubectl stackjob wait STACK"), ContainSubstring("kubectl stackjob wait dev-app")))
	})

	It("completes Stacks and plans for kubectl", func(ctx context.Context) {
		w := newWorld(newStack(planned), newStack(func(s *v1.Stack) { s.Name = "other" }))
		w.argv0 = "kubectl_complete-stackjob"
		Expect(w.prints(ctx, "wait", "a")).To(Equal("app\n:4\n"))
		Expect(w.prints(ctx, "approve", "app", "")).To(Equal("abc\n:4\n"))
	})

	It("explains a mistake in its arguments", func(ctx context.Context) {
		Expect(newWorld().refuses(ctx, "wait")).To(HavePrefix("error: name a Stack\nUsage: stackjob wait STACK"))
		Expect(newWorld().refuses(ctx, "status", "-o", "yaml")).To(ContainSubstring("use one of text, json"))
	})

	It("knows its version", func(ctx context.Context) {
		Expect(newWorld().prints(ctx, "version")).To(HavePrefix("stackjob v1.2.3 "))
	})
})
