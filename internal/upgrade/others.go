package upgrade

import (
	"context"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// refreshOthers lists the installations again if a live object has the label of one that the plan does not know.
// That installation may have started after the revisions were read, and its objects would pass for nobody's. It records
// a revision before it writes any object, so a second listing has it.
func (p *planning) refreshOthers(ctx context.Context) error {
	unknown := func(live *kube.Object) bool {
		name := kube.InstallationOf(live)
		return name != "" && name != p.request.Installation && !slices.Contains(p.input.Others, name)
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(p.input.Live)), unknown) {
		return nil
	}
	logs, err := p.History.Logs(ctx)
	delete(logs, p.request.Installation)
	p.input.Others = slices.Sorted(maps.Keys(logs))
	return err
}
