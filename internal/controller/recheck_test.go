package controller_test

import (
	"fmt"
	"testing"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/controller/pending"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/source/oci"
)

func TestApprovalChecksInstancesAgainAfterTheQuestion(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0", "colour"), widget("2.0.0", "size"))
	w.policy("widget", "upgradeApproval: None").awaitInstalled("widget.v1.0.0")
	w.awaitOffer("widget", "widget.v2.0.0")
	client, err := cluster.New(w.config)
	w.must(err)
	request := installplan.Request{Namespace: w.ns, Package: "widget"}
	reviewed, err := pending.Review(t.Context(), client, oci.Puller{}, w.ns, request)
	w.must(err)
	w.must(reviewed.Recheck(t.Context(), client, oci.Puller{}, w.ns, request, reviewed.Plan.Digest))

	w.createWidget("late", "{colour: red}")
	w.wantText(fmt.Sprint(reviewed.Recheck(t.Context(), client, oci.Puller{}, w.ns, request, "")), "nothing was approved", "spec.colour")
	request.Overrides.Accept = []string{"data-loss"}
	w.must(reviewed.Recheck(t.Context(), client, oci.Puller{}, w.ns, request, ""))
	if len(reviewed.NeedBackup) != 1 || len(reviewed.NeedBackup[0].Only) != 1 {
		t.Errorf("the instances to save are %+v, want the late one", reviewed.NeedBackup)
	}
}
