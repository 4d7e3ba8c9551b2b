package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/kube/rbac"
)

// OperatorReach is the check for instances that the operator will not see, because it lacks the permission to watch
// them or no longer watches their namespace.
const OperatorReach Name = "operator-reach"

func checkOperatorReach(ctx context.Context, in Input, reader Reader) (Result, error) {
	definitions := ofTypes(in.After, func(t kube.Type) bool { return t == kube.CRD })
	if !in.changesInstallation() || len(definitions) == 0 || len(operatorAccounts(in, in.After)) == 0 {
		return Result{}, nil
	}
	installed, err := installedObjects(ctx, in, reader, func(t kube.Type) bool {
		return t.RunsContinuously() || rbac.GrantsPermissions(t)
	})
	if err != nil || len(installed) == 0 { // To `opgrade check`, finding nothing means a first install.
		return resultDespite(err, OperatorReach, nil), nil
	}
	lost, rbacErr := lostWatches(ctx, in, reader, installed, definitions)
	narrowed, watchErr := narrowedNamespaces(ctx, in, reader, installed, definitions)
	return resultDespite(cmp.Or(rbacErr, watchErr), OperatorReach, slices.Concat(lost, narrowed)), nil
}

// operatorAccounts returns the service accounts of the long-running workloads among objects.
func operatorAccounts(in Input, objects []*kube.Object) []kube.ID {
	accounts := rbac.RunningAs(ofTypes(objects, kube.Type.RunsContinuously))
	if len(accounts) == 0 && in.Applier == ByOLM {
		return rbac.Accounts(objects)
	}
	return accounts
}

// reachComparison compares what the operator's service accounts may watch before and after the upgrade.
type reachComparison struct {
	before, after map[kube.ID]rbac.Grants
	// successors holds the account that takes over from each account that is no longer used.
	successors map[kube.ID]kube.ID
	// watched holds the namespaces that the release's workloads are limited to, by their account.
	watched map[kube.ID]kube.Watched
}

// lostWatches reports the kinds that the operator may no longer watch, and the new kinds that it has no rule for.
func lostWatches(ctx context.Context, in Input, reader Reader, installed, crds []*kube.Object) ([]Finding, error) {
	dropped, err := rolesThatHelmPrunes(ctx, in, reader)
	if err != nil {
		return nil, err
	}
	installed = slices.Concat(installed, dropped)
	var kept, added []*kube.Object
	for _, definition := range crds {
		switch live, err := reader.Get(ctx, kube.IDOf(definition)); {
		case err != nil:
			return nil, err
		case live == nil:
			added = append(added, definition)
		default:
			kept = append(kept, definition)
		}
	}
	if len(added) == 0 && !changesAccess(in, installed) {
		return nil, nil
	}
	c, err := newReachComparison(ctx, in, reader, installed)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, account := range slices.SortedFunc(maps.Keys(c.before), kube.ID.Compare) {
		findings = append(findings, c.lostBy(account, kept)...)
	}
	return append(findings, c.withoutRule(added)...), nil
}

// rolesThatHelmPrunes returns the roles and bindings of the operator's Helm release that the new manifests lack.
// `opgrade check` has no other way to know what is deleted.
func rolesThatHelmPrunes(ctx context.Context, in Input, reader Reader) ([]*kube.Object, error) {
	if in.Applier != ByOtherTool || in.Offline {
		return nil, nil
	}
	release, err := helmRelease(ctx, in, reader)
	if release == "" {
		return nil, err
	}
	roles, err := Roles(ctx, reader)
	shipped := kube.Index(in.After)
	return slices.DeleteFunc(roles, func(o *kube.Object) bool {
		return shipped[kube.IDOf(o)] != nil || !prunedWith(release, o)
	}), err
}

// changesAccess reports whether the upgrade changes any role or binding, or the accounts that the operator runs as.
func changesAccess(in Input, installed []*kube.Object) bool {
	content := func(objects []*kube.Object) map[kube.ID][]any {
		byID := map[kube.ID][]any{}
		for _, o := range ofTypes(objects, rbac.GrantsPermissions) {
			for _, field := range []string{"rules", "aggregationRule", "subjects", "roleRef", "spec"} {
				byID[kube.IDOf(o)] = append(byID[kube.IDOf(o)], o.Object[field])
			}
			byID[kube.IDOf(o)] = append(byID[kube.IDOf(o)], o.GetLabels()) // Labels decide on aggregation.
		}
		return byID
	}
	return !equality.Semantic.DeepEqual(content(installed), content(in.After)) ||
		!slices.Equal(operatorAccounts(in, installed), operatorAccounts(in, in.After))
}

func newReachComparison(ctx context.Context, in Input, reader Reader, old []*kube.Object) (reachComparison, error) {
	others, err := Roles(ctx, reader)
	if err != nil {
		return reachComparison{}, err
	}
	own := kube.Index(old)
	others = slices.DeleteFunc(others, func(o *kube.Object) bool {
		// OLM deletes the roles that it made for the old CSV. Input.Before has their content under other names.
		return own[kube.IDOf(o)] != nil || in.Applier == ByOLM && o.GetLabels()[owner.OLMOwnerLabel] != ""
	})
	others = rbac.Concerning(slices.Concat(old, in.After), others)
	before, beforeErr := rbac.NewPolicy(slices.Concat(others, old))
	after, afterErr := rbac.NewPolicy(slices.Concat(others, in.After))
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return reachComparison{}, err
	}
	// Without a cluster, a role that neither release has may grant anything, unless it is one of Kubernetes' own.
	mayExist := func(role kube.ID) bool {
		return in.Offline && own[role] == nil && !strings.HasPrefix(role.Name, "system:") &&
			role.Name != "extension-apiserver-authentication-reader"
	}
	c := reachComparison{
		before: map[kube.ID]rbac.Grants{}, after: map[kube.ID]rbac.Grants{},
		successors: map[kube.ID]kube.ID{}, watched: map[kube.ID]kube.Watched{},
	}
	for _, account := range slices.Concat(operatorAccounts(in, old), operatorAccounts(in, in.After)) {
		c.before[account] = before.Grants(account, func(kube.ID) bool { return false })
	}
	for _, account := range operatorAccounts(in, in.After) {
		c.after[account] = after.Grants(account, mayExist)
	}
	replaced := predecessors(in.After, old)
	for _, workload := range ofTypes(in.After, kube.Type.RunsContinuously) {
		for _, account := range rbac.RunningAs([]*kube.Object{workload}) {
			if watched := watchedAfter(in, workload); len(watched.Namespaces) > 0 {
				c.watched[account] = watched
			}
			if earlier := replaced[kube.IDOf(workload)]; earlier != nil && kube.PodOf(earlier) != nil {
				c.successors[rbac.RunningAs([]*kube.Object{earlier})[0]] = account
			}
		}
	}
	return c, nil
}

// lostBy reports the kinds that an account could watch somewhere, and that the operator cannot watch there afterwards.
func (c reachComparison) lostBy(account kube.ID, definitions []*kube.Object) []Finding {
	successor := account
	if _, stillUsed := c.after[account]; !stillUsed {
		successor = cmp.Or(c.successors[account], account)
	}
	var details []string
	for _, definition := range definitions {
		resource := definedResource(definition)
		had, has := c.before[account].Where(resource, "list", "watch"), c.stillWatched(account, successor, resource)
		if !kube.DefinesNamespaced(definition) { // A Role grants nothing on a cluster-scoped kind.
			had = slices.DeleteFunc(had, func(namespace string) bool { return namespace != "" })
		} else if watched := c.watched[successor].Namespaces; watched != nil && slices.Contains(had, "") {
			had = slices.Clone(watched)
		}
		lost := slices.DeleteFunc(had, func(namespace string) bool {
			return has[""] || has[namespace] || namespace != "" && !c.watched[successor].Includes(namespace)
		})
		if len(lost) > 0 {
			where := "cluster-wide"
			if lost[0] != "" {
				where = "in " + firstFew(lost)
			}
			details = append(details, fmt.Sprintf("%s (%s)", resource, where))
		}
	}
	if details == nil {
		return nil
	}
	subject := account.String() + " can no longer"
	if successor != account {
		subject = fmt.Sprintf("%s, which takes over from %s, cannot", successor, account.Name)
	}
	return []Finding{Finding{
		ID: NewID(OperatorReach, account.String()), Check: OperatorReach, Severity: Warn,
		Message: fmt.Sprintf("%s list and watch %s", subject, firstFew(details)),
		Fix:     "check the rules of its roles, and the name and namespace of the account in its bindings",
	}.About(successor)}
}

// stillWatched returns the namespaces in which the operator can still watch a resource that the account watched before,
// with "" for all of them. Another of the operator's accounts counts too. If the old account could write the resource,
// an account that can only read it does not count.
func (c reachComparison) stillWatched(account, successor kube.ID, resource schema.GroupResource) map[string]bool {
	status := schema.GroupResource{Group: resource.Group, Resource: resource.Resource + "/status"}
	writes := func(g rbac.Grants) bool {
		return g.AllowsAny(resource, "update", "patch") || g.AllowsAny(status, "update", "patch")
	}
	namespaces := map[string]bool{}
	for other, grants := range c.after {
		if other == successor || writes(grants) || !writes(c.before[account]) {
			for _, namespace := range grants.Where(resource, "list", "watch") {
				namespaces[namespace] = true
			}
		}
	}
	return namespaces
}

// withoutRule reports the new CRDs whose instances none of the operator's accounts may read or create. It says nothing
// if those accounts watch no custom resources at all, because their permissions then come from somewhere else.
func (c reachComparison) withoutRule(added []*kube.Object) []Finding {
	after := slices.Collect(maps.Values(c.after))
	if !slices.ContainsFunc(slices.AppendSeq(slices.Clone(after), maps.Values(c.before)),
		rbac.Grants.WatchesCustomResources) {
		return nil
	}
	var ids []kube.ID
	var names []string
	for _, definition := range added {
		if !slices.ContainsFunc(after, func(g rbac.Grants) bool {
			return g.AllowsAny(definedResource(definition), "get", "list", "watch", "create")
		}) {
			ids, names = append(ids, kube.IDOf(definition)), append(names, definition.GetName())
		}
	}
	if ids == nil {
		return nil
	}
	return []Finding{Finding{
		ID: NewID(OperatorReach, "new-kinds"), Check: OperatorReach, Severity: Warn,
		Message: fmt.Sprintf("the release adds %s, which no rule lets the operator read", firstFew(names)),
		Fix:     "add the kind to the operator's role; if it watches the kind without permission, it may not start",
	}.About(sortedIDs(ids)...)}
}

func definedResource(definition *kube.Object) schema.GroupResource {
	return schema.GroupResource{
		Group:    kube.DefinedKind(definition).Group,
		Resource: kube.Field[string](definition.Object, "spec", "names", "plural"),
	}
}
