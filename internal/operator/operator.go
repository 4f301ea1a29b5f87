// Package operator is the command that runs the controllers.
package operator

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/stackjob/stackjob/internal/cache"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/controllers"
	"github.com/stackjob/stackjob/jobtemplate"
)

// Command returns the command that runs the operator.
func Command(version string) *cobra.Command {
	var (
		f       flags
		logging zap.Options
	)
	cmd := &cobra.Command{
		Use: "operator", Short: "Run the operator", Args: cobra.NoArgs,
		Long: "Run the operator. Each flag can also be set by a variable: --paused by STACKJOB_PAUSED, and so on.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(fromEnvironment(cmd.Flags()), f.complete()); err != nil {
				return err
			}
			logger := calm(zap.New(zap.UseFlagOptions(&logging)))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			logger.Info("Starting", "version", version, "paused", f.Paused)
			return run(cmd.Context(), logger, &f, version)
		},
	}
	f.bind(cmd.Flags())
	logFlags := flag.NewFlagSet("", flag.ContinueOnError)
	logging.BindFlags(logFlags)
	cmd.Flags().AddGoFlagSet(logFlags)
	return cmd
}

func run(ctx context.Context, logger logr.Logger, f *flags, version string) error {
	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}
	// There is no client-side rate limit. The API server has Priority and Fairness for that, so a limit here would only add delay.
	cluster.QPS = -1
	cluster.UserAgent, cluster.WarningHandler = "stackjob/"+version, rest.NoWarnings{}
	f.CA = cluster.CAData
	if len(f.CA) == 0 && cluster.CAFile != "" {
		if f.CA, err = os.ReadFile(cluster.CAFile); err != nil {
			return err
		}
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return err
	}
	// The CRDs are checked before the manager is made, because the manager would fail on a missing CRD with a less helpful error.
	early, err := client.New(cluster, client.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	if err := checkCRDs(ctx, early); err != nil {
		return err
	}
	mgr, err := manager.New(cluster, manager.Options{
		Scheme: scheme, Cache: cache.Options(f.Namespaces), Logger: managerLogger(ctx, logger),
		Metrics:                metricsserver.Options{BindAddress: f.metricsAddress},
		HealthProbeBindAddress: f.probeAddress, PprofBindAddress: f.profileAddress,
		LeaderElection: f.leaderElect, LeaderElectionID: f.leaseName(), LeaderElectionReleaseOnCancel: true,
		LeaseDuration: &f.leaseDuration, RenewDeadline: &f.renewDeadline, RetryPeriod: &f.retryPeriod,
	})
	if err != nil {
		return err
	}
	api, err := client.New(cluster, client.Options{
		Scheme: scheme, Mapper: mgr.GetRESTMapper(), HTTPClient: withTimeout(mgr.GetHTTPClient()),
	})
	if err != nil {
		return err
	}
	if f.Job.RunnerImage == "" {
		if err := useOwnImage(ctx, api, &f.Job); err != nil {
			return fmt.Errorf("finding the operator's own image, since --runner-image is not set: %w", err)
		}
	}
	if err := jobtemplate.ValidateDefaults(f.Job); err != nil {
		return err
	}
	synced := func(request *http.Request) error {
		if !mgr.GetCache().WaitForCacheSync(request.Context()) {
			return errors.New("the cache is still filling")
		}
		return nil
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("cache", synced)); err != nil {
		return err
	}
	if err := controllers.Setup(ctx, mgr, api, metrics.Registry, f.Options); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// withTimeout returns a client with a timeout, so that a request which is never answered cannot block a Stack's pass for ever.
func withTimeout(shared *http.Client) *http.Client {
	return &http.Client{Transport: shared.Transport, Timeout: time.Minute}
}

// useOwnImage takes the runner's image from the operator's pod. A single `images:` override in kustomize then changes both.
func useOwnImage(ctx context.Context, api client.Client, options *jobtemplate.Options) error {
	key := client.ObjectKey{Namespace: os.Getenv("POD_NAMESPACE"), Name: os.Getenv("POD_NAME")}
	if key.Namespace == "" || key.Name == "" {
		return errors.New("POD_NAMESPACE and POD_NAME are not set")
	}
	var pod corev1.Pod
	if err := api.Get(ctx, key, &pod); err != nil {
		return err
	}
	for _, container := range pod.Spec.Containers {
		if container.Name == "manager" {
			options.RunnerImage, options.RunnerPullPolicy = container.Image, container.ImagePullPolicy
			return nil
		}
	}
	return fmt.Errorf("the pod %s has no container named manager", key)
}
