package web

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
)

// stackCacheLife is how long a Stack's cache is kept after its screen was last fetched.
const stackCacheLife = time.Minute

// stackCaches has one visitor's cache of each Stack whose screen they have open. Its zero value is ready to use.
type stackCaches struct {
	mu      sync.Mutex
	byStack *cache.Expiring
}

type stackIdentity struct {
	namespace, name string
	uid             types.UID
}

func (all *stackCaches) of(stack *v1.Stack) *cluster.StackCache {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byStack == nil {
		all.byStack = cache.NewExpiring()
	}
	key := stackIdentity{namespace: stack.Namespace, name: stack.Name, uid: stack.UID}
	cached, found := all.byStack.Get(key)
	if !found {
		cached = &cluster.StackCache{}
	}
	all.byStack.Set(key, cached, stackCacheLife)
	return cached.(*cluster.StackCache)
}
