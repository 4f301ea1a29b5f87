package harness

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/e2e/image"
)

// ErrNoSpareNodes is why AddNode fails on any cluster but the local one.
var ErrNoSpareNodes = errors.New("spare nodes need the local cluster, and E2E_KUBECONFIG names another")

// Node is a spare node that runs only the pods that ask for it, so a test may drain it or lose it.
type Node struct {
	Name    string
	cluster *Cluster
}

// AddNode returns a Ready node that has these images and no others.
func (c *Cluster) AddNode(ctx context.Context, images ...image.Name) (*Node, error) {
	if !c.Local() {
		return nil, ErrNoSpareNodes
	}
	node := &Node{Name: "spare-" + utilrand.String(5), cluster: c}
	args := []string{"node-up", node.Name}
	for _, name := range images {
		tag, err := c.Image(ctx, name)
		if err != nil {
			return nil, err
		}
		args = append(args, tag)
	}
	if _, err := c.setup.Workspace.Script(ctx, "cluster.sh", args...); err != nil {
		return nil, errors.Join(err, node.Delete(context.WithoutCancel(ctx)))
	}
	return node, nil
}

// Toleration lets a pod run on the node.
func (n *Node) Toleration() corev1.Toleration {
	return corev1.Toleration{Key: "stackjob.io/e2e-spare", Value: n.Name, Effect: corev1.TaintEffectNoSchedule}
}

// Require has a pod run on this node or not at all.
func (n *Node) Require(pod *corev1.PodSpec) {
	pod.Tolerations = append(pod.Tolerations, n.Toleration())
	pod.NodeSelector = map[string]string{corev1.LabelHostname: n.Name}
}

// Prefer has a pod run on this node while it takes pods, and elsewhere after that.
func (n *Node) Prefer(pod *corev1.PodSpec) {
	pod.Tolerations = append(pod.Tolerations, n.Toleration())
	pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight: 100,
			Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{n.Name}},
			}},
		}},
	}}
}

// Kill ends the node and its pods at once. The cluster is not told, and takes about 20 s to notice.
func (n *Node) Kill(ctx context.Context) error {
	_, err := n.cluster.setup.Workspace.Script(ctx, "cluster.sh", "node-kill", n.Name)
	return err
}

// Delete kills the node, if it lives, and removes its Node object.
func (n *Node) Delete(ctx context.Context) error {
	if err := n.Kill(ctx); err != nil {
		return err
	}
	return client.IgnoreNotFound(n.cluster.Client.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name}}))
}
