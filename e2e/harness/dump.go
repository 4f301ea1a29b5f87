package harness

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Dump describes the namespace for whoever has to explain a failure. What it cannot get, it says so.
func (n *Namespace) Dump(ctx context.Context) string {
	stacks, err := n.Kubectl(ctx, "get", "stacks.pulumi.com", "-o", "yaml")
	dump := section("Stacks", stacks, err) + n.Cluster.describe(ctx, n.Name)
	journal, err := n.Ledger.Journal(ctx)
	dump += section("the ledger's journal", oneALine(journal), err)
	lines, err := n.OperatorLog(ctx)
	return dump + section("the operator's log", oneALine(lines), err)
}

func (c *Cluster) describe(ctx context.Context, namespace string) string {
	var dump strings.Builder
	for _, args := range [][]string{
		{"get", "jobs,pods,configmaps,secrets", "-o", "wide"},
		{"get", "jobs,pods", "-o", `jsonpath={range .items[*]}{.kind}/{.metadata.name} finalizers={.metadata.finalizers} {.status}{"\n"}{end}`},
		{"events"},
	} {
		out, err := c.Kubectl(ctx, append([]string{"--namespace", namespace}, args...)...)
		dump.WriteString(section(strings.Join(args[:min(2, len(args))], " "), out, err))
	}
	var pods corev1.PodList
	if err := c.Client.List(ctx, &pods, client.InNamespace(namespace)); err != nil {
		dump.WriteString(section("pod logs", "", err))
	}
	for _, pod := range pods.Items {
		for _, container := range append(pod.Spec.InitContainers, pod.Spec.Containers...) {
			options := &corev1.PodLogOptions{Container: container.Name, TailLines: new(int64(60)), LimitBytes: new(int64(32 << 10))}
			out, err := c.Clientset.CoreV1().Pods(namespace).GetLogs(pod.Name, options).DoRaw(ctx)
			dump.WriteString(section("log of "+pod.Name+"/"+container.Name, string(out), err))
		}
	}
	return dump.String()
}

func section(title, body string, err error) string {
	if err != nil {
		body = "unavailable: " + err.Error()
	}
	return fmt.Sprintf("--- %s\n%s\n", title, strings.TrimSpace(body))
}

func oneALine[Line fmt.Stringer](lines []Line) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.String() + "\n")
	}
	return text.String()
}
