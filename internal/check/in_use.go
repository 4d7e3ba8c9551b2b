package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/text"
)

// InUse is the check for objects, addresses and Secret values that the upgrade removes or replaces while something
// may depend on them.
const InUse Name = "in-use"

func checkInUse(ctx context.Context, in Input, reader Reader) (Result, error) {
	if !in.changesInstallation() {
		return Result{}, nil
	}
	removed, removedErr := removals(ctx, in, reader)
	findings, usersErr := removedWhileUsed(ctx, in, reader, removed)
	for _, o := range removed {
		findings = append(findings, lostAddress(in, o, nil)...)
	}
	shipped := kube.Index(in.After)
	ids := slices.DeleteFunc(
		in.idsWhere(func(t kube.Type) bool { return t == kube.Service || t == kube.Secret }),
		func(id kube.ID) bool { return id.Namespace == "" || isReplaceable(shipped[id], in.After) })
	existing, errs := getAll(ctx, reader, ids)
	for _, live := range existing {
		next := shipped[kube.IDOf(live)]
		findings = slices.Concat(findings, lostAddress(in, live, next), overwrittenSecret(in, live, next))
	}
	return resultDespite(cmp.Or(removedErr, usersErr, cmp.Or(errs...)), InUse, findings), nil
}

// removedWhileUsed returns a finding for each removed object that an object which stays refers to.
func removedWhileUsed(ctx context.Context, in Input, reader Reader, removed []*kube.Object) ([]Finding, error) {
	shipped, gone := kube.Index(in.After), kube.Index(removed)
	var findings []Finding
	var firstErr error
	for _, id := range slices.SortedFunc(maps.Keys(gone), kube.ID.Compare) {
		kinds := userKinds(id)
		if len(kinds) == 0 {
			continue
		}
		namespace := id.Namespace
		if id.Type() == kube.Service { // The objects that call a Service are cluster-scoped.
			namespace = ""
		}
		candidates, err := listEach(ctx, reader, kinds, []string{namespace})
		firstErr = cmp.Or(firstErr, err)
		var users []kube.ID
		for _, o := range candidates {
			user := kube.IDOf(o)
			if shipped[user] == nil && gone[user] == nil && isActive(o) && uses(o, id) && !in.deletesToo(o, gone[id]) {
				users = append(users, user)
			}
		}
		// The missing-reference check reports the service accounts and Services that the release itself needs.
		for _, o := range in.After {
			needs := func(r kube.Reference) bool { return r.To == id && !r.Optional }
			if id.Type() != kube.ServiceAccount && id.Type() != kube.Service && slices.ContainsFunc(kube.References(o), needs) {
				users = append(users, kube.IDOf(o))
			}
		}
		if len(users) > 0 {
			findings = append(findings, Finding{
				ID: NewID(InUse, id.String()), Check: InUse, Severity: Warn,
				Message: fmt.Sprintf("%s is deleted, and is still used by %s", id, text.Count(len(users), "object")),
				Fix:     "move them off it first, unless the new operator does so; or keep it by " + in.howToKeep(),
			}.About(sortedIDs(users)...))
		}
	}
	return findings, firstErr
}

// deletesToo reports whether an object that the release lacks is deleted together with a removed one. OLM and Helm
// delete the workloads that a release drops, and removals does not list those.
func (in Input) deletesToo(o, removed *kube.Object) bool {
	switch in.Applier {
	case ByOLM:
		return slices.ContainsFunc(in.Before, func(old *kube.Object) bool { return kube.IDOf(old) == kube.IDOf(o) })
	case ByOtherTool:
		return prunedWith(owner.HelmRelease(removed), o)
	default:
		return false
	}
}

// howToKeep says what stops the applier from pruning an object.
func (in Input) howToKeep() string {
	switch in.Applier {
	case ByOtherTool:
		return "annotating it with " + cmp.Or(in.Pruner.KeepAnnotation, "helm.sh/resource-policy=keep")
	case ByOLM:
		return "removing its owner reference to the CSV"
	default:
		return "annotating it with " + kube.KeepAnnotation + "=true"
	}
}

// userKinds returns the kinds of object that may depend on an object.
func userKinds(id kube.ID) []schema.GroupKind {
	switch id.Type() {
	case kube.ServiceAccount, kube.Secret, kube.ConfigMap, "PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io":
		kinds := []schema.GroupKind{
			{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"},
			{Group: "batch", Kind: "CronJob"}, {Group: "batch", Kind: "Job"},
		}
		if id.Namespace != "" { // Listing the pods of a whole cluster would take too long.
			kinds = append(kinds, schema.GroupKind{Kind: "Pod"})
		}
		return kinds
	case kube.Service:
		return []schema.GroupKind{
			schema.ParseGroupKind(string(kube.MutatingWebhooks)), schema.ParseGroupKind(string(kube.ValidatingWebhooks)),
			schema.ParseGroupKind(string(kube.APIService)),
		}
	case "IngressClass.networking.k8s.io":
		return []schema.GroupKind{{Group: "networking.k8s.io", Kind: "Ingress"}}
	case "StorageClass.storage.k8s.io":
		return []schema.GroupKind{{Kind: "PersistentVolumeClaim"}}
	default:
		return nil
	}
}

func uses(o *kube.Object, id kube.ID) bool {
	switch kube.TypeOf(o) {
	case "Ingress.networking.k8s.io":
		return kube.Field[string](o.Object, "spec", "ingressClassName") == id.Name
	case kube.PersistentVolumeClaim:
		return kube.Field[string](o.Object, "spec", "storageClassName") == id.Name
	default:
		return slices.ContainsFunc(kube.References(o), func(r kube.Reference) bool { return r.To == id })
	}
}

// isActive is false for a Job or pod that has finished. It is also false for an object that a workload controls, such
// as a Deployment's pod, because that workload is checked instead.
func isActive(o *kube.Object) bool {
	if controller := metav1.GetControllerOfNoCopy(o); controller != nil {
		kind := schema.FromAPIVersionAndKind(controller.APIVersion, controller.Kind).GroupKind()
		if kube.Type(kind.String()).IsWorkload() {
			return false
		}
	}
	finished := slices.ContainsFunc(kube.Maps(o.Object, "status", "conditions"), func(c map[string]any) bool {
		return (c["type"] == "Complete" || c["type"] == "Failed") && c["status"] == "True"
	})
	phase := kube.Field[string](o.Object, "status", "phase")
	return !finished && phase != "Succeeded" && phase != "Failed"
}

// lostAddress warns if a Service gives up its load balancer. next is nil if the Service is deleted.
func lostAddress(in Input, live, next *kube.Object) []Finding {
	id := kube.IDOf(live)
	if id.Type() != kube.Service || !kube.IsLoadBalancer(live) {
		return nil
	}
	var addresses []string
	for _, ingress := range kube.Maps(live.Object, "status", "loadBalancer", "ingress") {
		addresses = append(addresses, cmp.Or(kube.Field[string](ingress, "ip"), kube.Field[string](ingress, "hostname")))
	}
	how := addressChange(in, live, next)
	if how == "" || len(addresses) == 0 && !in.Offline {
		return nil
	}
	message := fmt.Sprintf("%s %s, and gives up its load balancer address %s", id, how, firstFew(addresses))
	f := Finding{
		ID: NewID(InUse, id.String(), "address"), Check: InUse, Severity: Warn,
		Message: strings.TrimSpace(message),
		Fix:     "reserve the address with your provider, or plan to move DNS records and clients to the new one",
	}
	if next == nil {
		f.Fix += "; or keep the Service by " + in.howToKeep()
	}
	return []Finding{f.About(id)}
}

// addressChange says what the upgrade does to a Service that costs it its load balancer, or returns "".
func addressChange(in Input, live, next *kube.Object) string {
	if next == nil {
		return "is deleted"
	}
	if slices.Contains(in.Recreated, kube.IDOf(live)) {
		return "is recreated"
	}
	was, will := kube.Map(live.Object, "spec"), kube.Map(next.Object, "spec")
	// Another tool leaves a type in place that the manifests omit, unless it set that type itself.
	setByTool := slices.ContainsFunc(newInstance(live).managers, func(m manager) bool {
		return m.deploys() && m.owns(crd.Path{{Key: "spec"}, {Key: "type"}}, live.Object) == ownsValue
	})
	if !kube.IsLoadBalancer(next) && (will["type"] != nil || in.Applier == ByOpgrade || setByTool) {
		return "changes to the type " + cmp.Or(kube.Field[string](will, "type"), "ClusterIP")
	}
	for _, field := range []string{"loadBalancerIP", "loadBalancerClass"} {
		from, to := kube.Field[string](was, field), kube.Field[string](will, field)
		if from != "" && to != "" && from != to {
			return "gets another " + field
		}
	}
	return ""
}

// isReplaceable reports whether o is a Secret with a webhook's certificate that is replaced together with the caBundle
// that trusts it.
func isReplaceable(o *kube.Object, release []*kube.Object) bool {
	data := kube.Map(o.Object, "data")
	trusts := func(holder map[string]any) bool {
		bundle := kube.Field[string](holder, "caBundle")
		return bundle != "" && (bundle == data["ca.crt"] || bundle == data["tls.crt"])
	}
	return kube.IsSigned(o) || data["tls.crt"] != nil && slices.ContainsFunc(release, func(other *kube.Object) bool {
		return slices.ContainsFunc(kube.CABundleHolders(other), trusts)
	})
}

// overwrittenSecret warns of the keys of a Secret whose values are lost. It names the keys, and never a value.
func overwrittenSecret(in Input, live, next *kube.Object) []Finding {
	id := kube.IDOf(live)
	if id.Type() != kube.Secret {
		return nil
	}
	was, will := kube.Map(live.Object, "data"), kube.Map(next.Object, "data")
	value := func(data map[string]any, key string) string { // Base64 may be broken into lines.
		return strings.Join(strings.Fields(kube.Field[string](data, key)), "")
	}
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(was)) {
		// Only opgrade's own merge shows whether a key that the release lacks is removed or left in place.
		_, written := will[key]
		if (written || in.Applier == ByOpgrade) && value(was, key) != "" && value(was, key) != value(will, key) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return []Finding{Finding{
		ID: NewID(InUse, id.String()), Check: InUse, Severity: Warn,
		Message: fmt.Sprintf("%s loses the current value of %s: %s", id, text.Count(len(keys), "key"), firstFew(keys)),
		Fix: "save the Secret first; if a chart draws the value at random, pass it the current value, " +
			"or have it use lookup and render it with --dry-run=server",
	}.About(id)}
}
