//go:build interop

package e2e_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

// ofProgram makes a Stack deploy the Program of another name.
func ofProgram(name string) func(*v1.Stack) {
	return func(stack *v1.Stack) { stack.Spec.ProgramRef.Name = name }
}

// withLedgerIn makes a Stack take the ledger's address from a Secret, so that no run can work without that Secret.
func withLedgerIn(secret string) func(*v1.Stack) {
	return func(stack *v1.Stack) { stack.Spec.EnvRefs["LEDGER_URL"] = fixture.FromSecret(secret, "url") }
}

// withAccount makes a Stack run as a ServiceAccount.
func withAccount(name string) func(*v1.Stack) {
	return func(stack *v1.Stack) { stack.Spec.ServiceAccountName = name }
}

// accountWithRights returns a ServiceAccount that may manage ConfigMaps, with its Role and its RoleBinding.
func accountWithRights(account, rights string) []client.Object {
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: named(account)},
		&rbacv1.Role{ObjectMeta: named(rights), Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"*"}}}},
		&rbacv1.RoleBinding{
			ObjectMeta: named(rights), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: rights},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: account}},
		},
	}
}

// emptyClaim returns a new, empty volume and its claim. The cluster provisions none, so both go into git.
func (w *world) emptyClaim(name string) []client.Object {
	GinkgoHelper()
	model := &corev1.PersistentVolume{}
	must(cluster.Client.Get(w.ctx, client.ObjectKey{Name: w.Name}, model))
	volume := &corev1.PersistentVolume{ObjectMeta: named(w.Name + "-" + name), Spec: model.Spec}
	volume.Spec.ClaimRef = nil
	volume.Spec.HostPath.Path += "/" + name
	must(w.State.Write(w.ctx, name+"/.keep", nil)) // this makes a directory that pods can write to
	DeferCleanup(func(ctx context.Context) { must(client.IgnoreNotFound(cluster.Client.Delete(ctx, volume))) })
	claim := w.stateClaim()
	claim.Name, claim.Spec.VolumeName = name, volume.Name
	return []client.Object{volume, claim}
}

// stateClaim returns the manifest of the claim that the namespace has for its states.
func (w *world) stateClaim() *corev1.PersistentVolumeClaim {
	GinkgoHelper()
	return &corev1.PersistentVolumeClaim{ObjectMeta: named(harness.StateClaim), Spec: get[corev1.PersistentVolumeClaim](w, harness.StateClaim).Spec}
}

// mounting makes a Stack mount another claim in place of the one for states.
func mounting(claim string) func(*v1.Stack) {
	return withPod(func(pod *corev1.PodSpec) { pod.Volumes[0].PersistentVolumeClaim.ClaimName = claim })
}

// putEnvironment writes all that an environment has: its namespace, its claim, its rights, a Secret and a Stack whose destroy needs them all.
func (r *gitopsRepo) putEnvironment() (objects []string) {
	GinkgoHelper()
	r.put(-1, &corev1.Namespace{ObjectMeta: named(r.Name)})
	r.put(0, accountWithRights("deployer", "deployer")...)
	r.put(0, r.stateClaim(), fixture.Secret("cloud", "url", r.Testbed.LedgerURL()), fixture.Program("app", `resources:
  made: {type: kubernetes:core/v1:ConfigMap, properties: {metadata: {name: made}}}
  a: {type: ledger:index:Item, properties: {name: a, value: one}}
  b: {type: ledger:index:Item, properties: {name: b, value: one}, options: {dependsOn: ["${a}"]}}
`))
	r.put(1, r.newStack("app", withAccount("deployer"), withLedgerIn("cloud"), func(stack *v1.Stack) {
		stack.Spec.WorkspaceTemplate.Spec.Image = cluster.Tag(r.ctx, image.PulumiKubernetes)
	}))
	return []string{
		"namespace/" + r.Name, "serviceaccount/deployer", "role/deployer", "rolebinding/deployer", "persistentvolumeclaim/state",
		"secret/cloud", "program/app", "stack/app",
	}
}

// putTeardownBinding writes the RoleBinding that the manual advises for an environment with a namespace.
func (r *gitopsRepo) putTeardownBinding() string {
	GinkgoHelper()
	binding := &rbacv1.RoleBinding{}
	must(yaml.Unmarshal([]byte(strings.ReplaceAll(manualExample("teardown.md", "With Argo CD or Flux"), "pr-7", r.Name)), binding))
	r.put(0, binding)
	return "rolebinding/" + binding.Name
}

var _ = Describe("An ordinary commit", interop, func() {
	DescribeTable("renames Stacks, which hand their resources over", func(ctx context.Context, setup setup, configMaps int) {
		r := newGitopsRepo(ctx, setup)
		// Argo CD applies these between its prune and the new Stacks.
		for i := range configMaps {
			r.put(0, &corev1.ConfigMap{ObjectMeta: named(fmt.Sprint("settings-", i))})
		}
		r.put(0, fixture.Program("network", fixture.Items("one", "a")), fixture.Program("app", fixture.Items("one", "b")))
		r.put(1, r.newStack("network"))
		r.put(2, r.newStack("app", withPrerequisiteStacks("network")))
		r.sync()
		r.ready("app")

		r.drop("stack/network", "stack/app")
		r.put(1, r.newStack("new-network", ofProgram("network")))
		r.put(2, r.newStack("new-app", ofProgram("app"), withPrerequisiteStacks("new-network")))
		r.sync()
		r.allGone("stack/network", "stack/app")
		r.ready("new-app")
		Expect(r.effects()).To(HaveExactElements("create a", "create b"))
	},
		Entry("under Argo CD, beside 100 ConfigMaps", interopTimeout, underArgo, 100),
		Entry("under Argo CD, in waves", interopTimeout, underArgoWaves, 0),
		Entry("under Flux", interopTimeout, underFlux, 0),
	)

	It("renames a Stack and moves its project, under Flux", interopTimeout, func(ctx context.Context) {
		r := newGitopsRepo(ctx, underFlux)
		before, after := r.newGitRepo("before", gittest.RepoOptions{}), r.newGitRepo("after", gittest.RepoOptions{})
		before.commitItem("one")
		after.commitItem("one")
		r.put(0, r.newStack("app", before.source(v1.GitSource{})))
		r.sync()
		r.ready("app")

		r.drop("stack/app")
		r.put(0, r.newStack("renamed", after.source(v1.GitSource{})))
		r.sync()
		r.gone("app")
		r.ready("renamed")
		Expect(r.effects()).To(HaveExactElements("create a"))
	})

	DescribeTable("rotates a generated Secret and ConfigMap, and a later one removes them with their Stack", func(ctx context.Context, setup setup) {
		r := newGitopsRepo(ctx, setup)
		generate := func(hash string) {
			settings := &corev1.ConfigMap{ObjectMeta: named("settings-" + hash), Data: map[string]string{"word": hash}}
			r.put(0, fixture.Secret("cloud-"+hash, "url", r.Testbed.LedgerURL()), settings)
			r.put(1, r.newStack("app", withLedgerIn("cloud-"+hash), func(stack *v1.Stack) {
				stack.Spec.ConfigRef = map[string]v1.ConfigMapRef{"word": {Name: settings.Name, Key: "word"}}
			}))
		}
		r.put(0, fixture.Program("app", "config: {word: {type: string}}\n"+fixture.Items("${word}", "a")))
		generate("one")
		r.sync()
		r.ready("app")

		r.drop("secret/cloud-one", "configmap/settings-one")
		generate("two")
		r.sync()
		r.allGone("secret/cloud-one", "configmap/settings-one")
		r.ready("app")
		Expect(r.cloud()).To(ConsistOf("a=two"))
		Eventually(ctx, r.copies).Should(BeEmpty())

		r.drop("secret/cloud-two", "configmap/settings-two", "program/app", "stack/app")
		r.sync()
		r.tornDown("app")
		Expect(r.effects()).To(HaveExactElements("create a", "update a", "delete a"))
	},
		Entry("under Argo CD", interopTimeout, underArgo),
		Entry("under Argo CD, in waves", interopTimeout, underArgoWaves),
		Entry("under Flux", interopTimeout, underFlux),
	)

	DescribeTable("replaces a mounted claim, and a later one removes it with its Stack", func(ctx context.Context, setup setup, destroys bool) {
		r := newGitopsRepo(ctx, setup)
		storage := func(claim string) []string {
			return []string{"persistentvolumeclaim/" + claim, "persistentvolume/" + r.Name + "-" + claim}
		}
		mount := func(claim string) {
			r.put(0, r.emptyClaim(claim)...)
			r.put(1, r.newStack("app", r.stateInBucket, mounting(claim), func(stack *v1.Stack) { stack.Spec.DestroyOnFinalize = destroys }))
		}
		r.put(0, fixture.Program("app", fixture.Items("one", "a")))
		mount("small")
		r.sync()
		r.ready("app")

		r.drop(storage("small")...)
		mount("large")
		r.sync()
		r.allGone(storage("small")...)
		r.ready("app")
		Expect(r.effects()).To(HaveExactElements("create a"))

		r.drop(append(storage("large"), "stack/app")...)
		r.push()
		r.gone("app")
		r.tool.refresh() // Flux repeats a refused prune only when it next looks
		r.allGone(storage("large")...)
		if destroys {
			Expect(r.cloud()).To(BeEmpty())
		} else {
			Expect(r.cloud()).To(ConsistOf("a=one"))
		}
	},
		Entry("under Argo CD", interopTimeout, underArgo, true),
		Entry("under Argo CD, in waves", interopTimeout, underArgoWaves, true),
		Entry("under Argo CD, in waves, for a Stack that does not destroy", interopTimeout, underArgoWaves, false),
		Entry("under Flux", interopTimeout, underFlux, true),
	)

	DescribeTable("replaces the claim that has the state by an empty one, and the state is kept", func(ctx context.Context, setup setup) {
		r := newGitopsRepo(ctx, setup)
		r.put(0, r.stateClaim(), fixture.Program("app", fixture.Items("one", "a")))
		r.put(1, r.newStack("app"))
		r.sync()
		r.ready("app")

		r.drop("persistentvolumeclaim/state")
		r.put(0, r.emptyClaim("empty")...)
		r.put(1, r.newStack("app", mounting("empty")))
		r.push()
		r.stalled("app", v1.ReasonStateMissing)
		Expect(get[corev1.PersistentVolumeClaim](r.world, "state").DeletionTimestamp).To(BeNil())
		Expect(r.guardComplaint("persistentvolumeclaim", "state")).To(ContainSubstring("may hold its state"))
		Expect(r.effects()).To(HaveExactElements("create a"))
	},
		Entry("under Argo CD", interopTimeout, underArgo),
		Entry("under Flux", interopTimeout, underFlux),
	)

	DescribeTable("renames a Role with its binding, and a later one the ServiceAccount", func(ctx context.Context, setup setup) {
		r := newGitopsRepo(ctx, setup)
		r.put(0, accountWithRights("deployer", "rights")...)
		r.put(0, fixture.Program("app", fixture.Items("one", "a")))
		r.put(1, r.newStack("app", withAccount("deployer")))
		r.sync()
		r.ready("app")

		r.drop("role/rights", "rolebinding/rights")
		r.put(0, accountWithRights("deployer", "new-rights")...)
		r.sync()

		r.drop("serviceaccount/deployer")
		r.put(0, accountWithRights("new-deployer", "new-rights")...)
		r.put(1, r.newStack("app", withAccount("new-deployer")))
		r.sync()
		r.allGone("serviceaccount/deployer", "role/rights", "rolebinding/rights")
		r.ready("app")
		Expect(r.effects()).To(HaveExactElements("create a"))
	},
		Entry("under Argo CD, in waves", interopTimeout, early, underArgoWaves),
		Entry("under Flux", interopTimeout, early, underFlux),
	)

	DescribeTable("removes a whole environment, with its namespace", func(ctx context.Context, setup setup, withBinding bool) {
		r := newGitopsRepo(ctx, setup)
		environment := r.putEnvironment()
		if withBinding {
			environment = append(environment, r.putTeardownBinding())
		}
		r.sync()
		r.ready("app")

		r.hold(ledger.Delete, "b")
		r.drop(environment...)
		commit := r.push()
		r.started(ledger.Delete, "b")
		Expect(get[rbacv1.Role](r.world, "deployer").ObjectMeta).To(HaveField("DeletionTimestamp", Not(BeNil())))
		r.release(ledger.Delete, "b")
		r.namespaceGone()
		r.tool.refresh() // Flux shows the refusal of the namespace until it next looks
		r.tool.synced(commit)
		Expect(r.effects()).To(HaveExactElements("create a", "create b", "delete b", "delete a"))
	},
		Entry("under Argo CD", interopTimeout, early, underArgo, false),
		Entry("under Argo CD, in waves, with the manual's RoleBinding", interopTimeout, early, underArgoWaves, true),
		Entry("under Flux, with the manual's RoleBinding", interopTimeout, early, underFlux, true),
	)
})

var _ = DescribeTable("Deleting the tool's own object destroys the environment", interop, func(ctx context.Context, setup setup) {
	r := newGitopsRepo(ctx, setup)
	r.putEnvironment()
	r.putTeardownBinding()
	r.sync()
	r.ready("app")

	r.tool.unfollow()
	r.namespaceGone()
	Expect(r.effects()).To(HaveExactElements("create a", "create b", "delete b", "delete a"))
},
	Entry("under Argo CD", interopTimeout, underArgo),
	Entry("under Argo CD, in waves", interopTimeout, underArgoWaves),
	Entry("under Flux", interopTimeout, underFlux),
)
