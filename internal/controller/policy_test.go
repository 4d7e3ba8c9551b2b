package controller_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func TestStatusOfAnInstalledOperator(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"))
	owner := w.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS, namespace: " + home + "}}")
	p := w.policyIn(policy.OCM, "widget", fmt.Sprintf("ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: $NS, uid: %s}]", owner.GetUID()), "{}")
	status := p.awaitSettled("widget.v1.0.0", "NoInstallPlansRequiringApproval")

	var got []string
	for _, c := range status.Conditions {
		got = append(got, brief(c))
	}
	for _, o := range status.RelatedObjects {
		got = append(got, fmt.Sprint(o.Object.Kind, " ", o.Compliant, " ", o.Properties != nil && o.Properties.CreatedByPolicy))
	}
	want := []string{
		"CatalogSourcesUnhealthy=False:CatalogSourcesFound",
		"ClusterServiceVersionCompliant=True:InstallSucceeded",
		"Compliant=True:Compliant",
		"CustomResourceDefinitionCompliant=True:RelevantCRDFound",
		"DeploymentCompliant=True:DeploymentsAvailable",
		"InstallPlanCompliant=True:NoInstallPlansRequiringApproval",
		"NoDeprecations=True:Recommended",
		"OperatorGroupCompliant=True:OperatorGroupMatches",
		"SubscriptionCompliant=True:SubscriptionMatches",
		"ValidPolicySpec=True:PolicyValidated",
		"CatalogSource Compliant false", "ClusterServiceVersion Compliant false", "CustomResourceDefinition Compliant false",
		"Deployment Compliant false", "InstallPlan Compliant false", "OperatorGroup Compliant true", "Subscription Compliant true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("status (-want +got):\n%s", diff)
	}
	if status.ResolvedSubscriptionLabel != "widget."+w.ns || len(status.History) < 3 || !strings.HasPrefix(status.History[0].Message, "Compliant; ") {
		t.Errorf("label %q, history %v", status.ResolvedSubscriptionLabel, status.History)
	}
	event := w.awaitEvent(w.ns, "policy: "+home+"/"+p.GetName())
	if event.Related == nil || event.Related.UID != p.GetUID() || event.Action != "ComplianceStateUpdate" {
		t.Errorf("the owner's event: %+v", event)
	}

	w.must(w.Client.Status().Patch(t.Context(), p.Object, client.RawPatch("application/merge-patch+json", []byte(`{"status":{"compliant":null}}`))))
	p.awaitInstalled("widget.v1.0.0")
}

func TestInformChangesNothingAndEnforceAdopts(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("2.0.0"))
	p := w.policy("widget", "{remediationAction: Inform, upgradeApproval: None, complianceConfig: {upgradesAvailable: NonCompliant}}")
	p.awaitCondition("SubscriptionCompliant=False:SubscriptionMissing")
	p.awaitCondition("OperatorGroupCompliant=False:OperatorGroupMissing")
	if made := append(w.names("Subscription"), w.names("OperatorGroup")...); len(made) > 0 {
		t.Fatalf("an inform policy created %v", made)
	}
	sub := w.subscribe("widget", olm.ApprovalManual)
	w.patch(sub, "{metadata: {labels: {team: a}}, spec: {config: {annotations: {old: 'yes'}}}}")
	p.awaitPending("widget.v1.0.0", approval.InformOnly)
	p.awaitCondition("InstallPlanCompliant=False:InstallPlanRequiresApproval")

	p.change("{subscription: {config: {env: [{name: DEBUG, value: '1'}]}}}")
	p.awaitCondition("SubscriptionCompliant=False:SubscriptionMismatch")
	p.change("{remediationAction: Enforce}")
	p.awaitPending("widget.v2.0.0", approval.ApprovalRequired)
	adopted := w.subscription("widget")
	if config := adopted.Spec.Config; adopted.UID != sub.GetUID() || adopted.Labels["team"] != "a" || len(config.Env) != 1 || len(config.Annotations) > 0 {
		t.Errorf("the adopted Subscription has labels %v and config %+v", adopted.Labels, config)
	}

	w.must(w.Client.Delete(t.Context(), p.Object))
	w.policy("widget", "{remediationAction: inform, versions: [widget.v0.1.0], subscription: {startingCSV: null}}").
		awaitCondition("ClusterServiceVersionCompliant=False:UnapprovedVersion")
}

func TestMustNotHaveRemovesWhatItIsToldTo(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"))
	p := w.policy("widget", "{}")
	p.awaitInstalled("widget.v1.0.0")
	p.awaitCondition("CustomResourceDefinitionCompliant=True:RelevantCRDFound")
	p.change("{complianceType: mustnothave, remediationAction: inform}")
	p.awaitCondition("ClusterServiceVersionCompliant=False:ClusterServiceVersionPresent")
	p.awaitCondition("InstallPlanCompliant=True:InstallPlanNotApplicable")

	p.change("{remediationAction: enforce}")
	p.awaitCondition("ClusterServiceVersionCompliant=True:ClusterServiceVersionNotPresent")
	p.awaitCondition("CustomResourceDefinitionCompliant=True:CustomResourceDefinitionKept")
	p.awaitInstalled("")
	if left := slices.Concat(w.names("Subscription"), w.names("OperatorGroup"), w.names("ClusterServiceVersion")); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
	crd := client.ObjectKey{Name: w.expand("widgets.$NS.example.com")}
	w.must(w.Client.Get(t.Context(), crd, &apiextensionsv1.CustomResourceDefinition{}))
	p.change("{removalBehavior: {customResourceDefinitions: Delete}}")
	p.awaitCondition("CustomResourceDefinitionCompliant=True:CustomResourceDefinitionNotPresent")
}

func TestOverlappingPoliciesStopAcrossGroups(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("2.0.0"))
	pinned := w.policy("widget", "upgradeApproval: None")
	pinned.awaitPending("widget.v2.0.0", approval.ApprovalRequired)
	observer := w.policy("widget", "remediationAction: inform")
	eager := w.policyIn(policy.OCM, "widget", "{}", "{}")

	want := slices.Sorted(slices.Values([]string{pinned.GetName() + "." + home, eager.GetName() + "." + home}))
	for _, p := range []handle{pinned, eager} {
		p.await("an overlap", func(s v1alpha1.OperatorPolicyStatus) bool { return slices.Equal(s.OverlappingPolicies, want) })
		p.awaitCondition("InstallPlanCompliant=Unknown:InvalidPolicySpec")
	}
	observer.awaitPending("widget.v2.0.0", approval.InformOnly)
	w.must(w.Client.Delete(t.Context(), pinned.Object))
	eager.awaitInstalled("widget.v2.0.0")
}

func TestInvalidPolicyNamesTheFieldAndChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"))
	for _, c := range []struct {
		group       policy.Group
		spec, field string
	}{
		{policy.Native, "versions: ['>=1.1']", "spec.versions[0]"},
		{policy.Native, "windows: [{schedule: 'at noon', duration: 1h}]", "spec.windows[0].schedule"},
		{policy.Native, "checks: {deny: [rights]}", "spec.checks.deny"},
		{policy.Native, "operatorGroup: {namespace: elsewhere}", "spec.operatorGroup.namespace"},
		{policy.Native, "subscription: {source: other, channel: null}", "spec.subscription.source"},
		{policy.Native, "subscription: {name: unknown, source: null}", "spec.subscription.source"},
		{policy.OCM, "subscription: {installPlanApproval: Manual}", "spec.subscription.installPlanApproval"},
		{policy.OCM, "operatorGroup: {targets: [a]}", "spec.operatorGroup.targets"},
	} {
		p := w.policyIn(c.group, "widget", "{}", c.spec)
		w.wantText(p.awaitCondition("ValidPolicySpec=False:InvalidPolicySpec").Message, c.field)
		p.awaitCondition("Compliant=False:NonCompliant")
	}
	if made := append(w.names("Subscription"), w.names("OperatorGroup")...); len(made) > 0 {
		t.Errorf("invalid policies created %v", made)
	}
}

func TestDefaultsComeFromThePackageManifest(t *testing.T) {
	w := newWorld(t)
	pkg, suggested := "d"+w.ns[len("test-"):], w.ns+"-suggested"
	manifest := func(namespace string, channel map[string]any) {
		channel["name"] = olmtest.Channel
		channel["currentCSVDesc"] = map[string]any{"annotations": map[string]any{"operatorframework.io/suggested-namespace": namespace}}
		w.PackageManifest(t, "default", pkg, map[string]any{
			"catalogSource": "global", "catalogSourceNamespace": "olm", "defaultChannel": olmtest.Channel, "channels": []any{channel},
		})
	}
	p := w.policy(pkg, "{operatorGroup: null, subscription: {namespace: null, channel: null, source: null, sourceNamespace: null}}")
	w.wantText(p.awaitCondition("ValidPolicySpec=False:InvalidPolicySpec").Message, "spec.subscription.namespace")
	manifest(suggested, map[string]any{})
	p.awaitCondition("CatalogSourcesUnhealthy=False:CatalogSourcesNotFound")
	var sub olm.Subscription
	sandboxtest.Eventually(t, func() error {
		return w.Client.Get(t.Context(), client.ObjectKey{Namespace: suggested, Name: pkg}, &sub)
	})
	want := &olm.SubscriptionSpec{
		Package: pkg, Channel: olmtest.Channel, CatalogSource: "global", CatalogSourceNamespace: "olm",
		StartingCSV: pkg + ".v1.0.0", InstallPlanApproval: olm.ApprovalManual,
	}
	if diff := cmp.Diff(want, sub.Spec); diff != "" {
		t.Errorf("Subscription (-want +got):\n%s", diff)
	}

	manifest("moved", map[string]any{"deprecation": map[string]any{"message": "use fast"}})
	w.wantText(p.awaitCondition("NoDeprecations=False:ChannelDeprecated").Message, "use fast")
	p.await("the same namespace", func(s v1alpha1.OperatorPolicyStatus) bool { return s.ResolvedSubscriptionLabel == pkg+"."+suggested })
}

func TestTemplatesFollowTheirConfigMap(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("2.0.0"))
	settings := w.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {versions: "", first: widget.v1.0.0, targets: '["$NS"]'}}`)
	p := w.policyIn(policy.OCM, "widget", "{}", `
versions: ['{{ fromConfigMap "$NS" "settings" "versions" }}']
operatorGroup: {targetNamespaces: '{{ fromConfigMap "$NS" "settings" "targets" | toLiteral }}'}
subscription: {startingCSV: '{{ (lookup "v1" "ConfigMap" "$NS" "settings").data.first }}'}`)
	p.awaitPending("widget.v2.0.0", approval.VersionNotAllowed)
	w.patch(settings, "data: {versions: 'widget.v1.5.0, widget.v2.0.0'}")
	p.awaitInstalled("widget.v2.0.0")
}

func TestAdmissionRefusesWhatItCan(t *testing.T) {
	w := newWorld(t)
	for spec, want := range map[string]string{
		"subscription: {name: widget, installPlanApproval: Manual}":                             "spec.upgradeApproval",
		"subscription: {name: widget}, minAge: 3d":                                              "spec.minAge",
		"subscription: {name: widget}, minAge: -1h":                                             "spec.minAge",
		"subscription: {name: widget}, upgrades: Major":                                         "spec.upgrades",
		"subscription: {name: widget}, registry: [{from: a.io, to: b.io}]":                      "registry needs catalog",
		"subscription: {name: widget}, skip: [Service/metrics]":                                 "patches and skip need catalog",
		"subscription: {name: Widget}":                                                          "spec.subscription.name",
		"subscription: {name: widget}, upgradeApproval: Manual":                                 "spec.upgradeApproval",
		"subscription: {name: widget}, checks: {accept: ['data-loss:widgets:spec.colour']}":     "cannot accept data-loss",
		"subscription: {name: widget}, windows: [{schedule: '@daily', duration: 0s}]":           "spec.windows[0].duration",
		"subscription: {name: widget}, windows: [{schedule: '@daily', duration: 2d}]":           "spec.windows[0].duration",
		"subscription: {name: widget, namespace: a}, catalog: {}":                               "either url or image",
		"subscription: {name: widget}, catalog: {image: example.com/catalog}":                   "subscription.namespace is required",
		"subscription: {name: widget, config: {env: [{name: A, value: 1}]}}":                    "spec.subscription.config.env[0].value",
		"subscription: {name: widget, namespace: a}, catalog: {url: 'https://example.com/all'}": "",
	} {
		o := w.decode("{apiVersion: opgrade.dev/v1alpha1, kind: OperatorPolicy, metadata: {name: p, namespace: $NS}, spec: {complianceType: musthave, " + spec + "}}")
		if err := w.Client.Create(t.Context(), o, client.DryRunAll); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", spec, err, want)
		}
	}
}
