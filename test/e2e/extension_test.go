package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/extension"
	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/pending"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

// olmV1CRD stands in for a CRD of OLM v1, unless OPGRADE_OLMV1_CRDS names a folder with the real ones.
const olmV1CRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.olm.operatorframework.io}
spec:
  group: olm.operatorframework.io
  scope: Cluster
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

const (
	cogExtension = "clusterextension/$NS"
	pinPath      = "{.spec.source.catalog.version}"
)

// extensionWorld has version 1.0.0 of the package cog installed as a pinned ClusterExtension. No OLM runs, so the tests
// write the status that it would.
type extensionWorld struct {
	*world
	registry string
}

func newExtensionWorld(t *testing.T) *extensionWorld {
	t.Helper()
	w := &extensionWorld{world: newWorld(t), registry: imagetest.Registry(t)}
	for _, kind := range []string{"ClusterExtension", "ClusterCatalog"} {
		crds := os.Getenv("OPGRADE_OLMV1_CRDS")
		if crds == "" {
			crds = w.file(fmt.Sprintf(olmV1CRD, kind, strings.ToLower(kind)))
		}
		w.kubectl("apply", "--server-side", "-f", crds)
		w.awaitCRD("crd/" + strings.ToLower(kind) + "s.olm.operatorframework.io")
	}
	// OLM labels what it installs, and names the roles after the bundle.
	installed := w.file(cogs, `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: cog}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: $NS-cog.v1.0.0}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get]}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $NS-cog.v1.0.0}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $NS-cog.v1.0.0}
subjects: [{kind: ServiceAccount, name: cog, namespace: $NS}]`)
	w.kubectl("create", "-f", installed)
	w.kubectl("label", "-f", installed,
		"olm.operatorframework.io/owner-kind=ClusterExtension", "olm.operatorframework.io/owner-name=$NS")
	w.createCog()
	w.create(`
apiVersion: olm.operatorframework.io/v1
kind: ClusterCatalog
metadata: {name: $NS, labels: {test: $NS}}
spec: {source: {type: Image, image: {ref: "` + w.registry + `/catalog:latest"}}}
---
apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata: {name: $NS}
spec:
  namespace: $NS
  source: {sourceType: Catalog, catalog: {packageName: cog, version: 1.0.0, selector: {matchLabels: {test: $NS}}}}`)
	w.reportInstalled("1.0.0")
	return w
}

func (w *extensionWorld) pushBundle(r cogRelease) string {
	image := w.registry + "/cog:" + r.version
	imagetest.Push(w.t, image, imagetest.Build(w.t, nil, imagetest.Folder(w.t, w.bundle(r), "")))
	return image
}

// publish makes the catalog offer one release, which replaces 1.0.0. The catalog no longer has 1.0.0 itself.
func (w *extensionWorld) publish(r cogRelease, properties ...string) {
	properties = append(properties, "{type: olm.package, value: {packageName: cog, version: "+r.version+"}}")
	content := fmt.Sprintf(`---
{schema: olm.package, name: cog, defaultChannel: stable}
---
{schema: olm.channel, package: cog, name: stable, entries: [{name: cog.v%[1]s, replaces: cog.v1.0.0}]}
---
{schema: olm.bundle, package: cog, name: cog.v%[1]s, image: %[2]q, properties: [%[3]s]}`,
		r.version, w.pushBundle(r), strings.Join(properties, ", "))
	image := imagetest.Build(w.t, nil, []imagetest.File{{Name: "configs/catalog.yaml", Content: content}})
	ref := w.registry + "/catalog@" + imagetest.Push(w.t, w.registry+"/catalog:latest", image)
	w.setStatus("clustercatalog/$NS", `{"resolvedSource": {"type": "Image", "image": {"ref": "`+ref+`"}}}`)
}

func (w *extensionWorld) setStatus(object, status string) {
	w.kubectl("patch", object, "--subresource=status", "--type=merge", "-p", `{"status": `+status+`}`)
}

func (w *extensionWorld) reportInstalled(version string) {
	w.setStatus(cogExtension, fmt.Sprintf(`{"install": {"bundle": {"name": "cog.v%s", "version": %[1]q}}}`, version))
}

func (w *extensionWorld) reportProgress(status, reason, message string) {
	w.setStatus(cogExtension, fmt.Sprintf(`{"conditions": [{"type": "Progressing", "status": %q, "reason": %q, `+
		`"message": %q, "observedGeneration": %d, "lastTransitionTime": "2026-01-01T00:00:00Z"}]}`,
		status, reason, message, w.get(cogExtension).GetGeneration()))
}

func (w *extensionWorld) pin(version string) {
	w.kubectl("patch", cogExtension, "--type=merge", "-p",
		`{"spec": {"source": {"catalog": {"version": "`+version+`"}}}}`)
}

func (w *world) pendingUpgrades() []approval.Waiting {
	w.t.Helper()
	return decode[struct{ Pending []approval.Waiting }](w.t, w.opgrade(0, "pending", "-o", "json").stdout).Pending
}

// wantEntry checks that opgrade pending has exactly one entry, with that reason and a finding with that text.
func (w *extensionWorld) wantEntry(reason approval.Reason, message string) {
	w.t.Helper()
	all := w.pendingUpgrades()
	if len(all) != 1 || all[0].Reason != reason || len(all[0].Findings) == 0 {
		w.t.Fatalf("want one entry with the reason %q and a finding, got %+v", reason, all)
	}
	wantText(w.t, all[0].Findings[0].Message, message)
}

// atRequest returns the world in which action happens just before the nth request for the extension.
func (w *extensionWorld) atRequest(n int, action func()) *world {
	proxied, _ := w.proxied(sandboxtest.Once(func(r sandboxtest.Request) bool {
		if strings.HasSuffix(r.Path, "/clusterextensions/"+w.ns) {
			n--
		}
		return n == 0
	}, sandboxtest.First(action)))
	return proxied
}

// These are the requests that opgrade approve --yes makes for the extension, after the one for the review.
const (
	secondRead = 2 + iota
	pinPatch
	firstPoll
)

func TestExtensions(t *testing.T) {
	t.Parallel()
	shared := newExtensionWorld(t)
	approve := func(flags ...string) []string {
		return append([]string{"approve", "$NS", "--to", "1.1.0", "--yes"}, flags...)
	}
	harmless := cogRelease{version: "1.1.0"}
	// The subtests run in order, and each leaves the extension pinned to 1.0.0, except for the last.
	run := func(name string, test func(*testing.T, *extensionWorld)) {
		t.Run(name, func(t *testing.T) { test(t, &extensionWorld{shared.in(t), shared.registry}) })
	}

	run("a catalog that cannot be read is no green result", func(_ *testing.T, w *extensionWorld) {
		w.wantEntry(extension.Unresolved, "has not unpacked it")
		w.opgrade(1, approve()...)
	})
	run("a range is warned of", func(t *testing.T, w *extensionWorld) {
		w.pin("1.0")
		w.wantEntry(extension.NotPinned, "without approval")
		wantText(t, w.opgrade(1, approve()...).stderr, "to the installed version, 1.0.0")
		w.pin("1.0.0")
	})
	run("a reader sees the next version and its findings", func(t *testing.T, w *extensionWorld) {
		w.publish(harmless)
		if all := w.pendingUpgrades(); len(all) != 1 || all[0].To != "cog.v1.1.0" || len(all[0].Findings) > 0 {
			t.Errorf("want cog.v1.1.0 without findings, got %+v", all)
		}
		w.publish(cogRelease{version: "1.1.0", pairs: []string{colour, "", "[configmaps]", "[secrets]"}})
		wantText(t, w.asReader().opgrade(0, "pending").stdout, w.ns+": cog.v1.1.0", "spec.colour", "secrets")
		finding(t, w.plan(2, approve()...), check.DataLoss, check.Block)
	})
	run("a dependency blocks", func(t *testing.T, w *extensionWorld) {
		w.publish(harmless, `{type: olm.package.required, value: {packageName: oil, versionRange: ">=1.0.0"}}`)
		wantText(t, finding(t, w.plan(2, approve()...), check.Requirements, check.Block).Message, "OLM v1 refuses")
	})
	run("a dropped CRD blocks, and its instances are backed up", func(t *testing.T, w *extensionWorld) {
		w.publish(cogRelease{version: "1.1.0", pairs: []string{
			"[{name: cogs.", "[{name: gears.", "{name: cogs.", "{name: gears.",
			"plural: cogs", "plural: gears", "{kind: Cog", "{kind: Gear", "kind: Cog}", "kind: Gear}",
		}})
		wantText(t, finding(t, w.plan(2, approve()...), check.DataLoss, check.Block).Message, "OLM would delete")
		folder := t.TempDir()
		r := w.opgrade(0, approve("--accept", "data-loss", "--no-wait", "--backup-dir", folder)...)
		wantText(t, r.stderr, "Saved 1 instance to "+filepath.Clean(folder))
		w.pin("1.0.0")
	})
	run("a change after the review stops the approval", func(t *testing.T, w *extensionWorld) {
		w.publish(harmless)
		moveTag := func() { w.pushBundle(cogRelease{version: "1.1.0", pairs: []string{colour, ""}}) }
		wantText(t, w.atRequest(secondRead, moveTag).opgrade(1, approve()...).stderr,
			"the image of cog.v1.1.0 has changed")
		w.publish(harmless)
		touch := func() { w.kubectl("annotate", cogExtension, "note=touched") }
		wantText(t, w.atRequest(pinPatch, touch).opgrade(1, approve()...).stderr, "nothing was approved")
		w.wantField(cogExtension, pinPath, "1.0.0")
	})
	run("the version that was shown is the one that is checked again", func(t *testing.T, w *extensionWorld) {
		w.publish(harmless)
		client, request := w.client(), installplan.Request{Package: w.ns}
		reviewed, err := pending.Review(t.Context(), client, oci.Puller{}, w.state, request)
		expect.NoError(t, err)
		expect.NoError(t, reviewed.Recheck(t.Context(), client, oci.Puller{}, w.state, request, reviewed.Plan.Digest))
		w.publish(cogRelease{version: "1.2.0"})
		expect.Error(t, reviewed.Recheck(t.Context(), client, oci.Puller{}, w.state, request, ""), "to cog.v1.1.0")
		w.publish(harmless)
	})
	run("the change is printed if Git owns the extension", func(t *testing.T, w *extensionWorld) {
		w.kubectl("label", cogExtension, "kustomize.toolkit.fluxcd.io/name=operators")
		wantText(t, w.opgrade(3, "approve", "$NS").String(), "Flux as operators", "version: 1.1.0")
		w.wantField(cogExtension, pinPath, "1.0.0")
		w.kubectl("label", cogExtension, "kustomize.toolkit.fluxcd.io/name-")
	})
	run("approve moves the pin and waits", func(t *testing.T, w *extensionWorld) {
		refuse := func() { w.reportProgress("False", "Blocked", "the CRD is unsafe") }
		wantText(t, w.atRequest(firstPoll, refuse).opgrade(1, approve()...).stderr,
			"OLM reports Blocked: the CRD is unsafe")
		w.wantField(cogExtension, pinPath, "1.1.0")
		w.reportProgress("True", "Retrying", "the registry is down")
		w.wantEntry(extension.NotInstalled, "the registry is down")
		wantText(t, w.opgrade(1, approve("--timeout", "10ms")...).stderr, "keeps trying")

		finish := func() { w.reportInstalled("1.1.0") }
		wantText(t, w.atRequest(firstPoll, finish).opgrade(0, approve()...).stderr, "cog.v1.1.0 is installed")
		wantText(t, w.opgrade(0, approve()...).stderr, "already approved")
		if all := w.pendingUpgrades(); len(all) > 0 {
			t.Errorf("want no entry, got %+v", all)
		}
	})
}
