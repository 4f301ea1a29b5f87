package web

import (
	"context"
	"crypto/sha256"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"

	"github.com/stackjob/stackjob/internal/cluster"
)

const (
	maxVisitors = 100
	// idleLife is how long a visitor's watches are kept after that visitor's last request.
	idleLife = 10 * time.Minute
)

// visitor holds one person's client, and all that the page has fetched with it. Visitors share nothing, so that nobody sees
// what was read with another person's rights.
type visitor struct {
	client *cluster.Client
	config *rest.Config
	user   string
	// life is the context of the visitor's watches. It ends when the visitor has been idle for idleLife, is dropped to make room for
	// another visitor, or the server stops.
	life      context.Context //nolint:containedctx // The watches outlive the requests that start them.
	idleTimer *time.Timer

	// denials caches what the API server has said about the visitor's rights. Each value is the text that says why the visitor lacks a
	// right, or "" if they have it.
	denials *cache.Expiring
	// notes has the results of the visitor's actions, by the key in the URL to which the browser is redirected after an action.
	notes *cache.Expiring
	// outputs caches the masked outputs of Stacks, by stackVersion.
	outputs *cache.Expiring
	// shapes caches the shapes of the waiting plans, for the overview.
	shapes shapeCache

	mu sync.Mutex
	// informers has a watch of Stacks for each namespace. The watch of all namespaces has the empty key.
	informers map[string]toolscache.SharedIndexInformer
	// namespaces says where to look for Stacks if the visitor may not list them all. It grows as the visitor types names.
	namespaces []string
}

// visitors keeps the visitors who have been seen most recently.
type visitors struct {
	Options
	serverLife context.Context //nolint:containedctx // The visitors' watches end with the server.
	// byToken maps the hash of a token to its *visitor. On loopback there is only one visitor, whose token is empty.
	byToken *lru.Cache
}

func newVisitors(ctx context.Context, options Options) *visitors {
	stopWatches := func(_ lru.Key, evicted any) { evicted.(*visitor).idleTimer.Reset(0) }
	return &visitors{Options: options, serverLife: ctx, byToken: lru.NewWithEvictionFunc(maxVisitors, stopWatches)}
}

// identify returns the visitor who has sent a request. Behind a proxy, the request's bearer token says who that is, and a new token is
// first checked with the API server. On loopback, every request is from the same visitor, who has the kubeconfig's credentials.
func (all *visitors) identify(r *http.Request) (*visitor, error) {
	config := rest.CopyConfig(all.Config)
	token := ""
	if all.behindProxy() {
		token = tokenOf(r)
		if token == "" {
			const text = "The request has no token. Open the page through its proxy, which logs you in and passes your token on."
			return nil, &httpError{code: http.StatusUnauthorized, text: text}
		}
		config = rest.AnonymousClientConfig(config)
		config.BearerToken = token
	}
	key := sha256.Sum256([]byte(token))
	if cached, found := all.byToken.Get(key); found {
		if known := cached.(*visitor); known.life.Err() == nil {
			known.idleTimer.Reset(idleLife)
			return known, nil
		}
	}
	v, err := all.newVisitor(r.Context(), config)
	if err != nil {
		return nil, err
	}
	all.byToken.Add(key, v)
	return v, nil
}

// tokenOf returns the token that the proxy has passed on, in either of the two headers that proxies use.
func tokenOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		token = r.Header.Get("X-Forwarded-Access-Token")
	}
	return strings.TrimSpace(token)
}

func (all *visitors) newVisitor(ctx context.Context, config *rest.Config) (*visitor, error) {
	c, err := cluster.Connect(config)
	if err != nil {
		return nil, err
	}
	user, err := c.WhoAmI(ctx)
	if err != nil {
		return nil, err
	}
	life, endLife := context.WithCancel(all.serverLife)
	v := &visitor{
		client:     c,
		config:     config,
		user:       user,
		life:       life,
		idleTimer:  time.AfterFunc(idleLife, endLife),
		denials:    cache.NewExpiring(),
		notes:      cache.NewExpiring(),
		outputs:    cache.NewExpiring(),
		informers:  map[string]toolscache.SharedIndexInformer{},
		namespaces: slices.Clone(all.Namespaces),
	}
	// A ServiceAccount is called system:serviceaccount:NAMESPACE:NAME, and its Stacks are likely to be in that namespace.
	if parts := strings.Split(user, ":"); len(parts) == 4 && parts[1] == "serviceaccount" {
		v.namespaces = append(v.namespaces, parts[2])
	}
	return v, nil
}
