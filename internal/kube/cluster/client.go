// Package cluster talks to the API server: live objects, dry runs, writes, and paging through instances.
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

// Parallel bounds the requests that one operation has in flight. The server's own priority and
// fairness does the rest, so the client has no rate limit.
const Parallel = 16

// Client is a connection to one cluster. It caches nothing, and is safe for concurrent use.
type Client struct {
	Typed     kubernetes.Interface
	Dynamic   dynamic.Interface
	Metadata  metadata.Interface
	Discovery discovery.DiscoveryInterface
	// REST sends JSON to any path.
	REST rest.Interface
	// Server is the API server's address, without credentials.
	Server string

	// reached is set once the server has answered discovery.
	reached atomic.Bool
}

// New prepares a client. It sends no request.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = kube.Manager
	config.QPS = -1
	config.RateLimiter = nil
	config.WarningHandlerWithContext = rest.NoWarnings{} // Plans show the dry runs' warnings.
	c := &Client{Server: config.Host}
	if address, err := url.Parse(config.Host); err == nil {
		c.Server = address.Redacted()
	}
	if err := c.connect(config); err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", c.Server, err)
	}
	return c, nil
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
