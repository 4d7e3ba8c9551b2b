package catalogdriver

import (
	"testing"
	"time"

	"github.com/blang/semver/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/source/catalog"
)

func TestSoonestHop(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		name  string
		rules approval.Rules
		// ages says how long ago each version was first seen.
		ages map[string]time.Duration
		// skipped is a version that 1.1.0 skips.
		skipped, want string
	}{
		{name: "no limits", want: "2.0.0"},
		{name: "a major version hides no patch", rules: approval.Rules{Upgrades: v1alpha1.UpgradesPatch}, want: "1.0.2"},
		{name: "Minor", rules: approval.Rules{Upgrades: v1alpha1.UpgradesMinor}, want: "1.1.0"},
		{name: "a person chooses", rules: approval.Rules{Upgrades: v1alpha1.UpgradesPatch, Manual: true}},
		{name: "all equally new", rules: approval.Rules{MinAge: 3 * day}, want: "2.0.0"},
		{
			name: "the newest that is old enough", rules: approval.Rules{MinAge: 3 * day},
			ages: map[string]time.Duration{"1.0.1": 9 * day, "1.0.2": 3 * day, "1.1.0": day}, want: "1.0.2",
		},
		{
			name: "the first to become old enough", rules: approval.Rules{MinAge: 3 * day},
			ages: map[string]time.Duration{"1.0.1": 2 * day, "1.0.2": day}, want: "1.0.1",
		},
		{
			name: "not a release that was skipped meanwhile", rules: approval.Rules{MinAge: 3 * day}, skipped: "1.0.2",
			ages: map[string]time.Duration{"1.0.2": 4 * day, "1.1.0": day}, want: "1.1.0",
		},
	} {
		channel := &catalog.Channel{Head: "2.0.0"}
		previous := ""
		for _, version := range []string{"1.0.0", "1.0.1", "1.0.2", "1.1.0", "2.0.0"} {
			channel.Entries = append(channel.Entries, catalog.Entry{
				Name: version, Version: semver.MustParse(version), Replaces: previous, SkipRange: "<" + version,
			})
			previous = version
		}
		if test.skipped != "" {
			channel.Entries[3].Replaces, channel.Entries[3].Skips = "1.0.1", []string{test.skipped}
		}
		for csv, age := range test.ages {
			first := metav1.NewTime(now.Add(-age))
			test.rules.Offered = append(test.rules.Offered, v1alpha1.OfferedCSV{CSV: csv, FirstSeen: first})
		}
		got := ""
		if hop := soonestHop(channel, channel.Entries[0].Position(), test.rules, anyEntry, now); hop != nil {
			got = hop.Name
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
