package e2e

import (
	"context"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/testutil/corpus"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
	"opgrade.dev/opgrade/internal/upgrade"
)

func TestCorpusBundles(t *testing.T) {
	t.Parallel()
	after := map[string]func(*world, *plan.Plan){
		"1.33.0": func(w *world, p *plan.Plan) {
			if !slices.Contains(actions(p), "recreate Deployment/jaeger-operator") {
				w.t.Errorf("the Deployment is not recreated: %q", actions(p))
			}
		},
		"0.99.0": func(w *world, _ *plan.Plan) {
			const crd, service = "crd/opentelemetrycollectors.opentelemetry.io", "opentelemetry-operator-controller-manager-service"
			w.wantField(crd, "{.spec.conversion.webhook.clientConfig.service['namespace','name','path']}", "$NS "+service+" /convert")
			w.wantField("service/"+service, "{.spec.ports[0].targetPort}", "9443")
			ca := kube.Field[string](w.get("secret/"+service+"-cert").Object, "data", "ca.crt")
			if ca == "" {
				w.t.Error("the Secret has no CA")
			}
			w.wantField(crd, "{.spec.conversion.webhook.clientConfig.caBundle}", ca)
		},
	}
	for _, name := range []string{"jaeger-operator", "opentelemetry-operator"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bundles, err := filepath.Glob(filepath.Join(corpus.Path(t, "corpus/bundles/"+name), "*"))
			if err != nil || len(bundles) < 3 {
				t.Fatalf("found the bundles %v: %v", bundles, err)
			}
			slices.SortFunc(bundles, func(a, b string) int { return versionOf(a).Compare(versionOf(b)) })
			w := newPrivateWorld(t)
			w.ns = "operators"
			for _, b := range bundles[1:] {
				w.plan(0, "plan", "op", b) // As a first install. The loop below installs only the oldest.
			}
			for _, b := range bundles {
				p := w.apply(b)
				if p.To != filepath.Base(b) || len(p.Edits) > 0 {
					t.Errorf("%s: version %s, edits %+v", b, p.To, p.Edits)
				}
				if assert := after[p.To]; assert != nil {
					assert(w, p)
				}
				w.wantIdle(applyCommand(b)...)
			}
		})
	}
}

// withWebhook gives the bundle a webhook on its own instances.
func withWebhook(version string) cogRelease {
	return cogRelease{version: version, pairs: []string{"  install:\n", `  webhookdefinitions:
  - {type: ValidatingAdmissionWebhook, generateName: $NS.cog.example.com, deploymentName: operator, targetPort: 9443, sideEffects: None,
     admissionReviewVersions: [v1], rules: [{apiGroups: [$NS.example.com], apiVersions: [v1], resources: [cogs], operations: [CREATE]}]}
  install:
`}}
}

const (
	cogCertificate = "secret/operator-service-cert"
	cogWebhooks    = "validatingwebhookconfiguration/$NS.cog.example.com"
)

func TestExpectHoldsAlthoughKeysAreFresh(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.bundle(withWebhook("1.0.0"))
	reviewed := w.plan(0, "plan", "op", b)
	w.opgrade(2, applyCommand(w.bundle(withWebhook("1.0.1")), "--expect", reviewed.Digest)...)
	out := w.opgrade(0, applyCommand(b, "--expect", reviewed.Digest, "-o", "json")...)
	if key := kube.Field[string](w.get(cogCertificate).Object, "data", "tls.key"); key == "" || strings.Contains(out.String(), key[40:]) {
		t.Errorf("the key is missing or shown:\n%s", out)
	}
}

// installLongAgo installs a bundle whose certificate has only 30 days left.
func (w *world) installLongAgo(ref string) {
	w.t.Helper()
	b, err := bundle.Read(w.t.Context(), oci.Puller{}, ref)
	if err != nil {
		w.t.Fatal(err)
	}
	u := upgrade.New(w.client(), w.state)
	p, err := u.Plan(w.t.Context(), upgrade.Request{
		Installation: "op", Operation: plan.Upgrade, Namespace: w.ns,
		Release: source.Func(func(_ context.Context, env source.Environment) (source.Rendered, error) {
			options := bundle.OptionsFor(env)
			options.Now = time.Now().AddDate(0, 0, -700)
			return bundle.Render(b, options)
		}),
	})
	if err == nil {
		_, err = u.Apply(w.t.Context(), p)
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

// wantValidCertificate checks that the certificate is not about to expire, and that the webhook trusts its CA.
func (w *world) wantValidCertificate() {
	w.t.Helper()
	secret := w.get(cogCertificate)
	if end, _ := bundle.Expiry(secret); time.Until(end) < bundle.RenewBefore {
		w.t.Errorf("the certificate ends on %s", end)
	}
	w.wantField(cogWebhooks, "{.webhooks[0].clientConfig.caBundle}", kube.Field[string](secret.Object, "data", "ca.crt"))
	if out := w.opgrade(0, "status", "op").stdout; strings.Contains(out, "expires") {
		w.t.Errorf("status still warns:\n%s", out)
	}
}

func TestCertificatesAreRenewed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.bundle(withWebhook("1.0.0"))
	w.installLongAgo(b)
	end, _ := bundle.Expiry(w.get(cogCertificate))
	wantText(t, w.opgrade(0, "status", "op").stdout, "operator-service-cert expires on "+end.Format(time.DateOnly))
	wantText(t, w.opgrade(0, "status").stdout, "op: The webhook certificate")

	w.wantList("changes", actions(w.apply(b, "--expect", w.plan(0, "plan", "op", b).Digest)), "update Secret/operator-service-cert", "update Deployment/operator")
	w.wantValidCertificate()
	w.wantIdle(applyCommand(b)...)

	w.kubectl("patch", cogCertificate, "-p", `{"data":{"tls.crt":"`+base64.StdEncoding.EncodeToString([]byte("damaged"))+`"}}`)
	w.apply(b)
	w.wantValidCertificate()
	w.kubectl("delete", cogCertificate)
	wantText(t, w.opgrade(0, "status", "op").stdout, "unhealthy", "operator-service-cert has been deleted")
	w.apply(b)
	w.wantValidCertificate()
}

func TestRollbackKeepsARenewedCertificate(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.installLongAgo(w.bundle(withWebhook("1.0.0")))
	w.apply(w.bundle(withWebhook("1.1.0")))
	w.opgrade(0, "rollback", "op", "--yes")
	w.wantImage("example.com/cog:1.0.0")
	w.wantValidCertificate()
}

func TestWatchNamespace(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const targets = `{.spec.template.metadata.annotations.olm\.targetNamespaces}`
	shop := w.Namespace(t)
	w.apply(w.bundle(cogRelease{version: "1.0.0"}), "--watch-namespace", shop)
	next := w.bundle(cogRelease{version: "1.1.0"})
	w.apply(next)
	w.wantField("deployment/operator", targets, shop)
	wantText(t, w.Kubectl(t, "-n", shop, "get", "rolebindings"), w.ns+".cog")

	wantText(t, w.opgrade(1, "plan", "op", next, "--watch-namespace", "a,b").stderr, "MultiNamespace")
	wantText(t, w.opgrade(1, "plan", "op", w.file(operator), "--watch-namespace", shop).stderr, "only to a bundle")

	w.apply(next, "--watch-namespace", "")
	w.wantField("deployment/operator", targets, "")
	if left := w.Kubectl(t, "-n", shop, "get", "roles,rolebindings", "-o", "name"); left != "" {
		t.Errorf("left in the namespace that was watched: %s", left)
	}
}

func TestBundleImageIsRecordedByDigest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.ns += "-new"
	ref := imagetest.Registry(t) + "/cog-bundle:v1"
	digest := imagetest.Push(t, ref, imagetest.Build(t, nil, imagetest.Folder(t, w.bundle(cogRelease{version: "1.0.0"}), "")))
	w.apply("oci://" + ref)
	w.wantImage("example.com/cog:1.0.0")
	wantText(t, w.history("op").Last().Source, digest)
}

func TestBundleRequirements(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t)
	b := w.bundle(cogRelease{version: "1.0.0"}, "metadata/dependencies.yaml", `dependencies:
- {type: olm.package, value: {packageName: springs, version: ">=1.0.0"}}
- {type: olm.package, value: {packageName: belts, version: ">=2.0.0"}}
- {type: olm.constraint, value: {failureMessage: a certified operator, cel: {rule: "true"}}}`)
	needs := func(p *plan.Plan) (all []string) {
		for _, f := range p.Findings {
			if strings.Contains(f.ID, string(check.Requirements)) {
				all = append(all, string(f.Severity)+" "+f.ID)
			}
		}
		return all
	}
	const unjudged = "warn unchecked:requirements:a certified operator"
	p := w.plan(2, "plan", "op", b)
	w.wantList("needs", needs(p), "block requirements:package/springs", "block requirements:package/belts", unjudged)
	wantText(t, p.Findings[0].Message, "cog.v1.0.0 needs the package springs")

	w.opgrade(0, "apply", "springs", w.file(replace(operator, "name: operator", "name: springs")), "--yes")
	w.createCSV("belt-operator.v2.1.0", "belts", "2.1.0", "")
	w.wantList("needs", needs(w.plan(0, "plan", "op", b)), unjudged)
	w.wantList("needs without the right to read revisions", needs(w.asReader("--instance-groups", "default.example.com").plan(0, "check", b)),
		"warn unchecked:requirements:package/springs", unjudged)

	future := w.bundle(cogRelease{version: "1.0.0", pairs: []string{"  install:\n", "  minKubeVersion: 9.0.0\n  install:\n"}})
	w.wantList("needs", needs(w.plan(2, "check", future)), "block requirements:kubernetes")
}

// createCSV leaves on a private sandbox what OLM does when it has installed a package.
func (w *world) createCSV(name, pkg, version, ownedCRD string) {
	w.t.Helper()
	w.create(replace(gadgets, "$NS.example.com", "operators.coreos.com", "gadgets", "clusterserviceversions", "Gadget", "ClusterServiceVersion", "name: v1", "name: v1alpha1"))
	w.awaitCRD("crd/clusterserviceversions.operators.coreos.com")
	w.create(`
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: ` + name + `
  annotations: {operatorframework.io/properties: '{"properties":[{"type":"olm.package","value":{"packageName":"` + pkg + `"}}]}'}
spec: {version: ` + version + `, customresourcedefinitions: {owned: [{name: "` + ownedCRD + `"}]}}`)
}
