// Package window works out when a Stack's windows let a run start.
package window

import (
	"strings"
	"time"
	_ "time/tzdata" // the operator's image has no zone files

	cron "github.com/netresearch/go-cron"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Calendar is all of a Stack's windows.
type Calendar struct{ allow, deny []span }

// A span returns the first opening of a window that ends after a time. Both results are zero if there is none.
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
	switch once := w.From+w.Until != ""; {
	case err != nil || zone == time.Local:
		return nil, field.Invalid(path.Child("timeZone"), w.TimeZone, "expected a name such as Europe/Berlin")
	case once == (w.Schedule != "" || w.Duration != ""):
		return nil, field.Required(path, "set either schedule and duration, or from and until")
	case once:
		return parseOnce(path, w, zone)
	}
	length, err := w.Duration.Parse()
	if err != nil || length < time.Minute {
		return nil, field.Invalid(path.Child("duration"), w.Duration, "expected a length of a minute or more, such as 8h")
	}
	if strings.Contains(w.Schedule, "=") {
		return nil, field.Invalid(path.Child("schedule"), w.Schedule, "name the zone in timeZone")
	}
	schedule, err := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom).Parse(strings.TrimSpace(w.Schedule))
	if err != nil {
		return nil, field.Invalid(path.Child("schedule"), w.Schedule, err.Error())
	}
	if schedule.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, zone)).IsZero() {
		return nil, field.Invalid(path.Child("schedule"), w.Schedule, "no such day ever comes")
	}
	return func(after time.Time) (from, until time.Time) {
		if from = nextOpening(schedule, after.Add(-length).In(zone)); from.IsZero() {
			return from, from
		}
		return from, from.Add(length)
	}, nil
}

// nextOpening also finds a time of day that the clocks skip in spring, which the schedule would pass over.
func nextOpening(schedule cron.Schedule, after time.Time) time.Time {
	next, earlier := schedule.Next(after), after.Add(-2*time.Hour)
	_, change := earlier.ZoneBounds()
	_, before := earlier.Zone()
	_, since := change.Zone()
	if change.IsZero() || since <= before {
		return next
	}
	if after.Before(change) {
		after = change.Add(-time.Second)
	}
	skipped := schedule.Next(after.In(time.FixedZone("", before)))
	if skipped.Before(next) && skipped.Before(change.Add(time.Duration(since-before)*time.Second)) {
		return skipped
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
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(strings.TrimSpace(text), " ", "T", 1), zone); err == nil {
			return at
		}
	}
	return time.Time{}
}

// maxHops bounds the search through windows that deny what others allow.
const maxHops = 2000

// Opens returns the first time from now on at which a run may start. If it finds none, the time is how
// far it has looked, or zero if none will ever come.
func (c Calendar) Opens(now time.Time) (at time.Time, found bool) {
	at = now
	for range maxHops {
		next := at
		for i, allow := range c.allow {
			if from, _ := allow(at); i == 0 || next.IsZero() || (!from.IsZero() && from.Before(next)) {
				next = from
			}
		}
		if next.IsZero() {
			return next, false
		}
		for _, deny := range c.deny {
			if from, until := deny(at); !from.After(at) && until.After(next) {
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
