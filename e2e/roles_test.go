package e2e_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
)

// allowedVerbs returns those of the verbs that a user has in the namespace, on a resource such as stacks/status.
func (w *world) allowedVerbs(user, group, resource string, verbs ...string) (allowed []string) {
	GinkgoHelper()
	resource, subresource, _ := strings.Cut(resource, "/")
	for _, verb := range verbs {
		question := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: w.Name, Verb: verb, Group: group, Resource: resource, Subresource: subresource,
			},
		}}
		must(cluster.Client.Create(w.ctx, question))
		if question.Status.Allowed {
			allowed = append(allowed, verb)
		}
	}
	return allowed
}

var _ = Describe("The roles view, edit and admin", func() {
	It("reach Stacks, and a Stack gives an editor no right that a pod would not", teardownTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		read := []string{"get", "list", "watch"}
		readAndWrite := []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
		everyVerb := append([]string{"approve"}, readAndWrite...)
		groups := map[string]string{"stacks": "pulumi.com", "programs": "pulumi.com", "stackoperations": "stackjob.io"}
		for role, verbs := range map[string][]string{"view": read, "edit": readAndWrite, "admin": readAndWrite} {
			w.kubectl("create", "rolebinding", role, "--clusterrole", role, "--user", role)
			for resource, group := range groups {
				Eventually(ctx, func() []string { return w.allowedVerbs(role, group, resource, everyVerb...) }).
					Should(Equal(verbs), "%s on %s", role, resource)
				Expect(w.allowedVerbs(role, group, resource+"/status", "update", "patch")).To(BeEmpty(), "%s on %s", role, resource)
			}
		}

		By("deploying as an editor, with an account that an administrator has bound to a role")
		w.kubectl("create", "rolebinding", "deployer", "--clusterrole=view", "--serviceaccount="+w.Name+":default")
		w.kubectl("create", "rolebinding", "team", "--clusterrole=view", "--serviceaccount="+w.Name+":default", "--user=leaver")
		config := rest.CopyConfig(cluster.Config)
		config.Impersonate.UserName = "edit"
		editor := client.NewNamespacedClient(value(client.New(config, client.Options{Scheme: cluster.Client.Scheme()})), w.Name)
		w.hold(ledger.Create, "a")
		must(editor.Create(ctx, fixture.Program("app", fixture.Items("one", "a"))))
		must(editor.Create(ctx, w.newStack("app")))
		w.started(ledger.Create, "a")

		By("comparing the run's rights, whose token an editor can read, with the editor's own")
		rules := get[rbacv1.Role](w, w.currentRun("app")).Rules
		Expect(rules).NotTo(BeEmpty())
		for _, rule := range rules {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					Expect(w.allowedVerbs("edit", group, resource, rule.Verbs...)).To(Equal(rule.Verbs), resource)
				}
			}
		}

		By("taking a person's rights away by deleting a RoleBinding that is held for the editor's Stack")
		for _, binding := range []string{"deployer", "team"} {
			Eventually(ctx, func() []string { return get[rbacv1.RoleBinding](w, binding).Finalizers }).ShouldNot(BeEmpty())
		}
		rightsOf := func(user string) []string { return w.allowedVerbs(user, "", "pods", "get") }
		Expect(rightsOf("leaver")).NotTo(BeEmpty())
		w.kubectl("--as=admin", "delete", "rolebinding", "team", "--wait=false")
		Eventually(ctx, rightsOf).WithArguments("leaver").WithTimeout(2 * time.Minute).Should(BeEmpty())

		By("taking the account's rights away, which the editor cannot prevent")
		Expect(w.Kubectl(ctx, "--as=edit", "annotate", "rolebinding", "deployer", v1.AnnotationRelease+"=false")).
			Error().To(MatchError(ContainSubstring("forbidden")))
		account := "system:serviceaccount:" + w.Name + ":default"
		Expect(rightsOf(account)).NotTo(BeEmpty())
		w.kubectl("--as=admin", "annotate", "rolebinding", "deployer", v1.AnnotationRelease+"=true")
		w.kubectl("--as=admin", "delete", "rolebinding", "deployer")
		Eventually(ctx, rightsOf).WithArguments(account).Should(BeEmpty())

		w.release(ledger.Create, "a")
		w.ready("app")
	})
})
