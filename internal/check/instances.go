package check

import (
	"cmp"
	"context"
	"iter"
	"reflect"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// checkInstances is the one Check behind all findings about CRDs and their instances, so that they share one pass.
func checkInstances(ctx context.Context, in Input, reader Reader) (Result, error) {
	checks := Instances{
		After: in.After, Unmerged: in.Applier == ByOtherTool, Pruned: in.Pruned, Locations: in.Locations,
		Kubernetes: in.APIs.Kubernetes, OLM: in.BundleCRDs, Parsed: in.Parsed,
		Migrators: in.Migrators, CanMigrateStorage: in.Applier == ByOpgrade, Progress: in.Progress,
	}
	ids := in.idsWhere(func(t kube.Type) bool { return t == kube.CRD })
	shipped := kube.Definitions(in.After)
	for kind := range in.Migrators {
		if api, served := in.APIs.Kinds[kind]; served && shipped[kind] == nil {
			ids = append(ids, kube.CRDAddress(api.Resource+"."+kind.Group).ID)
		}
	}
	var errs []error
	checks.Before, errs = getAll(ctx, reader, ids)
	if in.Offline {
		for _, definition := range checks.Before {
			files, err := reader.List(ctx, kube.DefinedKind(definition))
			if err != nil {
				return Result{}, err
			}
			checks.Files = append(checks.Files, files...)
		}
	} else {
		checks.List = reader.Instances
	}
	result, err := checks.Check(ctx)
	for i, unread := range errs {
		if unread != nil {
			result.Findings = append(result.Findings, Unreadable(ids[i], unread))
			result.Impacts = append(result.Impacts, Impact{CRD: ids[i], Blocking: true})
		}
	}
	result.Findings = in.finalIfOpgradeWrites(StoredVersion, result.Findings)
	return result, err
}

// Instances is the input of the checks on CRDs and their instances: data-loss, invalid-instance,
// stored-version, stale-manifest, retired-field, schema-change and left-behind.
type Instances struct {
	// Before holds the CRDs as they are now. Other objects in it are ignored.
	Before []*kube.Object
	// After holds the release's objects as they will be. For an instance that is part of the release, the checks use
	// the copy in After.
	After []*kube.Object
	// Unmerged is true if After lacks the edits made to live objects, as when another tool will apply the release.
	// The checks then assume that a value which someone else has set in a shipped instance stays there.
	Unmerged bool
	// Pruned lists the objects that the upgrade deletes. Instances among them are not checked.
	Pruned []kube.ID

	// List reads the instances from a cluster. It is nil if there is no cluster.
	List Lister
	// Files holds the instances to check if List is nil.
	Files []*kube.Object
	// Locations says where the instances in Files are written.
	Locations kube.Locations

	// Kubernetes is the version of the server, if there is one.
	Kubernetes kube.Kubernetes
	// Parsed, if set, keeps the parsed CRDs.
	Parsed *crd.Cache
	// OLM holds, by name, the CRDs that OLM will write, exactly as their bundle has them. List must be set too.
	OLM map[string]*kube.Object

	// Migrators hold the migration that the upgrade runs on each kind, if any.
	Migrators map[schema.GroupKind]Migrator
	// CanMigrateStorage is true if the caller will carry out the storage migrations that the Result asks for.
	CanMigrateStorage bool
	// Progress, if set, is told now and then how many instances of a CRD have been read. Calls never overlap.
	Progress func(crd string, read int)
}

// Lister yields each instance of a resource once, as JSON. It yields nothing more after an error.
type Lister func(context.Context, schema.GroupVersionResource) iter.Seq2[[]byte, error]

// Migrator returns a migrated copy of an instance, or the reason why the instance is not migrated, or neither if the
// instance is up to date. It is called concurrently, perhaps twice for one instance, and must not modify its argument.
// Findings group instances by the reason, so the reason should not name the instance.
type Migrator func(*kube.Object) (migrated *kube.Object, leftBehind string)

// postponed returns a Migrator that migrates nothing, and gives the reason for each instance that m would migrate.
func (m Migrator) postponed(reason string) Migrator {
	if m == nil {
		return nil
	}
	return func(o *kube.Object) (*kube.Object, string) {
		migrated, leftBehind := m(o)
		if migrated != nil {
			return nil, reason
		}
		return nil, leftBehind
	}
}

// Result is what an upgrade would do to a cluster.
type Result struct {
	// Findings have the severity that their check gave them, before any Overrides.
	Findings []Finding
	// Impacts has an entry for each CRD whose change blocks or needs a storage migration.
	Impacts []Impact
}

// Impact says what the upgrade must do about the change of one CRD, such as back up or migrate its instances.
type Impact struct {
	CRD kube.ID
	// Blocking is true if the new CRD has a blocking finding, for example because an instance would lose data or
	// the instances cannot be read. A rollback then keeps the CRD that the cluster has.
	Blocking bool
	// Affected lists, sorted, every instance of the blocking data-loss and invalid-instance findings. If the user
	// accepts those findings, these instances are backed up first.
	Affected []kube.ID
	// ConvertedByWebhook is true if the upgrade rewrites every instance through a conversion webhook. The result
	// of that cannot be predicted, so all instances need a backup.
	ConvertedByWebhook bool
	// Resources lists the versions at which to read the instances in order to see every stored value. The preferred
	// version comes first.
	Resources []schema.GroupVersionResource
	// Storage is nil unless the CRD needs a storage migration, and the upgrade can carry it out.
	Storage *StorageMigration
}

// crdsAtOnce limits how many CRDs are checked concurrently, and thus how many pages of instances are in memory.
const crdsAtOnce = 4

// Check checks each CRD that changes or whose instances are migrated. Anything that cannot be read becomes a finding,
// so Check returns an error only if the context ends.
func (in Instances) Check(ctx context.Context) (Result, error) {
	if progress := in.Progress; progress != nil {
		var one sync.Mutex
		in.Progress = func(crd string, read int) {
			one.Lock()
			defer one.Unlock()
			progress(crd, read)
		}
	}
	before := kube.Index(in.Before)
	crds := slices.DeleteFunc(slices.Clone(in.After), func(o *kube.Object) bool {
		return kube.TypeOf(o) != kube.CRD || !isV1(o) || !isV1(before[kube.IDOf(o)])
	})
	for _, o := range in.Before { // A migration also runs on the instances of a CRD that the release leaves alone.
		same := func(other *kube.Object) bool { return other.GetName() == o.GetName() }
		if kube.TypeOf(o) == kube.CRD && in.Migrators[kube.DefinedKind(o)] != nil && !slices.ContainsFunc(crds, same) {
			crds = append(crds, o)
		}
	}
	slices.SortFunc(crds, func(a, b *kube.Object) int { return cmp.Compare(a.GetName(), b.GetName()) })

	results := make([]Result, len(crds))
	var group errgroup.Group
	group.SetLimit(crdsAtOnce)
	for i, after := range crds {
		group.Go(func() error {
			results[i] = in.checkCRD(ctx, before[kube.IDOf(after)], after)
			if manifest := in.OLM[after.GetName()]; manifest != nil {
				results[i].Findings = in.underOLM(ctx, before[kube.IDOf(after)], manifest, results[i].Findings)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	all := joined(results)
	all.Findings = withOneRetiredUnchecked(all.Findings)
	return all, nil
}

func isV1(o *kube.Object) bool {
	return o != nil && o.GetAPIVersion() == apiextensionsv1.SchemeGroupVersion.String()
}

// checkCRD runs every instance check for one CRD.
func (in Instances) checkCRD(ctx context.Context, before, after *kube.Object) Result {
	if in.Migrators[kube.DefinedKind(before)] == nil && sameDefinition(before, after) {
		return Result{}
	}
	old, errOld := in.Parsed.ParseFor(in.Kubernetes, before)
	next, errNext := in.Parsed.ParseFor(in.Kubernetes, after)
	if err := cmp.Or(errOld, errNext); err != nil {
		return Result{Findings: []Finding{unparsed(kube.IDOf(after), err)}}
	}
	c := newCRDUpgrade(in, old, next)
	seen := c.scan(ctx)
	if version := c.withoutWebhook(seen.failure); version != nil {
		c = newCRDUpgrade(in, old, next, version)
		c.migrator = c.migrator.postponed("its CRD's conversion webhook does not answer")
		seen = c.scan(ctx)
	}

	impact := Impact{CRD: kube.IDOf(after), Affected: seen.affected()}
	for _, r := range c.routes {
		impact.Resources = append(impact.Resources, old.Resource(r.from.Name))
	}
	stored, migration := c.storedVersions(seen)
	impact.Storage, impact.ConvertedByWebhook = migration, migration != nil && !c.direct && seen.total > 0
	findings := slices.Concat(c.instanceFindings(seen), stored, c.unchecked(seen), c.retiredUnchecked(seen))
	impact.Blocking = slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Block })
	result := Result{Findings: append(findings, c.markIfUnused(c.schemaChanges(seen), seen)...)}
	if impact.Blocking || impact.Storage != nil {
		result.Impacts = []Impact{impact}
	}
	return result
}

// sameDefinition reports whether two CRDs agree in everything that affects instances. Such a pair need not be parsed,
// which is slow.
func sameDefinition(a, b *kube.Object) bool {
	webhook := func(o *kube.Object) bool {
		return kube.Field[string](o.Object, "spec", "conversion", "strategy") == string(apiextensionsv1.WebhookConverter)
	}
	x, y := kube.Map(a.Object, "spec"), kube.Map(b.Object, "spec")
	return kube.DefinedKind(a) == kube.DefinedKind(b) && webhook(a) == webhook(b) &&
		kube.Field[string](x, "scope") == kube.Field[string](y, "scope") &&
		kube.Field[bool](x, "preserveUnknownFields") == kube.Field[bool](y, "preserveUnknownFields") &&
		reflect.DeepEqual(x["versions"], y["versions"])
}
