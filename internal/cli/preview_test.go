package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("preview with --ref or --dir", func() {
	var (
		w   *world
		dir string
		// lacking has the rights that the person does not have, and failing the error of creating a Secret.
		lacking []string
		failing error
	)
	BeforeEach(func() {
		lacking, failing = nil, nil
		dir = GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte("name: app"), 0o644)).To(Succeed())
		w = newWorld(newStack(func(s *v1.Stack) {
			s.Spec.GitSource = v1.GitSource{ProjectRepo: "https://git.example/infra", Branch: "main"}
		}))
		w.WithWatch = interceptor.NewClient(w.WithWatch, interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
				if review, isReview := object.(*authorizationv1.SelfSubjectAccessReview); isReview {
					right := review.Spec.ResourceAttributes
					review.Status.Allowed = !slices.Contains(lacking, right.Verb+" "+right.Resource)
					return nil
				}
				if _, isSecret := object.(*corev1.Secret); isSecret && failing != nil {
					return failing
				}
				return c.Create(ctx, object, options...)
			},
		})
	})
	previews := func(ctx context.Context) []v1.Stack {
		var list v1.StackList
		Expect(w.List(ctx, &list, client.HasLabels{v1.LabelPersonalPreview})).To(Succeed())
		return list.Items
	}
	AfterEach(func(ctx context.Context) { Expect(previews(ctx)).To(BeEmpty()) })

	// start returns once the command watches its preview.
	start := func(ctx context.Context, args ...string) (invocation, *v1.Stack) {
		command := w.start(ctx, append([]string{"preview", "app"}, args...)...)
		Eventually(w.watches).Should(Receive())
		return command, &previews(ctx)[0]
	}
	finish := func(ctx context.Context, preview *v1.Stack, outcome v1.Outcome, status edit) {
		logbook := results("app-1", v1.PurposePersonal, outcome, bucketCreated)
		logbook.Labels[v1.LabelStackName] = preview.Name
		Expect(w.Create(ctx, logbook)).To(Succeed())
		Expect(w.Update(ctx, edited(preview, status))).To(Succeed())
	}

	It("prints the changes as diff does", func(ctx context.Context) {
		command, preview := start(ctx, "--ref", "topic")
		Expect(preview.Spec.Commit).To(Equal("topic"))
		finish(ctx, preview, v1.OutcomeSucceeded, succeeded("app-1"))
		stdout, _ := command.exits(exitSucceeded)
		Expect(stdout).To(Equal(w.prints(ctx, "diff", preview.Name)))
		Expect(stdout).To(ContainSubstring("aws:s3:Bucket"))
	})

	It("prints a failure as JSON, and the log that is about to go", func(ctx context.Context) {
		command, preview := start(ctx, "--dir", dir, "-o", "json")
		finish(ctx, preview, v1.OutcomeFailed, failed("To try again: kubectl annotate"))
		stdout, stderr := command.exits(exitFailed)
		Expect(stdout).To(And(ContainSubstring(`"stack": "app"`), ContainSubstring(`"outcome": "failed"`), Not(ContainSubstring("kubectl"))))
		Expect(stderr).To(And(ContainSubstring("kept of app-1"), bePlain()))
	})

	It("sends the files in a Secret that the preview owns, and ends on Ctrl-C", func(ctx context.Context) {
		interruptible, interrupt := context.WithCancel(ctx)
		command, preview := start(interruptible, "--dir", dir)
		var secret corev1.Secret
		Expect(w.Get(ctx, client.ObjectKey{Namespace: "dev", Name: preview.Spec.WorkingTree.SecretName}, &secret)).To(Succeed())
		Expect(secret.OwnerReferences).To(ConsistOf(HaveField("Name", preview.Name)))
		interrupt()
		command.exits(exitInterrupted)
	})

	It("ends with its timeout", func(ctx context.Context) {
		stdout, _ := w.start(ctx, "preview", "app", "--ref", "topic", "--timeout", "50ms").exits(exitTimedOut)
		Expect(stdout).To(ContainSubstring("did not end in time"))
	})

	It("fails if someone deletes the preview", func(ctx context.Context) {
		command, preview := start(ctx, "--ref", "topic")
		Expect(w.Delete(ctx, preview)).To(Succeed())
		_, stderr := command.exits(exitError)
		Expect(stderr).To(ContainSubstring("was deleted before its result was read"))
	})

	It("fails if the files are refused", func(ctx context.Context) {
		failing = errors.New("exceeded quota")
		Expect(w.refuses(ctx, "preview", "app", "--dir", dir)).To(ContainSubstring("sending the files: exceeded quota"))
	})

	It("names each right that is lacking", func(ctx context.Context) {
		lacking = []string{"delete stacks", "create secrets"}
		Expect(w.refuses(ctx, "preview", "app", "--dir", dir)).To(HaveSuffix("in the namespace dev you may not: delete stacks, create secrets\n"))
		Expect(w.refuses(ctx, "preview", "app", "--ref", "topic")).To(HaveSuffix("you may not: delete stacks\n"))
	})

	DescribeTable("refuses", func(ctx context.Context, change edit, message string, args ...string) {
		w.change(ctx, change)
		Expect(w.refuses(ctx, append([]string{"preview", "app"}, args...)...)).To(ContainSubstring(message))
	},
		Entry("an empty ref", all(), "name a branch", "--ref="),
		Entry("an empty directory name", all(), "a directory with --dir", "--dir="),
		Entry("both flags", all(), "none of the others", "--ref=a", "--dir=b"),
		Entry("a ref of a Program", func(s *v1.Stack) { s.Spec = v1.StackSpec{ProgramRef: &v1.ProgramReference{Name: "app"}} }, "use --dir", "--ref=a"),
		Entry("a Stack without a source", func(s *v1.Stack) { s.Spec = v1.StackSpec{} }, "names no source", "--dir=."),
	)
})
