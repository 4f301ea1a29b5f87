package e2e_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/languages"
	"github.com/stackjob/stackjob/internal/preview"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

// asOnOpenShift gives a pod a read-only root, and a user that the image does not know.
var asOnOpenShift = withPod(func(pod *corev1.PodSpec) {
	pod.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(1000680000))}
	pod.Containers[0].SecurityContext = &corev1.SecurityContext{ReadOnlyRootFilesystem: new(true)}
})

// projectRepo is a Python or Go project in the testbed's git server, which the Stack app deploys.
type projectRepo struct {
	*languages.Project
	gitRepo
}

func (w *world) deployProject(project *languages.Project, changes ...func(*v1.Stack)) projectRepo {
	GinkgoHelper()
	repo := projectRepo{project, w.newGitRepo("project", gittest.RepoOptions{})}
	stack := w.newStack("app", append(changes, repo.source(v1.GitSource{Commit: repo.commit(project.Files)}), asOnOpenShift)...)
	stack.Spec.WorkspaceTemplate.Spec.Image = cluster.Tag(w.ctx, project.Image)
	// The suite's images set this, and Pulumi's own do not. It would make a destroy install.
	stack.Spec.EnvRefs["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = fixture.Literal("false")
	for name, text := range project.Env {
		stack.Spec.EnvRefs[name] = fixture.Literal(text)
	}
	w.create(stack)
	w.ready("app")
	Expect(w.cloud()).To(ConsistOf("app=one 1.0.0"))
	return repo
}

// update deploys a commit with another text, and returns the run's log.
func (r projectRepo) update(text string, changes ...func(*v1.Stack)) string {
	GinkgoHelper()
	r.SetText(text)
	last, commit := r.w.ready("app").Status.LastUpdate.Name, r.commit(r.Files)
	r.w.jobEnd(last)
	edit(r.w, "app", func(stack *v1.Stack) {
		for _, change := range append(changes, atCommit(commit)) {
			change(stack)
		}
	})
	run := r.w.readyAfter("app", last).Status.LastUpdate.Name
	Expect(r.w.cloud()).To(ConsistOf("app=" + text + " 1.0.0"))
	r.w.jobEnd(run)
	return r.w.loggedBy(run)
}

// preview has a commit with another text previewed, as a pull request's would be, and returns the run's log.
func (r projectRepo) preview(text string) string {
	GinkgoHelper()
	r.SetText(text)
	stack := preview.Personal(get[v1.Stack](r.w, "app"), "app-preview", preview.Source{Ref: r.commit(r.Files)})
	r.w.create(stack)
	run := stack.RunName(1)
	Expect(r.w.result(run)).To(And(HaveField("Message", ""), HaveField("Changes", HaveKeyWithValue("update", int32(1)))))
	return r.w.loggedBy(run)
}

func (r projectRepo) loseIndex() { must(r.w.Testbed.Downloads().Remove(r.w.ctx, languages.IndexDir)) }

// writesToCache is Python that tries to leave a file in the cache.
const writesToCache = `
import contextlib
with contextlib.suppress(OSError):
    open("/var/cache/stackjob/installs/intruder", "w").close()
`

var _ = DescribeTable("a Python program is installed once, and then needs no index", early, func(ctx context.Context, toolchain string) {
	w := newWorld(ctx)
	repo := w.deployProject(value(languages.Python{Toolchain: toolchain}.New(ctx, w.Namespace, "app")), onCache)
	repo.loseIndex()
	requestsToIndex := func() (count int) {
		for _, name := range []string{"pip", "word"} {
			count += value(w.Testbed.Downloads().Requests(ctx, languages.IndexDir+"/"+name+"/"))
		}
		return count
	}
	asked := requestsToIndex()
	Expect(repo.update("two")).To(ContainSubstring(tookTheTree))

	By("previewing a branch, which can read the cache and no more")
	repo.Files["__main__.py"] += writesToCache
	Expect(repo.preview("three")).To(ContainSubstring(tookTheTree))
	Expect(w.State.List(ctx, "installs")).To(And(ContainElement(HaveSuffix(".zip")), Not(ContainElement(HaveSuffix("intruder")))))

	w.deleteStack("app")
	w.gone("app")
	Expect(w.cloud()).To(BeEmpty())
	Expect(requestsToIndex()).To(Equal(asked))
},
	Entry("with pip", teardownTimeout, "pip"),
	Entry("with uv", teardownTimeout, "uv"),
)

var _ = Describe("a Go program", early, func() {
	It("is downloaded and compiled once, and linked once for each change", teardownTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		repo := w.deployProject(value(languages.NewGo(ctx, w.Namespace, "app")), onCache)
		repo.loseIndex()
		printsCommands := func(stack *v1.Stack) { stack.Spec.EnvRefs["GOFLAGS"] = fixture.Literal("-x") }
		compilesAndLinks := func(log string) [2]int {
			return [2]int{strings.Count(log, "/compile -o "), strings.Count(log, "/link -o ")}
		}
		Expect(compilesAndLinks(repo.update("two", printsCommands, onlyIfDestructive))).To(Equal([2]int{1, 1}), "in two runs of the program")
		repo.Files["README.md"] = "new"
		Expect(compilesAndLinks(repo.update("two"))).To(Equal([2]int{0, 0}))
		Expect(compilesAndLinks(repo.preview("three"))).To(Equal([2]int{1, 1}))
	})
})

var _ = DescribeTable("without a cache, the variables of Pulumi's image work under a read-only root",
	func(ctx context.Context, newProject func(*world) (*languages.Project, error)) {
		w := newWorld(ctx)
		w.deployProject(value(newProject(w)))
	},
	Entry("for uv", teardownTimeout, func(w *world) (*languages.Project, error) {
		return languages.Python{Toolchain: "uv"}.New(w.ctx, w.Namespace, "app")
	}),
	Entry("for Go", teardownTimeout, func(w *world) (*languages.Project, error) { return languages.NewGo(w.ctx, w.Namespace, "app") }),
)
