package chart

import (
	"cmp"
	"net/http"
	"net/url"
	"os"

	"helm.sh/helm/v4/pkg/helmpath"

	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

// Access holds the credentials and TLS settings for a repository or a registry. The tags are those of Helm's
// repositories.yaml.
type Access struct {
	Username       string `yaml:"username"`
	Password       string `yaml:"password"`
	oci.Connection `yaml:",inline"`
	// PassCredentials sends the password to every host on which a repository says that its charts are.
	PassCredentials bool `yaml:"pass_credentials_all"`
	Paths           `yaml:"-"`
}

// Paths says where Helm keeps its settings. An empty path comes from Helm's environment variable, or is Helm's default.
type Paths struct {
	RegistryConfig, RepositoryConfig, RepositoryCache string
}

func (p Paths) registryConfig() string {
	return cmp.Or(p.RegistryConfig, os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
}

func (p Paths) repositoryConfig() string {
	return cmp.Or(p.RepositoryConfig, os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
}

func (p Paths) repositoryCache() string {
	return cmp.Or(p.RepositoryCache, os.Getenv("HELM_REPOSITORY_CACHE"), helmpath.CachePath("repository"))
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
