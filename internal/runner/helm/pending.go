package helm

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// InProgress is in Helm's error about a release whose last revision is pending.
const InProgress = "another operation (install/upgrade/rollback) is in progress"

// NameInUse is in Helm's error about an install over a release that exists, be it pending or not.
const NameInUse = "a name that is still in use"

func (r Release) pendingSelector() string {
	return r.selector() + ",status in (pending-install,pending-upgrade,pending-rollback)"
}

// MendCommand is the command by which a person mends the release.
func (r Release) MendCommand() string {
	return fmt.Sprintf("kubectl -n %s delete secret -l '%s'", r.Namespace, r.pendingSelector())
}

// Pending reports whether the release has a pending revision.
func (r Release) Pending(ctx context.Context) (bool, error) {
	_, pending, err := r.revisions(ctx, r.pendingSelector())
	return len(pending) > 0, err
}

// Mend removes the release's pending revisions that are ours, and returns their names.
// Any other may belong to a Helm that is still running.
func (r Release) Mend(ctx context.Context, ours Ours) ([]string, error) {
	secrets, pending, err := r.revisions(ctx, r.pendingSelector())
	if err != nil {
		return nil, err
	}
	var removed []string
	for _, revision := range pending {
		if !ours(revision.CreationTimestamp.Time) {
			continue
		}
		unchanged := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &revision.ResourceVersion}}
		if err := secrets.Delete(ctx, revision.Name, unchanged); err != nil {
			return removed, err
		}
		removed = append(removed, revision.Name)
	}
	return removed, nil
}
