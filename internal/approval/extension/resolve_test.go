package extension

import (
	"strings"
	"testing"

	"github.com/blang/semver/v4"

	"opgrade.dev/opgrade/internal/source/catalog"
)

func TestOnlyAnExactVersionIsAPin(t *testing.T) {
	for version, want := range map[string]bool{
		"1.2.3": true, "v1.2.3": true, "= 1.2.3": true, "1.2.3-rc.1": true, "1.2.3+2": true,
		"": false, "1.2": false, "1.2.x": false, "~1.2.3": false, ">=1.2.3": false, "=>1.2.3": false,
		"1.2.3 || 1.2.4": false, "!=1.2.3": false,
	} {
		var e Extension
		e.Spec.Source.Catalog.Version = version
		if _, pinned := e.Pin(); pinned != want {
			t.Errorf("%q: pinned = %t, want %t", version, pinned, want)
		}
	}
}

// successor returns an entry that replaces the installed bundle, after changes.
func successor(version string, changes ...func(*catalog.Entry)) catalog.Entry {
	e := catalog.Entry{Name: "cog.v" + version, Version: semver.MustParse(version), Replaces: "cog.v1.0.0"}
	for _, change := range changes {
		change(&e)
	}
	return e
}

func offer(name string, priority int32, entries ...catalog.Entry) Offer {
	channels := []*catalog.Channel{{Name: "stable", Entries: entries}}
	return Offer{Catalog: name, Priority: priority, Package: &catalog.Package{Name: "cog", Channels: channels}}
}

func TestTheNextBundleIsOLMsChoice(t *testing.T) {
	distant := func(e *catalog.Entry) { e.Replaces = "cog.v1.5.0" }
	deprecated := func(e *catalog.Entry) { e.Deprecated = "it leaks" }
	skips := func(e *catalog.Entry) { e.Skips = []string{"cog.v1.0.0"} }
	inRange := func(e *catalog.Entry) { e.SkipRange = ">=1.0.0 <3.0.0" }
	one := func(entries ...catalog.Entry) []Offer { return []Offer{offer("a", 0, entries...)} }
	selfCertified := Filter{UpgradeConstraintPolicy: "SelfCertified"}
	for _, tc := range []struct {
		name          string
		filter        Filter
		offers        []Offer
		to            string
		want, wantErr string
	}{
		{name: "one hop", offers: one(successor("1.1.0"), successor("2.0.0", distant)), want: "a/cog.v1.1.0"},
		{name: "skips", offers: one(successor("1.1.0"), successor("2.0.0", distant, skips)), want: "a/cog.v2.0.0"},
		{
			name:   "skipRange",
			offers: one(successor("2.0.0", distant, inRange), successor("1.1.0")), want: "a/cog.v2.0.0",
		},
		{
			name:   "deprecated last",
			offers: one(successor("1.1.0"), successor("1.2.0", deprecated)), want: "a/cog.v1.1.0",
		},
		{name: "newest rebuild", offers: one(successor("1.1.0+2"), successor("1.1.0+10")), want: "a/cog.v1.1.0+10"},
		{name: "no edge", offers: one(successor("2.0.0", distant))},
		{name: "never down by itself", offers: one(successor("0.9.0", inRange))},
		{name: "another channel", filter: Filter{Channels: []string{"fast"}}, offers: one(successor("1.1.0"))},
		{
			name: "self-certified prefers an edge", filter: selfCertified,
			offers: one(successor("1.1.0"), successor("2.0.0", distant)), want: "a/cog.v1.1.0",
		},
		{
			name: "self-certified needs no edge", filter: selfCertified,
			offers: one(successor("2.0.0", distant)), want: "a/cog.v2.0.0",
		},
		{
			name:   "priority before version",
			offers: []Offer{offer("a", 0, successor("1.2.0")), offer("b", 1, successor("1.1.0"))}, want: "b/cog.v1.1.0",
		},
		{
			name:   "deprecation before priority",
			offers: []Offer{offer("a", 0, successor("1.1.0")), offer("b", 1, successor("1.1.0", deprecated))},
			want:   "a/cog.v1.1.0",
		},
		{
			name:    "a tie between catalogs",
			offers:  []Offer{offer("a", 0, successor("1.1.0")), offer("b", 0, successor("1.1.0"))},
			wantErr: "same priority",
		},
		{
			name:   "a chosen version",
			offers: one(successor("1.1.0"), successor("1.2.0")), to: "v1.1.0", want: "a/cog.v1.1.0",
		},
		{
			name: "a pin cannot select an older rebuild", offers: one(successor("1.1.0+1"), successor("1.1.0+2")),
			to: "cog.v1.1.0+1", wantErr: "cog.v1.1.0+2",
		},
		{
			name: "a chosen version without an edge", offers: one(successor("1.1.0"), successor("2.0.0", distant)),
			to: "2.0.0", wantErr: "they lead to 1.1.0",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var e Extension
			e.Spec.Source.Catalog, e.Status.Install.Bundle = tc.filter, Installed{Name: "cog.v1.0.0", Version: "1.0.0"}
			next, err := e.Next(tc.offers)
			if tc.to != "" {
				next, err = e.resolve(tc.offers, tc.to)
			}
			got := ""
			if next != nil {
				got = next.Catalog + "/" + next.Name
			}
			if got != tc.want || (err == nil) != (tc.wantErr == "") ||
				err != nil && !strings.Contains(err.Error(), tc.wantErr) {
				t.Errorf("got %q and %v, want %q and an error with %q", got, err, tc.want, tc.wantErr)
			}
		})
	}
}
