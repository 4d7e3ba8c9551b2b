package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func TestRecreateOfAServiceWithNodePorts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const (
		service   = "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {%s, ports: [{name: https, port: 443}]}}"
		balancer  = "type: LoadBalancer, externalTrafficPolicy: Local"
		nodePorts = "{.spec.ports[0].nodePort} {.spec.healthCheckNodePort}"
	)
	w.apply(w.file(fmt.Sprintf(service, balancer)))
	before := w.kubectl("get", "service/s", "-o", "jsonpath="+nodePorts)
	p := w.apply(w.file(fmt.Sprintf(service, balancer+", loadBalancerClass: example.com/lb")))
	w.wantList("changes", actions(p), "recreate Service/s")
	w.wantField("service/s", nodePorts, before)

	w.apply(w.file(fmt.Sprintf(service, "clusterIP: None")))
	w.wantField("service/s", "{.spec.clusterIP}{.spec.ports[0].nodePort}", "None")
}

func TestRecreateAtAFullQuota(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	// The sandbox has no quota controller, so the test keeps the count.
	used := func(n int) []string {
		status := `{"status": {"hard": {"count/deployments.apps": 1}, "used": {"count/deployments.apps": %d}}}`
		return []string{"patch", "quota/q", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(status, n)}
	}
	w.kubectl("create", "quota", "q", "--hard=count/deployments.apps=1")
	v2 := w.file(operatorAt("2.0.0", "app: operator", "app: other"))
	awaitPlan := func(status int) {
		sandboxtest.Eventually(t, func() error {
			if r := w.run(t.Context(), "", "plan", "op", v2); r.status != status {
				return fmt.Errorf("status %d, want %d:\n%s", r.status, status, r)
			}
			return nil
		})
	}

	w.kubectl(used(2)...) // Over the quota, the replacement would be refused after the old object is gone.
	awaitPlan(2)
	w.kubectl(used(1)...)
	awaitPlan(0)

	var creates atomic.Int32
	secondCreate := func(r sandboxtest.Request) bool {
		return r.Write && r.Method != http.MethodDelete && strings.Contains(r.Path, "/deployments") && creates.Add(1) == 2
	}
	slow, _ := w.proxied(sandboxtest.Once(secondCreate, w.meanwhile(used(0)...)))
	w.wantList("changes", actions(slow.apply(v2)), "recreate Deployment/operator")
}

func TestRecreateOfTheDefaultPriorityClass(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t) // The default class applies to every Pod of the cluster.
	const class = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: c}, globalDefault: true, value: %d}"
	w.apply(w.file(fmt.Sprintf(class, 1)))
	w.apply(w.file(fmt.Sprintf(class, 2)))
	w.wantField("priorityclass/c", "{.value} {.globalDefault}", "2 true")
}

func TestExpectBlocksARecreateThatOnlyTheDryRunFinds(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const class = "{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: $NS}, spec: {controller: example.com/%s}}"
	w.apply(w.file(operator, fmt.Sprintf(class, "a")))
	v2 := w.file(operatorAt("2.0.0", "app: operator", "app: other"), fmt.Sprintf(class, "b"))
	digest := w.plan(0, "plan", "op", v2).Digest

	// The Deployment's recreate is in every reviewer's plan, so it needs no accepting.
	block := finding(t, w.plan(2, applyCommand(v2, "--expect", digest)...), check.Recreate, check.Block)
	w.wantField("ingressclass/$NS", "{.spec.controller}", "example.com/a")
	w.apply(v2, "--expect", digest, "--accept", block.ID)
	w.wantField("ingressclass/$NS", "{.spec.controller}", "example.com/b")
}
