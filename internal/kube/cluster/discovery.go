package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"

	"opgrade.dev/opgrade/internal/kube"
)

// reachTimeout limits how long discovery may take, so that a wrong address fails quickly.
const reachTimeout = 15 * time.Second

// APIs returns the kinds that the cluster serves and its Kubernetes version. An unavailable aggregated API is not an
// error: its group is listed in the result's Down field.
func (c *Client) APIs(ctx context.Context) (kube.APIs, error) {
	apis, err := c.discover(ctx)
	if err != nil {
		return kube.APIs{}, err
	}
	c.reached.Store(true)
	// The user may be forbidden to read the version. The checks then warn that the version is unknown.
	var info version.Info
	err = read(ctx, c.REST.Get().AbsPath("/version"), &info)
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return kube.APIs{}, fmt.Errorf("reading the version of the cluster at %s: %w", c.Server, err)
	}
	apis.Kubernetes = kube.KubernetesOf(info)
	return apis, nil
}

func (c *Client) discover(ctx context.Context) (kube.APIs, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	var (
		groups []*metav1.APIGroup
		lists  []*metav1.APIResourceList
		down   *discovery.ErrGroupDiscoveryFailed
	)
	// If the server has never responded, its address is more likely wrong than the server restarting. A failure to
	// connect is then reported without retrying.
	again := func(err error) bool {
		return overloaded(err) || disconnected(err) || c.reached.Load() && Transient(err)
	}
	err := retryIf(ctx, again, func() (err error) {
		groups, lists, err = discovery.ToDiscoveryInterfaceWithContext(c.Discovery).ServerGroupsAndResourcesWithContext(ctx)
		return err
	})
	if err != nil && !errors.As(err, &down) {
		return kube.APIs{}, fmt.Errorf("cannot reach the cluster at %s: %w; check --kubeconfig and --context",
			c.Server, err)
	}
	apis := index(groups, lists)
	if down != nil {
		for version := range down.Groups {
			apis.Down = append(apis.Down, version.Group)
		}
	}
	return apis, nil
}

// disconnected reports whether a connection was made and then broke.
func disconnected(err error) bool {
	return utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// index builds APIs from discovery results. It keeps each group's order of versions, which has the preferred version
// first.
func index(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) kube.APIs {
	resources := map[string][]metav1.APIResource{}
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	apis := kube.APIs{Kinds: map[schema.GroupKind]kube.API{}}
	for _, group := range groups {
		for _, version := range group.Versions {
			for _, resource := range resources[version.GroupVersion] {
				if strings.Contains(resource.Name, "/") {
					continue
				}
				kind := schema.GroupKind{Group: group.Name, Kind: resource.Kind}
				versions := append(slices.Clone(apis.Kinds[kind].Versions), version.Version)
				apis.Kinds[kind] = kube.API{
					Resource:   resource.Name,
					Namespaced: resource.Namespaced,
					Versions:   versions,
				}
			}
		}
	}
	return apis
}
