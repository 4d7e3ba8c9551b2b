package inventory

import (
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	rbacv1 "k8s.io/api/rbac/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/kube/rbac"
)

// origin is the tool that installed an object, and the name and namespace under which the tool knows the installation.
type origin struct{ name, namespace, installer string }

// clues holds the objects that connect a CRD to its operator. A CRD itself does not name its operator. The objects are
// indexed, so that finding one operator does not take longer when the cluster has more.
type clues struct {
	// owners holds the CSV that owns a CRD, by the CRD's name.
	owners map[string]*kube.Object
	// csvs holds the CSVs of each package.
	csvs map[string][]*kube.Object
	// packages holds the package of each CSV, by the CSV's name.
	packages map[string]string
	// rules holds the RBAC rules of each service account, from all namespaces together.
	rules map[kube.ID][]rbacv1.PolicyRule
	// interested holds the workloads that have a rule for an API group. The key "*" stands for a rule for all groups.
	interested map[string][]*kube.Object
	// installed holds the workloads that each installation made.
	installed map[origin][]*kube.Object
}

func newClues(csvs, workloads, access []*kube.Object) clues {
	t := clues{
		owners: map[string]*kube.Object{}, csvs: map[string][]*kube.Object{}, packages: map[string]string{},
		rules:      rulesByAccount(access, workloads),
		interested: map[string][]*kube.Object{}, installed: map[origin][]*kube.Object{},
	}
	for _, csv := range csvs {
		pkg := packageOf(csv).Name
		t.csvs[pkg], t.packages[csv.GetName()] = append(t.csvs[pkg], csv), pkg
		for _, owned := range kube.Maps(csv.Object, "spec", "customresourcedefinitions", "owned") {
			// During an upgrade two CSVs own the CRD. The one that has been running is preferred.
			name, phase := kube.Field[string](owned, "name"), phaseOf(csv)
			if t.owners[name] == nil || phase == olm.CSVPhaseSucceeded ||
				phase == olm.CSVPhaseReplacing && phaseOf(t.owners[name]) != olm.CSVPhaseSucceeded {
				t.owners[name] = csv
			}
		}
	}
	for _, w := range workloads {
		// An operator may copy an instance's labels to the workloads that it creates. Only OLM owns what it installs.
		from := t.originOf(w)
		if from.name != "" && (len(w.GetOwnerReferences()) == 0 || from.isOLM()) {
			t.installed[from] = append(t.installed[from], w)
		}
		var groups []string
		for _, rule := range t.rules[kube.AccountOf(w)] {
			groups = append(groups, rule.APIGroups...)
		}
		slices.Sort(groups)
		for _, group := range slices.Compact(groups) {
			t.interested[group] = append(t.interested[group], w)
		}
	}
	return t
}

// rulesByAccount returns the rules of the accounts that the workloads run as.
func rulesByAccount(access, workloads []*kube.Object) map[kube.ID][]rbacv1.PolicyRule {
	rules, roles := map[kube.ID][]rbacv1.PolicyRule{}, kube.Index(access)
	for _, w := range workloads {
		rules[kube.AccountOf(w)] = nil
	}
	for _, binding := range access {
		bound := roles[kube.RoleOf(binding)]
		if bound == nil {
			continue
		}
		for _, account := range rbac.Accounts([]*kube.Object{binding}) {
			if _, used := rules[account]; !used {
				continue
			}
			if role, err := kube.As[rbacv1.Role](bound); err == nil { // It came from the server, so it converts.
				rules[account] = append(rules[account], role.Rules...)
			}
		}
	}
	return rules
}

func (o origin) isOLM() bool { return o.installer == owner.OLM || o.installer == owner.OLMv1 }

// originOf returns the tool that installed an object. The result is zero if the object has no tool's labels or
// annotations.
func (t clues) originOf(o *kube.Object) origin {
	if csv := t.owners[o.GetName()]; csv != nil && kube.IsCRD(o) {
		return origin{name: t.packages[csv.GetName()], installer: owner.OLM}
	}
	if name := kube.InstallationOf(o); name != "" {
		return origin{name: name, installer: kube.Manager}
	}
	other, _ := owner.Of(o, nil, nil)
	if pkg := t.packages[other.Name]; pkg != "" && other.Tool == owner.OLM {
		other.Name = pkg
	}
	return origin{name: other.Name, namespace: other.Namespace, installer: other.Tool}
}

// controllers returns the workloads that are most likely the operator of one group's CRDs. A candidate must have
// permission to watch more than half of the CRDs.
func (t clues) controllers(crds []*kube.Object) []*kube.Object {
	return t.best(crds, func(_ *kube.Object, watched int) bool { return 2*watched > len(crds) })
}

// best returns the eligible workloads that may watch the most CRDs of one group, and write the most statuses. A program
// that only creates instances, as many create ServiceMonitors, has fewer of these permissions. A DaemonSet is usually
// an operator's agent, so it counts only if nothing else does.
func (t clues) best(crds []*kube.Object, eligible func(workload *kube.Object, watched int) bool) []*kube.Object {
	var best []*kube.Object
	highest := 0
	for _, w := range t.interested[kube.DefinedKind(crds[0]).Group] {
		rules := t.rules[kube.AccountOf(w)]
		watched, reported := granted(rules, crds, "watch", ""), granted(rules, crds, "update", "/status")
		score := watched + max(reported, granted(rules, crds, "patch", "/status"))
		if kube.TypeOf(w) != kube.DaemonSet {
			score += 2 * len(crds)
		}
		switch {
		case watched == 0 || score < highest || !eligible(w, watched):
		case score > highest:
			best, highest = []*kube.Object{w}, score
		default:
			best = append(best, w)
		}
	}
	return best
}

// granted counts the CRDs on which the rules allow a verb. A rule for all API groups is ignored, because it does not
// show an interest in these CRDs.
func granted(rules []rbacv1.PolicyRule, crds []*kube.Object, verb, subresource string) int {
	has := func(list []string, value string) bool {
		return slices.Contains(list, value) || slices.Contains(list, "*")
	}
	count := 0
	for _, crd := range crds {
		group := kube.DefinedKind(crd).Group
		resource := kube.Field[string](crd.Object, "spec", "names", "plural") + subresource
		if slices.ContainsFunc(rules, func(r rbacv1.PolicyRule) bool {
			return slices.Contains(r.APIGroups, group) && has(r.Resources, resource) && has(r.Verbs, verb)
		}) {
			count++
		}
	}
	return count
}
