package check

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/kube/rbac"
	"opgrade.dev/opgrade/internal/text"
)

// Unreconciled is the check for instances of a CRD that the release no longer has.
const Unreconciled Name = "unreconciled"

// droppedCRD is a CRD that the installed release has and the new one lacks.
type droppedCRD struct {
	*kube.Object
	// deleted is true if Helm would delete the CRD, and with it every instance.
	deleted bool
	// stillWritten is true if the new operator may update the instances' status. That suggests that it still reconciles
	// them, and that the CRD has only been left out, as a chart's value can do.
	stillWritten bool
}

func checkUnreconciled(ctx context.Context, in Input, reader Reader) (Result, error) {
	if !in.changesInstallation() {
		return Result{}, nil
	}
	dropped, firstErr := droppedCRDs(ctx, in, reader)
	if in.Offline && len(in.Locations) == 0 && len(dropped) > 0 {
		return resultDespite(firstErr, Unreconciled, []Finding{droppedWithUnknownInstances(in, dropped)}), nil
	}
	var findings []Finding
	for _, definition := range dropped {
		f, err := remainingInstances(ctx, in, reader, definition.Object)
		if firstErr = cmp.Or(firstErr, err); f.Count > 0 {
			definition.stillWritten = writesStatus(ctx, in, reader, definition.Object)
			findings = append(findings, definition.describe(f, in.After))
		}
	}
	return resultDespite(firstErr, Unreconciled, findings), nil
}

// droppedCRDs returns the dropped CRDs by name. They are known if opgrade applies the release, and are otherwise
// inferred from the cluster.
func droppedCRDs(ctx context.Context, in Input, reader Reader) ([]droppedCRD, error) {
	var inferred, inChart []kube.ID
	var inferErr, helmErr error
	if in.Applier != ByOpgrade {
		inferred, inferErr = inferDroppedCRDs(ctx, in, reader)
	}
	if in.Applier == ByOtherTool {
		inChart, helmErr = crdsOfHelmRelease(ctx, in, reader)
	}
	shipped := kube.Index(in.After)
	ids := slices.DeleteFunc(slices.Concat(in.Retained, inferred, inChart), func(id kube.ID) bool {
		return id.Type() != kube.CRD || shipped[id] != nil || slices.Contains(in.Provided, id) ||
			slices.Contains(in.Pruned, id) // The data-loss check reports a CRD that is known to be deleted.
	})
	definitions, errs := getAll(ctx, reader, sortedIDs(ids))
	var dropped []droppedCRD
	for _, o := range definitions {
		mayBeHelm := in.Offline && !in.PrunedIsComplete || slices.Contains(inChart, kube.IDOf(o))
		deleted := mayBeHelm && owner.HelmPrunes(o)
		// A bundle that now requires the kind has handed it to another operator.
		handedOver := slices.ContainsFunc(in.Required.APIs, func(api schema.GroupVersionKind) bool {
			return api.GroupKind() == kube.DefinedKind(o)
		})
		if deleted || !handedOver {
			dropped = append(dropped, droppedCRD{Object: o, deleted: deleted})
		}
	}
	return dropped, cmp.Or(helmErr, inferErr, cmp.Or(errs...))
}

// crdsOfHelmRelease returns the CRDs that belong to the same Helm release as the running operator.
func crdsOfHelmRelease(ctx context.Context, in Input, reader Reader) ([]kube.ID, error) {
	release, err := helmRelease(ctx, in, reader)
	if release == "" {
		return nil, err
	}
	all, err := reader.ListMetadata(ctx, schema.ParseGroupKind(string(kube.CRD)))
	var ids []kube.ID
	for _, o := range all {
		if owner.HelmRelease(o) == release {
			ids = append(ids, kube.IDOf(o))
		}
	}
	return ids, err
}

// inferDroppedCRDs goes through the kinds that the cluster serves and the release does not define. It returns the CRDs
// that the running operator evidently reconciles and the new one does not. Operators watch many kinds of other
// operators, and unrelated operators use the same names for their kinds, so neither sign is enough alone.
func inferDroppedCRDs(ctx context.Context, in Input, reader Reader) (dropped []kube.ID, _ error) {
	before, after, err := operatorPermissions(ctx, in, reader)
	shipped, groups := kube.Definitions(in.After), map[string]bool{}
	for kind := range shipped {
		groups[kind.Group] = true
	}
	for kind, api := range in.APIs.Kinds {
		if kube.BuiltIn(kind.Group) || shipped[kind] != nil {
			continue
		}
		resource := schema.GroupResource{Group: kind.Group, Resource: api.Resource}
		status := schema.GroupResource{Group: kind.Group, Resource: api.Resource + "/status"}
		successor := successorGroup(kind, shipped)
		_, successorExists := in.APIs.Kinds[schema.GroupKind{Group: successor, Kind: kind.Kind}]
		watched, akin := before.ByGroup("watch", resource), groups[kind.Group] || successor != ""

		givenUp := watched && !after.AllowsAny(resource, "watch") && (akin || before.ByName("update", status))
		moved := successor != "" && !successorExists && !after.ByName("watch", resource) &&
			(watched || sameProject(kind.Group, successor))
		if givenUp || moved {
			dropped = append(dropped, kube.CRDAddress(resource.String()).ID)
		}
	}
	return dropped, err
}

// operatorPermissions returns what the operator may do now, and what the release's own bindings let it do. Both are
// empty if the release binds no role, because it then says nothing about the operator's permissions.
func operatorPermissions(ctx context.Context, in Input, reader Reader) (before, after rbac.Grants, _ error) {
	isBinding := func(t kube.Type) bool { return t == kube.RoleBinding || t == kube.ClusterRoleBinding || t == kube.CSV }
	if len(in.idsWhere(isBinding)) == 0 {
		return before, after, nil
	}
	roles, err := Roles(ctx, reader)
	if err != nil {
		return before, after, err
	}
	installed := in.Before
	if in.Applier == ByOtherTool { // helmRelease reads the same workloads, and reports an error.
		installed, _ = RunningWorkloads(ctx, reader, in.After, kube.Type.RunsContinuously)
	}
	unbound := slices.DeleteFunc(slices.Clone(roles), func(o *kube.Object) bool { return isBinding(kube.TypeOf(o)) })
	old, oldErr := rbac.NewPolicy(slices.Concat(roles, in.Before))
	next, nextErr := rbac.NewPolicy(slices.Concat(unbound, in.After))
	if err := cmp.Or(oldErr, nextErr); err != nil {
		return before, after, err
	}
	// A release may also bind roles to the accounts of others, such as Prometheus, whose kinds are not its own.
	own := slices.DeleteFunc(slices.Concat(installed, in.After), func(o *kube.Object) bool {
		t := kube.TypeOf(o)
		return !t.IsWorkload() && t != kube.ServiceAccount && t != kube.CSV
	})
	accounts := rbac.Accounts(own)
	return old.GrantsOfAny(accounts), next.GrantsOfAny(accounts), nil
}

// writesStatus reports whether the release gives its operator the permission, by name, to update the status of a CRD's
// instances.
func writesStatus(ctx context.Context, in Input, reader Reader, definition *kube.Object) bool {
	_, after, _ := operatorPermissions(ctx, in, reader) // Without the roles, the finding gives the general advice.
	status := schema.ParseGroupResource(definition.GetName())
	status.Resource += "/status"
	return after.ByName("update", status) || after.ByName("patch", status)
}

// successorGroup returns the API group in which the release defines a kind of the same name, or "".
func successorGroup(kind schema.GroupKind, shipped map[schema.GroupKind]*kube.Object) string {
	group := ""
	for other := range shipped {
		if other.Kind == kind.Kind {
			group = max(group, other.Group)
		}
	}
	return group
}

// sameProject reports whether the first label of an old API group is a project's name that recurs in the new group, as
// in traefik.containo.us and traefik.io.
func sameProject(old, next string) bool {
	project, _, _ := strings.Cut(old, ".")
	common := []string{
		"api", "app", "apps", "cluster", "config", "core", "database", "gateway", "infrastructure", "k8s", "monitoring",
		"networking", "operator", "operators", "policy", "security", "storage",
	}
	return !slices.Contains(common, project) && slices.Contains(strings.Split(next, "."), project)
}

// remainingInstances lists those instances of a CRD that the upgrade does not delete. It returns them as the objects of
// an otherwise empty Finding, to which describe adds the ID, message and fix.
func remainingInstances(ctx context.Context, in Input, reader Reader, definition *kube.Object) (Finding, error) {
	kind := kube.DefinedKind(definition)
	if in.Offline {
		files, err := reader.List(ctx, kind)
		return Finding{}.aboutFiles(in, slices.DeleteFunc(slices.Clone(files), func(o *kube.Object) bool {
			return slices.Contains(in.Pruned, kube.IDOf(o))
		})), err
	}
	api := in.APIs.Kinds[kind]
	if len(api.Versions) == 0 {
		return Finding{}, fmt.Errorf("%s serves no version", definition.GetName())
	}
	version := api.Versions[0]
	if stored := kube.StorageVersion(definition); slices.Contains(api.Versions, stored) {
		version = stored // This version is the least likely to need a conversion webhook.
	}
	var ids []kube.ID
	for item, err := range reader.Instances(ctx, kind.WithVersion(version).GroupVersion().WithResource(api.Resource)) {
		var instance struct {
			Metadata struct{ Namespace, Name string }
		}
		if err = cmp.Or(err, json.Unmarshal(item, &instance)); err != nil {
			return Finding{}.About(sortedIDs(ids)...), err
		}
		id := kube.ID{
			Group: kind.Group, Kind: kind.Kind, Namespace: instance.Metadata.Namespace, Name: instance.Metadata.Name,
		}
		if !slices.Contains(in.Pruned, id) {
			ids = append(ids, id)
		}
	}
	return Finding{}.About(sortedIDs(ids)...), nil
}

// describe completes the finding about the CRD's instances.
func (d droppedCRD) describe(f Finding, release []*kube.Object) Finding {
	kind := kube.DefinedKind(d.Object)
	f.ID, f.Check, f.Severity = NewID(Unreconciled, d.GetName()), Unreconciled, Warn
	cause := "the release drops " + d.GetName()
	f.Fix = "replace them as the release notes say, and delete them while the old operator can still finalize them"
	instances := text.Count(f.Count, kind.Kind+" instance")
	effect := "so nothing will reconcile " + instances
	if group := successorGroup(kind, kube.Definitions(release)); group != "" {
		cause = fmt.Sprintf("the release replaces %s with a CRD in the group %s", d.GetName(), group)
		f.Fix = "create them again in the group " + group + ", as the release notes say"
	} else if d.stillWritten {
		effect = "although the operator keeps its permissions for " + instances
		f.Fix = "check whether a setting has left the CRD out, or whether it is now installed separately; " +
			"replace the instances only if the release notes say so"
	}
	f.Message = cause + ", " + effect
	if d.deleted {
		f.Severity = Block
		f.Message = fmt.Sprintf("%s, so Helm would delete the CRD and %s", cause, instances)
		f.Fix = "annotate the CRD with helm.sh/resource-policy=keep, and then " + f.Fix
	}
	return f
}

// droppedWithUnknownInstances returns the one warning about all dropped CRDs for a comparison without any instances.
func droppedWithUnknownInstances(in Input, dropped []droppedCRD) Finding {
	var ids []kube.ID
	for _, definition := range dropped {
		ids = append(ids, kube.IDOf(definition.Object))
	}
	effect := "nothing will reconcile those"
	if slices.ContainsFunc(dropped, func(d droppedCRD) bool { return d.deleted }) {
		effect = "Helm would delete those"
	}
	how := "pass --instances, or run `opgrade check` on the cluster,"
	if in.Applier == ByOtherTool { // Of the commands that have no cluster, only review has another tool apply.
		how = "pass --live"
	}
	return Finding{
		ID: NewID(Unreconciled, "crds"), Check: Unreconciled, Severity: Warn,
		Message: fmt.Sprintf("the release drops %s; if there are instances, %s", text.Count(len(ids), "CRD"), effect),
		Fix:     how + " to see whether there are any",
	}.About(ids...)
}
