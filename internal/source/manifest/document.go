package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Document is one YAML document or JSON object of a stream, not yet parsed.
type Document struct {
	// Name is the name of the file or stream that the document is in.
	Name string
	// Number is the document's position in the stream, starting at 1. Empty documents are not counted.
	Number int
	// Line is the line of the stream on which the document's content starts.
	Line int
	text []byte
}

// String returns the document's location, for error messages.
func (d Document) String() string {
	return fmt.Sprintf("%s: document %d (line %d)", d.Name, d.Number, d.Line)
}

// Value parses the document into the types that unstructured objects use: maps with string keys, slices, string, int64,
// float64, bool and nil.
func (d Document) Value() (any, error) {
	value, err := d.parse()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d, err)
	}
	return value, nil
}

// Into parses the document into target, using target's JSON field tags.
func (d Document) Into(target any) error {
	if err := checkValues(d.text); err != nil {
		return fmt.Errorf("%s: %w", d, err)
	}
	err := json.Unmarshal(d.text, target)
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
		var value any
		if value, err = d.Value(); err != nil {
			return err
		}
		text, _ := json.Marshal(value) // Value returns only what JSON can hold.
		err = json.Unmarshal(text, target)
	}
	switch mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); {
	case ok && mismatch.Field == "":
		return fmt.Errorf("%s: unexpected %s; each document must be one map, and several follow one another",
			d, mismatch.Value)
	case ok:
		return fmt.Errorf("%s: unexpected %s at .%s; correct it, or quote it if it is text",
			d, mismatch.Value, mismatch.Field)
	case err != nil:
		return fmt.Errorf("%s: %w", d, err)
	}
	return nil
}

func (d Document) parse() (any, error) {
	if err := checkValues(d.text); err != nil {
		return nil, err
	}
	start := bytes.TrimSpace(d.text)
	switch {
	case bytes.HasPrefix(start, []byte("<")) && !bytes.HasPrefix(start, []byte("<<")):
		return nil, errors.New("this is an HTML or XML page, not YAML or JSON; " +
			"use the address of the raw file, and check that it needs no login")
	case !utf8.Valid(d.text) || bytes.IndexByte(d.text, 0) >= 0:
		return nil, errors.New("not UTF-8 text; unpack it if it is an archive, or else save it as UTF-8")
	case bytes.HasPrefix(start, []byte("{")):
		var value any
		if utiljson.Unmarshal(d.text, &value) == nil {
			return toJSONValue(value, 0)
		}
	}
	value, err := parseYAML(d.text, d.Line)
	if errors.Is(err, errSyntax) {
		return nil, fmt.Errorf("%w%s", err, likelyCause(d.text))
	}
	return value, err
}

// likelyCause returns a hint for a syntax error that is probably caused by something an editor or chat program
// inserted, such as a tab or a no-break space. The parser's own messages do not help in these cases.
func likelyCause(text []byte) string {
	text = append([]byte("\n"), bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))...)
	for _, suspect := range []struct{ mark, cause string }{
		{"\n```", "a Markdown fence; remove it"},
		{"\n\t", "a tab as indentation; use spaces"},
		{"\u00a0", "a no-break space; use a plain one"},
		{"\r", "lines that end in CR alone; use LF or CRLF"},
		{"\n//", "a // comment; use #"},
	} {
		if bytes.Contains(text, []byte(suspect.mark)) {
			return " (it has " + suspect.cause + ")"
		}
	}
	return ""
}
