package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

// webhook compares the time from a push to its Job with a webhook, and with only the poll.
func (b *bench) webhook(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	git, repo, stack := b.Testbed.Git(), b.Name+"/app", fixture.Stack(b.Namespace, "app", b.image)
	stack.Spec.ProgramRef, stack.Spec.GitSource = nil, v1.GitSource{ProjectRepo: git.HTTPURL(repo), Branch: gittest.DefaultBranch}
	var operators corev1.PodList
	if err := cmp.Or(b.Cluster.Client.List(ctx, &operators, client.InNamespace(harness.OperatorNamespace)), git.CreateRepo(ctx, repo, gittest.RepoOptions{})); err != nil {
		return err
	}
	var times []time.Duration
	for run := range int64(samples + 2) {
		_, err := git.Commit(ctx, repo, gittest.Change{Files: map[string]string{"Pulumi.yaml": "name: app\nruntime: yaml\n" + program("app", int(run))}})
		pushed := time.Now()
		if run == 0 {
			err = cmp.Or(err, b.Client.Create(ctx, stack))
		} else if run <= samples {
			err = cmp.Or(err, b.Cluster.Clientset.CoreV1().RESTClient().Post().Namespace(harness.OperatorNamespace).Resource("pods").Name(operators.Items[0].Name+":8484").
				SubResource("proxy").SetHeader("X-Gitlab-Token", harness.WebhookSecret).Body(fmt.Appendf(nil, `{"project": {"path_with_namespace": %q}}`, repo)).Do(ctx).Error())
		}
		if err != nil {
			return err
		}
		created, err := b.timeline.await(ctx, stack.RunName(run+1), jobCreated)
		if _, endErr := b.timeline.await(ctx, stack.RunName(run+1), jobEnded); cmp.Or(err, endErr) != nil {
			return cmp.Or(err, endErr)
		}
		times = append(times, created.Sub(pushed))
	}
	fmt.Printf("push to Job: %.2f s with a webhook (target 2 s), %.0f s without\n", fixture.Median(times[1:samples+1]).Seconds(), times[samples+1].Seconds())
	return nil
}
