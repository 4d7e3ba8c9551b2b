package catalog

import (
	"encoding/json"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/bundle"
	"opgrade.dev/opgrade/internal/corpus"
	"opgrade.dev/opgrade/internal/expect"
	"opgrade.dev/opgrade/internal/release"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func TestEmbeddedCorpusBundlesAreAccepted(t *testing.T) {
	catalogs := corpus.Path(t, "corpus/catalogs")
	s := sandboxtest.New(t, sandbox.Options{NoStandIn: true})
	options := bundle.Options{Namespace: s.Namespace(t), Certificates: func(release.ID) (*release.Object, error) { return nil, nil }}
	for _, name := range []string{"kube-green", "ecr-secret-operator"} {
		p, err := ReadPackage(t.Context(), catalogs, name)
		expect.NoError(t, err)
		var manifests strings.Builder
		count := 0
		for _, e := range p.Channels[0].Entries {
			b, err := p.Bundle(t.Context(), e.Name)
			expect.NoError(t, err)
			r, err := bundle.Render(b, options)
			expect.NoError(t, err)
			// A dry run knows no instance of a CRD that it did not create.
			defined := release.Definitions(r.Release.Objects)
			for _, o := range r.Release.Objects {
				if defined[o.GroupVersionKind().GroupKind()] == nil {
					expect.NoError(t, json.NewEncoder(&manifests).Encode(o.Object))
					count++
				}
			}
		}
		created := s.KubectlStdin(t, manifests.String(), "apply", "--server-side", "--dry-run=server", "-o", "name", "-f", "-")
		expect.Equal(t, len(strings.Fields(created)), count)
	}
}
