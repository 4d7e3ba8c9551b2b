package bundle

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

func TestRequirements(t *testing.T) {
	b, err := gadget(t, "team: csv", `olm.properties: '[{"type":"olm.package.required","value":{"packageName":"belts","versionRange":"1.x"}}]'`, "\n", "\r\n")
	expect.NoError(t, err)
	expect.Equal(t, b.Package, "gadgets")
	expect.Equal(t, b.Requirements, source.Requirements{
		Of:             b.Name,
		MinKubeVersion: "1.25.0",
		Packages: []source.RequiredPackage{
			{Name: "gears", Range: ">=1.2.0"}, {Name: "springs", Range: "<3.0.0"}, {Name: "belts", Range: "1.x"},
		},
		APIs:      []schema.GroupVersionKind{{Group: "gears.example.com", Version: "v1", Kind: "Gear"}},
		Unchecked: []string{"a certified operator"},
	})
}

func TestBadBundlesAreRefused(t *testing.T) {
	for want, pairs := range map[string][]string{
		"only registry+v1":                       {"registry+v1", "plain+v0"},
		"exactly one ClusterServiceVersion":      {"kind: ClusterServiceVersion", "kind: ConfigMap"},
		"number at .spec.minKubeVersion":         {"1.25.0", "1.25"},
		"not a semantic version":                 {"version: 1.0.0", "version: latest"},
		"an API of Kubernetes itself":            {"  install:", "  apiservicedefinitions: {owned: [{group: apps, version: v1}]}\n  install:"},
		`"v1.m.example.com": the CSV has no`:     {"  install:", "  apiservicedefinitions: {owned: [{group: m.example.com, version: v1}]}\n  install:"},
		"which is not in the bundle":             {"  name: gadgets.example.com", "  name: others.example.com"},
		"may not hold this kind":                 {"kind: ServiceAccount", "kind: Namespace"},
		"only deployment exists":                 {"strategy: deployment", "strategy: helm"},
		"has no containers":                      {"containers:", "container:"},
		"has no deployment":                      {"- name: gadget.operator", "- name: other"},
		"all API groups":                         {"apiGroups: [example.com], apiV", "apiGroups: ['*'], apiV"},
		"OLM's API group":                        {"apiGroups: [example.com], apiV", "apiGroups: [operators.coreos.com], apiV"},
		"cover webhook configurations":           {"[example.com], apiV", "[admissionregistration.k8s.io], apiV", "resources: [gadgets]}", "resources: ['*']}"},
		"AllNamespaces and no other":             {"supported: false", "supported: true"},
		"does not own":                           {"conversionCRDs: [gadgets", "conversionCRDs: [gears"},
		"already converts":                       {"conversionCRDs: [", "conversionCRDs: [gadgets.example.com, "},
		"preserveUnknownFields":                  {"  scope:", "  preserveUnknownFields: true\n  scope:"},
		"generateName of its own":                {"ConversionWebhook, generateName: convert", "ValidatingAdmissionWebhook, generateName: validate.gadgets.example.com"},
		"annotations.yaml: document 1":           {"annotations:\n  operators", "annotations: 3\nx:\n  operators"},
		"clusterserviceversion.yaml: document 1": {"kind: ClusterServiceVersion", "kind: [ClusterServiceVersion"},
	} {
		_, err := gadget(t, pairs...)
		expect.Error(t, err, want)
	}
}

func TestLoadTellsBundlesFromManifests(t *testing.T) {
	load := func(options Options, stdin string, refs ...string) (source.Rendered, error) {
		options.Namespace = "ops"
		return Loader{Manifests: manifest.Reader{Stdin: strings.NewReader(stdin)}}.Load(t.Context(), options, refs...)
	}
	const extra = "{apiVersion: v1, kind: ConfigMap, metadata: {name: rules}}"
	plain, err := load(Options{}, extra, "-")
	if err != nil || plain.Package != nil || len(plain.Release.Objects) != 1 {
		t.Errorf("manifests: %+v, %v", plain, err)
	}
	both, err := load(Options{}, extra, "-", gadgetFolder)
	expect.NoError(t, err)
	expect.Equal(t, both.Release.Version, "1.0.0")
	expect.Equal(t, ids(both.Release.Objects), append(ids(rendered(t, Options{}).Release.Objects), "ConfigMap/rules"))

	_, err = load(Options{}, "", gadgetFolder, gadgetFolder)
	expect.Error(t, err, "both bundles")
	_, err = load(Options{}, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: gadget, namespace: ops}}", gadgetFolder, "-")
	expect.Error(t, err, "appears twice")
	_, err = load(Options{WatchNamespaces: []string{"a"}}, extra, "-")
	expect.Error(t, err, "only to a bundle")
}

func TestFileURLNamesABundle(t *testing.T) {
	dir, err := filepath.Abs(gadgetFolder)
	expect.NoError(t, err)
	r, err := Loader{}.Load(t.Context(), Options{Namespace: "ops"}, "file://"+dir)
	expect.NoError(t, err)
	expect.Equal(t, r.Release.Source, dir)
	expect.Equal(t, r.Release.Objects, rendered(t, Options{}).Release.Objects)
}

func TestImageIsRecordedByDigest(t *testing.T) {
	repository, files := imagetest.Registry(t)+"/gadget", imagetest.Folder(t, gadgetFolder, "")
	digest := imagetest.Push(t, repository+":1", imagetest.Build(t, nil, []imagetest.File{
		{Name: "bin", Link: "usr/bin"}, {Name: "etc/a.yaml", Content: "{"},
		{Name: "usr/lib/large", Content: strings.Repeat(" ", manifest.MaxSize)},
	}, files))
	r, err := Loader{}.Load(t.Context(), Options{Namespace: "ops"}, "oci://"+repository+":1")
	expect.NoError(t, err)
	want := rendered(t, Options{})
	expect.Equal(t, r.Release.Source, "oci://"+repository+"@"+digest)
	expect.Equal(t, r.Release.Objects, want.Release.Objects)
	expect.Equal(t, r.Requirements, want.Requirements)

	for want, file := range map[string]imagetest.File{
		"link":      {Name: "manifests/a.yaml", Link: "../other"},
		"outside":   {Name: "../a.yaml"},
		"too large": {Name: "manifests/a.yaml", Content: strings.Repeat(" ", manifest.MaxSize)},
	} {
		imagetest.Push(t, repository+":bad", imagetest.Build(t, nil, append(slices.Clone(files), file)))
		_, err := Read(t.Context(), oci.Puller{}, "oci://"+repository+":bad")
		expect.Error(t, err, want)
	}
}

func FuzzRender(f *testing.F) {
	csv, err := os.ReadFile(gadgetFolder + "/manifests/gadget.clusterserviceversion.yaml")
	expect.NoError(f, err)
	objects, err := os.ReadFile(gadgetFolder + "/manifests/objects.yaml")
	expect.NoError(f, err)
	f.Add(csv, []byte("dependencies: [{type: olm.constraint, value: {package: {}}}]"))
	f.Add([]byte(strings.ReplaceAll(string(csv), "volumes: [", "volumes: [3, null, {name: []}, ")), []byte("properties: [{}]"))
	f.Fuzz(func(t *testing.T, csv, metadata []byte) {
		b, err := fromFiles("fuzz", []manifest.File{{Data: csv}, {Data: objects}}, []manifest.File{{Data: metadata}}, nil)
		if err != nil {
			return
		}
		first, err := Render(b, Options{Namespace: "ops"})
		if second, _ := Render(b, Options{Namespace: "ops"}); err == nil && first.Release.Digest() != second.Release.Digest() {
			t.Error("two renders differ")
		}
	})
}
