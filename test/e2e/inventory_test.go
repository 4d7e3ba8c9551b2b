package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/upgrade"
)

// TestInventory has one cluster of its own, because an inventory lists everything on it. Each part installs an operator
// into a namespace of its own, and removes its CRDs afterwards.
func TestInventory(t *testing.T) {
	t.Parallel()
	server := newPrivateWorld(t)
	server.create(
		stubCRD("helm.toolkit.fluxcd.io", "v2", "HelmRelease", "helmreleases"),
		stubCRD("source.toolkit.fluxcd.io", "v1", "HelmRepository", "helmrepositories"),
		stubCRD("source.toolkit.fluxcd.io", "v1", "HelmChart", "helmcharts"),
		stubCRD("kustomize.toolkit.fluxcd.io", "v1", "Kustomization", "kustomizations"),
		stubCRD("argoproj.io", "v1alpha1", "Application", "applications"),
		stubCRD("operators.coreos.com", "v1alpha1", "ClusterServiceVersion", "clusterserviceversions"),
		stubCRD("operators.coreos.com", "v1alpha1", "Subscription", "subscriptions"),
		stubCRD("packages.operators.coreos.com", "v1", "PackageManifest", "packagemanifests"),
		replace(stubCRD("olm.operatorframework.io", "v1", "ClusterExtension", "clusterextensions"), "Namespaced", "Cluster"))
	server.awaitCRD("crd/clusterextensions.olm.operatorframework.io")
	for _, part := range []struct {
		name string
		test func(*testing.T, *world)
	}{
		{name: "helm", test: testInventoryOfHelm},
		{name: "drift", test: testInventoryOfDrift},
		{name: "requests", test: testInventoryReadsListedObjectsOnce},
		{name: "flux", test: testInventoryOfFlux},
		{name: "target", test: testInventoryOfFluxTargetNamespace},
		{name: "kustomization", test: testInventoryOfKustomization},
		{name: "kapp", test: testInventoryOfKapp},
		{name: "argo", test: testInventoryOfArgoCD},
		{name: "olm", test: testInventoryOfOLM},
		{name: "extension", test: testInventoryOfExtension},
		{name: "catalog", test: testInventoryOfInstallation},
		{name: "plain", test: testInventoryOfPlainManifests},
		{name: "fleet", test: testInventoryOfContexts},
	} {
		t.Run(part.name, func(t *testing.T) {
			w := server.in(t)
			w.ns, w.state = part.name, part.name+"-state"
			w.kubectl("create", "namespace", w.ns)
			part.test(t, w)
			w.kubectl("delete", cogCRD, "--ignore-not-found", "--wait=false")
		})
	}
}

// stubCRD defines another tool's kind, without its schema.
func stubCRD(group, version, kind, plural string) string {
	return replace(gadgets, "$NS.example.com", group, "gadgets", plural, "Gadget", kind, "name: v1", "name: "+version)
}

// cogsOperator returns the one operator that has the world's CRD.
func (w *world) cogsOperator(flags ...string) inventory.Operator {
	w.t.Helper()
	out := w.opgrade(0, append([]string{"status", "-o", "json"}, flags...)...).stdout
	found := slices.DeleteFunc(decode[inventory.Overview](w.t, out).All(), func(o inventory.Operator) bool {
		return len(o.CRDs) == 0 || o.CRDs[0].Name != w.expand("cogs.$NS.example.com")
	})
	if len(found) != 1 {
		w.t.Fatalf("%d operators have the CRD:\n%s", len(found), out)
	}
	return found[0]
}

// wantOperator checks the words that sum an operator up, which end with the kinds of its risks.
func wantOperator(t *testing.T, o inventory.Operator, want string) {
	t.Helper()
	got := fmt.Sprintln(o.Name, o.Namespaces, o.Installer, o.Version, o.Chart.Version, o.Bundle, o.Health, o.Unfinished)
	for _, risk := range o.Risks {
		got += " " + string(risk.Kind)
	}
	if got = strings.Join(strings.Fields(got), " "); got != want {
		t.Errorf("the operator is %q, want %q: %+v", got, want, o)
	}
}

// cogRepository serves a Helm repository that lists versions of the chart cog, all with the archive at a path.
func cogRepository(t *testing.T, archive string, versions ...string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/index.yaml" {
			http.ServeFile(w, r, archive)
			return
		}
		_, _ = io.WriteString(w, "entries:\n  cog:\n")
		for _, version := range versions {
			fmt.Fprintf(w, "  - {version: %s, urls: [cog.tgz]}\n", version)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func testInventoryOfHelm(t *testing.T, w *world) {
	h := w.plainHelm("helm")
	h.run("install", "cog", w.cogChart("1.0.0", cogs, cogAccess))
	h.run("upgrade", "cog", w.cogChart("1.1.0", replace(cogs, colour, colour+", size: {type: integer}"), cogAccess), "--wait")
	wantOperator(t, w.cogsOperator(), "cog [helm] Helm 1.1.0 1.1.0 healthy stale-crd")

	packed := t.TempDir()
	h.run("package", "-d", packed, w.folder("Chart.yaml", "{apiVersion: v2, name: cog, version: 1.2.0, kubeVersion: '<1.98.0-0'}",
		"crds/cogs.yaml", cogs, "templates/access.yaml", cogAccess, "templates/operator.yaml", cogOperator("1.2.0")))
	url := cogRepository(t, filepath.Join(packed, "cog-1.2.0.tgz"), "1.2.0", "1.3.0", "2.0.0-rc.1")
	w.opgrade(0, "helm", "upgrade", "cog", "cog", "--repo", replace(url, "//", "//me:hunter2@"), "--version", "1.2.0", "--yes")
	o := w.cogsOperator("--outdated", "--kube-version", "1.97")
	wantOperator(t, o, "cog [helm] Helm 1.2.0 1.2.0 healthy")
	wantText(t, o.Update.Command, "opgrade helm plan cog cog --repo "+url+" --version 1.3.0 -n helm --kubeconfig ")
	wantOperator(t, w.cogsOperator("--kube-version", "1.98"), "cog [helm] Helm 1.2.0 1.2.0 healthy kube-version-limit")

	// The edit makes Helm fail after it has written the other objects.
	w.kubectl("set", "image", "deployment/operator", "manager=example.com/operator:1.2.1")
	failing := exec.CommandContext(t.Context(), h.program, "upgrade", "cog", w.cogChart("1.3.0", cogs, cogAccess), "-n", w.ns)
	failing.Env = []string{"HOME=" + h.home, "KUBECONFIG=" + w.Kubeconfig}
	if failing.Run() == nil {
		t.Fatal("Helm has overwritten the edit")
	}
	w.kubectl("rollout", "status", "deployment/operator")
	watched, proxy := w.proxied(nil)
	wantOperator(t, watched.cogsOperator(), "cog [helm] Helm 1.2.1 1.2.0 healthy failed unfinished-upgrade helm-edit")
	if i := slices.IndexFunc(proxy.Requests(), func(r sandboxtest.Request) bool { return r.Method != http.MethodGet }); i >= 0 {
		t.Errorf("status sent %s", proxy.Requests()[i])
	}

	narrow := w.asReader("--instance-groups", "helm.example.com").cogsOperator()
	wantOperator(t, narrow, "cog [helm] Helm 1.2.1 healthy")
	wantText(t, strings.Join(narrow.Unchecked, "\n"), "Helm's revisions", "forbidden")
}

// testInventoryOfDrift surveys one cluster several times with one Surveyor, as it would the clusters of a fleet.
func testInventoryOfDrift(t *testing.T, w *world) {
	// The server drops the false of the one object, and fills in a default in a list of the other.
	crd := replace(cogs, colour, colour+", rules: {type: array, items: {type: object, properties: {a: {type: string, default: b}}}}")
	w.plainHelm("helm").run("install", "cog", w.folder("Chart.yaml", "{apiVersion: v2, name: cog, version: 1.0.0}",
		"crds/cogs.yaml", crd, "templates/access.yaml", cogAccess, "templates/operator.yaml", cogOperator("1.0.0"),
		"templates/cog.yaml", replace(cog, "teeth: 12", "rules: [{}]"),
		"templates/service.yaml", `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v9.$NS.example.com},
			spec: {group: $NS.example.com, version: v9, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: false}}`))
	w.kubectl("rollout", "status", "deployment/operator")
	surveyor := inventory.NewSurveyor(t.Context(), inventory.Options{})
	wantRisks := func(want string) {
		t.Helper()
		overview, err := upgrade.New(w.client(), w.state).Overview(t.Context(), surveyor)
		expect.NoError(t, err)
		i := slices.IndexFunc(overview.Operators, func(o inventory.Operator) bool { return o.Namespace == w.ns })
		wantOperator(t, overview.Operators[i], "cog [drift] Helm 1.0.0 1.0.0 healthy"+want)
	}
	const fields = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/"
	wantRisks("")
	w.kubectl("patch", cogCRD, "--type=json", "-p", `[{"op":"add","path":"`+fields+`size","value":{"type":"integer"}},
		{"op":"add","path":"`+fields+`teeth/description","value":"Of a newer release."}]`)
	wantRisks("")
	w.kubectl("patch", cogCRD, "--type=json", "-p", `[{"op":"remove","path":"`+fields+`teeth"}]`)
	wantRisks(" stale-crd")
	w.kubectl("patch", oneCog, "--type=merge", "-p", `{"spec":{"colour":"blue"}}`)
	wantRisks(" stale-crd helm-edit")
	w.kubectl("delete", "apiservice/v9.$NS.example.com")
}

func testInventoryReadsListedObjectsOnce(t *testing.T, w *world) {
	account := replace(cogAccess, "metadata: {name: cog}}", "metadata: {name: cog, labels: {team: cogs}}}")
	w.plainHelm("helm").run("install", "cog", w.cogChart("1.0.0", cogs, account), "--wait")
	w.kubectl("label", "--overwrite", "serviceaccount/cog", "team=belts")
	w.kubectl("scale", "deployment/operator", "--replicas=2")
	w.kubectl("rollout", "status", "deployment/operator")
	other := w.in(t) // Its release has the same name, and more revisions.
	other.ns = "requests-too"
	w.kubectl("create", "namespace", other.ns)
	for _, version := range []string{"1.0.0", "1.1.0"} {
		other.plainHelm("helm").run("upgrade", "--install", "cog", other.cogChart(version, cogs, cogAccess), "--wait")
	}
	defer other.kubectl("delete", cogCRD, "--wait=false")
	wantOperator(t, other.cogsOperator(), "cog [requests-too] Helm 1.1.0 1.1.0 healthy")

	const want = "cog [requests] Helm 1.0.0 1.0.0 healthy helm-edit helm-edit"
	watched, proxy := w.proxied(nil)
	wantOperator(t, watched.cogsOperator(), want)
	for _, r := range proxy.Requests() {
		if strings.HasSuffix(r.Path, "/serviceaccounts/cog") || strings.HasSuffix(r.Path, "/deployments/operator") {
			t.Errorf("%s reads an object that was listed", r)
		}
	}
	proxy.Reset(func(r sandboxtest.Request) sandboxtest.Action {
		if r.Path == "/api/v1/serviceaccounts" || r.Path == "/api/v1/secrets" {
			return sandboxtest.Answer(http.StatusForbidden)
		}
		return sandboxtest.Pass()
	})
	wantOperator(t, watched.cogsOperator(), want)
}

// createCogOperator creates a CRD and its operator, with more metadata on the Deployment, and waits for the rollout.
func (w *world) createCogOperator(version, metadata string) {
	w.t.Helper()
	w.create(cogs, cogAccess, replace(cogOperator(version), "{name: operator}", "{name: operator, "+metadata+"}"))
	w.awaitCRD(cogCRD)
	w.kubectl("rollout", "status", "deployment/operator")
}

func testInventoryOfFlux(t *testing.T, w *world) {
	w.plainHelm("helm").run("install", "cog", w.cogChart("1.0.0", cogs, cogAccess), "--wait")
	w.kubectl("label", "deployment/operator", "helm.toolkit.fluxcd.io/name=cogs", "helm.toolkit.fluxcd.io/namespace=flux")
	url := cogRepository(t, "", "1.0.0", "1.4.0", "2.0.0")
	w.create(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: shop}, spec: {url: "`+url+`/"}}`,
		`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: cogs},
		  spec: {releaseName: cog, chart: {spec: {chart: cog, version: 1.x, sourceRef: {kind: HelmRepository, name: shop}}}},
		  status: {conditions: [{type: Ready, status: "False", reason: RollbackSucceeded}]}}`)
	o := w.cogsOperator("--outdated")
	wantOperator(t, o, "cogs [flux] Flux 1.0.0 1.0.0 healthy failed unfinished-upgrade")
	expect.Equal(t, []string{o.Update.Newest, o.Update.Allowed, o.Update.Source}, []string{"2.0.0", "1.4.0", url})
	wantText(t, o.Update.Command, "opgrade helm check cog cog --repo "+url+" --version 2.0.0 -n flux")
}

// Flux keeps the records of a release with a targetNamespace beside the HelmRelease.
func testInventoryOfFluxTargetNamespace(t *testing.T, w *world) {
	w.plainHelm("helm").run("install", "cog", w.cogChart("1.0.0", cogs, cogAccess), "--wait")
	const name = "sh.helm.release.v1.cog.v1"
	w.kubectl("create", "namespace", "flux-system")
	secrets := w.client().Typed.CoreV1().Secrets
	record, err := secrets(w.ns).Get(t.Context(), name, metav1.GetOptions{})
	expect.NoError(t, err)
	record.ObjectMeta = metav1.ObjectMeta{Name: name, Labels: record.Labels}
	_, err = secrets("flux-system").Create(t.Context(), record, metav1.CreateOptions{})
	expect.NoError(t, err)
	w.kubectl("delete", "secret", name)
	w.kubectl("label", "deployment/operator", "helm.toolkit.fluxcd.io/name=cogs", "helm.toolkit.fluxcd.io/namespace=$NS")
	w.create(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: shop},
		  spec: {url: "`+cogRepository(t, "", "1.0.0", "2.0.0")+`"}}`,
		`{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmChart, metadata: {name: cog},
		  spec: {chart: cog, sourceRef: {kind: HelmRepository, name: shop}}}`,
		`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: cogs},
		  spec: {targetNamespace: $NS, storageNamespace: flux-system, chartRef: {kind: HelmChart, name: cog}}}`)
	w.kubectl("patch", "clusterrole/$NS", "--type=json", "-p", `[{"op":"add","path":"/rules/0/verbs/-","value":"get"}]`)

	watched, proxy := w.proxied(nil)
	o := watched.cogsOperator("--outdated")
	wantOperator(t, o, "cogs [target] Flux 1.0.0 1.0.0 healthy helm-edit")
	expect.Equal(t, o.Update.Newest, "2.0.0")
	for _, r := range proxy.Requests() {
		if strings.Contains(fmt.Sprint(r), "clusterroles/") {
			t.Errorf("status has listed the roles, and still sent %s", r)
		}
	}
}

func testInventoryOfKustomization(t *testing.T, w *world) {
	const marks = "labels: {kustomize.toolkit.fluxcd.io/name: infra, kustomize.toolkit.fluxcd.io/namespace: $NS}"
	w.createCogOperator("1.0.0", marks)
	expect.Equal(t, w.cogsOperator().Title(), "infra")

	asBelts := strings.NewReplacer("cog", "belt", "Cog", "Belt", "$NS.example", "belts.example", "name: $NS}", "name: belt}").Replace
	w.create(asBelts(cogs), asBelts(cogAccess),
		replace(asBelts(cogOperator("2.0.0")), "{name: operator}", "{name: belts, "+marks+"}"),
		`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: infra},
		  status: {conditions: [{type: Ready, status: "False", reason: BuildFailed}]}}`)
	o := w.cogsOperator()
	wantOperator(t, o, "infra [kustomization] Flux 1.0.0 healthy failed unfinished-upgrade")
	expect.Equal(t, o.Title(), "infra/operator")
	w.kubectl("delete", "crd/belts.belts.example.com", "--wait=false")
}

func testInventoryOfKapp(t *testing.T, w *world) {
	w.createCogOperator("1.0.0", `labels: {kapp.k14s.io/app: "1703851234567890123"}`)
	o := w.cogsOperator()
	wantOperator(t, o, "1703851234567890123 [kapp] kapp 1.0.0 healthy")
	expect.Equal(t, o.Title(), "operator")
}

func testInventoryOfArgoCD(t *testing.T, w *world) {
	w.createCogOperator("1.0.0", `labels: {helm.sh/chart: cog-1.0.0, app.kubernetes.io/managed-by: Helm},
		annotations: {argocd.argoproj.io/tracking-id: "cogs:apps/Deployment:argo/operator"}`)
	o := w.cogsOperator("--outdated")
	wantOperator(t, o, "cogs [argo] Argo CD 1.0.0 1.0.0 healthy")
	expect.Equal(t, o.Update, &inventory.Update{Reason: "the Application cogs is not on this cluster"})

	w.create(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: cogs},
		spec: {source: {repoURL: "` + cogRepository(t, "", "1.0.0", "2.0.0") + `", chart: cog, targetRevision: 2.0.0}},
		status: {operationState: {phase: Failed}}}`)
	o = w.cogsOperator("--outdated")
	wantOperator(t, o, "cogs [argo] Argo CD 1.0.0 1.0.0 healthy failed unfinished-upgrade")
	wantText(t, o.Update.Command, "helm template cogs cog --repo", "--version 2.0.0", "| opgrade check -")
}

func testInventoryOfOLM(t *testing.T, w *world) {
	w.createCogOperator("1.0.0", "labels: {olm.owner: cog.v1.0.0}")
	csv := `{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion,
		metadata: {name: cog.v1.0.0, annotations: {operatorhub.io/ui-metadata-max-k8s-version: "1.40"}},
		spec: {version: 1.0.0, customresourcedefinitions: {owned: [{name: cogs.$NS.example.com}]}}, status: {phase: Replacing}}`
	w.create(csv, replace(csv, "1.0.0", "1.1.0", "Replacing", "Failed", "1.40", "1.50"),
		`{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: mine},
		  spec: {name: cog, channel: stable, source: shop, sourceNamespace: $NS}}`,
		`{apiVersion: packages.operators.coreos.com/v1, kind: PackageManifest,
		  metadata: {name: cog, labels: {catalog: shop, catalog-namespace: $NS}},
		  status: {channels: [{name: fast, currentCSVDesc: {version: 3.0.0}}, {name: stable, currentCSVDesc: {version: 1.2.0}}]}}`)
	o := w.cogsOperator("--outdated", "--kube-version", "1.41")
	wantOperator(t, o, "cog [olm] OLM 1.0.0 cog.v1.0.0 healthy failed kube-version-limit unfinished-upgrade")
	expect.Equal(t, o.Update.Newest, "1.2.0")
	wantText(t, o.Update.Command, "opgrade approve olm/cog --dry-run")
}

func testInventoryOfExtension(t *testing.T, w *world) {
	w.createCogOperator("1.0.0", `labels: {olm.operatorframework.io/owner-name: cogs},
		annotations: {meta.helm.sh/release-name: cogs, meta.helm.sh/release-namespace: olmv1-system}`)
	w.create(`{apiVersion: olm.operatorframework.io/v1, kind: ClusterExtension, metadata: {name: cogs}, spec: {namespace: $NS},
		status: {install: {bundle: {name: cog.v1.0.0, version: 1.0.0}}, conditions: [{type: Progressing, reason: Retrying}]}}`)
	wantOperator(t, w.cogsOperator(), "cogs [extension] OLM v1 1.0.0 cog.v1.0.0 healthy failed unfinished-upgrade")
}

func testInventoryOfInstallation(t *testing.T, w *world) {
	catalog := w.file(w.catalogOf(chain("1.0.0", "1.1.0")...))
	w.apply("--catalog", catalog, "--package", "cog", "--version", "1.0.0")
	o := w.cogsOperator("--outdated")
	wantOperator(t, o, "op [catalog] opgrade 1.0.0 cog.v1.0.0 healthy")
	expect.Equal(t, w.plan(0, strings.Fields(o.Update.Command)[1:]...).To, "1.1.0")

	w.apply("--catalog", catalog, "--package", "cog")
	if update := w.cogsOperator("--outdated").Update; update.Outdated || update.Newest != "1.1.0" || update.Command != "" {
		t.Errorf("at the channel's head, the update is %+v", update)
	}
}

func testInventoryOfPlainManifests(t *testing.T, w *world) {
	w.createCogOperator("1.0.1", "labels: {app.kubernetes.io/version: 1.0.0}")
	w.createCog()
	wantOperator(t, w.cogsOperator(), "plain.example.com [plain] kubectl 1.0.1 healthy")

	w.kubectl("set", "image", "deployment/operator", "manager=example.com/operator:2.0.0-broken")
	sandboxtest.Eventually(t, func() error {
		if o := w.cogsOperator(); o.Health != inventory.Unhealthy {
			return fmt.Errorf("with a broken image, the operator is %s", o.Health)
		}
		return nil
	})

	w.kubectl("delete", "deployment/operator")
	w.kubectl("patch", cogCRD, "--type=json", "-p", `[{"op":"copy","from":"/spec/versions/0","path":"/spec/versions/-"},
		{"op":"replace","path":"/spec/versions/1/name","value":"v2"},{"op":"replace","path":"/spec/versions/1/storage","value":false}]`)
	w.kubectl("delete", "cogs.$NS.example.com", "--all")
	w.kubectl("patch", cogCRD, "--type=merge", "-p", `{"spec":{"conversion":{"strategy":"Webhook","webhook":
		{"conversionReviewVersions":["v1"],"clientConfig":{"service":{"namespace":"$NS","name":"gone"}}}}}}`)
	wantOperator(t, w.cogsOperator(), "plain.example.com [] kubectl not found conversion-webhook")

	w.kubectl("patch", cogCRD, "--type=merge", "-p", `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`)
	w.createCog()
	wantOperator(t, w.cogsOperator(), "plain.example.com [] kubectl not found no-operator")

	w.create(cogOperator("1.0.0"))
	for verb, candidates := range map[string]int{"get": 0, "watch": 1} {
		w.kubectl("patch", "clusterrole/$NS", "-p", `{"rules":[{"apiGroups":["*"],"resources":["*"],"verbs":["`+verb+`"]}]}`)
		expect.Equal(t, len(w.cogsOperator().Risks[0].Details), candidates)
	}
	w.kubectl("delete", "deployment/operator")
}

// contextsFor writes a kubeconfig that has a context of each name, taken from the kubeconfig at each path.
func contextsFor(t testing.TB, paths map[string]string) string {
	t.Helper()
	merged := clientcmdapi.NewConfig()
	for name, path := range paths {
		config, err := clientcmd.LoadFromFile(path)
		expect.NoError(t, err)
		current := config.Contexts[config.CurrentContext]
		merged.Clusters[name], merged.AuthInfos[name] = config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
		merged.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	expect.NoError(t, clientcmd.WriteToFile(*merged, path))
	return path
}

func testInventoryOfContexts(t *testing.T, w *world) {
	w.createCogOperator("1.0.0", "labels: {}")
	refusing, _ := w.proxied(func(sandboxtest.Request) sandboxtest.Action { return sandboxtest.Answer(http.StatusUnauthorized) })
	w.kubeconfig = contextsFor(t, map[string]string{
		"eks:cluster/prod-1": w.kubeconfig, "eks:cluster/prod-2": refusing.kubeconfig, "staging": w.kubeconfig,
	})
	r := w.opgrade(1, "status", "--contexts", "*prod-?,staging", "-o", "json")
	wantText(t, r.stderr, "eks:cluster/prod-2: cannot reach the cluster")
	fleet := decode[inventory.Fleet](t, r.stdout)
	if len(fleet.Clusters) != 3 || fleet.Clusters[1].Error == "" || fleet.Clusters[2].Context != "staging" {
		t.Errorf("the clusters are %+v", fleet.Clusters)
	}
	i := slices.IndexFunc(fleet.Matrix, func(s inventory.Spread) bool { return s.Name == "fleet.example.com" })
	expect.Equal(t, fleet.Matrix[i].Placements, []inventory.Placement{
		{Context: "eks:cluster/prod-1", Version: "1.0.0", Health: inventory.Healthy},
		{Context: "staging", Version: "1.0.0", Health: inventory.Healthy},
	})
	wantText(t, w.opgrade(0, "status", "--contexts", "staging", "--kube-version", "v1.35").stdout, "nothing found")

	wantText(t, w.opgrade(1, "status", "--contexts", "dev-*").stderr, `no context matches "dev-*"`)
	wantText(t, w.opgrade(1, "status", "--contexts", "").stderr, "--contexts is empty")
	wantText(t, w.opgrade(1, "status", "--contexts", "*", "--context", "staging").stderr, "--context is for one cluster")
	wantText(t, w.opgrade(1, "status", "op", "--outdated").stderr, "leave out NAME")
	wantText(t, w.opgrade(1, "status", "--kube-version", "35").stderr, "write it like 1.35")
}
