package installplan_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

const operatorGroup = "operator.example.com"

func podOf(csv *olm.ClusterServiceVersion) *corev1.PodSpec {
	return &csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Spec.Template.Spec
}

func secretVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}}
}

// withWebhook returns a bundle's CSV with a webhook for its own kind.
func withWebhook(b olmtest.Bundle) *olm.ClusterServiceVersion {
	csv := b.CSV()
	csv.Spec.WebhookDefinitions = []olm.WebhookDescription{{
		GenerateName: "widgets.example.com", Type: olm.ValidatingAdmissionWebhook, DeploymentName: "widget-operator",
		ContainerPort: 443, AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{b.Group}, APIVersions: []string{"v1"}, Resources: []string{"widgets"}},
		}},
	}}
	return csv
}

// upgradeScene installs 1.0.0 and proposes 1.3.0 with a change to its CSV. The bundle also ships a Secret.
func (s still) upgradeScene(t *testing.T, change func(*olm.ClusterServiceVersion)) installplan.Request {
	namespace := s.Namespace(t)
	old := olmtest.Bundle{Package: "widget", Version: "1.0.0", Group: operatorGroup}
	next := olmtest.Bundle{Package: "widget", Version: "1.3.0", Group: operatorGroup}
	encode := func(value any) []byte {
		text, err := json.Marshal(value)
		expect.NoError(t, err)
		return text
	}
	_, err := s.TryKubectl(t, string(encode(old.CRD())), "apply", "-f", "-")
	expect.NoError(t, err)
	s.AwaitCRD(t, "crd/"+old.CRD().Name)
	installed := &kube.Object{}
	expect.NoError(t, json.Unmarshal(encode(withWebhook(old)), installed))
	installed.Object["status"] = map[string]any{"phase": string(olm.CSVPhaseSucceeded)}
	s.put(t, namespace, installed)
	s.subscribe(t, namespace, "widget", next.Name())
	s.Kubectl(t, "-n", namespace, "patch", "subscription", "widget", "--subresource=status", "--type=merge", "-p",
		`{"status": {"installedCSV": "widget.v1.0.0"}}`)
	s.propose(t, namespace, next)
	s.Kubectl(t, "-n", namespace, "patch", "installplan", "plan", "--subresource=status", "--type=json", "-p",
		`[{"op": "add", "path": "/status/plan/-", "value": {"resolving": "widget.v1.3.0", "status": "Unknown", "resource": {
		"group": "", "version": "v1", "kind": "BundleSecret", "name": "shipped", "sourceName": "", "sourceNamespace": ""}}}]`)
	unpacked, csv := files(t, next), withWebhook(next)
	change(csv)
	unpacked["csv.json"] = olmtest.Pack(encode(csv))
	s.unpack(t, namespace, "widget", unpacked)
	return installplan.Request{Namespace: namespace, Package: "widget"}
}

func (s still) testOperator(t *testing.T) {
	review := func(client *cluster.Client, request installplan.Request) (findings []check.Finding, brief []string) {
		_, shown, err := installplan.Review(t.Context(), client, request)
		expect.NoError(t, err)
		for _, f := range shown.Findings {
			brief = append(brief, string(f.Severity)+" "+string(f.Check))
		}
		return shown.Findings, brief
	}
	harmless := s.upgradeScene(t, func(csv *olm.ClusterServiceVersion) {
		// OLM replaces the volume at the certificate's path, so its Secret is never needed.
		pod := podOf(csv)
		pod.Volumes = []corev1.Volume{secretVolume("shipped"), secretVolume("cert")}
		pod.Containers[0].VolumeMounts = []corev1.VolumeMount{
			{Name: "shipped", MountPath: "/shipped"}, {Name: "cert", MountPath: "/tmp/k8s-webhook-server/serving-certs"},
		}
	})
	if findings, _ := review(s.client, harmless); len(findings) > 0 {
		t.Errorf("a harmless upgrade has the findings %+v", findings)
	}

	harmful := s.upgradeScene(t, func(csv *olm.ClusterServiceVersion) {
		pod := podOf(csv)
		pod.PriorityClassName, pod.Volumes = "absent", []corev1.Volume{secretVolume("absent")}
		pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "absent", MountPath: "/absent"}}
		rule := &csv.Spec.WebhookDefinitions[0].Rules[0]
		rule.APIGroups, rule.Resources = []string{""}, []string{"pods"}
		csv.Spec.InstallStrategy.StrategySpec.ClusterPermissions[0].Rules[0].Verbs = []string{"get"}
	})
	findings, brief := review(s.client, harmful)
	want := []string{"block refused-pods", "warn missing-reference", "warn operator-reach", "warn webhook-reach"}
	if !slices.Equal(brief, want) {
		t.Errorf("got %v, want %v: %+v", brief, want, findings)
	}

	// This user may read OLM's objects, CRDs, instances and RBAC, and may neither try a pod nor read a Secret.
	s.Kubectl(t, "create", "clusterrole", "few", "--verb=get,list", "--resource=configmaps,customresourcedefinitions,"+
		"*.operators.coreos.com,*.rbac.authorization.k8s.io,*."+operatorGroup)
	s.Kubectl(t, "create", "clusterrolebinding", "few", "--clusterrole=few", "--user=few")
	s.AwaitPermission(t, "few", "list", "configmaps")
	config := rest.CopyConfig(s.Config)
	config.Impersonate.UserName = "few"
	limited, err := cluster.New(config)
	expect.NoError(t, err)
	findings, brief = review(limited, harmful)
	holds := func(denied check.Name) bool {
		return check.Blocked(check.Overrides{Deny: []string{string(denied)}}.Apply(findings))
	}
	if holds(check.Unchecked) || !holds(check.RefusedPods) {
		t.Errorf("without permission, only a denied check must hold a policy: %s", strings.Join(brief, ", "))
	}

	s.Kubectl(t, "create", "clusterrole", "list-csvs", "--verb=list", "--resource=clusterserviceversions")
	s.Kubectl(t, "create", "clusterrolebinding", "list-csvs", "--clusterrole=list-csvs", "--user=no-csv")
	for _, test := range []struct {
		user, mayRead string
		holds         bool
	}{
		{user: "no-csv", mayRead: "operatorgroups", holds: true},
		{user: "no-group", mayRead: "clusterserviceversions"},
	} {
		s.Kubectl(t, "create", "clusterrole", test.user, "--verb=get,list", "--resource=configmaps,"+
			"customresourcedefinitions,subscriptions,installplans,catalogsources,"+test.mayRead+",*."+operatorGroup)
		s.Kubectl(t, "create", "clusterrolebinding", test.user, "--clusterrole="+test.user, "--user="+test.user)
		s.AwaitPermission(t, test.user, "list", "configmaps")
		config.Impersonate.UserName = test.user
		limited, err = cluster.New(rest.CopyConfig(config))
		expect.NoError(t, err)
		findings, brief = review(limited, harmless)
		if holds(check.Downgrade) != test.holds || holds(check.SkippedVersion) != test.holds {
			t.Errorf("%+v: got %v", test, brief)
		}
	}
}
