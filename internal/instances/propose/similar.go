package propose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"opgrade.dev/opgrade/internal/kube/crd"
)

// mostSimilar returns the added fields that are most like a vanished one. There are several if they are equally alike,
// and none if there is no evidence for any.
func mostSimilar(vanished crd.Field, added []crd.Field) []crd.Field {
	var best []crd.Field
	bestScore := 1
	for _, candidate := range added {
		if score := similarity(vanished, candidate); score > bestScore {
			best, bestScore = []crd.Field{candidate}, score
		} else if score == bestScore {
			best = append(best, candidate)
		}
	}
	return best
}

// similarity scores the evidence that one field replaces another. It is zero if there is none, or if a plain move could
// not carry the value over.
func similarity(from, to crd.Field) int {
	if from.Name() == "" || !from.FitsIn(to) || enclosingList(from.Path).Field() != enclosingList(to.Path).Field() {
		return 0
	}
	// Names such as "enabled" and "name" recur all over a schema, so a name counts only if the field has stayed nearby.
	fromParent, toParent := from.Path[:len(from.Path)-1], to.Path[:len(to.Path)-1]
	nearby := crd.Within(fromParent.Field(), toParent.Field()) || crd.Within(toParent.Field(), fromParent.Field())
	sameParent := fromParent.Field() == toParent.Field()
	score := 0
	switch {
	case nearby && strings.EqualFold(from.Name(), to.Name()), joinedName(from.Path) == joinedName(to.Path):
		score += 4
	case sameParent && similarNames(from.Name(), to.Name()):
		score += 2
	}
	if from.Description() != "" && from.Description() == to.Description() {
		score += 2
	}
	if names := childNames(from); len(names) > 1 && slices.Equal(names, childNames(to)) {
		score += 2
	}
	if score > 0 && sameParent {
		score++
	}
	return score
}

// similarNames reports whether one name contains the other, as replicas and minReplicas do, or whether they differ in
// only a few letters, as colour and color do.
func similarNames(a, b string) bool {
	const shortest = 4
	a, b = strings.ToLower(a), strings.ToLower(b)
	return min(len(a), len(b)) >= shortest && (strings.Contains(a, b) || strings.Contains(b, a)) || spelledAlike(a, b)
}

func spelledAlike(a, b string) bool {
	const leastRatio = 0.75
	return difflib.NewMatcher(strings.Split(a, ""), strings.Split(b, "")).Ratio() >= leastRatio
}

// loadedWord matches the words of a field's name that negate it, say which of two opposites it is, or give its unit.
var loadedWord = regexp.MustCompile(`^((en|dis)able[ds]?|(in|ex)clude[ds]?|(dis)?allow(ed)?|deny|denied|block(ed)?|` +
	`(in)?secure|no|not|non|skip|ignore|hide|without|min|max|(in|e)gress|(in|out)(put|bound)|` +
	`ms|millis|(milli)?seconds|secs?|minutes|hours|days|bytes|[kmg]i?b|[kmg]i|percent(age)?)$`)

var word = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)

// mayChangeMeaning reports whether the same value could mean something else under the other name, as it does for
// tlsDisabled and tlsEnabled, or for timeoutSeconds and timeoutMs.
func mayChangeMeaning(a, b string) bool {
	loaded := func(name string) []string {
		var words []string
		for _, w := range word.FindAllString(name, -1) {
			if w = strings.ToLower(w); loadedWord.MatchString(w) {
				words = append(words, w)
			}
		}
		return words
	}
	negated := func(a, b string) bool {
		return slices.ContainsFunc([]string{"un", "in", "no", "non", "dis"}, func(prefix string) bool {
			return strings.EqualFold(prefix+a, b)
		})
	}
	return !strings.EqualFold(a, b) && !slices.Equal(loaded(a), loaded(b)) || negated(a, b) || negated(b, a)
}

// joinedName returns a path without its separators, in which spec.tlsCaFile and spec.tls.caFile are equal.
func joinedName(path crd.Path) string {
	return strings.ToLower(strings.NewReplacer(".", "", "_", "", "-", "").Replace(path.Field()))
}

func childNames(field crd.Field) []string {
	var names []string
	for _, child := range field.Children() {
		names = append(names, child.Name())
	}
	return names
}

// enclosingList returns the path to the innermost list items or map values that hold a field, or nil.
func enclosingList(path crd.Path) crd.Path {
	for i, step := range slices.Backward(path) {
		if step.Kind != crd.Property {
			return path[:i+1]
		}
	}
	return nil
}
