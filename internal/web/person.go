package web

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/cache"
)

// person is what the page remembers of a user's own doing. It outlasts the user's tokens, and any change of their rights.
type person struct {
	user string
	// notes has the results of the person's forms, by the key of the form.
	notes *cache.Expiring
	// sentForms has a *sentForm for each form that has acted or is about to, by the key of the form.
	sentForms *cache.Expiring

	lock sync.Mutex
	// namespaces says where to look for Stacks if the person may not list them all. It grows as they type names.
	namespaces []string
	// latestTokens has the latest token for each identity under which the person has come. See identityKey.
	latestTokens map[string]*atomic.Pointer[token]
}

func newPerson(user string, namespaces []string) *person {
	p := &person{
		user:         user,
		notes:        cache.NewExpiring(),
		sentForms:    cache.NewExpiring(),
		namespaces:   slices.Clone(namespaces),
		latestTokens: map[string]*atomic.Pointer[token]{},
	}
	// A ServiceAccount is called system:serviceaccount:NAMESPACE:NAME, and its Stacks are likely to be in that namespace.
	if parts := strings.Split(user, ":"); len(parts) == 4 && parts[1] == "serviceaccount" {
		p.namespaces = append(p.namespaces, parts[2])
	}
	return p
}

// cameWith records a token as the latest of an identity, and returns the place where later tokens of that identity will be found.
func (p *person) cameWith(identity string, t token) *atomic.Pointer[token] {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.latestTokens[identity] == nil {
		p.latestTokens[identity] = &atomic.Pointer[token]{}
	}
	p.latestTokens[identity].Store(&t)
	return p.latestTokens[identity]
}

func (p *person) knownNamespaces() []string {
	p.lock.Lock()
	defer p.lock.Unlock()
	return slices.Clone(p.namespaces)
}

func (p *person) rememberNamespace(namespace string) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if !slices.Contains(p.namespaces, namespace) && len(p.namespaces) < maxNamespaces {
		p.namespaces = append(p.namespaces, namespace)
	}
}
