package notify

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Receiver is an entry of spec.notify, together with the values in the Secret that it names.
type Receiver struct {
	v1.Notification
	// URL is where notices are posted. Key, if set, is used to sign them.
	URL, Key string
}

// name identifies the receiver in the field takenBy of a notice. The URL cannot serve as the name, since it is a secret.
func (r Receiver) name() string {
	return r.SecretName + "/" + string(r.format())
}

func (r Receiver) format() v1.NotificationFormat { return cmp.Or(r.Format, v1.FormatCloudEvents) }

// addressProblem says why the operator may not post to the receiver's URL, or is empty if it may. The text completes the sentence
// "The receiver in the Secret NAME ...".
func (r Receiver) addressProblem(allowedHosts []string) string {
	if r.URL == "" {
		return "has no address: the Secret is missing, or lacks the key url"
	}
	parsed, err := url.Parse(r.URL)
	if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return "has a url that is no http or https URL"
	}
	if !slices.ContainsFunc(allowedHosts, func(pattern string) bool { return hostMatches(pattern, parsed.Hostname()) }) {
		return "is on a host that the operator may not call. An administrator can add it to --notify-hosts"
	}
	return ""
}

// hostMatches checks a host against one value of --notify-hosts, which is a host, a pattern such as "*.example.com", or "*".
func hostMatches(pattern, host string) bool {
	pattern = strings.ToLower(strings.TrimSpace(pattern))
	host = strings.ToLower(host)
	if domain, isWildcard := strings.CutPrefix(pattern, "*."); isWildcard {
		return strings.HasSuffix(host, "."+domain)
	}
	return pattern == "*" || pattern == host
}
