package v1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Window is a period in which runs that change resources are allowed to start, or are forbidden to.
type Window struct {
	// `Allow` or `Deny`. If there is any Allow window, runs start only inside one. Deny wins over Allow.
	Kind WindowKind `json:"kind"`
	// When the window opens, as the five fields of a crontab, such as `0 9 * * MON-THU`.
	// +kubebuilder:validation:MaxLength=200
	Schedule string `json:"schedule,omitempty"`
	// How long the window stays open each time.
	Duration Duration `json:"duration,omitempty"`
	// A name such as `Europe/Berlin`. The default is UTC.
	TimeZone string `json:"timeZone,omitempty"`
	// The start of a one-time window such as a freeze, in place of a schedule: `2026-12-20`, `2026-12-20T18:00`, or a time with its offset.
	From string `json:"from,omitempty"`
	// The end of a one-time window. A date means the start of that day.
	Until string `json:"until,omitempty"`
}

// WindowKind says what a window does.
//
// +kubebuilder:validation:Enum=Allow;Deny
type WindowKind string

// The kinds of window.
const (
	WindowAllow WindowKind = "Allow"
	WindowDeny  WindowKind = "Deny"
)

// ClosedWindow describes a run that is waiting for a window to open.
type ClosedWindow struct {
	// The value for the override-window annotation.
	Input string `json:"input"`
	// When the run may start. It is absent if no such time was found.
	OpensAt *metav1.Time `json:"opensAt,omitempty"`
}

// Expiry is when a Stack's resources are destroyed.
type Expiry struct {
	// When the clock started, which is at the end of the last update that had a new input.
	Since metav1.Time `json:"since"`
	// When the destroy is due.
	At metav1.Time `json:"at,omitzero"`
	// A destroy has succeeded, so it is too late to postpone the expiry.
	Expired bool `json:"expired,omitempty"`
	// The last attempt at the destroy, if it failed.
	FailedRun string `json:"failedRun,omitempty"`
}

// Notification says where to send messages about a Stack.
type Notification struct {
	// A Secret with the key `url`, and optionally the key `key` to sign messages with.
	// +kubebuilder:validation:MinLength=1
	SecretName string `json:"secretName"`
	// `CloudEvents` (the default) or `Slack`.
	Format NotificationFormat `json:"format,omitempty"`
	// Any of `failed`, `stalled`, `awaiting-approval`, `rejected`, `drifted`, `expiring` and `succeeded`.
	// The default is all but `succeeded`.
	On []Occasion `json:"on,omitempty"`
	// The same as `on`. kubectl reads YAML 1.1, in which an unquoted key `on` becomes `true`.
	True []Occasion `json:"true,omitempty"`
}

// Wants reports whether the receiver has asked to be notified on this occasion.
func (n *Notification) Wants(occasion Occasion) bool {
	if len(n.On)+len(n.True) == 0 {
		return occasion != OnSucceeded
	}
	return slices.Contains(n.On, occasion) || slices.Contains(n.True, occasion)
}

// NotificationFormat is the shape of a notification's body.
//
// +kubebuilder:validation:Enum=CloudEvents;Slack
type NotificationFormat string

// The formats.
const (
	FormatCloudEvents NotificationFormat = "CloudEvents"
	FormatSlack       NotificationFormat = "Slack"
)

// Occasion is a kind of event about which a Stack can send a notification.
//
// +kubebuilder:validation:Enum=failed;stalled;awaiting-approval;rejected;drifted;expiring;succeeded
type Occasion string

// The occasions.
const (
	OnFailed           Occasion = "failed"
	OnStalled          Occasion = "stalled"
	OnAwaitingApproval Occasion = "awaiting-approval"
	OnRejected         Occasion = "rejected"
	OnDrifted          Occasion = "drifted"
	OnExpiring         Occasion = "expiring"
	OnSucceeded        Occasion = "succeeded"
)

// Notices has the notifications that a Stack has sent, and those that are still to be delivered.
type Notices struct {
	// A digest of the last outcome that was announced, so that it is not announced again.
	Outcome string `json:"outcome,omitempty"`
	// A digest of the last notice about the plan of a StackOperation.
	Operation string `json:"operation,omitempty"`
	// A digest of the last notice about drift.
	Drift string `json:"drift,omitempty"`
	// A digest of the last notice about the expiry.
	Expiry string `json:"expiry,omitempty"`
	// The notices that some receiver has not accepted yet, oldest first.
	Pending []Notice `json:"pending,omitempty"`
}

// Notice is a notification about one event.
type Notice struct {
	// Identifies the notice. It is the same in each attempt to deliver it.
	ID string `json:"id"`
	// What has happened.
	Occasion Occasion `json:"occasion"`
	// When it happened.
	Time metav1.Time `json:"time"`
	// The reason of the condition that shows the event.
	Reason string `json:"reason,omitempty"`
	// The message of the condition that shows the event.
	Message string `json:"message,omitempty"`
	// The run that has the details.
	Run string `json:"run,omitempty"`
	// The revision of the source.
	Revision string `json:"revision,omitempty"`
	// The receivers that have accepted this notice or a later one, each named by its Secret and its format.
	TakenBy []string `json:"takenBy,omitempty"`
}
