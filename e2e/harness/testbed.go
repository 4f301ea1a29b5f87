package harness

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os/exec"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/testbed"
)

const (
	testbedNamespace = "stackjob-testbed"
	// hostStateDir is under the directory that all nodes of the local cluster share.
	hostStateDir = "/var/lib/stackjob/e2e"
)

// startTestbed names the pod after its spec, so that a new version does not take the old from a run that uses it.
func (c *Cluster) startTestbed(ctx context.Context) error {
	tag, err := c.Image(ctx, image.Testbed)
	if err != nil {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name:   testbedNamespace,
		Labels: map[string]string{podSecurityLabel: "privileged"},
	}}
	if err := c.Client.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	pod := testbedPod(tag)
	spec, err := json.Marshal(pod.Spec)
	if err != nil {
		return err
	}
	version := sha256.Sum256(spec)
	pod.Name = fmt.Sprintf("testbed-%x", version[:5])
	wanted := pod.DeepCopy()
	err = eventually(ctx, 2*time.Minute, func(ctx context.Context) error {
		// This fails until the namespace has its ServiceAccount.
		if err := c.Client.Create(ctx, wanted.DeepCopy()); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
				return nil
			}
		}
		return fmt.Errorf("the testbed is not ready: see kubectl -n %s describe pod %s", pod.Namespace, pod.Name)
	})
	c.setup.TestbedPod, c.setup.TestbedIP = pod.Name, pod.Status.PodIP
	return err
}

func testbedPod(tag string) *corev1.Pod {
	state := corev1.VolumeMount{Name: "state", MountPath: path.Join(testbed.DataDir, string(testbed.State))}
	buckets := corev1.VolumeMount{Name: "buckets", MountPath: path.Join(testbed.DataDir, string(testbed.Bucket))}
	listening := func(port int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:     corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(port)}},
			PeriodSeconds:    1,
			FailureThreshold: 120,
		}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: testbedNamespace},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{
				{
					Name:         "testbed",
					Image:        tag,
					VolumeMounts: []corev1.VolumeMount{state, buckets},
					StartupProbe: listening(testbed.Port),
				},
				{
					Name:  "s3",
					Image: tag,
					Command: []string{
						"rclone", "serve", "s3", buckets.MountPath,
						fmt.Sprintf("--addr=:%d", testbed.S3Port),
						"--auth-key=" + testbed.S3AccessKey + "," + testbed.S3SecretKey,
						// Tests change the files behind its back. Zero would set its expiry timers spinning.
						"--dir-cache-time=1s",
					},
					VolumeMounts: []corev1.VolumeMount{buckets},
					StartupProbe: listening(testbed.S3Port),
				},
			},
			Volumes: []corev1.Volume{
				{Name: state.Name, VolumeSource: corev1.VolumeSource{
					HostPath: &corev1.HostPathVolumeSource{Path: hostStateDir, Type: new(corev1.HostPathDirectoryOrCreate)},
				}},
				{Name: buckets.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			},
		},
	}
}

// ForwardGit returns a command that forwards a free port of 127.0.0.1 to the testbed's git server, and prints that port.
func (c *Cluster) ForwardGit(ctx context.Context) *exec.Cmd {
	return c.KubectlCommand(ctx, "port-forward", "--address=127.0.0.1", "-n", testbedNamespace, c.setup.TestbedPod, fmt.Sprint(":", testbed.GitHTTPPort))
}

// testbedClient goes through the API server's pod proxy, the one way to a pod that every cluster has.
func (c *Cluster) testbedClient(namespace string) testbed.Client {
	proxy := c.Clientset.CoreV1().RESTClient().Get().Namespace(testbedNamespace).
		Resource("pods").Name(fmt.Sprintf("%s:%d", c.setup.TestbedPod, testbed.Port)).SubResource("proxy")
	return testbed.Client{Namespace: namespace, URL: proxy.URL().String(), HTTP: c.http, PodIP: c.setup.TestbedIP}
}
