package upgrade

import (
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/release/plan"
)

// newSchedule is the Schedule stage of planning. It decides which instances are rewritten and when. It is pure.
func newSchedule(t target, draft *plan.Draft, e evaluation) (schedule.Schedule, error) {
	return schedule.Build(schedule.Input{
		Draft:     draft,
		Previews:  e.previews,
		Impacts:   e.impacts,
		Webhooks:  e.webhooks,
		Requested: t.request.Rules != nil || t.request.To != "",
		CRDsOnly:  t.request.CRDsOnly,
	})
}
