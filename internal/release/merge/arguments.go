package merge

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// These are the shape names of a container's args and of one element of them. An element is a flag together with its
// value, or a positional argument.
const (
	arguments = "Container.args"
	argument  = arguments + "[]"
)

// keyArguments splits a container's args into elements that are keyed by flag name. If any of the lists being merged
// repeats a flag, that flag holds a set of values, so each value becomes part of its element's key.
func keyArguments(words []any, of forms) []element {
	repeated := map[string]bool{}
	for _, list := range slices.Concat(of.others, of.shipped) {
		seen := map[string]bool{}
		for _, e := range splitArguments(list, of.shipped) {
			repeated[e.key] = repeated[e.key] || seen[e.key]
			seen[e.key] = true
		}
	}
	elements := splitArguments(words, of.shipped)
	for i, e := range elements {
		if value := flagValue(slot{value: e.value}.items()); repeated[e.key] && e.key != "" && value != nil {
			elements[i].key += "=" + value[0]
		}
	}
	return elements
}

// splitArguments groups each flag with its value. In general nobody can know whether the word after a flag without "="
// is that flag's value. It counts as the value unless one of the shipped lists has it as a positional argument.
func splitArguments(words []any, shipped [][]any) []element {
	var positional []any
	for _, list := range shipped {
		for _, e := range splitArguments(list, nil) {
			if e.key == "" {
				positional = append(positional, slot{value: e.value}.items()...)
			}
		}
	}
	var elements []element
	flags := true
	for i := 0; i < len(words); i++ {
		word := fmt.Sprint(words[i])
		e := element{managed: byValue(word), value: []any{words[i]}}
		switch {
		case word == "--" && flags:
			e.key, flags = word, false
		case isFlag(word) && flags:
			name, _, joined := strings.Cut(strings.TrimLeft(word, "-"), "=")
			e.key = "--" + name
			if !joined && i+1 < len(words) && takesValue(word, words[i+1], positional, shipped) {
				e.value = []any{words[i], words[i+1]}
				i++
			}
		}
		elements = append(elements, e)
	}
	return elements
}

// takesValue reports whether the word that follows a flag is the flag's value.
func takesValue(flag string, following any, positional []any, shipped [][]any) bool {
	word, isText := following.(string)
	if !isText || isFlag(word) || word == "--" {
		return false
	}
	known := slices.ContainsFunc(shipped, func(list []any) bool { return slices.Contains(list, any(flag)) })
	return known || !slices.Contains(positional, following)
}

// isFlag reports whether a word is a flag. A lone "-" and a negative number are not flags.
func isFlag(word string) bool {
	name := strings.TrimLeft(word, "-")
	return name != word && name != "" && !unicode.IsDigit(rune(name[0]))
}

// flagValue returns the value of one element of args without the flag's name, so that "--a=b" and "-a b" compare
// equal. It returns nil for a flag that has no value.
func flagValue(words []any) []string {
	if len(words) == 0 {
		return nil
	}
	last := fmt.Sprint(words[len(words)-1])
	if len(words) > 1 || !isFlag(last) {
		return []string{last}
	}
	if _, value, joined := strings.Cut(last, "="); joined {
		return []string{value}
	}
	return nil
}
