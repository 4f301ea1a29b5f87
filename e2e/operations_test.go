package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/e2e/testbed"
	"github.com/stackjob/stackjob/internal/protocol"
)

const itemURN = "urn:pulumi:dev::app::ledger:index:Item::"

// killedInEdit dies with the first edit as soon as that has taken its lock.
const killedInEdit = `#!/bin/sh
[ "$1" = state ] && mkdir "$RECORD_DIR/once" 2>/dev/null || exec /pulumi/bin/pulumi "$@"
/pulumi/bin/pulumi "$@" &
until set -- "$RECORD_DIR"/.pulumi/locks/*/*/*/*.json && [ -e "$1" ] || ! kill -0 $!; do :; done
kill -KILL $! $$
`

// person has the CLI, and no access to the state.
type person struct {
	*world
	binary string
}

func newPerson(ctx context.Context) person {
	GinkgoHelper()
	return person{newWorld(ctx), cluster.Binary()}
}

// types runs a command of the CLI, and returns what it prints.
func (p person) types(exitCode int, command string) string {
	GinkgoHelper()
	verb, rest, _ := strings.Cut(command, " ")
	return exitsWith(exitCode, startAsUser(p.ctx, nil, "sh", "-c", fmt.Sprintf("%s %s -n %s %s", p.binary, verb, p.Name, rest)))
}

// does carries an operation out.
func (p person) does(exitCode int, command string) string {
	GinkgoHelper()
	verb, rest, _ := strings.Cut(command, " ")
	return p.types(exitCode, verb+" --yes --wait "+rest)
}

// suggested returns the command of that verb which a text suggests.
func suggested(text, verb string) string {
	GinkgoHelper()
	match := regexp.MustCompile(`(?m)^  stackjob (` + verb + ` .*?) +# `).FindStringSubmatch(text)
	Expect(match).NotTo(BeNil(), text)
	return match[1]
}

// inState lists the items of the state, as "name" or "name protected".
func (p person) inState() (items []string) {
	GinkgoHelper()
	var list protocol.Resources
	must(json.Unmarshal([]byte(p.types(0, "resources app -o json")), &list))
	for _, resource := range list.Resources {
		if name, isItem := strings.CutPrefix(resource.URN, itemURN); isItem {
			items = append(items, name+map[bool]string{true: " protected"}[resource.Protect])
		}
	}
	return items
}

var _ = Describe("a StackOperation", early, func() {
	It("edits the state, keeps a copy with its secrets encrypted, and takes the edit back", specTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		p.deploy("app", "outputs: {password: {fn::secret: "+planted+"}}\n"+fixture.Items("one", "a", "b"))
		first := p.ready("app").Status.LastUpdate.Name

		Expect(p.does(2, "forget app a")).To(And(ContainSubstring("depend on "+itemURN+"a"), ContainSubstring(itemURN+"b")))
		Expect(p.does(0, "protect app a b")).To(ContainSubstring("protect 2"))
		p.does(0, "rename app -- a -first")
		back := suggested(p.does(0, "forget app "+itemURN+"b"), "restore")
		Expect(p.inState()).To(ConsistOf("-first protected"))

		var copies corev1.SecretList
		must(p.Client.List(ctx, &copies, client.MatchingLabels{v1.LabelComponent: v1.ComponentBackup, v1.LabelRun: strings.Fields(back)[2]}))
		Expect(copies.Items).To(HaveLen(1))
		export := p.shell("kubectl -n " + p.Name + " get secret " + copies.Items[0].Name + ` -o 'jsonpath={.data.state\.json\.gz}' | base64 -d | gunzip`)
		Expect(export).To(And(ContainSubstring(itemURN+"b"), ContainSubstring("ciphertext"), Not(ContainSubstring(planted))))

		p.does(0, back)
		Expect(p.inState()).To(ConsistOf("-first protected", "b protected"))
		Expect(p.ready("app").Status.LastUpdate.Name).To(Equal(first))
		Expect(p.effects()).To(HaveExactElements("create a", "create b"))
		Expect(p.types(0, "history app")).To(MatchRegexp(`forget +succeeded +forget 1 .* admin\n`))
	})

	It("previews, updates some resources, replaces, refreshes and imports, on a suspended Stack", specTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		p.deploy("app", fixture.Items("one", "a", "b"))
		p.ready("app")
		p.annotate("app", v1.AnnotationSuspend, "true")
		p.setProgram("app", fixture.Items("two", "a", "b", "c"))

		Expect(p.types(0, "preview app")).To(MatchRegexp(`\+ create +ledger:index:Item +c`))
		p.does(0, "update app --target a")
		Expect(p.cloud()).To(ConsistOf("a=two", "b=one"))
		p.does(0, "update app --exclude c")
		Expect(p.cloud()).To(ConsistOf("a=two", "b=two"))
		p.setProgram("app", fixture.Items("two", "a", "b"))
		p.does(0, "replace app b")
		Expect(p.effects()).To(HaveExactElements("create a", "create b", "update a", "update b", "create b", "delete b"))

		must(p.Ledger.Remove(ctx, "b"))
		Expect(p.does(0, "refresh app")).To(ContainSubstring("delete 1"))
		stray := value(p.Ledger.Set(ctx, "b", "two"))
		Expect(p.does(2, "import app -- ledger:index:Item b -no-such-id")).To(ContainSubstring("-no-such-id"))
		p.does(0, "import app ledger:index:Item b "+stray.ID)
		Expect(p.inState()).To(ConsistOf("a", "b protected"))

		p.types(0, "resume app --wait")
		Expect(p.effects()).To(HaveLen(6))
		p.deleteStack("app")
		p.tornDown("app")
		Eventually(ctx, p.kubectl).WithArguments("get", "stackoperations", "-o", "name").Should(BeEmpty())
	})

	It("keeps to the targets of the spec, shows no ID that is made from a secret, and goes before a destroy", specTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		const firstID = "item-1"
		program := func(text string) string {
			return "outputs: {id: '${a.id}'}\n" + strings.Replace(fixture.Items(text, "a", "b", "c"), "name: a", "name: {fn::secret: "+firstID+"}", 1)
		}
		p.deploy("app", program("one"))
		Expect(string(p.ready("app").Status.Outputs["id"].Raw)).To(Equal(`"[secret]"`))
		p.annotate("app", v1.AnnotationSuspend, "true")
		p.setProgram("app", program("two"))
		edit(p.world, "app", func(stack *v1.Stack) { stack.Spec.Targets = []string{itemURN + "a", "**::c"} })
		p.does(0, "update app --exclude c")
		Expect(p.cloud()).To(ConsistOf(firstID+"=two", "b=one", "c=one"))
		Expect(p.types(0, "resources app")).To(And(MatchRegexp(`a +\[secret\]`), MatchRegexp(`b +item-2`)))
		Expect(p.kubectl("get", "configmaps", "-o", "yaml")).NotTo(ContainSubstring(firstID))

		By("deleting the Stack while its pods cannot start")
		gated := func(gates ...corev1.PodSchedulingGate) func(*v1.Stack) {
			return withPod(func(pod *corev1.PodSpec) { pod.SchedulingGates = gates })
		}
		edit(p.world, "app", gated(corev1.PodSchedulingGate{Name: "example.com/later"}))
		p.deleteStack("app")
		p.annotate("app", v1.AnnotationSuspend, "false")
		p.waiting("app", v1.ReasonPodCannotStart)
		p.types(0, "forget app c --yes")
		p.await("app", "forgetting", func(stack *v1.Stack) bool {
			return stack.Status.CurrentUpdate != nil && stack.Status.CurrentUpdate.Type == v1.OperationForget
		})
		edit(p.world, "app", gated())
		p.gone("app")
		Expect(p.cloud()).To(ConsistOf("c=one"))
	})

	It("gets a deletion past a stranger's lock and a protected resource, with what status suggests", specTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		p.deploy("app", "resources:\n"+itemWith("a", "protect: true"), quickRetries, p.stateInBucket)
		p.ready("app")
		p.lockAsStranger(testbed.Bucket, "laptop")
		p.whileSuspended("app", func() {
			p.remove(&v1.Program{ObjectMeta: named("app")})
			p.deleteStack("app")
		})
		p.stalled("app", v1.ReasonUpdateConflict)
		var status string
		Eventually(ctx, func() string { status = p.types(0, "status app"); return status }).WithPolling(time.Second).Should(ContainSubstring("--holder"))

		Expect(p.does(2, "unlock app --holder ops@desktop")).To(ContainSubstring("ops@laptop holds a lock"))
		Expect(p.lockFiles(testbed.Bucket)).To(ConsistOf(strangersLock))
		p.does(0, suggested(status, "unlock"))
		p.stalled("app", v1.ReasonProtectedResource)
		p.does(0, suggested(p.types(0, "status app"), "unprotect"))
		p.tornDown("app")
	})

	It("from git waits for approval, names who asked, and runs once however often it is applied", specTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		p.deploy("app", fixture.Items("one", "a"), func(stack *v1.Stack) { stack.Spec.Approval = v1.ApprovalManual })
		p.does(0, suggested(p.types(3, "wait app"), "approve"))
		manifest := func(name, fields string) string {
			return fmt.Sprintf("apiVersion: stackjob.io/v1\nkind: StackOperation\nmetadata: {name: %s}\nspec: {stack: app, %s}\n", name, fields)
		}
		Expect(p.Apply(ctx, manifest("forged", "verb: refresh, requestedBy: the-boss"))).To(MatchError(ContainSubstring("your own name, admin")))

		must(p.Apply(ctx, manifest("once", "verb: replace, resources: [a], requestedBy: admin")))
		p.kubectl("wait", "stackoperation/once", "--for=jsonpath={.status.outcome}=awaiting-approval", "--timeout=2m")
		Expect(p.types(0, "diff app")).To(MatchRegexp(`replace +ledger:index:Item +a`))
		Expect(p.effects()).To(HaveExactElements("create a"))
		p.types(0, suggested(p.types(0, "status app"), "approve"))
		p.kubectl("wait", "stackoperation/once", "--for=condition=Ready", "--timeout=2m")
		Eventually(ctx, p.kubectl).WithArguments("get", "stackoperation/once", "--show-labels").Should(ContainSubstring(opv1.LabelFinished))
		must(p.Apply(ctx, manifest("once", "verb: replace, resources: [a], requestedBy: admin")))

		By("ending an operation whose plan is rejected")
		must(p.Apply(ctx, manifest("unwanted", "verb: forget, resources: [a]")))
		p.kubectl("wait", "stackoperation/unwanted", "--for=jsonpath={.status.outcome}=awaiting-approval", "--timeout=2m")
		p.types(0, "reject app --yes --reason no")
		p.kubectl("wait", "stackoperation/unwanted", "--for=jsonpath={.status.outcome}=rejected")

		By("holding an edit and an import to their plans too")
		p.does(0, suggested(p.does(3, "forget app a"), "approve"))
		Expect(p.inState()).To(BeEmpty())
		p.does(0, suggested(p.does(3, "import app ledger:index:Item a "+value(p.Ledger.Items(ctx))[0].ID), "approve"))
		Expect(p.inState()).To(ConsistOf("a protected"))
		Expect(p.effects()).To(HaveExactElements("create a", "create a", "delete a"))
	})

	It("that is killed in mid-edit leaves the old state or the new one, and no lock in the way", specTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		p.deploy("app", fixture.Items("one", "a", "b"), p.wrapCLI(killedInEdit, harness.StateDir))
		p.ready("app")
		Expect(p.does(2, "protect app a b")).To(ContainSubstring(v1.ReasonKilled))
		Expect(p.inState()).To(Or(ConsistOf("a", "b"), ConsistOf("a protected", "b protected")))

		p.does(0, "forget app b")
		Expect(p.inState()).To(ConsistOf(HavePrefix("a")))
		Expect(p.lockFiles(testbed.State)).To(BeEmpty())
	})

	It("outlasts the deletion of its pod, and leaves a kill to the Stack's recovery", specTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		p.deploy("app", fixture.Items("one", "a"), quickRetries)
		p.ready("app")
		p.hold(ledger.Delete, "a")
		p.types(0, "replace app a --yes")
		p.remove(&corev1.Pod{ObjectMeta: named(p.started(ledger.Delete, "a"))})
		run := p.currentRun("app")
		p.release(ledger.Delete, "a")
		Expect(p.result(run).Succeeded()).To(BeTrue())

		p.crashIn(ledger.Create, "a", ledger.KillCLI)
		Expect(p.does(2, "replace app a")).To(ContainSubstring(v1.ReasonKilled))
		p.stalled("app", v1.ReasonPendingOperations)
		Expect(p.lockFiles(testbed.State)).To(BeEmpty())
		Expect(p.effects()).To(HaveExactElements("create a", "create a", "delete a", "create a"))
	})
})
