package e2e_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/harness/suite"
)

// specTimeout ends a spec that waits for an entry which the journal never gets.
const specTimeout = SpecTimeout(6 * time.Minute)

// early starts the longest specs first, so that the suite does not end by waiting for one of them.
const early = SpecPriority(1)

var cluster = suite.Register(harness.Options{AddToScheme: []func(*runtime.Scheme) error{v1.AddToScheme}})

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "e2e")
}
