package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/internal/cli"
)

const (
	maxVisitors = 100
	// idleLife is how long after its last request a visitor behind the proxy is kept, with its watches.
	idleLife = 10 * time.Minute
	// answerLife is how long an answer about a visitor's rights is used. The API server still judges each request.
	answerLife = 30 * time.Second
)

// visitor is one credential, and all that was fetched with it. Nothing is shared between two.
type visitor struct {
	client.WithWatch
	config *rest.Config
	user   string
	// life ends the visitor's watches.
	life context.Context //nolint:containedctx // they outlive the requests that start them
	idle *time.Timer
	// refusals has the answers about rights, and notes what commands have printed.
	refusals, notes *cache.Expiring

	mu         sync.Mutex
	watches    map[string]*watch
	namespaces []string
}

type visitors struct {
	Options
	life    context.Context //nolint:containedctx // it is the server's
	byToken *lru.Cache
}

func newVisitors(ctx context.Context, options Options) *visitors {
	return &visitors{options, ctx, lru.NewWithEvictionFunc(maxVisitors, func(_ lru.Key, gone any) { gone.(*visitor).idle.Reset(0) })}
}

// of returns who is asking, once the API server has said who that is.
func (all *visitors) of(r *http.Request) (*visitor, error) {
	config, token := rest.CopyConfig(all.Config), ""
	if all.Base == "" {
		if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			token = bearer
		}
		if token = strings.TrimSpace(cmp.Or(token, r.Header.Get("X-Forwarded-Access-Token"))); token == "" {
			return nil, refuse(http.StatusUnauthorized, "The request has no token. Open the page through its proxy, which logs you in and passes your token on.")
		}
		config = rest.AnonymousClientConfig(config)
		config.BearerToken = token
	}
	key := sha256.Sum256([]byte(token))
	if known, found := all.byToken.Get(key); found && known.(*visitor).life.Err() == nil {
		known.(*visitor).idle.Reset(idleLife)
		return known.(*visitor), nil
	}
	config.QPS = -1
	objects, err := cli.NewClient(config)
	if err != nil {
		return nil, err
	}
	me := &authenticationv1.SelfSubjectReview{}
	if err := objects.Create(r.Context(), me); err != nil {
		return nil, err
	}
	life, end := context.WithCancel(all.life)
	v := &visitor{WithWatch: objects, config: config, user: me.Status.UserInfo.Username, life: life, idle: time.AfterFunc(idleLife, end),
		refusals: cache.NewExpiring(), notes: cache.NewExpiring(), watches: map[string]*watch{}, namespaces: slices.Clone(all.Namespaces)}
	if account := strings.Split(v.user, ":"); len(account) == 4 && account[1] == "serviceaccount" {
		v.namespaces = append(v.namespaces, account[2])
	}
	all.byToken.Add(key, v)
	return v, nil
}

// remembered returns a refusal that is worked out at most every so often. It is empty if there is none.
func (v *visitor) remembered(question string, ask func() string) string {
	if known, found := v.refusals.Get(question); found {
		return known.(string)
	}
	refusal := ask()
	v.refusals.Set(question, refusal, answerLife)
	return refusal
}

// right is something that RBAC allows or not.
type right = authorizationv1.ResourceAttributes

// lacks says which right the visitor does not have. If the cluster does not say, the button is left to be tried.
func (v *visit) lacks(wanted right) string {
	wanted.Namespace = v.namespace
	return v.remembered(wanted.String(), func() string {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &wanted}}
		if v.Create(v.ctx, review) != nil || review.Status.Allowed {
			return ""
		}
		return "You may not " + wanted.Verb + " " + wanted.Resource + " in " + wanted.Namespace + "."
	})
}
