package chart

import (
	"io"
	"regexp"

	"opgrade.dev/opgrade/internal/kube"
)

// quotedValue matches the two warnings in which Helm prints a value that it could not merge.
var quotedValue = regexp.MustCompile(`(?s)(cannot overwrite table with non table for .*?|Ignoring non-table value) \(.*`)

// Log wraps out for use as the standard logger's output, and removes the values from Helm's warnings.
func Log(out io.Writer) io.Writer { return helmLog{out} }

type helmLog struct{ out io.Writer }

func (l helmLog) Write(entry []byte) (int, error) {
	_, err := l.out.Write(quotedValue.ReplaceAll(entry, []byte("$1 "+kube.Hidden+"\n")))
	return len(entry), err
}
