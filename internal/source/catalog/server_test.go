package catalog

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/testutil/corpus"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

var shared = sandboxtest.Shared{Options: sandbox.Options{NoStandIn: true}}

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

// Read opens any path, so the CRD's validation must stop a policy from naming the controller's own files.
func TestPolicyCannotNameALocalCatalog(t *testing.T) {
	s := shared.Get(t)
	s.Kubectl(t, "create", "-f", "../../controller/manifests/opgrade.dev_operatorpolicies.yaml")
	s.AwaitCRD(t, "crd/operatorpolicies.opgrade.dev")
	create := func(url string) error {
		_, err := s.TryKubectl(t, fmt.Sprintf(`{"apiVersion": "opgrade.dev/v1alpha1", "kind": "OperatorPolicy", "metadata": {"name": "a"}, "spec": {
			"remediationAction": "inform", "complianceType": "musthave", "subscription": {"name": "a", "namespace": "a"}, "catalog": {"url": %q}}}`, url),
			"create", "--dry-run=server", "-f", "-")
		return err
	}
	sandboxtest.Eventually(t, func() error { return create("https://example.com/catalog.json") })
	for _, url := range []string{"file:///catalog.json", "file:/catalog.json", "/catalog.json", "/catalog.json\nhttps://example.com"} {
		expect.Error(t, create(url), "spec.catalog.url")
	}
}

func TestEmbeddedCorpusBundlesAreAccepted(t *testing.T) {
	catalogs := corpus.Path(t, "corpus/catalogs")
	s := shared.Get(t)
	options := bundle.Options{Namespace: s.Namespace(t), Certificates: func(kube.ID) (*kube.Object, error) { return nil, nil }}
	for _, name := range []string{"kube-green", "ecr-secret-operator"} {
		p, err := Reader{}.ReadPackage(t.Context(), catalogs, name)
		expect.NoError(t, err)
		var manifests strings.Builder
		count := 0
		for _, e := range p.Channels[0].Entries {
			b, err := p.Bundle(t.Context(), e.Name)
			expect.NoError(t, err)
			r, err := bundle.Render(b, options)
			expect.NoError(t, err)
			// A dry run does not create the CRD, so the server would reject its instances.
			defined := kube.Definitions(r.Release.Objects)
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
