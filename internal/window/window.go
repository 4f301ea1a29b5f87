// Package window works out when a Stack's windows let a run start.
package window

import (
	"strings"
	"time"
	_ "time/tzdata" // The operator's image has no files of time zones.

	cron "github.com/netresearch/go-cron"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Calendar is all of a Stack's windows.
type Calendar struct{ allow, deny []span }

// span stands for one window. It returns the first period of the window that ends after the given time. That period may have begun already.
// Both results are zero if there is no such period.
type span func(after time.Time) (from, until time.Time)

// Parse checks windows, and names the field of the first mistake.
func Parse(windows []v1.Window) (Calendar, *field.Error) {
	var calendar Calendar
	for i, window := range windows {
		parsed, problem := parse(field.NewPath("spec", "windows").Index(i), window)
		switch {
		case problem != nil:
			return Calendar{}, problem
		case window.Kind == v1.WindowAllow:
			calendar.allow = append(calendar.allow, parsed)
		default:
			calendar.deny = append(calendar.deny, parsed)
		}
	}
	return calendar, nil
}

func parse(path *field.Path, w v1.Window) (span, *field.Error) {
	zone, err := time.LoadLocation(strings.TrimSpace(w.TimeZone))
	if err != nil || zone == time.Local {
		return nil, field.Invalid(path.Child("timeZone"), w.TimeZone, "expected a name such as Europe/Berlin")
	}
	once := w.From != "" || w.Until != ""
	recurring := w.Schedule != "" || w.Duration != ""
	switch {
	case once == recurring:
		return nil, field.Required(path, "set either schedule and duration, or from and until")
	case once:
		return parseOnce(path, w, zone)
	}
	return parseRecurring(path, w, zone)
}

// cronFields are the five fields of a crontab. As in a crontab, a day matches if either its date or its weekday does.
const cronFields = cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom

func parseRecurring(path *field.Path, w v1.Window, zone *time.Location) (span, *field.Error) {
	length, err := w.Duration.Parse()
	if err != nil || length < time.Minute {
		return nil, field.Invalid(path.Child("duration"), w.Duration, "expected a length of a minute or more, such as 8h")
	}
	if strings.Contains(w.Schedule, "=") {
		return nil, field.Invalid(path.Child("schedule"), w.Schedule, "name the zone in timeZone")
	}
	schedule, err := cron.MustNewParser(cronFields).Parse(strings.TrimSpace(w.Schedule))
	if err != nil {
		return nil, field.Invalid(path.Child("schedule"), w.Schedule, err.Error())
	}
	if schedule.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, zone)).IsZero() {
		return nil, field.Invalid(path.Child("schedule"), w.Schedule, "no such day ever comes")
	}
	return func(after time.Time) (from, until time.Time) {
		from = nextOpening(schedule, after.Add(-length).In(zone))
		if from.IsZero() {
			return time.Time{}, time.Time{}
		}
		return from, from.Add(length)
	}, nil
}

// nextOpening is schedule.Next, but also finds a time such as 02:30 on the day when the clocks jump from 02:00 to 03:00.
// The library skips that day, and the window would then stay shut.
func nextOpening(schedule cron.Schedule, after time.Time) time.Time {
	next := schedule.Next(after)

	// The search for the jump starts two hours back, in case it has only just happened.
	earlier := after.Add(-2 * time.Hour)
	_, jump := earlier.ZoneBounds()
	_, offsetBefore := earlier.Zone()
	_, offsetAfter := jump.Zone()
	if jump.IsZero() || offsetAfter <= offsetBefore {
		return next
	}

	// The schedule is evaluated again in a zone that keeps the offset from before the jump. In that zone the skipped times exist, and
	// fall just after the moment of the jump.
	if after.Before(jump) {
		after = jump.Add(-time.Second)
	}
	withoutJump := schedule.Next(after.In(time.FixedZone("", offsetBefore)))
	endOfSkipped := jump.Add(time.Duration(offsetAfter-offsetBefore) * time.Second)
	if withoutJump.Before(next) && withoutJump.Before(endOfSkipped) {
		return withoutJump
	}
	return next
}

func parseOnce(path *field.Path, w v1.Window, zone *time.Location) (span, *field.Error) {
	const expected = "expected a time such as 2026-12-20, 2026-12-20T18:00 or 2026-12-20T18:00:00+01:00"
	from, until := parseTime(w.From, zone), parseTime(w.Until, zone)
	switch {
	case from.IsZero():
		return nil, field.Invalid(path.Child("from"), w.From, expected)
	case until.IsZero():
		return nil, field.Invalid(path.Child("until"), w.Until, expected)
	case !until.After(from):
		return nil, field.Invalid(path.Child("until"), w.Until, "it has to be later than from")
	}
	return func(after time.Time) (time.Time, time.Time) {
		if !until.After(after) {
			return time.Time{}, time.Time{}
		}
		return from, until
	}, nil
}

func parseTime(text string, zone *time.Location) time.Time {
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			return at
		}
	}
	return time.Time{}
}

// maxHops bounds the search in Opens, which would never end if a deny window covered every period of the allow windows.
const maxHops = 2000

// Opens returns the first time, from now on, at which a run may start. If it finds none, found is false, and at is the time up to which it
// has searched, or zero if no allow window will ever open again.
func (c Calendar) Opens(now time.Time) (at time.Time, found bool) {
	at = now
	for range maxHops {
		next := c.nextAllowed(at)
		if next.IsZero() {
			return time.Time{}, false
		}
		for _, deny := range c.deny {
			from, until := deny(at)
			if !from.After(at) && until.After(next) {
				next = until
			}
		}
		if !next.After(at) {
			return at, true
		}
		at = next
	}
	return at, false
}

// nextAllowed returns the earliest start among the allow windows that are open at the given time or open later. It is zero if they have all
// ended for good. If there are no allow windows, any time is allowed, so it returns the given time.
func (c Calendar) nextAllowed(at time.Time) (earliest time.Time) {
	if len(c.allow) == 0 {
		return at
	}
	for _, allow := range c.allow {
		from, _ := allow(at)
		if !from.IsZero() && (earliest.IsZero() || from.Before(earliest)) {
			earliest = from
		}
	}
	return earliest
}
