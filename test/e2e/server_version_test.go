package e2e

import (
	"errors"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// The tests in this file compare what opgrade predicts with what the server does. .ci/run runs every test whose name
// starts with TestServerVersion a second time, on the oldest supported Kubernetes.

// newVersionedWorld also logs the server's version, from which .ci/run makes sure that the right server ran.
func newVersionedWorld(t *testing.T) (*world, kube.Kubernetes) {
	t.Helper()
	w := newWorld(t)
	info, err := w.Clientset(t).Discovery().ServerVersion()
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("the server is Kubernetes %s", info.GitVersion)
	return w, kube.KubernetesOf(*info)
}

const (
	dials = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dials.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Dial, plural: dials}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}}}
          status: {type: object, properties: {phase: {type: string}, note: {type: string}}}
`
	oneDial = "dials.$NS.example.com/one"
)

var (
	smallDials = replace(dials, "size: {type: integer", "size: {maximum: 3, type: integer")
	readyDials = replace(dials, "phase: {type: string", "phase: {enum: [Ready], type: string")
)

// createDial creates an instance that both smallDials and readyDials reject.
func (w *world) createDial() {
	w.t.Helper()
	w.create("{apiVersion: $NS.example.com/v1, kind: Dial, metadata: {name: one}, spec: {size: 5}}")
	w.kubectl("patch", oneDial, "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Running"}}`)
}

// refuses reports whether the server finds a dry run invalid.
func (w *world) refuses(args ...string) bool {
	w.t.Helper()
	_, err := w.TryKubectl(w.t, "", w.expandAll(append([]string{"-n", w.ns, "--dry-run=server"}, args...))...)
	if err != nil && !strings.Contains(err.Error(), "is invalid") && !strings.Contains(err.Error(), "violates PodSecurity") {
		w.t.Fatal(err)
	}
	return err != nil
}

// awaitStricterDials waits until the server validates with smallDials or readyDials.
func (w *world) awaitStricterDials() {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		if w.refuses("patch", oneDial, "--type=merge", "-p", `{"spec":{"size":6}}`) ||
			w.refuses("patch", oneDial, "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Other"}}`) {
			return nil
		}
		return errors.New("the server still has the old schema")
	})
}

func TestServerVersionDecidesWhichWritesAreRefused(t *testing.T) {
	t.Parallel()
	_, server := newVersionedWorld(t)
	for name, stricter := range map[string]string{"spec": smallDials, "status": readyDials} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apply(w.file(dials))
			w.createDial()
			status, severity := 2, check.Block
			if name == "status" && server.Ratchets() {
				status, severity = 0, check.Warn
			}
			message := finding(t, w.plan(status, "plan", "op", w.file(stricter)), check.InvalidInstance, severity).Message
			wantText(t, finding(t, w.plan(status, "check", w.file(stricter)), check.InvalidInstance, severity).Message, message)

			w.apply(w.file(stricter), "--accept", "invalid-instance")
			w.awaitStricterDials()
			anyWrite := strings.Contains(message, "rejected on any write")
			if refused := w.refuses("label", oneDial, "touched=yes"); refused != anyWrite {
				t.Errorf("the finding says %q, but a new label is refused: %t", message, refused)
			}
			statusWrite := anyWrite && name == "status" || strings.Contains(message, "any write of the status")
			refused := w.refuses("patch", oneDial, "--subresource=status", "--type=merge", "-p", `{"status":{"note":"a"}}`)
			if refused != statusWrite {
				t.Errorf("the finding says %q, but a status write is refused: %t", message, refused)
			}
		})
	}
}

func TestServerVersionDecidesWhetherStorageCanBeMigrated(t *testing.T) {
	t.Parallel()
	_, server := newVersionedWorld(t)
	for name, installed := range map[string]string{"a new error": dials, "an old error": readyDials} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apply(w.file(dials))
			w.createDial()
			w.apply(w.file(installed), "--accept", "invalid-instance")
			next := w.file(replace(readyDials, "name: v1", "name: v2"))
			if !server.Ratchets() {
				finding(t, w.plan(2, "apply", "op", next, "--yes"), check.StoredVersion, check.Block)
				w.kubectl("patch", oneDial, "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Ready"}}`)
			}
			w.apply(next)
			w.wantField("crd/dials.$NS.example.com", "{.status.storedVersions}", `["v2"]`)
		})
	}
}

func TestServerVersionDecidesWhetherStorageAloneCanBeMigrated(t *testing.T) {
	t.Parallel()
	w, server := newVersionedWorld(t)
	w.apply(w.file(dials))
	w.createDial()
	_, second, _ := strings.Cut(replace(readyDials, "name: v1", "name: v2"), "  versions:\n")
	w.apply(w.file(replace(readyDials, "storage: true", "storage: false")+second), "--accept", "invalid-instance")
	migrate := []string{"instances", "migrate-storage", "dials.$NS.example.com", "--yes"}
	if server.Ratchets() {
		w.opgrade(0, migrate...)
	} else {
		wantText(t, w.opgrade(2, migrate...).stdout, "status.phase", "on any write")
	}
}

func TestServerVersionDecidesWhichPodsAreAdmitted(t *testing.T) {
	t.Parallel()
	newVersionedWorld(t)
	const confined = "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, " +
		"seccompProfile: {type: RuntimeDefault}}"
	const probe = "livenessProbe: {httpGet: {host: 127.0.0.1, port: 8081}}"
	for name, test := range map[string]struct{ level, version, pod, container string }{
		"a probe's host":                  {level: "baseline", version: "latest", container: probe},
		"a level newer than the server":   {level: "baseline", version: "v1.99", container: probe},
		"a level older than the server":   {level: "baseline", version: "v1.25", container: probe},
		"root in a user namespace":        {level: "restricted", version: "latest", pod: "hostUsers: false,", container: confined},
		"a sysctl that became safe later": {level: "baseline", version: "latest", pod: "securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}]},"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			const label = "pod-security.kubernetes.io/enforce"
			w.kubectl("label", "namespace", w.ns, label+"="+test.level, label+"-version="+test.version)
			// The server's admission reads namespaces from a cache.
			privileged := w.file("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostPID: true, containers: [{name: a, image: a}]}}")
			sandboxtest.Eventually(t, func() error {
				if w.refuses("create", "-f", privileged) {
					return nil
				}
				return errors.New("the level is not enforced yet")
			})
			spec := "{" + test.pod + " containers: [{name: a, image: 'example.com/a:1.0.0', " + test.container + "}]}"
			status := 0
			if w.refuses("create", "-f", w.file("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: "+spec+"}")) {
				status = 2
			}
			w.opgrade(status, "plan", "op", w.file("{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, "+
				"spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: "+spec+"}}}"))
		})
	}
}
