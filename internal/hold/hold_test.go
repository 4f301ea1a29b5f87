package hold_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/gitops"
	"github.com/stackjob/stackjob/internal/hold"
)

var _ = Describe("what a destroy needs", func() {
	need := func(text string) v1.Need {
		kind, name, _ := strings.Cut(text, "/")
		return v1.Need{Kind: kind, Name: name}
	}
	type change = func(*hold.Object)
	object := func(text string, changes ...change) hold.Object {
		made := hold.Object{Need: need(text)}
		for _, change := range changes {
			change(&made)
		}
		return made
	}
	held := func(o *hold.Object) { o.Held = true }
	released := func(o *hold.Object) { o.Released = true }
	deletedAgo := func(age time.Duration) change { return func(o *hold.Object) { o.Deleted = epoch.Add(-age) } }
	standsIn := func(o *hold.Object) { o.StandsInFor = "deployer" }
	binds := func(o *hold.Object) { o.Accounts, o.Role = []string{"deployer"}, "rights" }
	servesPeople := func(o *hold.Object) { o.Role, o.ServesOthers = "rights", true }
	also := func(target string) change {
		return func(o *hold.Object) { o.AlsoDelete, o.ServesOthers = []v1.Need{need(target)}, true }
	}

	needs := []v1.Need{need("Secret/cloud"), need("ServiceAccount/deployer"), need("ServiceAccount/default"), need("PersistentVolumeClaim/state")}
	application := gitops.Owner{ArgoCD: true, Name: "platform"}
	tracked := func(order gitops.PruneOrder) change {
		return func(o *hold.Object) { o.Owner, o.PruneOrder = application, order }
	}
	inGit := tracked(gitops.NoOptions)
	owned := func(o *hold.Object) { o.HasOwnerReference = true }
	ofFlux := func(name string) change { return func(o *hold.Object) { o.Owner = gitops.Owner{Name: name} } }
	underFlux := []hold.StackNeeds{{Name: "app", Needs: needs, Destroys: true, Owner: gitops.Owner{Name: "flux/shop"}}}
	copyFor := func(uid types.UID) change { return func(o *hold.Object) { o.CopyOf, o.CopyFor = "cloud", uid } }

	underArgo := []hold.StackNeeds{{Name: "app", Needs: needs, Destroys: true, Owner: application}}
	pruned := []hold.StackNeeds{{Name: "app", Needs: needs, Destroys: true, Owner: application, Deleting: true}}
	live := []hold.StackNeeds{{Name: "app", UID: "uid", Needs: needs, Destroys: true}}
	going := []hold.StackNeeds{{Name: "app", Needs: needs, Destroys: true, Deleting: true}}
	keeping := []hold.StackNeeds{{Name: "app", Needs: needs}}

	DescribeTable("is held, and let go", func(stacks []hold.StackNeeds, want string, objects ...hold.Object) {
		chores := hold.Decide(stacks, objects, epoch)
		var got []string
		note := func(chore string, needs ...v1.Need) {
			for _, need := range needs {
				got = append(got, chore+" "+need.Kind+"/"+need.Name)
			}
		}
		note("hold", chores.Hold...)
		note("prune last", chores.PruneLast...)
		note("warn", chores.PrunedEarly...)
		for need, stack := range chores.GiveOwner {
			note("make "+stack.Name+" own", need)
		}
		for _, copying := range chores.Copy {
			for _, stack := range copying.For {
				note("give "+stack.Name, copying.Original)
			}
		}
		note("delete", chores.DeleteCopies...)
		note("copy", chores.CopyAccounts...)
		note("revive", chores.RecreateAccounts...)
		note("delete", chores.Delete...)
		note("unhold", chores.Release...)
		Expect(strings.Join(got, ", ")).To(Equal(want))
	},
		Entry("a named Secret, and no other", live, "hold Secret/cloud", object("Secret/cloud"), object("Secret/other"), object("ConfigMap/cloud")),
		Entry("not twice", live, "", object("Secret/cloud", held)),
		Entry("not once it is too late", live, "", object("Secret/cloud", deletedAgo(0))),
		Entry("not for a Stack that keeps its resources", keeping, "unhold Secret/cloud", object("Secret/cloud", held)),
		Entry("not once it is released", live, "unhold Secret/cloud", object("Secret/cloud", held, released)),
		Entry("not after the Stack", nil, "unhold Secret/cloud", object("Secret/cloud", held, deletedAgo(time.Hour))),
		Entry("a binding of the account, with its Role", live, "hold Role/rights, hold RoleBinding/b",
			object("Role/rights"), object("Role/other"), object("RoleBinding/b", binds), object("RoleBinding/other")),
		Entry("not the default account", live, "", object("ServiceAccount/default")),
		Entry("a deleted account by its copy", going, "copy ServiceAccount/deployer", object("ServiceAccount/deployer", held, deletedAgo(0))),
		Entry("which becomes its stand-in", going, "revive ServiceAccount/copy", object("ServiceAccount/copy", standsIn)),
		Entry("which stays for the destroy", going, "", object("ServiceAccount/deployer", standsIn)),
		Entry("and goes after it", nil, "delete ServiceAccount/deployer", object("ServiceAccount/deployer", standsIn)),

		Entry("a deleted Secret by a copy for each Stack", append(going, hold.StackNeeds{Name: "web", Needs: needs, Destroys: true}),
			"give app Secret/cloud, give web Secret/cloud", object("Secret/cloud", held, deletedAgo(time.Hour))),
		Entry("which stays while the original is away", live, "", object("Secret/copy", copyFor("uid"))),
		Entry("and until the original is held again", live, "hold Secret/cloud", object("Secret/cloud"), object("Secret/copy", copyFor("uid"))),
		Entry("and goes then", live, "delete Secret/copy", object("Secret/cloud", held), object("Secret/copy", copyFor("uid"))),
		Entry("or with its Stack, although another has the same name", live, "delete Secret/copy", object("Secret/copy", copyFor("former"))),

		Entry("what Argo CD prunes is pruned last, except Secrets and rights", underArgo,
			"prune last Namespace/, prune last PersistentVolumeClaim/state, prune last PersistentVolume/disk",
			object("Namespace", tracked(gitops.NoOptions)),
			object("PersistentVolumeClaim/state", tracked(gitops.NoOptions), func(o *hold.Object) { o.Volume = "disk" }),
			object("PersistentVolumeClaim/other", tracked(gitops.NoOptions)), object("PersistentVolume/disk", tracked(gitops.NoOptions)),
			object("Role/rights", held, tracked(gitops.NoOptions)), object("RoleBinding/b", held, binds, inGit),
			object("Secret/cloud", held, tracked(gitops.NoOptions))),
		Entry("but not if Argo CD would never prune the Stack", live, "", object("Namespace", tracked(gitops.NoOptions))),
		Entry("and options from git are left alone", underArgo, "warn Namespace/", object("Namespace", tracked(gitops.OtherOptions))),
		Entry("a binding that a person deleted stays", underArgo, "", object("RoleBinding/b", binds, held, deletedAgo(time.Hour))),
		Entry("one that serves people too stays a moment", going, "", object("RoleBinding/b", binds, servesPeople, held, deletedAgo(time.Second))),
		Entry("and no longer, even for a destroy", going, "unhold RoleBinding/b",
			object("RoleBinding/b", binds, servesPeople, held, deletedAgo(time.Minute))),
		Entry("nor does a Role that people are still bound to", going, "unhold Role/rights",
			object("Role/rights", held, deletedAgo(time.Minute)), object("RoleBinding/b", binds, held), object("RoleBinding/team", servesPeople)),
		Entry("but it stays if their binding has gone", going, "",
			object("Role/rights", held, deletedAgo(time.Hour)), object("RoleBinding/b", binds, held, deletedAgo(time.Hour))),
		Entry("one that Argo CD has pruned gets an owner", underArgo, "make app own RoleBinding/b",
			object("RoleBinding/b", binds, held, inGit, deletedAgo(0))),
		Entry("and stays for a pruned Stack", pruned, "", object("RoleBinding/b", binds, held, inGit, owned, deletedAgo(2*time.Hour))),
		Entry("and a while for a Stack that may follow", underArgo, "", object("RoleBinding/b", binds, held, inGit, owned, deletedAgo(59*time.Minute))),
		Entry("and goes if the Stack stays", underArgo, "unhold RoleBinding/b", object("RoleBinding/b", binds, held, inGit, owned, deletedAgo(time.Hour))),
		Entry("sooner under Flux", underFlux, "unhold RoleBinding/b", object("RoleBinding/b", binds, held, ofFlux("flux/shop"), deletedAgo(time.Minute))),
		Entry("unless another Kustomization has the Stack", underFlux, "",
			object("RoleBinding/b", binds, held, ofFlux("flux/rights"), deletedAgo(time.Minute))),

		Entry("a binding that names the namespace", keeping, "hold RoleBinding/b", object("RoleBinding/b", also("Namespace"))),
		Entry("which deletes nothing while it stays", nil, "unhold RoleBinding/b", object("RoleBinding/b", also("Namespace"), held)),
		Entry("waits for a Stack that is going", going, "", object("RoleBinding/b", also("Namespace"), held, deletedAgo(time.Hour))),
		Entry("waits a moment for one that is not", live, "", object("RoleBinding/b", also("Namespace"), held, deletedAgo(time.Second))),
		Entry("goes alone if that one stays", live, "unhold RoleBinding/b", object("RoleBinding/b", also("Namespace"), held, deletedAgo(time.Minute))),
		Entry("takes the namespace along after the last", nil, "delete Namespace/, unhold RoleBinding/b",
			object("RoleBinding/b", also("Namespace"), held, deletedAgo(time.Hour))),
		Entry("but not once it has gone alone, whatever else holds it", nil, "", object("RoleBinding/b", also("Namespace"), deletedAgo(time.Hour))),
		Entry("takes a claim along that the remaining Stacks do not use", live, "delete PersistentVolumeClaim/old, unhold RoleBinding/b",
			object("RoleBinding/b", also("PersistentVolumeClaim/old"), held, deletedAgo(0))),
		Entry("and none that one of them does", keeping, "unhold RoleBinding/b",
			object("RoleBinding/b", also("PersistentVolumeClaim/state"), held, deletedAgo(time.Hour))),
	)

	DescribeTable("is let go before a Stack that it was not deleted with", func(target string, deletedAfter time.Duration, next decide.Decision, want bool) {
		stack := &v1.Stack{Status: v1.StackStatus{Needs: needs}}
		if deletedAfter > 0 {
			stack.DeletionTimestamp = new(metav1.NewTime(epoch.Add(deletedAfter)))
		}
		Expect(hold.CancelsAlsoDelete(object("RoleBinding/b", also(target), held, deletedAgo(0)), stack, &next.Status, next.Action == decide.RemoveFinalizer)).To(Equal(want))
	},
		Entry("not one that is destroyed", "Namespace", time.Second, decide.Decision{Action: decide.RemoveFinalizer}, false),
		Entry("not one that goes on", "PersistentVolumeClaim/state", 0*time.Second, decide.Decision{Status: v1.StackStatus{Needs: needs}}, false),
		Entry("not one that never used the claim", "PersistentVolumeClaim/other", 0*time.Second, decide.Decision{}, false),
		Entry("one that moves off the claim", "PersistentVolumeClaim/state", 0*time.Second, decide.Decision{}, true),
		Entry("one that was deleted much later", "Namespace", time.Hour, decide.Decision{Action: decide.RemoveFinalizer}, true),
		Entry("one that is abandoned", "Namespace", time.Second, decide.Decision{Action: decide.RemoveFinalizer, Status: v1.StackStatus{States: []v1.State{{}}}}, true),
	)

})
