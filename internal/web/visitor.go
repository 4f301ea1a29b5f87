package web

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"

	"github.com/stackjob/stackjob/internal/cluster"
)

const (
	maxVisitors = 100
	maxPeople   = 1000
	// idleLife is how long a visitor's watches are kept after that visitor's last request.
	idleLife = 10 * time.Minute
	// identityLife is how long the page goes without asking the API server again whose a token is.
	identityLife = 5 * time.Second
)

// visitor holds the client for one identity, and all that the page has fetched with it. Visitors share nothing that was fetched, so that
// nobody sees what was read with another's rights. A refreshed token has the same identity, and so leads to the same visitor.
type visitor struct {
	*person
	client      *cluster.Client
	config      *rest.Config
	latestToken *atomic.Pointer[token]
	// life is the context of the visitor's watches. It ends when the visitor has been idle for idleLife, has lost a right on which a cache
	// rests, is dropped to make room for another visitor, or the server stops. The next request then gets a new visitor with empty caches.
	life      context.Context //nolint:containedctx // The watches outlive the requests that start them.
	endLife   context.CancelFunc
	idleTimer *time.Timer

	// denials caches what the API server has said about the visitor's rights. Each value is the text that says why the visitor lacks a
	// right, or "" if they have it.
	denials *cache.Expiring
	// outputs caches the masked outputs of Stacks, by stackVersion.
	outputs *cache.Expiring
	// shapes caches the shapes of the waiting plans, for the overview.
	shapes shapeCache
	// stackCaches keeps the history and the StackOperations of the Stacks whose screens are open.
	stackCaches stackCaches

	mu sync.Mutex
	// informers has a watch of Stacks for each namespace. The watch of all namespaces has the empty key.
	informers map[string]toolscache.SharedIndexInformer
	// rightsUsed says when the visitor last read something with each right, if what they read may be in a cache. See rightsNoter.
	rightsUsed map[authorizationv1.ResourceAttributes]time.Time
}

// visitors keeps the visitors who have been seen most recently.
type visitors struct {
	Options
	serverLife context.Context //nolint:containedctx // The visitors' watches end with the server.
	connect    func(*rest.Config) (*cluster.Client, error)
	// identities maps the hash of a token to its authenticationv1.UserInfo.
	identities *cache.Expiring

	mu sync.Mutex
	// byIdentity maps an identityKey to its *visitor, and people maps a personKey to its *person.
	byIdentity, people *lru.Cache
}

type personKey struct{ name, uid string }

func newVisitors(ctx context.Context, options Options) *visitors {
	stopWatches := func(_ lru.Key, evicted any) { evicted.(*visitor).endLife() }
	return &visitors{
		Options:    options,
		serverLife: ctx,
		connect:    cluster.Connect,
		identities: cache.NewExpiring(),
		byIdentity: lru.NewWithEvictionFunc(maxVisitors, stopWatches),
		people:     lru.New(maxPeople),
	}
}

// identify returns the visitor whose token this is. On loopback, every request is from whoever has the kubeconfig's credentials.
func (all *visitors) identify(ctx context.Context, t token) (*visitor, error) {
	if all.behindProxy() && t.text == "" {
		const text = "The request has no token. Open the page through its proxy, which logs you in and passes your token on."
		return nil, &httpError{code: http.StatusUnauthorized, text: text}
	}
	if t.expired() {
		return nil, errSessionEnded
	}
	identity, err := all.identityOf(ctx, t)
	if err != nil {
		return nil, err
	}

	all.mu.Lock()
	defer all.mu.Unlock()
	key := identityKey(identity)
	p := all.personOf(identity)
	latestToken := p.cameWith(key, t)
	if cached, found := all.byIdentity.Get(key); found {
		if known := cached.(*visitor); known.life.Err() == nil {
			known.idleTimer.Reset(idleLife)
			return known, nil
		}
	}
	v, err := all.newVisitor(p, latestToken)
	if err != nil {
		return nil, err
	}
	all.byIdentity.Add(key, v)
	return v, nil
}

func (all *visitors) identityOf(ctx context.Context, t token) (authenticationv1.UserInfo, error) {
	hash := sha256.Sum256([]byte(t.text))
	if cached, found := all.identities.Get(hash); found {
		return cached.(authenticationv1.UserInfo), nil
	}
	config := all.Config
	if all.behindProxy() {
		config = rest.AnonymousClientConfig(config)
		config.BearerToken = t.text
	}
	c, err := all.connect(config)
	if err != nil {
		return authenticationv1.UserInfo{}, err
	}
	identity, err := c.Identity(ctx)
	if err == nil {
		all.identities.Set(hash, identity, identityLife)
	}
	return identity, err
}

// identityKey is the same for two tokens only if the API server gives both the same name, groups and other attributes,
// and so the same rights. It leaves out the attribute that merely tells one token from the next.
func identityKey(identity authenticationv1.UserInfo) string {
	identity.Groups = slices.Sorted(slices.Values(identity.Groups))
	identity.Extra = maps.Clone(identity.Extra)
	delete(identity.Extra, "authentication.kubernetes.io/credential-id")
	encoded, _ := json.Marshal(identity) // Encoding strings cannot fail.
	return string(encoded)
}

func (all *visitors) personOf(identity authenticationv1.UserInfo) *person {
	key := personKey{name: identity.Username, uid: identity.UID}
	if known, found := all.people.Get(key); found {
		return known.(*person)
	}
	p := newPerson(identity.Username, all.Namespaces)
	all.people.Add(key, p)
	return p
}

func (all *visitors) newVisitor(p *person, latestToken *atomic.Pointer[token]) (*visitor, error) {
	config := rest.CopyConfig(all.Config)
	if all.behindProxy() {
		config = rest.AnonymousClientConfig(config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return tokenTransport{latest: latestToken, next: next} })
	}
	c, err := all.connect(config)
	if err != nil {
		return nil, err
	}
	life, endLife := context.WithCancel(all.serverLife)
	v := &visitor{
		person:      p,
		client:      c,
		config:      config,
		latestToken: latestToken,
		life:        life,
		endLife:     endLife,
		idleTimer:   time.AfterFunc(idleLife, endLife),
		denials:     cache.NewExpiring(),
		outputs:     cache.NewExpiring(),
		informers:   map[string]toolscache.SharedIndexInformer{},
		rightsUsed:  map[authorizationv1.ResourceAttributes]time.Time{},
	}
	c.WithWatch = onceClient{rightsNoter{WithWatch: c.WithWatch, visitor: v}}
	go v.endWhenDenied()
	return v, nil
}
