package e2e

import (
	"errors"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func TestHelmCheckOfInstallsHooksAndRecords(t *testing.T) {
	t.Parallel()
	k := newKiln(newWorld(t))
	wantText(t, k.opgrade(1, "helm", "check", "kiln", k.chart()).stderr, "no Helm release kiln", "--install")
	k.opgrade(0, "helm", "check", "kiln", k.chart(), "--install")
	k.install("helm")

	k.files["templates/hook.yaml"] = `{apiVersion: v1, kind: ConfigMap,
  metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}}}`
	delete(k.files, "templates/claim.yaml")
	args := []string{"helm", "check", "kiln", k.chart(), "--atomic", "--wait", "--timeout", "1m", "--accept", "data-loss"}
	watched, proxy := k.proxied(nil)
	k.wantList("findings", findingIDs(watched.plan(0, args...)),
		"warn data-loss:PersistentVolumeClaim/$NS/clay", "warn unchecked:hooks:pre-upgrade")
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("helm check wrote %v", writes)
	}
	finding(t, k.plan(2, append(args, "--server-side=false", "--force-conflicts")...), check.Rejected, check.Block)

	k.kubectl("label", "secret/sh.helm.release.v1.kiln.v1", "status=pending-upgrade", "--overwrite")
	wantText(t, finding(t, k.plan(2, args...), check.StateMismatch, check.Block).Message, "pending-upgrade")
	k.kubectl("label", "secret/sh.helm.release.v1.kiln.v1", "status=deployed", "--overwrite")

	k.kubectl("delete", "crd/dials.$NS.example.com")
	delete(k.files, "templates/dial.yaml")
	sandboxtest.Eventually(t, func() error { // Discovery takes a moment to forget the kind.
		if r := k.run(t.Context(), "", "helm", "check", "kiln", k.chart()); !strings.Contains(r.stdout, "no longer serves") {
			return errors.New(r.String())
		}
		return nil
	})
	if _, err := k.tryHelm("helm", "upgrade", "kiln", k.chart()); err == nil {
		t.Error("Helm upgraded from a manifest with a removed API")
	}
}

func TestHelmCheckWithoutPermissions(t *testing.T) {
	t.Parallel()
	k := newKiln(newWorld(t))
	k.install("helm3")
	k.change("templates/class.yaml", "pool: clay", "pool: sand")
	k.files["crds/pools.yaml"] = k.files["templates/pools.yaml"]
	delete(k.files, "templates/pools.yaml")
	rendered := k.mustHelm("helm3", "template", "kiln", k.chart(), "--include-crds")
	const deleted = "block data-loss:CustomResourceDefinition/pools.$NS.example.com"

	// This role may not read Secrets, so the marks on the CRD must show that Helm deletes it.
	r := k.asReader("--instance-groups", "$NS.example.com").run(t.Context(), rendered, "check", "-", "-o", "json")
	found := strings.Join(findingIDs(new(decode[plan.Plan](t, r.stdout))), "\n")
	wantText(t, found, k.expand(deleted), "warn unchecked:helm-edit:record", "warn unchecked:dry-run:")

	k.kubectl("delete", "clusterrole,clusterrolebinding", "$NS-gate")
	reader := k.asReader()
	sandboxtest.Eventually(t, func() error {
		_, err := k.TryKubectl(t, "", "auth", "can-i", "list", "secrets", "--as", k.ns+"-gate")
		return err
	})
	found = strings.Join(findingIDs(reader.plan(2, "helm", "check", "kiln", k.chart())), "\n")
	wantText(t, found, k.expand(deleted), k.expand("block rejected:StorageClass/$NS"), "warn unchecked:dry-run:")
}
