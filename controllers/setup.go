// Package controllers puts the operator's four controllers together. Each is in a package of its own.
package controllers

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	forgecontroller "github.com/stackjob/stackjob/controllers/forge"
	holdcontroller "github.com/stackjob/stackjob/controllers/hold"
	"github.com/stackjob/stackjob/controllers/program"
	"github.com/stackjob/stackjob/controllers/stack"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/forge"
	"github.com/stackjob/stackjob/internal/kube"
)

// Options are the operator's settings.
type Options struct {
	stack.Options
	// WebhookAddress is where to listen for the webhooks of forges. If it is empty, there is no listener. WebhookSecret is the secret with
	// which the forges sign those webhooks.
	WebhookAddress, WebhookSecret string
}

// Setup adds the controllers to a manager whose cache was made with cache.Options. They read and
// write through api, which must not be backed by a cache, and their watches end with ctx.
func Setup(ctx context.Context, mgr manager.Manager, api client.Client, registry prometheus.Registerer, options Options) error {
	if err := cache.AddIndexes(ctx, mgr.GetCache()); err != nil {
		return err
	}
	named := kube.NamingClient(api)
	forges, err := forgecontroller.Setup(mgr, named, forgecontroller.Options{
		Network: egress.Restricted(options.Egress), Page: options.Page, Selector: options.Selector,
	})
	if err != nil {
		return err
	}
	stacks, err := stack.Setup(ctx, mgr, named, forges, registry, options.Options)
	if err != nil {
		return err
	}
	pushed := func(repository string) {
		stacks.PollSoon(repository)
		forges.PollSoon(repository)
	}
	return errors.Join(program.Setup(mgr, api), holdcontroller.Setup(mgr, named), serveWebhook(mgr, options, pushed))
}

func serveWebhook(mgr manager.Manager, options Options, pushed func(repository string)) error {
	if options.WebhookAddress == "" {
		return nil
	}
	server := &http.Server{
		Addr: options.WebhookAddress, Handler: forge.Webhook(options.WebhookSecret, pushed),
		ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
	}
	return mgr.Add(&manager.Server{Name: "webhook", Server: server, OnlyServeWhenLeader: true, ShutdownTimeout: new(time.Second)})
}
