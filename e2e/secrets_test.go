package e2e_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

// planted is part of every secret value of these specs, so that one search finds any piece of any.
const planted = "PLANTED"

// plantedEnv has the shapes that Pulumi reformats when it shows a property.
var plantedEnv = map[string]string{
	"SIMPLE":   planted + "-in-env",
	"QUOTED":   planted + `-"quoted"-&-<escaped>`,
	"LINES":    planted + "-first-line\n" + planted + "-second-line\n",
	"LONG":     strings.Repeat(planted+"-long-", 40),
	"DOCUMENT": `{"user":"admin","password":"` + planted + `-in-a-document"}`,
}

// carelessProject prints each secret that it can reach, makes it a plain property, and exports it.
// No string has two references: Pulumi YAML evaluates the second in a race that can crash it.
func carelessProject() string {
	reads := map[string]string{
		"REF":  `function: "ledger:index:env", arguments: {name: REF}`,
		"FILE": `function: "ledger:index:file", arguments: {path: /mounted/value}`,
	}
	for name := range plantedEnv {
		reads[name] = `function: "ledger:index:env", arguments: {name: ` + name + `}`
	}
	var variables, resources, outputs strings.Builder
	for _, name := range slices.Sorted(maps.Keys(reads)) {
		fmt.Fprintf(&variables, "  read%s: {fn::invoke: {%s}}\n", name, reads[name])
		for _, form := range []string{"value", "base64"} {
			fmt.Fprintf(&variables, `  %s%s: {fn::invoke: {function: "ledger:index:print", arguments: {text: "printed ${read%[2]s.%[1]s}"}}}`+"\n",
				form, name)
		}
		fmt.Fprintf(&resources, `  item%s: {type: "ledger:index:Item", properties: {name: %[1]s, value: "${read%[1]s.value}"}}`+"\n", name)
		fmt.Fprintf(&outputs, `  %s: {nested: ["${read%[1]s.value}"]}`+"\n", name)
	}
	return `name: app
runtime: yaml
config: {fromRef: {type: string, secret: true}, inline: {type: string, secret: true}}
variables:
  marked: {fn::secret: ` + planted + `-marked-by-pulumi}
` + variables.String() + `resources:
  config: {type: "ledger:index:Item", properties: {name: config, value: "${fromRef}"}}
  second: {type: "ledger:index:Item", properties: {name: inline, value: "${inline}"}}
  third: {type: "ledger:index:Item", properties: {name: marked, value: "${marked}"}}
` + resources.String() + `outputs:
  public: hello
  config: ${fromRef}
  marked: {deep: [{password: "${marked}"}]}
` + outputs.String()
}

func fromGitAt(address string) func(*v1.Stack) {
	return func(s *v1.Stack) {
		s.Spec.ProgramRef, s.Spec.ProjectRepo, s.Spec.Branch = nil, address, gittest.DefaultBranch
	}
}

// plantEverywhere creates a private repository with carelessProject, and gives a Stack its secrets.
func (w *world) plantEverywhere() func(*v1.Stack) {
	GinkgoHelper()
	git, repo := w.Testbed.Git(), w.Name+"/infra"
	must(git.CreateRepo(w.ctx, repo, gittest.RepoOptions{Token: planted + "-git-token"}))
	value(git.Commit(w.ctx, repo, gittest.Change{Files: map[string]string{"Pulumi.yaml": carelessProject()}}))
	w.create(&corev1.Secret{ObjectMeta: named("env"), StringData: plantedEnv}, fixture.Secret("git", "accessToken", planted+"-git-token"))
	for _, name := range []string{"config", "ref", "file"} {
		w.create(fixture.Secret(name, "value", planted+"-in-"+name))
	}
	return func(s *v1.Stack) {
		fromGitAt(git.HTTPURL(repo))(s)
		s.Spec.GitAuthSecret, s.Spec.EnvSecrets = "git", []string{"env"}
		s.Spec.EnvRefs["REF"] = fixture.FromSecret("ref", "value")
		s.Spec.SecretsRef = map[string]v1.ResourceRef{"fromRef": fixture.FromSecret("config", "value")}
		s.Spec.Secrets = map[string]string{"inline": planted + "-inline"}
		fixture.EditPod(s, func(pod *corev1.PodSpec) {
			source := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "file"}}
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "file", VolumeSource: source})
			pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "file", MountPath: "/mounted"})
		})
	}
}

// expectNothingPlanted searches all that the operator and its ended runs have written, Secrets apart.
func (w *world) expectNothingPlanted() {
	GinkgoHelper()
	places := map[string]string{
		"the objects":        w.kubectl("get", "jobs,pods,configmaps,events,roles,rolebindings,serviceaccounts", "-o", "yaml"),
		"the statuses":       w.kubectl("get", "stacks", "-o", "jsonpath={.items[*].status}"),
		"Secrets' metadata":  w.kubectl("get", "secrets", "-o", "jsonpath={.items[*].metadata}"),
		"the operator's log": fmt.Sprint(value(w.OperatorLog(w.ctx))),
	}
	for pod := range strings.FieldsSeq(w.kubectl("get", "pods", "--field-selector=status.phase!=Pending", "-o", "name")) {
		log, err := w.Kubectl(w.ctx, "logs", pod, "--all-containers", "--ignore-errors")
		// The pod of a retry that was withdrawn may go at any moment.
		Expect(err).To(Or(Succeed(), MatchError(ContainSubstring("NotFound"))))
		places["the log of "+pod] = log
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(planted[:6]))
	var leaks []string
	for place, text := range places {
		for line := range strings.Lines(text) {
			if at := max(strings.Index(line, planted), strings.Index(line, encoded)); at >= 0 {
				leaks = append(leaks, place+": "+line[max(at-60, 0):min(at+60, len(line))])
			}
		}
	}
	Expect(leaks).To(BeEmpty())
}

// firstFailure waits for a run to fail, and keeps its retry from starting.
func (w *world) firstFailure(name string) *v1.LastUpdate {
	GinkgoHelper()
	last := w.await(name, "failed", func(s *v1.Stack) bool {
		return s.Status.LastUpdate != nil && s.Status.LastUpdate.State == v1.OutcomeFailed
	}).Status.LastUpdate
	w.annotate(name, v1.AnnotationSuspend, "true")
	w.jobEnd(last.Name)
	return last
}

var _ = Describe("a secret value", func() {
	It("appears only in Secrets when a careless program is planned and applied", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.create(w.newStack("app", w.plantEverywhere(), heldForApproval))
		w.annotate("app", v1.AnnotationApprove, w.planAfter("app", nil).ID)
		status := w.ready("app").Status
		w.jobEnd(status.LastUpdate.Name)

		Expect(w.cloud()).To(ContainElements("SIMPLE="+plantedEnv["SIMPLE"], "FILE="+planted+"-in-file", HavePrefix("config="+planted)))
		Expect(get[corev1.Secret](w, "app-outputs").Data).To(And(
			HaveKeyWithValue("config", BeEquivalentTo(planted+"-in-config")),
			HaveKeyWithValue("marked", MatchJSON(`{"deep":[{"password":"`+planted+`-marked-by-pulumi"}]}`))))
		Expect(json.Marshal(status.Outputs)).To(ContainSubstring(`"public":"hello"`))
		Expect(get[corev1.ConfigMap](w, status.LastUpdate.Name).Data[protocol.KeyLog]).To(ContainSubstring("printed [secret]"))
		w.expectNothingPlanted()
	})

	It("is kept out of the errors of a provider, a backend and a git server", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		careless := w.plantEverywhere()
		echoed := append(slices.Collect(maps.Values(plantedEnv)), planted+"-in-config", planted+"-inline", planted+"-in-ref", planted+"-in-file")
		must(w.Ledger.Fail(ctx, ledger.Create, "config", "refused "+strings.Join(echoed, " and ")))
		w.create(w.newStack("provider", careless))
		w.deploy("backend", fixture.Items("one", "a"), func(s *v1.Stack) { s.Spec.Backend += "/nowhere?password=" + planted + "-in-backend" })

		wrong := fromGitAt(strings.Replace(w.Testbed.Git().HTTPURL(w.Name+"/infra"), "://", "://user:"+planted+"-wrong@", 1))
		w.create(w.newStack("poll", wrong), w.newStack("fetch", wrong, func(s *v1.Stack) {
			s.Spec.Branch, s.Spec.Commit = "", strings.Repeat("a", 40) // which only the pod looks for
		}))

		Expect(w.firstFailure("fetch").Reason).To(Equal(v1.ReasonSourceUnavailable))
		Expect(w.firstFailure("backend").Message).To(ContainSubstring("/nowhere"))
		Expect(w.firstFailure("provider").Message).To(ContainSubstring("refused [secret]"))
		w.stalled("poll", v1.ReasonSourceUnavailable)
		w.expectNothingPlanted()
	})
})
