package e2e

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheAuthorsPipelineRunsAsWritten(t *testing.T) {
	t.Parallel()
	s := newShell(newWorld(t))
	script := []string{"rm rules.yaml\n"}
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page(t, "docs/authors.md"), -1) {
		script = append(script, match[1])
	}
	wantText(t, s.bash(strings.Join(script, "")+"cat rules.yaml widgets/all.yaml"), "1 case: 1 passed", "move: spec.colour", "color: red")
}
