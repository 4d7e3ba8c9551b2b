package check

import "fmt"

func (c *crdUpgrade) leftBehindFinding(g *group) Finding {
	f := g.finding(c.before)
	f.Message = fmt.Sprintf("%s will not be migrated: %s", c.instances(f.Count), g.variant)
	f.Fix = "nothing, if that is intended; `opgrade instances migrate` can migrate them later"
	return f
}
