package oci

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// Connection says how to reach a registry or a chart repository. The zero value uses TLS with the system's certificate
// authorities. The tags are those of Helm's repositories.yaml.
type Connection struct {
	// CAFile holds certificate authorities to trust besides the system's, because one command may pull from a private
	// registry and from public ones.
	CAFile                string `yaml:"caFile"`
	CertFile              string `yaml:"certFile"`
	KeyFile               string `yaml:"keyFile"`
	InsecureSkipTLSVerify bool   `yaml:"insecure_skip_tls_verify"`
	// PlainHTTP allows a registry without TLS. A registry on a loopback address does not need it.
	PlainHTTP bool `yaml:"-"`
}

// Transport returns a transport with the TLS settings, which sends no password.
func (c Connection) Transport() (*http.Transport, error) {
	config := &tls.Config{InsecureSkipVerify: c.InsecureSkipTLSVerify}
	if c.CAFile != "" {
		authorities, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the CA file: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no certificate; --ca-file needs PEM", c.CAFile)
		}
	}
	if c.CertFile != "" || c.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("reading the client certificate: %w; give both --cert-file and --key-file", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	// Some servers label a .tgz as gzip-encoded. Decoding it would leave a plain tar file with the wrong digest.
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true, DisableCompression: true,
		IdleConnTimeout: idleTimeout,
	}, nil
}

// idleTimeout is how long an unused connection stays open. It is short because each pull has its own transport.
const idleTimeout = 5 * time.Second

// ExplainTLS adds the way out to an error about a server's certificate.
func ExplainTLS(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; give the server's certificate authority as --ca-file", err)
	}
	return err
}

var errNeedsPlainHTTP = errors.New("a registry without TLS needs --plain-http")

// registryTransport refuses plain HTTP to other machines unless the user asked for it. The registry library would
// otherwise fall back to it for any private address, and send the password in the clear.
type registryTransport struct {
	next      http.RoundTripper
	plainHTTP bool
}

func (t registryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !t.plainHTTP && !isLoopback(request.URL.Hostname()) {
		return nil, errNeedsPlainHTTP
	}
	return t.next.RoundTrip(request)
}

func isLoopback(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}
