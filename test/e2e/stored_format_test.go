package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// releasedState is the folder of what commit f2150f9 stored. Its files must never be edited or generated again.
const releasedState = "testdata/f2150f9"

// TestStateOfTheFirstRelease opens the revisions, saved instances and backup that commit f2150f9 wrote, and rolls
// back through them.
//
// The files were made by record.sh, which is beside them. It ran the program built from that commit against a real
// API server, copied the backup, and saved the cluster's objects with `kubectl get -o yaml`. The installation "widget"
// went through an install, two edits, an upgrade, a field rename by rules, a failed upgrade and an accepted data loss.
// The installation "cog" was installed and upgraded from bundles.
func TestStateOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t)
	w.loadRecorded("definitions.yaml")
	w.awaitCRD("crd/widgets.example.opgrade.dev")
	for _, file := range []string{"objects.yaml", "instances.yaml", "state.yaml"} {
		w.loadRecorded(file)
	}
	// The subtests run in order, because the rollbacks add revisions.
	t.Run("every field is read", func(t *testing.T) { w.in(t).wantRevisionsReadWhole() })
	t.Run("manifests", func(t *testing.T) { w.in(t).rollBackRecordedWidget() })
	t.Run("bundle", func(t *testing.T) { w.in(t).rollBackRecordedBundle() })
}

func (w *world) rollBackRecordedWidget() {
	w.wantList("revisions", w.versions("widget"), "install 1.0.0 succeeded", "upgrade 1.1.0 succeeded",
		"upgrade 2.0.1 succeeded", "upgrade 2.1.0 failed", "upgrade 3.0.0 succeeded")
	w.wantList("edits", outcomes(w.plan(0, "status", "widget")),
		"kept spec.replicas", "kept spec.template.spec.containers[name=operator].resources.requests.memory")

	// Without a number, the rollback passes over the failed revision. The sizes were erased, and stay so.
	w.opgrade(0, "rollback", "widget", "--yes")
	w.wantRecordedOperator("2.0.1", "widget-operator-migrations")
	w.wantRecordedWidgets(
		"bespoke 2.0.1 map[color:gold image:shop/own-widget:7]",
		"left 2.0.1 map[color:red image:widget/server:2.0.1]",
		"pinned  map[upgradeStrategy:None]",
		"right 2.0.1 map[color:green image:widget/server:2.0.1]")

	// The backup brings them back, with the command that its header gives.
	backup := filepath.Join(releasedState, "backup.yaml")
	w.eventuallyKubectl("apply", "--server-side", "--force-conflicts", "-f", backup, "--namespace=shop")
	w.wantRecordedWidgets(
		"bespoke 2.0.1 map[color:gold image:shop/own-widget:7 size:1]",
		"left 2.0.1 map[color:red image:widget/server:2.0.1 size:2]",
		"pinned  map[upgradeStrategy:None]",
		"right 2.0.1 map[color:green image:widget/server:2.0.1 size:1]")

	// The old field's values are only in the instances that revision 3 saved.
	original := []string{
		"bespoke 1.0.0 map[colour:gold image:shop/own-widget:7 size:1]",
		"left 1.0.0 map[colour:red image:widget/server:1.0.0 size:2]",
		"pinned  map[upgradeStrategy:None]",
		"right 1.0.0 map[colour:green image:widget/server:1.0.0 size:1]",
	}
	w.opgrade(0, "rollback", "widget", "2", "--yes")
	w.wantRecordedOperator("1.1.0", "")
	w.wantRecordedWidgets(original...)

	w.opgrade(0, "rollback", "widget", "1", "--yes")
	w.wantRecordedOperator("1.0.0", "widget-operator-config")
	w.wantRecordedWidgets(original...)
	w.wantList("new revisions", w.versions("widget")[5:],
		"rollback 2.0.1 succeeded", "rollback 1.1.0 succeeded", "rollback 1.0.0 succeeded")
}

func (w *world) rollBackRecordedBundle() {
	w.wantList("revisions", w.versions("cog"), "install 1.0.0 succeeded", "upgrade 1.1.0 succeeded")
	w.ns = "cog-system"
	w.wantList("changes", actions(w.plan(0, "rollback", "cog", "--yes")), "update Deployment/cog-operator")
	w.wantField("deployment/cog-operator",
		"{"+manager+`.image} {.spec.template.metadata.annotations.olm\.targetNamespaces}`,
		"mirror.example.com/cog:1.0.0 shop")
}

// wantRecordedOperator checks that the CRD and the operator are at a version, that the operator still has both of
// its edits, and that the ConfigMap of that version is the only one.
func (w *world) wantRecordedOperator(version, configMap string) {
	w.t.Helper()
	system := w.in(w.t)
	system.ns = "widget-system"
	system.wantField("crd/widgets.example.opgrade.dev", `{.metadata.labels.app\.kubernetes\.io/version}`, version)
	system.wantField("deployment/widget-operator",
		"{"+manager+".image} {.spec.replicas} {"+manager+".resources.requests.memory}",
		"registry.example.com/widget/operator:"+version+" 2 256Mi")
	system.wantField("configmaps", "{.items[*].metadata.name}", configMap)
}

// wantRecordedWidgets checks each Widget's name, version and spec, with the registry left out of its image.
// It allows the server a moment to use the last CRD.
func (w *world) wantRecordedWidgets(want ...string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		var got []string
		live := decode[*unstructured.UnstructuredList](w.t, w.kubectl("get", "widgets", "-A", "-o", "json"))
		for _, o := range live.Items {
			widget := fmt.Sprint(o.GetName(), " ", o.GetAnnotations()["opgrade.dev/version"], " ", o.Object["spec"])
			got = append(got, strings.Replace(widget, "registry.example.com/", "", 1))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("the Widgets (-want +got):\n%s", diff)
		}
		return nil
	})
}

// wantRevisionsReadWhole compares each stored revision with what the store reads from it. A rollback does not use
// every field, so it would not notice that one had been renamed or dropped.
func (w *world) wantRevisionsReadWhole() {
	stored := map[string]corev1.Secret{}
	for _, secret := range decode[corev1.SecretList](w.t, w.recordedJSON("state.yaml")).Items {
		stored[secret.Name] = secret
	}
	store := history.Store{Cluster: w.client(), Namespace: w.state}
	for _, r := range append(w.history("widget"), w.history("cog")...) {
		secret := stored[fmt.Sprintf("opgrade.%s.v%d", r.Installation, r.Number)]
		wantFieldsKept(w.t, secret.Name, strings.NewReader(secret.Annotations["opgrade.dev/summary"]), r)

		content, err := store.Content(w.t.Context(), r)
		if err != nil {
			w.t.Fatal(err)
		}
		unzipped, err := gzip.NewReader(bytes.NewReader(secret.Data["content"]))
		if err != nil {
			w.t.Fatal(err)
		}
		wantFieldsKept(w.t, secret.Name, unzipped, content)
	}
}

// wantFieldsKept checks that every field of a stored JSON object is the same in the JSON of what was read from it.
func wantFieldsKept(t testing.TB, name string, stored io.Reader, read any) {
	t.Helper()
	var want map[string]any
	if err := json.NewDecoder(stored).Decode(&want); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	text, err := json.Marshal(read)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	got := decode[map[string]any](t, string(text))
	for field := range want {
		if diff := cmp.Diff(want[field], got[field]); diff != "" {
			t.Errorf("%s, field %s (-stored +read):\n%s", name, field, diff)
		}
	}
}

// loadRecorded creates the objects of a recorded file. The server gives each a new UID, as in a restore from backup.
// Creating an object also makes kubectl the manager of its fields, so a patch puts the recorded managers back.
func (w *world) loadRecorded(file string) {
	w.t.Helper()
	w.kubectl("create", "-f", filepath.Join(releasedState, file))
	client := w.client()
	apis, err := client.APIs(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	for _, o := range decode[*unstructured.UnstructuredList](w.t, w.recordedJSON(file)).Items {
		at, _ := apis.Locate(kube.IDOf(&o), "") // The kind is served, because kubectl has created the object.
		patch := map[string]any{"metadata": map[string]any{"managedFields": o.GetManagedFields()}}
		if _, err := client.Write().Patch(w.t.Context(), at, patch); err != nil {
			w.t.Fatal(err)
		}
	}
}

func (w *world) recordedJSON(file string) string {
	w.t.Helper()
	text, err := os.ReadFile(filepath.Join(releasedState, file))
	if err == nil {
		text, err = yaml.YAMLToJSON(text)
	}
	if err != nil {
		w.t.Fatal(err)
	}
	return string(text)
}
