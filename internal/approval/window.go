package approval

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The controller's image has no time zone database, so embed one.

	"github.com/robfig/cron/v3"

	"opgrade.dev/opgrade/api/v1alpha1"
)

// maxShift is greater than any time zone's daylight saving shift.
const maxShift = 3 * time.Hour

// Windows are the maintenance windows in which an upgrade may start. An empty list allows any time.
type Windows []window

// window is one maintenance window. Its cron schedule is evaluated on wall-clock times, which are represented as UTC
// and converted to real instants afterwards. If the cron library handled the time zone itself, daylight saving would
// make it skip an opening in spring and repeat one in autumn.
type window struct {
	schedule cron.Schedule
	duration time.Duration
	zone     *time.Location
}

// ParseWindows reads spec.windows.
func ParseWindows(specs []v1alpha1.Window) (Windows, error) {
	var windows Windows
	for i, spec := range specs {
		w, err := parseWindow(spec)
		if err != nil {
			return nil, fmt.Errorf("spec.windows[%d].%w", i, err)
		}
		windows = append(windows, w)
	}
	return windows, nil
}

func parseWindow(spec v1alpha1.Window) (window, error) {
	text := strings.TrimSpace(spec.Schedule)
	if strings.Contains(text, "TZ=") || strings.HasPrefix(text, "@every") {
		return window{}, fmt.Errorf(`schedule: %q must be five fields, such as "0 2 * * SAT"; a zone goes in timeZone`, text)
	}
	schedule, err := cron.ParseStandard("TZ=UTC " + text)
	if err != nil {
		return window{}, fmt.Errorf(`schedule: %q is not a schedule such as "0 2 * * SAT": %w`, text, err)
	}
	if schedule.Next(time.Unix(0, 0)).IsZero() {
		return window{}, fmt.Errorf("schedule: %q never comes", text)
	}
	zone, err := time.LoadLocation(spec.TimeZone)
	if err != nil || spec.TimeZone == "Local" {
		return window{}, fmt.Errorf("timeZone: %q is not an IANA time zone, such as Europe/Berlin", spec.TimeZone)
	}
	if spec.Duration.Duration <= 0 {
		return window{}, errors.New("duration: must be positive, such as 4h")
	}
	return window{schedule: schedule, duration: spec.Duration.Duration, zone: zone}, nil
}

// Open reports whether a window is open now and, if none is, when the next one opens.
// A window includes its start and not its end.
func (ws Windows) Open(now time.Time) (open bool, next time.Time) {
	for _, w := range ws {
		opening := w.firstAfter(now.Add(-w.duration))
		if opening.IsZero() {
			continue
		}
		if !opening.After(now) {
			return true, time.Time{}
		}
		if next.IsZero() || opening.Before(next) {
			next = opening
		}
	}
	return len(ws) == 0, next
}

// firstAfter returns the window's first opening after t, or the zero time. It searches maxShift further in both
// directions, because around a daylight saving change wall-clock times are not in the same order as real instants.
func (w window) firstAfter(t time.Time) (first time.Time) {
	for wallClock := w.schedule.Next(w.wallClock(t).Add(-maxShift)); !wallClock.IsZero(); wallClock = w.schedule.Next(wallClock) {
		if !first.IsZero() && wallClock.After(w.wallClock(first).Add(maxShift)) {
			break
		}
		if at := w.instant(wallClock); at.After(t) && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}

// wallClock returns the wall-clock time in the window's zone at t, represented as UTC.
func (w window) wallClock(t time.Time) time.Time { return t.UTC().Add(w.offset(t)) }

// instant returns the first instant at which the zone's clocks show wallClock. A time that daylight
// saving skips is interpreted with the offset from before the change, as in RFC 5545.
func (w window) instant(wallClock time.Time) time.Time {
	const day = 24 * time.Hour
	before := wallClock.Add(-w.offset(wallClock.Add(-day)))
	after := wallClock.Add(-w.offset(wallClock.Add(day)))
	if !w.wallClock(before).Equal(wallClock) && w.wallClock(after).Equal(wallClock) {
		return after.In(w.zone)
	}
	return before.In(w.zone)
}

func (w window) offset(t time.Time) time.Duration {
	_, seconds := t.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}
