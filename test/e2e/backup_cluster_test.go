package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"io"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/upgrade"
)

// applyWithoutDisk upgrades as the controller does.
func (w *world) applyWithoutDisk(path string, accept ...string) {
	w.t.Helper()
	r, err := manifest.Reader{}.Release(w.t.Context(), path)
	if err != nil {
		w.t.Fatal(err)
	}
	u := upgrade.New(w.client(), w.state)
	p, err := u.Plan(w.t.Context(), upgrade.Request{
		Installation: "op", Operation: plan.Upgrade, Release: r, WillApply: true, Overrides: check.Overrides{Accept: accept},
	})
	if err == nil {
		_, err = u.Apply(w.t.Context(), p)
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

func TestBackupWithoutADiskIsKeptBesideTheRevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	newRename(w)
	w.applyWithoutDisk(w.file(knobDefinition(knobVersion("v1", "colour: {type: string, enum: [red]}, size: {type: integer}")), operator), "invalid-instance")
	secret, err := w.Clientset(t).CoreV1().Secrets(w.state).Get(t.Context(), "opgrade.op.v2.backup.1.0", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	zip, err := gzip.NewReader(bytes.NewReader(secret.Data["content"]))
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := io.ReadAll(zip); !bytes.Contains(text, []byte("colour: blue")) || bytes.Contains(text, []byte("colour: red")) {
		t.Errorf("the backup should have only the invalid instance:\n%s", text)
	}
}

func TestBackupOfMoreThanASecretHoldsIsRestored(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r := newRename(w)
	var noise strings.Builder
	for noise.Len() < 900_000 {
		noise.WriteString(rand.Text())
	}
	w.applyKnobs(knob("v1", "big", "colour: x"+noise.String()))
	w.applyWithoutDisk(r.v2)
	const second = "secret/opgrade.op.v2.instances.1.1"
	part := w.kubectl("get", second, "-n", w.state, "-o", "json")

	w.kubectl("delete", second, "-n", w.state)
	wantText(t, w.opgrade(1, "rollback", "op", "--yes").stderr, "cannot be read", "opgrade.op.v2.instances.1.0")
	w.KubectlStdin(t, part, "create", "-f", "-")
	w.opgrade(0, "rollback", "op", "--yes")
	if got := kube.Field[string](w.knobsAt("v1")[0].Object, "spec", "colour"); got != "x"+noise.String() {
		t.Errorf("the restored value has %d bytes, want %d", len(got), noise.Len()+1)
	}
}
