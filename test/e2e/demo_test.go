package e2e

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"opgrade.dev/opgrade/internal/cli"
	"opgrade.dev/opgrade/internal/demo"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// TestDemo reads the cluster after each of the demo's commands, since the story is what happens there.
func TestDemo(t *testing.T) {
	sandboxtest.SkipIfShort(t)
	t.Parallel()
	var story, revisions []string
	watched := func(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
		status := cli.Run(ctx, args, in, out, errOut)
		if args[0] != "--kubeconfig" {
			return status
		}
		switch command := args[2]; command {
		case "history":
			w := &world{t: t, kubeconfig: args[1], state: "opgrade-system", ns: "default"}
			revisions = w.versions("widget")
		case "approve": // The controller is at work by now.
		case "helm": // The output shows what became of the chart's operator.
		default:
			story = append(story, command+": "+widgetState(t, args[1]))
		}
		return status
	}
	var output strings.Builder
	if err := demo.Run(t.Context(), demo.Options{Opgrade: watched, Out: &output, ErrOut: &output}); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	const before = "bespoke=colour:gold,own-widget:7 left=colour:red,server:1.0.0"
	const after = "bespoke=color:gold,own-widget:7 left=color:red,server:2.0.1"
	w := &world{t: t}
	w.wantList("the story", story,
		"apply: operator:1.1.0 256Mi --zap-devel "+before,
		"apply: operator:1.1.0 256Mi --zap-devel "+before,
		"apply: operator:2.0.1 256Mi --zap-devel "+after,
		"uninstall: ",
		"pending: operator:1.1.0 256Mi "+before,
		"status: operator:2.0.1 256Mi "+after)
	w.wantList("the policy's revisions", revisions,
		"install 1.0.0 succeeded", "upgrade 1.1.0 succeeded", "upgrade 2.0.1 succeeded", "upgrade 2.1.0 failed", "rollback 2.0.1 succeeded")
	wantText(t, output.String(), "data-loss", "Widget/shop/left", "helm-edit", "\nboiler ", "sh.helm.release.v1.gauge.v2")
}

// widgetState gives the operator's image and edits, and the values of two Widgets.
func widgetState(t *testing.T, kubeconfig string) string {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	client, err := cluster.New(config)
	if err != nil {
		t.Fatal(err)
	}
	get := func(group, resource, namespace, name string) *kube.Object {
		o, err := client.Get(t.Context(), kube.Address{ID: kube.ID{Group: group, Namespace: namespace, Name: name}, Version: "v1", Resource: resource})
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	var words []string
	if operator := get("apps", "deployments", "widget-system", "widget-operator"); operator != nil {
		container := kube.Containers(operator)[0]
		words = append(words, path.Base(kube.Field[string](container, "image")), kube.Field[string](container, "resources", "requests", "memory"))
		if slices.Contains(kube.Field[[]any](container, "args"), "--zap-devel") {
			words = append(words, "--zap-devel")
		}
	}
	for _, name := range []string{"bespoke", "left"} {
		for _, field := range []string{"colour", "color"} {
			if widget := get("example.opgrade.dev", "widgets", "shop", name); widget != nil && kube.Map(widget.Object, "spec")[field] != nil {
				spec := kube.Map(widget.Object, "spec")
				words = append(words, name+"="+field+":"+kube.Field[string](spec, field)+","+path.Base(kube.Field[string](spec, "image")))
			}
		}
	}
	return strings.Join(words, " ")
}
