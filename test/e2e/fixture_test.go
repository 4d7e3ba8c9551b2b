package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// operator is a small Deployment for tests to vary with replace.
const operator = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  replicas: 1
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      labels: {app: operator}
    spec:
      nodeSelector: {os: linux}
      containers:
      - name: manager
        image: example.com/operator:1.0.0
        args: [--level, info]
        resources:
          requests: {cpu: "0.5", memory: 64Mi}
`

// manager is the JSONPath of the operator's container.
const manager = ".spec.template.spec.containers[0]"

// replace takes pairs of old and new text, each of which must occur.
func replace(manifest string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(manifest, pairs[i]) {
			panic(fmt.Sprintf("%q is not in %s", pairs[i], manifest))
		}
		manifest = strings.ReplaceAll(manifest, pairs[i], pairs[i+1])
	}
	return manifest
}

func operatorAt(version string, pairs ...string) string {
	return replace(operator, append([]string{"1.0.0", version}, pairs...)...)
}

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
}

// gadgets is a CRD whose instances may hold anything.
const gadgets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, description: A gadget., x-kubernetes-preserve-unknown-fields: true}
`

const (
	gadgetCRD = "crd/gadgets.$NS.example.com"
	oneGadget = "gadgets.$NS.example.com/one"
	gadget    = "{apiVersion: $NS.example.com/v1, kind: Gadget, metadata: {name: one}, spec: {size: 1}}"
)

// create installs manifests with kubectl.
func (w *world) create(documents ...string) string {
	w.t.Helper()
	path := w.file(documents...)
	w.kubectl("create", "-f", path)
	return path
}

func (w *world) createGadget() {
	w.t.Helper()
	w.awaitCRD(gadgetCRD)
	w.create(gadget)
}

func (w *world) addFlag(deployment, flag string) {
	w.t.Helper()
	w.kubectl("patch", deployment, "--type=json", "-p", `[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"`+flag+`"}]`)
}

// unhurried returns the world with each read of a Deployment held until the stand-in has reported on it,
// so that what a short --timeout finds does not depend on the machine's speed.
func (w *world) unhurried() *world {
	held, _ := w.proxied(w.holdDeployments())
	return held
}

// holdDeployments returns the hook of unhurried.
func (w *world) holdDeployments() sandboxtest.Hook {
	deployments := w.client().Typed.AppsV1().Deployments
	return func(r sandboxtest.Request) sandboxtest.Action {
		place, name, found := strings.Cut(strings.TrimPrefix(r.Path, "/apis/apps/v1/namespaces/"), "/deployments/")
		if r.Method != http.MethodGet || !found {
			return sandboxtest.Pass()
		}
		return sandboxtest.First(func() {
			_ = wait.PollUntilContextTimeout(w.t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
				d, err := deployments(place).Get(ctx, name, metav1.GetOptions{})
				return err != nil || d.Status.ObservedGeneration == d.Generation, nil
			})
		})
	}
}
