package harness

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const runLabel = "stackjob.io/e2e-run"

// OperatorLog returns the operator's lines about this namespace.
func (n *Namespace) OperatorLog(ctx context.Context) ([]LogLine, error) {
	return n.Cluster.OperatorLog.Lines(ctx, n.created, func(line LogLine) bool { return line.Namespace == n.Name })
}

// AllowOperatorError lets CheckOperatorLog pass over the error lines that the regular expression matches.
func (n *Namespace) AllowOperatorError(pattern string) {
	n.allowed = append(n.allowed, regexp.MustCompile(pattern))
}

// CheckOperatorLog fails on the error lines about this namespace that were not allowed.
func (n *Namespace) CheckOperatorLog(ctx context.Context) error {
	lines, err := n.OperatorLog(ctx)
	return errors.Join(err, unexpected(lines, n.allowed))
}

// AllowOperatorError lets CheckOperatorLog pass over the error lines that the regular expression matches.
// The pattern is kept in the cluster, because another process of the run may do the check.
func (c *Cluster) AllowOperatorError(ctx context.Context, pattern string) error {
	if _, err := regexp.Compile(pattern); err != nil {
		return err
	}
	return c.Client.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "allowed-", Namespace: testbedNamespace, Labels: map[string]string{runLabel: c.setup.Run}},
		Data:       map[string]string{"pattern": pattern},
	})
}

// CheckOperatorLog fails on the error lines of this run that are about no test's namespace and were not allowed.
func (c *Cluster) CheckOperatorLog(ctx context.Context) error {
	var declared corev1.ConfigMapList
	if err := c.Client.List(ctx, &declared, client.InNamespace(testbedNamespace), client.MatchingLabels{runLabel: c.setup.Run}); err != nil {
		return err
	}
	var allowed []*regexp.Regexp
	for _, declaration := range declared.Items {
		pattern, err := regexp.Compile(declaration.Data["pattern"])
		if err != nil {
			return err
		}
		allowed = append(allowed, pattern)
	}
	lines, err := c.OperatorLog.Lines(ctx, c.setup.Started, func(line LogLine) bool { return !strings.HasPrefix(line.Namespace, namespacePrefix) })
	return errors.Join(err, unexpected(lines, allowed))
}

func unexpected(lines []LogLine, allowed []*regexp.Regexp) error {
	var found []error
	for _, line := range lines {
		if line.Error && !slices.ContainsFunc(allowed, func(pattern *regexp.Regexp) bool { return pattern.MatchString(line.Text) }) {
			found = append(found, fmt.Errorf("unexpected error in the operator's log: %s", line))
		}
	}
	return errors.Join(found...)
}
