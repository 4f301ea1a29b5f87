// Package harness puts a cluster, the operator and the testbed at the disposal of a test or a driver.
// It knows nothing of Ginkgo: package suite adds that.
//
// It uses the local cluster of hack/cluster.sh, and starts it if need be. For another, set E2E_KUBECONFIG
// to its kubeconfig and E2E_LOAD_IMAGE to a command that takes an image archive, such as
// "kind load image-archive". That cluster must have a single node, since state lives in a hostPath.
package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/workspace"
)

// Options says what to set up.
type Options struct {
	// WithoutOperator leaves the operator as it is, installed or not, and its log unread.
	WithoutOperator bool
	// AddToScheme registers types beyond Kubernetes' own with the clients.
	AddToScheme []func(*runtime.Scheme) error
}

// Setup is the outcome of Prepare. It survives JSON, so that one process can prepare for many.
type Setup struct {
	// Run tells this test run from others on the same cluster.
	Run        string
	Started    time.Time
	Workspace  workspace.Workspace
	Kubeconfig string
	// LoadImage is the command that loads an archive. It is empty for the local cluster.
	LoadImage string
	Kubectl   string
	// Images has the tags of the images that are loaded.
	Images     map[image.Name]string
	TestbedPod string
	TestbedIP  string
}

// Cluster is a connection to a prepared cluster.
type Cluster struct {
	Config    *rest.Config
	Client    client.WithWatch
	Clientset kubernetes.Interface
	// OperatorLog has what the operator has logged since Prepare.
	OperatorLog *OperatorLog

	setup    Setup
	http     *http.Client
	imagesMu sync.Mutex
}

// Start is Prepare and Connect, for a program of one process.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	setup, err := Prepare(ctx, options)
	if err != nil {
		return nil, err
	}
	return Connect(ctx, setup, options)
}

// Prepare brings the cluster, the images, the testbed and the operator up to date with the checkout.
// Several runs may do so at once. They share one operator, that of the last.
func Prepare(ctx context.Context, options Options) (Setup, error) {
	setup, err := findCluster(ctx)
	if err != nil {
		return Setup{}, err
	}
	c, err := dial(setup, options)
	if err != nil {
		return Setup{}, err
	}
	err = setup.Workspace.Locked("e2e-prepare", func() error {
		if _, err := c.Image(ctx, image.Pulumi); err != nil {
			return err
		}
		if err := c.startTestbed(ctx); err != nil || options.WithoutOperator {
			return err
		}
		return c.installOperator(ctx)
	})
	c.setup.Started = time.Now()
	return c.setup, err
}

// Connect follows the operator's log until Close.
func Connect(ctx context.Context, setup Setup, options Options) (*Cluster, error) {
	c, err := dial(setup, options)
	if err != nil {
		return nil, err
	}
	if !options.WithoutOperator {
		c.OperatorLog = FollowLog(context.WithoutCancel(ctx), c.Clientset, OperatorNamespace, setup.Started)
	}
	return c, nil
}

// Close leaves everything in the cluster running, for the next run.
func (c *Cluster) Close() { c.OperatorLog.Stop() }

// Kubeconfig is the path of the cluster's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.setup.Kubeconfig }

// Binary is the path of the checkout's stackjob, which Prepare builds for the operator's image.
func (c *Cluster) Binary() string { return image.Builder{Workspace: c.setup.Workspace}.Binary() }

// Workspace is the checkout under test.
func (c *Cluster) Workspace() workspace.Workspace { return c.setup.Workspace }

// Local tells whether this is the cluster of hack/cluster.sh.
func (c *Cluster) Local() bool { return c.setup.LoadImage == "" }

func findCluster(ctx context.Context) (Setup, error) {
	ws, err := workspace.Find(ctx)
	if err != nil {
		return Setup{}, err
	}
	setup := Setup{Run: utilrand.String(8), Workspace: ws, Images: map[image.Name]string{}}
	if setup.Kubeconfig = os.Getenv("E2E_KUBECONFIG"); setup.Kubeconfig != "" {
		if setup.LoadImage = os.Getenv("E2E_LOAD_IMAGE"); setup.LoadImage == "" {
			return Setup{}, errors.New(`E2E_KUBECONFIG needs E2E_LOAD_IMAGE, a command such as "kind load image-archive"`)
		}
		if setup.Kubectl, err = exec.LookPath("kubectl"); err == nil {
			return setup, nil
		}
		setup.Kubectl = ws.Tool("kubectl")
		return setup, ws.Fetch(ctx, "kubernetes")
	}
	if _, err := ws.Script(ctx, "cluster.sh", "up"); err != nil {
		return Setup{}, err
	}
	kubeconfig, err := ws.Script(ctx, "cluster.sh", "kubeconfig")
	setup.Kubeconfig, setup.Kubectl = strings.TrimSpace(kubeconfig), ws.Tool("kubectl")
	return setup, err
}

func dial(setup Setup, options Options) (*Cluster, error) {
	// Without a logger, controller-runtime prints a stack trace to ask for one.
	ctrllog.SetLogger(logr.Discard())
	config, err := clientcmd.BuildConfigFromFlags("", setup.Kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	scheme := runtime.NewScheme()
	builder := append(runtime.SchemeBuilder{clientgoscheme.AddToScheme}, options.AddToScheme...)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	c := &Cluster{Config: config, setup: setup}
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	if c.Clientset, err = kubernetes.NewForConfigAndClient(config, c.http); err != nil {
		return nil, err
	}
	c.Client, err = client.NewWithWatch(config, client.Options{Scheme: scheme, HTTPClient: c.http})
	return c, err
}

// Image returns an image's tag. The first call for an image builds and loads it.
func (c *Cluster) Image(ctx context.Context, name image.Name) (string, error) {
	c.imagesMu.Lock()
	defer c.imagesMu.Unlock()
	if tag, ok := c.setup.Images[name]; ok {
		return tag, nil
	}
	// The lock keeps another run from replacing the archive before it is loaded.
	err := c.setup.Workspace.Locked("e2e-load-"+string(name), func() error {
		// Another process of this run may have done the work.
		note := filepath.Join(c.setup.Workspace.Cache, "images", string(name)+".loaded")
		noted, _ := os.ReadFile(note)
		if tag, ours := strings.CutPrefix(string(noted), c.setup.Run+" "); ours {
			c.setup.Images[name] = tag
			return nil
		}
		archive, err := image.Builder{Workspace: c.setup.Workspace}.Build(ctx, name)
		if err != nil {
			return err
		}
		if err := c.Load(ctx, archive); err != nil {
			return err
		}
		c.setup.Images[name] = archive.Tag
		return os.WriteFile(note, []byte(c.setup.Run+" "+archive.Tag), 0o600)
	})
	return c.setup.Images[name], err
}

// Load gives the cluster an image. A spare node gets only the images that AddNode names.
func (c *Cluster) Load(ctx context.Context, archive image.Archive) error {
	cmd := exec.CommandContext(ctx, "sh", "-c", c.setup.LoadImage+` "$0"`, archive.Path)
	if c.Local() {
		cmd = exec.CommandContext(ctx, filepath.Join(c.setup.Workspace.Repo, "hack", "cluster.sh"), "load", archive.Path)
	}
	_, err := workspace.Output(cmd)
	return err
}

// KubectlCommand is kubectl for this cluster, not yet started, in the root of the checkout.
func (c *Cluster) KubectlCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.setup.Kubectl, args...)
	cmd.Dir = c.setup.Workspace.Repo
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.setup.Kubeconfig, "KUBECACHEDIR="+filepath.Join(c.setup.Workspace.Cache, "kubectl"))
	return cmd
}

// Kubectl returns what kubectl prints. What it complains of is in the error.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return workspace.Output(c.KubectlCommand(ctx, args...))
}

// eventually repeats try until it succeeds. If time runs out, the error is the last that try gave.
func eventually(ctx context.Context, timeout time.Duration, try func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		err := try(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("gave up waiting: %w", errors.Join(last, err))
	}
	return nil
}

// AnyVersion starts a watch from what the API server has cached. Without a version it first waits
// for its cache to catch up with etcd, and with an etcd older than 3.4.31 that can time out.
const AnyVersion = "0"
