package gitops_test

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/gitops"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - {name: web, image: "web:1", envFrom: [{configMapRef: {name: settings}}]}
`

func TestKustomizationsAgreeWithFluxBuild(t *testing.T) {
	overlay := files{
		"base/kustomization.yaml": "resources: [web.yaml]\nconfigMapGenerator: [{name: settings, files: [my.conf]}]\n",
		"base/web.yaml":           deployment,
		"base/my.conf":            "level=1\n",
		"labels/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n" +
			"commonLabels: {tier: web}\n",
		"apps/kustomization.yaml": "namespace: own\nnamePrefix: own-\nresources: [../base, w.yaml]\n" +
			"images: [{name: web, newName: mirror/web, newTag: '2'}]\npatches: [{path: patch.yaml}]\n" +
			"transformers: [annotate.yaml]\n",
		"apps/w.yaml":     widget("a", "size: 1"),
		"apps/patch.yaml": widget("a", "size: 2"),
		"apps/annotate.yaml": "apiVersion: builtin\nkind: AnnotationsTransformer\nmetadata: {name: a}\n" +
			"annotations: {team: x}\nfieldSpecs: [{path: metadata/annotations, create: true}]\n",
	}
	for name, test := range map[string]struct {
		spec  string
		files files
		count int
	}{
		"a folder without a kustomization": {count: 5, files: files{
			"apps/a.yaml": widget("a", "mode: on\nanswer: yes\nsince: 2026-01-02\nmask: 0644") +
				widget("b", "x: 1"),
			"apps/deep/er/c.yml":          widget("c", "text: ${LEFT_ALONE}"),
			"apps/d.json":                 `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}}`,
			"apps/own/kustomization.yaml": "namespace: other\nresources: [e.yaml]\n",
			"apps/own/e.yaml": configMap("e", "{a: b}") +
				"---\n{apiVersion: v1, kind: Namespace, metadata: {name: other}}",
			"apps/own/unlisted.yaml": widget("unlisted", "x: 1"),
			"apps/local.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: local\n" +
				"  annotations: {config.kubernetes.io/local-config: 'true'}\n",
		}},
		"ignored files": {count: 1, files: files{
			"apps/a.yaml": widget("a", "x: 1"), "apps/values.yaml": "replicas: 1\n",
			"apps/.sourceignore": "values.yaml\n",
		}},
		"a target namespace for built-in kinds": {count: 3, spec: "targetNamespace: prod", files: files{
			"apps/web.yaml": deployment,
			"apps/more.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: old}\n---\n" +
				"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {name: b}\n" +
				"subjects: [{kind: ServiceAccount, name: default}]\n",
		}},
		"an overlay": {count: 3, files: overlay},
		"settings over the overlay's own": {count: 3, files: overlay, spec: `targetNamespace: prod
namePrefix: p-
nameSuffix: -s
components: [../labels]
images: [{name: web, newName: other/web, newTag: "3"}]
commonMetadata: {labels: {env: prod}, annotations: {owner: me}}
patches:
- target: {kind: Widget}
  patch: '[{"op": "add", "path": "/spec/color", "value": "red"}]'`},
		"variables": {count: 2, spec: "postBuild: {substitute: {SIZE: '3', NAME: Prod}}", files: files{
			"apps/a.yaml": widget("a", `size: "${SIZE}"
name: ${NAME,,}-${ZONE:=east}-${UNSET}
script: echo $NAME $${NAME} $$`),
			"apps/b.yaml": strings.Replace(configMap("b", "{a: '${SIZE}'}"),
				"name: b", "name: b, annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}", 1),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repository := test.files.with(files{"cluster/apps.yaml": kustomization("apps", "path: ./apps\n"+test.spec)})
			want := decode(t, run(t, repository.tree(t).Dir, "flux", "build", "kustomization", "apps", "--dry-run",
				"--path", "apps", "--kustomization-file", "cluster/apps.yaml", "--ignore-paths", "*.md"))
			for _, o := range want {
				labels := kube.Map(o.Object, "metadata", "labels")
				delete(labels, "kustomize.toolkit.fluxcd.io/name")
				if delete(labels, "kustomize.toolkit.fluxcd.io/namespace"); len(labels) == 0 {
					o.SetLabels(nil)
				}
			}
			expect.Equal(t, len(want), test.count)
			expect.Equal(t, byID(repository.expand(t).render(t, "apps").Objects), byID(want))
		})
	}
}

func TestBootstrappedClusterIsExpandedOnce(t *testing.T) {
	u := files{
		"cluster/flux-system/sync.yaml": kustomization("flux-system", "path: ./cluster\nprune: true") +
			fluxSource("GitRepository", "flux-system", "url: ssh://git@elsewhere.example.com/fork/fleet"),
		// The variables and the source are deployed by a unit that comes later.
		"cluster/a.yaml": kustomization("apps", "path: ./apps\nsourceRef: {kind: GitRepository, name: same}\n"+
			"postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: hidden}]}"),
		"cluster/z.yaml": kustomization("config", "path: ./config"),
		"config/all.yaml": configMap("vars", "{SIZE: '1', TOKEN: none}") + secretWith("hidden", "{TOKEN: "+secret+"}") +
			fluxSource("GitRepository", "same", "url: "+ownURL+".git\nref: {branch: other}"),
		"apps/a.yaml": widget("first", "x: 1") + widget("a", "size: ${SIZE}\ntoken: ${TOKEN}") +
			kustomization("loop", "path: ./cluster"),
	}.expand(t)
	expect.Equal(t, u.names(), []string{"apps", "config", "flux-system", "loop"})
	expect.Equal(t, []bool{u["flux-system"].Parent == nil, u["loop"].Parent == u["apps"]}, []bool{true, true})
	rendered := u.render(t, "apps")
	o := rendered.Objects[1]
	expect.Equal(t, o.Object["spec"], map[string]any{"size": int64(1), "token": secret})
	expect.Equal(t, rendered.Positions[o], gitops.Position{File: "apps/a.yaml", Line: 8})
	expect.Equal(t, rendered.Secrets.Hide(secret), kube.Hidden)
}

func TestPositionsSurviveKustomize(t *testing.T) {
	rendered := files{
		"cluster/kustomization.yaml": "namePrefix: p-\nresources: [../base]\nconfigMapGenerator: [{name: c}]\n",
		"base/kustomization.yaml":    "resources: [w.yaml]\n",
		"base/w.yaml":                widget("a", "x: 1") + widget("a-b", "x: 1"),
	}.expand(t).render(t, "cluster")
	var got []gitops.Position
	for _, o := range rendered.Objects {
		got = append(got, rendered.Positions[o])
	}
	expect.Equal(t, got, []gitops.Position{
		{File: "base/w.yaml", Line: 2}, {File: "base/w.yaml", Line: 8}, {File: "cluster/kustomization.yaml", Line: 1},
	})
}

func TestUnreadableVariablesWarn(t *testing.T) {
	encrypted := secretWith("vars", "{TOKEN: 'ENC[AES256_GCM,data:abc]'}") + "sops: {mac: x}\n"
	for name, test := range map[string]struct {
		config, want, warning string
	}{
		"encrypted": {config: encrypted, want: "${TOKEN}--d", warning: "known: TOKEN, UNSET."},
		"absent": {config: configMap("other", "{}"), want: "${TOKEN}-${UNSET}-d",
			warning: "DEFAULTED, TOKEN, UNSET"},
		"unset": {config: secretWith("vars", "{TOKEN: t}"), want: "t--d", warning: "known: UNSET."},
	} {
		t.Run(name, func(t *testing.T) {
			u := files{
				"cluster/all.yaml": test.config +
					kustomization("apps", "path: ./apps\npostBuild: {substituteFrom: [{kind: Secret, name: vars}]}"),
				"apps/a.yaml": widget("a", "text: ${TOKEN}-${UNSET}-${DEFAULTED:=d}"),
			}.expand(t)
			expect.Equal(t, kube.Field[string](u.render(t, "apps").Objects[0].Object, "spec", "text"), test.want)
			expectWarning(t, u["apps"], test.warning)
		})
	}
}

func expectWarning(t *testing.T, u *gitops.Unit, part string) {
	t.Helper()
	if all := strings.Join(u.Warnings, "\n"); !strings.Contains(all, part) {
		t.Errorf("the warnings of %s lack %q:\n%s", u.ID, part, all)
	}
}

func TestArtifactGenerator(t *testing.T) {
	u := files{
		"cluster/all.yaml": kustomization("apps", "path: ./prod\nsourceRef: {kind: ExternalArtifact, name: apps}") +
			helmRelease("release", "chartRef: {kind: ExternalArtifact, name: chart}") +
			object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "flux-system", "g", `
sources: [{alias: mono, kind: GitRepository, name: flux-system}]
artifacts:
- name: apps
  copy:
  - {from: "@mono/apps/production/**", to: "@artifact/prod/", exclude: ["*.test.yaml"]}
  - {from: "@mono/extra/b.yaml", to: "@artifact/prod/renamed.yaml"}
- {name: chart, copy: [{from: "@mono/charts/widget/", to: "@artifact/"}]}`),
		"apps/production/deep/a.yaml": widget("a", "x: 1"),
		"apps/production/c.test.yaml": widget("c", "x: 1"),
		"extra/b.yaml":                widget("b", "x: 1"),
	}.with(widgetChart("1.0.0").under("charts/widget")).expand(t)
	rendered := u.render(t, "apps")
	expect.Equal(t, ids(rendered.Objects), []string{"Widget/apps/a", "Widget/apps/b"})
	expect.Equal(t, rendered.Positions[rendered.Objects[1]], gitops.Position{File: "extra/b.yaml", Line: 2})
	expect.Equal(t, u.render(t, "release").Chart, "widget")
}

func TestSettings(t *testing.T) {
	const local = "chart: {spec: {chart: ./charts/widget, sourceRef: {kind: GitRepository, name: flux-system}}}\n"
	const source = "source: {repoURL: " + ownURL + ", path: apps}\n"
	for name, test := range map[string]struct {
		declaration string
		want        gitops.Settings
	}{
		"prune also decides deletion": {
			declaration: kustomization("u", "path: apps\nprune: true"),
			want:        gitops.Settings{Prune: true, Cascade: true, ServerSideApply: true},
		},
		"orphaned in another cluster": {
			declaration: kustomization("u", "path: apps\nprune: true\ndeletionPolicy: Orphan\nkubeConfig: {secretRef: {name: b}}"),
			want:        gitops.Settings{Prune: true, ServerSideApply: true, Destination: "flux-system/b"},
		},
		"deleted without prune": {
			declaration: kustomization("u", "path: apps\ndeletionPolicy: Delete"),
			want:        gitops.Settings{Cascade: true, ServerSideApply: true},
		},
		"a release with defaults": {
			declaration: helmRelease("u", local+"targetNamespace: apps"),
			want: gitops.Settings{Prune: true, Cascade: true, ServerSideApply: true, Release: gitops.HelmSettings{
				Name: "apps-u", TargetNamespace: "apps", StorageNamespace: "flux-system", Chart: "widget",
				ReinstallOnChartRename: true, InstallCRDs: gitops.CreateCRDs, UpgradeCRDs: gitops.CreateCRDs,
			}},
		},
		"a suspended release with choices": {
			declaration: helmRelease("u", local+"suspend: true\nreleaseName: r\ninstall: {skipCRDs: true}\n"+
				"upgrade: {crds: CreateReplace, serverSideApply: disabled, chartNameChangeStrategy: InPlaceUpdate}"),
			want: gitops.Settings{Prune: true, Suspended: true, Release: gitops.HelmSettings{
				Name: "r", TargetNamespace: "flux-system", StorageNamespace: "flux-system", Chart: "widget",
				InstallCRDs: gitops.SkipCRDs, UpgradeCRDs: gitops.CreateReplaceCRDs,
			}},
		},
		"a manual Application": {declaration: application("u", source)},
		"an automated Application": {
			declaration: strings.Replace(
				application("u", source+"syncPolicy: {automated: {prune: true}, syncOptions: [ServerSideApply=true]}"),
				"name: u", "name: u, finalizers: [resources-finalizer.argocd.argoproj.io/background]", 1),
			want: gitops.Settings{
				Prune: true, Cascade: true, Automated: true,
				ServerSideApply: true, SyncOptions: []string{"ServerSideApply=true"},
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			expect.Equal(t, files{"cluster/u.yaml": test.declaration}.expand(t)["u"].Settings, test.want)
		})
	}
}
