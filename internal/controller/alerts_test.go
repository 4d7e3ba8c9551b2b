package controller_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/controller/manifests"
	"opgrade.dev/opgrade/internal/kube"
)

// wantAlertsToMatch checks that each shipped alert uses only metrics and labels that a running controller serves. The
// controller must have a policy with a waiting upgrade.
func wantAlertsToMatch(t *testing.T, address string) {
	t.Helper()
	served, err := page(address)
	if err != nil {
		t.Fatal(err)
	}
	objects, err := manifests.Controller(manifests.Options{Namespace: home, Alerts: true})
	if err != nil {
		t.Fatal(err)
	}
	rules := objects[slices.IndexFunc(objects, func(o *kube.Object) bool { return o.GetKind() == "PrometheusRule" })]
	metricName := regexp.MustCompile(`opgrade_\w+`)
	// Labels appear in a grouping, in a matcher, or in an annotation's template.
	labelUse := regexp.MustCompile(`by \(([^)]+)\)|\{(\w+)[!=]|\$labels\.(\w+)`)
	var names []string
	for _, rule := range kube.Maps(kube.Maps(rules.Object, "spec", "groups")[0], "rules") {
		name, expression := kube.Field[string](rule, "alert"), kube.Field[string](rule, "expr")
		names = append(names, name)
		series := regexp.MustCompile(`(?m)^` + metricName.FindString(expression) + `\{.*`).FindString(served)
		if series == "" {
			t.Errorf("%s: the controller serves no metric for %s", name, expression)
		}
		text := expression + kube.Field[string](rule, "annotations", "description")
		for _, use := range labelUse.FindAllStringSubmatch(text, -1) {
			for label := range strings.SplitSeq(strings.Join(use[1:], ""), ", ") {
				if label != "namespace" && !strings.Contains(series, label+`="`) { // Prometheus adds the namespace.
					t.Errorf("%s: %s has no label %s", name, series, label)
				}
			}
		}
	}
	for _, want := range []string{"OpgradeUpgradeHeld", "OpgradeUpgradeFailed", "OpgradeUpgradeStale"} {
		if !slices.Contains(names, want) {
			t.Errorf("%s is not among the alerts %v", want, names)
		}
	}
}
