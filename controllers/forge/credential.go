package forge

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/forge"
	"github.com/stackjob/stackjob/internal/kube"
)

// credentials has what was read from each Secret, so that a Secret is read again only when it has changed.
type credentials map[types.NamespacedName]readCredential

type readCredential struct {
	forge.Credential
	resourceVersion string
}

// credentialOf returns the credential in the Secret that spec.forge.secretName names. The map read collects the credentials of this pass,
// and the map former has those of the previous pass. A Secret that is unchanged in either is not read again.
func (c *Controller) credentialOf(ctx context.Context, stack *v1.Stack, read, former credentials) (forge.Credential, error) {
	key := types.NamespacedName{Namespace: stack.Namespace, Name: stack.Spec.Forge.SecretName}
	cached := kube.Metadata(kube.Secret)
	if found, _ := kube.Find(ctx, c.cache, key, cached); !found {
		return forge.Credential{}, fmt.Errorf("spec.forge.secretName: the Secret %q does not exist in this namespace", key.Name)
	}
	known := cmp.Or(read[key], former[key])
	if known.resourceVersion != cached.ResourceVersion {
		secret := &corev1.Secret{}
		if err := c.api.Get(ctx, key, secret); err != nil {
			return forge.Credential{}, err
		}
		known = readCredential{Credential: credentialIn(secret, stack.Spec.Forge), resourceVersion: cached.ResourceVersion}
	}
	read[key] = known
	if known.Token == "" && known.PrivateKey == "" {
		return forge.Credential{}, fmt.Errorf("spec.forge.secretName: the Secret %q has no key token", key.Name)
	}
	return known.Credential, nil
}

// credentialIn reads the token from a Secret. If there is no token and the forge is GitHub, it reads the keys of a GitHub App instead.
func credentialIn(secret *corev1.Secret, spec *v1.Forge) forge.Credential {
	if token := kube.SecretText(secret, "token"); token != "" || spec.Type != v1.ForgeGitHub {
		return forge.Credential{Token: token}
	}
	return forge.Credential{
		AppID:          kube.SecretText(secret, "appID"),
		InstallationID: kube.SecretText(secret, "installationID"),
		PrivateKey:     kube.SecretText(secret, "privateKey"),
	}
}
