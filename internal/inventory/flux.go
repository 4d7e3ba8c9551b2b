package inventory

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/chart"
)

const fluxSources = "source.toolkit.fluxcd.io"

// examineFlux fills in the details of an operator from its HelmRelease or Kustomization.
func (s *survey) examineFlux(ctx context.Context, o *subject) {
	marked := slices.Concat(o.running, o.crds)[0]
	_, isHelm := owner.HelmDriver(marked)
	id := kube.ID{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization", Namespace: o.namespace, Name: o.name}
	if isHelm {
		id.Group, id.Kind = "helm.toolkit.fluxcd.io", "HelmRelease"
	}
	driver, err := s.find(ctx, id)
	if driver == nil {
		err, driver = cmp.Or(err, fmt.Errorf("this cluster has no %s", id)), &kube.Object{}
		o.unchecked("what Flux reports: %v", err)
	}
	// The condition's message is not quoted, because it may hold the values of a Secret.
	if ready := kube.Condition(driver, "Ready"); ready["status"] == "False" || ready["status"] == "Unknown" {
		reason := kube.Field[string](ready, "reason")
		if status, unfinished := fluxOutcome(reason, isHelm); unfinished {
			o.unfinished(status, fmt.Sprintf("%s is not ready: %s", id, reason),
				fmt.Sprintf("see `%s`",
					command("kubectl", "describe", id.Kind+"."+id.Group, id.Name, "-n", id.Namespace)))
		}
	}
	if !isHelm {
		return
	}
	target, _ := owner.HelmReleaseOf(marked)
	storage := cmp.Or(kube.Field[string](driver.Object, "spec", "storageNamespace"), o.namespace)
	s.examineRelease(ctx, o, helmRelease{name: cmp.Or(target.Name, o.name), namespace: storage})
	o.findUpdate = func(ctx context.Context) (Update, error) {
		if err != nil {
			return Update{}, err
		}
		from, allowed, err := s.fluxChart(ctx, driver)
		if err != nil {
			return Update{}, err
		}
		update, args, err := s.publishers.chartUpdate(from, o.Chart, allowed)
		update.Command = checkTemplate(target.Name, target.Namespace, args)
		if storage == target.Namespace { // Otherwise Helm's command line cannot find the release and its values.
			update.Command = command(slices.Concat([]string{"opgrade", "helm", "check", target.Name}, args,
				[]string{"-n", storage, "--reset-then-reuse-values"})...)
		}
		return update, err
	}
}

// fluxOutcome interprets the reason why a Flux object is not ready. Flux rolls a failed upgrade back, after which
// Helm's newest record shows nothing wrong. A Kustomization is Progressing each time that Flux looks at it.
func fluxOutcome(reason string, isHelm bool) (_ history.Status, unfinished bool) {
	switch reason {
	case "Progressing":
		return history.Pending, isHelm
	case "DependencyNotReady":
		return history.Pending, true
	}
	return history.Failed, true
}

// fluxChart returns where a HelmRelease takes its chart from, and the versions that it allows.
func (s *survey) fluxChart(ctx context.Context, release *kube.Object) (_ source.Origin, allowed string, _ error) {
	spec, holder := kube.Map(release.Object, "spec", "chart", "spec"), release
	if ref := kube.Map(release.Object, "spec", "chartRef"); ref != nil {
		referred, err := s.fluxSource(ctx, release, ref)
		if err != nil {
			return source.Origin{}, "", err
		}
		spec, holder = kube.Map(referred.Object, "spec"), referred
		if referred.GetKind() == "OCIRepository" {
			parent, name := path.Split(chart.RepositoryURL(kube.Field[string](spec, "url")))
			allowed = cmp.Or(kube.Field[string](spec, "ref", "semver"), kube.Field[string](spec, "ref", "tag"))
			return source.Origin{Repository: chart.RepositoryURL(parent), Chart: name}, allowed, nil
		}
	}
	ref := kube.Map(spec, "sourceRef")
	if ref["kind"] != "HelmRepository" {
		return source.Origin{}, "", fmt.Errorf("its chart is in a %s, which lists no versions", ref["kind"])
	}
	repository, err := s.fluxSource(ctx, holder, ref)
	if err != nil {
		return source.Origin{}, "", err
	}
	url := chart.RepositoryURL(kube.Field[string](repository.Object, "spec", "url"))
	return source.Origin{Repository: url, Chart: kube.Field[string](spec, "chart")},
		kube.Field[string](spec, "version"), nil
}

// fluxSource returns the source object that a reference in holder names.
func (s *survey) fluxSource(ctx context.Context, holder *kube.Object, ref map[string]any) (*kube.Object, error) {
	id := kube.ID{
		Group: fluxSources, Kind: kube.Field[string](ref, "kind"), Name: kube.Field[string](ref, "name"),
		Namespace: cmp.Or(kube.Field[string](ref, "namespace"), holder.GetNamespace()),
	}
	found, err := s.find(ctx, id)
	if found == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s does not exist", id))
	}
	return found, nil
}
