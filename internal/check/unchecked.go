package check

import (
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/text"
)

// unchecked reports what the scan of the instances could not see or predict.
func (c *crdUpgrade) unchecked(seen *violationSet) []Finding {
	id := kube.IDOf(c.before.Object)
	if seen.failure != nil {
		return []Finding{Unreadable(id, seen.failure)}
	}
	var findings []Finding
	warn := func(about, message, fix string) {
		findings = append(findings, Finding{
			ID: NewID(Unchecked, id.Name, about), Check: Unchecked, Severity: Warn, Message: message, Fix: fix,
		}.About(id))
	}
	if why := c.unpredictableConversion(); why != "" && seen.total > 0 {
		warn("conversion", fmt.Sprintf("%s: %s, so what becomes of %s cannot be known beforehand",
			id.Name, why, text.Count(seen.total, "instance")),
			"have a backup of the instances, and try the upgrade on a copy of them")
	}
	for _, name := range c.before.Stored {
		if c.hides(name) && (seen.total > 0 || len(c.routes) == 0) && c.in.List != nil {
			warn(name, fmt.Sprintf("%s: instances may be stored in %s, which is not served, "+
				"so some of their values cannot be read", id.Name, name),
				fmt.Sprintf("set served: true on %s in the CRD, and check again", name))
		}
	}
	for _, g := range seen.of(Unchecked) {
		f := g.finding(c.before)
		f.Message = fmt.Sprintf("%s not checked: the old CRD has no version %s", c.instances(f.Count), g.variant)
		f.Fix = "give the instances as they are before the upgrade"
		findings = append(findings, f)
	}
	return findings
}

// unpredictableConversion describes a conversion that the upgrade causes and whose result depends on a webhook. It
// returns "" if there is none.
func (c *crdUpgrade) unpredictableConversion() string {
	from, to := c.before.Storage.Name, c.after.Storage.Name
	elsewhere := slices.ContainsFunc(c.before.Stored, func(name string) bool { return name != to })
	switch {
	case c.direct:
		return ""
	case from != to && c.after.Webhook:
		return fmt.Sprintf("storage moves from %s to %s through a conversion webhook", from, to)
	case !c.after.Webhook && elsewhere:
		return "the conversion webhook is removed while older versions are still stored"
	case !c.before.Webhook && elsewhere:
		return "a conversion webhook is added for versions that are already stored"
	}
	return ""
}

// hides reports whether instances stored in an unserved version may hold values that no list can show and that the
// upgrade erases.
func (c *crdUpgrade) hides(name string) bool {
	stored := c.before.Version(name)
	if stored == nil || stored.Served {
		return false
	}
	if c.before.Webhook && len(c.routes) > 0 {
		return false // A webhook must carry every value into the served versions.
	}
	next := c.after.Version(name)
	shown := slices.ContainsFunc(c.routes, func(r route) bool { return !crd.Compare(stored, r.from).Erases })
	return !shown && (next == nil || crd.Compare(stored, next).Erases)
}

// Unreadable returns the blocking finding for a CRD that could not be read, or whose instances could not be read.
func Unreadable(definition kube.ID, err error) Finding {
	return Finding{
		ID: NewID(Unchecked, definition.Name), Check: Unchecked, Severity: Block,
		Message: fmt.Sprintf("the instances of %s could not be checked: %v", definition.Name, err),
		Fix: "run as a user who may read the CRD and list its instances in all namespaces " +
			"(`opgrade manifests --reader` prints such a role), " +
			"and make sure that its conversion webhook, if it has one, is running",
	}.About(definition)
}

// unparsed returns the blocking finding for a CRD that could not be parsed.
func unparsed(definition kube.ID, err error) Finding {
	f := Unreadable(definition, err)
	f.Fix = "correct the CRD"
	return f
}
