package web

import (
	"context"
	"crypto/subtle"
	"embed"
	"net"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
)

//go:embed templates assets
var files embed.FS

const maxFormBytes = 1 << 20

// Options say whom the page serves.
type Options struct {
	Config *rest.Config
	// Base is the secret with which each path begins, on loopback. There, a cookie would also go to any other user's
	// server. Without it the page is behind a proxy, and uses no credential of Config.
	Base string
	// Namespaces are tried for a visitor who may not list them.
	Namespaces []string
}

type server struct {
	Options
	visitors *visitors
}

// New returns the page. What it watches ends with ctx.
func New(ctx context.Context, options Options) http.Handler {
	s := &server{options, newVisitors(ctx, options)}
	routes := http.NewServeMux()
	routes.Handle("GET /assets/", http.FileServerFS(files))
	const stack = "/stacks/{namespace}/{stack}"
	for pattern, serve := range map[string]func(*visit) error{
		"GET /{$}": (*visit).fleet, "GET " + stack: (*visit).stack,
		"GET " + stack + "/runs/{run}": (*visit).run, "GET " + stack + "/runs/{run}/log": (*visit).log,
		"POST " + stack + "/do/{action}": (*visit).act, "POST " + stack + "/reveal": (*visit).reveal,
		"/": func(*visit) error { return refuse(http.StatusNotFound, "There is no such page.") },
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, serve) })
	}
	if options.Base == "" {
		routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	}
	return s.guard(http.StripPrefix(options.Base, http.NewCrossOriginProtection().Handler(routes)))
}

// guard sets the headers of every answer, and on loopback turns away other sites and other users of the machine.
func (s *server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
				"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
			"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
		switch {
		case s.Base == "":
			next.ServeHTTP(w, r)
		case host != "localhost" && !net.ParseIP(host).IsLoopback(), origin != "" && origin != "http://"+r.Host:
			http.Error(w, "The page answers only to its own address on this machine.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte("/"+first), []byte(s.Base)) != 1:
			http.Error(w, "Open the whole address that stackjob ui has printed.", http.StatusForbidden)
		case r.URL.Path == s.Base:
			http.Redirect(w, r, s.Base+"/", http.StatusSeeOther)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// visit is one request of a visitor.
type visit struct {
	*visitor
	w    http.ResponseWriter
	r    *http.Request
	ctx  context.Context //nolint:containedctx // it is the request's
	base string
	// namespace and name are those of the Stack in the path, if there is one.
	namespace, name string
}

func (s *server) serve(w http.ResponseWriter, r *http.Request, serve func(*visit) error) {
	v := &visit{w: w, r: r, ctx: r.Context(), base: s.Base, namespace: r.PathValue("namespace"), name: r.PathValue("stack")}
	var err error
	if v.visitor, err = s.visitors.of(r); err == nil {
		for _, name := range []string{v.namespace, v.name, r.PathValue("run")} {
			if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
				err = refuse(http.StatusNotFound, "No object can have such a name.")
			}
		}
	}
	if err == nil {
		err = serve(v)
	}
	if err != nil {
		v.fail(err)
	}
}
