package cluster

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
)

// Lacks reports whether the API server says that the client's user does not have a right. It is false if the server does not answer,
// since the server judges each request anyway.
func (c *Client) Lacks(ctx context.Context, right authorizationv1.ResourceAttributes) bool {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
	return c.Create(ctx, review) == nil && !review.Status.Allowed
}
