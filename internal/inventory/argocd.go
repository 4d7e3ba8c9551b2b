package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/oci"
)

// examineArgoCD fills in the details of an operator from its Application.
func (s *survey) examineArgoCD(ctx context.Context, o *subject) {
	application, err := s.findApplication(ctx, o.name)
	if err != nil {
		o.unchecked("what Argo CD reports: %v", err)
		o.findUpdate = func(context.Context) (Update, error) { return Update{}, err }
		return
	}
	outcomes := map[string]history.Status{
		"Failed": history.Failed, "Error": history.Failed, "Running": history.Pending, "Terminating": history.Pending,
	}
	if phase := kube.Field[string](application.Object, "status", "operationState", "phase"); outcomes[phase] != "" {
		o.unfinished(outcomes[phase],
			fmt.Sprintf("the last sync of %s is in the phase %s", kube.IDOf(application), phase),
			fmt.Sprintf("see `%s`", command("argocd", "app", "get", application.GetName())), versionsOf(o.workloads)...)
	}
	spec, from := argoChart(application, o.Chart.Name)
	target := kube.Field[string](spec, "targetRevision")
	if o.Chart.Name != from.Chart && o.Unfinished == "" && hasDeployed(application, target) {
		o.Chart = Chart{Name: from.Chart, Version: target}
	}
	o.findUpdate = func(context.Context) (Update, error) {
		if spec == nil {
			return Update{}, errors.New("its Application does not name its chart in a repository")
		}
		update, args, err := s.publishers.chartUpdate(from, o.Chart, target)
		release := cmp.Or(kube.Field[string](spec, "helm", "releaseName"), application.GetName())
		namespace := kube.Field[string](application.Object, "spec", "destination", "namespace")
		update.Command = checkTemplate(release, cmp.Or(namespace, "default"), args)
		return update, err
	}
}

// hasDeployed reports whether an Application's target is one version that the cluster runs. Without automatic sync, a
// new target can wait for weeks.
func hasDeployed(application *kube.Object, target string) bool {
	_, err := semver.Parse(strings.TrimPrefix(target, "v"))
	return err == nil && kube.Field[string](application.Object, "status", "sync", "status") == "Synced"
}

// findApplication returns the Application that Argo CD tracks by a name. That is NAMESPACE_NAME for one outside Argo
// CD's own namespace.
func (s *survey) findApplication(ctx context.Context, tracked string) (*kube.Object, error) {
	all, err := s.listOnce(ctx, schema.GroupKind{Group: "argoproj.io", Kind: "Application"})
	var found []*kube.Object
	for id, application := range all {
		if id.Name == tracked || id.Namespace+"_"+id.Name == tracked {
			found = append(found, application)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fmt.Errorf("the Application %s is not on this cluster", tracked)
	case len(found) > 1:
		return nil, fmt.Errorf("several namespaces have an Application %s", tracked)
	}
	return found[0], nil
}

// argoChart returns the source of an Application that is the chart with a name, or else its only chart. It returns nil
// if there is none.
func argoChart(application *kube.Object, name string) (spec map[string]any, from source.Origin) {
	specs := kube.Maps(application.Object, "spec", "sources")
	if len(specs) == 0 {
		specs = append(specs, kube.Map(application.Object, "spec", "source"))
	}
	charts := 0
	for _, candidate := range specs {
		url, chartName := kube.Field[string](candidate, "repoURL"), kube.Field[string](candidate, "chart")
		switch {
		case oci.IsRef(url) && path.Base(url) == name: // Argo CD 3 takes the whole reference, and needs no chart.
			url, chartName = path.Split(url)
		case chartName == "":
			continue
		case !strings.Contains(url, "://"): // Argo CD writes a Helm registry without a scheme.
			url = oci.Scheme + url
		}
		spec, from, charts = candidate, source.Origin{Repository: chart.RepositoryURL(url), Chart: chartName}, charts+1
		if chartName == name {
			return spec, from
		}
	}
	if charts != 1 {
		return nil, source.Origin{}
	}
	return spec, from
}
