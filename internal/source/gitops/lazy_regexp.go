package gitops

import (
	"regexp"
	"sync"
)

// lazyRegexp compiles an expression on first use, so that the commands that expand nothing start no later.
func lazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
