package controller_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/controller"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// watched starts a controller for the scenario's own policies behind a proxy. Its recheck interval is longer than a
// test, so only watch events can trigger its work.
func (w *world) watched(options controller.Options) (proxy *sandboxtest.Proxy, stop func()) {
	w.home = w.ns
	options.Namespace, options.Recheck = w.home, time.Hour
	proxy = sandboxtest.NewProxy(w.t, w.config, nil)
	return proxy, start(w.t, proxy.Config, options)
}

func count(requests []sandboxtest.Request, method, part string) int {
	other := func(r sandboxtest.Request) bool { return r.Method != method || !strings.Contains(r.Path, part) }
	return len(slices.DeleteFunc(requests, other))
}

func (w *world) awaitRequest(proxy *sandboxtest.Proxy, method, part string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		if count(proxy.Requests(), method, part) == 0 {
			return fmt.Errorf("no %s of %s", method, part)
		}
		return nil
	})
}

func TestNextLeaderCarriesOnAndTheStandbyWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("2.0.0"))
	holder := func() string {
		var lease coordinationv1.Lease
		w.must(w.Client.Get(t.Context(), client.ObjectKey{Namespace: w.ns, Name: "opgrade-controller"}, &lease))
		return *lease.Spec.HolderIdentity
	}
	_, stop := w.watched(controller.Options{LeaderElection: true})
	p := w.policy("widget", "upgradeApproval: None")
	p.awaitPending("widget.v2.0.0", approval.ApprovalRequired)
	first := holder()

	standby, _ := w.watched(controller.Options{LeaderElection: true})
	w.awaitRequest(standby, http.MethodGet, "/leases/")
	p.change("{upgradeApproval: Automatic, versions: [widget.v1.0.0]}")
	p.awaitPending("widget.v2.0.0", approval.VersionNotAllowed)
	if writes := standby.Writes(); len(writes) > 0 {
		t.Errorf("the standby wrote: %v", writes)
	}

	stop()
	p.change("{versions: null}")
	p.awaitInstalled("widget.v2.0.0")
	if approvals := count(standby.Writes(), http.MethodPatch, "/installplans/"); approvals == 0 || holder() == first {
		t.Errorf("the standby sent %d approvals, and the Lease went from %s to %s", approvals, first, holder())
	}
}

func TestWhatHappensWhileWatchesAreDownIsCaughtUp(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"))
	proxy, _ := w.watched(controller.Options{})
	p := w.policy("widget", "upgradeApproval: None")
	p.awaitInstalled("widget.v1.0.0")

	restored := make(chan struct{})
	restore := sync.OnceFunc(func() { close(restored) })
	defer restore()
	proxy.Reset(func(r sandboxtest.Request) sandboxtest.Action {
		// These requests come from informers, not from reconciliations.
		if r.Watch || r.Query.Has("resourceVersion") {
			<-restored
		}
		return sandboxtest.Pass()
	})
	proxy.DropWatches()
	p.change("{upgradeApproval: Automatic}")
	w.publish(widget("2.0.0"))
	w.awaitOffer("widget", "widget.v2.0.0")
	w.wantUnapproved("widget.v2.0.0")
	restore()
	p.awaitInstalled("widget.v2.0.0")
}

func TestNeighbourThatRefusesAtTheLastMomentIsHeard(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0", "colour"), gadget("1.0.0"))
	proxy, _ := w.watched(controller.Options{})
	p := w.policy("widget", "upgradeApproval: None")
	p.awaitInstalled("widget.v1.0.0")
	neighbour := w.policy("gadget", "{}")
	neighbour.awaitInstalled("gadget.v1.0.0")
	w.publish(widget("2.0.0", "size"), gadget("2.0.0"))
	p.awaitPending("widget.v2.0.0", approval.ApprovalRequired)
	neighbour.awaitPending("gadget.v2.0.0", approval.SharedPlan)

	// The controller writes its decision to the status before it approves. At that moment, the other operator's policy
	// changes to refuse the upgrade.
	refused, own := make(chan struct{}), policyPath(p)+"/status"
	refuse := sync.OnceFunc(func() {
		defer close(refused)
		patch := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"upgradeApproval":"None"}}`))
		if err := w.Client.Patch(t.Context(), neighbour.DeepCopy(), patch); err != nil {
			t.Error(err)
		}
	})
	defer refuse()
	proxy.Reset(func(r sandboxtest.Request) sandboxtest.Action {
		if r.Method == http.MethodPut && strings.Contains(string(r.Body), `"reason":"Approved"`) {
			if r.Path == own {
				refuse()
			}
			<-refused
		}
		return sandboxtest.Pass()
	})
	p.change("{upgradeApproval: Automatic}")
	w.wantText(p.awaitPending("widget.v2.0.0", approval.SharedPlan).Message, "gadget.v2.0.0", "upgradeApproval is None")
}

func TestNamesakesOfBothGroupsDoNotFightOverAGroup(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), gadget("1.0.0"))
	first := w.policyIn(policy.Native, "widget", "name: $NS", "{}")
	first.awaitCondition("OperatorGroupCompliant=True:OperatorGroupMatches")
	second := w.policyIn(policy.OCM, "gadget", "name: $NS", "operatorGroup: {targetNamespaces: [default]}")
	sandboxtest.Eventually(t, func() error {
		if c := second.awaitCondition("OperatorGroupCompliant=False:OperatorGroupMismatch"); !strings.Contains(c.Message, "belongs to the policy opgrade.dev/") {
			return fmt.Errorf("the mismatch names no owner: %s", c.Message)
		}
		return nil
	})
}

// The API server accepts each of these objects, but OLM's Go types fail or panic on them. OLM and its double would
// fail too, so this cluster runs neither.
func TestMalformedObjectStallsNothing(t *testing.T) {
	t.Parallel()
	box := sandboxtest.New(t, sandbox.Options{NoStandIn: true})
	s := &site{kubeconfig: box.Kubeconfig, config: box.Config}
	box.Kubectl(t, "create", "-f", "manifests/opgrade.dev_operatorpolicies.yaml")
	var err error
	if s.OLM, err = olmtest.InstallCRDs(s.config); err != nil {
		t.Fatal(err)
	}
	box.Kubectl(t, "wait", "--for=condition=Established", "--timeout=1m", "crd/operatorpolicies.opgrade.dev")
	w := s.world(t)
	w.home = w.ns
	create := func(kind, metadata, spec string) {
		w.create(fmt.Sprintf("{apiVersion: operators.coreos.com/v1alpha1, kind: %s, metadata: {%s}, spec: {%s}}", kind, metadata, spec))
	}
	create("CatalogSource", "name: samples", "sourceType: grpc, updateStrategy: {}")
	create("Subscription", "name: other", "name: other, source: samples, sourceNamespace: $NS, config: {resources: {limits: {cpu: '1e1.5'}}}")
	start(t, s.config, controller.Options{Namespace: w.home, Recheck: recheck})
	p := w.policy("widget", "versions: ['<2.0.0']")
	p.awaitCondition("SubscriptionCompliant=True:SubscriptionMatches")
	p.awaitCondition("CatalogSourcesUnknownState=True:LastObservedUnknown")

	create("ClusterServiceVersion", "name: widget.latest, labels: {operators.coreos.com/widget.$NS: ''}", "version: latest, displayName: x, install: {strategy: deployment}")
	w.wantText(p.awaitCondition("ClusterServiceVersionCompliant=False:UnapprovedVersion").Message, "widget.latest")
	w.wantText(w.run(0, "pending"), "No upgrade waits")
	w.wantText(w.run(1, "approve $NS/other"), "no upgrade waits")
}
