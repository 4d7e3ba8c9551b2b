package manifest

import (
	"bytes"
	"fmt"
	"sync/atomic"
)

// MaxValues is how many values a source may hold. A tiny one takes fifty times its text in memory,
// so the limit on size alone would allow gigabytes.
const MaxValues = 4_000_000

var errTooMany = fmt.Errorf("holds more than the limit of %d values; split it", MaxValues)

// checkValues refuses a document before it is parsed, by counting what can start a value.
func checkValues(text []byte) error {
	marks := 0
	for _, mark := range []string{",", "\n", "\r", "{", "[", "- "} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks-bytes.Count(text, []byte("\r\n")) > MaxValues {
		return errTooMany
	}
	return nil
}

// weight is what a source's documents come to once parsed, with their aliases expanded.
type weight struct{ values, size atomic.Int64 }

func (w *weight) add(value any) error {
	values, size := weigh(value)
	switch {
	case w.values.Add(values) > MaxValues:
		return errTooMany
	case w.size.Add(size) > MaxSize:
		return fmt.Errorf("with its YAML aliases expanded, the source is %w", TooLargeError{Limit: MaxSize})
	}
	return nil
}

func weigh(value any) (values, size int64) {
	add := func(child any) {
		v, s := weigh(child)
		values, size = values+v, size+s
	}
	switch v := value.(type) {
	case string:
		size = int64(len(v))
	case []any:
		for _, child := range v {
			add(child)
		}
	case map[string]any:
		for key, child := range v {
			size += int64(len(key))
			add(child)
		}
	}
	return values + 1, size
}
