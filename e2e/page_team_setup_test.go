package e2e_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/browser"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/issuer"
)

const teamTokenLife = 20 * time.Second

// team is the page as a team runs it, on an API server of its own that trusts an OIDC issuer. That server has no operator and no
// kubelet, so the specs write each status themselves.
type team struct {
	issuer *issuer.Issuer
	// issuerCA is the file with the issuer's certificate.
	issuerCA string
	admin    client.Client
	page     string
}

// startTeam starts all but the proxy. They last until the container of specs ends.
func startTeam(ctx context.Context) *team {
	GinkgoHelper()
	tools, dir := cluster.Workspace(), GinkgoT().TempDir()
	must(tools.Fetch(ctx, "kubernetes", "etcd", "oauth2-proxy"))
	t := &team{issuer: value(issuer.Start(teamTokenLife)), issuerCA: filepath.Join(dir, "issuer.crt")}
	DeferCleanup(t.issuer.Close)
	must(os.WriteFile(t.issuerCA, t.issuer.CertificatePEM(), 0o600))

	config := t.startAPIServer()
	scheme := runtime.NewScheme()
	must(errors.Join(clientgoscheme.AddToScheme(scheme), v1.AddToScheme(scheme), opv1.AddToScheme(scheme)))
	t.admin = value(client.New(config, client.Options{Scheme: scheme}))

	// Like the page's pod, this kubeconfig has no credentials.
	kubeconfig := filepath.Join(dir, "kubeconfig")
	must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"team": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		Contexts:       map[string]*clientcmdapi.Context{"team": {Cluster: "team"}},
		CurrentContext: "team",
	}, kubeconfig))
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	DeferCleanup(stop)
	t.page = value(browser.Serve(serving, cluster.Binary(), "--behind-proxy", "--kubeconfig", kubeconfig))
	return t
}

func (t *team) startAPIServer() *rest.Config {
	GinkgoHelper()
	tools := cluster.Workspace()
	environment := &envtest.Environment{
		CRDDirectoryPaths:        []string{filepath.Join(tools.Repo, "deploy", "crds")},
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: 2 * time.Minute},
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	environment.ControlPlane.Etcd = &envtest.Etcd{Path: tools.Tool("etcd")}
	environment.ControlPlane.KubectlPath = tools.Tool("kubectl")
	server := environment.ControlPlane.GetAPIServer()
	server.Path = tools.Tool("kube-apiserver")
	server.Configure().Set("oidc-issuer-url", t.issuer.URL).Set("oidc-ca-file", t.issuerCA).
		Set("oidc-client-id", issuer.ClientID).Set("oidc-username-claim", "email")
	config := value(environment.Start())
	DeferCleanup(environment.Stop)
	return config
}

// newWorld returns a namespace with the Stack app. The issuer's user may use that namespace, and nothing else.
func (t *team) newWorld(ctx context.Context) *world {
	GinkgoHelper()
	name := "team-" + utilrand.String(5)
	must(t.admin.Create(ctx, &corev1.Namespace{ObjectMeta: named(name)}))
	w := &world{Namespace: &harness.Namespace{Name: name, Client: client.NewNamespacedClient(t.admin, name)}, ctx: ctx}
	rules := []rbacv1.PolicyRule{
		{APIGroups: []string{v1.GroupVersion.Group}, Resources: []string{"stacks"}, Verbs: []string{"get", "list", "watch", "patch"}},
		{APIGroups: []string{opv1.GroupVersion.Group}, Resources: []string{"stackoperations"}, Verbs: []string{"get", "list", "create"}},
		{APIGroups: []string{""}, Resources: []string{"configmaps", "pods", "pods/log"}, Verbs: []string{"get", "list"}},
	}
	w.create(&rbacv1.Role{ObjectMeta: named("member"), Rules: rules}, memberBinding(), fixture.Stack(w.Namespace, "app", "unused"))
	return w
}

func memberBinding() *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: named("member"),
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: "member"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: issuer.User}},
	}
}

// startProxy starts oauth2-proxy with the manual's settings, and returns its address. Only the addresses in them are changed, and a
// refresh comes sooner, as the tokens expire sooner too. Flags override the settings.
func (t *team) startProxy(ctx context.Context, flags ...string) string {
	GinkgoHelper()
	listener := value(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	socket := value(listener.File())
	defer socket.Close()
	address := "http://" + listener.Addr().String()

	settings := string(value(os.ReadFile(filepath.Join(cluster.Workspace().Repo, "deploy", "examples", "oauth2-proxy.cfg"))))
	for example, local := range map[string]string{
		"https://login.example.com":                t.issuer.URL,
		"https://stackjob.example.com":             address,
		"http://stackjob-page.stackjob-system.svc": t.page,
		"0.0.0.0:4180":                             "fd:3",
		`cookie_refresh = "1m"`:                    `cookie_refresh = "2s"`,
	} {
		Expect(settings).To(ContainSubstring(example))
		settings = strings.ReplaceAll(settings, example, local)
	}
	file := filepath.Join(GinkgoT().TempDir(), "oauth2-proxy.cfg")
	must(os.WriteFile(file, []byte(settings), 0o600))

	flags = append(flags, "--config", file, "--provider-ca-file", t.issuerCA, "--request-logging=false")
	// The proxy takes an open socket as systemd would pass it, which includes the id of its own process.
	const withSocket = `LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" "$@"`
	proxy := exec.CommandContext(ctx, "sh", append([]string{"-c", withSocket, cluster.Workspace().Tool("oauth2-proxy")}, flags...)...)
	proxy.Env = []string{"OAUTH2_PROXY_CLIENT_SECRET=" + issuer.ClientSecret, "OAUTH2_PROXY_COOKIE_SECRET=" + utilrand.String(32)}
	proxy.ExtraFiles = []*os.File{socket}
	inBackground(proxy)

	// The socket is open already, so this request waits for the proxy to start, or fails if the proxy ends.
	must(errors.Join(listener.Close(), socket.Close()))
	ping, err := http.DefaultClient.Do(value(http.NewRequestWithContext(ctx, http.MethodGet, address+"/ping", nil)))
	must(err)
	must(ping.Body.Close())
	return address
}

// logsIn opens a screen without a session, and goes through the proxy's and the issuer's screens.
func (v visitor) logsIn(path string) {
	GinkgoHelper()
	v.opens(path)
	v.presses("form[action='/oauth2/start'] button")
	v.presses("#issuer-login")
	v.sees("header", issuer.User)
}

// inSecondWindow returns the same visitor in another window of the same browser. Both windows are in view, and so both poll.
func (v visitor) inSecondWindow() visitor {
	GinkgoHelper()
	tab, closeIt := chromedp.NewContext(v.tab, chromedp.WithNewWindow(true))
	DeferCleanup(closeIt)
	must(chromedp.Do(tab))
	v.tab = tab
	return v
}

// waitsForPolls returns when the screen has been fetched again twice, so that the first of these polls has been shown.
func (v visitor) waitsForPolls() {
	GinkgoHelper()
	value(v.ask(`performance.clearResourceTimings(), ""`))
	v.finds(`performance.getEntriesByName(location.href, "resource").length >= 2`, "true")
}

// finds waits until a script's value is this text.
func (v visitor) finds(script, want string) {
	GinkgoHelper()
	Eventually(v.ctx, v.ask).WithArguments("String(" + script + ")").Should(Equal(want))
}

// fillsIn opens the form of an action at the foot of a Stack's screen, and types into one of its fields.
func (v visitor) fillsIn(action, field, text string) {
	GinkgoHelper()
	form := "details [data-action=" + action + "]"
	v.do(chromedp.Click(chromedp.CSS("summary:has(+ [data-action="+action+"])")), chromedp.SendKeys(chromedp.CSS(form+" [name="+field+"]"), text))
}
