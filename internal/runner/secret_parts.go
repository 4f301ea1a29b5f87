package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
)

// secretParts stores a plan or a copy of the state in Secrets. A Secret holds 1 MiB, so larger content is split over several.
//
// RBAC cannot limit a create to one name, so the runner is never allowed to create a Secret. The operator makes the first Secret
// in advance, and the others when the runner asks for them in its logbook.
type secretParts struct {
	run string
	// component is the label of the Secrets that this run may write, and a part of their names.
	component string
	api       kubeAPI
}

// write stores content under the same key in as many Secrets as it takes, and returns how many it has written.
// Error messages describe the content with the words in what, such as "copy of the state".
func (s *secretParts) write(ctx context.Context, what, key string, content []byte) (written int32, err error) {
	parts := slices.Collect(slices.Chunk(content, protocol.MaxObjectBytes))
	if len(parts) > protocol.MaxPlanParts {
		return 0, failure.Final(v1.ReasonUpdateFailed,
			"The %s takes %d MiB compressed, and at most %d can be kept.", what, len(parts), protocol.MaxPlanParts)
	}
	if len(parts) > 1 {
		if err := s.api.EditLogbook(ctx, func(cm *corev1.ConfigMap) { protocol.AskForPlanParts(cm, len(parts)) }); err != nil {
			return 0, err
		}
	}
	for _, part := range parts {
		name := v1.PartSecretName(s.run, s.component, written)
		if err := s.writeWhenAllowed(ctx, name, key, part); err != nil {
			return written, fmt.Errorf("keeping the %s in the Secret %s: %w", what, name, err)
		}
		written++
	}
	return written, nil
}

// writeWhenAllowed keeps trying while the write is forbidden, because the operator has to grant access to each further Secret,
// and may be restarting.
func (s *secretParts) writeWhenAllowed(ctx context.Context, name, key string, part []byte) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := s.api.EditSecret(ctx, name, s.component, func(secret *corev1.Secret) { secret.Data[key] = part })
		if !apierrors.IsForbidden(err) {
			return struct{}{}, backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(s.api.Patience()))
	return err
}

// read joins the parts that an earlier run has stored in the named Secrets.
func (s *secretParts) read(ctx context.Context, what, key string, secretNames []string) (content []byte, err error) {
	for _, name := range secretNames {
		part, err := s.api.ReadSecretKey(ctx, name, key)
		if err != nil {
			return nil, fmt.Errorf("reading the %s from the Secret %s: %w", what, name, err)
		}
		content = append(content, part...)
	}
	return content, nil
}
