package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// inTurn runs kubectl commands from the proxy's goroutine.
func (w *world) inTurn(commands ...[]string) sandboxtest.Action {
	return sandboxtest.First(func() {
		for _, args := range commands {
			if _, err := w.TryKubectl(w.t, "", append([]string{"-n", w.ns}, args...)...); err != nil {
				w.t.Error(err)
			}
		}
	})
}

func TestJobThatIsGoneBeforeItIsSeenToFinish(t *testing.T) {
	t.Parallel()
	const (
		job = `{apiVersion: batch/v1, kind: Job, metadata: {name: setup}, spec: {ttlSecondsAfterFinished: 0,
			template: {spec: {restartPolicy: Never, containers: [{name: setup, image: "example.com/%s:1.0.0"}]}}}}`
		failure = `{"status": {"active": 0, "conditions": [{"type": "FailureTarget", "status": "True"},
			{"type": "Failed", "status": "True"}]}}`
	)
	completed := []string{"wait", "job/setup", "--for=condition=Complete"}
	started := []string{"wait", "job/setup", "--for=jsonpath={.status.active}=1"}
	fail := []string{"patch", "job/setup", "--subresource=status", "--type=merge", "-p", failure}
	for name, test := range map[string]struct {
		image      string
		before     [][]string
		mayNotRead bool
		wantStatus int
		wantText   string
	}{
		"completed":  {image: "setup", before: [][]string{completed}},
		"failed":     {image: "broken", before: [][]string{started, fail}, wantStatus: 1, wantText: "has failed"},
		"unfinished": {image: "broken", before: [][]string{started}, wantStatus: 1, wantText: "deleted before it finished"},
		"without the permission to watch": {
			image: "setup", before: [][]string{completed}, mayNotRead: true, wantText: "whether it succeeded is unchecked",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			var written, deleted atomic.Bool
			racing, _ := w.proxied(func(r sandboxtest.Request) sandboxtest.Action {
				switch {
				case !strings.Contains(r.Path, "/jobs"):
				case r.Watch && test.mayNotRead:
					return sandboxtest.Answer(http.StatusForbidden)
				case r.Write:
					written.Store(true)
				case written.Load() && !deleted.Swap(true):
					return w.inTurn(slices.Concat(test.before, [][]string{{"delete", "job/setup"}})...)
				}
				return sandboxtest.Pass()
			})
			r := racing.opgrade(test.wantStatus, applyCommand(w.file(fmt.Sprintf(job, test.image)), "--timeout", "1m")...)
			wantText(t, r.stderr, test.wantText)
		})
	}
}

func TestDuplicateListKeys(t *testing.T) {
	t.Parallel()
	const (
		ports     = "{" + manager + ".ports[*].name}"
		duplicate = "{name: http, containerPort: 8080}, {name: metrics, containerPort: 8080}"
	)
	with := func(version, ports string, pairs ...string) string {
		return operatorAt(version, append([]string{"args:", "ports: [" + ports + "]\n        args:"}, pairs...)...)
	}
	t.Run("install, upgrade and roll back", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.apply(w.file(with("1.0.0", duplicate, "nodeSelector:", "serviceAccountName: old\n      nodeSelector:")))
		w.addFlag("deployment/operator", "--mine")
		v2 := w.file(with("2.0.0", duplicate, "nodeSelector: {os: linux}", "imagePullSecrets: [{name: a}, {name: a}]"))
		w.apply(v2)
		w.wantField("deployment/operator", ports+"|{..nodeSelector}{..serviceAccountName}|{..args[2]}", "http metrics||--mine")
		if p := w.plan(0, "plan", "op", v2); len(p.Changes) > 0 || len(p.Edits) != 1 {
			t.Errorf("the next plan has the changes %v and the edits %+v, want only the flag", actions(p), p.Edits)
		}
		w.apply(w.file(with("3.0.0", "{name: metrics, containerPort: 8080}")))
		w.wantField("deployment/operator", ports+"{..imagePullSecrets}", "metrics")
		w.opgrade(0, "rollback", "op", "--yes")
		w.wantField("deployment/operator", ports, "http metrics")
	})
	t.Run("adopt", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.kubectl("apply", "-f", w.file(with("1.0.0", duplicate)))
		w.apply(w.file(with("2.0.0", duplicate)))
		live := w.get("deployment/operator")
		if live.GetLabels()["opgrade.dev/installation"] != "op" || len(live.GetAnnotations()) > 0 {
			t.Errorf("labels %v and annotations %v, want only the installation's label", live.GetLabels(), live.GetAnnotations())
		}
		w.wantField("deployment/operator", ports+" {"+manager+".image}", "http metrics example.com/operator:2.0.0")
	})
	t.Run("keep one that is an edit", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.apply(w.file(with("1.0.0", "{name: http, containerPort: 8080}")))
		w.kubectl("patch", "deployment/operator", "--type=json", "-p",
			`[{"op":"add","path":"/spec/template/spec/containers/0/ports/-","value":{"name":"mine","containerPort":8080}}]`)
		w.apply(w.file(with("2.0.0", "{name: http, containerPort: 8080}")))
		w.wantField("deployment/operator", ports, "http mine")
	})
	t.Run("reject one that the server never accepts", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		const service = "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{name: a, port: 80}%s]}}"
		w.create(fmt.Sprintf(service, ""))
		p := w.plan(2, "plan", "op", w.file(fmt.Sprintf(service, ", {name: b, port: 80}")))
		wantText(t, finding(t, p, check.Rejected, check.Block).Message, "Duplicate value")
	})
}

func TestEmptiedMapAndList(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	crd := replace(gadgets, "x-kubernetes-preserve-unknown-fields: true", `properties: {spec: {type: object, properties: {
        labels: {type: object, additionalProperties: {type: string}},
        tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}}}}`)
	w.apply(w.file(crd, replace(gadget, "size: 1", "labels: {a: x, b: x}, tags: [t]")))
	w.kubectl("patch", oneGadget, "--type=merge", "-p", `{"spec": {"labels": {"a": null}}}`)
	v2 := w.file(crd, replace(gadget, "size: 1", "labels: {a: x}, tags: []"))
	w.apply(v2)
	w.wantField(oneGadget, "{.spec}", `{"labels":{},"tags":[]}`)
	if p := w.plan(0, "plan", "op", v2); len(p.Changes) > 0 {
		t.Errorf("the next plan has the changes %v", actions(p))
	}
}

// namespaceWebhook returns a configuration that sends the server every write of a resource in the world's namespace.
func namespaceWebhook(server *sandboxtest.Webhook, group, resource string) string {
	return replace(gadgetWebhook(server), "[$NS.example.com]", `["`+group+`"]`, "[gadgets]", "["+resource+"]",
		"sideEffects:", "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}\n  sideEffects:")
}

func TestFixOfTheOperatorsOwnDeadWebhook(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := sandboxtest.NewWebhook(t, http.NotFoundHandler())
	server.Stop()
	closed := namespaceWebhook(server, "apps", "deployments")
	w.apply(w.file(operator, replace(closed, "sideEffects:", "failurePolicy: Ignore\n  sideEffects:")))
	w.apply(w.file(operatorAt("2.0.0"), closed))

	v3 := w.file(operatorAt("3.0.0"), closed)
	sandboxtest.Eventually(t, func() error {
		if r := w.run(t.Context(), "", "plan", "op", v3); r.status != 2 || !strings.Contains(r.stdout, "failurePolicy") {
			return fmt.Errorf("a release that leaves the webhook as it is must be blocked:\n%s", r)
		}
		return nil
	})
	w.opgrade(0, "rollback", "op", "--yes", "--timeout", "30s")
	w.wantField("deployment/operator", "{"+manager+".image}", "example.com/operator:1.0.0")
}

func TestWebhookDenialWithAnyCode(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := sandboxtest.NewAdmissionWebhook(t, func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		code, err := strconv.ParseInt(strings.TrimPrefix(r.Name, "code-"), 10, 32)
		return admissionv1.AdmissionResponse{Allowed: err != nil, Result: &metav1.Status{Code: int32(code), Message: "no"}}
	})
	w.apply(w.file(configMap("code-404", ""), configMap("other", ""))) // The next release prunes the first.
	w.create(namespaceWebhook(server, "", "configmaps"))
	sandboxtest.Eventually(t, func() error {
		if _, err := w.TryKubectl(t, "", "-n", w.ns, "create", "configmap", "code-403", "--dry-run=server"); err == nil {
			return fmt.Errorf("the webhook %s is not in effect yet", w.ns)
		}
		return nil
	})
	v2 := w.file(configMap("other", ""), configMap("code-409", ""), configMap("code-429", ""), configMap("code-500", ""))
	var rejected []string
	for _, f := range w.plan(2, "plan", "op", v2).Findings {
		if f.Check == check.Rejected {
			rejected = append(rejected, f.Objects[0].Name)
		}
	}
	w.wantList("rejected", rejected, "code-409", "code-429", "code-500", "code-404")
}

func TestAcceptingAMissingAPI(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	source := w.file(operator, gadget)
	blocked := w.plan(2, "plan", "op", source)
	w.apply(source, "--accept", finding(t, blocked, check.Requirements, check.Block).ID, "--expect", blocked.Digest)

	w.create(gadgets)
	w.awaitCRD(gadgetCRD)
	w.wantList("changes", actions(w.apply(source)), "create Gadget/one")

	// The object exists at another version, so it can neither be written nor left out.
	unserved := w.file(operator, replace(gadget, "/v1", "/v2"))
	if r := w.opgrade(2, applyCommand(unserved, "--accept", "requirements")...); strings.Contains(r.stdout, "--accept") {
		t.Errorf("a flag that cannot work is offered:\n%s", r)
	}
	w.wantField(oneGadget, "{.spec.size}", "1")
}

func TestObjectOfTheReleasesOwnAggregatedAPI(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const service = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.$NS.example.com},
		spec: {group: $NS.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 1,
		service: {namespace: $NS, name: api}}}`
	p := w.plan(2, "plan", "op", w.file(service, gadget))
	wantText(t, finding(t, p, check.Requirements, check.Block).Fix, "apply it again")
	w.wantList("changes", actions(p), "create APIService/v1.$NS.example.com")
}
