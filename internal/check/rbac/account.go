package rbac

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/release"
)

const userPrefix = "system:serviceaccount:"

// Accounts returns the service accounts that objects create, run pods as, or grant something to.
func Accounts(objects []*release.Object) []release.ID {
	var accounts []release.ID
	for _, o := range objects {
		for _, template := range release.PodTemplates(o) {
			accounts = append(accounts, accountID(namespaceOf(o), release.Field[string](template, "spec", "serviceAccountName")))
		}
		switch release.TypeOf(o) {
		case release.ServiceAccount:
			accounts = append(accounts, accountID(namespaceOf(o), o.GetName()))
		case release.RoleBinding, release.ClusterRoleBinding:
			if binding, err := release.As[rbacv1.RoleBinding](o); err == nil { // NewPolicy reports the error.
				for _, subject := range binding.Subjects {
					if account, ok := accountOf(subject, namespaceOf(o)); ok {
						accounts = append(accounts, account)
					}
				}
			}
		case release.CSV:
			grants, _ := grantsOf(o)
			for _, g := range grants {
				accounts = append(accounts, g.account)
			}
		default:
		}
	}
	slices.SortFunc(accounts, release.ID.Compare)
	return slices.Compact(accounts)
}

// accountOf returns the one account that a subject names, if it does. namespace is the binding's.
func accountOf(subject rbacv1.Subject, namespace string) (release.ID, bool) {
	if subject.Kind == rbacv1.ServiceAccountKind {
		return accountID(cmp.Or(subject.Namespace, orDefault(namespace)), subject.Name), true
	}
	user, isAccount := strings.CutPrefix(subject.Name, userPrefix)
	namespace, name, _ := strings.Cut(user, ":")
	return accountID(namespace, name), isAccount && subject.Kind == rbacv1.UserKind
}

func includes(subject rbacv1.Subject, namespace string, account release.ID) bool {
	if subject.Kind == rbacv1.GroupKind {
		return subject.Name == "system:authenticated" || subject.Name == "system:serviceaccounts" ||
			subject.Name == "system:serviceaccounts:"+account.Namespace
	}
	named, ok := accountOf(subject, namespace)
	return ok && named == account
}

func accountID(namespace, name string) release.ID {
	return release.ID{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: cmp.Or(name, "default")}
}

func namespaceOf(o *release.Object) string { return orDefault(o.GetNamespace()) }

// orDefault keeps an object that names no namespace from counting as cluster-wide.
func orDefault(namespace string) string { return cmp.Or(namespace, metav1.NamespaceDefault) }

// Bound reports whether a binding among objects names one of the accounts.
func Bound(accounts []release.ID, objects []*release.Object) bool {
	return slices.ContainsFunc(Accounts(objects), func(account release.ID) bool { return slices.Contains(accounts, account) })
}
