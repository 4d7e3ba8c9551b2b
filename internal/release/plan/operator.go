package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/rbac"
)

// isOperator reports whether a workload of this type runs for good, as an operator does.
func isOperator(t kube.Type) bool {
	return t == kube.Deployment || t == kube.StatefulSet || t == kube.DaemonSet
}

// Operator returns the live workloads that may write instances of the resource: those whose account the
// installation's own roles allow to, or if there are none, as when the roles come from elsewhere, every Deployment.
func (d *Draft) Operator(resource schema.GroupResource) []kube.ID {
	accounts := d.writers(resource)
	var writers, deployments []kube.ID
	for _, id := range slices.SortedFunc(maps.Keys(d.in.Live), kube.ID.Compare) {
		t := id.Type()
		if !isOperator(t) {
			continue
		}
		if slices.Contains(accounts, kube.AccountOf(d.in.Live[id])) {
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

// writers returns service accounts. A role that is not the installation's may allow anything.
func (d *Draft) writers(resource schema.GroupResource) []kube.ID {
	writes := func(rule map[string]any) bool {
		return covers(rule, resource) && lists(rule, "verbs", "update", "patch")
	}
	var bindings []*kube.Object
	for id, binding := range d.in.Live {
		if id.Type() != kube.RoleBinding && id.Type() != kube.ClusterRoleBinding {
			continue
		}
		if role := d.in.Live[kube.RoleOf(binding)]; role == nil || slices.ContainsFunc(kube.Maps(role.Object, "rules"), writes) {
			bindings = append(bindings, binding)
		}
	}
	return rbac.Accounts(bindings)
}

// BlockingWebhook returns a webhook configuration with which no instance of the resource can be written while the
// operator is down. Others are configurations outside the installation, which count if they call one of its Services.
func (d *Draft) BlockingWebhook(resource schema.GroupResource, others []*kube.Object) (kube.ID, bool) {
	all := kube.Index(others)
	maps.Copy(all, d.in.Live)
	for _, c := range d.deletions(kube.StageWebhooks) {
		delete(all, c.Object)
	}
	for _, id := range slices.SortedFunc(maps.Keys(all), kube.ID.Compare) {
		for _, webhook := range kube.Maps(all[id].Object, "webhooks") {
			called := kube.CalledService(kube.Map(webhook, "clientConfig"))
			own := id.Type().IsWebhooks() && (d.in.Live[id] != nil || d.in.Live[called] != nil)
			if own && webhook["failurePolicy"] != "Ignore" && slices.ContainsFunc(kube.Maps(webhook, "rules"), func(rule map[string]any) bool {
				return covers(rule, resource) && lists(rule, "operations", "UPDATE")
			}) {
				return id, true
			}
		}
	}
	return kube.ID{}, false
}

// Admits reports whether the release has a webhook for writes to the resource.
func (d *Draft) Admits(resource schema.GroupResource) bool {
	return slices.ContainsFunc(d.After, func(o *kube.Object) bool {
		return kube.TypeOf(o).IsWebhooks() && slices.ContainsFunc(kube.Maps(o.Object, "webhooks"), func(webhook map[string]any) bool {
			return slices.ContainsFunc(kube.Maps(webhook, "rules"), func(rule map[string]any) bool { return covers(rule, resource) })
		})
	})
}

// covers reads a rule of a role or of a webhook, which spell this part alike.
func covers(rule map[string]any, resource schema.GroupResource) bool {
	return lists(rule, "apiGroups", resource.Group) && slices.ContainsFunc(kube.Field[[]any](rule, "resources"), func(value any) bool {
		text, _ := value.(string)
		name, _, _ := strings.Cut(text, "/")
		return name == "*" || name == resource.Resource
	})
}

func lists(rule map[string]any, key string, wanted ...string) bool {
	return slices.ContainsFunc(kube.Field[[]any](rule, key), func(value any) bool {
		text, _ := value.(string)
		return text == "*" || slices.Contains(wanted, text)
	})
}
