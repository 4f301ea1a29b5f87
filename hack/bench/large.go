package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stackjob/stackjob/e2e/fixture"
)

func (b *bench) large(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	if err := b.State.Write(ctx, "big", []byte(strings.Repeat("0123456789", 2_000_000))); err != nil {
		return err
	}
	for _, run := range []struct{ name, what, program string }{
		{"one", "1 resource", fixture.Items("x", "one")},
		{"many", "2,000 resources", manyItems(2000)},
		{"big", "a 20 MB property and output", `
variables: {big: {fn::readFile: /state/big}}
resources: {item: {type: ledger:index:Item, properties: {name: big, value: "${big}"}}}
outputs: {big: "${item.value}", small: fits}`},
		{"loud", "1 GB printed", printing(1_000_000_000)},
	} {
		stack := fixture.Stack(b.Namespace, run.name, b.image)
		// A file backend writes the whole state twice for each resource, which would be all that this measured.
		stack.Spec.EnvRefs["PULUMI_SKIP_CHECKPOINTS"] = fixture.Literal("true")
		if err := errors.Join(b.Client.Create(ctx, fixture.Program(run.name, run.program)), b.Client.Create(ctx, stack)); err != nil {
			return err
		}
		if _, err := b.timeline.await(ctx, stack.RunName(1), ready); err != nil {
			return err
		}
		result, err := b.result(ctx, stack.RunName(1))
		if err != nil {
			return err
		}
		fmt.Printf("%-28s %s in %3.0f s, runner's peak memory %3d MiB, cut: %v\n",
			run.what, result.Outcome, result.Phases["operate"], result.PeakMemory>>20, result.Cut)
	}
	return nil
}

func manyItems(count int) string {
	var program strings.Builder
	program.WriteString("resources:\n")
	for i := range count {
		fmt.Fprintf(&program, "  item%d: {type: ledger:index:Item, properties: {name: item%[1]d, value: x}}\n", i)
	}
	return program.String()
}

func printing(bytes int) string {
	return fmt.Sprintf("variables: {said: {fn::invoke: {function: ledger:index:print, arguments: {bytes: %d}}}}", bytes)
}
