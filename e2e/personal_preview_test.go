package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/e2e/workspace"
	"github.com/stackjob/stackjob/internal/source/gittest"
	"github.com/stackjob/stackjob/internal/view"
)

// clone returns a directory with a clone of the repository, in which a script has then been run.
func (r gitRepo) clone(script string) string {
	GinkgoHelper()
	forwarded := inBackground(cluster.ForwardGit(r.w.ctx))
	Eventually(r.w.ctx, forwarded.Out.Contents).Should(ContainSubstring(" -> "))
	address := strings.Fields(string(forwarded.Out.Contents()))[2]
	cmd := exec.CommandContext(r.w.ctx, "sh", "-ec", fmt.Sprintf(`git clone -q http://%s/%s.git .; git remote set-url origin %s
		git config user.name developer; git config user.email developer@example.com
		%s`, address, r.name, r.w.Testbed.Git().HTTPURL(r.name), script))
	cmd.Dir = GinkgoT().TempDir()
	value(workspace.Output(cmd))
	return cmd.Dir
}

// previewAsDeveloper starts `stackjob preview app` as a user with few rights.
func (w *world) previewAsDeveloper(args ...string) *gexec.Session {
	GinkgoHelper()
	return startAsUser(w.ctx, nil, cluster.Binary(), append([]string{"preview", "app", "-n", w.Name, "--as=developer"}, args...)...)
}

// objectsOfPreviews lists all that is left of the previews of the Stack app.
func (w *world) objectsOfPreviews() (names []string) {
	for name := range strings.FieldsSeq(w.kubectl("get", "-o=name", "stacks,jobs,pods,configmaps,secrets,roles,rolebindings,serviceaccounts")) {
		if strings.Contains(name, "/app-preview-") {
			names = append(names, name)
		}
	}
	return names
}

func changesShown(process *gexec.Session) (changes []string) {
	GinkgoHelper()
	var diff view.Diff
	must(json.Unmarshal([]byte(exitsWith(0, process)), &diff))
	for _, change := range diff.Changes {
		changes = append(changes, change.Op+" "+change.Name)
	}
	return changes
}

var _ = Describe("A preview of a ref or a working tree", func() {
	It("shows what each would change, changes nothing and leaves nothing, also after Ctrl-C", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		installApprovers(ctx, w.Namespace)
		project := func(text string, items ...string) string {
			return yamlProject("app", "config: {pin: {type: string, secret: true}}\nvariables: {note: {fn::readFile: ./note}}\n"+fixture.Items(text, items...))
		}
		repo := w.newGitRepo("infra", gittest.RepoOptions{})
		repo.commit(map[string]string{"app/Pulumi.yaml": project("${note}${pin}", "a", "b"), "app/note": "one", ".gitignore": "*.dump\n"})
		value(w.Testbed.Git().Commit(ctx, repo.name, gittest.Change{Branch: "topic", Files: map[string]string{"app/Pulumi.yaml": project("${note}${pin}", "a")}}))
		w.create(fixture.Secret("pin", "pin", "s3cr3t-4711"), w.newStack("app", repo.source(v1.GitSource{RepoDir: "app"}), func(stack *v1.Stack) {
			stack.Spec.SecretsRef = map[string]v1.ResourceRef{"pin": fixture.FromSecret("pin", "pin")}
		}))
		for _, command := range []string{
			"label namespace " + w.Name + " stackjob.io/require-approval=true",
			"create role stacks --resource=stacks --verb=get,list,watch,create,delete", "create role results --resource=configmaps --verb=get",
			"create role files --resource=secrets --verb=create",
			"create rolebinding stacks --role=stacks --user=developer", "create rolebinding results --role=results --user=developer",
		} {
			w.kubectl(strings.Fields(command)...)
		}
		// The note becomes a link in a commit that is not pushed, and the link's target is not even tracked.
		dir := repo.clone("ln -sf ../draft app/note; git commit -qam link; printf two >draft; truncate -s 1G ignored.dump")
		projectFile := filepath.Join(dir, "app", "Pulumi.yaml")
		must(os.WriteFile(projectFile, []byte(project("${note}${pin}", "a", "b", "c")), 0o644))
		deployed := w.ready("app")

		refused := w.previewAsDeveloper("--dir", dir)
		exitsWith(1, refused)
		Expect(string(refused.Err.Contents())).To(HaveSuffix("you may not: create secrets\n"))
		w.kubectl("create", "rolebinding", "files", "--role=files", "--user=developer")

		By("running several at once")
		Expect(exitsWith(2, w.previewAsDeveloper("--ref", "typo"))).To(ContainSubstring(`"typo": check the name`))
		ofRef, ofDir := w.previewAsDeveloper("--ref", "topic", "-o=json"), w.previewAsDeveloper("--dir", filepath.Join(dir, "app"), "-o=json")
		Expect(changesShown(ofRef)).To(ConsistOf("delete b"))
		Expect(changesShown(ofDir)).To(ConsistOf("update a", "update b", "create c"))
		Expect(string(ofDir.Out.Contents())).To(And(ContainSubstring(deployed.Status.LastUpdate.LastSuccessfulCommit+"-dirty"), Not(ContainSubstring("s3cr3t"))))

		By("interrupting one whose provider never answers")
		w.hold(ledger.Check, "c")
		interrupted := w.previewAsDeveloper("--dir", dir)
		w.started(ledger.Check, "c")
		Expect(w.objectsOfPreviews()).To(ContainElements(HavePrefix("pod/"), HavePrefix("secret/"), HavePrefix("configmap/")))
		exitsWith(130, interrupted.Interrupt())
		Eventually(ctx, w.objectsOfPreviews).WithPolling(time.Second).Should(BeEmpty())

		Expect(w.effects()).To(ConsistOf("create a", "create b"))
		Expect(w.ready("app").Status).To(Equal(deployed.Status))
	})
})
