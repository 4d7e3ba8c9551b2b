package instance

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// lockedPatch replaces each top-level field that differs from the instance as it was read, and is a conflict
// if that has changed since. A merge patch would lose every null that a step writes, such as a renamed
// receiver with no settings.
type lockedPatch struct {
	read *unstructured.Unstructured
}

func (lockedPatch) Type() types.PatchType { return types.JSONPatchType }

func (p lockedPatch) Data(o client.Object) ([]byte, error) {
	wanted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if err != nil {
		return nil, err
	}
	lock := operation{Op: "add", Path: "/metadata/resourceVersion", Value: p.read.GetResourceVersion()}
	return json.Marshal(append(operations("", p.read.Object, wanted), lock))
}

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// operations replaces whole fields, but metadata key by key, as a cache may have dropped its managedFields.
// A field that goes is set to null, which the server prunes. A remove would fail with an error, rather than
// a conflict, if someone else had just removed the field.
func operations(parent string, read, wanted map[string]any) []operation {
	var list []operation
	both := maps.Clone(read)
	maps.Copy(both, wanted)
	for key := range both {
		path := parent + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
		before, _ := read[key].(map[string]any)
		after, _ := wanted[key].(map[string]any)
		if path == "/metadata" {
			list = append(list, operations(path, before, after)...)
		} else if !reflect.DeepEqual(read[key], wanted[key]) {
			list = append(list, operation{Op: "add", Path: path, Value: wanted[key]})
		}
	}
	return list
}
