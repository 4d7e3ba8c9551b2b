package extension

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/source/oci"
)

// ErrNotFound means that the cluster has no ClusterExtension of the requested name.
var ErrNotFound = errors.New("there is no such ClusterExtension")

// Client reads a cluster's extensions and their catalogs. It pulls each catalog image once, however many extensions
// use it, and is not safe for concurrent use.
type Client struct {
	cluster *cluster.Client
	apis    kube.APIs
	puller  oci.Puller
	// pulled holds the outcome of reading each catalog image, by its reference, which names a digest.
	pulled map[string]pulledCatalog
}

type pulledCatalog struct {
	content *catalog.Catalog
	err     error
}

// clusterCatalog holds the fields of a ClusterCatalog that opgrade reads.
type clusterCatalog struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Priority         int32  `json:"priority"`
		AvailabilityMode string `json:"availabilityMode"`
	} `json:"spec"`
	Status struct {
		ResolvedSource struct {
			Image struct {
				Ref string `json:"ref"`
			} `json:"image"`
		} `json:"resolvedSource"`
	} `json:"status"`
}

// NewClient returns a Client for a cluster, which need not have OLM v1.
func NewClient(ctx context.Context, c *cluster.Client, puller oci.Puller) (*Client, error) {
	apis, err := c.APIs(ctx)
	return &Client{cluster: c, apis: apis, puller: puller, pulled: map[string]pulledCatalog{}}, err
}

// hasOLM asks discovery, because a request for a kind that is not served may be answered with Forbidden.
func (c *Client) hasOLM() bool {
	at := extensionAddress("")
	return c.apis.Serves(at.GroupKind().WithVersion(at.Version))
}

// Extensions returns the cluster's extensions, sorted by name.
func (c *Client) Extensions(ctx context.Context) ([]*Extension, error) {
	if !c.hasOLM() {
		return nil, nil
	}
	return list[Extension](ctx, c.cluster, extensionAddress(""), "")
}

// get returns an extension, both as an object and as an Extension.
func (c *Client) get(ctx context.Context, name string) (*kube.Object, *Extension, error) {
	if !c.hasOLM() {
		return nil, nil, ErrNotFound
	}
	o, err := c.cluster.Get(ctx, extensionAddress(name))
	if err != nil {
		return nil, nil, err
	}
	if o == nil {
		return nil, nil, ErrNotFound
	}
	e, err := kube.As[Extension](o)
	return o, e, err
}

// Offers returns the extension's package from each catalog that OLM would search. It fails if any of those catalogs
// cannot be read, because that one might be OLM's choice.
func (c *Client) Offers(ctx context.Context, e *Extension) ([]Offer, error) {
	filter, selector := e.Spec.Source.Catalog, labels.Everything()
	if filter.Selector != nil {
		var err error
		if selector, err = metav1.LabelSelectorAsSelector(filter.Selector); err != nil {
			return nil, fmt.Errorf("%s: spec.source.catalog.selector: %w", e.ID(), err)
		}
	}
	catalogs, err := list[clusterCatalog](ctx, c.cluster, address("ClusterCatalog", ""), selector.String())
	if err != nil {
		return nil, err
	}
	var offers []Offer
	for _, listed := range catalogs {
		if listed.Spec.AvailabilityMode == "Unavailable" {
			continue
		}
		content, err := c.pull(ctx, listed.Status.ResolvedSource.Image.Ref)
		if err != nil {
			return nil, fmt.Errorf("ClusterCatalog %s: %w", listed.Name, err)
		}
		i := slices.IndexFunc(content.Packages, func(p *catalog.Package) bool { return p.Name == filter.PackageName })
		if i < 0 {
			continue
		}
		p := content.Packages[i]
		if p.Problem != "" {
			return nil, fmt.Errorf("ClusterCatalog %s: package %s is broken: %s", listed.Name, p.Name, p.Problem)
		}
		offers = append(offers, Offer{Catalog: listed.Name, Priority: listed.Spec.Priority, Package: p})
	}
	if len(offers) == 0 {
		return nil, fmt.Errorf("no ClusterCatalog that %s selects has the package %s", e.ID(), filter.PackageName)
	}
	return offers, nil
}

// pull reads the image that catalogd has unpacked. catalogd itself answers only inside the cluster.
func (c *Client) pull(ctx context.Context, image string) (*catalog.Catalog, error) {
	if image == "" {
		return nil, errors.New("OLM has not unpacked it; see its status")
	}
	result, known := c.pulled[image]
	if !known {
		result.content, result.err = catalog.Reader{Puller: c.puller}.Read(ctx, oci.Scheme+image)
		c.pulled[image] = result
	}
	return result.content, result.err
}

func list[T any](ctx context.Context, c *cluster.Client, at kube.Address, selector string) ([]*T, error) {
	objects, err := c.List(ctx, at, selector, nil)
	if err != nil {
		return nil, err
	}
	typed := make([]*T, len(objects))
	for i, o := range objects {
		if typed[i], err = kube.As[T](o); err != nil {
			return nil, err
		}
	}
	return typed, nil
}
