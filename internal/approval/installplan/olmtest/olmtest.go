package olmtest

import (
	"errors"
	"testing"

	"github.com/go-logr/logr"
	"github.com/operator-framework/api/crds"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/kube"
)

// OLM is a cluster with OLM, or with its double.
type OLM struct {
	// Client has administrator permissions. Its scheme has the built-in types, OLM's types and opgrade's types.
	Client client.Client
	double *double
}

// InstallCRDs installs OLM's CRDs without starting the double, so that a test can put OLM's objects in any state.
func InstallCRDs(config *rest.Config) (*OLM, error) {
	return connect(config, packageManifests(), crds.Subscription(), crds.InstallPlan(), crds.ClusterServiceVersion(), crds.CatalogSource(), crds.OperatorGroup())
}

// Start installs OLM's CRDs, and runs the double until Stop.
func Start(config *rest.Config) (*OLM, error) {
	o, err := InstallCRDs(config)
	if err != nil {
		return nil, err
	}
	o.double, err = startDouble(config, o.Client)
	return o, err
}

// Stop ends the double, if there is one, and waits for it.
func (o *OLM) Stop() {
	if o.double != nil {
		o.double.cancel()
		o.double.queue.ShutDown()
		o.double.running.Wait()
	}
}

// Real uses the OLM that a cluster already has, without its package server. Catalogs are served by
// opm from the PATH, so OLM's catalog operator must run on this machine.
func Real(config *rest.Config) (*OLM, error) { return connect(config, packageManifests()) }

func connect(config *rest.Config, definitions ...*apiextensionsv1.CustomResourceDefinition) (*OLM, error) {
	log.SetLogger(logr.Discard())
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	if _, err := envtest.InstallCRDs(config, envtest.CRDInstallOptions{CRDs: definitions, MaxTime: patience}); err != nil {
		return nil, err
	}
	types := runtime.NewScheme()
	if err := errors.Join(
		scheme.AddToScheme(types), apiextensionsv1.AddToScheme(types), olm.AddToScheme(types), operatorsv1.AddToScheme(types), v1alpha1.AddToScheme(types),
	); err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{Scheme: types})
	return &OLM{Client: c}, err
}

// IsReal reports whether the double is not running, as with a real OLM.
func (o *OLM) IsReal() bool { return o.double == nil }

// Publish makes a CatalogSource serve these bundles and no others, with a PackageManifest beside it for each
// package. Each package's bundles are given oldest first.
func (o *OLM) Publish(t testing.TB, catalog client.ObjectKey, bundles ...Bundle) {
	t.Helper()
	address := "double"
	if o.IsReal() {
		address = serve(t, bundles)
	} else {
		defer o.double.publish(catalog, bundles)
	}
	source := &olm.CatalogSource{ObjectMeta: metav1.ObjectMeta{Namespace: catalog.Namespace, Name: catalog.Name}}
	_, err := controllerutil.CreateOrPatch(t.Context(), o.Client, source, func() error {
		source.Spec.SourceType, source.Spec.Address = olm.SourceTypeGrpc, address
		return nil
	})
	if err == nil && !o.IsReal() {
		err = o.Client.Status().Patch(t.Context(), source, client.RawPatch("application/merge-patch+json",
			[]byte(`{"status":{"connectionState":{"lastObservedState":"READY"}}}`)))
	}
	if err != nil {
		t.Fatal(err)
	}
	if o.IsReal() {
		o.awaitConnection(t, catalog, address)
	}
	for _, head := range heads(bundles) {
		o.PackageManifest(t, catalog.Namespace, head.Package, map[string]any{
			"catalogSource": catalog.Name, "catalogSourceNamespace": catalog.Namespace, "defaultChannel": Channel,
			"channels": []any{map[string]any{"name": Channel, "currentCSV": head.Name(), "currentCSVDesc": map[string]any{"version": head.Version}}},
		})
	}
}

// PackageManifest sets the status of a package's manifest in one namespace.
func (o *OLM) PackageManifest(t testing.TB, namespace, pkg string, status map[string]any) {
	t.Helper()
	manifest := &kube.Object{Object: map[string]any{
		"apiVersion": "packages.operators.coreos.com/v1", "kind": "PackageManifest",
		"metadata": map[string]any{"namespace": namespace, "name": pkg}, "status": status,
	}}
	if err := o.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner("olmtest")); err != nil {
		t.Fatal(err)
	}
}

// packageManifests returns a CRD that replaces the aggregated API of OLM's package server.
func packageManifests() *apiextensionsv1.CustomResourceDefinition {
	return definition("packages.operators.coreos.com", "PackageManifest", apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}, "v1")
}
