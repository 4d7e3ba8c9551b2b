package controller_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/controller"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// TestLifeOfTheController installs the controller on a cluster without OLM, and runs it as its Deployment would. The
// test is not parallel, so it uses the shared sandbox first, and the other scenarios then upgrade its installation.
func TestLifeOfTheController(t *testing.T) {
	box := shared.Get(t)
	if used.Swap(true) { // This happens with -count.
		box = sandboxtest.New(t, sandbox.Options{})
	}
	s := &site{kubeconfig: box.Kubeconfig}
	if _, stderr := s.opgrade(t, 1, "", "controller"); !strings.Contains(stderr, "opgrade manifests | opgrade apply") {
		t.Errorf("without its CRD the controller says: %s", stderr)
	}
	s.install(t, "--instance-groups", "life.example.com")
	addresses := freeAddresses(t, 2)
	metrics, probes := addresses[0], addresses[1]
	start(t, asController(s.config), controller.Options{Namespace: home, LeaderElection: true, MetricsAddress: metrics, ProbeAddress: probes, Recheck: recheck})
	awaitPage(t, probes+"/healthz", "ok")
	awaitPage(t, probes+"/readyz", "ok")

	c, err := client.New(s.config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s.OLM = &olmtest.OLM{Client: c}
	w := &world{site: s, t: t, ns: "life", home: home}
	w.must(c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.ns}}))
	p := w.policy("widget", "severity: high")
	p.awaitCondition("SubscriptionCompliant=False:OLMNotInstalled")
	w.wantText(w.run(0, "pending"), "No upgrade waits")
	w.must(c.Get(t.Context(), client.ObjectKey{Namespace: home, Name: "opgrade-controller"}, &coordinationv1.Lease{}))

	s.OLM, err = olmtest.Start(s.config)
	w.must(err)
	t.Cleanup(s.Stop)
	w.publish(widget("1.0.0", "colour"))
	p.awaitInstalled("widget.v1.0.0")
	w.createWidget("left", "{colour: red}")
	w.publish(widget("2.0.0", "size"))
	w.wantFinding(p.awaitPending("widget.v2.0.0", approval.Held), "data-loss", "spec.colour", "left")
	labels := fmt.Sprintf(`{group="opgrade.dev",operator="widget.life",policy=%q,severity="high"}`, p.GetName())
	awaitPage(t, metrics+"/metrics", "opgrade_upgrades_pending"+labels+" 1", "opgrade_upgrades_held"+labels+" 1", "opgrade_upgrades_failed"+labels+" 0")
	wantAlertsToMatch(t, metrics+"/metrics")

	// A missing permission is reported in the policy's status.
	var role rbacv1.ClusterRole
	w.must(c.Get(t.Context(), client.ObjectKey{Name: "opgrade"}, &role))
	verbs := role.Rules[0].Verbs
	role.Rules[0].Verbs = []string{"list", "watch"}
	w.must(c.Update(t.Context(), &role))
	w.awaitPermission(false, account, "patch", "operators.coreos.com", "subscriptions")
	p.change("{subscription: {channel: fast}}")
	w.wantText(p.awaitCondition("Reconciled=False:Error").Message, "update Subscription/life/widget", "forbidden")
	role.Rules[0].Verbs = verbs
	w.must(c.Update(t.Context(), &role))

	p.change("{versions: ['>=1']}")
	awaitPage(t, metrics+"/metrics", "opgrade_policy_invalid"+labels+" 1", "opgrade_catalog_unavailable"+labels+" 0")
	p.change("{versions: null, subscription: {source: absent}}")
	w.must(c.Delete(t.Context(), w.decode(`{apiVersion: packages.operators.coreos.com/v1, kind: PackageManifest,
  metadata: {name: widget, namespace: $NS}}`)))
	awaitPage(t, metrics+"/metrics", "opgrade_policy_invalid"+labels+" 0", "opgrade_catalog_unavailable"+labels+" 1")

	// The namespace admits only restricted pods.
	pod := &corev1.Pod{}
	deployment := box.Clientset(t).AppsV1().Deployments(home)
	live, err := deployment.Get(t.Context(), "opgrade", metav1.GetOptions{})
	w.must(err)
	pod.Namespace, pod.Name, pod.Spec = home, "probe", live.Spec.Template.Spec
	w.must(c.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
	pod.Spec.SecurityContext = nil
	if err := c.Create(t.Context(), pod, client.DryRunAll); err == nil {
		t.Error("a pod that may run as root is admitted")
	}
}

// freeAddresses returns distinct free addresses, by keeping each port open until all have been chosen.
func freeAddresses(t testing.TB, count int) (addresses []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

func page(address string) (string, error) {
	response, err := http.Get("http://" + address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func awaitPage(t testing.TB, address string, lines ...string) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		body, err := page(address)
		for _, line := range lines {
			if err == nil && !strings.Contains("\n"+body+"\n", "\n"+line+"\n") {
				err = fmt.Errorf("%s lacks %s", address, line)
			}
		}
		return err
	})
}
