package report

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"opgrade.dev/opgrade/internal/text"
)

// escapeInJSON escapes the characters that JSON allows unescaped but that a terminal would interpret or hide.
func escapeInJSON(s string) string {
	return text.ReplaceHidden(s, func(r rune) string {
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

// escapeMarkdown makes s printable, and keeps it from forming a link, image, mention, HTML tag or emphasis.
func escapeMarkdown(s string) string {
	var out strings.Builder
	for _, r := range text.Printable(s) {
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

// escapeWithCommands is escapeMarkdown for a text with commands in backticks. A command that escaping would give
// invisible characters becomes a code span, so that a copy of it still runs.
func escapeWithCommands(s string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(s, "`")
		command, after, found := strings.Cut(rest, "`")
		if !found {
			return out.String() + escapeMarkdown(s)
		}
		shown := escapeMarkdown("`" + command + "`")
		if strings.Contains(shown, "&#8203;") {
			shown = codeSpan(command)
		}
		out.WriteString(escapeMarkdown(before) + shown)
		s = after
	}
}

// codeSpan returns s as a Markdown code span that no backtick in s can close.
func codeSpan(s string) string {
	if s = text.Printable(s); strings.Contains(s, "`") {
		return fence(s, 1) + " " + s + " " + fence(s, 1)
	}
	return "`" + s + "`"
}

// fence returns a run of backticks that is longer than any run in text, and no shorter than least.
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
