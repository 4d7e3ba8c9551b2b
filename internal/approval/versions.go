package approval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Versions is a set of CSVs, given by names and ranges. The zero value allows all.
type Versions struct {
	limited bool
	names   []string
	ranges  []semver.Range
}

// ParseVersions reads spec.versions. One entry may hold several comma-separated values. A list with only blank
// entries, which a template may produce, allows no version.
func ParseVersions(entries []string) (Versions, error) {
	versions := Versions{limited: len(entries) > 0}
	for i, entry := range entries {
		if err := versions.add(entry); err != nil {
			return Versions{limited: true}, fmt.Errorf("spec.versions[%d]: %q %w", i, entry, err)
		}
	}
	return versions, nil
}

func (v *Versions) add(entry string) error {
	// Other tools read ">=1.0.0, <2.0.0" as one range. Splitting it at the comma would allow every version.
	if strings.Contains(entry, ",") && strings.ContainsAny(entry, "<>!") {
		return errors.New(`is ambiguous: join the bounds of one range with a space, ` +
			`as in ">=1.0.0 <2.0.0", and give each range its own entry`)
	}
	// Alternatives are split here, because semver.ParseRange returns a nil function for an empty alternative.
	for item := range strings.SplitSeq(strings.ReplaceAll(entry, "||", ","), ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		if within, err := semver.ParseRange(item); err == nil && !hasStrayWord(item) {
			v.ranges = append(v.ranges, within)
		} else if len(validation.IsDNS1123Subdomain(item)) == 0 {
			v.names = append(v.names, item)
		} else {
			return errors.New(`is neither a CSV's name nor a range of three-part versions, such as ">=1.1.0 <3.0.0"`)
		}
	}
	return nil
}

// hasStrayWord reports whether item has a one-character word that semver.ParseRange would silently ignore, such as the
// dash in "1.0.0 - 2.0.0".
func hasStrayWord(item string) bool {
	words := strings.Fields(item)
	for i, word := range words {
		if len(word) == 1 && (i == len(words)-1 || !strings.Contains("<>=", word)) {
			return true
		}
	}
	return false
}

// Limited reports whether the set restricts versions at all.
func (v Versions) Limited() bool { return v.limited }

// Allows reports whether the set contains the CSV. A CSV whose version is unknown can only match by name.
func (v Versions) Allows(csv, version string) bool {
	if !v.limited || slices.Contains(v.names, csv) {
		return true
	}
	parsed, err := semver.ParseTolerant(version)
	return err == nil && slices.ContainsFunc(v.ranges, func(within semver.Range) bool { return within(parsed) })
}
