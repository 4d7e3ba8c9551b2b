package inventory

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/rbac"
)

// clues holds the objects that connect a CRD to its operator. A CRD itself does not name its operator.
type clues struct {
	// owners holds the CSV that owns a CRD, by the CRD's name.
	owners      map[string]*kube.Object
	deployments []*kube.Object
	// rules holds the RBAC rules of each service account, from all namespaces together.
	rules map[kube.ID][]rbacv1.PolicyRule
}

func newClues(csvs, deployments, access []*kube.Object) clues {
	t := clues{owners: map[string]*kube.Object{}, deployments: deployments, rules: map[kube.ID][]rbacv1.PolicyRule{}}
	for _, csv := range csvs {
		for _, owned := range kube.Maps(csv.Object, "spec", "customresourcedefinitions", "owned") {
			// During an upgrade two CSVs own the CRD. The one that has succeeded is preferred.
			name := kube.Field[string](owned, "name")
			if t.owners[name] == nil || kube.Field[string](csv.Object, "status", "phase") == "Succeeded" {
				t.owners[name] = csv
			}
		}
	}
	roles := kube.Index(access)
	for _, binding := range access {
		id := kube.RoleOf(binding)
		if roles[id] == nil {
			continue
		}
		if role, err := kube.As[rbacv1.Role](roles[id]); err == nil { // It came from the server, so it converts.
			for _, account := range rbac.Accounts([]*kube.Object{binding}) {
				t.rules[account] = append(t.rules[account], role.Rules...)
			}
		}
	}
	return t
}

// controllers returns the Deployments that are most likely the operator of one group's CRDs. A candidate must have
// permission to watch more than half of the CRDs, and scores higher for each status that it may write. A program that
// only creates instances, as many create ServiceMonitors, has fewer of these permissions.
func (t clues) controllers(crds []*kube.Object) []*kube.Object {
	var best []*kube.Object
	highest := 0
	for _, d := range t.deployments {
		rules := t.rules[kube.AccountOf(d)]
		watched, reported := granted(rules, crds, "watch", ""), granted(rules, crds, "update", "/status")
		switch score := watched + max(reported, granted(rules, crds, "patch", "/status")); {
		case 2*watched <= len(crds) || score < highest:
		case score > highest:
			best, highest = []*kube.Object{d}, score
		default:
			best = append(best, d)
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
