package operator

import (
	"context"
	"errors"
	"net/url"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var _ = Describe("The log", func() {
	var (
		lines  []string
		logger logr.Logger
	)
	BeforeEach(func() {
		lines = nil
		logger = calm(funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{})).WithName("cache")
	})

	It("has an error for a watch that fails, and none for one that ends because the operator stops", func() {
		logger.Error(&url.Error{Op: "Get", Err: context.Canceled}, "Failed to watch")
		logger.Error(errors.New("connection refused"), "Failed to watch")
		Expect(lines).To(ConsistOf(ContainSubstring("connection refused")))
	})

	It("has an error for a refused Event, unless its namespace is terminating or gone", func() {
		terminating := apierrors.NewForbidden(corev1.Resource("events"), "app", errors.New("the namespace is going"))
		terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
		logger.Error(terminating, "Refused")
		logger.Error(apierrors.NewForbidden(corev1.Resource("events"), "app", errors.New("no rights")), "Refused")
		logger.Error(apierrors.NewNotFound(corev1.Resource("namespaces"), "pr-7"), "Refused")
		logger.Error(apierrors.NewNotFound(corev1.Resource("secrets"), "cloud"), "Refused")
		Expect(lines).To(ConsistOf(ContainSubstring("no rights"), ContainSubstring("cloud")))
	})

	It("has the manager's own errors until it is told to stop, and those of its parts throughout", func() {
		ctx, stop := context.WithCancel(context.Background())
		manager := managerLogger(ctx, logger)
		manager.Error(errors.New("while running"), "Failed")
		stop()
		manager.Error(errors.New("while stopping"), "Failed")
		manager.WithName("leaderelection").Error(errors.New("of the election"), "Failed")
		manager.WithValues("controller", "stack").Error(errors.New("of a controller"), "Failed")
		Expect(lines).To(ConsistOf(ContainSubstring("while running"), ContainSubstring("of the election"), ContainSubstring("of a controller")))
	})
})
