package kube

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

// Hidden is the placeholder that is printed instead of a Secret's value.
const Hidden = "(hidden)"

const (
	// minSecretLength is the length of the shortest value that is hidden. Shorter values occur in ordinary text, where
	// replacing them would reveal what they are.
	minSecretLength = 4
	// minEmbeddedLength is the length from which a value is hidden even inside a longer word.
	minEmbeddedLength = 8
)

// SecretValues removes known Secret values from text that came from a server or a library, such as an error message.
// The zero value hides nothing.
type SecretValues struct {
	// spellings holds every value in each encoding in which it might be printed.
	spellings map[string]bool
}

// SecretValuesOf returns the values of the Secrets among the objects, some of which may be nil. A value that is also
// the name or namespace of an object, or a key of a Secret, is left out: plans print those anyway.
func SecretValuesOf(objects []*Object) SecretValues {
	var s SecretValues
	var public []string
	for _, o := range objects {
		if o == nil {
			continue
		}
		public = append(public, o.GetName(), o.GetNamespace())
		if TypeOf(o) != Secret {
			continue
		}
		for _, field := range []string{"data", "stringData"} {
			for key, value := range Map(o.Object, field) {
				public = append(public, key)
				text, _ := value.(string)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
					text = string(decoded)
				}
				s.Add(text)
			}
		}
	}
	for _, name := range public {
		delete(s.spellings, name)
	}
	return s
}

// Add registers a value to hide. The value and each of its lines are hidden as plain text and in common encodings, such
// as base64, hex and quoted strings.
func (s *SecretValues) Add(value string) {
	s.add(value)
	for line := range strings.Lines(value) {
		s.add(strings.TrimSpace(line))
	}
}

func (s *SecretValues) add(value string) {
	if len(value) < minSecretLength {
		return
	}
	if s.spellings == nil {
		s.spellings = map[string]bool{}
	}
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	raw := []byte(value)
	asJSON, _ := json.Marshal(value) // A string always encodes.
	for _, spelling := range []string{
		value,
		base64.StdEncoding.EncodeToString(raw),
		base64.RawStdEncoding.EncodeToString(raw),
		base64.RawURLEncoding.EncodeToString(raw),
		hex.EncodeToString(raw),
		inner(strconv.Quote(value)),
		inner(string(asJSON)),
		inner(strconv.Quote(inner(string(asJSON)))), // The API server quotes a patch, which is JSON already.
		strings.ReplaceAll(value, "'", "''"),
		url.QueryEscape(value),
	} {
		s.spellings[spelling] = true
	}
}

// Hide returns the text with Hidden in place of each value. Values that overlap are hidden as one.
func (s SecretValues) Hide(text string) string {
	secret := make([]bool, len(text))
	for spelling := range s.spellings {
		for start := 0; ; start++ {
			offset := strings.Index(text[start:], spelling)
			if offset < 0 {
				break
			}
			start += offset
			end := start + len(spelling)
			if len(spelling) >= minEmbeddedLength || !letterAt(text, start-1) && !letterAt(text, end) {
				for i := start; i < end; i++ {
					secret[i] = true
				}
			}
		}
	}
	var shown strings.Builder
	for i := range len(text) {
		switch {
		case !secret[i]:
			shown.WriteByte(text[i])
		case i == 0 || !secret[i-1]:
			shown.WriteString(Hidden)
		}
	}
	return shown.String()
}

// letterAt reports whether text has an ASCII letter at index i. The letter of an escape such as \n does not count.
func letterAt(text string, i int) bool {
	if i < 0 || i >= len(text) || i > 0 && text[i-1] == '\\' {
		return false
	}
	return 'a' <= text[i] && text[i] <= 'z' || 'A' <= text[i] && text[i] <= 'Z'
}

// HideIn returns err with the Secret values in its message hidden. errors.Is and errors.As still match err.
func (s SecretValues) HideIn(err error) error {
	if err == nil {
		return nil
	}
	return Reworded(err, s.Hide(err.Error()))
}

// Reworded returns err with another message. errors.Is and errors.As still find what err wraps.
func Reworded(err error, message string) error {
	if message == err.Error() {
		return err
	}
	return &rewordedError{cause: err, message: message}
}

type rewordedError struct {
	cause   error
	message string
}

func (e *rewordedError) Error() string { return e.message }
func (e *rewordedError) Unwrap() error { return e.cause }
