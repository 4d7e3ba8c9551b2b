package crd

import (
	"regexp"
	"slices"
	"strings"
	"time"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// A CRD has no marker for a deprecated field or for a default that the operator applies, so this file reads the English
// of descriptions. An ambiguous sentence is not reported.

// adverbs matches the words that may come between a verb and a word such as "deprecated", as in "is now deprecated".
const adverbs = `(?:(?:now|currently|being|also|always|silently|simply|completely|considered|marked(?: as)?) )*`

var (
	sentenceEnd = regexp.MustCompile(`[.!]\s+|\n\s*\n|\n\s*[*-] `)
	// deprecation matches a label such as "Deprecated:", and a statement such as "is deprecated".
	deprecation = regexp.MustCompile(`(?i)^\W*(?:deprecated|deprecation (?:notice|warning)|obsolete)\b` +
		`|[(\[]deprecated\b|\bdeprecated(?::| -| since\b| in favou?r\b|, (?:please )?use\b)|(?-i:\bDEPRECATED\b)` +
		`|\b(?:is|are|was|been|be) ` + adverbs + `(?:deprecated|obsolete)\b` +
		`|\b(?:will|to) be (?:removed|dropped) (?:in|from|with) (?:\S+ ){0,3}(?:future|release|version|v?\d)`)
	unsupported = regexp.MustCompile(`(?i)\bno longer (?:supported|used|honou?red|respected|read|in use` +
		`|(?:has|have) (?:an|any) effect)\b|\bnot (?:supported|used) any ?(?:more|longer)\b` +
		`|\bsupport (?:for .{1,40} )?(?:was|has been) (?:removed|dropped)\b`)
	ineffective = regexp.MustCompile(`(?i)(?:^\W*|\b(?:is|are|be|and) )` + adverbs + `(?:ignored|unused|a no-?op)\b` +
		`|\b(?:has|have) no effect\b`)
	// condition marks a sentence about particular circumstances, such as "It is ignored if tls is off".
	condition = regexp.MustCompile(`(?i)\b(?:if|when|whenever|unless|while|where|otherwise|except|only|case|cases)\b` +
		`|\b(?:ignored|unused|effect) (?:for|on|with|without|during|after|in (?:\S+ ){1,2}model?)\b`)
	// noCondition matches words that look like a condition and limit nothing.
	noCondition = regexp.MustCompile(`(?i)\b(?:even )?(?:if|when) (?:it is )?(?:set|specified|provided|present)(?:[,.]|$)` +
		`|\bonly (?:\w+ )?for (?:backwards? )?compatibility`)
	// aboutBehaviour matches a sentence that retires one way of using the field, which an earlier sentence describes.
	aboutBehaviour = regexp.MustCompile(`(?i)^\W*(?:this|that) (?:behaviou?r|usage|form|syntax)\b`)
	// auxiliary matches the verbs that are left at the end of a subject.
	auxiliary = regexp.MustCompile(`(?i)(?:\s+(?:is|are|will|has|have|now|be|deprecated and|deprecated))*\s*$`)
	// self matches the end of a sentence's subject that means the described field itself, such as "it" or "this field".
	self = regexp.MustCompile(`(?i)(?:^\W*|deprecated\W*|\b(?:it|and|this|setting (?:it|this)` +
		`|(?:this(?: \w+)?|the|its) (?:field|option|property|setting|section|parameter|flag|attribute|value)))\s*$`)
	quoted = regexp.MustCompile("[`\"']([\\w./:-]+)[`\"']")
	word   = regexp.MustCompile(`[\w-]+`)
)

// mentionsRetirement reports whether text has a word without which no pattern of retirement can match. A large CRD has
// thousands of descriptions, and this test is far cheaper than the patterns.
func mentionsRetirement(text string) bool {
	return mentions(text, "deprecat", "obsolete", "removed", "dropped", "longer", "any more", "anymore",
		"ignored", "unused", "no-op", "noop", "no effect")
}

// mentions reports whether text contains one of the lower-case phrases, whatever its case and line breaks.
func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(oneLine(text))
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// sentences splits a description, and puts each sentence on one line.
func sentences(description string) []string {
	var all []string
	start := 0
	for _, end := range append(sentenceEnd.FindAllStringIndex(description, -1), []int{0, len(description)}) {
		sentence := strings.Trim(oneLine(description[start:end[1]]), " *-")
		if abbreviated := strings.HasSuffix(sentence, "e.g.") || strings.HasSuffix(sentence, "i.e."); !abbreviated {
			all, start = append(all, sentence), end[1]
		}
	}
	return all
}

// description is the text about one field, with the names that the text may refer to.
type description struct {
	name           string
	schema, parent *structural.Structural
	sentences      []string
}

func descriptionOf(name string, schema, parent *structural.Structural) description {
	return description{name: name, schema: schema, parent: parent, sentences: sentences(schema.Description)}
}

// newRetirements returns the notices in after that go further than those in before. A notice that is only reworded is
// not new, but one that goes from deprecated to ignored is.
func newRetirements(before, after description) []Notice {
	known := before.retirements()
	if slices.ContainsFunc(before.sentences, func(s string) bool {
		_, understood := before.retirement(s)
		return !understood && strings.Contains(strings.ToLower(s), "deprecat") && !slices.Contains(after.sentences, s)
	}) {
		known = append(known, Notice{Kind: Deprecated}) // The old notice had a wording that no pattern matches.
	}
	var found []Notice
	for _, n := range after.retirements() {
		covers := func(old Notice) bool {
			unlisted := func(value string) bool { return !slices.Contains(old.values, value) }
			return old.Kind >= n.Kind &&
				(len(old.values) == 0 || len(n.values) > 0 && !slices.ContainsFunc(n.values, unlisted))
		}
		if !slices.ContainsFunc(known, covers) {
			found, known = append(found, n), append(known, n)
		}
	}
	return found
}

// retirements returns the description's notices of retirement, the gravest first.
func (d description) retirements() []Notice {
	var found []Notice
	for i, sentence := range d.sentences {
		if n, ok := d.retirement(sentence); ok {
			if !strings.Contains(sentence, " ") && i+1 < len(d.sentences) { // A bare "Deprecated." gives no advice.
				n.Sentence += " " + d.sentences[i+1]
			}
			found = append(found, n)
		}
	}
	slices.SortStableFunc(found, func(a, b Notice) int { return int(b.Kind - a.Kind) })
	return found
}

// retirement returns the notice that a sentence gives about the field or about some of its values, if any.
func (d description) retirement(sentence string) (Notice, bool) {
	if !mentionsRetirement(sentence) || aboutBehaviour.MatchString(sentence) {
		return Notice{}, false
	}
	conditional := condition.MatchString(noCondition.ReplaceAllString(sentence, ""))
	for _, pattern := range []*regexp.Regexp{unsupported, ineffective, deprecation} {
		at := pattern.FindStringIndex(sentence)
		if at == nil || conditional && pattern != deprecation {
			continue
		}
		n := Notice{Kind: Ignored, Sentence: sentence}
		if pattern == deprecation {
			n.Kind = Deprecated
		}
		subject := auxiliary.ReplaceAllString(sentence[:at[0]], "")
		if d.isSelf(subject) || strings.HasSuffix(sentence[:at[1]], ":") {
			return n, true
		}
		// Many things are ignored that are not the field, such as unknown keys and blank lines.
		if n.values = d.valuesIn(subject); len(n.values) > 0 || pattern != ineffective && !d.namesOtherField(subject) {
			return n, true
		}
	}
	return Notice{}, false
}

func (d description) isSelf(subject string) bool {
	named := slices.ContainsFunc(lastWords(subject, 2), func(w string) bool { return strings.EqualFold(w, d.name) })
	return self.MatchString(subject) || named && len(d.valuesIn(subject)) == 0
}

// valuesIn returns the words of a subject that may be values of the field: those in quotes, and those of its enum.
func (d description) valuesIn(subject string) []string {
	var values []string
	if d.schema.Type != "object" {
		for _, match := range quoted.FindAllStringSubmatch(subject, -1) {
			if name := match[1][strings.LastIndex(match[1], ".")+1:]; !strings.EqualFold(name, d.name) {
				values = append(values, match[1])
			}
		}
	}
	if d.schema.ValueValidation != nil {
		for _, allowed := range d.schema.ValueValidation.Enum {
			if value, _ := allowed.Object.(string); slices.Contains(word.FindAllString(subject, -1), value) {
				values = append(values, value)
			}
		}
	}
	return values
}

// namesOtherField reports whether a subject ends in the name of a field beside or below the described one.
func (d description) namesOtherField(subject string) bool {
	return slices.ContainsFunc(lastWords(subject, 3), func(w string) bool {
		_, below := d.schema.Properties[w]
		if d.parent == nil {
			return below
		}
		_, beside := d.parent.Properties[w]
		return below || beside
	})
}

func lastWords(text string, n int) []string {
	words := word.FindAllString(text, -1)
	return words[max(0, len(words)-n):]
}

var (
	changedDefault = regexp.MustCompile(`(?i)\bdefault (?:\S+ ){0,4}(?:changed|changes|will change) ` +
		`(?:from|to|in|as of|since|with)\b|\bdefault (?:\S+ ){0,3}(?:is now|has changed|has been changed)\b` +
		`|\bnow defaults? to\b|\bchanged the default\b|\bnow \w+ by default\b|\bno longer \w+ by default\b`)
	possibility = regexp.MustCompile(`(?i)\b(?:can|cannot|may|could|must|should) (?:\w+ )?be changed\b`)
	// statedDefault captures a default that is a literal: quoted, a number, or one word that ends its clause.
	statedDefault = regexp.MustCompile(`(?i)\bdefaults?(?: value)?(?: is now| is| to|:) ` +
		"(?:[`\"'](\\w[\\w.-]*)[`\"']|(\\d[\\w.]*\\b(?: (?:milli)?(?:second|minute|hour|day))?|true\\b|false\\b)" +
		`|([\w-]+)(?:[.,;)](?: |$)|$))`)
)

// newDefault returns the sentence of after that gives the field another default than before did, or "". explicit is
// true if the sentence says that the default has changed, and false if it only states a different one.
func newDefault(before, after string) (sentence string, explicit bool) {
	if !mentions(after, "default") {
		return "", false
	}
	announces := func(s string) bool {
		return mentions(s, "default") && changedDefault.MatchString(s) && !possibility.MatchString(s)
	}
	old, next := sentences(before), sentences(after)
	was, _ := defaultIn(old)
	is, stating := defaultIn(next)
	differs := was != "" && is != "" && was != is
	i := slices.IndexFunc(next, func(s string) bool { return announces(s) && !slices.Contains(old, s) })
	switch {
	case i >= 0 && (differs || !slices.ContainsFunc(old, announces) && (is == "" || was != is)):
		return next[i], true
	case differs:
		return stating, false
	}
	return "", false
}

var unitNames = strings.NewReplacer(" millisecond", "ms", " second", "s", " minute", "m", " hour", "h", " day", "d")

// defaultIn returns the default that the sentences state, normalised for comparison, and the sentence that states it.
// It returns nothing if they state several defaults, because the default then depends on circumstances.
func defaultIn(sentences []string) (value, sentence string) {
	for _, s := range sentences {
		if !mentions(s, "default") {
			continue
		}
		for _, match := range statedDefault.FindAllStringSubmatch(s, -1) {
			stated := unitNames.Replace(strings.ToLower(match[1] + match[2] + match[3]))
			if duration, err := time.ParseDuration(stated); err == nil {
				stated = duration.String()
			}
			if value != "" && value != stated {
				return "", ""
			}
			value, sentence = stated, s
		}
	}
	return value, sentence
}
