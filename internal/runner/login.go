package runner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

const envAccessToken = "PULUMI_ACCESS_TOKEN"

// cloudLogin logs in to Pulumi Cloud with the pod's ServiceAccount, if the Stack has spec.oidc.
type cloudLogin struct {
	oidc      *v1.OIDC
	root      rootDir
	workspace *workspace
	log       *runlog.Log
	secrets   *mask.Set

	// renewAt is when the access token is due to be replaced. It is zero if the run has not logged in.
	renewAt time.Time
}

// logIn exchanges the ServiceAccount's token for an access token of Pulumi Cloud.
func (l *cloudLogin) logIn(ctx context.Context) error {
	if l.oidc == nil {
		return nil
	}
	if !isCloud(l.workspace.backend) {
		// This is not an error, because a Stack that has moved to Pulumi Cloud may still have to destroy
		// what it left in its former backend.
		l.log.Say("spec.oidc is not used, since the state is not in Pulumi Cloud")
		return nil
	}
	content, err := os.ReadFile(l.root.path(protocol.IdentityFile))
	if err != nil {
		return fmt.Errorf("spec.oidc: the ServiceAccount's token cannot be read: %w", err)
	}
	idToken := string(content)
	l.secrets.Add(idToken)

	accessToken, life, err := pulumi.Cloud{URL: cloudURL(l.workspace)}.Exchange(ctx, l.oidc, idToken)
	if err != nil {
		return l.explainFailure(err, idToken)
	}
	l.secrets.Add(accessToken)
	l.workspace.setVariables(environ.Variables{envAccessToken: accessToken})
	l.renewAt = time.Now().Add(life / 10)
	l.log.Say("logged in to Pulumi Cloud with the pod's ServiceAccount, for %s", life)
	return nil
}

// explainFailure returns the error for a failed exchange of tokens. Unless the cause is a rate limit or an outage,
// the error says which OIDC policy the organization needs.
func (l *cloudLogin) explainFailure(err error, idToken string) error {
	refusal, refused := errors.AsType[*pulumi.Refusal](err)
	if !refused || refusal.Status >= http.StatusTooManyRequests {
		return fmt.Errorf("spec.oidc: Pulumi Cloud cannot be asked for a token: %w", err)
	}
	var claims jwt.RegisteredClaims
	_, _, _ = jwt.NewParser().ParseUnverified(idToken, &claims) // The claims are only quoted in the message, so they need no check.
	return failure.New(v1.ReasonWorkspaceFailed,
		"spec.oidc: Pulumi Cloud refuses the pod's token: %v. The organization %s needs the OIDC issuer %s, with a policy that "+
			"allows this type of token for the subject %s and the audience %s, and with a maximum expiration of at least %s.",
		err, l.oidc.Organization, claims.Issuer, claims.Subject, strings.Join(claims.Audience, ", "), l.oidc.Life())
}

// renew gets a new access token once a tenth of the current token's life has passed. It renews so early because a running
// command cannot be given a new token, and an update may take hours.
func (l *cloudLogin) renew(ctx context.Context) {
	if l.renewAt.IsZero() || time.Now().Before(l.renewAt) {
		return
	}
	if err := l.logIn(ctx); err != nil {
		l.log.Say("the login is not renewed, and the run goes on with the old token: %v", err)
	}
}
