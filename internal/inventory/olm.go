package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source/oci"
)

// examineOLM fills in the details of an operator from its CSVs and its Subscription.
func (s *survey) examineOLM(ctx context.Context, o *subject) {
	i := slices.IndexFunc(o.crds, func(crd *kube.Object) bool { return s.owners[crd.GetName()] != nil })
	if i < 0 { // OLM leaves the CRDs behind when it removes an operator.
		return
	}
	installed := s.owners[o.crds[i].GetName()]
	o.Bundle, o.version = installed.GetName(), packageOf(installed).Version
	if len(o.running) == 0 && phaseOf(installed) == olm.CSVPhaseSucceeded {
		o.Health = Healthy // OLM checks the Deployments itself.
	}
	for _, csv := range s.csvs[o.name] {
		o.Namespaces = append(o.Namespaces, csv.GetNamespace())
		o.reportCSV(csv, installed)
		if s.KubeMinor != 0 {
			o.Risks = append(o.Risks, s.csvAgainstKubeVersion(csv)...)
		}
	}
	subscription, err := s.findSubscription(ctx, installed.GetNamespace(), o.name)
	if err != nil {
		o.unchecked("what its Subscription reports: %v", err)
	}
	if subscription == nil {
		return
	}
	for _, condition := range []string{"InstallPlanFailed", "BundleUnpackFailed", "ResolutionFailed"} {
		if kube.Condition(subscription, condition)["status"] == "True" {
			o.unfinished(history.Failed, fmt.Sprintf("%s has the condition %s", kube.IDOf(subscription), condition),
				fmt.Sprintf("see `%s`", command("opgrade", "pending", "-n", subscription.GetNamespace())))
		}
	}
	o.findUpdate = func(ctx context.Context) (Update, error) {
		update, err := s.headFor(ctx, subscription)
		update.Installed = packageOf(installed).Version
		update.Command = command("opgrade", "approve", subscription.GetNamespace()+"/"+o.name, "--dry-run")
		if next := kube.Field[string](subscription.Object, "status", "currentCSV"); err != nil && next != "" &&
			next != o.Bundle {
			err = fmt.Errorf("%w; OLM offers %s next", err, next)
		}
		return update, err
	}
}

// reportCSV adds the risks that one of a package's CSVs shows. installed is the CSV that has been running.
func (o *subject) reportCSV(csv, installed *kube.Object) {
	id, phase := kube.IDOf(csv), phaseOf(csv)
	switch {
	case phase == olm.CSVPhaseReplacing || phase == olm.CSVPhaseDeleting:
	case csv == installed:
		o.reportHealth(id, health.Of(csv))
	case phase != olm.CSVPhaseSucceeded:
		status := history.Pending
		if phase == olm.CSVPhaseFailed {
			status = history.Failed
		}
		o.unfinished(status, fmt.Sprintf("%s has not succeeded: its %s", id, health.Of(csv).Reason),
			fmt.Sprintf("see `%s`", command("kubectl", "describe", "csv", id.Name, "-n", id.Namespace)))
	case id.Name != installed.GetName():
		o.Risks = append(o.Risks, Risk{
			Kind: MixedVersions, Message: fmt.Sprintf("%s and %s share their CRDs", kube.IDOf(installed), id),
			Fix: "upgrade them to the same version",
		})
	}
}

// findSubscription returns the Subscription to a package in a namespace, or nil.
func (s *survey) findSubscription(ctx context.Context, namespace, pkg string) (found *kube.Object, _ error) {
	all, err := s.listOnce(ctx, schema.GroupKind{Group: olm.GroupName, Kind: olm.SubscriptionKind})
	for id, subscription := range all {
		if id.Namespace == namespace && kube.Field[string](subscription.Object, "spec", "name") == pkg &&
			(found == nil || id.Name < found.GetName()) {
			found = subscription
		}
	}
	return found, err
}

// headFor returns the head of a Subscription's channel. It asks OLM's package server, and otherwise reads the catalog's
// image.
func (s *survey) headFor(ctx context.Context, subscription *kube.Object) (Update, error) {
	spec := kube.Map(subscription.Object, "spec")
	name, channel := kube.Field[string](spec, "name"), kube.Field[string](spec, "channel")
	id := kube.ID{
		Group: olm.GroupName, Kind: olm.CatalogSourceKind, Name: kube.Field[string](spec, "source"),
		Namespace: cmp.Or(kube.Field[string](spec, "sourceNamespace"), subscription.GetNamespace()),
	}
	described := func(channel string) string { return id.String() + ", channel " + channel }
	if status := s.servedPackages(ctx, id)[name]; status != nil {
		channel = cmp.Or(channel, kube.Field[string](status, "defaultChannel"))
		for _, listed := range kube.Maps(status, "channels") {
			if version := kube.Field[string](listed, "currentCSVDesc", "version"); listed["name"] == channel &&
				version != "" {
				return Update{Newest: version, Source: described(channel)}, nil
			}
		}
	}
	catalogSource, err := s.find(ctx, id)
	if catalogSource == nil {
		return Update{}, cmp.Or(err, fmt.Errorf("%s does not exist", id))
	}
	image := kube.Field[string](catalogSource.Object, "spec", "image")
	if image == "" {
		return Update{}, fmt.Errorf("%s has no image, and OLM's package server does not list the package", id)
	}
	pkg, err := s.publishers.pkg(oci.Scheme+image, name)
	if err != nil {
		return Update{}, err
	}
	head, err := headOf(pkg, channel)
	return Update{Newest: head, Source: described(cmp.Or(channel, pkg.DefaultChannel))}, err
}

// servedPackages returns the status of each PackageManifest of a CatalogSource, by the package's name. It returns none
// if the package server does not answer.
func (s *survey) servedPackages(ctx context.Context, catalogSource kube.ID) map[string]map[string]any {
	statuses, _ := s.packageManifests.Get(catalogSource, func() (map[string]map[string]any, error) {
		id := kube.ID{Group: "packages.operators.coreos.com", Kind: "PackageManifest"}
		id.Namespace = catalogSource.Namespace
		at, served := s.apis.Locate(id, "")
		if !served {
			return nil, nil
		}
		statuses := map[string]map[string]any{}
		selector := "catalog=" + catalogSource.Name + ",catalog-namespace=" + catalogSource.Namespace
		_, err := s.client.List(ctx, at, selector, func(o *kube.Object) {
			statuses[o.GetName()] = kube.Map(o.Object, "status")
			for _, channel := range kube.Maps(o.Object, "status", "channels") {
				keepOnly(channel, "name", "currentCSVDesc")
				keepOnly(kube.Map(channel, "currentCSVDesc"), "version")
			}
		})
		return statuses, err
	})
	return statuses
}
