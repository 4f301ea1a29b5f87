package web

import (
	"context"
	"crypto/subtle"
	"embed"
	"net"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
)

//go:embed templates assets
var files embed.FS

const maxFormBytes = 1 << 20

// Options configure the page.
type Options struct {
	Config *rest.Config
	// Base is a secret first segment of every path, such as "/4QHZ7VKD". It keeps other users of the machine from acting with the
	// credentials in Config. A cookie would not do, because a browser would also send it to any server that those users run on another
	// port of loopback. If Base is empty, the page is behind a proxy, and uses each visitor's token in place of the credentials in Config.
	Base string
	// Namespaces says where to look for Stacks if a visitor may list neither all Stacks nor the namespaces.
	Namespaces []string
	// LoginURL and LogoutURL are the proxy's addresses that begin and end a session. If one is empty, the page has no such link.
	LoginURL, LogoutURL string
}

func (o Options) behindProxy() bool { return o.Base == "" }

// loginLink returns LoginURL with the parameter rd, which tells the proxy where to go after the login.
func (o Options) loginLink(returnTo string) string {
	if o.LoginURL == "" {
		return ""
	}
	separator := "?"
	if strings.Contains(o.LoginURL, "?") {
		separator = "&"
	}
	return o.LoginURL + separator + "rd=" + url.QueryEscape(returnTo)
}

type server struct {
	Options
	visitors *visitors
}

// New returns the page's handler. The watches that it starts end with ctx.
func New(ctx context.Context, options Options) http.Handler {
	s := &server{Options: options, visitors: newVisitors(ctx, options)}
	return s.routes()
}

func (s *server) routes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /assets/", http.FileServerFS(files))
	s.addOverviewRoutes(routes)
	s.addStackRoutes(routes)
	routes.Handle("/", s.handler(func(v *visit) error { return v.noSuchPage(routes) }))
	if s.behindProxy() {
		routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	}

	handler := http.StripPrefix(s.Base, http.NewCrossOriginProtection().Handler(routes))
	if !s.behindProxy() {
		handler = s.onlyForOwner(handler)
	}
	return withSecurityHeaders(http.MaxBytesHandler(handler, maxFormBytes))
}

// noSuchPage is the handler of all other addresses. If a form arrives after the session has ended, the proxy drops its values, logs the
// visitor in, and then opens the form's address as if it were a screen.
func (v *visit) noSuchPage(routes *http.ServeMux) error {
	asForm := v.r.Clone(v.ctx)
	asForm.Method = http.MethodPost
	if _, pattern := routes.Handler(asForm); strings.HasPrefix(pattern, http.MethodPost) {
		return errFormDropped
	}
	return notFound("There is no such page.")
}

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Resource-Policy": "same-origin",
}

func withSecurityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		next.ServeHTTP(w, r)
	})
}

// onlyForOwner protects the page on loopback, where it acts with the credentials of the person who has started it.
// It refuses requests from other web sites in that person's browser, and from other users of the machine.
func (s *server) onlyForOwner(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		firstSegment, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case !isFromOwnAddress(r):
			http.Error(w, "The page answers only to its own address on this machine.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte("/"+firstSegment), []byte(s.Base)) != 1:
			http.Error(w, "Open the whole address that stackjob ui has printed.", http.StatusForbidden)
		case r.URL.Path == s.Base:
			http.Redirect(w, r, s.Base+"/", http.StatusSeeOther)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isFromOwnAddress reports whether a request is addressed to loopback, and does not come from another site.
// It checks the Host header as well as the Origin, because another site can point a DNS name of its own at 127.0.0.1.
func isFromOwnAddress(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return false
	}
	origin := r.Header.Get("Origin")
	return origin == "" || origin == "http://"+r.Host
}
