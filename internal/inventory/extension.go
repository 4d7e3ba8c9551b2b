package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"opgrade.dev/opgrade/internal/approval/extension"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source/chart"
)

// extensionCatalogs reads the catalogs of OLM v1 for one extension at a time.
type extensionCatalogs struct {
	sync.Mutex
	client *extension.Client
}

// examineExtension fills in the details of an operator from its ClusterExtension.
func (s *survey) examineExtension(ctx context.Context, o *subject) {
	id := kube.ID{Group: "olm.operatorframework.io", Kind: "ClusterExtension", Name: o.name}
	live, err := s.find(ctx, id)
	var e *extension.Extension
	if live != nil {
		e, err = kube.As[extension.Extension](live)
	}
	if live == nil || err != nil {
		o.unchecked("what OLM reports: %v", cmp.Or(err, fmt.Errorf("%s does not exist", id)))
		return
	}
	installed := e.Status.Install.Bundle
	o.Chart, o.Bundle, o.version = Chart{}, installed.Name, cmp.Or(installed.Version, o.version)
	o.Namespaces = append(o.Namespaces, e.Spec.Namespace)
	// Progressing has the reason Succeeded once OLM has installed what the spec asks for.
	progressing := kube.Condition(live, "Progressing")
	if reason := kube.Field[string](progressing, "reason"); reason != "" && reason != "Succeeded" {
		status := history.Failed
		if reason == "RollingOut" {
			status = history.Pending
		}
		o.unfinished(status, fmt.Sprintf("%s has not reached what it asks for: %s", id, reason),
			fmt.Sprintf("see `%s`", command("kubectl", "describe", "clusterextension", id.Name)))
	}
	o.findUpdate = func(ctx context.Context) (Update, error) { return s.extensionUpdate(ctx, e) }
}

// extensionUpdate returns the newest version in the catalogs and channels that an extension selects.
func (s *survey) extensionUpdate(ctx context.Context, e *extension.Extension) (_ Update, err error) {
	s.catalogs.Lock()
	defer s.catalogs.Unlock()
	if s.catalogs.client == nil {
		client, err := extension.NewClient(ctx, s.client, s.publishers.puller)
		if err != nil {
			return Update{}, err
		}
		s.catalogs.client = client
	}
	offers, err := s.catalogs.client.Offers(ctx, e)
	if err != nil {
		return Update{}, err
	}
	filter, catalogs := e.Spec.Source.Catalog, map[string]string{}
	var published []chart.Published
	for _, offer := range offers {
		for _, channel := range offer.Package.Channels {
			if len(filter.Channels) > 0 && !slices.Contains(filter.Channels, channel.Name) {
				continue
			}
			for _, entry := range channel.Entries {
				version := entry.Version.String()
				published, catalogs[version] = append(published, chart.Published{Version: version}), offer.Catalog
			}
		}
	}
	update, err := newestOf(published, e.Status.Install.Bundle.Version, filter.Version) // OLM v1 has Helm's ranges.
	if err != nil {
		return Update{}, fmt.Errorf("the channels of %s have no released version", e.ID())
	}
	update.Source = "ClusterCatalog/" + catalogs[update.Newest]
	update.Command = command("opgrade", "approve", e.Name, "--dry-run")
	return update, nil
}
