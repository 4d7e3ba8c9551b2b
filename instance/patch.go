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

// lockedPatch is a JSON patch with optimistic locking. It replaces each top-level field that differs from read, and
// fails with a conflict if the instance has changed since it was read. A merge patch would not work, because it drops
// the nulls that a step can write, such as a renamed map entry that has no value.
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

// operations returns the patch operations that turn read into wanted. It replaces top-level fields whole, but metadata
// key by key, because a cache may have dropped managedFields. A removed field is set to null, which the server prunes.
// A remove operation would fail with an error instead of a conflict if someone else had just removed the field.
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
