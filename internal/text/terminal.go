package text

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable makes one line of any text, with control and invisible characters spelt out, so that it
// can neither drive a terminal nor pass for another line of output.
func Printable(text string) string {
	return ReplaceHidden(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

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
