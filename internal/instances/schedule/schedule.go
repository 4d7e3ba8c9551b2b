package schedule

import (
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// Input is everything that a Schedule is built from.
type Input struct {
	Draft *plan.Draft
	// Previews say what the rules or a rollback would do to the instances of each CRD, in the order of the CRDs' names.
	Previews []*preview.Preview
	// Impacts are what the checks found out about the instances of each CRD.
	Impacts []check.Impact
	// Webhooks may be left empty unless NeedsWebhooks is true for the previews.
	Webhooks Webhooks
	// Requested says that the user asked for a migration, with --rules or --to.
	Requested bool
	// CRDsOnly says that another tool upgrades the operator's workloads.
	CRDsOnly bool
}

// Schedule is what an upgrade does to instances.
type Schedule struct {
	// Steps is the part that goes into the plan.
	Steps plan.Schedule
	// Migrations has an element for each CRD whose instances are rewritten, in the order of the CRDs' names.
	Migrations []CRDMigration
	// Stop lists the workloads that are scaled to zero while instances are rewritten.
	Stop     []kube.ID
	Findings []check.Finding
	Notes    []string
}

// Build decides which instances are rewritten and when. It changes nothing in its input.
func Build(in Input) (Schedule, error) {
	var s Schedule
	migrations := map[kube.ID]CRDMigration{}
	for _, impact := range in.Impacts {
		if impact.Storage != nil {
			migrations[impact.CRD] = CRDMigration{CRD: impact.CRD, Storage: impact.Storage}
		}
	}
	for _, p := range in.Previews {
		if p.Count() == 0 || in.canSkip(p) {
			continue
		}
		stop, findings := in.decideStop(p)
		m := CRDMigration{CRD: kube.IDOf(p.Live.Object)}
		m.Storage, m.Rewrite = migrations[m.CRD].Storage, in.newRewrite(p, stop)
		if stop {
			s.Stop = append(s.Stop, operatorOf(in.Draft, p.Resource())...)
			if err := m.Rewrite.useTransitionalCRD(m.Storage); err != nil {
				return Schedule{}, err
			}
		}
		migrations[m.CRD] = m
		s.Findings = slices.Concat(s.Findings, changedSinceMigration(p), findings)
		s.Notes = append(s.Notes, describe(in.Draft, m.Rewrite))
	}
	s.Migrations = slices.SortedFunc(maps.Values(migrations), func(a, b CRDMigration) int { return a.CRD.Compare(b.CRD) })
	slices.SortFunc(s.Stop, kube.ID.Compare)
	s.Stop = slices.Compact(s.Stop)
	s.Steps = steps(in.Draft, s.Migrations, s.Stop)
	return s, nil
}

// For returns what the schedule does to the instances of a CRD. The result is zero if it leaves them alone.
func (s Schedule) For(id kube.ID) CRDMigration {
	if i := slices.IndexFunc(s.Migrations, func(m CRDMigration) bool { return m.CRD == id }); i >= 0 {
		return s.Migrations[i]
	}
	return CRDMigration{}
}

// canSkip reports whether --no-wait may skip a migration that was not requested and only updates the recorded version.
// A release's own rules stay in every later release, so they would otherwise rule out --no-wait for good.
func (in Input) canSkip(p *preview.Preview) bool {
	return in.Draft.Input().NoWait && !in.Requested && p.Restoration == nil &&
		!p.ChangesContent && !p.NeedsTransitionalCRD
}

func (in Input) newRewrite(p *preview.Preview, stopped bool) *Rewrite {
	w := &Rewrite{
		Preview: p, Under: p.Next, Version: p.Next.Preferred().Name, Stopped: stopped,
		Skip: map[kube.ID]bool{}, Accepted: map[kube.ID]bool{},
	}
	if current := p.Live.Preferred().Name; !p.NoConversionWebhook() && p.Next.Serves(current) {
		w.Version = current // The checks saw the instances at this version, and the webhook may show others differently.
	}
	for _, id := range slices.AppendSeq(in.Draft.Deleted(), maps.Keys(kube.Index(in.Draft.After))) {
		w.Skip[id] = true
	}
	// Blocking findings name these instances, so the plan is applied only if the user has accepted those findings.
	accepted := p.Changed
	for _, impact := range in.Impacts {
		if impact.CRD == kube.IDOf(p.Live.Object) {
			accepted = slices.Concat(accepted, impact.Affected)
		}
	}
	for _, id := range accepted {
		w.Accepted[id] = true
	}
	return w
}

// useTransitionalCRD makes the rewrite run under a CRD that has both the old and the new fields, unless the schema
// stays the same. The CRD's storage migration may be nil.
func (w *Rewrite) useTransitionalCRD(storage *check.StorageMigration) (err error) {
	next := w.Next.Object
	if storage != nil {
		next = storage.Serving
	} else if merge.SameSchemas(w.Live.Object, next) {
		return nil
	}
	// An API server that has not loaded the transitional CRD yet still shows every value at the old version.
	w.Version = w.Live.Preferred().Name
	w.Under, err = crd.Parse(preview.TransitionalCRD(w.Live.Object, next, w.Version))
	return err
}

// describe returns the plan's note about a rewrite.
func describe(d *plan.Draft, w *Rewrite) string {
	what := "Migrates " + countOf(w.Preview, w.Count()) + " to " + w.Migration.To
	if w.Restoration != nil {
		what = "Restores " + countOf(w.Preview, w.Count()) + " as saved before the migration"
	}
	if !w.Stopped {
		return what + ", once the release's operator runs."
	}
	if w.Transitional() {
		what += ", under a transitional CRD that has both the old and the new fields"
	}
	var names []string
	for _, id := range operatorOf(d, w.Resource()) {
		names = append(names, id.String())
	}
	if names == nil {
		return what + ". The installation has no workload to stop: make sure that no operator writes them meanwhile."
	}
	return what + ". Meanwhile the operator is stopped: " + strings.Join(names, ", ") + "."
}

// changedSinceMigration blocks a rollback that would undo changes which someone made after the migration.
func changedSinceMigration(p *preview.Preview) []check.Finding {
	if len(p.Changed) == 0 {
		return nil
	}
	changed := check.Finding{
		ID: check.NewID(check.DataLoss, p.Live.Name(), "changed"), Check: check.DataLoss, Severity: check.Block,
		Message: countOf(p, len(p.Changed)) +
			" changed since the migration, and restoring what was saved would undo those changes",
		Fix: "take the changes back; or accept this, and make them again from the backup",
	}
	return []check.Finding{changed.About(slices.SortedFunc(slices.Values(p.Changed), kube.ID.Compare)...)}
}

func countOf(p *preview.Preview, n int) string { return text.Count(n, p.Live.Kind.Kind+" instance") }
