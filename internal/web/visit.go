package web

import (
	"context"
	"net/http"
	"net/url"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// visit is one HTTP request of a visitor. The handler of each screen and each form is a method of visit.
type visit struct {
	*visitor
	w    http.ResponseWriter
	r    *http.Request
	ctx  context.Context //nolint:containedctx // A visit lasts as long as the request whose context this is.
	base string
	// namespace and name are those that the URL's path has. It names a Stack, only a namespace, or neither.
	namespace, name string
	token           token
	formToken       string
	session         sessionLinks
}

// handler finds out who the visitor is, calls serve, and shows an error as a screen of its own. It lets a form act only once.
func (s *server) handler(serve func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{w: w, r: r, ctx: r.Context(), base: s.Base, namespace: r.PathValue("namespace"), name: r.PathValue("stack")}
		if s.behindProxy() {
			v.token = tokenOf(r)
			v.ctx = withToken(v.ctx, v.token)
			v.session = sessionLinks{Login: s.loginLink(v.addressToReturnTo()), Logout: s.LogoutURL}
		}
		if err := s.serve(v, serve); err != nil {
			v.showError(err)
		}
	})
}

func (s *server) serve(v *visit, serve func(*visit) error) error {
	formErr := v.r.ParseForm()
	v.formToken = formTokenOf(v.r)
	visitor, err := s.visitors.identify(v.ctx, v.token)
	if err != nil {
		return err
	}
	v.visitor = visitor
	for _, name := range []string{v.namespace, v.name, v.r.PathValue("run")} {
		if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
			return notFound("No object can have such a name.")
		}
	}
	switch {
	case v.r.Method != http.MethodPost:
		return serve(v)
	case formErr != nil:
		return nothingChanged("The form cannot be read: " + formErr.Error())
	}
	return v.serveOnce(serve)
}

// addressToReturnTo is the screen to which a login should lead.
func (v *visit) addressToReturnTo() string {
	if v.r.Method == http.MethodPost {
		return subjectURL(v.base, v.namespace, v.name)
	}
	return v.base + v.r.URL.RequestURI()
}

// subjectURL returns the address of the screen of a Stack. Without a Stack that is the overview of the namespace, or else of all Stacks.
func subjectURL(base, namespace, stack string) string {
	switch {
	case stack != "":
		return base + view.Path(namespace, stack, "")
	case namespace != "":
		return base + "/?namespace=" + url.QueryEscape(namespace)
	}
	return base + "/"
}

// stack returns the reader for the Stack that the URL names.
func (v *visit) stack() cluster.StackReader { return v.client.Stack(v.namespace, v.name) }

// link returns the address of the screen of a Stack in the same namespace, or of one of its runs if run is not empty.
func (v *visit) link(stack, run string) string { return v.base + view.Path(v.namespace, stack, run) }

// commandsFor returns the view.Commands that writes the commands that the page prints for people who prefer the CLI.
func (v *visit) commandsFor(stack string) view.Commands {
	return view.Commands{Program: "stackjob", Stack: stack, Flags: []string{"-n", v.namespace}}
}
