package rbac

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
)

const userPrefix = "system:serviceaccount:"

// Accounts returns the service accounts that the objects create, run pods as, or grant permissions to.
func Accounts(objects []*kube.Object) []kube.ID {
	var accounts []kube.ID
	for _, o := range objects {
		accounts = append(accounts, runsAs(o)...)
		switch kube.TypeOf(o) {
		case kube.ServiceAccount:
			accounts = append(accounts, accountID(namespaceOf(o), o.GetName()))
		case kube.RoleBinding, kube.ClusterRoleBinding:
			if binding, err := kube.As[rbacv1.RoleBinding](o); err == nil { // NewPolicy reports the error.
				for _, subject := range binding.Subjects {
					if account, ok := accountOf(subject, namespaceOf(o)); ok {
						accounts = append(accounts, account)
					}
				}
			}
		case kube.CSV:
			grants, _ := grantsOf(o)
			for _, g := range grants {
				accounts = append(accounts, g.account)
			}
		default:
		}
	}
	slices.SortFunc(accounts, kube.ID.Compare)
	return slices.Compact(accounts)
}

// runsAs returns the account of each pod template in o.
func runsAs(o *kube.Object) []kube.ID {
	var accounts []kube.ID
	for _, template := range kube.PodTemplates(o) {
		pod := kube.Map(template, "spec")
		name := cmp.Or(kube.Field[string](pod, "serviceAccountName"), kube.Field[string](pod, "serviceAccount"))
		accounts = append(accounts, accountID(namespaceOf(o), name))
	}
	return accounts
}

// Succession pairs a service account after an upgrade (To) with the account whose earlier permissions it is compared
// with (From). The two differ only if a workload changes its account.
type Succession struct{ From, To kube.ID }

// Successions pairs each service account in after with the accounts that its workloads used in before, even under
// another name. An account without such a workload is paired with itself.
func Successions(before, after []*kube.Object) []Succession {
	old := kube.Index(before)
	for _, rename := range kube.Renames(before, after) {
		old[rename.To] = old[rename.From]
	}
	predecessors := map[kube.ID][]kube.ID{}
	for _, o := range after {
		if previous := old[kube.IDOf(o)]; previous != nil {
			if was, is := runsAs(previous), runsAs(o); len(was) == 1 && len(is) == 1 {
				predecessors[is[0]] = append(predecessors[is[0]], was[0])
			}
		}
	}
	var successions []Succession
	for _, account := range Accounts(after) {
		from := slices.Compact(slices.SortedFunc(slices.Values(predecessors[account]), kube.ID.Compare))
		if len(from) == 0 {
			from = []kube.ID{account}
		}
		for _, predecessor := range from {
			successions = append(successions, Succession{From: predecessor, To: account})
		}
	}
	return successions
}

// accountOf returns the service account that a binding's subject refers to, and false if it refers to none. namespace
// is the namespace of the binding.
func accountOf(subject rbacv1.Subject, namespace string) (kube.ID, bool) {
	if subject.Kind == rbacv1.ServiceAccountKind {
		return accountID(cmp.Or(subject.Namespace, orDefault(namespace)), subject.Name), true
	}
	user, isAccount := strings.CutPrefix(subject.Name, userPrefix)
	namespace, name, _ := strings.Cut(user, ":")
	return accountID(namespace, name), isAccount && subject.Kind == rbacv1.UserKind
}

// grantee is the subject of a binding: either one service account or a group.
type grantee struct {
	account kube.ID
	group   string
}

// granteeOf converts a binding's subject to a grantee. It returns false for a user who is not a service account.
// namespace is the namespace of the binding.
func granteeOf(subject rbacv1.Subject, namespace string) (grantee, bool) {
	if subject.Kind == rbacv1.GroupKind {
		return grantee{group: subject.Name}, true
	}
	account, ok := accountOf(subject, namespace)
	return grantee{account: account}, ok
}

// granteesOf returns the account and the groups that it is in.
func granteesOf(account kube.ID) []grantee {
	return []grantee{
		{account: account}, {group: "system:authenticated"},
		{group: "system:serviceaccounts"}, {group: "system:serviceaccounts:" + account.Namespace},
	}
}

func accountID(namespace, name string) kube.ID {
	return kube.ID{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: cmp.Or(name, "default")}
}

func namespaceOf(o *kube.Object) string { return orDefault(o.GetNamespace()) }

// orDefault returns "default" for an empty namespace, so that a namespaced object without one is not treated as
// cluster-wide.
func orDefault(namespace string) string { return cmp.Or(namespace, metav1.NamespaceDefault) }

// Bound reports whether a binding among objects names one of the accounts.
func Bound(accounts []kube.ID, objects []*kube.Object) bool {
	named := Accounts(objects)
	return slices.ContainsFunc(accounts, func(account kube.ID) bool {
		_, found := slices.BinarySearchFunc(named, account, kube.ID.Compare)
		return found
	})
}
