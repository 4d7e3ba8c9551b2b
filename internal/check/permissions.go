package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/rbac"
)

// Permissions is the check for what the operator's service accounts can do after the upgrade and could not before.
const Permissions Name = "permissions"

func checkPermissions(ctx context.Context, in Input, reader Reader) (Result, error) {
	if len(in.idsWhere(rbac.GrantsPermissions)) == 0 && len(rbac.Accounts(in.After)) == 0 {
		return Result{}, nil
	}
	access := Access{Before: in.Before, After: in.After, FirstInstall: in.Operation == Install}
	if in.Applier == ByOLM {
		// Workloads are left out. Policies accept these findings by ID, and the ID would change if a service account
		// were compared with the one that its workload used before.
		isOther := func(t kube.Type) bool { return !t.IsWorkload() }
		access.Before, access.After = ofTypes(in.Before, isOther), ofTypes(in.After, isOther)
	}
	var rolesErr, workloadErr error
	access.Others, rolesErr = Roles(ctx, reader)
	if !in.Offline && in.Applier != ByOLM {
		ids := accessIDs(in)
		var errs []error
		access.Before, errs = getAll(ctx, reader, ids)
		for i, err := range errs {
			if err != nil && rbac.GrantsPermissions(ids[i].Type()) { // Without the old role, all its rules would look new.
				return Result{Findings: []Finding{PermissionsUnchecked(err)}}, nil
			}
			if ids[i].Type().IsWorkload() { // A workload that cannot be read may be moving to a more powerful account.
				workloadErr = cmp.Or(workloadErr, err)
			}
		}
		// `opgrade check` is not told of a first install, but a cluster that has no trace of the operator shows one.
		if len(access.Before) == 0 && !rbac.Bound(rbac.Accounts(in.After), access.Others) {
			access.FirstInstall = true
		}
	}
	findings := access.Growth()
	if err := cmp.Or(rolesErr, workloadErr); err != nil {
		findings = append(findings, PermissionsUnchecked(err))
	}
	return Result{Findings: findings}, nil
}

// accessIDs lists the objects that must be read to know what the operator may do before the upgrade.
func accessIDs(in Input) []kube.ID {
	ids := in.idsWhere(func(t kube.Type) bool {
		return rbac.GrantsPermissions(t) || t == kube.ServiceAccount || t.IsWorkload()
	})
	for _, id := range in.Pruned {
		if rbac.GrantsPermissions(id.Type()) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Roles returns all roles and bindings. With an error, it returns those that it could read.
func Roles(ctx context.Context, reader Reader) ([]*kube.Object, error) {
	kinds := []string{"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"}
	lists, errs := make([][]*kube.Object, len(kinds)), make([]error, len(kinds))
	var group sync.WaitGroup
	for i, kind := range kinds {
		group.Go(func() { lists[i], errs[i] = reader.List(ctx, schema.GroupKind{Group: rbacv1.GroupName, Kind: kind}) })
	}
	group.Wait()
	return slices.Concat(lists...), cmp.Or(errs...)
}

// Access is what the permissions check compares. Objects that have no bearing on RBAC are ignored.
type Access struct {
	// Before holds the operator's objects as they are now. An object that After lacks is assumed to be deleted.
	Before []*kube.Object
	// After holds the operator's objects as they will be.
	After []*kube.Object
	// Others are the cluster's roles and bindings, if known. They may include those of Before.
	Others []*kube.Object
	// FirstInstall lowers the findings to Info, because on a first install every permission is new.
	FirstInstall bool
}

// Growth returns one finding for each of the operator's service accounts that gains permissions, those with sensitive
// gains first. If a workload switches accounts, the new account is compared with the old one.
func (a Access) Growth() []Finding {
	old := kube.Index(a.Before)
	others := slices.DeleteFunc(slices.Clone(a.Others), func(o *kube.Object) bool { return old[kube.IDOf(o)] != nil })
	others = rbac.Concerning(slices.Concat(a.Before, a.After), others)
	before, err := rbac.NewPolicy(slices.Concat(others, a.Before))
	if err != nil {
		return []Finding{PermissionsUnchecked(err)}
	}
	after, err := rbac.NewPolicy(slices.Concat(others, a.After))
	if err != nil {
		return []Finding{PermissionsUnchecked(err)}
	}
	var findings, lesser []Finding
	for _, succession := range rbac.Successions(a.Before, a.After) {
		switch gains := rbac.Gains(succession, before, after); {
		case len(gains) == 0:
		case gains[0].Sensitive:
			findings = append(findings, a.finding(succession, gains))
		default:
			lesser = append(lesser, a.finding(succession, gains))
		}
	}
	return append(findings, lesser...)
}

func (a Access) finding(s rbac.Succession, gains []rbac.Gain) Finding {
	account := s.To
	f := Finding{
		ID: NewID(Permissions, account.String()), Check: Permissions, Severity: Warn,
		Message: fmt.Sprintf("%s gains permissions", account),
		Fix:     "make sure that the operator should have them",
	}.About(account)
	if s.From != s.To {
		f.ID = NewID(Permissions, account.String(), s.From.Name)
		f.Message = fmt.Sprintf("%s, which takes over from %s, has more permissions", account, s.From.Name)
	}
	if a.FirstInstall {
		f.Severity, f.Message = Info, fmt.Sprintf("%s is given permissions", account)
	}
	var all, sensitive []string
	for _, gain := range gains {
		f.Details, all = append(f.Details, gain.String()), append(all, gain.Resources...)
		if gain.Sensitive {
			sensitive = append(sensitive, gain.Resources...)
		}
	}
	// Events and a policy's status show the message without the details, so it names the resources too.
	if len(sensitive) > 0 {
		f.Message += ", including sensitive ones on " + firstFew(sensitive)
	} else if len(gains[0].Verbs) > 0 {
		f.Message += " on " + firstFew(all)
	}
	return f
}

// PermissionsUnchecked returns the warning that permissions could not be compared because of err.
func PermissionsUnchecked(err error) Finding {
	return Finding{
		ID: NewID(Unchecked, string(Permissions)), Check: Unchecked, Severity: Warn, Objects: []kube.ID{},
		Message: fmt.Sprintf("permissions could not be compared in full: %v", err),
		Fix: "run as a user who may list roles and bindings in all namespaces; " +
			"`opgrade manifests --reader` prints such a role",
	}
}
