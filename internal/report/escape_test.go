package report

import (
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestACommandWithAURLCanBeCopiedFromMarkdown(t *testing.T) {
	expect.Equal(t, escapeWithCommands("*a* `helm template oci://b | c` @d `e"),
		"\\*a\\* `helm template oci://b | c` @&#8203;d \\`e")
}
