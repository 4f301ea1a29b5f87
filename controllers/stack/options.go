package stack

import (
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
	// Egress says which local addresses the operator may connect to on behalf of a Stack.
	Egress egress.Rule
	// NotifyHosts lists the hosts to which spec.notify may send notifications.
	NotifyHosts []string
	// Page is what statuses, comments and notices link to.
	Page view.Page
	// Namespaces and Selector say which Stacks are this operator's. Empty means all.
	Namespaces []string
	Selector   labels.Selector
}
