package olmdriver

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
)

// packageManifest is the status of a PackageManifest, which OLM's package server computes from the catalogs.
type packageManifest struct {
	CatalogSource          string      `json:"catalogSource"`
	CatalogSourceNamespace string      `json:"catalogSourceNamespace"`
	DefaultChannel         string      `json:"defaultChannel"`
	Channels               []channel   `json:"channels"`
	Deprecation            deprecation `json:"deprecation"`
}

type channel struct {
	Name        string `json:"name"`
	Head        string `json:"currentCSV"`
	Description struct {
		Version     string            `json:"version"`
		Annotations map[string]string `json:"annotations"`
	} `json:"currentCSVDesc"`
	Entries []struct {
		Name        string      `json:"name"`
		Version     string      `json:"version"`
		Deprecation deprecation `json:"deprecation"`
	} `json:"entries"`
	Deprecation deprecation `json:"deprecation"`
}

type deprecation struct {
	Message string `json:"message"`
}

// packageManifest returns the package's PackageManifest, or nil. It looks in the default namespace, where global
// catalogs are visible, and then in the operator's namespace, where that namespace's own catalogs are.
func (d *Driver) packageManifest(ctx context.Context, p *policy.Policy) (*packageManifest, error) {
	at := kube.Address{
		ID: kube.ID{
			Group: "packages.operators.coreos.com", Kind: "PackageManifest", Namespace: metav1.NamespaceDefault, Name: p.Package(),
		},
		Version: "v1", Resource: "packagemanifests",
	}
	o, err := d.Cluster.Get(ctx, at)
	if o == nil && err == nil && p.Namespace() != "" {
		at.Namespace = p.Namespace()
		o, err = d.Cluster.Get(ctx, at)
	}
	if err != nil {
		return nil, policy.Invalid("spec.subscription.name: the PackageManifest of %s cannot be read: %w", p.Package(), err)
	}
	if o == nil {
		return nil, nil
	}
	manifest, err := kube.As[struct {
		Status packageManifest `json:"status"`
	}](o)
	if err != nil {
		return nil, err
	}
	return &manifest.Status, nil
}

// from reports whether the manifest comes from the catalog that sub names. Fields that sub leaves empty match
// anything.
func (m *packageManifest) from(sub v1alpha1.Subscription) bool {
	return cmp.Or(sub.Source, m.CatalogSource) == m.CatalogSource &&
		cmp.Or(sub.SourceNamespace, m.CatalogSourceNamespace) == m.CatalogSourceNamespace
}

// channel returns the named or default channel. It returns an empty channel if there is none, or if m is nil.
func (m *packageManifest) channel(name string) channel {
	if m != nil {
		for _, c := range m.Channels {
			if c.Name == cmp.Or(name, m.DefaultChannel) {
				return c
			}
		}
	}
	return channel{}
}

func (c channel) suggestedNamespace() string {
	return c.Description.Annotations["operatorframework.io/suggested-namespace"]
}

// newer names the CSVs of the policy's channel that are newer than the running one. The package server lists a
// channel's entries newest first, and its older releases list only the head.
func (s *state) newer() (names []string) {
	followed := s.manifest.channel(s.policy.Spec.Subscription.Channel)
	running := installplan.VersionOf(s.CSV(s.running()))
	if kube.Lower(running, followed.Description.Version) {
		names = append(names, followed.Head)
	}
	for _, entry := range followed.Entries {
		if entry.Name != followed.Head && kube.Lower(running, entry.Version) {
			names = append(names, entry.Name)
		}
	}
	return names
}

func (s *state) deprecations() (d driver.Deprecations) {
	if s.manifest == nil {
		return d
	}
	followed, csv := s.manifest.channel(s.policy.Spec.Subscription.Channel), s.csv()
	d.Package = driver.Deprecation{Name: s.policy.Package(), Message: s.manifest.Deprecation.Message}
	d.Channel = driver.Deprecation{Name: followed.Name, Message: followed.Deprecation.Message}
	for _, entry := range followed.Entries {
		if csv != nil && entry.Name == csv.Name {
			d.Bundle = driver.Deprecation{Name: entry.Name, Message: entry.Deprecation.Message}
		}
	}
	return d
}
