package operator

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/controllers"
	"github.com/stackjob/stackjob/internal/bom"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/source/git"
)

// flags is the operator's command line.
type flags struct {
	controllers.Options
	selector, defaultsFile, defaultImage, maxArtifact string
	knownHostsFile                                    string
	allowedAddresses                                  []string

	metricsAddress, probeAddress, profileAddress string
	leaderElect                                  bool
	leaseDuration, renewDeadline, retryPeriod    time.Duration
}

func (f *flags) bind(set *pflag.FlagSet) {
	set.IntVar(&f.MaxRuns, "max-concurrent-runs", 25, "most runs in progress at once, terminating pods included; 0 for no limit")
	set.IntVar(&f.Workers, "max-concurrent-reconciles", 8, "Stacks that are looked at side by side")
	set.BoolVar(&f.Paused, "paused", false, "start no run; those in progress go on")
	set.StringSliceVar(&f.Namespaces, "watch-namespaces", nil, "look after these namespaces only")
	set.StringVar(&f.selector, "stack-selector", "", "look after the Stacks that this label selector matches only")
	set.StringVar(&f.defaultsFile, "workspace-defaults", "", "a YAML file with a workspaceTemplate.spec that lies under every Stack's")
	set.StringVar(&f.defaultImage, "default-image", "", "the Pulumi image of Stacks that name none")
	set.BoolVar(&f.Job.CacheByDefault, "cache-by-default", false, "give a cache to each Stack that installs packages and has no spec.cache")
	set.StringVar(&f.Job.RunnerImage, "runner-image", "", "the image that holds this binary (default: the operator's own)")
	set.StringVar(&f.maxArtifact, "max-artifact-size", "100Mi", "the largest Flux artifact, packed and unpacked; -1 for no limit")
	set.StringVar(&f.knownHostsFile, "known-hosts", "", "a known_hosts file with the SSH hosts that every Stack knows")
	set.StringSliceVar(&f.NotifyHosts, "notify-hosts", nil,
		"the hosts that spec.notify may lead to, such as hooks.slack.com or *.example.com")
	set.StringSliceVar(&f.allowedAddresses, "allow-local-addresses", nil,
		"CIDRs of loopback, link-local or metadata addresses at which a Stack may have a git server, a forge or a receiver")
	set.StringVar((*string)(&f.Page), "page-url", "", "the address of the page, for links in statuses, comments and notifications")
	set.StringVar(&f.WebhookAddress, "webhook-bind-address", "", "where to listen for a forge's webhooks")
	set.StringVar(&f.WebhookSecret, "webhook-secret", "", "what those are signed with; set it by its variable")
	set.StringVar(&f.metricsAddress, "metrics-bind-address", "0", "where to serve metrics over HTTP; 0 for nowhere")
	set.StringVar(&f.probeAddress, "health-probe-bind-address", "0", "where to serve /healthz and /readyz; 0 for nowhere")
	set.StringVar(&f.profileAddress, "pprof-bind-address", "0", "where to serve Go's profiles; 0 for nowhere")
	set.BoolVar(&f.leaderElect, "leader-elect", false, "act only while holding this shard's lease")
	set.DurationVar(&f.leaseDuration, "leader-election-lease-duration", 30*time.Second, "how long a dead leader keeps the lease")
	set.DurationVar(&f.renewDeadline, "leader-election-renew-deadline", 20*time.Second, "how long the leader tries to renew it")
	set.DurationVar(&f.retryPeriod, "leader-election-retry-period", 3*time.Second, "the time between attempts to take or renew it")
}

// upstreamVariables maps flags to the variables that the Pulumi Kubernetes Operator has for the same settings. In that operator each run
// occupies a reconcile until it ends, so its limit on reconciles corresponds to our limit on runs.
var upstreamVariables = map[string]string{
	"max-concurrent-runs": "MAX_CONCURRENT_RECONCILES", "max-artifact-size": "FLUX_MAX_UNTAR_SIZE_BYTES",
	"leader-election-lease-duration": "LEADER_ELECTION_LEASE_DURATION", "leader-election-renew-deadline": "LEADER_ELECTION_RENEW_DEADLINE",
	"leader-election-retry-period": "LEADER_ELECTION_RETRY_PERIOD",
}

// fromEnvironment sets each flag that is not on the command line from its environment variable, so that `kubectl set env` can change it.
func fromEnvironment(set *pflag.FlagSet) error {
	var errs []error
	set.VisitAll(func(flag *pflag.Flag) {
		own := "STACKJOB_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		for _, name := range []string{own, upstreamVariables[flag.Name]} {
			if value := os.Getenv(name); value != "" && !flag.Changed {
				if err := set.Set(flag.Name, value); err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", name, err))
				}
			}
		}
	})
	return errors.Join(errs...)
}

// complete checks the flags and fills in the options that are derived from them. It also reads the files that --known-hosts and
// --workspace-defaults name.
func (f *flags) complete() (err error) {
	if f.Selector, err = labels.Parse(f.selector); err != nil {
		return fmt.Errorf("--stack-selector: %w", err)
	}
	f.WebhookSecret = strings.TrimSpace(f.WebhookSecret)
	if f.WebhookAddress != "" && f.WebhookSecret == "" {
		return errors.New("--webhook-bind-address needs a secret in STACKJOB_WEBHOOK_SECRET")
	}
	if f.Page != "" && !isPlainURL(string(f.Page)) {
		return fmt.Errorf("--page-url: %q is no address such as https://stackjob.example.com", f.Page)
	}
	if f.Egress, err = egress.ParseRule(f.allowedAddresses); err != nil {
		return fmt.Errorf("--allow-local-addresses: %w", err)
	}
	if f.KnownHosts, err = readKnownHosts(f.knownHostsFile); err != nil {
		return fmt.Errorf("--known-hosts: %w", err)
	}
	size, err := resource.ParseQuantity(f.maxArtifact)
	if err != nil {
		return fmt.Errorf("--max-artifact-size: %w", err)
	}
	f.MaxArtifactBytes = size.Value()
	if f.defaultsFile != "" {
		content, err := os.ReadFile(f.defaultsFile)
		if err == nil {
			err = yaml.UnmarshalStrict(content, &f.Job.Defaults)
		}
		if err != nil {
			return fmt.Errorf("--workspace-defaults: %w", err)
		}
		if d := f.Job.Defaults; d.Git != nil || d.Flux != nil || d.Local != nil || d.ProjectInfo != nil || d.Stacks != nil {
			return errors.New("--workspace-defaults: git, flux, local, projectInfo and stacks belong to one Stack, and cannot be defaults")
		}
	}
	if f.defaultImage != "" {
		f.Job.Defaults.Image = f.defaultImage
	}
	return nil
}

// maxKnownHostsBytes leaves room in a run's Secret, which carries the file to the pod.
const maxKnownHostsBytes = 256 << 10

func readKnownHosts(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	content, err := os.ReadFile(name)
	if err != nil {
		return "", err
	}
	text := string(bom.Decode(content))
	if len(text) > maxKnownHostsBytes {
		return "", fmt.Errorf("%s is larger than %d KiB: keep only the git servers in it", name, maxKnownHostsBytes>>10)
	}
	return text, git.ValidateKnownHosts(text)
}

// leaseName returns the name of the leader election's lease. Operators with different namespaces or selectors get different leases.
func (f *flags) leaseName() string {
	if len(f.Namespaces) == 0 && f.Selector.Empty() {
		return "stackjob"
	}
	return "stackjob-" + v1.Digest(append(slices.Sorted(slices.Values(f.Namespaces)), f.Selector.String())...)[:10]
}

// isPlainURL reports whether text is a web address to which a path can be added, and which is safe in a Markdown link.
func isPlainURL(text string) bool {
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") {
		return false
	}
	return address.Host != "" && !strings.ContainsAny(text, " <>()?#")
}
