package manifests

import (
	"bytes"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

func definitions(ocm bool) ([]*kube.Object, error) {
	text, err := files.ReadFile(definition)
	if err != nil {
		return nil, err
	}
	crds, err := manifest.Decode(definition, bytes.NewReader(text))
	if err != nil || !ocm {
		return crds, err
	}
	return append(crds, forOCM(crds[0])), nil
}

// forOCM derives OCM's CRD from opgrade's, so that the two cannot drift apart. It removes the fields that OCM lacks,
// and makes subscription and operatorGroup free-form, because any value in them may be a template.
func forOCM(ours *kube.Object) *kube.Object {
	kind, crd := policy.OCM.Kind(), ours.DeepCopy()
	crd.SetName(v1alpha1.Resource + "." + kind.Group)
	crd.SetLabels(map[string]string{kind.Group + "/policy-type": "template"})
	kube.Map(crd.Object, "spec")["group"] = kind.Group
	version := kube.Versions(crd)[0]
	version["name"] = kind.Version

	spec := kube.Map(version, "schema", "openAPIV3Schema", "properties", "spec")
	delete(spec, "x-kubernetes-validations")
	fields := kube.Map(spec, "properties")
	for _, name := range []string{"upgrades", "minAge", "windows", "checks", "catalog", "registry", "patches", "skip"} {
		delete(fields, name)
	}
	for _, name := range []string{"subscription", "operatorGroup"} {
		fields[name] = map[string]any{
			"type": "object", "description": kube.Field[string](fields, name, "description"),
			"x-kubernetes-preserve-unknown-fields": true,
		}
	}
	return crd
}
