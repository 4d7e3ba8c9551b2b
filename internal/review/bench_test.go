package review

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

// operatorChart returns a chart with a CRD of 200 fields, a role, and five Deployments that share a template. Its
// second version adds a field and changes the image.
func operatorChart(name string, version int) map[string]string {
	var fields []string
	for i := range 200 + version {
		fields = append(fields, fmt.Sprint("field", i))
	}
	files := map[string]string{
		"values.yaml":        "resources: {requests: {cpu: 100m, memory: 128Mi}}",
		"templates/crd.yaml": strings.ReplaceAll(widgetCRD(fields...), "example.com", name+".example.com"),
		"templates/_helpers.tpl": `{{ define "labels" }}app: {{ .Release.Name | trunc 63 }}
chart: {{ .Chart.Name }}{{ end }}`,
		"templates/role.yaml": `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ .Release.Name }}}
rules: [{apiGroups: [{{ .Chart.Name }}.example.com], resources: [widgets], verbs: [get, list, watch]}]`,
	}
	for i := range 5 {
		files[fmt.Sprintf("templates/deployment%d.yaml", i)] = fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-%d
spec:
  selector:
    matchLabels: {{- include "labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "labels" . | nindent 8 }}
    spec:
      containers:
      - name: manager
        image: example.com/{{ .Chart.Name }}:{{ .Chart.Version }}
        resources: {{- toYaml .Values.resources | nindent 10 }}`, i)
	}
	return files
}

// smallChart returns a chart with one ConfigMap, for which finding the bump costs most next to comparing it.
func smallChart(string, int) map[string]string {
	return map[string]string{"templates/config.yaml": "{apiVersion: v1, kind: ConfigMap, " +
		"metadata: {name: {{ .Release.Name }}}, data: {version: {{ .Chart.Version }}}}"}
}

// smallOperatorChart adds a CRD to smallChart. Its second version has one more field.
func smallOperatorChart(name string, version int) map[string]string {
	files := smallChart(name, version)
	crd := widgetCRD([]string{"size", "colour"}[:version+1]...)
	files["templates/crd.yaml"] = strings.ReplaceAll(crd, "example.com", name+".example.com")
	return files
}

// layout describes a repository in which each HelmRelease has its own chart and its own file.
type layout struct {
	name              string
	chart             func(name string, version int) map[string]string
	ownKustomizations bool
}

// fleet returns a repository with that many HelmReleases, and a function that bumps the first few of them.
func fleet(b *testing.B, releases int, l layout) (*fixture, *chartRepository, func(bumped int)) {
	charts := chartFiles{}
	for i := range releases {
		name := fmt.Sprint("op", i)
		charts[name+" 1.0.0"], charts[name+" 1.1.0"] = l.chart(name, 0), l.chart(name, 1)
	}
	server := serveCharts(b, charts)
	manifests := func(bumped int) map[string]string {
		files := map[string]string{"infra/charts.yaml": helmRepository(server.URL)}
		for i := range releases {
			name, version := fmt.Sprint("op", i), "1.0.0"
			if i < bumped {
				version = "1.1.0"
			}
			dir := "infra"
			if l.ownKustomizations {
				dir = "operators/" + name
				files["clusters/prod/"+name+".yaml"] = fluxKustomization(name, dir, "")
			}
			files[dir+"/"+name+".yaml"] = helmReleaseOf(name, name, version)
		}
		return files
	}
	f := newFixture(b, manifests(0))
	return f, server, func(bumped int) { f.Write(manifests(bumped)) }
}

// timed returns how long a review takes, and makes sure that it compared the expected number of units.
func (f *fixture) timed(units int) time.Duration {
	runtime.GC() // The garbage of the previous review is not this one's cost.
	start := time.Now()
	result := f.review()
	elapsed := time.Since(start)
	if result.Blocked || len(result.Clusters[0].Units) != units {
		f.t.Fatalf("%d units were compared, with the findings %+v", len(result.Clusters[0].Units), result.Findings)
	}
	return elapsed
}

// BenchmarkThirtyBumps compares a review that starts with an empty cache with `helm template` on both sides of each
// release. Helm reads its charts from files.
func BenchmarkThirtyBumps(b *testing.B) {
	if _, err := exec.LookPath("helm"); err != nil {
		b.Skip("needs helm on the PATH")
	}
	f, server, bump := fleet(b, 30, layout{chart: operatorChart})
	bump(30)
	dir := b.TempDir()
	for name, archive := range server.archives {
		expect.NoError(b, os.WriteFile(filepath.Join(dir, name), archive, 0o600))
	}
	var review, helm time.Duration
	for b.Loop() {
		f.request.CacheDir = b.TempDir()
		review += f.timed(30)
		start := time.Now()
		for name := range server.archives {
			expect.NoError(b, exec.CommandContext(b.Context(), "helm", "template", "op", filepath.Join(dir, name)).Run())
		}
		helm += time.Since(start)
	}
	b.ReportMetric(review.Seconds()/float64(b.N), "review-s")
	b.ReportMetric(helm.Seconds()/float64(b.N), "helm-s")
	b.ReportMetric(review.Seconds()/helm.Seconds(), "review/helm")
}

// BenchmarkOneBumpAmong300 compares one bump with 300, with a warm cache.
func BenchmarkOneBumpAmong300(b *testing.B) {
	for _, l := range []layout{
		{name: "operators", chart: operatorChart},
		{name: "small-operators", chart: smallOperatorChart},
		{name: "small-charts", chart: smallChart},
		{name: "own-kustomizations", chart: smallOperatorChart, ownKustomizations: true},
	} {
		b.Run(l.name, func(b *testing.B) { oneBumpAmong300(b, l) })
	}
}

func oneBumpAmong300(b *testing.B, l layout) {
	f, _, bump := fleet(b, 300, l)
	bump(300)
	f.timed(300)
	var one, all time.Duration
	for b.Loop() {
		bump(300)
		all += f.timed(300)
		bump(1)
		one += f.timed(1)
	}
	b.ReportMetric(one.Seconds()/float64(b.N), "one-s")
	b.ReportMetric(all.Seconds()/float64(b.N), "all-s")
	b.ReportMetric(one.Seconds()/all.Seconds(), "one/all")
}
