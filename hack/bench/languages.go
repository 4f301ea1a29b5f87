package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/languages"
	"github.com/stackjob/stackjob/e2e/nodejs"
)

// rounds is how many times each kind of run is timed for each program.
const rounds = 3

// subject is a program to time.
type subject struct {
	name  string
	image image.Name
	// files is the source, dir is the project's directory in it, and setText changes the source.
	files   map[string]string
	dir     string
	setText func(string)
	env     map[string]string
}

// subjectNames has the programs in the order in which they are timed. The first gives the fixed cost of a run.
var subjectNames = []string{"yaml", "typescript", "pip", "uv", "go", "large"}

func (b *bench) newSubject(ctx context.Context, name string) (*subject, error) {
	var project *languages.Project
	var err error
	switch name {
	case "yaml":
		files := map[string]string{}
		setText := func(text string) { files["Pulumi.yaml"] = "name: yaml\nruntime: yaml\n" + fixture.Items(text, name) }
		return &subject{name: name, image: image.PulumiShell, files: files, setText: setText}, nil
	case "typescript":
		repo, err := nodejs.NewMonorepo(ctx, b.Namespace, true, name)
		if err != nil {
			return nil, err
		}
		env := map[string]string{"npm_config_registry": b.Testbed.NPMURL()}
		return &subject{name: name, image: image.PulumiNode, files: repo.Files, dir: nodejs.Dir(name), setText: repo.SetLib, env: env}, nil
	case "go":
		project, err = languages.NewGo(ctx, b.Namespace, "golang")
	case "large":
		project, err = languages.Python{Toolchain: "pip", Large: true}.New(ctx, b.Namespace, name)
	default:
		project, err = languages.Python{Toolchain: name}.New(ctx, b.Namespace, "with-"+name)
	}
	if err != nil {
		return nil, err
	}
	return &subject{name: name, image: project.Image, files: project.Files, setText: project.SetText, env: project.Env}, nil
}

// timing is one run of a kind, and the same command by hand.
type timing struct{ byHand, ours, install time.Duration }

func medianOf(all []timing, part func(timing) time.Duration) float64 {
	var times []time.Duration
	for _, one := range all {
		times = append(times, part(one))
	}
	return fixture.Median(times).Seconds()
}

// languages times each kind of run for each program, or for those that the command line names. A run may take 1.1 times as long as the
// same command by hand, plus what stackjob adds to that kind of run for a YAML program.
func (b *bench) languages(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	fixedCost := map[string]float64{}
	for i, name := range subjectNames {
		if asked := os.Args[2:]; i > 0 && len(asked) > 0 && !slices.Contains(asked, name) {
			continue
		}
		subject, err := b.newSubject(ctx, name)
		if err != nil {
			return err
		}
		cold, timings, err := b.timeKinds(ctx, subject)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		table := tabwriter.NewWriter(os.Stdout, 14, 0, 2, ' ', 0)
		fmt.Fprintf(table, "%s\tby hand\tstackjob\tits install\ttarget\n", name)
		for _, kind := range runKinds {
			byHand := medianOf(timings[kind.name], func(t timing) time.Duration { return t.byHand })
			ours := medianOf(timings[kind.name], func(t timing) time.Duration { return t.ours })
			install := medianOf(timings[kind.name], func(t timing) time.Duration { return t.install })
			if i == 0 {
				fixedCost[kind.name] = ours - byHand
			}
			fmt.Fprintf(table, "  %s\t%.2f s\t%.2f s\t%.2f s\t%.2f s\n", kind.name, byHand, ours, install, 1.1*byHand+fixedCost[kind.name])
		}
		fmt.Fprintf(table, "  empty cache\t%.2f s\t%.2f s\t%.2f s\n", cold.byHand.Seconds(), cold.ours.Seconds(), cold.install.Seconds())
		if err := table.Flush(); err != nil {
			return err
		}
	}
	return nil
}
