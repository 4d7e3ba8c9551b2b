package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"opgrade.dev/opgrade/internal/release"
)

// reachTimeout is how long a cluster has to give its first answer.
const reachTimeout = 15 * time.Second

// APIs asks what the cluster serves. An aggregated API that is down is listed as such, and is no error.
func (c *Client) APIs(ctx context.Context) (release.APIs, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	var (
		groups []*metav1.APIGroup
		lists  []*metav1.APIResourceList
		down   *discovery.ErrGroupDiscoveryFailed
	)
	err := retryIf(ctx, overloaded, func() (err error) {
		groups, lists, err = discovery.ToDiscoveryInterfaceWithContext(c.Discovery).ServerGroupsAndResourcesWithContext(ctx)
		return err
	})
	if err != nil && !errors.As(err, &down) {
		return release.APIs{}, fmt.Errorf("cannot reach the cluster at %s: %w; check --kubeconfig and --context", c.Server, err)
	}
	apis := index(groups, lists)
	if down != nil {
		for version := range down.Groups {
			apis.Down = append(apis.Down, version.Group)
		}
	}
	return apis, nil
}

// index follows each group's own order of versions, which puts the preferred one first.
func index(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) release.APIs {
	resources := map[string][]metav1.APIResource{}
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	apis := release.APIs{Kinds: map[schema.GroupKind]release.API{}}
	for _, group := range groups {
		for _, version := range group.Versions {
			for _, resource := range resources[version.GroupVersion] {
				if strings.Contains(resource.Name, "/") {
					continue
				}
				kind := schema.GroupKind{Group: group.Name, Kind: resource.Kind}
				versions := append(slices.Clone(apis.Kinds[kind].Versions), version.Version)
				apis.Kinds[kind] = release.API{Resource: resource.Name, Namespaced: resource.Namespaced, Versions: versions}
			}
		}
	}
	return apis
}
