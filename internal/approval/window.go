package approval

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The controller's image has no zone files.

	"github.com/robfig/cron/v3"

	"opgrade.dev/opgrade/api/v1alpha1"
)

// maxShift is more than any zone moves its clocks at once for daylight saving.
const maxShift = 3 * time.Hour

// Windows are the times at which an upgrade may start. None means any time.
type Windows []window

// window runs its schedule on wall-clock readings, kept as times in UTC, and only then finds the
// instant of each. Left to itself, cron skips an opening in spring and repeats one in autumn.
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

// firstAfter looks a little either side, because readings and instants differ in order around a shift.
func (w window) firstAfter(t time.Time) (first time.Time) {
	for reading := w.schedule.Next(w.reading(t).Add(-maxShift)); !reading.IsZero(); reading = w.schedule.Next(reading) {
		if !first.IsZero() && reading.After(w.reading(first).Add(maxShift)) {
			break
		}
		if at := w.instant(reading); at.After(t) && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}

// reading returns what the zone's clocks show at t.
func (w window) reading(t time.Time) time.Time { return t.UTC().Add(w.offset(t)) }

// instant returns when the zone's clocks first show reading. For one that they skip, it is when they
// would have shown it, as in RFC 5545.
func (w window) instant(reading time.Time) time.Time {
	const day = 24 * time.Hour
	before := reading.Add(-w.offset(reading.Add(-day)))
	after := reading.Add(-w.offset(reading.Add(day)))
	if !w.reading(before).Equal(reading) && w.reading(after).Equal(reading) {
		return after.In(w.zone)
	}
	return before.In(w.zone)
}

func (w window) offset(t time.Time) time.Duration {
	_, seconds := t.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}
