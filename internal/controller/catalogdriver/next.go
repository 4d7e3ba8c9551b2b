package catalogdriver

import (
	"cmp"
	"context"
	"slices"
	"time"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/source/catalog"
)

// next returns the first hop towards the newest version that the policy would approve. If there is none, it returns a
// hop that the policy will refuse, so that the policy's status still shows the available upgrade.
func (s *state) next(ctx context.Context, from catalog.Position) (*catalog.Entry, error) {
	rules := s.policy.Rules
	if s.revisions.interrupted() {
		if entry, err := s.channel.Entry(s.history.Log.Last().Cause.CSV); err == nil {
			return &entry, nil
		}
	}
	if from == (catalog.Position{}) && rules.StartingCSV != "" {
		entry, err := s.channel.Entry(rules.StartingCSV)
		if err != nil {
			return nil, policy.Invalid("spec.subscription.startingCSV: %w", err)
		}
		return &entry, nil
	}
	allowed := func(e catalog.Entry) bool { return rules.Allows(e.Name, e.Version.String()) }
	wanted := func(e catalog.Entry) bool { return allowed(e) && !s.withdrawn(e) }
	hop := cmp.Or(
		soonestHop(s.channel, from, rules, wanted, time.Now()),
		firstHop(s.channel, from, wanted), firstHop(s.channel, from, allowed), s.runningEntry(allowed),
		firstHop(s.channel, from, anyEntry), s.runningEntry(anyEntry),
	)
	if hop != nil {
		return hop, nil
	}
	b := s.installedBundle(ctx)
	if s.revisions.base != nil && b != nil && (s.republished(b) || len(s.revisions.attempts) > 0) {
		entry, err := s.channel.Entry(s.installed())
		return &entry, err
	}
	return nil, nil
}

func anyEntry(catalog.Entry) bool { return true }

// firstHop returns the first hop towards the newest usable entry, or nil if there is none.
func firstHop(channel *catalog.Channel, from catalog.Position, usable func(catalog.Entry) bool) *catalog.Entry {
	if hops, _ := channel.AllowedPath(from, usable); len(hops) > 0 { // Only a broken channel is an error.
		return &hops[0].Entry
	}
	return nil
}

// runningEntry returns the catalog entry of an operator that is running but has no revisions, or nil if that entry is
// not usable. Applying the entry takes over the operator without changing its version.
func (s *state) runningEntry(usable func(catalog.Entry) bool) *catalog.Entry {
	if entry, err := s.channel.Entry(s.at.String()); s.at.Running != nil && err == nil && usable(entry) {
		return &entry
	}
	return nil
}

// soonestHop returns the first hop that the rules would approve without a person, now or after the shortest wait. It
// returns nil if there is none. Always waiting for the newest entry would never upgrade an operator whose releases come
// faster than minAge, or whose next major version hides a patch.
func soonestHop(
	channel *catalog.Channel, from catalog.Position, rules approval.Rules,
	wanted func(catalog.Entry) bool, now time.Time,
) *catalog.Entry {
	if from.Version == nil || rules.Manual {
		return nil
	}
	automatic := func(e catalog.Entry) bool {
		return wanted(e) && rules.WithinLimit(from.Version.String(), e.Version.String())
	}
	if rules.MinAge <= 0 {
		return firstHop(channel, from, automatic)
	}
	// A publisher withdraws a bad release by skipping it, which is what minAge waits for.
	skipped := map[string]bool{}
	var times []time.Time
	for _, e := range channel.Entries {
		if automatic(e) {
			times = append(times, rules.OldEnoughAt(e.Name, now))
			for _, name := range e.Skips {
				skipped[name] = true
			}
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	for _, at := range slices.CompactFunc(times, time.Time.Equal) {
		oldEnough := func(e catalog.Entry) bool {
			return automatic(e) && !skipped[e.Name] && !rules.OldEnoughAt(e.Name, now).After(at)
		}
		if hop := firstHop(channel, from, oldEnough); hop != nil {
			return hop
		}
	}
	return firstHop(channel, from, automatic)
}

// newer names the channel's entries that are newer than the running version, newest first.
func (s *state) newer() (names []string) {
	if s.channel == nil || s.at.Version == nil {
		return nil
	}
	entries := slices.SortedStableFunc(slices.Values(s.channel.Entries), func(a, b catalog.Entry) int {
		return b.Version.Compare(a.Version)
	})
	for _, e := range entries {
		if e.Version.GT(*s.at.Version) {
			names = append(names, e.Name)
		}
	}
	return names
}
