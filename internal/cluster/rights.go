package cluster

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
)

// May asks the API server whether the client's user has a right.
func (c *Client) May(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
	err := c.Create(ctx, review)
	return review.Status.Allowed, err
}

// Lacks reports whether the API server says that the client's user does not have a right. It is false if the server does not answer,
// since the server judges each request anyway.
func (c *Client) Lacks(ctx context.Context, right authorizationv1.ResourceAttributes) bool {
	allowed, err := c.May(ctx, right)
	return err == nil && !allowed
}
