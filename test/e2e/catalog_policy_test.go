package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/cli"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

// governed is a world with a controller, and a catalog on loopback.
type governed struct {
	*world
	url string
	// policy is the name of the policy that await waits for.
	policy string
	// content is the catalog, or nil while its server fails.
	content atomic.Pointer[string]
	reads   atomic.Int64
	stop    func()
	// meanwhile, if set, is run once, while the controller waits for the catalog.
	meanwhile atomic.Pointer[func()]
}

func newGoverned(t *testing.T, timeout string) *governed {
	g := newUngoverned(newWorld(t))
	g.kubectl("create", "namespace", g.state)
	g.start(timeout)
	return g
}

// newUngoverned installs the policy's CRD and serves a catalog, but starts no controller yet.
func newUngoverned(w *world) *governed {
	g := &governed{world: w, policy: "cog"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if interfere := g.meanwhile.Swap(nil); interfere != nil {
			(*interfere)()
		}
		g.reads.Add(1)
		if content := g.content.Load(); content != nil {
			_, _ = io.WriteString(w, *content)
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	w.t.Cleanup(server.Close)
	g.url = server.URL + "/catalog.yaml"
	g.kubectl("apply", "--server-side", "-f", "../../internal/controller/manifests/opgrade.dev_operatorpolicies.yaml")
	g.awaitCRD("crd/operatorpolicies.opgrade.dev")
	return g
}

func (g *governed) start(timeout string) {
	ctx, cancel := context.WithCancel(g.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		args := []string{"controller", "--kubeconfig", g.kubeconfig, "--state-namespace", g.state, "--leader-elect=false", "--recheck=600ms", "--timeout", timeout}
		if status := cli.Run(ctx, args, nil, io.Discard, io.Discard); status != 0 && ctx.Err() == nil {
			g.t.Errorf("the controller ended with status %d", status)
		}
	})
	g.stop = func() {
		cancel()
		running.Wait()
	}
	g.t.Cleanup(g.stop)
}

func (g *governed) publish(releases ...cogRelease) { g.content.Store(new(g.catalogOf(releases...))) }

// govern applies the policy, with pairs as for replace.
func (g *governed) govern(pairs ...string) {
	g.t.Helper()
	policy := replace(`
apiVersion: opgrade.dev/v1alpha1
kind: OperatorPolicy
metadata: {name: cog, namespace: $NS-state}
spec:
  remediationAction: enforce
  complianceType: musthave
  subscription: {name: cog, namespace: $NS}
  catalog: {url: "`+g.url+`"}
  #more`, pairs...)
	g.Kubectl(g.t, "apply", "--server-side", "-f", g.file(policy))
}

// await waits until the status is of the present spec, and its summary has all the parts.
func (g *governed) await(parts ...string) v1alpha1.OperatorPolicyStatus {
	g.t.Helper()
	client := g.client()
	at := kube.Address{ID: kube.ID{Group: v1alpha1.Group, Namespace: g.state, Name: g.policy}, Version: v1alpha1.Version, Resource: v1alpha1.Resource}
	var policy *v1alpha1.OperatorPolicy
	sandboxtest.Eventually(g.t, func() error {
		o, err := client.Get(g.t.Context(), at)
		if err == nil {
			policy, err = kube.As[v1alpha1.OperatorPolicy](o)
		}
		if err != nil {
			return err
		}
		summary := summarize(policy.Status)
		for _, part := range parts {
			if policy.Status.ObservedGeneration != policy.Generation || !strings.Contains(summary, part) {
				return fmt.Errorf("%q is missing from %s\n%+v", part, summary, policy.Status.Conditions)
			}
		}
		return nil
	})
	return policy.Status
}

func summarize(s v1alpha1.OperatorPolicyStatus) string {
	words := []string{fmt.Sprintf("is=%s installed=%s;", s.Compliant, s.Installed)}
	if s.Pending != nil {
		words = append(words, "pending="+s.Pending.CSV+":"+s.Pending.Reason)
	}
	if s.Failed != nil {
		words = append(words, "failed="+s.Failed.CSV)
	}
	words = append(words, "reason="+s.Reason, s.Summary)
	for _, c := range s.Conditions {
		words = append(words, c.Reason, c.Message)
	}
	return strings.Join(words, " ")
}

// settle lets the controller poll a few times, and then checks the history.
func (g *governed) settle(history ...string) {
	g.t.Helper()
	enough := g.reads.Load() + 3
	sandboxtest.Eventually(g.t, func() error {
		if g.reads.Load() < enough {
			return fmt.Errorf("the catalog was read %d times", g.reads.Load())
		}
		return nil
	})
	g.wantList("history", g.versions("cog"), history...)
}

func (g *governed) approve(status int, version string, flags ...string) result {
	g.t.Helper()
	return g.opgrade(status, append([]string{"approve", "$NS/cog", "--yes", "--to", "cog.v" + version}, flags...)...)
}

const (
	installed100 = "install 1.0.0 succeeded"
	upgraded110  = "upgrade 1.1.0 succeeded"
	rolledBack   = "rollback 1.0.0 succeeded"
)

func TestPolicyTakesTheNewestAllowedVersion(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	releases := chain("1.0.0", "1.1.0", "1.2.0", "2.0.0")
	releases[2].edges += `, skipRange: "<1.2.0"`
	releases[3].edges += `, skipRange: "<2.0.0"`
	g.publish(releases...)
	limits := []string{"namespace: $NS}", "namespace: $NS, startingCSV: cog.v1.0.0}", "#more", `versions: [">=1.1.0 <2.0.0"]` + "\n  #more"}

	g.govern(append(limits, "enforce", "inform")...)
	g.await("is=NonCompliant installed=;", "pending=cog.v1.0.0:InformOnly")
	if g.get(cogCRD) != nil {
		t.Error("a policy that informs has installed the CRD")
	}
	g.govern(append(limits, "#more", `windows: [{schedule: "0 0 29 2 *", duration: 1s}]`)...)
	if status := g.await("installed=cog.v1.0.0", "pending=cog.v1.2.0:OutsideWindow"); status.Pending.NextWindow == nil {
		t.Error("the next window is not shown")
	}
	g.govern(limits...)
	g.await("is=Compliant installed=cog.v1.2.0", "pending=cog.v2.0.0:VersionNotAllowed")
	g.settle(installed100, "upgrade 1.2.0 succeeded")
}

func TestAnApprovalIsForOnePlanAndARollbackByHandStands(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	g.publish(chain("1.0.0")...)
	g.govern("#more", "upgradeApproval: None")
	g.await("installed=cog.v1.0.0")
	wantText(t, g.approve(1, "1.1.0").stderr, "no upgrade waits")
	releases := chain("1.0.0", "1.1.0")
	g.publish(releases...)
	reviewed := g.await("pending=cog.v1.1.0:ApprovalRequired").Pending.Digest
	wantText(t, g.opgrade(0, "pending").stdout, g.ns+"/cog", "cog.v1.1.0")
	g.approve(2, "1.2.0")

	// The bundle is swapped between the approval and the controller's next look.
	g.stop()
	g.approve(0, "1.1.0", "--expect", reviewed)
	releases[1].pairs = []string{"example.com/cog", "example.com/swapped"}
	g.publish(releases...)
	g.start("1m")
	g.settle(installed100)
	g.approve(2, "1.1.0", "--expect", reviewed)
	g.approve(0, "1.1.0")
	g.await("installed=cog.v1.1.0")
	wantText(t, g.approve(0, "1.1.0").stderr, "already approved")

	g.opgrade(0, "rollback", "cog", "--yes")
	g.govern()
	message := g.await("installed=cog.v1.0.0", "pending=cog.v1.1.0:RolledBack").Pending.Message
	wantText(t, message, "rolled back by hand", "`opgrade approve "+g.ns+"/cog --to cog.v1.1.0`")
	if strings.Contains(message, "upgradeApproval") {
		t.Errorf("an Automatic policy says: %s", message)
	}
	g.settle(installed100, upgraded110, rolledBack)
	g.approve(0, "1.1.0")
	g.await("installed=cog.v1.1.0")
}

func TestARollbackDuringAPassStands(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	g.publish(chain("1.0.0", "1.1.0")...)
	g.govern("namespace: $NS}", "namespace: $NS, startingCSV: cog.v1.0.0}")
	g.await("installed=cog.v1.1.0")
	g.stop()
	g.meanwhile.Store(new(func() {
		if r := g.run(t.Context(), "", "rollback", "cog", "--yes"); r.status != 0 {
			t.Error(r)
		}
	}))
	g.start("1m")
	g.await("installed=cog.v1.0.0", "pending=cog.v1.1.0:RolledBack")
	g.settle(installed100, upgraded110, rolledBack)
}

func TestOnlyAPersonAcceptsALossAndTheInstancesAreSaved(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	releases := chain("1.0.0", "2.0.0")
	releases[1].pairs = []string{colour, ""}
	g.publish(releases[0])
	g.govern()
	g.await("installed=cog.v1.0.0")
	g.createCog()
	g.publish(releases...)
	g.await("pending=cog.v2.0.0:Held")
	g.approve(2, "2.0.0")

	folder := t.TempDir()
	g.approve(0, "2.0.0", "--accept", "data-loss", "--backup-dir", folder)
	backups, _ := filepath.Glob(filepath.Join(folder, "*"))
	if len(backups) != 1 {
		t.Fatalf("backups: %v", backups)
	}
	saved, _ := os.ReadFile(backups[0])
	wantText(t, string(saved), "colour: red")
	g.await("installed=cog.v2.0.0")
}

// startBrokenUpgrade installs 1.0.0, varied by pairs, and returns while the controller waits for a 1.1.0 that never starts.
func (g *governed) startBrokenUpgrade(pairs ...string) {
	releases := chain("1.0.0", "1.1.0")
	releases[0].pairs = pairs
	releases[1].pairs = []string{"example.com/cog", "example.com/broken"}
	g.publish(releases[0])
	g.govern()
	g.await("installed=cog.v1.0.0")
	g.publish(releases...)
	g.kubectl("wait", "deployment/operator", "--for=jsonpath={.status.unavailableReplicas}=1", "--timeout=1m")
}

func TestAFailedUpgradeIsRolledBackAndNotTriedAgain(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "10m")
	g.startBrokenUpgrade()

	// An apply that waits for a rollout must not delay another policy. If the controller stops during that apply, it
	// resumes the apply after a restart.
	g.govern("metadata: {name: cog,", "metadata: {name: other,", "enforce", "inform")
	g.Kubectl(t, "-n", g.state, "wait", "operatorpolicy/other", "--for=jsonpath={.status.installed}=cog.v1.0.0", "--timeout=1m")
	g.Kubectl(t, "-n", g.state, "delete", "operatorpolicy/other")
	g.stop()
	// A short --timeout would also hurry the rollback, which a busy machine could then miss.
	g.kubectl("patch", "deployment/operator", "-p", `{"spec":{"progressDeadlineSeconds":1}}`)
	g.start("10m")
	const failed = "upgrade 1.1.0 failed"
	g.await("is=NonCompliant installed=cog.v1.0.0", "failed=cog.v1.1.0", "InstallPlanFailed", "reason=UpgradeFailed")
	wantText(t, g.opgrade(0, "pending", "-n", g.ns).stdout, "UpgradeFailed", "cog.v1.1.0 failed")
	g.wantImage("example.com/cog:1.0.0")

	g.stop()
	g.start("1m")
	g.settle(installed100, failed, rolledBack)
	g.publish(chain("1.0.0", "1.1.0")...)
	g.await("is=Compliant installed=cog.v1.1.0")
}

func TestOnlyMustNotHaveUninstalls(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	g.publish(chain("1.0.0")...)
	g.govern()
	g.await("installed=cog.v1.0.0")
	g.createCog()
	for _, content := range []*string{nil, new(""), new("{schema: olm.package, name: other}"), new(g.catalogOf())} {
		g.content.Store(content)
		g.settle(installed100)
		g.await("installed=cog.v1.0.0", "CatalogSourcesFoundUnhealthy", "reason=CatalogUnavailable")
	}
	wantText(t, g.opgrade(0, "pending", "-n", g.ns).stdout, "CatalogUnavailable", "check spec.catalog")

	g.govern("namespace: $NS}", "namespace: elsewhere}")
	g.await("InvalidPolicySpec")
	g.govern("namespace: $NS}", "namespace: elsewhere}", "musthave", "mustnothave")
	g.await("is=Compliant")
	g.govern("musthave", "mustnothave", "enforce", "inform")
	g.await("is=NonCompliant", "ClusterServiceVersionPresent")
	g.wantImage("example.com/cog:1.0.0")

	g.govern("musthave", "mustnothave")
	g.await("is=Compliant installed=;", "ClusterServiceVersionNotPresent")
	if g.get("deployment/operator") != nil || g.get(oneCog) == nil {
		t.Error("want the Deployment gone, and the instance kept")
	}

	g.publish(chain("1.0.0")...)
	g.govern("#more", "upgradeApproval: None")
	g.await("installed=cog.v1.0.0")
	g.govern("musthave", "mustnothave", "#more", "removalBehavior: {customResourceDefinitions: Delete}")
	g.await("is=Compliant installed=;")
	if g.get(cogCRD) != nil {
		t.Error("the CRD is still there")
	}

	g.apply(g.bundle(chain("1.0.0")[0]))
	g.await("is=NonCompliant", "ClusterServiceVersionPresent")
	g.govern()
	g.await("InvalidPolicySpec")
}

func TestStatusSaysWhatHoldsTheRollbackOfAFailedUpgrade(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "10m")
	g.startBrokenUpgrade("name: manager,", "name: manager, resources: {requests: {memory: 512Mi}},")
	g.kubectl("set", "resources", "deployment/operator", "--limits=memory=128Mi") // Less than the old release requests.
	g.kubectl("patch", "deployment/operator", "-p", `{"spec":{"progressDeadlineSeconds":1}}`)
	sandboxtest.Eventually(t, func() error {
		message := g.Kubectl(t, "-n", g.state, "get", "operatorpolicy/cog", "-o", "jsonpath={.status.failed.message}")
		if !strings.Contains(message, "not rolled back, as that is held by rejected") {
			return fmt.Errorf("the status says %q", message)
		}
		return nil
	})
}

func TestConfigNeedsNoApprovalButNewContentDoes(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	g.publish(chain("1.0.0")...)
	const manual, env = "upgradeApproval: None", "{" + manager + ".env[*].value}"
	g.govern("#more", manual)
	g.await("installed=cog.v1.0.0")
	g.kubectl("set", "resources", "deployment/operator", "--requests=memory=256Mi")

	g.govern("namespace: $NS}", "namespace: $NS, config: {env: [{name: LEVEL, value: debug}]}}", "#more", manual+"\n  operatorGroup: {name: g, targetNamespaces: [$NS]}")
	g.await("is=Compliant", "SubscriptionMatches")
	g.wantField("deployment/operator", env+` {.spec.template.metadata.annotations.olm\.targetNamespaces} {`+manager+".resources.requests.memory}", "debug $NS 256Mi")

	g.publish(cogRelease{version: "1.0.0", pairs: []string{"example.com/cog", "example.com/swapped"}})
	g.await("pending=cog.v1.0.0:ApprovalRequired")
	g.wantImage("example.com/cog:1.0.0")

	g.publish(chain("1.0.0")...)
	g.opgrade(0, "rollback", "cog", "--yes")
	g.await("SubscriptionMismatch")
	g.settle(installed100, "upgrade 1.0.0 succeeded", rolledBack)
	g.wantField("deployment/operator", env, "")
}

func TestAPolicyRenewsCertificatesAndFollowsItsSelector(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	g.publish(withWebhook("1.0.0"))
	g.govern("#more", "upgradeApproval: None\n  operatorGroup: {name: g, selector: {matchLabels: {watched-by: $NS}}}")
	g.await("InvalidPolicySpec")
	g.kubectl("label", "namespace", g.ns, "watched-by=$NS")
	g.await("is=Compliant installed=cog.v1.0.0")
	g.wantField(cogWebhooks, "{.webhooks[0].namespaceSelector.matchExpressions[0].values[*]}", "$NS")

	g.kubectl("patch", cogCertificate, "-p", `{"stringData":{"tls.crt":"unfit"}}`)
	g.await("installed as revision 2")
	g.settle(installed100, "upgrade 1.0.0 succeeded")
	if end, _ := bundle.Expiry(g.get(cogCertificate)); time.Until(end) < bundle.RenewBefore {
		t.Errorf("the certificate ends on %s", end)
	}
}

func TestNoModeOfChecksLiftsAConflict(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	ref := imagetest.Registry(t) + "/catalog:latest"
	push := func(releases []cogRelease) {
		imagetest.Push(t, ref, imagetest.Build(t, nil, []imagetest.File{{Name: "configs/cog.yaml", Content: g.catalogOf(releases...)}}))
	}
	push(chain("1.0.0"))
	g.govern(`url: "`+g.url, `image: "`+ref, "#more", `checks: {mode: "off"}`)
	g.await("installed=cog.v1.0.0")
	g.kubectl("set", "image", "deployment/operator", "manager=example.com/own:7")
	push(chain("1.0.0", "1.1.0"))
	g.await("pending=cog.v1.1.0:Held")
	g.approve(2, "1.1.0", "--accept", "conflict")
	g.wantImage("example.com/own:7")

	g.opgrade(0, "apply", "cog", "--catalog", "oci://"+ref, "--on-conflict", "take", "--yes")
	g.await("is=Compliant installed=cog.v1.1.0", "NoInstallPlansRequiringApproval")
}
