// Package browser starts the page and a real Chromium, for the specs and the benchmark.
package browser

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/chromedp/chromedp"
)

// Serve runs `stackjob ui` until ctx ends, and returns the address that it prints.
func Serve(ctx context.Context, binary string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, binary, append([]string{"ui"}, args...)...)
	// The server gets a pipe and not the file itself, which Ginkgo has to close between specs.
	command.Stderr = io.MultiWriter(os.Stderr)
	out, err := command.StdoutPipe()
	if err != nil {
		return "", err
	} else if err := command.Start(); err != nil {
		return "", err
	}
	address, err := bufio.NewReader(out).ReadString('\n')
	go func() { _ = command.Wait() }() // it ends by being killed
	if err != nil {
		return "", fmt.Errorf("stackjob ui has printed no address: %w", err)
	}
	return strings.TrimSpace(address), nil
}

// Open returns the context of a tab, whose browser ends with ctx. It resolves no name, so it reaches only this machine.
func Open(ctx context.Context) (tab context.Context, closeIt context.CancelFunc) {
	allocator, free := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.IgnoreCertErrors, // The specs' servers sign their own certificates.
		chromedp.WindowSize(1280, 900), chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	tab, closeTab := chromedp.NewContext(allocator)
	return tab, func() { closeTab(); free() }
}
