// Package cluster is opgrade's client for the API server. It reads live objects, sends dry runs and writes, pages
// through large lists, and retries requests that fail for a temporary reason. Start with Client. Writes are in
// write.go, and errors.go classifies the server's errors.
package cluster

import (
	"fmt"
	"net/url"
	"sync/atomic"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/kube"
)

// Parallel is the maximum number of concurrent requests in one operation. The client has no rate limit of its own, and
// relies on the server's API Priority and Fairness.
const Parallel = 16

// Client is a connection to one cluster. It caches nothing, and is safe for concurrent use.
type Client struct {
	Typed     kubernetes.Interface
	Dynamic   dynamic.Interface
	Metadata  metadata.Interface
	Discovery discovery.DiscoveryInterface
	// REST sends JSON requests to arbitrary API paths.
	REST rest.Interface
	// Server is the API server's address, without credentials.
	Server string
	// Manager is the field manager of the writes that go through Write and DryRun.
	Manager string

	// reached is true once a discovery request has succeeded.
	reached atomic.Bool
}

// New returns a client for config. It does not contact the cluster.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = kube.Manager
	config.QPS = -1
	config.RateLimiter = nil
	config.WarningHandlerWithContext = rest.NoWarnings{} // Plans show the dry runs' warnings.
	c := &Client{Server: config.Host, Manager: kube.Manager}
	if address, err := url.Parse(config.Host); err == nil {
		c.Server = address.Redacted()
	}
	if err := c.connect(config); err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", c.Server, err)
	}
	return c, nil
}

// As returns a client on the same connection that writes under another field manager.
func (c *Client) As(manager string) *Client {
	other := &Client{
		Typed: c.Typed, Dynamic: c.Dynamic, Metadata: c.Metadata, Discovery: c.Discovery, REST: c.REST,
		Server: c.Server, Manager: manager,
	}
	other.reached.Store(c.reached.Load())
	return other
}

func (c *Client) connect(config *rest.Config) error {
	http, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	if c.Typed, err = kubernetes.NewForConfigAndClient(config, http); err != nil {
		return err
	}
	c.Discovery = c.Typed.Discovery()
	if c.Metadata, err = metadata.NewForConfigAndClient(config, http); err != nil {
		return err
	}
	if c.REST, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), http); err != nil {
		return err
	}
	c.Dynamic = dynamic.New(c.REST)
	return nil
}
