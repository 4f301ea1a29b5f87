package deploy_test

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// servedMetrics has the labels of each series that the operator serves, and of Prometheus's own `up`.
var servedMetrics = map[string][]string{
	"up":                                   {"job"},
	"stacks_active":                        nil,
	"programs_active":                      nil,
	"stacks_failing":                       {"namespace", "name"},
	"stacks_reconciling":                   {"namespace", "name"},
	"stackjob_stack_stalled":               {"namespace", "name", "reason"},
	"stackjob_stack_drifted":               {"namespace", "name"},
	"stackjob_stack_deleting":              {"namespace", "name"},
	"stackjob_runs_total":                  {"operation", "outcome", "reason"},
	"stackjob_run_duration_seconds_bucket": {"operation", "le"},
	"stackjob_queue_wait_seconds_bucket":   {"le"},
	"stackjob_runs_active":                 nil,
	"stackjob_runs_queued":                 nil,
}

var (
	promLabelList = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)|\{([^}]*)\}`)
	promNonName   = regexp.MustCompile(`"[^"]*"|\[\w+\]|\w+\(|\b(?:sum|max|or|unless)\b`)
	promName      = regexp.MustCompile(`\b[a-z_]\w*`)
)

// namesIn returns the metrics and the labels in a query.
func namesIn(query string) (metrics, labels []string) {
	query = promNonName.ReplaceAllString(query, " ")
	for _, list := range promLabelList.FindAllStringSubmatch(query, -1) {
		labels = append(labels, promName.FindAllString(list[1]+list[2], -1)...)
	}
	return promName.FindAllString(promLabelList.ReplaceAllString(query, " "), -1), labels
}

var _ = Describe("The component monitoring", Ordered, func() {
	type query struct {
		Expr string `json:"expr"`
	}
	var (
		objects        rendering
		groups         string
		alerts, panels []query
	)

	BeforeAll(func(ctx context.Context) {
		objects = withComponent(ctx, "monitoring", "", `{apiVersion: v1, kind: Namespace, metadata: {name: stackjob-system}}`)
		var rule struct{ Spec json.RawMessage }
		Expect(yaml.Unmarshal(objects["PrometheusRule/stackjob"], &rule)).To(Succeed())
		groups = string(rule.Spec)
		var spec struct{ Groups []struct{ Rules []query } }
		Expect(json.Unmarshal(rule.Spec, &spec)).To(Succeed())
		for _, group := range spec.Groups {
			alerts = append(alerts, group.Rules...)
		}

		var dashboard struct{ Panels []struct{ Targets []query } }
		text := strictly[corev1.ConfigMap](objects, "ConfigMap/stackjob-dashboard").Data["stackjob.json"]
		Expect(json.Unmarshal([]byte(text), &dashboard)).To(Succeed())
		for _, panel := range dashboard.Panels {
			panels = append(panels, panel.Targets...)
		}
	})

	It("has alerts that pass promtool's checks and their unit tests", func(ctx context.Context) {
		dir := GinkgoT().TempDir()
		writeIn(dir, "groups.yaml", groups)
		writeIn(dir, "tests.yaml", contentOf("components/monitoring/rules_test.yaml"))
		Expect(runTool(ctx, dir, "promtool", "check", "rules", "--lint-fatal", "groups.yaml")).To(ContainSubstring("SUCCESS"))
		Expect(runTool(ctx, dir, "promtool", "test", "rules", "tests.yaml")).To(ContainSubstring("SUCCESS"))
	})

	It("has a dashboard whose queries are valid", func(ctx context.Context) {
		var rules strings.Builder
		rules.WriteString("groups:\n- name: dashboard\n  rules:\n")
		for _, panel := range panels {
			rules.WriteString("  - record: panel\n    expr: |\n      " + panel.Expr + "\n")
		}
		dir := GinkgoT().TempDir()
		writeIn(dir, "panels.yaml", rules.String())
		Expect(runTool(ctx, dir, "promtool", "check", "rules", "--lint=none", "panels.yaml")).To(ContainSubstring("SUCCESS"))
	})

	It("uses every metric that is served, and no other metric or label", func() {
		used := map[string]bool{}
		for _, q := range append(alerts, panels...) {
			metrics, labels := namesIn(q.Expr)
			Expect(metrics).NotTo(BeEmpty(), q.Expr)
			for _, metric := range metrics {
				Expect(servedMetrics).To(HaveKey(metric), q.Expr)
				for _, label := range labels {
					Expect(servedMetrics[metric]).To(ContainElement(label), q.Expr)
				}
				used[metric] = true
			}
		}
		Expect(used).To(HaveLen(len(servedMetrics)))
	})

	It("scrapes the operator's port, and keeps the namespace of each Stack", func() {
		service := strictly[corev1.Service](objects, "Service/stackjob-metrics")
		var monitor struct {
			Spec struct {
				Selector  struct{ MatchLabels map[string]string }
				Endpoints []struct {
					Port        string
					HonorLabels bool
				}
			}
		}
		Expect(yaml.Unmarshal(objects["ServiceMonitor/stackjob"], &monitor)).To(Succeed())
		Expect(monitor.Spec.Selector.MatchLabels).To(Equal(service.Labels))
		Expect(monitor.Spec.Endpoints).To(ConsistOf(And(HaveField("Port", service.Spec.Ports[0].Name), HaveField("HonorLabels", true))))
		Expect(service.Spec.Selector).To(Equal(map[string]string{"app.kubernetes.io/name": "stackjob"}))
		Expect(service.Spec.Ports[0].TargetPort.String()).To(Equal("metrics"))
	})
})
