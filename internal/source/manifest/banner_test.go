package manifest

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestHelmsRegistryBannerIsSkipped(t *testing.T) {
	banner := "Pulled: example.com/charts/op:1.1.0\nDigest: sha256:" + strings.Repeat("0a", 32) + "\n"
	underscore := banner + "example.com/charts/op:1.1.0_1 contains an underscore.\n\n" +
		"OCI artifact references (e.g. tags) do not support the plus sign (+). To support\n" +
		"storing semantic versions, Helm adopts the convention of changing plus (+) to\n" +
		"an underscore (_) in chart version tags when pushing to a registry and back to\n" +
		"a plus (+) when pulling from a registry.\n"
	// The ConfigMap's own text looks like a banner, and must stay.
	object := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  log: |\n    " +
		strings.Replace(banner, "\n", "\n    ", 1)
	want := map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{"name": "a"}, "data": map[string]any{"log": banner},
	}
	for name, stream := range map[string]string{
		"helm template":  banner + "---\n# Source: op/templates/a.yaml\n" + object,
		"helm show crds": banner + object,
		"two commands":   banner + "---\n" + object + banner + "---\n",
		"CRLF":           strings.ReplaceAll(banner+"---\n"+object, "\n", "\r\n"),
		"underscore":     underscore + "---\n" + object,
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := Decode("input", strings.NewReader(stream))
			expect.NoError(t, err)
			expect.Equal(t, len(objects), 1)
			expect.Equal(t, objects[0].Object, want)
		})
	}
	_, err := Reader{Stdin: strings.NewReader(banner)}.Release(t.Context(), "-")
	expect.Error(t, err, "the source is empty")
}
