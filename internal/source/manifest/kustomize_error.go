package manifest

import (
	"encoding/base64"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// Kustomize's errors quote patches, generators and whole objects, any of which may contain a Secret's values.
// This file removes such values in two ways. It cuts the passages in which kustomize is known to quote its input,
// and it hides the Secret values found in the input files wherever else they appear.

// quotations lists the known passages and their replacements, which are applied in order. Most patterns extend to
// the end of the message, because the quoted text can contain any delimiter.
var quotations = []struct {
	pattern *regexp.Regexp
	instead string
}{
	{regexp.MustCompile(`(?s)line \S.* has invalid utf8 bytes.*`), "a line is not UTF-8; save the file as UTF-8"},
	{regexp.MustCompile(`(?s)literal sources .*`), "a literal is not KEY=VALUE"},
	{regexp.MustCompile(`(?s)\[patch: .*`), "(an inline patch)"},
	{regexp.MustCompile(`(?s)evalsymlink failure on '[^']*(: |\n).*`), "an inline patch is not a whole object"},
	{regexp.MustCompile(`(?s)(unknown field "[^"=]*=).*`), "$1" + kube.Hidden + `"`},
	{regexp.MustCompile(`(?s)unknown anchor .*`), "an alias has no anchor; quote a value that starts with *"},
	{regexp.MustCompile("(?s)(cannot (?:decode|unmarshal) !!\\w+) `.*"), "$1 " + kube.Hidden},
	{
		regexp.MustCompile(`(?s)(out of bounds for value| in object|invalid map key:|unsupported map key|: decoding|` +
			`must specify a target for patch|JsonOp|, Patch|repeats the key| val)[ =].*`),
		"$1 " + kube.Hidden,
	},
	{regexp.MustCompile("(?s) with config: `.*`: "), ": "},
	{regexp.MustCompile(`(unmarshal errors:|kustomization file under .*:)\n\s*`), "$1 "},
	{regexp.MustCompile(`(?s)(:? *node contents:)?\n.*`), ""}, // Objects are dumped from the second line on.
}

func withoutQuotations(message string) string {
	for _, q := range quotations {
		message = q.pattern.ReplaceAllString(message, q.instead)
	}
	return message
}

// KustomizeLog wraps out for use as the standard logger's output. Kustomize quotes its input in log messages as it does
// in errors, and the wrapper removes those quotations.
func KustomizeLog(out io.Writer) io.Writer { return kustomizeLog{out} }

type kustomizeLog struct{ out io.Writer }

func (l kustomizeLog) Write(entry []byte) (int, error) {
	_, err := fmt.Fprintln(l.out, withoutQuotations(string(entry)))
	return len(entry), err
}

// kustomizeSecrets collects the values that may end up in a Secret during a kustomize build.
type kustomizeSecrets struct {
	kube.SecretValues
	// files are the paths that Secret generators name.
	files []string
}

// noteFile records a file's whole content as secret if a Secret generator refers to the file.
func (s *kustomizeSecrets) noteFile(path string, data []byte) {
	if slices.Contains(s.files, path) {
		s.noteAll(string(data))
	}
}

// noteDocument records the possible Secret values in a document from a file in dir. A patch's target is not known here,
// so every value that any patch sets is treated as secret.
func (s *kustomizeSecrets) noteDocument(dir string, value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			s.noteDocument(dir, item)
		}
	case map[string]any:
		if v["kind"] != "ConfigMap" {
			s.noteAll([]any{v["data"], v["stringData"], v["sourceValue"]})
		}
		if v["op"] != nil {
			s.noteAll(v["value"])
		}
		generators := kube.Maps(v, "secretGenerator")
		if v["kind"] == "SecretGenerator" {
			generators = append(generators, v)
		}
		for _, generator := range generators {
			s.noteGenerator(dir, generator)
		}
		s.noteDocument(dir, []any{v["items"], v["replacements"]})
	}
}

func (s *kustomizeSecrets) noteGenerator(dir string, generator map[string]any) {
	s.noteAll(generator["literals"])
	list := func(field string) []any { return kube.Field[[]any](generator, field) }
	for _, entry := range slices.Concat(list("files"), list("envs"), []any{generator["env"]}) {
		if path, ok := entry.(string); ok {
			s.files = append(s.files, filepath.Join(dir, path[strings.Index(path, "=")+1:]))
		}
	}
}

// noteAll records every scalar in value as secret. It also records each scalar's base64 decoding, and the values of any
// KEY=VALUE lines in it.
func (s *kustomizeSecrets) noteAll(value any) {
	switch v := value.(type) {
	case nil:
	case []any:
		for _, item := range v {
			s.noteAll(item)
		}
	case map[string]any:
		for _, item := range v {
			s.noteAll(item)
		}
	default:
		text := fmt.Sprint(v)
		s.Add(text)
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			s.Add(string(decoded))
		}
		for line := range strings.Lines(text) {
			_, assigned, _ := strings.Cut(strings.TrimSpace(line), "=")
			s.Add(assigned)
			s.Add(strings.Trim(assigned, `"'`))
		}
	}
}
