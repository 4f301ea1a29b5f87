// Command bench measures the operator on the local cluster.
//
//	bench speed      against a bare Job that runs the same program
//	bench burst      the same, with 30 at once
//	bench secrets    with one secret configuration value, and with many
//	bench languages  each kind of run in each language, against Pulumi by hand; names such as pip or go narrow it
//	bench large      with programs that are very large, or print very much
//	bench webhook    from a push to its Job, against the poll
//	bench page       in Chromium, with large screens against small ones
package main

import (
	"context"
	"errors"
	"os"

	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
)

// bench is a namespace, and a record of when things happened in it.
type bench struct {
	*harness.Namespace
	image    string
	timeline *timeline
}

func main() {
	fixture.Main(func(ctx context.Context) error {
		benchmarks := map[string]func(*bench, context.Context) error{
			"speed": (*bench).speed, "burst": (*bench).burst, "secrets": (*bench).secrets, "languages": (*bench).languages,
			"large": (*bench).large, "webhook": (*bench).webhook, "page": (*bench).page,
		}
		if len(os.Args) < 2 || benchmarks[os.Args[1]] == nil {
			return errors.New("usage: bench speed|burst|secrets|languages|large|webhook|page")
		}
		return fixture.InNamespace(ctx, "bench", func(ns *harness.Namespace) (err error) {
			b := &bench{Namespace: ns}
			if b.image, err = ns.Cluster.Image(ctx, image.PulumiShell); err != nil {
				return err
			}
			if b.timeline, err = watchNamespace(ctx, ns); err != nil {
				return err
			}
			return benchmarks[os.Args[1]](b, ctx)
		})
	})
}
