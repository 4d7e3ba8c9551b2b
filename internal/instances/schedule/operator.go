package schedule

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/rbac"
	"opgrade.dev/opgrade/internal/release/plan"
)

// operatorOf returns the installation's live workloads whose service account may write the resource. If the
// installation's roles show no such workload, as when the roles come from elsewhere, it returns every Deployment.
func operatorOf(d *plan.Draft, resource schema.GroupResource) []kube.ID {
	live := d.Input().Live
	accounts := writerAccounts(live, resource)
	var writers, deployments []kube.ID
	for _, id := range slices.SortedFunc(maps.Keys(live), kube.ID.Compare) {
		t := id.Type()
		if !t.RunsContinuously() {
			continue
		}
		if slices.Contains(accounts, kube.AccountOf(live[id])) {
			writers = append(writers, id)
		} else if t == kube.Deployment {
			deployments = append(deployments, id)
		}
	}
	if writers == nil {
		return deployments
	}
	return writers
}

// writerAccounts returns the service accounts that the live bindings allow to write the resource. A role that is not
// among the live objects is assumed to allow it.
func writerAccounts(live map[kube.ID]*kube.Object, resource schema.GroupResource) []kube.ID {
	writes := func(rule map[string]any) bool {
		return covers(rule, resource) && lists(rule, "verbs", "update", "patch")
	}
	var bindings []*kube.Object
	for id, binding := range live {
		if id.Type() != kube.RoleBinding && id.Type() != kube.ClusterRoleBinding {
			continue
		}
		if role := live[kube.RoleOf(binding)]; role == nil || slices.ContainsFunc(kube.Maps(role.Object, "rules"), writes) {
			bindings = append(bindings, binding)
		}
	}
	return rbac.Accounts(bindings)
}

// blockingWebhook returns a webhook configuration that rejects every update of the resource while the operator is
// down. The configurations in others are outside the installation, and count only if they call one of its Services.
func blockingWebhook(d *plan.Draft, resource schema.GroupResource, others []*kube.Object) (kube.ID, bool) {
	live, all := d.Input().Live, kube.Index(others)
	maps.Copy(all, live)
	for _, id := range d.Deleted() {
		delete(all, id)
	}
	for _, id := range slices.SortedFunc(maps.Keys(all), kube.ID.Compare) {
		for _, webhook := range kube.Maps(all[id].Object, "webhooks") {
			called := kube.CalledService(kube.Map(webhook, "clientConfig"))
			own := id.Type().IsWebhooks() && (live[id] != nil || live[called] != nil)
			checksUpdates := slices.ContainsFunc(kube.Maps(webhook, "rules"), func(rule map[string]any) bool {
				return covers(rule, resource) && lists(rule, "operations", "UPDATE")
			})
			if own && checksUpdates && webhook["failurePolicy"] != "Ignore" {
				return id, true
			}
		}
	}
	return kube.ID{}, false
}

// hasWebhookFor reports whether the objects include an admission webhook for the resource.
func hasWebhookFor(objects []*kube.Object, resource schema.GroupResource) bool {
	return slices.ContainsFunc(objects, func(o *kube.Object) bool {
		return kube.TypeOf(o).IsWebhooks() && slices.ContainsFunc(kube.Maps(o.Object, "webhooks"), func(webhook map[string]any) bool {
			return slices.ContainsFunc(kube.Maps(webhook, "rules"), func(rule map[string]any) bool { return covers(rule, resource) })
		})
	})
}

// covers reports whether a rule of a role or of a webhook applies to the resource. Both name resources in the same
// way.
func covers(rule map[string]any, resource schema.GroupResource) bool {
	return lists(rule, "apiGroups", resource.Group) && slices.ContainsFunc(kube.Field[[]any](rule, "resources"), func(value any) bool {
		text, _ := value.(string)
		name, _, _ := strings.Cut(text, "/")
		return name == "*" || name == resource.Resource
	})
}

// lists reports whether the rule's list under key has a wildcard or one of the wanted values.
func lists(rule map[string]any, key string, wanted ...string) bool {
	return slices.ContainsFunc(kube.Field[[]any](rule, key), func(value any) bool {
		text, _ := value.(string)
		return text == "*" || slices.Contains(wanted, text)
	})
}
