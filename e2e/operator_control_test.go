package e2e_test

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/e2e/harness"
)

const operatorDeployment = "deployment/" + harness.OperatorDeployment

// stopOperator returns when no operator runs. The end of the spec, which must be Serial, starts it again.
func stopOperator(ctx context.Context) {
	GinkgoHelper()
	DeferCleanup(startOperator, NodeTimeout(3*time.Minute))
	operatorKubectl(ctx, "scale", operatorDeployment, "--replicas=0")
	Eventually(ctx, operatorPods).WithArguments().Should(BeEmpty(), "the operator has not stopped")
}

// startOperator returns when one operator is ready. It does no harm if one is.
func startOperator(ctx context.Context) {
	GinkgoHelper()
	operatorKubectl(ctx, "scale", operatorDeployment, "--replicas=1")
	operatorKubectl(ctx, "rollout", "status", operatorDeployment, "--timeout=2m")
}

func operatorKubectl(ctx context.Context, args ...string) string {
	GinkgoHelper()
	return value(cluster.Kubectl(ctx, slices.Concat([]string{"-n", harness.OperatorNamespace}, args)...))
}

// operatorPods names the operator's pods, terminating ones too.
func operatorPods(ctx context.Context) (names []string) {
	GinkgoHelper()
	var pods corev1.PodList
	must(cluster.Client.List(ctx, &pods, client.InNamespace(harness.OperatorNamespace),
		client.MatchingLabels{"app.kubernetes.io/name": "stackjob"}))
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	return names
}
