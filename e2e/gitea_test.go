package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
)

// The API server's proxy drops the header Authorization, so the specs log in with that of a reverse proxy. The operator has a token.
const startGitea = `mkdir -p custom/conf
cat >custom/conf/app.ini <<INI
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[repository]
SCRIPT_TYPE = sh
[server]
DISABLE_SSH = true
OFFLINE_MODE = true
[service]
ENABLE_REVERSE_PROXY_AUTHENTICATION = true
ENABLE_REVERSE_PROXY_AUTHENTICATION_API = true
[webhook]
ALLOWED_HOST_LIST = private
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
INI
gitea migrate
gitea admin user create --username platform --email platform@example.com --random-password --must-change-password=false --admin --access-token
exec gitea web`

const giteaRepo = "/repos/platform/infrastructure"

// gitea is a real Gitea in the spec's namespace, with one repository whose webhook reaches the operator.
type gitea struct {
	*world
	url, token, user string
}

func (w *world) giteaPod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: named("gitea"), Spec: corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
		Containers: []corev1.Container{{
			Name: "gitea", Image: cluster.Tag(w.ctx, image.Gitea), Command: []string{"sh", "-ec", startGitea},
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
		}},
	}}
}

// awaitGitea waits until the namespace's Gitea answers.
func (w *world) awaitGitea() gitea {
	GinkgoHelper()
	g := gitea{world: w, user: "platform"}
	Eventually(w.ctx, g.try).WithArguments(http.MethodGet, "/user", "").WithTimeout(3 * time.Minute).ShouldNot(BeEmpty())
	g.url, g.token = "http://"+get[corev1.Pod](w, "gitea").Status.PodIP+":3000", regexp.MustCompile(`[0-9a-f]{40}`).FindString(w.kubectl("logs", "gitea"))
	return g
}

func (w *world) startGitea(files map[string]string) gitea {
	GinkgoHelper()
	w.create(w.giteaPod())
	g := w.awaitGitea()
	w.create(fixture.Secret("forge", "token", g.token+"\n"))
	g.call(http.MethodPost, "/user/repos", `{"name": "infrastructure", "auto_init": true, "default_branch": "main"}`)
	var operators corev1.PodList
	must(cluster.Client.List(w.ctx, &operators, client.InNamespace(harness.OperatorNamespace)))
	for _, operator := range operators.Items {
		g.call(http.MethodPost, giteaRepo+"/hooks", fmt.Sprintf(`{"type": "gitea", "active": true, "events": ["push", "pull_request"],
			"config": {"url": "http://%s:8484", "content_type": "json", "secret": %q}}`, operator.Status.PodIP, harness.WebhookSecret))
	}
	g.push("main", "main", files)
	return g
}

func (g gitea) try(method, path, body string) ([]byte, error) {
	path, query, _ := strings.Cut(path, "?")
	request := cluster.Clientset.CoreV1().RESTClient().Verb(method).Namespace(g.Name).Resource("pods").Name("gitea:3000").SubResource("proxy").
		Suffix("/api/v1", path).SetHeader("X-WEBAUTH-USER", g.user).SetHeader("Content-Type", "application/json").Body([]byte(body))
	if key, text, given := strings.Cut(query, "="); given {
		request.Param(key, text)
	}
	answer, err := request.DoRaw(g.ctx)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w: %s", method, path, err, answer)
	}
	return answer, nil
}

func (g gitea) call(method, path, body string) []byte {
	GinkgoHelper()
	return value(g.try(method, path, body))
}

func decoded[T any](encoded []byte) (read T) {
	GinkgoHelper()
	must(json.Unmarshal(encoded, &read))
	return read
}

// push commits files on top of a branch, to that or to a new one, in the repository of the user. It returns the commit.
func (g gitea) push(from, to string, files map[string]string) string {
	GinkgoHelper()
	var uploads []string
	for path, content := range files {
		uploads = append(uploads, fmt.Sprintf(`{"operation": "upload", "path": %q, "content": %q}`, path, base64.StdEncoding.EncodeToString([]byte(content))))
	}
	return decoded[struct{ Commit struct{ SHA string } }](g.call(http.MethodPost, "/repos/"+g.user+"/infrastructure/contents",
		fmt.Sprintf(`{"branch": %q, "new_branch": %q, "files": [%s]}`, from, to, strings.Join(uploads, ",")))).Commit.SHA
}

type pullRequest struct {
	gitea
	// head is the commit with which the pull request was opened.
	path, branch, head string
}

func (g gitea) openPull(branch string, files map[string]string) pullRequest {
	GinkgoHelper()
	return g.propose(branch, g.push("main", branch, files), "main")
}

// propose opens a pull request for a branch that exists.
func (g gitea) propose(branch, head, base string) pullRequest {
	GinkgoHelper()
	opened := decoded[struct{ Number int }](g.call(http.MethodPost, giteaRepo+"/pulls",
		fmt.Sprintf(`{"base": %q, "head": "%s:%s", "title": %[3]q}`, base, g.user, branch)))
	return pullRequest{g, fmt.Sprint("/", opened.Number), branch, head}
}

func (p pullRequest) close() {
	GinkgoHelper()
	p.call(http.MethodPatch, giteaRepo+"/pulls"+p.path, `{"state": "closed"}`)
}

// shows waits until the pull request has one comment, which has all of these.
func (p pullRequest) shows(parts ...string) (comment string) {
	GinkgoHelper()
	Eventually(p.ctx, func(g Gomega) {
		comments := decoded[[]struct{ Body string }](p.call(http.MethodGet, giteaRepo+"/issues"+p.path+"/comments", ""))
		g.Expect(comments).To(HaveLen(1))
		for comment = comments[0].Body; len(parts) > 0 && strings.Contains(comment, parts[0]); {
			parts = parts[1:]
		}
		g.Expect(parts).To(BeEmpty(), comment)
	}).WithPolling(time.Second).Should(Succeed())
	return comment
}

// merge waits until Gitea has seen that it can.
func (p pullRequest) merge(method string) {
	GinkgoHelper()
	Eventually(p.ctx, func() error {
		_, err := p.try(http.MethodPost, giteaRepo+"/pulls"+p.path+"/merge", fmt.Sprintf(`{"Do": %q}`, method))
		return err
	}).WithPolling(time.Second).Should(Succeed())
}

// statuses waits until a commit, or the head of a branch, has just these, as "context state".
func (g gitea) statuses(branch string, want ...string) {
	GinkgoHelper()
	Eventually(g.ctx, func() (got []string) {
		for _, s := range decoded[struct {
			Statuses []struct{ Context, Status string }
		}](g.call(http.MethodGet, giteaRepo+"/commits/"+branch+"/status", "")).Statuses {
			got = append(got, strings.Replace(s.Context, g.Name+"/", "", 1)+" "+s.Status)
		}
		return got
	}).WithPolling(time.Second).Should(ConsistOf(want))
}
