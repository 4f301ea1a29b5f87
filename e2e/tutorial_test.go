package e2e_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/stackjob/stackjob/e2e/image"
)

// A step of the tutorial is a script, and perhaps lines that it prints, in which … stands for any text.
var tutorialStep = regexp.MustCompile("(?s)```sh\n([^`]*)```(?:\n\n```text\n(.*?)\n```)?")

// It installs the operator in its own way.
var _ = It("The tutorial works as it is written", Serial, teardownTimeout, func(ctx context.Context) {
	if !cluster.Local() {
		AddReportEntry("NOT TESTED", "the tutorial begins by starting the local cluster")
		Skip("it needs the local cluster")
	}
	DeferCleanup(cluster.InstallOperator, cluster.Tag(ctx, image.Stackjob))
	repo, variables := cluster.Workspace().Repo, filepath.Join(GinkgoT().TempDir(), "variables")
	must(os.WriteFile(variables, nil, 0o600))
	steps := tutorialStep.FindAllStringSubmatch(string(value(os.ReadFile(filepath.Join(repo, "docs", "tutorial.md")))), -1)
	Expect(len(steps)).To(BeNumerically(">", 10))
	for _, step := range steps {
		script, printed := step[1], step[2]
		By(script)
		shell := `cd "$0"; KUBECONFIG=/dev/null; . "$1"` + "\n"
		if command, _, serves := strings.Cut(script, "# serves until"); serves {
			server := startAsUser(ctx, nil, "bash", "-ec", shell+"exec "+command, repo, variables)
			Eventually(server).Should(gbytes.Say(`http://\S+\n`))
			v := (&world{ctx: ctx}).browse(strings.TrimSpace(string(server.Out.Contents())))
			v.do(chromedp.Navigate(v.address + "/stacks/tutorial/hello"))
			v.sees("h1", "hello ready")
			v.sees("#outputs", "Good evening")
			Eventually(server.Interrupt().Exited).Should(BeClosed())
			continue
		}
		var code int
		if _, said, found := strings.Cut(script, "# exits with "); found {
			code = value(strconv.Atoi(strings.TrimSpace(said)))
		}
		output := exitsWith(code, startAsUser(ctx, nil, "bash", "-ec", shell+script+`export -p >"$1"`, repo, variables))
		for line := range strings.Lines(printed) {
			Expect(output).To(MatchRegexp("(?m)^%s$", strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(line, "\n")), "…", ".*")))
		}
	}
})
