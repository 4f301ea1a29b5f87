// Package web is the web page that `stackjob ui` serves. It reads through the package cluster, and changes things through the
// package actions. It has no rights, users or storage of its own: each request to the cluster is made with the visitor's credentials.
package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stackjob/stackjob/internal/cluster"
)

// uiCommand holds the flags of `stackjob ui`.
type uiCommand struct {
	connection  cluster.Flags
	address     string
	behindProxy bool
	namespaces  []string
	loginURL    string
	logoutURL   string
}

// Command returns the command that serves the page.
func Command() *cobra.Command {
	ui := &uiCommand{}
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the page",
		Long:  "Serve the page on this machine, with your own credentials, and print its address.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return ui.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&ui.address, "address", "127.0.0.1:0", "where to listen; it has to be loopback without --behind-proxy")
	flags.BoolVar(&ui.behindProxy, "behind-proxy", false, "make each request with the bearer token that an authenticating proxy passes on")
	flags.StringSliceVar(&ui.namespaces, "namespaces", nil,
		"where to look for a visitor who may list neither all Stacks nor the namespaces")
	flags.StringVar(&ui.loginURL, "login-url", "/oauth2/start", "with --behind-proxy, where the link \"Log in\" leads; empty for no link")
	flags.StringVar(&ui.logoutURL, "logout-url", "/oauth2/sign_out",
		"with --behind-proxy, where the link \"Log out\" leads; empty for no link")
	ui.connection.AddTo(flags)
	return cmd
}

func (ui *uiCommand) run(cmd *cobra.Command) error {
	// The page shows errors to the visitor. The libraries' logs are discarded,
	// because they would only fill the terminal with lines about watches that have ended.
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())

	// The page's pod has no ServiceAccount token. Without a token, client-go does not find the cluster that the pod runs in,
	// so the API server's address is set here.
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); host != "" && ui.behindProxy && !cmd.Flags().Changed("server") {
		ui.connection.Overrides.ClusterInfo.Server = "https://" + net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT"))
	}
	config, namespace, err := ui.connection.Load()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", ui.address)
	if err != nil {
		return err
	}
	defer listener.Close()
	options := Options{Config: config, Namespaces: append(ui.namespaces, namespace), LoginURL: ui.loginURL, LogoutURL: ui.logoutURL}
	if !ui.behindProxy {
		if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			return fmt.Errorf("--address %s would lend your credentials to the network: use loopback, or --behind-proxy", ui.address)
		}
		options.Base = "/" + rand.Text()
	}

	server := &http.Server{Handler: New(cmd.Context(), options), ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	context.AfterFunc(cmd.Context(), func() { _ = server.Close() })
	fmt.Fprintf(cmd.OutOrStdout(), "http://%s%s/\n", listener.Addr(), options.Base)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
