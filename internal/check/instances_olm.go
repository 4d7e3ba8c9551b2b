package check

import (
	"context"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// underOLM adds to one CRD's findings the errors that would make OLM fail its InstallPlan. These blocks are final:
// OLM does not retry a failed plan, so accepting one could not help. manifest is the CRD as the bundle has it.
func (in Instances) underOLM(ctx context.Context, live, manifest *kube.Object, findings []Finding) []Finding {
	before, errBefore := crd.Parse(live)
	after, errAfter := crd.Parse(manifest)
	if errBefore != nil || errAfter != nil {
		return findings // checkCRD reports a CRD that does not parse.
	}
	c := &crdUpgrade{in: in, before: before, after: after}
	seen := c.validateAsOLM(ctx)
	for i, f := range findings {
		droppedVersion := f.Check == StoredVersion && f.Severity == Block
		redefined := f.ID == NewID(f.Check, before.Name(), redefinedCRD) && c.redefined() != ""
		if droppedVersion || redefined {
			findings[i].Severity, findings[i].Final = Block, true
		}
	}
	var refusals []Finding
	paths := map[string]bool{}
	for _, g := range seen.groups {
		refusals, paths[g.field] = append(refusals, c.olmFinding(g)), true
	}
	if seen.failure != nil {
		refusals = append(refusals, Unreadable(kube.IDOf(live), seen.failure))
	}
	return append(refusals, slices.DeleteFunc(findings, func(f Finding) bool {
		return f.Check == InvalidInstance && !f.Final && paths[f.Path] ||
			seen.failure != nil && f.ID == NewID(Unchecked, before.Name())
	})...)
}

// validateAsOLM follows validateV1CRDCompatibility in OLM's pkg/controller/operators/catalog/operator.go. OLM lists
// the instances at every version that stays served, even if the CRD does not change, and validates each as it is
// read: with its status, and without ratcheting, the new schema's defaults or CEL rules. If the manifest names a
// conversion webhook, only the lists must succeed.
func (c *crdUpgrade) validateAsOLM(ctx context.Context) *violationSet {
	seen := newViolationSet(c.before.Kind)
	defer seen.close()
	for _, version := range c.after.Versions {
		if !version.Served || !c.before.Serves(version.Name) {
			continue
		}
		_, seen.failure = c.scanVersion(ctx, version.Name, seen, 0, func(_ context.Context, live instance) []violation {
			if c.after.Webhook {
				return nil
			}
			var violations []violation
			for _, problem := range version.ValidateOpenAPI(live.Object.Object) {
				v := violationAt(InvalidInstance, Block, problem.Path)
				if v.note = problem.Reason; version != c.after.Preferred() {
					v.note += " at " + version.Name
				}
				if problem.OutOfRange() {
					v.variant = outOfRange
				}
				violations = append(violations, v)
			}
			return violations
		})
		if seen.failure != nil {
			break
		}
	}
	return seen
}

// olmFinding reports a group of instances that OLM's validation would reject.
func (c *crdUpgrade) olmFinding(g *group) Finding {
	f := g.finding(c.before)
	f.Message = fmt.Sprintf("%s; OLM would fail the InstallPlan, because the new schema rejects %s",
		g.reasons(), c.instances(f.Count))
	f.Fix = "correct the instances before the upgrade; OLM validates each in full, its status included"
	if f.Final = g.variant != outOfRange; !f.Final {
		f.Fix += "; accept this only if your OLM is too old to enforce number formats"
	}
	return f
}
