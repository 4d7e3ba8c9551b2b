package olmtest

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// installedCSV returns the catalog's CSV with the fields that OLM adds when it installs one.
func (n *namespace) installedCSV(c choice) *olm.ClusterServiceVersion {
	csv := c.CSV()
	csv.Namespace = n.name
	csv.Annotations = map[string]string{"operatorframework.io/properties": string(asJSON(map[string]any{"properties": c.properties()}))}
	if c.subscription != nil {
		csv.Spec.Replaces = c.subscription.Status.InstalledCSV
	}
	return csv
}

func (n *namespace) dependencySubscription(c choice) *olm.Subscription {
	return &olm.Subscription{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: c.Package + "-" + Channel + "-" + c.catalog.Name + "-" + c.catalog.Namespace},
		Spec: &olm.SubscriptionSpec{
			Package: c.Package, Channel: Channel, CatalogSource: c.catalog.Name, CatalogSourceNamespace: c.catalog.Namespace,
			StartingCSV: c.Name(), InstallPlanApproval: olm.ApprovalAutomatic,
		},
	}
}

// steps returns an InstallPlan's steps: CSVs, then CRDs, then the rest. As in OLM, generated manifests have no kind.
func (n *namespace) steps(ctx context.Context, choices []choice) ([]*olm.Step, error) {
	var csvs, crds, rest []*olm.Step
	for _, c := range choices {
		reference, err := n.unpack(ctx, c)
		if err != nil {
			return nil, err
		}
		step := func(kind schema.GroupVersionKind, o client.Object) *olm.Step {
			manifest := reference
			if manifest == nil || kind.Kind == olm.SubscriptionKind {
				manifest = asJSON(o)
			}
			return &olm.Step{Resolving: c.Name(), Status: olm.StepStatusUnknown, Resource: olm.StepResource{
				CatalogSource: c.catalog.Name, CatalogSourceNamespace: c.catalog.Namespace,
				Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Name: o.GetName(), Manifest: string(manifest),
			}}
		}
		csv, crd := n.installedCSV(c), c.CRD()
		granted := csv.Spec.InstallStrategy.StrategySpec.ClusterPermissions[0]
		generated := metav1.ObjectMeta{Name: c.Name() + "-hash", Labels: map[string]string{"olm.owner": c.Name()}}
		csvs, crds = append(csvs, step(csv.GroupVersionKind(), csv)), append(crds, step(crd.GroupVersionKind(), crd))
		rest = append(rest,
			step(corev1.SchemeGroupVersion.WithKind("ServiceAccount"), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: granted.ServiceAccountName}}),
			step(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), &rbacv1.ClusterRole{ObjectMeta: generated, Rules: granted.Rules}),
			step(rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"), &rbacv1.ClusterRoleBinding{ObjectMeta: generated}))
		if c.subscription == nil {
			rest = append(rest, step(olm.SchemeGroupVersion.WithKind(olm.SubscriptionKind), n.dependencySubscription(c)))
		}
	}
	return slices.Concat(csvs, crds, rest), nil
}

// unpack stores a bundle that is marked Unpacked in a ConfigMap, and returns the reference that steps use for it.
func (n *namespace) unpack(ctx context.Context, c choice) ([]byte, error) {
	if !c.Unpacked {
		return nil, nil
	}
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.catalog.Namespace, Name: c.Name(), Annotations: map[string]string{"olm.contentEncoding": "gzip+base64"}},
		BinaryData: map[string][]byte{"csv.json": Pack(asJSON(c.CSV())), "crd.json": Pack(asJSON(c.CRD())), "README": Pack([]byte("not: [an object"))},
	}
	return asJSON(map[string]string{
		"kind": "ConfigMap", "name": configMap.Name, "namespace": configMap.Namespace,
		"catalogSourceName": c.catalog.Name, "catalogSourceNamespace": c.catalog.Namespace,
		"properties": string(asJSON(map[string]any{"properties": c.properties()})),
	}), client.IgnoreAlreadyExists(n.Create(ctx, configMap))
}

// Pack encodes a file as OLM does in an unpacked bundle's binaryData.
func Pack(file []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(file) // Writing to a buffer cannot fail.
	w.Close()
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}
