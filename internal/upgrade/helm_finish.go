package upgrade

import (
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// addTo returns the evidence with the hooks and findings of a Helm release. A request that changes nothing runs no
// hooks, so that repeating a finished command is harmless.
func (h *helmTarget) addTo(evidence plan.Evidence, draft *plan.Draft, hookFindings []check.Finding) plan.Evidence {
	evidence.Findings, evidence.WithoutKeys = slices.Concat(evidence.Findings, h.findings), h.stable.Mask
	if h.repeatsBase() && !draft.Finish(evidence).Writes() {
		if len(h.hooks.Objects()) > 0 {
			evidence.Notes = append(evidence.Notes,
				"Nothing changes, so the chart's hooks do not run. Plain Helm would run them.")
		}
		return evidence
	}
	evidence.PreHooks, evidence.PostHooks = h.hooks.Pre.Steps(h.stable.Hooks), h.hooks.Post.Steps(h.stable.Hooks)
	evidence.Findings = slices.Concat(evidence.Findings, hookFindings, h.hooks.Findings())
	return evidence
}

// repeatsBase reports whether the new record would say nothing that the newest one, which is deployed, does not.
func (h *helmTarget) repeatsBase() bool {
	if h.base == nil || len(h.attempts) > 0 || h.base.record.Manifest != h.next.Manifest {
		return false
	}
	return h.base.supplement.Digest == h.digest || h.base.record.SameAs(h.next)
}

// records turns the revision that the pipeline has prepared into the supplement of the new record. It returns none if
// the plan changes nothing.
func (h *helmTarget) records(next history.Record, finished *plan.Plan) []history.Record {
	if h.repeatsBase() && !finished.Writes() {
		return nil
	}
	next.Installation, next.Number, next.Digest = history.HelmPrefix+h.next.Name, h.next.Version, h.digest
	next.Content.Objects = slices.DeleteFunc(slices.Clone(next.Content.Objects), func(o *kube.Object) bool {
		return owner.HelmRelease(o) != "" || kube.IDOf(o) == h.newNamespace
	})
	if h.resumes {
		stored := h.interrupted().supplement
		next.Time, next.Rewrites = stored.Time, next.Rewrites || stored.Rewrites
	}
	return []history.Record{next}
}

// ChartNotes returns the NOTES.txt of a Helm release, without the user's values and those of any Secret that the chart
// writes or reads. It is empty for any other plan, and for a rollback.
func (p *Plan) ChartNotes() string {
	h := p.target.helm
	if h == nil || h.operation == plan.Rollback {
		return ""
	}
	secrets := kube.SecretValuesOf(slices.Concat(h.hooks.Objects(), p.target.release.Objects))
	return p.Secrets.Hide(secrets.Hide(h.secrets.Hide(h.next.Info.Notes)))
}
