package merge

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// The shapes of a container's args, and of one element of them: a flag with its value, or a positional word.
const (
	arguments = "Container.args"
	argument  = arguments + "[]"
)

// keyArguments splits one form of a list. A flag that is repeated in any form is a set of values, so its
// value is part of its key.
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

// splitArguments groups words by flag. Whether the word after a bare flag is its value cannot be known
// in general. It counts as one, unless a release has it standing on its own.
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

func takesValue(flag string, following any, positional []any, shipped [][]any) bool {
	word, isText := following.(string)
	if !isText || isFlag(word) || word == "--" {
		return false
	}
	known := slices.ContainsFunc(shipped, func(list []any) bool { return slices.Contains(list, any(flag)) })
	return known || !slices.Contains(positional, following)
}

// isFlag is false for "-" and for negative numbers.
func isFlag(word string) bool {
	name := strings.TrimLeft(word, "-")
	return name != word && name != "" && !unicode.IsDigit(rune(name[0]))
}

// flagValue returns what an element of args says besides its flag's name, so that --a=b equals -a b.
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
