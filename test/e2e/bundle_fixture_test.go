package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

// cogs is a CRD with a schema, for tests to vary with replace.
const cogs = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cogs.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Cog, plural: cogs}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {teeth: {type: integer}, colour: {type: string}}}
`

const (
	cog    = "{apiVersion: $NS.example.com/v1, kind: Cog, metadata: {name: one}, spec: {teeth: 12, colour: red}}"
	oneCog = "cogs.$NS.example.com/one"
	cogCRD = "crd/cogs.$NS.example.com"
	// colour is the field that a lossy release drops.
	colour = ", colour: {type: string}"
)

const cogCSV = `
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: cog.v$VERSION}
spec:
  version: $VERSION
  installModes: [{type: AllNamespaces, supported: true}, {type: OwnNamespace, supported: true}, {type: SingleNamespace, supported: true}]
  customresourcedefinitions:
    owned: [{name: cogs.$NS.example.com, version: v1, kind: Cog}]
  install:
    strategy: deployment
    spec:
      permissions: [{serviceAccountName: cog, rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}]
      deployments:
      - name: operator
        spec:
          selector: {matchLabels: {app: cog}}
          template:
            metadata: {labels: {app: cog}}
            spec:
              serviceAccountName: cog
              containers: [{name: manager, image: "example.com/cog:$VERSION"}]
`

// cogRelease is one version of the package cog.
type cogRelease struct {
	version string
	// edges are the fields of its entry in the channel, such as "replaces: cog.v1.0.0".
	edges string
	// pairs vary its manifests, as for replace.
	pairs []string
}

func (w *world) manifestsOf(r cogRelease) string {
	return w.expand(strings.ReplaceAll(replace(cogCSV+"---"+cogs, r.pairs...), "$VERSION", r.version))
}

// folder writes files, given as pairs of name and content, to a new folder.
func (w *world) folder(files ...string) string {
	w.t.Helper()
	dir := w.t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			w.t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(w.expand(files[i+1])), 0o600); err != nil {
			w.t.Fatal(err)
		}
	}
	return dir
}

// bundle writes a release as a bundle, with further files as for folder.
func (w *world) bundle(r cogRelease, files ...string) string {
	w.t.Helper()
	const annotations = `annotations:
  operators.operatorframework.io.bundle.mediatype.v1: registry+v1
  operators.operatorframework.io.bundle.package.v1: cog`
	return w.folder(append([]string{"manifests/all.yaml", w.manifestsOf(r), "metadata/annotations.yaml", annotations}, files...)...)
}

// catalogOf returns a catalog whose channel stable has the releases, with their objects embedded.
func (w *world) catalogOf(releases ...cogRelease) string {
	w.t.Helper()
	documents := []string{"{schema: olm.package, name: cog, defaultChannel: stable}"}
	var entries []string
	for _, r := range releases {
		entries = append(entries, "{name: cog.v"+r.version+", "+r.edges+"}")
		properties := []string{"{type: olm.package, value: {packageName: cog, version: " + r.version + "}}"}
		for manifest := range strings.SplitSeq(w.manifestsOf(r), "---") {
			object, err := yaml.YAMLToJSON([]byte(manifest))
			if err != nil {
				w.t.Fatal(err)
			}
			data, _ := json.Marshal(object) // Bytes become base64.
			properties = append(properties, "{type: olm.bundle.object, value: {data: "+string(data)+"}}")
		}
		documents = append(documents, "{schema: olm.bundle, package: cog, name: cog.v"+r.version+", properties: ["+strings.Join(properties, ", ")+"]}")
	}
	documents = append(documents, "{schema: olm.channel, package: cog, name: stable, entries: ["+strings.Join(entries, ", ")+"]}")
	return "---\n" + strings.Join(documents, "\n---\n")
}

func (w *world) createCog() {
	w.t.Helper()
	w.awaitCRD(cogCRD)
	w.create(cog)
}

func (w *world) awaitCRD(crd string) { w.AwaitCRD(w.t, w.expand(crd)) }

func (w *world) wantImage(image string) {
	w.t.Helper()
	w.wantField("deployment/operator", "{"+manager+".image}", image)
}

// versions gives an installation's revisions as "install 1.0.0 succeeded".
func (w *world) versions(name string) []string {
	w.t.Helper()
	var all []string
	for _, r := range w.history(name) {
		all = append(all, string(r.Operation)+" "+r.Version+" "+string(r.Status))
	}
	return all
}
