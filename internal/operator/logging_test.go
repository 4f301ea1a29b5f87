package operator

import (
	"context"
	"errors"
	"net/url"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The log", func() {
	It("has an error for a watch that fails, and none for one that ends because the operator stops", func() {
		var lines []string
		logger := calm(funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{})).WithName("cache")
		logger.Error(&url.Error{Op: "Get", Err: context.Canceled}, "Failed to watch")
		logger.Error(errors.New("connection refused"), "Failed to watch")
		Expect(lines).To(ConsistOf(ContainSubstring("connection refused")))
	})
})
