package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// maxLookahead is the most that a splitter peeks at beyond what is buffered.
const maxLookahead = 512

// Documents splits a stream into YAML documents or JSON objects without parsing them. Only one document is in memory at
// a time. Documents that are empty or contain only comments are skipped, and iteration stops after an error.
func Documents(name string, r io.Reader) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		s := splitter{in: bufferedText(r), line: 1}
		for number := 1; s.skipToContent(); number++ {
			document := Document{Name: name, Number: number, Line: s.line}
			if s.atJSON() {
				document.text = s.readJSON()
			} else {
				document.text = s.readYAML()
			}
			if s.failed() {
				break
			}
			if !yield(document, nil) {
				return
			}
		}
		if s.failed() {
			yield(Document{}, fmt.Errorf("%s: %w", name, s.err))
		}
	}
}

// bufferedText buffers r as UTF-8. A short text in memory gets a buffer of its own size, and a decoder only if it may
// start with a byte-order mark, because a repository has thousands of such files.
func bufferedText(r io.Reader) *bufio.Reader {
	const bufferSize = 16 << 10
	if text, inMemory := r.(*bytes.Reader); inMemory && text.Len() < bufferSize {
		if first, err := text.ReadByte(); err == nil && text.UnreadByte() == nil && first < utf8.RuneSelf {
			return bufio.NewReaderSize(r, text.Len()+maxLookahead)
		}
	}
	return bufio.NewReaderSize(asUTF8(r), bufferSize)
}

func asUTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// splitter finds the document boundaries in a stream. After a read error, which it keeps in err, it consumes only the
// bytes that are already buffered.
type splitter struct {
	in   *bufio.Reader
	line int
	err  error
}

func (s *splitter) failed() bool { return s.err != nil && !errors.Is(s.err, io.EOF) }

// peek returns the next n bytes, or fewer at the end.
func (s *splitter) peek(n int) []byte {
	if s.err != nil {
		n = min(n, s.in.Buffered())
	}
	next, err := s.in.Peek(n)
	if err != nil {
		s.err = err
	}
	return next
}

// buffered returns the bytes available in the buffer. The result is empty only at the end of the stream.
func (s *splitter) buffered() []byte { return s.peek(max(1, s.in.Buffered())) }

// take consumes the peeked bytes in next and appends them to text. It returns false if text would exceed MaxSize.
func (s *splitter) take(text *bytes.Buffer, next []byte) bool {
	if text.Len()+len(next) > MaxSize {
		s.err = fmt.Errorf("line %d: a document is %w", s.line, TooLargeError{Limit: MaxSize})
		return false
	}
	text.Write(next)
	s.line += bytes.Count(next, []byte("\n"))
	_, _ = s.in.Discard(len(next)) // Discarding peeked bytes cannot fail.
	return true
}

// takeThrough consumes the input up to and including the first byte that is in ends, and reports whether it found one.
func (s *splitter) takeThrough(text *bytes.Buffer, ends string) bool {
	for next := s.buffered(); len(next) > 0; next = s.buffered() {
		if end := bytes.IndexAny(next, ends); end >= 0 {
			return s.take(text, next[:end+1])
		}
		if !s.take(text, next) {
			break
		}
	}
	return false
}

// marker returns the length of the document marker (--- or ...) that comes next, or 0 if none does. The length includes
// a leading byte-order mark, which appears in mid-stream when files have been concatenated.
func (s *splitter) marker() int {
	next := s.peek(len(byteOrderMark) + 4)
	rest := bytes.TrimPrefix(next, []byte(byteOrderMark))
	if !bytes.HasPrefix(rest, []byte("---")) && !bytes.HasPrefix(rest, []byte("...")) {
		return 0
	}
	if len(rest) > 3 && !bytes.ContainsAny(rest[3:4], " \t\r\n#") {
		return 0
	}
	return len(next) - len(rest) + 3
}

// blankLines returns the blank lines that come next, and the first byte after all white space.
func (s *splitter) blankLines() (blank []byte, first byte) {
	next := s.peek(max(256, s.in.Buffered()))
	rest := bytes.TrimLeft(next, " \t\r\n")
	end := bytes.LastIndexByte(next[:len(next)-len(rest)], '\n') + 1
	switch {
	case len(rest) > 0:
		return next[:end], rest[0]
	case end > 0: // The spaces after them may be a document's indentation.
		return next[:end], ' '
	}
	return next, ' '
}

// skipToContent skips markers, directives, comments and blank lines, and reports whether a document follows.
func (s *splitter) skipToContent() bool {
	var skipped bytes.Buffer // Skipped bytes count against the size limit too.
	for len(s.peek(1)) > 0 && !s.failed() {
		if n := s.marker(); n > 0 {
			s.take(&skipped, s.peek(n))
		} else if next := s.peek(len(byteOrderMark)); string(next) == byteOrderMark {
			s.take(&skipped, next)
		} else if blank, first := s.blankLines(); len(blank) > 0 {
			s.take(&skipped, blank)
		} else if first == '#' || string(s.peek(5)) == "%YAML" {
			// A lone CR also ends a comment. Otherwise a file with CR line endings would be one long comment.
			s.takeThrough(&skipped, "\r\n")
		} else {
			return true
		}
	}
	return false
}

// atJSON reports whether a JSON object comes next. A quoted first key distinguishes it from YAML's flow style.
func (s *splitter) atJSON() bool {
	rest, found := bytes.CutPrefix(bytes.TrimSpace(s.peek(maxLookahead)), []byte("{"))
	return found && bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`))
}

func (s *splitter) readYAML() []byte {
	var text bytes.Buffer
	for s.takeThrough(&text, "\n") {
		if s.marker() > 0 {
			break
		}
	}
	return text.Bytes()
}

func (s *splitter) readJSON() []byte {
	var text bytes.Buffer
	var object jsonObject
	for next := s.buffered(); len(next) > 0; next = s.buffered() {
		n, closed := object.scan(next)
		if !s.take(&text, next[:n]) || closed {
			break
		}
	}
	return text.Bytes()
}

// jsonObject tracks the nesting of a JSON object that is read in chunks, in order to find its closing brace.
type jsonObject struct {
	depth           int
	quoted, escaped bool
}

func (o *jsonObject) scan(piece []byte) (n int, closed bool) {
	for i, c := range piece {
		switch {
		case o.escaped:
			o.escaped = false
		case c == '"':
			o.quoted = !o.quoted
		case o.quoted:
			o.escaped = c == '\\'
		case c == '{':
			o.depth++
		case c == '}':
			if o.depth--; o.depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(piece), false
}
