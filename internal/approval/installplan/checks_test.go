package installplan_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// wantBlocks reviews a request, and compares the IDs of its blocks.
func wantBlocks(t *testing.T, client *cluster.Client, request installplan.Request, want ...string) {
	t.Helper()
	_, shown, err := installplan.Review(t.Context(), client, request)
	expect.NoError(t, err)
	var got []string
	for _, f := range shown.Findings {
		if f.Severity == check.Block {
			got = append(got, f.ID)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the blocks are %v, want %v, among %+v", got, want, shown.Findings)
	}
}

func (s still) testDenied(t *testing.T) {
	request := s.scene(t)
	s.unpack(t, request.Namespace, "widget", files(t, bundle("widget")))
	request.Overrides.Deny = []string{"permissions"}
	failingOnce := func(code int) *cluster.Client {
		groups := func(r sandboxtest.Request) bool { return strings.HasSuffix(r.Path, "/operatorgroups") }
		client, err := cluster.New(sandboxtest.NewProxy(t, s.Config, sandboxtest.Once(groups, sandboxtest.Answer(code))).Config)
		expect.NoError(t, err)
		return client
	}
	wantBlocks(t, failingOnce(http.StatusServiceUnavailable), request)
	wantBlocks(t, failingOnce(http.StatusForbidden), request, "unchecked:permissions")
	request.Overrides.Deny = []string{"recreate"}
	wantBlocks(t, s.client, request, "unchecked:recreate")
}

func (s still) testUnmet(t *testing.T) {
	request, unpacked, csv := s.scene(t), files(t, bundle("widget")), bundle("widget").CSV()
	csv.Spec.MinKubeVersion = "1.999.0"
	text, err := json.Marshal(csv)
	expect.NoError(t, err)
	unpacked["csv.json"] = olmtest.Pack(text)
	s.unpack(t, request.Namespace, "widget", unpacked)
	s.Kubectl(t, "-n", request.Namespace, "patch", "installplan", "plan", "--subresource=status", "--type=json", "-p",
		`[{"op": "add", "path": "/status/plan/-", "value": {"resolving": "widget.v1.0.0", "status": "Unknown", "resource": {
		"group": "policy", "version": "v1beta1", "kind": "PodDisruptionBudget", "name": "a", "sourceName": "", "sourceNamespace": ""}}}]`)
	wantBlocks(t, s.client, request, "requirements:kubernetes", "requirements:policy/v1beta1/PodDisruptionBudget")
}

func (s still) testInvalidAlready(t *testing.T) {
	namespace, next := s.Namespace(t), olmtest.Bundle{Package: "widget", Version: "1.0.0", Group: "invalid.example.com"}
	write := func(b olmtest.Bundle) {
		text, err := json.Marshal(b.CRD())
		expect.NoError(t, err)
		_, err = s.TryKubectl(t, string(text), "apply", "-f", "-")
		expect.NoError(t, err)
		s.AwaitCRD(t, "crd/"+b.CRD().Name)
	}
	write(next)
	sandboxtest.Eventually(t, func() error {
		instance := "{apiVersion: invalid.example.com/v1, kind: Widget, metadata: {name: a}, spec: {}}"
		_, err := s.TryKubectl(t, "---\n"+instance, "-n", namespace, "create", "-f", "-")
		return err
	})
	next.Required = []string{"owner"}
	write(next)
	s.subscribe(t, namespace, "widget", next.Name())
	s.propose(t, namespace, next)
	s.unpack(t, namespace, "widget", files(t, next))
	request := installplan.Request{Namespace: namespace, Package: "widget"}
	request.Overrides.Accept = []string{"invalid-instance"}
	wantBlocks(t, s.client, request, "invalid-instance:widgets.invalid.example.com:spec.owner")
}
