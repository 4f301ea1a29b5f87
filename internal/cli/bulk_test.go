package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

var (
	bucketTagged = protocol.Step{Op: "update", State: protocol.StepPlanned, URN: bucketURN, Properties: []string{"tags"}}
	queueDeleted = protocol.Step{Op: "delete", State: protocol.StepPlanned, URN: queueURN}
)

// prodStack returns a Stack with the label tier=prod.
func prodStack(name string, edits ...edit) *v1.Stack {
	return newStack(func(s *v1.Stack) { s.Name, s.UID, s.Labels = name, types.UID(name), map[string]string{"tier": "prod"} }, all(edits...))
}

func logbookOf(stack, run string, purpose v1.Purpose, steps ...protocol.Step) *corev1.ConfigMap {
	cm := results(run, purpose, v1.OutcomeSucceeded, steps...)
	cm.Labels[v1.LabelStackName], cm.Labels[v1.LabelRun] = stack, run
	return cm
}

// withPlan returns a Stack of the tier prod whose plan awaits approval, and that plan's logbook.
func withPlan(name string, steps ...protocol.Step) (*v1.Stack, *corev1.ConfigMap) {
	stack := prodStack(name, planned, settledAs(v1.OutcomeAwaitingApproval, name+"-1"))
	plan := stack.Status.PendingPlan
	plan.ID, plan.Run, plan.Revision = "plan-"+name, name+"-1", "r2"
	plan.Changes, _ = protocol.Count(protocol.AsChanges(steps))
	return stack, logbookOf(name, plan.Run, v1.PurposePlan, steps...)
}

func (w *world) addPlan(ctx context.Context, name string, steps ...protocol.Step) {
	GinkgoHelper()
	stack, logbook := withPlan(name, steps...)
	Expect(errors.Join(w.Create(ctx, stack), w.Create(ctx, logbook))).To(Succeed())
}

func (w *world) changeNamed(ctx context.Context, name string, edits ...edit) {
	GinkgoHelper()
	var stack v1.Stack
	Expect(w.Get(ctx, client.ObjectKey{Namespace: "dev", Name: name}, &stack)).To(Succeed())
	Expect(w.Update(ctx, edited(&stack, edits...))).To(Succeed())
}

// annotations returns the value of an annotation for each Stack that has it.
func (w *world) annotations(ctx context.Context, key string) map[string]string {
	GinkgoHelper()
	var list v1.StackList
	Expect(w.List(ctx, &list)).To(Succeed())
	values := map[string]string{}
	for _, stack := range list.Items {
		if value, has := stack.Annotations[key]; has {
			values[stack.Name] = value
		}
	}
	return values
}

// beforePatch calls a function before each patch. Its error is the API server's answer.
func (w *world) beforePatch(hook func(name string) error) {
	w.WithWatch = interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			if err := hook(object.GetName()); err != nil {
				return err
			}
			return c.Patch(ctx, object, patch, options...)
		},
	})
}

// countRequests returns a function that gives the number of requests of each verb since it was last called.
func (w *world) countRequests() func() map[string]int {
	var lock sync.Mutex
	counts := map[string]int{}
	count := func(verb string) {
		lock.Lock()
		defer lock.Unlock()
		counts[verb]++
	}
	w.beforePatch(func(string) error { count("patch"); return nil })
	w.WithWatch = interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
			count("get")
			return c.Get(ctx, key, object, options...)
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			count("list")
			return c.List(ctx, list, options...)
		},
		Create: func(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.CreateOption) error {
			count("create")
			object.(*authenticationv1.SelfSubjectReview).Status.UserInfo.Username = "alice"
			return nil
		},
	})
	return func() map[string]int {
		defer clear(counts)
		return maps.Clone(counts)
	}
}

func replanned(s *v1.Stack) {
	plan := s.Status.PendingPlan
	s.Status.PastPlans = []v1.PastPlan{{ID: plan.ID, Outcome: v1.PlanReplaced, Cause: "a new revision"}}
	plan.ID = "newer"
}

var _ = Describe("With -l", func() {
	var w *world
	BeforeEach(func(ctx context.Context) {
		w = newWorld(newStack(planned), prodStack("late", running("late-1")))
		w.addPlan(ctx, "asia", bucketTagged, queueDeleted)
		w.addPlan(ctx, "eu", bucketTagged)
		w.addPlan(ctx, "us", bucketTagged)
	})

	const review = `Awaiting approval: 3 plans in 2 groups.

Group 1, 2 plans: update 1
  eu  plan-eu  r2
  us  plan-us  r2

  CHANGE  TYPE           NAME  STATE    PROPERTIES
~ update  aws:s3:Bucket  logs  planned  tags

Group 2, 1 plan: delete 1, update 1
  asia  plan-asia  r2
  Only here: delete aws:sqs:Queue jobs

  CHANGE  TYPE           NAME  STATE    PROPERTIES
- delete  aws:sqs:Queue  jobs  planned
~ update  aws:s3:Bucket  logs  planned  tags

No waiting plan (running): late

Steps that may lose a resource:
- delete aws:sqs:Queue jobs in asia
`

	It("diff groups the waiting plans, and ends with the deletes", func(ctx context.Context) {
		Expect(w.prints(ctx, "diff", "-l", "tier=prod")).To(Equal(review))
		var decoded view.Review
		Expect(json.Unmarshal([]byte(w.prints(ctx, "diff", "-l", "tier=prod", "-o", "json")), &decoded)).To(Succeed())
		Expect(decoded.Groups[0].Plans).To(HaveExactElements(HaveField("ID", "plan-eu"), HaveField("Stack", "us")))
	})

	It("diff lets nothing in a plan act on the terminal", func(ctx context.Context) {
		w.addPlan(ctx, "odd", protocol.Step{Op: "delete", State: protocol.StepPlanned, URN: queueURN + hostile, Properties: []string{hostile}})
		w.changeNamed(ctx, "odd", func(s *v1.Stack) {
			s.Status.PendingPlan.Note, s.Status.PendingPlan.Changes[hostile] = "Again."+hostile, 1
		})
		Expect(w.prints(ctx, "diff", "-l", "tier=prod")).To(And(bePlain(), ContainSubstring("Again.")))
	})

	It("approve names the plan of an operation, and leaves it", func(ctx context.Context) {
		w.changeNamed(ctx, "eu", func(s *v1.Stack) {
			s.Status.Operation, s.Status.PendingPlan = &v1.OperationRecord{Plan: s.Status.PendingPlan}, nil
		})
		_, stderr := w.start(ctx, "approve", "-l", "tier=prod", "-y").exits(exitSucceeded)
		Expect(stderr).To(ContainSubstring("The plan plan-eu is that of an operation, and is left out: review it with stackjob approve eu\n"))
		Expect(w.annotations(ctx, v1.AnnotationApprove)).To(Equal(map[string]string{"asia": "plan-asia", "us": "plan-us"}))
	})

	It("status shows each waiting plan's id and counts", func(ctx context.Context) {
		Expect(w.prints(ctx, "status", "-l", "tier=prod")).To(MatchRegexp(
			`^NAME .* WAITING PLAN\nasia .* plan-asia: delete 1, update 1\neu .* plan-eu: update 1\nlate +running +\w+\nus .*\n$`))
	})

	It("approve shows the groups, asks once, and approves those plans", func(ctx context.Context) {
		Expect(w.refuses(ctx, "approve", "-l", "tier=prod")).To(ContainSubstring("pass --yes"))
		Expect(w.annotations(ctx, v1.AnnotationApprove)).To(BeEmpty())
		w.typed = "y\n"
		_, stderr := w.start(ctx, "approve", "-l", "tier=prod", "--steps").exits(exitSucceeded)
		Expect(stderr).To(Equal(review + "\nThis will approve 3 plans.\n\nGo ahead? [y/N] "))
		approved := map[string]string{"asia": "plan-asia", "eu": "plan-eu", "us": "plan-us"}
		Expect(w.annotations(ctx, v1.AnnotationApprove)).To(Equal(approved))
		Expect(w.annotations(ctx, v1.AnnotationApproveSteps)).To(Equal(approved))
		Expect(w.refuses(ctx, "approve", "-l", "tier=prod")).To(ContainSubstring("none of the selected Stacks has a plan"))
	})

	It("approve leaves what has changed while it asked, and names it", func(ctx context.Context) {
		w.typed = "y\n"
		w.whileAsked = func() {
			defer GinkgoRecover()
			w.changeNamed(ctx, "eu", replanned, annotated(v1.AnnotationApprove, "newer"))
			w.changeNamed(ctx, "asia", func(s *v1.Stack) { s.Labels = nil })
			w.addPlan(ctx, "new", queueDeleted)
		}
		stdout, stderr := w.start(ctx, "approve", "-l", "tier=prod").exits(exitError)
		Expect(stdout).To(MatchRegexp(`^us +done +Approved the plan plan-us.*\n` +
			`eu +not done +the plan plan-eu no longer waits \(replaced because of a new revision\).*\nasia +not done +.*labels have changed\n$`))
		Expect(stderr).To(HaveSuffix("error: done for only 1 of 3 Stacks\n"))
		Expect(w.annotations(ctx, v1.AnnotationApprove)).To(Equal(map[string]string{"eu": "newer", "us": "plan-us"}))
	})

	It("approve does not claim a plan that is replaced just before the write", func(ctx context.Context) {
		w.beforePatch(func(name string) error {
			if name == "eu" {
				w.changeNamed(ctx, name, replanned)
			}
			return nil
		})
		stdout, _ := w.start(ctx, "approve", "-l", "tier=prod", "-y").exits(exitError)
		Expect(stdout).To(MatchRegexp(`eu +not done +the plan plan-eu no longer waits`))
	})

	It("approve leaves a plan that it cannot show, which reject takes", func(ctx context.Context) {
		Expect(w.Delete(ctx, logbookOf("asia", "asia-1", v1.PurposePlan))).To(Succeed())
		stdout, stderr := w.start(ctx, "approve", "-l", "tier=prod", "-y").exits(exitError)
		Expect(stderr).To(And(ContainSubstring("not every step is listed for asia, whose plan counts: delete 1, update 1"),
			ContainSubstring("This will approve 2 plans. It leaves 1 plan that cannot be shown.")))
		Expect(stdout).To(MatchRegexp(`asia +not done +the plan plan-asia could not be shown`))
		Expect(w.annotations(ctx, v1.AnnotationApprove)).To(Equal(map[string]string{"eu": "plan-eu", "us": "plan-us"}))
		w.prints(ctx, "reject", "-l", "tier=prod", "-y", "--reason", "unseen")
		Expect(w.annotations(ctx, v1.AnnotationReject)).To(Equal(map[string]string{"asia": "plan-asia unseen"}))
	})

	It("a partial failure says what was done, what was not and what is unknown", func(ctx context.Context) {
		answers := map[string]error{
			"asia": apierrors.NewForbidden(schema.GroupResource{Resource: "stacks"}, "asia", errors.New("no")),
			"eu":   apierrors.NewTimeoutError("too slow", 0),
		}
		w.beforePatch(func(name string) error { return answers[name] })
		stdout, _ := w.start(ctx, "suspend", "-l", "tier=prod", "-o", "json").exits(exitError)
		var report bulkJSON
		Expect(json.Unmarshal([]byte(stdout), &report)).To(Succeed())
		var states []string
		for _, decision := range report.Stacks {
			states = append(states, decision.Stack+" "+string(decision.Progress))
		}
		Expect(states).To(HaveExactElements("asia not-done", "eu unknown", "late done", "us done"))
		Expect(w.annotations(ctx, v1.AnnotationSuspend)).To(Equal(map[string]string{"late": "true", "us": "true"}))
	})

	It("suspend, resume and retry reach the selected Stacks, but no preview", func(ctx context.Context) {
		Expect(w.Create(ctx, prodStack("eu-pr-7", func(s *v1.Stack) {
			s.Spec.Preview, s.Labels[v1.LabelPreviewOf] = true, "eu"
			s.OwnerReferences = []metav1.OwnerReference{{Name: "eu", Controller: new(true)}}
		}))).To(Succeed())
		w.prints(ctx, "suspend", "-l", "tier")
		Expect(w.annotations(ctx, v1.AnnotationSuspend)).To(Equal(map[string]string{"asia": "true", "eu": "true", "late": "true", "us": "true"}))
		w.prints(ctx, "resume", "-l", "tier")
		Expect(w.annotations(ctx, v1.AnnotationSuspend)).To(BeEmpty())
		w.prints(ctx, "retry", "-l", "!tier")
		Expect(w.annotations(ctx, v1.AnnotationRequest)).To(And(HaveLen(1), HaveKey("app")))
	})

	It("and -A, a command reaches every namespace and names it", func(ctx context.Context) {
		stack, logbook := withPlan("eu", queueDeleted)
		stack.Namespace, logbook.Namespace = "far", "far"
		Expect(errors.Join(w.Create(ctx, stack), w.Create(ctx, logbook))).To(Succeed())
		Expect(w.prints(ctx, "diff", "-l", "tier=prod")).To(Equal(review))
		Expect(w.prints(ctx, "diff", "-A", "-l", "tier=prod")).To(HaveSuffix("jobs in dev/asia, far/eu\n"))
		w.changeNamed(ctx, "late", succeeded(""))
		stdout, _ := w.start(ctx, "wait", "-A", "-l", "tier=prod", "-o", "json").exits(exitAwaitingApproval)
		Expect(stdout).To(ContainSubstring("stackjob approve eu plan-eu -n far"))
	})

	It("wait has one exit code and a line for each Stack, even one that loses its label", func(ctx context.Context) {
		wait := w.start(ctx, "wait", "-l", "tier=prod", "--through-approval")
		Eventually(w.watches).Should(Receive())
		w.changeNamed(ctx, "eu", func(s *v1.Stack) { s.Labels = nil })
		w.changeNamed(ctx, "us", failed("No room.\nMore."))
		Expect(w.Delete(ctx, prodStack("asia"))).To(Succeed())
		w.changeNamed(ctx, "eu", succeeded("eu-1"))
		w.changeNamed(ctx, "late", succeeded(""))
		stdout, _ := wait.exits(exitFailed)
		Expect(stdout).To(Equal(`Stack asia was overtaken by a newer change. It was deleted during the wait.
Stack eu succeeded: create 1.
Stack late succeeded.
Stack us failed: UpdateFailed. No room.
`))
	})

	It("wait keeps the outcomes that it has when its time is up", func(ctx context.Context) {
		stdout, _ := w.start(ctx, "wait", "-l", "tier=prod", "--timeout=200ms").exits(exitTimedOut)
		Expect(stdout).To(MatchRegexp(`Stack eu awaits approval of the plan plan-eu.*\nStack late has not settled after 200ms. It runs.\n`))
	})

	It("approve --wait follows the Stacks whose plans it has approved", func(ctx context.Context) {
		approve := w.start(ctx, "approve", "-l", "tier=prod", "-y", "--wait")
		Eventually(w.watches).Should(Receive())
		w.changeNamed(ctx, "asia", failed("no"))
		w.changeNamed(ctx, "eu", succeeded(""))
		w.changeNamed(ctx, "us", succeeded(""))
		stdout, _ := approve.exits(exitFailed)
		Expect(stdout).To(Equal("Stack eu succeeded.\nStack us succeeded.\nStack asia failed: UpdateFailed. no\n"))
	})

	It("a selector that matches nothing is an error", func(ctx context.Context) {
		for _, verb := range []string{"status", "diff", "wait", "approve", "reject", "retry", "suspend", "resume"} {
			Expect(w.refuses(ctx, verb, "-l", "tier=typo")).To(Equal("error: no Stack in the namespace dev matches the selector tier=typo\n"), verb)
		}
	})

	DescribeTable("a mistake changes nothing",
		func(ctx context.Context, command, why string) {
			requests := w.countRequests()
			Expect(w.refuses(ctx, strings.Fields(command)...)).To(ContainSubstring(why))
			Expect(requests()).NotTo(HaveKey("patch"))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "approve -y --selector=", "the selector is empty"),
		Entry(nil, "approve -y -l tier=a=b", "invalid argument"),
		Entry(nil, "approve -y -l region=eu -l tier=prod", "give one selector"),
		Entry(nil, "approve -y -l tier=prod eu", `the argument "eu"`),
		Entry(nil, "status -A eu", `the argument "eu"`),
		Entry(nil, "reject -l tier=prod", "with --reason"),
		Entry(nil, "retry -A", "This will retry every Stack in the cluster, 5 in all."),
		Entry(nil, "diff -A -o markdown", "for one Stack"),
	)

	DescribeTable("and without, a plan is compared with what its gate has applied",
		func(ctx context.Context, command string) {
			Expect(w.Create(ctx, logbookOf("app", "app-7", v1.PurposeApply, bucketTagged))).To(Succeed())
			w.change(ctx, func(s *v1.Stack) { s.Status.Deployed = []v1.Deployment{{Revision: "r2", Run: "app-7"}} })
			w.changeNamed(ctx, "asia", func(s *v1.Stack) { s.Spec.PromoteAfter = []v1.Gate{{Stack: "app"}, {Stack: "gone"}} })
			stdout, stderr := w.start(ctx, strings.Fields(command)...).exits(exitSucceeded)
			Expect(stdout + stderr).To(MatchRegexp(`It differs from what was applied in app by the run app-7\.\s+Only here: delete aws:sqs:Queue jobs\s+` +
				`It cannot be compared with what was applied in gone: there is no Stack gone`))
		},
		EntryDescription("%s"),
		Entry(nil, "status asia"),
		Entry(nil, "diff asia"),
		Entry(nil, "approve asia -y"),
		Entry(nil, "approve -l tier=prod -y"),
	)
})

var _ = It("200 Stacks take a few lists, and one write each", func(ctx context.Context) {
	var steps []protocol.Step
	for i := range 20 {
		steps = append(steps, protocol.Step{Op: "create", State: protocol.StepPlanned, URN: fmt.Sprint(bucketURN, i)})
	}
	gate := newStack(func(s *v1.Stack) { s.Status.Deployed = []v1.Deployment{{Revision: "r2", Run: "app-7"}} })
	objects := []client.Object{gate, logbookOf("app", "app-7", v1.PurposeApply, steps...)}
	for i := range 200 {
		stack, logbook := withPlan(fmt.Sprint("prod", i), steps...)
		stack.Spec.PromoteAfter = []v1.Gate{{Stack: "app"}}
		objects = append(objects, stack, logbook)
	}
	w := newWorld(objects...)
	requests := w.countRequests()

	// The lists are one for the Stacks and four for the logbooks. The gets are for the gate and its run.
	Expect(w.prints(ctx, "diff", "-l", "tier=prod")).To(MatchRegexp(`(?s)200 plans in 1 group.*\n  It has the shape of what was applied in app`))
	Expect(requests()).To(Equal(map[string]int{"list": 5, "get": 2}))
	w.start(ctx, "wait", "-l", "tier=prod").exits(exitAwaitingApproval)
	Expect(requests()).To(Equal(map[string]int{"list": 6, "get": 2}))
	w.prints(ctx, "approve", "-l", "tier=prod", "--yes")
	Expect(requests()).To(Equal(map[string]int{"list": 6, "get": 2, "create": 1, "patch": 200}))
	Expect(w.annotations(ctx, v1.AnnotationApprovedBy)).To(And(HaveLen(200), HaveKeyWithValue("prod7", "plan-prod7 alice")))
})
