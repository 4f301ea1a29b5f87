package hold

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/hold"
)

// runPoll is how often to look at a run that mounts a deleted claim. This controller does not watch pods.
const runPoll = 5 * time.Second

// freeClaims deletes the pods of past runs that keep deleted claims from going. moreToCome says that it has to be called again.
func (r *reconciler) freeClaims(ctx context.Context, namespace string, claims []string) (moreToCome bool, err error) {
	if len(claims) == 0 {
		return false, nil
	}
	var labelled corev1.PodList // the cache has only the pods of live runs
	ofRuns := client.MatchingLabels{v1.LabelComponent: v1.ComponentRun}
	if err := r.api.List(ctx, &labelled, client.InNamespace(namespace), ofRuns); err != nil {
		return false, err
	}
	var ours []corev1.Pod
	for _, pod := range labelled.Items {
		if cache.OwnerName(&pod) != "" {
			ours = append(ours, pod)
		}
	}
	names, moreToCome := hold.PodsInTheWay(ours, claims)
	for _, name := range names {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		err = errors.Join(err, client.IgnoreNotFound(r.api.Delete(ctx, pod)))
	}
	return moreToCome, err
}
