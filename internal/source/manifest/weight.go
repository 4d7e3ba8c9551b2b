package manifest

import (
	"bytes"
	"fmt"
	"sync/atomic"
)

// MaxValues is the maximum number of values (scalars, maps and lists) in a source. A small value takes about fifty
// times as much memory parsed as it does as text, so MaxSize alone would still allow gigabytes.
const MaxValues = 4_000_000

var errTooMany = fmt.Errorf("holds more than the limit of %d values; split it", MaxValues)

// checkValues rejects a document with too many values before it is parsed. It estimates their number by counting the
// characters that can start a value.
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

// parsedSize adds up the number of values and the bytes of text in a source's parsed documents, with aliases expanded.
type parsedSize struct{ values, size atomic.Int64 }

func (w *parsedSize) add(value any) error {
	values, size := measureValue(value)
	switch {
	case w.values.Add(values) > MaxValues:
		return errTooMany
	case w.size.Add(size) > MaxSize:
		return fmt.Errorf("with its YAML aliases expanded, the source is %w", TooLargeError{Limit: MaxSize})
	}
	return nil
}

// measureValue returns the number of values in value, and the total length of its strings and keys.
func measureValue(value any) (values, size int64) {
	add := func(child any) {
		v, s := measureValue(child)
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
