package overlay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// Read reads the patches in a file or at a URL. See ParsePatches.
func Read(ctx context.Context, ref string) ([]Patch, error) {
	content, err := manifest.Open(ctx, ref, manifest.MaxSize)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	file := manifest.File{Name: manifest.Name(ref)}
	if file.Data, err = io.ReadAll(content); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return ParsePatches(file, Target{})
}

// ParsePatches reads the patches in a file, in the forms that Kustomize takes. Each document is a part of an object,
// with its kind and metadata.name, or else a map of a target and a patch, or a list of such maps.
//
// target is zero unless the caller was given one apart from the file. Each document is then just the patch.
func ParsePatches(file manifest.File, target Target) ([]Patch, error) {
	var patches []Patch
	for document, err := range manifest.Documents(file.Name, bytes.NewReader(file.Data)) {
		if err != nil {
			return nil, err
		}
		value, err := document.Value()
		if err != nil {
			return nil, err
		}
		found, err := patchesIn(value, target)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", document, err)
		}
		patches = append(patches, found...)
	}
	if len(patches) == 0 {
		return nil, fmt.Errorf("%s: holds no patch", file.Name)
	}
	return patches, nil
}

var errNoTarget = errors.New("the patch does not say what it is for; give it a kind and a metadata.name, " +
	"or write it as {target: {kind: KIND, name: NAME}, patch: PATCH}")

func patchesIn(value any, target Target) ([]Patch, error) {
	switch v := value.(type) {
	case nil:
		return nil, nil
	case map[string]any:
		if _, isEntry := v["patch"]; isEntry && v["kind"] == nil {
			return entryPatches(v)
		}
		return mergePatch(v, target)
	case []any:
		if target != (Target{}) {
			return jsonPatch(v, target)
		}
		var patches []Patch
		for _, item := range v {
			found, err := patchesIn(item, target)
			if err != nil {
				return nil, err
			}
			patches = append(patches, found...)
		}
		return patches, nil
	}
	return nil, errors.New("not a patch; write a part of an object, or a list of JSON patch operations")
}

// entryPatches reads a map of a target and a patch. The patch may be YAML in a string, as in a kustomization.
func entryPatches(entry map[string]any) ([]Patch, error) {
	// A kustomization's target may have a version, which is not needed to tell the objects of a release apart.
	var given struct {
		Target struct {
			Target
			Version string `json:"version"`
		} `json:"target"`
		Patch any `json:"patch"`
	}
	text, _ := json.Marshal(entry) // What was parsed as JSON encodes again.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return nil, fmt.Errorf("%w; a patch has a target, with a kind, name, namespace and group, and the patch itself", err)
	}
	if inline, ok := given.Patch.(string); ok {
		return ParsePatches(manifest.File{Name: "patch", Data: []byte(inline)}, given.Target.Target)
	}
	return patchesIn(entry["patch"], given.Target.Target)
}

// mergePatch removes the fields that identify the object from the patch, and uses them if there is no other target.
func mergePatch(fields map[string]any, target Target) ([]Patch, error) {
	metadata := kube.Map(fields, "metadata")
	version, _ := schema.ParseGroupVersion(kube.Field[string](fields, "apiVersion")) // Without a group, any matches.
	own := Target{
		Group: version.Group, Kind: kube.Field[string](fields, "kind"),
		Namespace: kube.Field[string](metadata, "namespace"), Name: kube.Field[string](metadata, "name"),
	}
	if target == (Target{}) && own.Name == "" {
		return nil, errNoTarget
	}
	if fields["$patch"] != nil {
		return nil, errors.New("a patch may not delete or replace a whole object; skip the object to leave it out")
	}
	delete(fields, "apiVersion")
	delete(fields, "kind")
	delete(metadata, "namespace")
	delete(metadata, "name")
	return newPatch(cmp.Or(target, own), fields)
}

func jsonPatch(operations []any, target Target) ([]Patch, error) {
	text, _ := json.Marshal(operations) // What was parsed as JSON encodes again.
	// The library's error is left out, because it quotes the operation's value.
	if _, err := jsonpatch.DecodePatch(text); err != nil || slices.Contains(operations, nil) {
		return nil, errors.New("not a JSON patch; each operation needs an op and a path, and most need a value")
	}
	return newPatch(target, operations)
}

func newPatch(target Target, body any) ([]Patch, error) {
	if target.Kind == "" {
		return nil, errNoTarget
	}
	text, err := json.Marshal(body)
	return []Patch{{Target: target, Body: text}}, err
}
