package plan

import (
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// deadWebhook is a webhook of the installation that did not answer a dry run. Webhook configurations are normally
// written after the workloads, so such a webhook would refuse the writes that come before its own fix.
type deadWebhook struct {
	configuration kube.ID
	webhook       map[string]any
	// refused are the changes that the webhook prevents, in the order in which they are written.
	refused []*Change
}

// deadWebhooks returns the webhooks that prevent a write which comes before the webhook configurations.
func (d *Draft) deadWebhooks(runs map[kube.ID]DryRun) []deadWebhook {
	var dead []deadWebhook
	dropped := d.deletions(kube.StageWebhooks)
	for _, id := range slices.SortedFunc(maps.Keys(d.in.Live), kube.ID.Compare) {
		if !id.Type().IsWebhooks() || slices.ContainsFunc(dropped, func(c *Change) bool { return c.Object == id }) {
			continue
		}
		for _, webhook := range kube.Maps(d.in.Live[id].Object, "webhooks") {
			refused := d.where(func(c *Change) bool {
				return c.writes() && c.stage < kube.StageWebhooks && runs[c.Object].DeadWebhook == webhook["name"]
			})
			if len(refused) > 0 && failsClosed(webhook) {
				dead = append(dead, deadWebhook{id, webhook, refused})
			}
		}
	}
	return dead
}

// webhookFixes returns the updates of webhook configurations that must be written first. A dry run names only the
// first webhook that fails, so every webhook of the same server counts as dead.
func (d *Draft) webhookFixes(runs map[kube.ID]DryRun) []*Change {
	servers := map[string]bool{}
	for _, dead := range d.deadWebhooks(runs) {
		servers[serverOf(dead.webhook)] = true
	}
	return d.where(func(c *Change) bool {
		return c.Action == Update && c.Object.Type().IsWebhooks() &&
			slices.ContainsFunc(kube.Maps(c.Live.Object, "webhooks"), func(webhook map[string]any) bool {
				return servers[serverOf(webhook)] && failsClosed(webhook) && c.changesWebhook(webhook["name"])
			})
	})
}

// deadWebhookFindings returns a block for each dead webhook that the plan cannot fix, because the apply could only
// time out.
func (d *Draft) deadWebhookFindings(runs map[kube.ID]DryRun) []check.Finding {
	var findings []check.Finding
	for _, dead := range d.deadWebhooks(runs) {
		name := kube.Field[string](dead.webhook, "name")
		if slices.ContainsFunc(d.Changes, func(c *Change) bool { return dead.mayBeFixedBy(c, runs[c.Object]) }) {
			continue
		}
		var objects []kube.ID
		for _, c := range dead.refused {
			objects = append(objects, c.Object)
		}
		findings = append(findings, check.Finding{
			ID:    check.NewID(check.Rejected, dead.configuration.String(), name),
			Check: check.Rejected, Severity: check.Block, Final: true,
			Message: fmt.Sprintf("the installation's own webhook %s does not answer, so the server refuses to write %s, "+
				"and nothing that the plan writes earlier would change that", name, objects[0]),
			Fix: fmt.Sprintf("get the webhook running; or set its failurePolicy to Ignore in %s, upgrade, and set it back",
				dead.configuration),
		}.About(objects...))
	}
	return findings
}

// mayBeFixedBy reports whether c changes the webhook itself, or is written before the first write that the webhook
// refuses. Any such write counts, because the webhook's pod may be failing for want of a role or a setting.
func (w deadWebhook) mayBeFixedBy(c *Change, run DryRun) bool {
	if c.Object == w.configuration {
		return c.Action == Update && c.changesWebhook(w.webhook["name"])
	}
	accepted := run.DeadWebhook == "" && run.Refusal == ""
	return accepted && c.writes() && c.stage <= w.refused[0].stage && (c.Action == Create || len(c.Result.Diffs) > 0)
}

// changesWebhook reports whether the update of a webhook configuration changes or removes the named webhook.
func (c *Change) changesWebhook(name any) bool {
	in := func(configuration *kube.Object) []map[string]any {
		return slices.DeleteFunc(kube.Maps(configuration.Object, "webhooks"), func(webhook map[string]any) bool {
			return webhook["name"] != name
		})
	}
	return !reflect.DeepEqual(in(c.Result.Current), in(c.Result.Merged))
}

// failsClosed reports whether the API server refuses a request when the webhook does not answer.
func failsClosed(webhook map[string]any) bool { return webhook["failurePolicy"] != "Ignore" }

// serverOf returns the Service or the host that a webhook calls.
func serverOf(webhook map[string]any) string {
	config := kube.Map(webhook, "clientConfig")
	if address, err := url.Parse(kube.Field[string](config, "url")); err == nil && address.Host != "" {
		return address.Host
	}
	return kube.CalledService(config).String()
}
