package plan

import (
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/release"
)

// withInjectedBundles gives each webhook that the release adds the caBundle with which the cluster already
// calls the same Service. An operator that injects its own does so when it starts, before the webhook is written.
func (d *Draft) withInjectedBundles(o *release.Object) *release.Object {
	id := release.IDOf(o)
	if !id.Type().IsWebhooks() {
		return o
	}
	o = o.DeepCopy()
	for _, webhook := range release.Maps(o.Object, "webhooks") {
		config, name := release.Map(webhook, "clientConfig"), release.Field[string](webhook, "name")
		if lacksBundle(config) && !hasWebhook(d.in.Live[id], name) && !hasWebhook(d.base[id], name) {
			if bundle := d.injectedBundle(config); bundle != "" {
				config["caBundle"] = bundle
			}
		}
	}
	return o
}

func (d *Draft) injectedBundle(wanted map[string]any) string {
	for _, id := range slices.SortedFunc(maps.Keys(d.in.Live), release.ID.Compare) {
		if !id.Type().IsWebhooks() {
			continue
		}
		for _, config := range release.CABundleHolders(d.in.Live[id]) {
			if release.HasCertificate(config) && release.CalledService(config) == release.CalledService(wanted) {
				return release.Field[string](config, "caBundle")
			}
		}
	}
	return ""
}

func hasWebhook(configuration *release.Object, name string) bool {
	return configuration != nil &&
		slices.ContainsFunc(release.Maps(configuration.Object, "webhooks"), func(webhook map[string]any) bool { return webhook["name"] == name })
}

func lacksBundle(config map[string]any) bool {
	return config["caBundle"] == nil && config["service"] != nil
}

// selfInjected reports whether the change creates a webhook configuration whose caBundle nobody but the operator fills in.
func selfInjected(c *Change) bool {
	injector := func(key string) bool { return strings.Contains(key, "inject-ca") }
	return c.Action == Create && c.Object.Type().IsWebhooks() &&
		slices.ContainsFunc(release.CABundleHolders(c.Shipped()), lacksBundle) &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(c.Result.Merged.GetAnnotations())), injector)
}
