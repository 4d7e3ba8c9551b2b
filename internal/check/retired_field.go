package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// RetiredField is the check for fields that instances rely on, and whose description newly retires the field or changes
// its default. It is part of the pass over the instances; see checkInstances.
const RetiredField Name = "retired-field"

// newDefault is the variant of retired-field for instances that leave the field unset.
const newDefault = "default"

// retiredFields returns a violation for each field that the instance relies on, and whose description in the target
// version newly retires the field or changes its default.
func (t *instanceCheck) retiredFields(to target) []violation {
	var hits []violation
	for _, notice := range to.notices {
		for _, path := range notice.Concerns(t.future) {
			h := violationAt(RetiredField, Warn, path)
			h.note = notice.Sentence
			if notice.Kind == crd.NewDefault {
				h.variant = newDefault
			} else if !t.chosen(path) {
				continue
			}
			hits = append(hits, h)
		}
	}
	return hits
}

// chosen reports whether someone asked for the value at path. The server fills in defaults, and a Go client writes
// empty values for the fields that it leaves unset.
func (t *instanceCheck) chosen(path crd.Path) bool {
	if t.live.declares(path) {
		return true
	}
	for depth := len(path); depth > 0; depth-- {
		if value, _ := path[:depth].Lookup(t.future); t.from.IsDefault(path[:depth], value) {
			return false
		}
	}
	switch value, _ := path.Lookup(t.future); value := value.(type) {
	case map[string]any:
		return len(value) > 0
	case []any:
		return len(value) > 0
	default:
		return value != ""
	}
}

// hasNotices reports whether a field description in any of the route's target versions newly announces a deprecation or
// another default.
func (r route) hasNotices() bool {
	return slices.ContainsFunc(r.targets, func(t target) bool { return len(t.notices) > 0 })
}

func (c *crdUpgrade) retiredFinding(g *group) Finding {
	const longest = 300
	f := g.finding(c.before)
	sentences := []rune(strings.Join(slices.Sorted(maps.Keys(g.notes)), " "))
	if len(sentences) > longest {
		sentences = append(sentences[:longest], '…')
	}
	says := `description now says: "` + string(sentences) + `"`
	switch {
	case g.variant == newDefault:
		f.Message = fmt.Sprintf("%s is left unset in %s, and its %s", g.field, c.instances(f.Count), says)
		f.Fix = "set the field before the upgrade in the instances that must keep their behaviour"
	case g.field == "":
		f.Message = fmt.Sprintf("%s has %s, and its %s", c.before.Name(), c.instances(f.Count), says)
		f.Fix = "read the release notes, and move the instances to what replaces this kind"
	default:
		f.Message = fmt.Sprintf("%s is set in %s, and its %s", g.field, c.instances(f.Count), says)
		f.Fix = "read the release notes, and move the instances off this setting; " +
			"if the new operator ignores it, do that before the upgrade"
	}
	return f
}

// retiredUnchecked warns if instances that only this check needed could not be read.
func (c *crdUpgrade) retiredUnchecked(seen *violationSet) []Finding {
	if seen.noticeFailure == nil || seen.failure != nil {
		return nil
	}
	return []Finding{Finding{
		ID: NewID(Unchecked, string(RetiredField)), Check: Unchecked, Severity: Warn,
		Message: fmt.Sprintf("the release retires fields or changes their defaults, "+
			"and the instances that may rely on them could not be read: %v", seen.noticeFailure),
		Fix: "run as a user who may list the instances in all namespaces; " +
			"`opgrade manifests --reader` prints such a role",
	}.About(kube.IDOf(c.before.Object))}
}

// withOneRetiredUnchecked merges the warnings that retiredUnchecked gave for several CRDs.
func withOneRetiredUnchecked(findings []Finding) []Finding {
	var merged []Finding
	first := -1
	for _, f := range findings {
		switch {
		case f.ID != NewID(Unchecked, string(RetiredField)):
			merged = append(merged, f)
		case first < 0:
			first, merged = len(merged), append(merged, f)
		default:
			merged[first] = merged[first].About(slices.Concat(merged[first].Objects, f.Objects)...)
		}
	}
	return merged
}
