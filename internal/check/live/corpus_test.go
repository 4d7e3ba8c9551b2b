package live_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/corpus"
)

// corpusLab walks one operator through its real releases. It writes only what the checks read.
type corpusLab struct {
	widgetLab
	installed []*kube.Object
}

func (l *corpusLab) read(path string) []*kube.Object {
	l.t.Helper()
	objects, err := (&manifest.Reader{}).Objects(l.t.Context(), corpus.Path(l.t, "corpus/"+path))
	if err != nil {
		l.t.Fatal(err)
	}
	r := source.NewRelease(path, objects)
	if strings.HasPrefix(path, "bundles/") {
		r = r.Only(func(o *kube.Object) bool { return kube.TypeOf(o) == kube.CRD })
	}
	if r, err = r.InNamespace("default", l.apis().Scope); err != nil {
		l.t.Fatal(err)
	}
	return r.Objects
}

func (l *corpusLab) apis() kube.APIs {
	apis, err := l.client.APIs(l.t.Context())
	if err != nil {
		l.t.Fatal(err)
	}
	return apis
}

func (l *corpusLab) write(objects []*kube.Object) {
	l.t.Helper()
	apis := l.apis().After(objects)
	stage := func(o *kube.Object) int {
		return -slices.Index([]kube.Type{kube.CRD, kube.Namespace}, kube.TypeOf(o))
	}
	for _, o := range slices.SortedStableFunc(slices.Values(objects), func(a, b *kube.Object) int { return stage(a) - stage(b) }) {
		if t := kube.TypeOf(o); t.IsWebhooks() || t.IsWorkload() || t == kube.Service || t == kube.APIService {
			continue
		}
		at, _ := apis.Locate(kube.IDOf(o), o.GroupVersionKind().Version)
		sandboxtest.Eventually(l.t, func() error { return l.put(at, o) })
	}
}

// check fails the test if going to the release is blocked.
func (l *corpusLab) check(path string, objects []*kube.Object) []check.Finding {
	l.t.Helper()
	var in check.Input
	next := kube.Index(objects)
	for id := range kube.Index(l.installed) {
		if next[id] == nil {
			in.Pruned = append(in.Pruned, id)
		}
	}
	if strings.HasPrefix(path, "bundles/") {
		// Only a bundle's CRDs are read here, and whoever installs the bundle adds the Service that they call.
		for _, o := range objects {
			for _, reference := range kube.References(o) {
				in.Provided = append(in.Provided, reference.To)
			}
		}
	}
	findings := l.run(in, objects...).Findings
	lines := 0
	for _, f := range findings {
		l.t.Logf("%s: %s %s: %s\n%s", path, f.Severity, f.ID, f.Message, strings.Join(f.Details, "\n"))
		lines += 1 + len(f.Details)
	}
	if check.Blocked(findings) || lines > 40 {
		l.t.Errorf("%s is blocked, or its %d lines do not fit a screen", path, lines)
	}
	return findings
}

func TestNoRealUpgradeIsBlockedFalsely(t *testing.T) {
	t.Parallel()
	corpus.Path(t, "corpus")
	s := sandboxtest.New(t, sandbox.Options{NoStandIn: true}) // Real operators have cluster-wide names.
	for pattern, versions := range map[string][]string{
		"olm/%s":                                      {"v0.17.0", "v0.20.0", "v0.22.0", "v0.24.0", "v0.25.0", "v0.28.0", "v0.31.0"},
		"manifests/metallb/%s.yaml":                   {"v0.13.12", "v0.14.3", "v0.14.9"},
		"manifests/prometheus-operator/%s.yaml":       {"v0.51.2", "v0.52.0", "v0.53.0"},
		"bundles/jaeger-operator/%s/manifests":        {"1.32.0", "1.33.0", "1.65.0"},
		"bundles/opentelemetry-operator/%s/manifests": {"0.81.0", "0.82.0", "0.98.0", "0.99.0"},
	} {
		t.Run(strings.ReplaceAll(pattern, "/", "_"), func(t *testing.T) {
			l := &corpusLab{widgetLab: widgetLab{t: t}.as(s.Config)}
			for i, version := range versions {
				path := fmt.Sprintf(pattern, version)
				objects := l.read(path)
				if i > 0 {
					l.upgradeTo(path, objects)
				}
				if i < len(versions)-1 {
					l.write(objects)
					l.installed = objects
					l.loadInstances(pattern, version)
				}
			}
		})
	}
}

func (l *corpusLab) upgradeTo(path string, objects []*kube.Object) {
	findings := l.check(path, objects)
	if alone, err := (check.Instances{Before: l.installed, After: objects}).Check(l.t.Context()); err != nil || check.Blocked(alone.Findings) {
		l.t.Errorf("%s is blocked without instances: %v %+v", path, err, alone.Findings)
	}
	has := func(name check.Name) bool {
		return slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Check == name })
	}
	switch path {
	case "olm/v0.28.0":
		if has(check.Permissions) {
			l.t.Error("ten named verbs in place of * count as growth")
		}
	case "manifests/metallb/v0.14.9.yaml":
		if !has(check.Permissions) {
			l.t.Error("the new permissions on servicel2statuses are not reported")
		}
	case "manifests/prometheus-operator/v0.53.0.yaml":
		if !has(check.SchemaChange) {
			l.t.Error("the new patterns give no warning")
		}
		l.write(checktest.Objects(l.t, `{apiVersion: monitoring.coreos.com/v1alpha1, kind: AlertmanagerConfig, metadata: {namespace: default, name: pager},
  spec: {receivers: [{name: phone, pushoverConfigs: [{retry: soon}]}]}}`))
		want := "block invalid-instance:alertmanagerconfigs.monitoring.coreos.com:spec.receivers[].pushoverConfigs[].retry"
		if got := checktest.Brief(l.run(check.Input{}, objects...).Findings); !slices.Contains(got, want) {
			l.t.Errorf("got %q, want %q among them", got, want)
		}
	}
}

// loadInstances creates the samples of a release. Some share a name, and some have fields that no schema knows.
func (l *corpusLab) loadInstances(pattern, version string) {
	operator := strings.Split(pattern, "/")[1]
	files, _ := filepath.Glob(filepath.Join(corpus.Path(l.t, "corpus/instances"), operator, version, "*.yaml"))
	apis := l.apis().After(l.installed)
	for i, file := range files {
		for j, o := range l.read("instances/" + operator + "/" + version + "/" + filepath.Base(file)) {
			if gvk := o.GroupVersionKind(); kube.Definitions(l.installed)[gvk.GroupKind()] != nil {
				o.SetName(fmt.Sprintf("sample-%s-%d-%d", version, i, j))
				resource := schema.GroupVersionResource{Group: gvk.Group, Version: gvk.Version, Resource: apis.Kinds[gvk.GroupKind()].Resource}
				o.SetNamespace("default")
				sandboxtest.Eventually(l.t, func() error {
					_, err := l.client.Dynamic.Resource(resource).Namespace("default").Create(l.t.Context(), o, metav1.CreateOptions{})
					return err
				})
			}
		}
	}
}
