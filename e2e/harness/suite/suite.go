// Package suite ties the harness to Ginkgo, with any number of parallel processes.
package suite

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
)

// Suite is a test package's handle on the cluster.
type Suite struct {
	// Cluster is set by the time that specs run.
	*harness.Cluster
}

// Register adds the suite's setup and its last check of the operator's log. Call it once, at the top level:
//
//	var cluster = suite.Register(harness.Options{})
func Register(options harness.Options) *Suite {
	s := &Suite{}
	ginkgo.SynchronizedBeforeSuite(func(ctx context.Context) []byte {
		setup, err := harness.Prepare(ctx, options)
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		encoded, err := json.Marshal(setup)
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		return encoded
	}, func(ctx context.Context, encoded []byte) {
		var setup harness.Setup
		gomega.Expect(json.Unmarshal(encoded, &setup)).To(gomega.Succeed())
		cluster, err := harness.Connect(ctx, setup, options)
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		s.Cluster = cluster
		gomega.SetDefaultEventuallyTimeout(2 * time.Minute)
		// Each look takes processor time from the pods that the specs wait for.
		gomega.SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
		// A spec's context would otherwise lift the timeout.
		gomega.EnforceDefaultTimeoutsWhenUsingContexts()
	})
	ginkgo.SynchronizedAfterSuite(func() {}, func(ctx context.Context) {
		if s.Cluster != nil {
			defer s.Close()
			failOn(s.CheckOperatorLog(ctx))
		}
	})
	return s
}

// Namespace gives the running spec a namespace. When the spec ends, an error in the operator's log that it did
// not allow fails it, a failure gets a dump, and the namespace goes. With E2E_KEEP set, a failed spec's stays.
func (s *Suite) Namespace(ctx context.Context) *harness.Namespace {
	ginkgo.GinkgoHelper()
	namespace, err := s.NewNamespace(ctx, ginkgo.CurrentSpecReport().LeafNodeText)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	// Cleanups run last to first.
	ginkgo.DeferCleanup(func(ctx context.Context) {
		if ginkgo.CurrentSpecReport().Failed() {
			ginkgo.AddReportEntry("namespace "+namespace.Name, namespace.Dump(ctx), ginkgo.ReportEntryVisibilityFailureOrVerbose)
			if os.Getenv("E2E_KEEP") != "" {
				return
			}
		}
		if os.Getenv("E2E_DISPOSABLE") != "" { // hack/e2e.sh is about to stop the cluster
			failOn(namespace.Quiet(ctx))
		} else {
			failOn(namespace.Delete(ctx))
		}
	}, ginkgo.NodeTimeout(3*time.Minute))
	ginkgo.DeferCleanup(func(ctx context.Context) { failOn(namespace.CheckOperatorLog(ctx)) })
	return namespace
}

// SpareNode gives the running spec a node of its own with the images of a plain run, or skips the spec where there can be none.
func (s *Suite) SpareNode(ctx context.Context) *harness.Node {
	ginkgo.GinkgoHelper()
	node, err := s.AddNode(ctx, image.Stackjob, image.Pulumi)
	if errors.Is(err, harness.ErrNoSpareNodes) {
		// Ginkgo shows a skip only when it is verbose, and a report entry always.
		ginkgo.AddReportEntry("NOT TESTED", err.Error())
		ginkgo.Skip(err.Error())
	}
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	ginkgo.DeferCleanup(node.Delete)
	return node
}

// Tag returns an image's tag, after building and loading the image if need be.
func (s *Suite) Tag(ctx context.Context, name image.Name) string {
	ginkgo.GinkgoHelper()
	tag, err := s.Image(ctx, name)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return tag
}

// failOn reports the message alone, where Gomega would print the error's structure too.
func failOn(err error) {
	ginkgo.GinkgoHelper()
	if err != nil {
		ginkgo.Fail(err.Error())
	}
}
