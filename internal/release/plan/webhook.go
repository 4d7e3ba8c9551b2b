package plan

import (
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// withInjectedBundles gives each webhook that the release adds the caBundle that the cluster already uses for the same
// Service. An operator that injects its own caBundle does so at startup, which is before the new webhook is written.
func (d *Draft) withInjectedBundles(o *kube.Object) *kube.Object {
	id := kube.IDOf(o)
	if !id.Type().IsWebhooks() {
		return o
	}
	o = o.DeepCopy()
	for _, webhook := range kube.Maps(o.Object, "webhooks") {
		config, name := kube.Map(webhook, "clientConfig"), kube.Field[string](webhook, "name")
		if lacksBundle(config) && !hasWebhook(d.in.Live[id], name) && !hasWebhook(d.base[id], name) {
			if bundle := d.injectedBundle(config); bundle != "" {
				config["caBundle"] = bundle
			}
		}
	}
	return o
}

// injectedBundle returns the caBundle of a live webhook that calls the same Service as the wanted clientConfig, or "".
func (d *Draft) injectedBundle(wanted map[string]any) string {
	for _, id := range slices.SortedFunc(maps.Keys(d.in.Live), kube.ID.Compare) {
		if !id.Type().IsWebhooks() {
			continue
		}
		for _, config := range kube.CABundleHolders(d.in.Live[id]) {
			if kube.HasCertificate(config) && kube.CalledService(config) == kube.CalledService(wanted) {
				return kube.Field[string](config, "caBundle")
			}
		}
	}
	return ""
}

func hasWebhook(configuration *kube.Object, name string) bool {
	return configuration != nil &&
		slices.ContainsFunc(kube.Maps(configuration.Object, "webhooks"), func(webhook map[string]any) bool {
			return webhook["name"] == name
		})
}

func lacksBundle(config map[string]any) bool {
	return config["caBundle"] == nil && config["service"] != nil
}

// selfInjected reports whether the change creates a webhook configuration whose caBundle the operator itself must fill
// in.
func selfInjected(c *Change) bool {
	injector := func(key string) bool { return strings.Contains(key, "inject-ca") }
	return c.Action == Create && c.Object.Type().IsWebhooks() &&
		slices.ContainsFunc(kube.CABundleHolders(c.Shipped()), lacksBundle) &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(c.Result.Merged.GetAnnotations())), injector)
}
