package e2e

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/manifest"
)

func (w *world) client() *cluster.Client {
	w.t.Helper()
	client, err := cluster.New(w.Config)
	if err != nil {
		w.t.Fatal(err)
	}
	return client
}

// addresses locates the objects in the sources whose kinds are served.
func (w *world) addresses(sources ...string) []kube.Address {
	w.t.Helper()
	ctx := w.t.Context()
	apis, err := w.client().APIs(ctx)
	if err != nil {
		w.t.Fatal(err)
	}
	var addresses []kube.Address
	for _, ref := range sources {
		r, err := manifest.Reader{}.Release(ctx, ref)
		if err == nil {
			r, err = r.InNamespace(w.ns, apis.Scope)
		}
		if err != nil {
			w.t.Fatal(err)
		}
		for _, o := range r.Objects {
			if at, served := apis.Locate(kube.IDOf(o), ""); served {
				addresses = append(addresses, at)
			}
		}
	}
	return addresses
}

// snapshot returns the live form of every object in the sources that exists, by its ID, less what
// the server makes up: two clusters that run the same have equal snapshots.
func (w *world) snapshot(sources ...string) map[string]map[string]any {
	w.t.Helper()
	live, err := w.client().GetAll(w.t.Context(), w.addresses(sources...))
	if err != nil {
		w.t.Fatal(err)
	}
	state := map[string]map[string]any{}
	for id, o := range live {
		for _, field := range []string{
			"status", "metadata.uid", "metadata.resourceVersion", "metadata.generation", "metadata.managedFields",
			"metadata.creationTimestamp", "spec.clusterIP", "spec.clusterIPs",
		} {
			unstructured.RemoveNestedField(o.Object, strings.Split(field, ".")...)
		}
		delete(kube.Map(o.Object, "metadata", "annotations"), "deprecated.daemonset.template.generation")
		state[id.String()] = o.Object
	}
	return state
}

// outcomes gives a plan's edits as "kept spec.replicas", with the path of the operator's container cut short.
func outcomes(p *plan.Plan) []string {
	var all []string
	for _, e := range p.Edits {
		all = append(all, string(e.Outcome)+" "+strings.TrimPrefix(e.Path, "spec.template.spec.containers[name=manager]."))
	}
	return all
}

func (w *world) wantList(what string, got []string, want ...string) {
	w.t.Helper()
	if want = w.expandAll(want); !slices.Equal(got, want) {
		w.t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

// wantIdle runs a command that must succeed without a single write.
func (w *world) wantIdle(args ...string) {
	w.t.Helper()
	watched, proxy := w.proxied(nil)
	r := watched.opgrade(0, args...)
	if writes := proxy.Writes(); len(writes) > 0 {
		w.t.Errorf("opgrade %s wrote %v\n%s", strings.Join(args, " "), writes, r)
	}
}
