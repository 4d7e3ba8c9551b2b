package predict

import (
	"encoding/json"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/owner"
)

func encode(o *kube.Object) []byte {
	data, _ := json.Marshal(o.Object) // What was decoded from JSON encodes again.
	return data
}

func applyRequest(next *kube.Object, force bool) cluster.ForeignWrite {
	return cluster.ForeignWrite{
		Manager: owner.HelmManager, Method: http.MethodPatch, PatchType: types.ApplyPatchType, Body: encode(next),
		Force: force, Strict: true,
	}
}

func createRequest(next *kube.Object) cluster.ForeignWrite {
	return cluster.ForeignWrite{Manager: owner.HelmManager, Method: http.MethodPost, Body: encode(next)}
}

func replaceRequest(next, live *kube.Object) cluster.ForeignWrite {
	next = kube.WithOwnMetadata(next)
	next.SetResourceVersion(live.GetResourceVersion())
	return cluster.ForeignWrite{Manager: owner.HelmManager, Method: http.MethodPut, Body: encode(next), Strict: true}
}

// patch is a client-side update, together with the object that it produces before defaults and admission.
type patch struct {
	request cluster.ForeignWrite
	result  *kube.Object
}

func (p patch) empty() bool { return string(p.request.Body) == "{}" }

// newPatch returns Helm's client-side patch. For a built-in kind that is a three-way strategic merge, which restores
// every field of the chart. For any other kind Helm compares only the two manifests, so an edit stays until the chart
// changes that field. threeWay restores the chart's fields there too, as server-side apply does.
func newPatch(stored, live, next *kube.Object, threeWay bool) (patch, error) {
	request := cluster.ForeignWrite{Manager: owner.HelmManager, Method: http.MethodPatch, PatchType: types.MergePatchType}
	from, current, to := encode(stored), encode(live), encode(next)
	var patched []byte
	var err error
	switch typed := goType(next); {
	case typed != nil:
		request.PatchType = types.StrategicMergePatchType
		meta, _ := strategicpatch.NewPatchMetaFromStruct(typed) // It fails only for something that is not a struct.
		if request.Body, err = strategicpatch.CreateThreeWayMergePatch(from, to, current, meta, true); err == nil {
			patched, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, request.Body, meta)
		}
	case threeWay:
		if request.Body, err = jsonmergepatch.CreateThreeWayJSONMergePatch(from, to, current); err == nil {
			patched, err = jsonpatch.MergePatch(current, request.Body)
		}
	default:
		request.Body = kube.MergePatch(stored.Object, next.Object)
		patched, err = jsonpatch.MergePatch(current, request.Body)
	}
	if err != nil {
		return patch{}, err
	}
	result := &kube.Object{}
	return patch{request: request, result: result}, result.UnmarshalJSON(patched)
}

// goType returns an empty value of an object's Go type, or nil if Helm has no type for it.
func goType(o *kube.Object) runtime.Object {
	if kube.IsCRD(o) {
		return &apiextensionsv1.CustomResourceDefinition{}
	}
	typed, _ := scheme.Scheme.New(o.GroupVersionKind())
	return typed
}
