package live_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

var benchInstances = flag.Int("instances", 10_000, "number of instances in BenchmarkCheckInstances")

// BenchmarkCheckInstances also reports its time as a share of what kubectl takes to print the same instances.
func BenchmarkCheckInstances(b *testing.B) {
	l := newWidgetLab(b, "benchmark")
	schema := func(size, colour string) checktest.Version {
		return checktest.Version{Spec: fmt.Sprintf(`properties: {size: {type: integer, %s}, %s image: {type: string},
      ports: {type: array, items: {type: object, properties: {name: {type: string}, port: {type: integer}}}}}`, size, colour)}
	}
	const colour = "colour: {type: string},"
	l.install(l.crd(schema("", colour)))
	template := checktest.Widget(b, l.group+"/v1", "w", "spec: {size: 3, colour: red, image: 'example.com/widget:1.0', ports: [{name: http, port: 80}]}")
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for i := range *benchInstances {
		group.Go(func() error {
			o := template.DeepCopy()
			o.SetName(fmt.Sprint("w", i))
			_, err := l.widgets("v1").Create(b.Context(), o, metav1.CreateOptions{})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}

	for _, test := range []struct {
		name   string
		next   checktest.Version
		blocks bool
	}{
		{"all pass", schema("x-kubernetes-validations: [{rule: self < 10}]", colour), false},
		{"all lose a value and are rejected", schema("maximum: 2", ""), true},
	} {
		b.Run(test.name, func(b *testing.B) {
			start := time.Now()
			shared.Get(b).Kubectl(b, "get", "widgets."+l.group, "--all-namespaces", "-o", "json")
			kubectl := time.Since(start)
			for b.Loop() {
				result := l.run(check.Input{}, l.crd(test.next))
				if affected := len(result.Impacts) > 0 && len(result.Impacts[0].Affected) == *benchInstances; affected != test.blocks {
					b.Fatalf("all affected: %t", affected)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(kubectl), "of-kubectl")
		})
	}
}
