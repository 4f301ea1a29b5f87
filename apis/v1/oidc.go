package v1

import (
	"cmp"
	"time"
)

// OIDC says which Pulumi Cloud token a pod gets in exchange for its ServiceAccount's token. It gets an organization
// token, unless a team or a user is named.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.team) && has(self.user))",message="set either team or user, not both"
type OIDC struct {
	// The Pulumi organization that has the cluster as an OIDC issuer.
	// +kubebuilder:validation:Pattern=`^[-.\w]+$`
	Organization string `json:"organization"`
	// Act as this team.
	Team string `json:"team,omitempty"`
	// Act as this user.
	User string `json:"user,omitempty"`
	// The lifetime to request for the token. The token is renewed between Pulumi's commands, so each command has to end
	// within this time. The default is 24h.
	Expiration Duration `json:"expiration,omitempty"`
}

// Audience is the audience that Pulumi Cloud expects of the ServiceAccount's token.
func (o *OIDC) Audience() string { return "urn:pulumi:org:" + o.Organization }

// Life is the lifetime to request for the token. By default, an OIDC issuer in Pulumi Cloud allows up to 25 hours.
func (o *OIDC) Life() time.Duration { return cmp.Or(o.Expiration.Value(), 24*time.Hour) }
