package gitops

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// scpURL matches Git's short form for SSH, such as git@example.com:org/repo.
var scpURL = lazyRegexp(`^[\w.-]+@([^/:]+):/?(.*)$`)

// parseURL reads the address of a repository or registry. One for SSH becomes the HTTPS address of the same repository,
// which needs no key. One without a scheme is a registry's, as in Argo CD.
func parseURL(address string) (*url.URL, error) {
	switch parts := scpURL().FindStringSubmatch(address); {
	case strings.Contains(address, "://"):
	case parts != nil:
		address = "ssh://" + parts[1] + "/" + parts[2]
	default:
		address = "oci://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" { // The error would quote a password in the address.
		return nil, fmt.Errorf("%s is not the URL of a server", manifest.Name(address))
	}
	if u.Scheme == "ssh" {
		u = &url.URL{Scheme: "https", Host: u.Hostname(), Path: u.Path}
	}
	return u, nil
}

// repositoryKey is the same for the different ways of writing one Git repository's URL.
func repositoryKey(address string) string {
	if u, err := parseURL(address); err == nil {
		host := strings.TrimSuffix(strings.TrimSuffix(u.Host, ":443"), ":80")
		address = strings.TrimPrefix(host, "ssh.") + u.Path
	}
	return strings.TrimSuffix(strings.TrimRight(strings.ToLower(strings.TrimPrefix(address, "file://")), "/"), ".git")
}

// hostOf returns the HOST:PORT that a URL leads to.
func hostOf(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "git": "9418"}[u.Scheme], "443")
	return net.JoinHostPort(hostName(u.Hostname()), port)
}

// hostName treats the names of Docker Hub as one, because no client contacts the one that users write.
func hostName(name string) string {
	switch name = strings.ToLower(name); name {
	case "index.docker.io", "registry-1.docker.io", "auth.docker.io":
		return "docker.io"
	}
	return name
}

// allowList holds the hosts that may be contacted, each as HOST or HOST:PORT.
type allowList []string

func (a allowList) check(u *url.URL) error {
	wanted := hostOf(u)
	for _, allowed := range a {
		name, port, err := net.SplitHostPort(allowed)
		switch {
		case err != nil && hostName(strings.Trim(allowed, "[]")) == hostName(u.Hostname()):
			return nil
		case err == nil && net.JoinHostPort(hostName(name), port) == wanted:
			return nil
		case err == nil && port == "80" && net.JoinHostPort(hostName(name), "443") == wanted:
			return nil // A server may redirect from HTTP to HTTPS.
		}
	}
	shown := strings.TrimSuffix(wanted, ":443")
	return fmt.Errorf("the target branch does not name the host %s; if you trust it, give --allow-host %[1]s", shown)
}

// parse is parseURL for an address that is about to be contacted.
func (a allowList) parse(address string) (*url.URL, error) {
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	return u, a.check(u)
}

// guard returns a transport that sends requests to the allowed hosts only.
func (a allowList) guard(next http.RoundTripper) http.RoundTripper { return guardedTransport{a, next} }

type guardedTransport struct {
	allowed allowList
	next    http.RoundTripper
}

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.allowed.check(request.URL); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(request)
}
