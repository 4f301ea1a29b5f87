// Command scale measures the operator with thousands of Stacks. The API server, etcd and the
// operator's process are real; a simulator plays the Job controller, the kubelet and the runner.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/workspace"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

var (
	small     = flag.Int("small", 2000, "Stacks in the first round; at least 2000")
	large     = flag.Int("large", 20000, "Stacks in the second round; at least 2000 more")
	unrelated = flag.Int("unrelated", 10000, "unrelated Secrets, pods and Jobs, each")
	profile   = flag.String("heap-profile", "", "a file to write the operator's heap profile to, at the end")
)

type bench struct {
	api       client.WithWatch
	workspace workspace.Workspace
	operator  *operator
	simulator *simulator
	git       *gittest.Server
	// heads has the first commit of each repository.
	heads []string
	// edited counts the Stacks that have been edited. None is edited twice.
	edited int
}

func main() {
	flag.Parse()
	log.SetLogger(logr.Discard())
	fixture.Main(run)
}

func run(ctx context.Context) (err error) {
	if *small < crowd+2*perNamespace || *large < *small+gitStacks {
		return errors.New("--small has to be at least 2000, and --large at least 2000 more")
	}
	ws, err := workspace.Find(ctx)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "stackjob-scale")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	binary := filepath.Join(dir, "stackjob")
	if _, err := workspace.Output(exec.CommandContext(ctx, "go", "build", "-C", ws.Repo, "-ldflags=-s -w", "-o", binary, ".")); err != nil {
		return err
	}

	env := &envtest.Environment{CRDDirectoryPaths: []string{filepath.Join(ws.Repo, "deploy", "crds")}, ControlPlaneStartTimeout: time.Minute, ControlPlaneStopTimeout: 2 * time.Minute}
	env.ControlPlane.GetAPIServer().Path = ws.Tool("kube-apiserver")
	env.ControlPlane.Etcd = &envtest.Etcd{Path: ws.Tool("etcd"), StopTimeout: time.Minute}
	env.ControlPlane.Etcd.Configure().Set("quota-backend-bytes", fmt.Sprint(8<<30))
	config, err := env.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	scheme := runtime.NewScheme()
	if err := errors.Join(os.WriteFile(kubeconfig, env.KubeConfig, 0o600), clientgoscheme.AddToScheme(scheme), v1.AddToScheme(scheme)); err != nil {
		return err
	}
	config.QPS = -1
	b := &bench{workspace: ws, operator: &operator{binary: binary, kubeconfig: kubeconfig}}
	if b.api, err = client.NewWithWatch(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if b.git, err = gittest.Start(gittest.Options{Dir: filepath.Join(dir, "git")}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.git.Close()) }()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer b.operator.stop()
	if b.simulator, err = simulate(ctx, b.api, cancel); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error { return b.round(ctx, 0, *small) }, b.guardCost, b.seedRepositories,
		func(ctx context.Context) error { return b.round(ctx, *small, *large) }, b.crowdedNamespace, b.commit, b.unrelatedCost,
	} {
		if err := step(ctx); err != nil {
			return errors.Join(err, context.Cause(ctx))
		}
	}
	return nil
}

func report(what, format string, args ...any) {
	fmt.Printf("  %-48s %s\n", what, fmt.Sprintf(format, args...))
}
