package stack

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/view"
	"github.com/stackjob/stackjob/jobtemplate"
)

// Options are the controller's settings.
type Options struct {
	Job jobtemplate.Options
	// CA is the certificate authority with which runners verify the API server.
	CA []byte
	// MaxRuns limits the runs in progress; zero is no limit.
	MaxRuns int
	Workers int
	Paused  bool
	// MaxArtifactBytes limits a Flux artifact; a negative value is no limit.
	MaxArtifactBytes int64
	// KnownHosts is the content of a known_hosts file. Every Stack trusts the SSH hosts in it.
	KnownHosts string
	// Egress says which local addresses, such as loopback or a cloud's metadata service, the operator may connect to on behalf of a Stack.
	Egress egress.Rule
	// NotifyHosts lists the hosts to which spec.notify may send notifications.
	NotifyHosts []string
	// Page is the address of stackjob's web page. Commit statuses, comments on pull requests and notifications link to it.
	Page view.Page
	// Namespaces and Selector say which Stacks are this operator's. Empty means all.
	Namespaces []string
	Selector   labels.Selector
	// BindingPatience is how long runs wait for the claim of a managed cache to get its volume. Zero chooses five minutes.
	BindingPatience time.Duration
}
