package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// chartFolder writes a chart named op from pairs of paths and contents, and returns its folder.
func (w *world) chartFolder(version string, files ...string) string {
	w.t.Helper()
	content := fstest.MapFS{"Chart.yaml": {Data: []byte("{apiVersion: v2, name: op, version: " + version + "}")}}
	for i := 0; i < len(files); i += 2 {
		content[files[i]] = &fstest.MapFile{Data: []byte(w.expand(files[i+1]))}
	}
	folder := filepath.Join(w.t.TempDir(), "op")
	expect.NoError(w.t, os.CopyFS(folder, content))
	return folder
}

func TestDiffOfChartsRendersBothWithTheValues(t *testing.T) {
	t.Parallel()
	w := newOfflineWorld(t)
	const password = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: {{ randAlpha 9 }} } }"
	account := func(value string) string {
		return "{apiVersion: v1, kind: ServiceAccount, metadata: {name: '{{ .Release.Name }}-{{ .Values." + value + " }}'}}"
	}
	old := w.chartFolder("1.0.0", "values.yaml", "account: {name: default}",
		"templates/account.yaml", account("account.name"), "templates/secret.yaml", password)
	next := w.chartFolder("2.0.0", "values.yaml", "account: {operator: {name: default}}",
		"templates/account.yaml", account("account.operator.name"), "templates/secret.yaml", password)

	w.wantList("changes", actions(w.plan(0, "diff", old, next)))
	p := w.plan(0, "diff", old, next, "--release", "shop", "-f", w.file("account: {name: mine}"))
	w.wantList("changes", actions(p), "create ServiceAccount/shop-default", "delete ServiceAccount/shop-mine")
	wantText(t, finding(t, p, check.UnreadValue, check.Warn).Fix, "account.operator.name")
	w.wantList("changes", actions(w.plan(0, "diff", old, next, "--set", "account.name=a,account.operator.name=a")))

	manifests := w.file(operator)
	wantText(t, w.opgrade(1, "diff", manifests, next).stderr, "give two charts")
	wantText(t, w.opgrade(1, "diff", manifests, manifests, "--set", "a=b").stderr, "--set needs two Helm charts")
}

func TestDiffOfChartsSaysWhatHelmWouldDelete(t *testing.T) {
	t.Parallel()
	w := newOfflineWorld(t)
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}"
	kept := replace(claim, "name: data", "name: data, annotations: {helm.sh/resource-policy: keep}")
	for _, tc := range []struct {
		name      string
		old, next []string
		want      string
	}{
		{name: "CRD dropped from templates/", old: []string{"templates/a.yaml", cogs}, want: "with every instance"},
		{
			name: "CRD moved to crds/", old: []string{"templates/a.yaml", cogs}, next: []string{"crds/a.yaml", cogs},
			want: "with every instance",
		},
		{name: "CRD dropped from crds/", old: []string{"crds/a.yaml", cogs}},
		{name: "claim dropped", old: []string{"templates/a.yaml", claim}, want: "PersistentVolumeClaim/shop/data"},
		{name: "claim marked to keep", old: []string{"templates/a.yaml", kept}},
		{
			name: "claim given its namespace", old: []string{"templates/a.yaml", claim},
			next: []string{"templates/a.yaml", replace(claim, "name: data", "name: data, namespace: $NS")},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := w.in(t)
			args := []string{
				"diff", w.chartFolder("1.0.0", append(tc.old, "templates/op.yaml", operator)...),
				w.chartFolder("2.0.0", append(tc.next, "templates/op.yaml", operator)...),
			}
			if tc.want == "" {
				w.opgrade(0, args...)
				return
			}
			deleted := finding(t, w.plan(2, args...), check.DataLoss, check.Block)
			wantText(t, deleted.Message, "`helm upgrade` would delete", tc.want)
			w.opgrade(0, append(args, "--accept", deleted.ID)...)
		})
	}
}
