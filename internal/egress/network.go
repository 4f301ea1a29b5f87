// Package egress makes the connections to hosts that a Stack's author chooses, such as a git server. In the operator, it refuses the
// addresses that the author must not be able to reach: the operator's pod, its node, and its cloud's metadata service.
package egress

import (
	"context"
	"net"
	"net/http"
	"time"
)

// Network connects to git servers, forges and the receivers of notifications.
type Network struct {
	// Dial makes a direct connection, without a proxy. SSH uses it.
	Dial func(ctx context.Context, network, hostPort string) (net.Conn, error)
	// HTTP uses the proxy that the environment names. An http.Client sends each redirect through this transport too, so the
	// addresses of redirects are also checked.
	HTTP http.RoundTripper
}

// Unrestricted returns a Network for a run's pod. A restriction would be of no use there, since the program can connect anywhere.
func Unrestricted() Network {
	return Network{Dial: new(net.Dialer).DialContext, HTTP: http.DefaultTransport}
}

// Restricted returns a Network that refuses the addresses which the rule refuses.
func Restricted(rule Rule) Network {
	return Network{Dial: rule.dialer().DialContext, HTTP: rule.Restrict(http.DefaultTransport.(*http.Transport))}
}

// Restrict returns a transport with the settings of base, including its proxy, that refuses the addresses which the rule refuses.
func (r Rule) Restrict(base *http.Transport) http.RoundTripper {
	direct := base.Clone()
	direct.Proxy = nil
	direct.DialContext = r.dialer().DialContext
	// The connection to the proxy is not restricted, because the administrator has chosen it, and it may well be a local sidecar.
	proxied := base.Clone()
	return &router{rule: r, lookUp: net.DefaultResolver.LookupNetIP, direct: direct, proxied: proxied}
}

func (r Rule) dialer() *net.Dialer {
	return &net.Dialer{Timeout: 30 * time.Second, Control: r.control}
}
