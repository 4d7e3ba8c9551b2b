package text

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable returns text as one line, with control and invisible characters escaped. The result cannot control a
// terminal or imitate another line of output.
func Printable(text string) string {
	return ReplaceHidden(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// ReplaceHidden replaces each non-printable character in text with the result of calling with on that character.
func ReplaceHidden(text string, with func(rune) string) string {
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

// Shell quotes a word for the shell if necessary, so that a printed command is safe to paste.
func Shell(word string) string {
	special := func(r rune) bool {
		return r > unicode.MaxASCII ||
			!unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=@,+", r)
	}
	switch {
	case word != "" && !strings.ContainsFunc(word, special):
		return word
	case Printable(word) == word:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return "$'" + Printable(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(word)) + "'"
}
