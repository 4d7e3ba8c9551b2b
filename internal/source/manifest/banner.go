package manifest

import (
	"bytes"
	"regexp"
)

// helmBanner matches what Helm 4.2.1 to 4.2.4 print on standard output before a chart from an OCI registry:
// https://github.com/helm/helm/issues/32215. The longer form is for a reference with an underscore.
var helmBanner = regexp.MustCompile(`(?m)^Pulled: \S+\r?\nDigest: sha256:[0-9a-f]{64}\r?$` +
	`(\n\S+ contains an underscore\.\r?\n\s*OCI artifact references (?s:.*?)pulling from a registry\.)?`)

// withoutHelmBanner replaces Helm's banner with empty lines, so that line numbers stay right. The banner need not be a
// document of its own: it follows an object when the output of two commands is joined.
func withoutHelmBanner(text []byte) []byte {
	if !bytes.Contains(text, []byte("\nDigest: sha256:")) {
		return text
	}
	return helmBanner.ReplaceAllFunc(text, func(banner []byte) []byte {
		return bytes.Repeat([]byte("\n"), bytes.Count(banner, []byte("\n")))
	})
}
