package chart

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// Access holds the credentials and TLS settings for a repository or a registry. The tags are those of Helm's
// repositories.yaml.
type Access struct {
	Username              string `yaml:"username"`
	Password              string `yaml:"password"`
	CAFile                string `yaml:"caFile"`
	CertFile              string `yaml:"certFile"`
	KeyFile               string `yaml:"keyFile"`
	InsecureSkipTLSVerify bool   `yaml:"insecure_skip_tls_verify"`
	// PassCredentials sends the password to every host on which a repository says that its charts are.
	PassCredentials bool `yaml:"pass_credentials_all"`
	// PlainHTTP reaches a registry without TLS.
	PlainHTTP bool `yaml:"-"`
}

// over returns a with the settings of stored in place of those that a lacks.
func (a Access) over(stored Access) Access {
	if a.Username == "" && a.Password == "" {
		a.Username, a.Password = stored.Username, stored.Password
	}
	if a.CertFile == "" {
		a.CertFile, a.KeyFile = stored.CertFile, stored.KeyFile
	}
	a.CAFile = cmp.Or(a.CAFile, stored.CAFile)
	a.InsecureSkipTLSVerify = a.InsecureSkipTLSVerify || stored.InsecureSkipTLSVerify
	a.PassCredentials = a.PassCredentials || stored.PassCredentials
	return a
}

// transport returns a transport with the TLS settings, which sends no password.
func (a Access) transport() (*http.Transport, error) {
	config := &tls.Config{InsecureSkipVerify: a.InsecureSkipTLSVerify}
	if a.CAFile != "" {
		authorities, err := os.ReadFile(a.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the CA file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no certificate; --ca-file needs PEM", a.CAFile)
		}
	}
	if a.CertFile != "" || a.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("reading the client certificate: %w; give both --cert-file and --key-file", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	// Some servers label a .tgz as gzip-encoded. Decoding it would leave a plain tar file with the wrong digest.
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true, DisableCompression: true,
	}, nil
}

// passwordTransport adds a password to the requests for one server. It decides for each request, so that a redirect
// cannot take the password to another host or port.
type passwordTransport struct {
	next               http.RoundTripper
	server             *url.URL
	username, password string
}

func (t passwordTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if (t.username != "" || t.password != "") && manifest.SameServer(t.server, request.URL) {
		request = request.Clone(request.Context())
		request.SetBasicAuth(t.username, t.password)
	}
	return t.next.RoundTrip(request)
}

// explainTLS adds the way out to an error about a server's certificate.
func explainTLS(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; give the server's certificate authority as --ca-file", err)
	}
	return err
}
