package inventory

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/text"
)

// helmRelease names a Helm release. Its namespace is the one that holds the records.
type helmRelease struct{ name, namespace string }

// helmFacts is what a release's records tell. It is small, so that the records need not be kept.
type helmFacts struct {
	history helm.History
	// chart and version are those of the last revision that succeeded, or else of the newest.
	chart   Chart
	version string
	// attempted is the chart of the newest revision.
	attempted Chart
	risks     []Risk
	unchecked []string
}

// chartLabel splits the label helm.sh/chart. Charts write the plus sign of a version as an underscore there.
var chartLabel = regexp.MustCompile(`^(.+?)-(v?\d+\.\d+\.\d+.*)$`)

// chartInLabels returns the chart that the first labelled object names. It stands in for a record that cannot be read.
func chartInLabels(objects []*kube.Object) Chart {
	for _, o := range objects {
		if parts := chartLabel.FindStringSubmatch(o.GetLabels()["helm.sh/chart"]); parts != nil {
			return Chart{Name: parts[1], Version: strings.ReplaceAll(parts[2], "_", "+")}
		}
	}
	return Chart{}
}

// examineHelm fills in the details of an operator that plain Helm, or opgrade on its behalf, has installed.
func (s *survey) examineHelm(ctx context.Context, o *subject) {
	if o.namespace == "" { // These are the CRDs of some chart's crds/ folder, and their operator was not found.
		return
	}
	release := helmRelease{name: o.name, namespace: o.namespace}
	facts := s.examineRelease(ctx, o, release)
	seen := []helmRelease{release}
	for _, crd := range o.crds { // The CRDs may be in a release of their own.
		marked, found := owner.HelmReleaseOf(crd)
		if other := (helmRelease{marked.Name, marked.Namespace}); found && !slices.Contains(seen, other) {
			seen = append(seen, other)
			s.addRisksOf(ctx, o, other)
		}
	}
	o.findUpdate = func(ctx context.Context) (Update, error) {
		from, err := s.rememberedOrigin(ctx, release, facts)
		if err == nil && from.Repository == "" {
			from, err = s.publishers.repositoryWith(o.Chart)
		}
		if err != nil {
			return Update{}, err
		}
		update, args, err := s.publishers.chartUpdate(from, o.Chart, "")
		update.Command = command(slices.Concat(
			[]string{"opgrade", "helm", "plan", release.name}, args, []string{"-n", release.namespace})...)
		return update, err
	}
}

// examineRelease fills in an operator's chart from the records of its release, and adds the release's risks.
func (s *survey) examineRelease(ctx context.Context, o *subject, release helmRelease) helmFacts {
	facts := s.addRisksOf(ctx, o, release)
	o.Chart, o.sawManifests = cmp.Or(facts.chart, o.Chart), facts.chart != Chart{}
	runsOld := func(w *kube.Object) bool { return runningVersion([]*kube.Object{w}) == facts.version }
	// If it is not known which workload is the operator, any that an upgrade has left behind may be it.
	leftBehind := o.presumed && o.Unfinished != "" && slices.ContainsFunc(o.running, runsOld)
	if facts.version != "" && (o.version == "" || leftBehind) {
		o.version = facts.version
	}
	return facts
}

// addRisksOf adds the risks of a release to an operator. It does not quote a failed revision's description, which may
// hold the values of a Secret.
func (s *survey) addRisksOf(ctx context.Context, o *subject, release helmRelease) helmFacts {
	facts, err := s.releases.Get(release, func() (helmFacts, error) { return s.readRelease(ctx, release) })
	if last := facts.history.Last(); facts.history.Installed() && last.Status != common.StatusDeployed {
		status := history.Pending
		if last.Status == common.StatusFailed {
			status = history.Failed
		}
		message := fmt.Sprintf("revision %d of the Helm release %s is %s", last.Revision, release.name, last.Status)
		if facts.attempted != facts.chart {
			message += fmt.Sprintf(", on the way from chart %s to %s", facts.chart.Version, facts.attempted.Version)
		}
		o.unfinished(status, message, fmt.Sprintf("see `%s`, then upgrade again or roll back",
			command("helm", "history", release.name, "-n", release.namespace)),
			text.Shorten(versionsOf(o.workloads), shownDetails)...)
	}
	o.Risks, o.Unchecked = append(o.Risks, facts.risks...), append(o.Unchecked, facts.unchecked...)
	if err != nil {
		o.unchecked("Helm's revisions, edits and crds/ folder: %v", err)
	}
	return facts
}

// rememberedOrigin returns where opgrade last took a release's chart from. It is zero if opgrade has not upgraded the
// release since it was installed, or if that was with another chart.
func (s *survey) rememberedOrigin(ctx context.Context, release helmRelease, facts helmFacts) (source.Origin, error) {
	if !slices.ContainsFunc(facts.history, func(e helm.Entry) bool { return e.Run != "" }) {
		return source.Origin{}, nil
	}
	log, err := history.Store{Cluster: s.client, Namespace: release.namespace}.Log(ctx, history.HelmPrefix+release.name)
	for _, r := range slices.Backward(log) {
		if r.Origin.Chart == facts.chart.Name {
			return r.Origin, nil
		}
	}
	return source.Origin{}, err
}
