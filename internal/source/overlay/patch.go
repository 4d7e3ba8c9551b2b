package overlay

import (
	"bytes"
	"encoding/json"
	"errors"

	jsonpatch "github.com/evanphx/json-patch/v5"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"opgrade.dev/opgrade/internal/kube"
)

// Patch is a change to the objects that its target selects.
type Patch struct {
	Target Target `json:"target"`
	// Body is a JSON patch if it is a list. Otherwise it is a strategic merge patch, or a JSON merge patch for the kinds
	// that have no merge keys, as in kubectl.
	Body json.RawMessage `json:"patch"`
}

func (p Patch) apply(o *kube.Object) (*kube.Object, error) {
	patched := &kube.Object{}
	text, err := p.applyToJSON(o)
	if err == nil {
		err = utiljson.Unmarshal(text, &patched.Object)
	}
	switch {
	case err != nil && kube.TypeOf(o) == kube.Secret: // The libraries' errors quote values.
		return nil, errors.New("check its paths and the types of its values")
	case err != nil:
		return nil, err
	case kube.IDOf(patched) != kube.IDOf(o):
		return nil, errors.New("a patch may not rename or delete an object; skip the object to leave it out")
	}
	kube.Normalize(patched)
	return patched, nil
}

func (p Patch) applyToJSON(o *kube.Object) ([]byte, error) {
	original, err := json.Marshal(o.Object)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(p.Body, []byte("[")) {
		operations, err := jsonpatch.DecodePatch(p.Body)
		if err != nil {
			return nil, err
		}
		options := jsonpatch.NewApplyOptions()
		options.AccumulatedCopySizeLimit = maxCopiedSize
		return operations.ApplyWithOptions(original, options)
	}
	if typed, err := scheme.Scheme.New(o.GroupVersionKind()); err == nil {
		return strategicpatch.StrategicMergePatch(original, p.Body, typed)
	}
	return jsonpatch.MergePatch(original, p.Body)
}

// maxCopiedSize limits the bytes that a JSON patch may copy, because each copy can double the object's size.
const maxCopiedSize = 3 << 20
