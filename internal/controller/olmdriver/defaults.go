package olmdriver

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/controller/policy"
)

// Resolve implements driver.Driver. Defaults come from the PackageManifest, else from a Subscription that exists.
func (d *Driver) Resolve(ctx context.Context, p *policy.Policy) error {
	for _, name := range olmDefinitions() {
		d.host.Track(p.Key, kindCRD.topic("", name))
	}
	reader, err := d.caches.reader(ctx)
	if errors.Is(err, installplan.ErrNoOLM) {
		return nil // Observe reports that OLM is missing.
	}
	if err != nil {
		return err
	}
	sub := &p.Spec.Subscription
	sub.Namespace = cmp.Or(sub.Namespace, lastNamespace(p))
	// A mustnothave policy needs only the namespace, not the channel or the catalog.
	if sub.Namespace == "" || !p.Rules.MustNotHave && len(unset(*sub)) > 0 {
		return d.fillDefaults(ctx, reader, p)
	}
	return nil
}

// lastNamespace returns the namespace recorded in the policy's status, so that an operator does not move when its
// package starts to suggest a different namespace.
func lastNamespace(p *policy.Policy) string {
	if !strings.HasPrefix(p.Status.ResolvedSubscriptionLabel+".", p.Package()+".") {
		return ""
	}
	for _, related := range p.Status.RelatedObjects {
		if related.Object.Kind == string(kindSubscription) {
			return related.Object.Metadata.Namespace
		}
	}
	return ""
}

func (d *Driver) fillDefaults(ctx context.Context, reader client.Reader, p *policy.Policy) error {
	sub := &p.Spec.Subscription
	manifest, err := d.packageManifest(ctx, p)
	if err != nil {
		return err
	}
	if manifest != nil {
		if !manifest.from(*sub) {
			return policy.Invalid("spec.subscription.source: the PackageManifest of %s is from CatalogSource/%s/%s; "+
				"for another, set source, sourceNamespace, channel and namespace",
				sub.Name, manifest.CatalogSourceNamespace, manifest.CatalogSource)
		}
		sub.Source, sub.SourceNamespace = manifest.CatalogSource, manifest.CatalogSourceNamespace
		sub.Channel = cmp.Or(sub.Channel, manifest.DefaultChannel)
		sub.Namespace = cmp.Or(sub.Namespace, manifest.channel(sub.Channel).suggestedNamespace())
	}
	if sub.Namespace = cmp.Or(sub.Namespace, d.DefaultNamespace); sub.Namespace == "" {
		return policy.Invalid("spec.subscription.namespace: is required, as no PackageManifest suggests one for %s", sub.Name)
	}
	if manifest != nil || p.Rules.MustNotHave {
		return nil
	}
	namespace, err := readNamespace(ctx, reader, sub.Namespace)
	if err != nil {
		return err
	}
	if live := namespace.Subscription(sub.Name); live != nil {
		sub.Channel = cmp.Or(sub.Channel, live.Spec.Channel)
		sub.Source = cmp.Or(sub.Source, live.Spec.CatalogSource)
		sub.SourceNamespace = cmp.Or(sub.SourceNamespace, live.Spec.CatalogSourceNamespace)
	} else if fields := unset(*sub); len(fields) > 0 {
		return policy.Invalid("%s: must be set, as there is no PackageManifest for %s to take defaults from",
			strings.Join(fields, ", "), sub.Name)
	}
	return nil
}

// unset names the fields, other than the namespace, that need a default.
func unset(sub v1alpha1.Subscription) []string {
	var fields []string
	for _, field := range [][2]string{{"channel", sub.Channel}, {"source", sub.Source}, {"sourceNamespace", sub.SourceNamespace}} {
		if field[1] == "" {
			fields = append(fields, "spec.subscription."+field[0])
		}
	}
	return fields
}
