package controller_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

func TestPendingAndApproveNeedNoPolicy(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0", "colour"), widget("2.0.0", "size"))
	w.wantText(w.run(0, "pending -n $NS"), "No upgrade waits")
	w.wantText(w.run(1, "approve $NS/widget"), "no such Subscription")
	w.wantText(w.run(1, "approve widget"), "NAMESPACE/PACKAGE")
	w.subscribe("widget", olm.ApprovalManual)
	w.awaitOffer("widget", "widget.v1.0.0")

	w.wantText(w.run(1, "approve $NS/widget --yes"), "--yes needs --to")
	w.wantText(w.run(2, "approve $NS/widget --yes --to widget.v2.0.0"), "widget.v1.0.0 is on offer, not widget.v2.0.0")
	w.wantText(w.run(2, "approve $NS/widget --yes --to widget.v1.0.0 --expect 1234"), "has changed since it was reviewed")
	w.wantText(w.run(0, "approve $NS/widget --dry-run"), "CustomResourceDefinition/widgets.$NS.example.com", "example.com/widget:1.0.0")
	w.wantUnapproved("widget.v1.0.0")
	w.run(0, "approve $NS/widget --yes --to widget.v1.0.0")
	w.awaitSucceeded("widget.v1.0.0")
	w.awaitOffer("widget", "widget.v2.0.0")
	left := w.createWidget("left", "{colour: red}")

	var listed struct{ Pending []approval.Waiting }
	w.must(json.Unmarshal([]byte(w.run(0, "pending -n $NS -o json")), &listed))
	if len(listed.Pending) != 1 || !listed.Pending[0].Blocked || listed.Pending[0].From != "widget.v1.0.0" || listed.Pending[0].Findings[0].Check != check.DataLoss {
		t.Fatalf("pending: %+v", listed)
	}
	w.wantText(w.run(0, "pending -n $NS -o markdown"), "| $NS/widget |", "**block** data-loss")
	w.wantText(w.run(2, "approve $NS/widget --yes --to widget.v2.0.0"), "spec.colour", "Widget/$NS/left", "--accept data-loss:")
	w.wantUnapproved("widget.v2.0.0")

	w.patch(left, "spec: {colour: null}")
	w.run(0, "approve $NS/widget --yes --to widget.v2.0.0 --expect "+listed.Pending[0].Digest)
	w.awaitSucceeded("widget.v2.0.0")
}

func TestAcceptedDataLossIsSavedFirst(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0", "colour"))
	p := w.policy("widget", "{}")
	p.awaitInstalled("widget.v1.0.0")
	w.createWidget("left", "{colour: red}")
	w.publish(widget("2.0.0", "size"))
	p.awaitPending("widget.v2.0.0", approval.Held)

	const accept = "approve $NS/widget --yes --to widget.v2.0.0 --accept data-loss --backup-dir "
	w.wantText(w.run(1, accept+filepath.Join(os.DevNull, "folder")), "nothing was written")
	w.wantUnapproved("widget.v2.0.0")

	folder := t.TempDir()
	w.wantText(w.run(0, accept+folder), "Saved 1 instance")
	saved, err := manifest.Reader{}.Objects(t.Context(), folder)
	w.must(err)
	if len(saved) != 1 || kube.Field[string](saved[0].Object, "spec", "colour") != "red" {
		t.Errorf("the backup holds %v", saved)
	}
	p.awaitInstalled("widget.v2.0.0")
}

func TestNarrowedReaderSeesInstancesAndNoSecrets(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0", "colour"), widget("2.0.0", "size"))
	w.policy("widget", "upgradeApproval: None").awaitInstalled("widget.v1.0.0")
	w.awaitOffer("widget", "widget.v2.0.0")
	w.createWidget("left", "{colour: red}")

	bind := func(user, group string) {
		role := w.decode(w.run(0, "manifests --reader --instance-groups "+group))
		role.SetName(w.expand(user))
		w.must(w.Client.Create(t.Context(), role))
		w.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: ` + user + `},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ` + user + `}, subjects: [{kind: User, name: ` + user + `}]}`)
		w.awaitPermission(true, user, "list", group, "widgets")
	}
	bind("$NS-blind", "other.example.com")
	bind("$NS-reader", "$NS.example.com")
	w.awaitPermission(false, "$NS-reader", "list", "", "secrets")
	w.wantText(w.run(0, "pending -n $NS --as $NS-reader"), "data-loss", "Widget/$NS/left")
	w.wantText(w.run(0, "pending -n $NS --as $NS-blind"), "unchecked", "forbidden")

	next, err := json.Marshal(w.bundles[1].CRD())
	w.must(err)
	checked, _ := w.opgrade(t, 2, string(next), "check", "-", "--as", w.ns+"-reader")
	w.wantText(checked, "data-loss", "Widget/$NS/left")
}
