package e2e

import (
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

func TestPatchesAndSkipsAreRemembered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	version := func(version string) string {
		return w.bundle(cogRelease{version: version}, "manifests/extra.yaml",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}")
	}
	patch := func(name string) string {
		return w.file("{kind: Deployment, metadata: {name: " + name + "}, spec: {minReadySeconds: 1}}")
	}
	wantPatched := func(want string) { w.wantField("deployment/operator", "{.spec.minReadySeconds}", want) }
	first, second := version("1.0.0"), version("1.1.0")

	for _, flags := range [][]string{{"--patch", patch("typo")}, {"--skip", "ConfigMap/typo"}} {
		p := w.plan(2, append([]string{"plan", "op", first}, flags...)...)
		wantText(t, finding(t, p, check.WrongSource, check.Block).Message, "/typo")
	}
	w.apply(first, "--patch", patch("operator"), "--skip", "configmap/settings")
	p := w.apply(second)
	wantText(t, strings.Join(p.Notes, "\n"), "Patched: Deployment/"+w.ns+"/operator.", "Skipped: ConfigMap/")
	wantPatched("1")
	expect.Equal(t, w.kubectl("get", "configmap/settings", "--ignore-not-found"), "")
	w.wantIdle(applyCommand(second)...)

	wantText(t, strings.Join(w.apply(second, "--patch", "").Notes, "\n"), "No longer patched: Deployment/operator.")
	wantPatched("")
	w.opgrade(0, "rollback", "op", "2", "--yes")
	w.wantIdle(applyCommand(second)...)
	wantPatched("1")

	w.apply(second, "--skip", "")
	w.wantField("configmap/settings", "{.data.a}", "b")
	blocked := w.plan(2, "plan", "op", second, "--skip", "ConfigMap/settings")
	wantText(t, finding(t, blocked, check.DataLoss, check.Block).Message, "deletes it with its data")
}

func TestMirrorMovesThePullsOfCatalogsAndBundles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	origin, mirror := imagetest.Registry(t), imagetest.Registry(t)
	catalog := "{schema: olm.package, name: cog}\n---\n{schema: olm.channel, package: cog, name: stable, " +
		"entries: [{name: cog.v1.0.0}, {name: cog.v1.1.0, replaces: cog.v1.0.0}]}\n"
	var bundles strings.Builder
	for _, version := range []string{"1.0.0", "1.1.0"} {
		files := imagetest.Folder(t, w.bundle(cogRelease{version: version}), "")
		imagetest.Push(t, mirror+"/bundle:"+version, imagetest.Build(t, nil, files))
		fmt.Fprintf(&bundles, "---\n{schema: olm.bundle, package: cog, name: cog.v%s, image: '%s/bundle:%[1]s', "+
			"properties: [{type: olm.package, value: {version: %[1]s}}]}\n", version, origin)
	}
	catalog += bundles.String()
	imagetest.Push(t, mirror+"/catalog:1",
		imagetest.Build(t, nil, []imagetest.File{{Name: "configs/index", Content: "---\n" + catalog}}))
	source := []string{"--catalog", "oci://" + origin + "/catalog:1", "--package", "cog"}
	mirrored := append([]string{"--registry", origin + "=" + mirror, "--plain-http"}, source...)

	listed := w.opgrade(0, append([]string{"images", "--from", "1.0.0"}, mirrored...)...).stdout
	expect.Equal(t, strings.Fields(listed), []string{origin + "/bundle:1.1.0", origin + "/catalog:1", "example.com/cog:1.1.0"})
	compared := w.opgrade(0, "diff", "oci://"+origin+"/bundle:1.0.0", "oci://"+origin+"/bundle:1.1.0",
		"--registry", origin+"="+mirror, "--plain-http")
	wantText(t, compared.stdout, "example.com/cog:1.1.0")
	w.opgrade(1, applyCommand(source...)...)
	w.apply(append(mirrored, "--version", "1.0.0")...)
	w.apply(source...) // The mirror is remembered.
	w.wantImage("example.com/cog:1.1.0")
	w.wantIdle(applyCommand("oci://" + origin + "/bundle:1.1.0")...)
}
