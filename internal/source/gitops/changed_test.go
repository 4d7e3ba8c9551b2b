package gitops_test

import (
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/source/gitops"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// TestChanges replaces "1.0.0" in one file. The unit "u" must change at that line, and the others must not.
func TestChanges(t *testing.T) {
	common := files{
		"cluster/other.yaml": fluxSource("HelmRepository", "charts", "url: https://charts.example.com") +
			widgetRelease("other", "1.0.0", "") + fluxSource("GitRepository", "far", "url: https://example.com/a/b") +
			kustomization("unreachable", "path: ./\nsourceRef: {kind: GitRepository, name: far}"),
	}
	nested := func(spec string, more files) files {
		return more.with(files{"cluster/apps.yaml": kustomization("apps", "path: ./apps\n"+spec)})
	}
	patch := func(name, version string) string {
		return "- patch: |\n    apiVersion: helm.toolkit.fluxcd.io/v2\n    kind: HelmRelease\n    metadata:\n      name: " +
			name + "\n      namespace: flux-system\n    spec: {chart: {spec: {version: " + version + "}}}\n"
	}
	for name, test := range map[string]struct {
		files files
		file  string
	}{
		"a version": {file: "cluster/u.yaml", files: files{
			"cluster/u.yaml": widget("first", "x: 1") + widgetRelease("u", "1.0.0", "values: {a: 1}"),
		}},
		"a patch": {file: "apps/kustomization.yaml", files: nested("", files{
			"apps/all.yaml":           widgetRelease("u", "0.1.0", "") + widgetRelease("v", "0.1.0", ""),
			"apps/kustomization.yaml": "resources: [all.yaml]\npatches:\n" + patch("v", "2.0.0") + patch("u", "1.0.0"),
		})},
		"a variable": {file: "cluster/apps.yaml", files: nested("postBuild:\n  substitute:\n    V: 1.0.0",
			files{"apps/u.yaml": widgetRelease("u", "${V}", "")})},
		"the tag of an OCIRepository": {file: "cluster/source.yaml", files: files{
			"cluster/u.yaml":      helmRelease("u", "chartRef: {kind: OCIRepository, name: c}"),
			"cluster/source.yaml": fluxSource("OCIRepository", "c", "url: oci://example.com/c\nref:\n  tag: 1.0.0"),
		}},
		"generated values": {file: "apps/values.yaml", files: nested("", files{
			"apps/u.yaml":      widgetRelease("u", "0.1.0", "valuesFrom: [{kind: ConfigMap, name: values}]"),
			"apps/values.yaml": "a: 1\nimage: 1.0.0\n",
			"apps/kustomization.yaml": "resources: [u.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\n" +
				"configMapGenerator: [{name: values, namespace: flux-system, files: [values.yaml]}]\n",
		})},
		"a chart in the repository": {file: "chart/Chart.yaml", files: widgetChart("1.0.0").under("chart").with(files{
			"cluster/u.yaml": helmRelease("u", localChart),
		})},
		"a manifest": {file: "apps/w.yaml", files: files{
			"cluster/u.yaml": kustomization("u", "path: ./apps"), "apps/w.yaml": widget("a", "x: 1\nimage: a:1.0.0"),
		}},
		"a target revision": {file: "cluster/u.yaml", files: files{"cluster/u.yaml": application("u",
			"sources:\n- repoURL: https://charts.example.com\n  chart: widget\n  targetRevision: 1.0.0")}},

		"the files of a plugin": {file: "base/a.txt", files: files{
			"cluster/u.yaml":          application("u", "source: {repoURL: "+ownURL+", path: apps, plugin: {}}"),
			"apps/kustomization.yaml": "resources: [../base]", "base/a.txt": "1.0.0",
		}},
		"the path of an unknown source": {file: "apps/w.yaml", files: files{
			"cluster/u.yaml": kustomization("u", "path: ./apps\nsourceRef: {kind: GitRepository, name: unknown}"),
			"apps/w.yaml":    widget("a", "x: 1.0.0"),
		}},
		"a unit below one that cannot be built": {file: "deep/w.yaml", files: files{
			"cluster/u.yaml":          kustomization("u", "path: ./apps"),
			"apps/kustomization.yaml": "resources: ['https://example.com/a.yaml', ../more/k.yaml]",
			"more/k.yaml":             kustomization("deep", "path: ./deep"), "deep/w.yaml": widget("a", "x: 1.0.0"),
		}},
		"the folders of a set that needs live data": {file: "apps/prod/w.yaml", files: files{
			"cluster/u.yaml":   applicationSet("generators: [{clusters: {}}]", "'{{name}}'", "'apps/{{name}}'"),
			"apps/prod/w.yaml": widget("a", "x: 1.0.0"),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			e, base := newExpander(t, gitops.Options{}), common.with(test.files)
			before := base.expandWith(t, e)
			expect.Equal(t, base.with(files{"README.md": "new"}).expandWith(t, e)["u"].Digest, before["u"].Digest)
			after := base.replace(test.file, "1.0.0", "2.0.0").expandWith(t, e)
			expect.Equal(t, after["u"].Digest == before["u"].Digest, false)
			expect.Equal(t, after["other"].Digest, before["other"].Digest)
			expect.Equal(t, after["unreachable"].Digest, before["unreachable"].Digest)
			above, _, _ := strings.Cut(base[test.file], "1.0.0")
			expect.Equal(t, after["u"].ChangedAt(before["u"]),
				gitops.Position{File: test.file, Line: strings.Count(above, "\n") + 1})
		})
	}
}

// BenchmarkDiscovery expands both sides of one bump among 300 HelmReleases, which is what every review pays for.
func BenchmarkDiscovery(b *testing.B) {
	for name, settings := range map[string]string{"gathered": "", "kustomized": "commonAnnotations: {a: b}\n"} {
		b.Run(name, func(b *testing.B) {
			repository := files{
				"cluster/all.yaml": kustomization("apps", "path: ./apps") +
					fluxSource("HelmRepository", "charts", "url: https://charts.example.com"),
				"apps/kustomization.yaml": settings + "resources:\n",
			}
			for i := range 300 {
				repository[fmt.Sprintf("apps/%d.yaml", i)] = widgetRelease(fmt.Sprint("r", i), "1.0.0",
					"values: {replicas: 2}")
				repository["apps/kustomization.yaml"] += fmt.Sprintf("- %d.yaml\n", i)
			}
			trees := []gitops.Tree{repository.tree(b), repository.replace("apps/7.yaml", "1.0.0", "2.0.0").tree(b)}
			for b.Loop() {
				e := newExpander(b, gitops.Options{})
				for _, tree := range trees {
					units, err := e.Expand(b.Context(), tree, "cluster")
					expect.NoError(b, err)
					expect.Equal(b, len(units), 302)
				}
			}
		})
	}
}
