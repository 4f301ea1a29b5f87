// Package web is the page. It renders package view, and has no rights, users or storage of its own: each request to
// the cluster is made as the visitor, and each decision is a command of the CLI.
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

	"github.com/stackjob/stackjob/internal/cli"
)

// Command returns the command that serves the page.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ui", Short: "Serve the page", Args: cobra.NoArgs,
		Long: "Serve the page on this machine, with your own credentials, and print its address.",
	}
	address := cmd.Flags().String("address", "127.0.0.1:0", "where to listen; it has to be loopback without --behind-proxy")
	proxied := cmd.Flags().Bool("behind-proxy", false, "make each request with the bearer token that an authenticating proxy passes on")
	namespaces := cmd.Flags().StringSlice("namespaces", nil, "where to look for a visitor who may list neither all Stacks nor the namespaces")
	load := cli.ConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// The page says what fails. A watch that ends is no news for whoever started it.
		klog.SetLogger(logr.Discard())
		log.SetLogger(logr.Discard())
		if host := os.Getenv("KUBERNETES_SERVICE_HOST"); *proxied && host != "" && !cmd.Flags().Changed("server") {
			_ = cmd.Flags().Set("server", "https://"+net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT"))) // the flag takes any text
		}
		config, namespace, err := load()
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", *address)
		if err != nil {
			return err
		}
		defer listener.Close()
		options := Options{Config: config, Namespaces: append(*namespaces, namespace)}
		if !*proxied && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			return fmt.Errorf("--address %s would lend your credentials to the network: use loopback, or --behind-proxy", *address)
		} else if !*proxied {
			options.Base = "/" + rand.Text()
		}
		server := &http.Server{Handler: New(cmd.Context(), options), ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
		context.AfterFunc(cmd.Context(), func() { _ = server.Close() }) // Serve returns what matters
		fmt.Fprintf(cmd.OutOrStdout(), "http://%s%s/\n", listener.Addr(), options.Base)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}
	return cmd
}
