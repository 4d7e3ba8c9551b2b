package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// echo configures how a test webhook answers the writes of one resource. It answers with a warning unless deny is set.
type echo struct {
	resource string
	// deny is the HTTP status code with which writes are denied. If passDryRuns is set, dry runs are not denied.
	deny        int32
	passDryRuns bool
}

// echoingWebhook installs a webhook in a namespace that quotes each object, and also the given text.
func (w *world) echoingWebhook(namespace, text string) *atomic.Pointer[echo] {
	w.t.Helper()
	var mode atomic.Pointer[echo]
	mode.Store(&echo{resource: "configmaps", deny: http.StatusForbidden})
	server := sandboxtest.NewAdmissionWebhook(w.t, func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		message := fmt.Sprintf("echo %s of %s", text, r.Object.Raw)
		switch e := mode.Load(); {
		case r.Resource.Resource != e.resource:
			return admissionv1.AdmissionResponse{Allowed: true}
		case e.deny == 0 || e.passDryRuns && *r.DryRun:
			return admissionv1.AdmissionResponse{Allowed: true, Warnings: []string{strings.TrimSpace(message)}}
		default:
			return admissionv1.AdmissionResponse{Result: &metav1.Status{Code: e.deny, Message: message}}
		}
	})
	w.create(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
  metadata: {name: $NS}, webhooks: [{name: echo.example.com, sideEffects: None, admissionReviewVersions: [v1],
  clientConfig: %s, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets, configmaps], operations: [CREATE, UPDATE]}]}]}`,
		clientConfigOf(server), namespace))
	sandboxtest.Eventually(w.t, func() error {
		out, err := w.TryKubectl(w.t, "", "-n", namespace, "create", "configmap", "probe", "--dry-run=server")
		if !strings.Contains(fmt.Sprint(out, err), "denied the request") {
			return fmt.Errorf("the webhook is not called yet: %s", out)
		}
		return nil
	})
	return &mode
}

func loginSecret(password string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: '" + password + "'}}"
}

func TestAdmissionControlCannotRevealASecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(loginSecret("hunter-old"), configMap("settings", "a: b")))
	w.kubectl("patch", "secret/login", "-p", `{"stringData":{"mine":"hunter-live"}}`)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	mode := w.echoingWebhook(w.ns, fmt.Sprintf(`hunter-old %s %q`, encode("hunter-live"), `hunter"new`))
	next := w.file(loginSecret(`hunter"new`), configMap("settings", "a: c"))

	const hidden = `echo (hidden) (hidden) "(hidden)"`
	for _, c := range []struct {
		echo
		args   []string
		status int
		want   string
	}{
		{echo: echo{resource: "secrets"}, args: []string{"plan", "op", next}, want: "withheld"},
		{echo: echo{resource: "configmaps"}, args: []string{"plan", "op", next}, want: hidden},
		{echo: echo{resource: "secrets", deny: 403}, args: []string{"plan", "op", next}, status: 2, want: "withheld"},
		{echo: echo{resource: "configmaps", deny: 403}, args: []string{"plan", "op", next}, status: 2, want: hidden},
		{
			echo: echo{resource: "configmaps", deny: 403, passDryRuns: true},
			args: applyCommand(next), status: 1, want: hidden,
		},
		{args: []string{"history", "op"}, want: "(hidden)"},
	} {
		mode.Store(&c.echo)
		var outputs []string
		for _, format := range []string{"text", "json", "markdown"} {
			outputs = append(outputs, w.opgrade(c.status, append(c.args, "-o", format)...).String())
		}
		all := strings.Join(outputs, "")
		if wantText(t, all, c.want); strings.Contains(all, "hunter") || strings.Contains(all, encode("hunter")) {
			t.Errorf("%+v: a value shows in:\n%s", c.echo, all)
		}
	}
}

func TestAdmissionControlCannotRevealARevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(loginSecret("hunter-old")))
	w.echoingWebhook(w.state, "").Store(&echo{resource: "secrets", deny: http.StatusForbidden})
	out := w.opgrade(1, applyCommand(w.file(loginSecret("hunter-new")))...).String()
	if wantText(t, out, "echo.example.com", "withheld"); strings.Contains(out, `"content"`) {
		t.Errorf("the revision shows in:\n%s", out)
	}
}

// podTrouble is the text that the simulated scheduler writes into the status of an unschedulable pod. A test uses the
// same text as a password, to imitate a container runtime that quotes a Secret in a pod's status.
const podTrouble = "Insufficient cpu"

func TestWhyAWorkloadIsNotReadyRevealsNoSecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	stuck := w.file(loginSecret(podTrouble), operatorAt("unschedulable"))
	for _, out := range []result{
		w.unhurried().opgrade(1, applyCommand(stuck, "--timeout", "1s")...),
		w.run(t.Context(), "", "status", "op"),
	} {
		if wantText(t, out.String(), "1 (hidden)"); strings.Contains(out.String(), podTrouble) {
			t.Errorf("the value shows in:\n%s", out)
		}
	}
}

func TestPolicyRevealsNoSecret(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "5s")
	const definition = "apiVersion: apiextensions.k8s.io/v1"
	g.publish(cogRelease{version: "1.0.0", pairs: []string{
		"example.com/cog:", "example.com/unschedulable:", definition, loginSecret(podTrouble) + "\n---\n" + definition,
	}})
	g.govern()
	g.await("failed=cog.v1.0.0", "1 (hidden)")
	out := g.Kubectl(t, "-n", g.state, "get", "operatorpolicies.opgrade.dev,events", "-o", "json")
	if strings.Contains(out, podTrouble) {
		t.Errorf("the value shows in:\n%s", out)
	}
}
