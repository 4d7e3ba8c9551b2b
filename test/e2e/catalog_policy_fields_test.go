package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

func TestAPolicyTakesPatchesThatAreOldEnough(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	releases := chain("1.0.0", "1.0.1", "1.0.2", "1.1.0")
	releases[3].edges += `, skipRange: "<1.1.0"`
	g.publish(releases[0])
	g.govern("#more", "upgrades: Patch\n  minAge: 72h")
	g.await("installed=cog.v1.0.0", "reason=UpToDate")
	g.publish(releases...)
	before := g.await("pending=cog.v1.0.1:MinAgeNotReached")
	if len(before.Offered) != 3 {
		t.Errorf("the wait has not begun for every newer version: %+v", before.Offered)
	}

	g.stop()
	time.Sleep(time.Until(before.Offered[0].FirstSeen.Add(time.Second))) // A wait that began again would now differ.
	g.govern("#more", "upgrades: Patch\n  minAge: 73h")
	g.start("1m")
	after := g.await("pending=cog.v1.0.1:MinAgeNotReached")
	if moved := after.Pending.NotBefore.Sub(before.Pending.NotBefore.Time); moved != time.Hour {
		t.Errorf("a restart and an hour more have moved the end of the wait by %s", moved)
	}

	g.govern("#more", "upgrades: Patch\n  minAge: 1s")
	g.await("installed=cog.v1.0.2", "pending=cog.v1.1.0:UpgradeTooLarge", "needs approval")
	g.govern("#more", "upgrades: Patch\n  minAge: 72h")
	g.await("pending=cog.v1.1.0:UpgradeTooLarge")
	g.approve(0, "1.1.0")
	g.await("installed=cog.v1.1.0", "reason=UpToDate")
}

func TestAPolicyMirrorsPatchesAndSkips(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	// The origin is a port on which nothing listens, so only the mirror can serve the catalog and its bundle.
	const origin = "127.0.0.1:1"
	mirror := imagetest.Registry(t)
	extra := "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}"
	files := imagetest.Folder(t, g.bundle(chain("1.0.0")[0], "manifests/extra.yaml", "---\n"+extra), "")
	imagetest.Push(t, mirror+"/copy/bundle:1", imagetest.Build(t, nil, files))
	imagetest.Push(t, mirror+"/copy/catalog:1", imagetest.Build(t, nil, []imagetest.File{{Name: "configs/cog.yaml", Content: `---
{schema: olm.package, name: cog}
---
{schema: olm.channel, package: cog, name: stable, entries: [{name: cog.v1.0.0}]}
---
{schema: olm.bundle, package: cog, name: cog.v1.0.0, image: "` + origin + `/bundle:1",
  properties: [{type: olm.package, value: {packageName: cog, version: 1.0.0}}]}`}}))
	govern := func(workloads string, more ...string) {
		registry := `registry: [{from: "` + origin + `", to: "` + mirror + `/copy"}` + workloads + "]"
		g.govern(`url: "`+g.url, `image: "`+origin+"/catalog:1", "#more", strings.Join(append(more, registry), "\n  "))
	}

	govern(", {from: example.com, to: mirror.example.com}", "skip: [ConfigMap/extra]",
		"patches: [{kind: Deployment, metadata: {name: operator}, spec: {minReadySeconds: 1}}]")
	g.await("is=Compliant installed=cog.v1.0.0")
	g.wantField("deployment/operator", "{"+manager+".image} {.spec.minReadySeconds}", "mirror.example.com/cog:1.0.0 1")
	if g.get("configmap/extra") != nil {
		t.Error("the skipped object is installed")
	}

	govern("", "skip: [extra]")
	g.await("reason=InvalidPolicy", "spec.skip[0]")
	govern("", "patches: [{spec: {}}]")
	g.await("reason=InvalidPolicy", "spec.patches[0]")
	govern("", "skip: [ConfigMap/mistyped]")
	g.await("reason=SubscriptionMismatch", "ConfigMap/mistyped")

	// What the policy no longer says is undone.
	govern("")
	g.await("is=Compliant", "installed as revision 2")
	g.wantField("deployment/operator", "{"+manager+".image} {.spec.minReadySeconds}", "example.com/cog:1.0.0 ")
	g.wantField("configmap/extra", "{.metadata.name}", "extra")
}

// TestPolicyOfTheFirstRelease runs the controller on a policy, a status and revisions that commit f2150f9 stored.
// record.sh, which is beside those files, shows how they were made.
func TestPolicyOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	g := newUngoverned(newWorld(t))
	g.ns, g.state, g.policy = "default", "gear-state", "gear"
	for _, file := range []string{"namespaces.yaml", "objects.yaml", "state.yaml"} {
		g.loadRecorded("policy/" + file)
	}
	catalog, err := os.ReadFile(filepath.Join(releasedState, "policy/catalog.yaml"))
	expect.NoError(t, err)
	g.content.Store(new(string(catalog)))
	stored := decode[v1alpha1.OperatorPolicy](t, g.recordedJSON("policy/policy.yaml"))
	stored.Spec.Catalog.URL, stored.ResourceVersion = g.url, ""
	text, err := json.Marshal(stored)
	expect.NoError(t, err)
	file := g.file(string(text))
	g.Kubectl(t, "create", "-f", file)
	text, err = json.Marshal(map[string]any{"status": stored.Status})
	expect.NoError(t, err)
	g.Kubectl(t, "patch", "-f", file, "--subresource=status", "--type=merge", "-p", string(text))

	g.start("1m")
	status := g.await("is=Compliant installed=gear.v1.1.0", "pending=gear.v2.0.0:ApprovalRequired", "reason=ApprovalRequired")
	if status.Pending.Digest != stored.Status.Pending.Digest {
		t.Errorf("an approval of the digest %s no longer fits the plan %s", stored.Status.Pending.Digest, status.Pending.Digest)
	}
	g.wantList("history", g.versions("gear"), installed100, upgraded110)
	g.opgrade(0, "approve", "gear-system/gear", "--to", "gear.v2.0.0", "--expect", stored.Status.Pending.Digest, "--yes")
	g.await("is=Compliant installed=gear.v2.0.0")
	g.ns = "gear-system"
	g.wantField("deployment/gear", "{"+manager+".image}", "mirror.example.com/gear:2.0.0")
}
