package installplan_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/corpus"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// still is a cluster with OLM's CRDs but no OLM, so that a test can put OLM's objects in any state.
type still struct {
	*sandboxtest.Sandbox
	client *cluster.Client
}

func TestWithoutRunningOLM(t *testing.T) {
	s := still{Sandbox: sandboxtest.New(t, sandbox.Options{NoStandIn: true})}
	var err error
	s.client, err = cluster.New(s.Config)
	expect.NoError(t, err)
	if _, err := installplan.ReadNamespaces(t.Context(), s.client, ""); !errors.Is(err, installplan.ErrNoOLM) {
		t.Errorf("without OLM: got %v", err)
	}
	_, err = olmtest.InstallCRDs(s.Config)
	expect.NoError(t, err)
	t.Run("recorded moments", s.testTraces)
	t.Run("unreadable bundles", s.testUnreadable)
	t.Run("approval is tied to the content", s.testChanges)
	t.Run("superseded for a neighbour", s.testSuperseded)
	t.Run("denied checks that cannot run", s.testDenied)
	t.Run("what OLM needs of the cluster", s.testUnmet)
	t.Run("an instance that is invalid already", s.testInvalidAlready)
	t.Run("the operator's pods, webhooks and reach", s.testOperator)
}

// put creates one of OLM's objects with its status.
func (s still) put(t *testing.T, namespace string, o *kube.Object) {
	t.Helper()
	o = o.DeepCopy()
	o.SetNamespace(namespace)
	o.SetResourceVersion("")
	resource := s.client.Dynamic.Resource(o.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(o.GetKind()) + "s")).Namespace(namespace)
	created, err := resource.Create(t.Context(), o, metav1.CreateOptions{})
	expect.NoError(t, err)
	created.Object["status"] = o.Object["status"]
	_, err = resource.UpdateStatus(t.Context(), created, metav1.UpdateOptions{})
	expect.NoError(t, err)
}

func (s still) testTraces(t *testing.T) {
	for trace, want := range map[string][]string{
		"1-first-plan-waiting.yaml":      {"install-42vkf:  > widget.v1.0.0 []"},
		"2-upgrade-waiting.yaml":         {"install-n5jqn: widget.v1.0.0 > widget.v1.1.0 []"},
		"3-neighbour-shares-a-plan.yaml": {"install-qgz6j:  > gadget.v1.0.0 [widget.v1.1.0]", "install-qgz6j: widget.v1.0.0 > widget.v1.1.0 [gadget.v1.0.0]"},
		"4-after-the-shared-plan.yaml":   {"install-z7d8v: gadget.v1.0.0 > gadget.v1.1.0 [widget.v2.0.0]", "install-z7d8v: widget.v1.1.0 > widget.v2.0.0 [gadget.v1.1.0]"},
		"5-failed-after-approval.yaml":   nil,
	} {
		text, err := os.ReadFile(filepath.Join(corpus.Path(t, "olm-traces"), trace))
		expect.NoError(t, err)
		objects, err := manifest.Decode(trace, bytes.NewReader(text))
		expect.NoError(t, err)
		namespace := s.Namespace(t)
		for _, o := range objects {
			s.put(t, namespace, o)
		}
		waiting, err := installplan.List(t.Context(), s.client, namespace)
		expect.NoError(t, err)
		var got []string
		for _, w := range waiting {
			got = append(got, fmt.Sprintf("%s: %s > %s %v", w.InstallPlan, w.From, w.To, w.With))
			for _, f := range w.Findings {
				if f.Check != check.Permissions {
					t.Errorf("%s: unexpected %+v", trace, f)
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", trace, diff)
		}
	}
}

func bundle(pkg string, fields ...string) olmtest.Bundle {
	return olmtest.Bundle{Package: pkg, Version: "1.0.0", Group: "still.example.com", Fields: fields}
}

func files(t *testing.T, b olmtest.Bundle) map[string][]byte {
	csv, err := json.Marshal(b.CSV())
	expect.NoError(t, err)
	crd, err := json.Marshal(b.CRD())
	expect.NoError(t, err)
	return map[string][]byte{"csv.json": olmtest.Pack(csv), "crd.json": olmtest.Pack(crd)}
}

func (s still) unpack(t *testing.T, namespace, name string, files map[string][]byte) {
	configMaps := s.Clientset(t).CoreV1().ConfigMaps(namespace)
	_ = configMaps.Delete(t.Context(), name, metav1.DeleteOptions{}) // There may be none.
	_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"olm.contentEncoding": "gzip+base64"}}, BinaryData: files,
	}, metav1.CreateOptions{})
	expect.NoError(t, err)
}

func (s still) subscribe(t *testing.T, namespace, pkg, current string) {
	s.put(t, namespace, &kube.Object{Object: map[string]any{
		"apiVersion": olm.SchemeGroupVersion.String(), "kind": olm.SubscriptionKind, "metadata": map[string]any{"name": pkg},
		"spec":   map[string]any{"name": pkg, "source": "samples", "sourceNamespace": namespace},
		"status": map[string]any{"currentCSV": current, "lastUpdated": "2026-01-01T00:00:00Z"},
	}})
}

// propose writes a waiting plan whose steps refer to a ConfigMap named after each package.
func (s still) propose(t *testing.T, namespace string, bundles ...olmtest.Bundle) {
	s.proposeAs(t, namespace, "plan", 1, bundles...)
}

func (s still) proposeAs(t *testing.T, namespace, name string, generation int64, bundles ...olmtest.Bundle) {
	var names, steps []any
	for _, b := range bundles {
		names = append(names, b.Name())
		reference := fmt.Sprintf(`{"kind":"ConfigMap","name":%q,"namespace":%q,"catalogSourceName":"samples","catalogSourceNamespace":%[2]q}`, b.Package, namespace)
		for kind, name := range map[string]string{olm.ClusterServiceVersionKind: b.Name(), "CustomResourceDefinition": b.CRD().Name, "ClusterRole": "generated"} {
			steps = append(steps, map[string]any{"resolving": b.Name(), "status": "Unknown", "resource": map[string]any{
				"group": "", "version": "v1", "kind": kind, "name": name, "manifest": reference, "sourceName": "samples", "sourceNamespace": namespace,
			}})
		}
	}
	s.put(t, namespace, &kube.Object{Object: map[string]any{
		"apiVersion": olm.SchemeGroupVersion.String(), "kind": olm.InstallPlanKind, "metadata": map[string]any{"name": name},
		"spec":   map[string]any{"approval": "Manual", "approved": false, "clusterServiceVersionNames": names, "generation": generation},
		"status": map[string]any{"phase": "RequiresApproval", "catalogSources": []any{}, "plan": steps},
	}})
}

func (s still) scene(t *testing.T) installplan.Request {
	namespace := s.Namespace(t)
	s.subscribe(t, namespace, "widget", "widget.v1.0.0")
	s.propose(t, namespace, bundle("widget"))
	return installplan.Request{Namespace: namespace, Package: "widget"}
}

func (s still) testUnreadable(t *testing.T) {
	request, whole := s.scene(t), files(t, bundle("widget"))
	for _, test := range []struct {
		files map[string][]byte
		want  string
	}{
		{nil, "is gone"},
		{map[string][]byte{"csv.json": whole["csv.json"]}, "lacks CustomResourceDefinition/widgets.still.example.com"},
		{map[string][]byte{"csv.json": whole["csv.json"], "crd.json": whole["crd.json"][:40]}, "crd.json"},
		{map[string][]byte{"d": {'!'}, "c": {'!'}, "b": {'!'}, "a": {'!'}}, "widget: a: "},
		{map[string][]byte{"bomb": olmtest.Pack(make([]byte, manifest.MaxSize+1))}, "64 MiB"},
	} {
		if test.files != nil {
			s.unpack(t, request.Namespace, "widget", test.files)
		}
		_, shown, err := installplan.Review(t.Context(), s.client, request)
		expect.NoError(t, err)
		if !shown.Blocked || shown.Findings[0].Check != check.Unchecked || !strings.Contains(shown.Findings[0].Message, test.want) {
			t.Errorf("got %+v, want a block that says %q", shown.Findings, test.want)
		}
	}
}

func (s still) testChanges(t *testing.T) {
	request := s.scene(t)
	s.unpack(t, request.Namespace, "widget", files(t, bundle("widget", "colour")))
	approveAfter := func(change func()) error {
		pending, shown, err := installplan.Review(t.Context(), s.client, request)
		if err != nil || shown.Blocked {
			t.Fatal(err, shown)
		}
		change()
		return pending.Approve(t.Context())
	}
	if err := approveAfter(func() { s.unpack(t, request.Namespace, "widget", files(t, bundle("widget"))) }); !errors.Is(err, installplan.ErrChanged) {
		t.Errorf("after the bundle was rewritten: got %v", err)
	}
	if err := approveAfter(func() {
		s.Kubectl(t, "-n", request.Namespace, "delete", "installplan", "plan")
		s.propose(t, request.Namespace, bundle("widget"))
	}); !errors.Is(err, installplan.ErrChanged) {
		t.Errorf("after the plan was made again: got %v", err)
	}
	if err := approveAfter(func() { s.proposeAs(t, request.Namespace, "newer", 2, bundle("widget"), bundle("gadget")) }); !errors.Is(err, installplan.ErrChanged) {
		t.Errorf("after a newer plan superseded it: got %v", err)
	}
	s.Kubectl(t, "-n", request.Namespace, "delete", "installplan", "newer")
	expect.NoError(t, approveAfter(func() { s.Kubectl(t, "-n", request.Namespace, "label", "installplan", "plan", "harmless=yes") }))
	if got := s.Kubectl(t, "-n", request.Namespace, "get", "installplan", "plan", "-o", "jsonpath={.spec.approved}"); got != "true" {
		t.Errorf("approved = %s", got)
	}
}

func (s still) testSuperseded(t *testing.T) {
	namespace, gadget := s.Namespace(t), bundle("gadget")
	s.subscribe(t, namespace, "widget", "widget.v1.0.0")
	s.subscribe(t, namespace, "gadget", "gadget.v2.0.0")
	s.propose(t, namespace, bundle("widget"), gadget)
	s.unpack(t, namespace, "widget", files(t, bundle("widget")))
	unpacked, csv := files(t, gadget), gadget.CSV()
	csv.Annotations = map[string]string{installplan.PropertiesAnnotation: `{"properties":[{"type":"olm.package","value":{"packageName":"gadget"}}]}`}
	text, err := json.Marshal(csv)
	expect.NoError(t, err)
	unpacked["csv.json"] = olmtest.Pack(text)
	s.unpack(t, namespace, "gadget", unpacked)
	_, shown, err := installplan.Review(t.Context(), s.client, installplan.Request{Namespace: namespace, Package: "widget"})
	expect.NoError(t, err)
	if f := shown.Findings[0]; f.ID != "rejected:superseded" || !f.Final || !shown.Blocked {
		t.Errorf("got %+v", shown.Findings)
	}
}
