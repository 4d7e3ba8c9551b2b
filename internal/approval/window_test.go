package approval

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"opgrade.dev/opgrade/api/v1alpha1"
)

func TestWindows(t *testing.T) {
	const berlin, open = "Europe/Berlin", "open"
	saturday, nightly := spec("0 2 * * SAT", 4*time.Hour, berlin), spec("30 2 * * *", 20*time.Minute, berlin)
	for _, test := range []struct {
		name      string
		window    v1alpha1.Window
		now, want string
	}{
		{"before, in winter", saturday, "2026-01-10T00:59:59Z", "2026-01-10T02:00:00+01:00"},
		{"at the start", saturday, "2026-01-10T01:00:00Z", open},
		{"at the last second", saturday, "2026-01-10T04:59:59Z", open},
		{"at the end", saturday, "2026-01-10T05:00:00Z", "2026-01-17T02:00:00+01:00"},
		{"in summer", saturday, "2026-07-11T00:00:00Z", open},
		{"past midnight", spec("0 22 * * FRI", 6*time.Hour, ""), "2026-01-10T03:00:00Z", open},
		{"the zone's day, not UTC's", spec("0 1 * * MON", time.Hour, "Pacific/Auckland"), "2026-01-11T12:30:00Z", open},
		{"a time that spring skips", nightly, "2026-03-29T00:00:00Z", "2026-03-29T03:30:00+02:00"},
		{"open in its place", nightly, "2026-03-29T01:40:00Z", open},
		{"a time that autumn repeats", nightly, "2026-10-25T00:40:00Z", open},
		{"opens only once", nightly, "2026-10-25T01:40:00Z", "2026-10-26T02:30:00+01:00"},
		{"west of Greenwich", spec("0 2 * * SUN", time.Hour, "America/New_York"), "2026-03-08T06:00:00Z", "2026-03-08T03:00:00-04:00"},
		{"duration is elapsed time", spec("0 1 * * SUN", 2*time.Hour, berlin), "2026-10-25T01:00:00Z", "2026-11-01T01:00:00+01:00"},
		{"leap day", spec("0 0 29 2 *", time.Hour, ""), "2026-01-01T00:00:00Z", "2028-02-29T00:00:00Z"},
	} {
		t.Run(test.name, func(t *testing.T) {
			windows, err := ParseWindows([]v1alpha1.Window{spec("0 0 29 2 *", time.Second, ""), test.window})
			now, timeErr := time.Parse(time.RFC3339, test.now)
			if err != nil || timeErr != nil {
				t.Fatal(err, timeErr)
			}
			got := open
			if isOpen, next := windows.Open(now); !isOpen {
				got = next.Format(time.RFC3339)
			}
			if got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestNextOpeningIsTheFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		windows, err := ParseWindows([]v1alpha1.Window{spec(
			rapid.SampledFrom([]string{"30 2 * * *", "*/20 1-3 * * SUN", "0 0 * * *", "15,45 2,3 * * *"}).Draw(t, "schedule"),
			time.Duration(rapid.IntRange(1, 200).Draw(t, "minutes"))*time.Minute,
			rapid.SampledFrom([]string{"Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"}).Draw(t, "zone"))})
		if err != nil {
			t.Fatal(err)
		}
		_, shift := time.Date(2026, time.Month(rapid.SampledFrom([]int{1, 7}).Draw(t, "month")), 1, 0, 0, 0, 0, windows[0].zone).ZoneBounds()
		now := shift.Add(time.Duration(rapid.IntRange(-300, 300).Draw(t, "from the shift")) * time.Minute)
		open, next := windows.Open(now)
		if open {
			return
		}
		between := now.Add(time.Duration(rapid.Int64Range(0, int64(next.Sub(now))-1).Draw(t, "between")))
		early, _ := windows.Open(between)
		if onTime, _ := windows.Open(next); early || !onTime {
			t.Fatalf("from %v the next opening is %v: open then %v, open at %v %v", now, next, onTime, between, early)
		}
	})
}

func TestBadWindowsNameTheirField(t *testing.T) {
	for window, field := range map[v1alpha1.Window]string{
		spec("0 2 * *", time.Hour, ""):             "schedule",
		spec("", time.Hour, ""):                    "schedule",
		spec("0 0 30 2 *", time.Hour, ""):          "schedule",
		spec("@every 1h", time.Hour, ""):           "schedule",
		spec("CRON_TZ=UTC", time.Hour, ""):         "schedule",
		spec("@daily", 0, ""):                      "duration",
		spec("@daily", time.Hour, "Local"):         "timeZone",
		spec("@daily", time.Hour, "Europe/Berlim"): "timeZone",
	} {
		if _, err := ParseWindows([]v1alpha1.Window{window}); err == nil || !strings.HasPrefix(err.Error(), "spec.windows[0]."+field) {
			t.Errorf("%+v: got %v, want an error about %s", window, err, field)
		}
	}
}

func spec(schedule string, duration time.Duration, zone string) v1alpha1.Window {
	return v1alpha1.Window{Schedule: schedule, Duration: metav1.Duration{Duration: duration}, TimeZone: zone}
}
