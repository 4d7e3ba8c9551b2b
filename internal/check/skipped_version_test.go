package check_test

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/source"
)

func TestTheVersionPath(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		from, to  string
		edges     source.Edges
		operation check.Operation
		// want is the check and the end of its message, or empty if there must be no finding.
		want check.Name
		ends string
	}{
		{from: "1.4.0", to: "1.5.9"},
		{from: "1.4.0", to: "1.6.0", want: check.SkippedVersion, ends: "skips 1.5"},
		{from: "v0.44.1", to: "v0.48.0-rc.1", want: check.SkippedVersion, ends: "skips 0.45 to 0.47"},
		{from: "0.0.1", to: "0.0.9"},
		{from: "0.51.0", to: "1.0.2"},
		{from: "1.9.0", to: "2.1.0", want: check.SkippedVersion, ends: "skips 2.0"},
		{from: "1.9.0", to: "3.0.0", want: check.SkippedVersion, ends: "skips 2.x"},
		{from: "2024.1.0", to: "2025.6.0"},
		{from: "0.20250131.0", to: "0.20250209.0"},
		{from: "24.09.0", to: "25.3.0"},
		{from: "26.0.1", to: "26.2.0", want: check.SkippedVersion, ends: "skips 26.1"},
		{from: "v24.10.0", to: "v25.03.0"},
		{from: "26.1.0", to: "26.3.0", want: check.SkippedVersion, ends: "skips 26.2"},
		{from: "1.11.0", to: "22.9.0"},
		{from: "latest", to: "1.6.0"},
		{from: "", to: "1.6.0"},
		{from: "1.4.0", to: "1.6.0", edges: source.Edges{CSVs: []string{"k8s-op.v1.5.0", "k8s-op.v1.4.0"}}},
		{from: "1.4.0", to: "1.6.0", edges: source.Edges{SkipRange: ">=1.0.0 <1.6.0"}},
		{from: "1.4.0", to: "1.6.0", edges: source.Edges{FromCatalog: true}},
		{
			from: "1.4.0", to: "1.6.0", edges: source.Edges{CSVs: []string{"op.v1.5.0"}, SkipRange: ">=1.5.0 <1.6.0"},
			want: check.SkippedVersion,
		},
		{from: "1.4.0", to: "1.6.0", operation: check.Rollback},
		{from: "1.6.0", to: "1.4.0", operation: check.Rollback},
		{from: "1.6.0", to: "1.4.0", edges: source.Edges{FromCatalog: true}, want: check.Downgrade},
		{from: "1.6.0", to: "1.6.0-rc.1", want: check.Downgrade},
		{from: "1.6.0", to: "1.6.0-1", edges: source.Edges{CSVs: []string{"op.v1.6.0"}}},
	} {
		in := check.Input{From: test.from, To: test.to, Edges: test.edges, Operation: test.operation, Offline: true}
		result, err := check.Run(t.Context(), in, check.NewFiles(nil))
		if err != nil {
			t.Fatal(err)
		}
		var got check.Finding
		if len(result.Findings) > 0 {
			got = result.Findings[0]
		}
		if len(result.Findings) > 1 || got.Check != test.want || !strings.HasSuffix(got.Message, test.ends) {
			t.Errorf("%+v: got %+v", test, result.Findings)
		}
	}
}
