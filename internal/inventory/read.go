package inventory

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// outline is a CRD with digests in place of its schemas, which take far more time and memory to decode.
type outline struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Scope      string                                        `json:"scope"`
		Group      string                                        `json:"group"`
		Names      apiextensionsv1.CustomResourceDefinitionNames `json:"names"`
		Conversion *apiextensionsv1.CustomResourceConversion     `json:"conversion"`
		Versions   []struct {
			Name    string `json:"name"`
			Served  bool   `json:"served"`
			Storage bool   `json:"storage"`

			Schema       digest `json:"schema"`
			Subresources digest `json:"subresources"`
			Columns      digest `json:"additionalPrinterColumns"`
		} `json:"versions"`
	} `json:"spec"`
	Status struct {
		StoredVersions []string `json:"storedVersions"`
	} `json:"status"`
}

// digest stands for a JSON value that only has to be told from others.
type digest string

// UnmarshalJSON implements json.Unmarshaler.
func (d *digest) UnmarshalJSON(value []byte) error {
	*d = digest(fmt.Sprintf("%x", sha256.Sum256(value)))
	return nil
}

// readCluster reads the CRDs, which it returns, and the clues to their operators.
func (s *survey) readCluster(ctx context.Context) (crds []*kube.Object) {
	resources := map[string]string{
		"Deployment": "deployments", "StatefulSet": "statefulsets", "DaemonSet": "daemonsets",
	}
	var (
		group                       sync.WaitGroup
		csvs, access                []*kube.Object
		crdsErr, csvsErr, accessErr error
		workloads                   = make([][]*kube.Object, len(resources))
		errs                        = make([]error, len(resources))
	)
	group.Go(func() { crds, crdsErr = s.listCRDs(ctx) })
	group.Go(func() { csvs, csvsErr = listCSVs(ctx, s.client, s.apis) })
	group.Go(func() { access, accessErr = s.client.RBAC(ctx) })
	for i, kind := range slices.Sorted(maps.Keys(resources)) {
		at := kube.ListOf(appsv1.SchemeGroupVersion.WithResource(resources[kind]), kind)
		group.Go(func() { workloads[i], errs[i] = s.client.List(ctx, at, "", trimWorkload) })
	}
	group.Wait()
	if crdsErr == nil {
		s.crds = kube.Index(crds)
	}
	errs = append(errs, accessErr)
	s.partial = errors.Join(errs...) != nil
	s.warn(append([]error{crdsErr, csvsErr}, errs...)...)
	s.clues = newClues(csvs, slices.Concat(workloads...), access)
	return crds
}

func (s *survey) listCRDs(ctx context.Context) (crds []*kube.Object, _ error) {
	at := kube.CRDAddress("")
	for item, err := range s.client.Instances(ctx, apiextensionsv1.SchemeGroupVersion.WithResource(at.Resource)) {
		var decoded outline
		crd := &kube.Object{}
		if err == nil {
			err = json.Unmarshal(item, &decoded)
		}
		if err == nil {
			crd.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&decoded)
		}
		if err != nil {
			return crds, err
		}
		crd.SetGroupVersionKind(at.GroupKind().WithVersion(at.Version))
		trimMetadata(crd)
		delete(kube.Map(kube.ConversionWebhook(crd), "clientConfig"), "caBundle")
		crds = append(crds, crd)
	}
	return crds, nil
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
	return s.lists.get(kind, func() (map[kube.ID]*kube.Object, error) {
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

// conditionOf returns an object's status condition of a type, or nil.
func conditionOf(o *kube.Object, conditionType string) map[string]any {
	for _, condition := range kube.Maps(o.Object, "status", "conditions") {
		if condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

// once computes a value once for each key. Its zero value is ready to use, and it is safe for concurrent use.
type once[K comparable, V any] struct {
	mutex   sync.Mutex
	results map[K]func() (V, error)
}

func (o *once[K, V]) get(key K, compute func() (V, error)) (V, error) {
	o.mutex.Lock()
	if o.results == nil {
		o.results = map[K]func() (V, error){}
	}
	if o.results[key] == nil {
		o.results[key] = sync.OnceValues(compute)
	}
	result := o.results[key]
	o.mutex.Unlock()
	return result()
}
