package inventory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// readCluster reads the CRDs, which it returns, and the clues to their operators.
func (s *survey) readCluster(ctx context.Context) (crds []*kube.Object) {
	var (
		group                                     sync.WaitGroup
		csvs, workloads, access                   []*kube.Object
		crdsErr, csvsErr, workloadsErr, accessErr error
	)
	group.Go(func() { crds, crdsErr = s.listCRDs(ctx) })
	group.Go(func() { csvs, csvsErr = listCSVs(ctx, s.client, s.apis) })
	group.Go(func() {
		workloads, workloadsErr = listKinds(ctx, appsv1.SchemeGroupVersion, s.listWorkloads,
			"DaemonSet", "Deployment", "StatefulSet")
	})
	group.Go(func() {
		access, accessErr = listKinds(ctx, rbacv1.SchemeGroupVersion, s.listAccess,
			"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
	})
	group.Go(func() { s.listHelmAccounts(ctx) })
	group.Wait()
	if crdsErr == nil {
		s.crds = kube.Index(crds)
	}
	s.partial = workloadsErr != nil || accessErr != nil
	s.warn(crdsErr, csvsErr, workloadsErr, accessErr)
	s.clues = newClues(csvs, workloads, access)
	return crds
}

// listKinds lists built-in kinds concurrently. With an error, it still returns the objects that it could read.
func listKinds(
	ctx context.Context, api schema.GroupVersion, list func(context.Context, kube.Address) ([]*kube.Object, error),
	kinds ...string,
) ([]*kube.Object, error) {
	lists, errs := make([][]*kube.Object, len(kinds)), make([]error, len(kinds))
	var group sync.WaitGroup
	for i, kind := range kinds {
		at := kube.ListOf(api.WithResource(strings.ToLower(kind)+"s"), kind)
		group.Go(func() { lists[i], errs[i] = list(ctx, at) })
	}
	group.Wait()
	return slices.Concat(lists...), cmp.Or(errs...)
}

// listCRDs returns the outline of each CRD, which has a digest in place of each schema.
func (s *survey) listCRDs(ctx context.Context) (crds []*kube.Object, _ error) {
	err := s.client.VisitCRDs(ctx, s.decoding, func(typed *apiextensionsv1.CustomResourceDefinition) {
		for _, version := range typed.Spec.Versions {
			if version.Schema != nil {
				encoded, _ := version.Schema.Marshal() // The encoding sorts map keys, and cannot fail.
				digest := fmt.Sprintf("%x", sha256.Sum256(encoded))
				version.Schema.OpenAPIV3Schema = &apiextensionsv1.JSONSchemaProps{Description: digest}
			}
		}
		crd := &kube.Object{}
		crd.Object, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(typed) // A type of the API converts.
		crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
		trimMetadata(crd)
		delete(kube.Map(kube.ConversionWebhook(crd), "clientConfig"), "caBundle")
		crds = append(crds, crd)
	})
	return crds, err
}

// listAccess lists one kind of roles or bindings. Of their metadata, it returns only the names.
func (s *survey) listAccess(ctx context.Context, at kube.Address) (objects []*kube.Object, _ error) {
	err := s.client.VisitTyped(ctx, at, func(typed metav1.Object) {
		marks := &kube.Object{}
		if marks.SetAnnotations(typed.GetAnnotations()); owner.HelmRelease(marks) == "" {
			typed.SetManagedFields(nil) // Converting them is slow, and only the search for Helm's edits needs them.
		}
		o := &kube.Object{}
		o.Object, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(typed) // A type of the API converts.
		o.SetGroupVersionKind(at.GroupKind().WithVersion(at.Version))
		s.listed.keep(o)
		keepOnly(kube.Map(o.Object, "metadata"), "name", "namespace")
		objects = append(objects, o)
	})
	return objects, err
}

func (s *survey) listWorkloads(ctx context.Context, at kube.Address) ([]*kube.Object, error) {
	return s.client.List(ctx, at, "", func(o *kube.Object) {
		s.listed.keepIfRoom(o)
		trimWorkload(o)
	})
}

// listHelmAccounts saves each Helm release the requests for its service accounts.
func (s *survey) listHelmAccounts(ctx context.Context) {
	at := kube.ListOf(corev1.SchemeGroupVersion.WithResource("serviceaccounts"), "ServiceAccount")
	// An account that this list misses is read by its name later, and an error is reported then.
	_, _ = s.client.List(ctx, at, "app.kubernetes.io/managed-by="+owner.Helm, func(o *kube.Object) {
		s.listed.keepIfRoom(o)
		o.Object = nil
	})
}

// trimMetadata drops the parts of an object's metadata that are as large as the object itself.
func trimMetadata(o *kube.Object) {
	delete(kube.Map(o.Object, "metadata", "annotations"), corev1.LastAppliedConfigAnnotation)
	for _, entry := range kube.Maps(o.Object, "metadata", "managedFields") {
		delete(entry, "fieldsV1")
	}
}

// trimWorkload keeps of a workload's pods only their account and their images.
func trimWorkload(o *kube.Object) {
	trimMetadata(o)
	keepOnly(kube.Map(o.Object, "spec", "template", "spec"), "serviceAccountName", "containers")
	for _, container := range kube.Containers(o) {
		keepOnly(container, "name", "image")
	}
}

func keepOnly(fields map[string]any, names ...string) {
	maps.DeleteFunc(fields, func(name string, _ any) bool { return !slices.Contains(names, name) })
}

// listOnce returns all objects of a custom kind, which it reads once for the whole survey. It returns none if the
// cluster does not serve the kind.
func (s *survey) listOnce(ctx context.Context, kind schema.GroupKind) (map[kube.ID]*kube.Object, error) {
	return s.lists.Get(kind, func() (map[kube.ID]*kube.Object, error) {
		at, served := s.apis.Locate(kube.ID{Group: kind.Group, Kind: kind.Kind}, "")
		if !served {
			return nil, nil
		}
		objects, err := s.client.List(ctx, at, "", func(o *kube.Object) {
			trimMetadata(o)
			keepOnly(kube.Map(o.Object, "status"), "conditions", "operationState", "currentCSV", "install")
			keepOnly(kube.Map(o.Object, "status", "operationState"), "phase")
		})
		return kube.Index(objects), err
	})
}

// find returns one object of a custom kind, or nil if there is none.
func (s *survey) find(ctx context.Context, id kube.ID) (*kube.Object, error) {
	all, err := s.listOnce(ctx, id.GroupKind())
	return all[id], err
}
