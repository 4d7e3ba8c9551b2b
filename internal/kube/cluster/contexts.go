package cluster

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/text"
)

// MatchContexts returns the kubeconfig contexts that the patterns select, each once, in the order of the patterns and
// then by name. In a pattern, * stands for any text and ? for one character. Unlike in a path, both match / and :,
// which are part of the names that EKS and OpenShift give their contexts. A pattern that selects nothing is an error,
// so that a misspelt name cannot leave a cluster out.
func MatchContexts(contexts, patterns []string) ([]string, error) {
	if len(contexts) == 0 {
		return nil, errors.New("the kubeconfig has no contexts; pass --kubeconfig or set KUBECONFIG")
	}
	contexts = slices.Sorted(slices.Values(contexts))
	var selected []string
	for _, pattern := range patterns {
		matches := matching(contexts, pattern)
		if len(matches) == 0 {
			const shown = 5
			return nil, fmt.Errorf("no context matches %q; the kubeconfig has %s", pattern, text.First(contexts, shown))
		}
		for _, name := range matches {
			if !slices.Contains(selected, name) {
				selected = append(selected, name)
			}
		}
	}
	return selected, nil
}

// matching returns the names that a pattern selects. A pattern that is itself one of the names selects only that one.
func matching(names []string, pattern string) []string {
	if slices.Contains(names, pattern) {
		return []string{pattern}
	}
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	expression, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
	if err != nil { // The pattern is not valid UTF-8, so it matches no name.
		return nil
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !expression.MatchString(name) })
}
