package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Printable makes one line of any text, with control and invisible characters spelt out, so that it
// can neither drive a terminal nor pass for another line of output.
func Printable(text string) string {
	return replaceHidden(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func replaceHidden(text string, with func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(with(r))
		}
	}
	return out.String()
}

// escapeInJSON covers the characters that JSON allows raw and a terminal obeys.
func escapeInJSON(text string) string {
	return replaceHidden(text, func(r rune) string {
		if r == '\n' {
			return "\n"
		}
		var escaped strings.Builder
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
		return escaped.String()
	})
}

// Markdown is Text that also makes no link, image, mention, tag or emphasis.
func Markdown(text string) string {
	var out strings.Builder
	for _, r := range Printable(text) {
		switch {
		case strings.ContainsRune("\\`*_[]()#|~!$", r):
			out.WriteString(`\` + string(r))
		case strings.ContainsRune("<>&", r):
			fmt.Fprintf(&out, "&#%d;", r)
		case r == '@':
			out.WriteString("@&#8203;")
		default:
			out.WriteRune(r)
		}
	}
	return strings.NewReplacer("://", ":&#8203;//", "www.", "www&#8203;.").Replace(out.String())
}

// code is a Markdown code span that the text cannot end.
func code(text string) string {
	if text = Printable(text); strings.Contains(text, "`") {
		return fence(text, 1) + " " + text + " " + fence(text, 1)
	}
	return "`" + text + "`"
}

// fence returns a run of backticks that is longer than any in text.
func fence(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// Shell quotes a word, so that a printed command can be pasted whatever the word holds.
func Shell(word string) string {
	special := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=@,+", r)
	}
	switch {
	case word != "" && !strings.ContainsFunc(word, special):
		return word
	case Printable(word) == word:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return "$'" + Printable(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(word)) + "'"
}
