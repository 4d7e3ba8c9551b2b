package catalogdriver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

// countingRegistry records the methods of the requests for manifests, which are what registries count as pulls.
type countingRegistry struct {
	t       *testing.T
	image   string
	mu      sync.Mutex
	methods []string
	// refused is a method that the registry does not support.
	refused string
}

func newCountingRegistry(t *testing.T) *countingRegistry {
	r, registry := &countingRegistry{t: t}, imagetest.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if strings.Contains(request.URL.Path, "/manifests/") {
			r.methods = append(r.methods, request.Method)
		}
		if request.Method == r.refused {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		registry.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.image = server.Listener.Addr().String() + "/catalog:latest"
	return r
}

// push publishes a catalog with one version of each package, given as PACKAGE=VERSION.
func (r *countingRegistry) push(packages ...string) {
	var content strings.Builder
	for _, p := range packages {
		name, version, _ := strings.Cut(p, "=")
		fmt.Fprintf(&content, `{"schema": "olm.channel", "package": %q, "name": "stable", "entries": [{"name": "x"}]}
{"schema": "olm.bundle", "package": %[1]q, "name": "x", "properties": [{"type": "olm.package", "value": {"version": %q}}]}
`, name, version)
	}
	files := []imagetest.File{{Name: "configs/all.json", Content: content.String()}}
	imagetest.Push(r.t, r.image, imagetest.Build(r.t, nil, files))
	r.take()
}

func (r *countingRegistry) take() (methods []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	methods, r.methods = r.methods, nil
	return methods
}

func (r *countingRegistry) want(what string, methods ...string) {
	r.t.Helper()
	if got := r.take(); !slices.Equal(got, methods) {
		r.t.Errorf("%s: got the requests %v, want %v", what, got, methods)
	}
}

func TestPoliciesShareOneReadOfAnImage(t *testing.T) {
	registry := newCountingRegistry(t)
	var catalogs sharedCatalogs
	digestOf := func(pkg string, interval time.Duration) string {
		shared, wanted := catalogs.of(catalogKey{ref: "oci://" + registry.image}, pkg)
		polled := shared.current(t.Context(), pollOptions{wanted: wanted, interval: interval})
		if polled.err != nil {
			return polled.err.Error()
		}
		_, digest, err := polled.snapshot.Package(pkg)
		if err != nil {
			t.Error(err)
		}
		return digest
	}

	registry.push("a=1.0.0", "b=1.0.0")
	var policies sync.WaitGroup
	for _, pkg := range slices.Repeat([]string{"a", "b"}, 10) {
		policies.Go(func() { digestOf(pkg, time.Hour) })
	}
	policies.Wait()
	registry.want("twenty policies", "HEAD", "GET")

	a, b := digestOf("a", 0), digestOf("b", time.Hour)
	registry.want("an unchanged image", "HEAD")

	registry.push("a=1.0.0", "b=2.0.0")
	if digestOf("a", 0) != a || digestOf("b", time.Hour) == b {
		t.Error("want a new digest for the package that has changed, and for no other")
	}
	registry.want("a changed image", "HEAD", "GET")

	registry.push("a=3.0.0")
	registry.refused = http.MethodHead
	if got := digestOf("a", 0); got == a || len(got) != len(a) {
		t.Errorf("without HEAD, got %s", got)
	}
	registry.want("a registry without HEAD", "HEAD", "GET")
}

func TestABrokenImageIsNotPulledAtEveryPoll(t *testing.T) {
	registry := newCountingRegistry(t)
	registry.push()
	var p poll
	refresh := func() error { return p.refresh(t.Context(), "oci://"+registry.image, pollOptions{interval: time.Hour}) }
	for range 2 {
		if err := refresh(); err == nil {
			t.Error("an empty catalog is accepted")
		}
	}
	registry.want("two polls", "HEAD", "GET", "HEAD")
	registry.push("a=1.0.0")
	expect.NoError(t, refresh())
}
