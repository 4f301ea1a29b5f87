package pulumi

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Lock is a lock of a self-managed backend.
type Lock struct {
	User, Hostname string
	Taken          time.Time
}

// Holder returns user@hostname, as the CLI shows it.
func (l Lock) Holder() string { return l.User + "@" + l.Hostname }

var (
	lockCount = regexp.MustCompile(`the stack is currently locked by (\d+) lock\(s\)`)
	lockLine  = regexp.MustCompile(`(?m): created by (.*)@(\S*) \(pid \d+\) at (\S+)$`)
)

// ParseConflict reports whether the CLI's error says that someone else has locked the stack, and lists their locks.
// Pulumi Cloud has no locks to list. The list is also empty if any one lock cannot be parsed: the CLI can only remove all locks at
// once, so a partial list could lead to the removal of a lock that is still in use.
func ParseConflict(stderr string) (locks []Lock, held bool) {
	count := lockCount.FindStringSubmatch(stderr)
	if count == nil {
		return nil, strings.Contains(stderr, "[409] Conflict")
	}
	for _, match := range lockLine.FindAllStringSubmatch(stderr, -1) {
		if taken, err := time.Parse(time.RFC3339, match[3]); err == nil {
			locks = append(locks, Lock{User: match[1], Hostname: match[2], Taken: taken})
		}
	}
	if strconv.Itoa(len(locks)) != count[1] {
		return nil, true
	}
	return locks, true
}

// RemoveLocks removes every lock of the stack on a self-managed backend, whoever holds it.
func (c *CLI) RemoveLocks(ctx context.Context) error {
	return c.run(ctx, call{stop: killLater}, "cancel", "--yes", "--stack", c.Stack)
}
