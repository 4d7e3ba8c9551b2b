package bundle

import (
	"bytes"
	"encoding/base64"
	"errors"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

const gadgetHost = "gadget-operator-service.ops.svc"

func signedAt(t *testing.T, now time.Time, live source.Rendered) (source.Rendered, keys) {
	t.Helper()
	r := rendered(t, Options{Now: now, Certificates: secretsOf(live)})
	k := keysIn(find(t, r, kube.Secret))
	for _, kind := range []kube.Type{kube.CRD, kube.ValidatingWebhooks} {
		expect.Equal(t, kube.CABundleHolders(find(t, r, kind))[0]["caBundle"], base64.StdEncoding.EncodeToString(k.trusted))
	}
	if !k.validFor(gadgetHost, now) || !k.validFor(gadgetHost+".cluster.local", now.Add(RenewBefore)) {
		t.Errorf("the certificate is not valid at %s", now)
	}
	return r, k
}

func TestCertificateIsReusedThenRenewed(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	first, old := signedAt(t, start, source.Rendered{})
	end, ok := Expiry(find(t, first, kube.Secret))
	if !ok || !end.Equal(start.Add(730*day)) {
		t.Fatalf("it ends at %s, %t", end, ok)
	}
	again, _ := signedAt(t, end.Add(-RenewBefore-day), first)
	expect.Equal(t, again.Release.Digest(), first.Release.Digest())

	for _, now := range []time.Time{end.Add(-RenewBefore + day), end.Add(day)} {
		renewed, k := signedAt(t, now, first)
		if bytes.Equal(k.key, old.key) || !bytes.Equal(k.trusted, old.trusted) {
			t.Error("want a new key under the same CA")
		}
		fingerprint := func(r source.Rendered) any {
			return annotationsOf(kube.PodTemplates(find(t, r, kube.Deployment))[0])[fingerprintAnnotation]
		}
		if fingerprint(renewed) == fingerprint(first) {
			t.Error("the pods would not restart")
		}
	}
}

func TestOldPodsStayTrustedThroughEveryRenewal(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	live, old := signedAt(t, now, source.Rendered{})
	authorities := map[string]bool{}
	for range 8 {
		now = now.Add(certificateLife - day)
		var k keys
		live, k = signedAt(t, now, live)
		if old.trusted = k.trusted; !old.validFor(gadgetHost, now) {
			t.Errorf("at %s the old certificate is no longer trusted", now)
		}
		old, authorities[string(k.authorityKey)] = k, true
	}
	expect.Equal(t, len(authorities), 2)
}

func TestDamagedCertificateIsReplaced(t *testing.T) {
	for _, key := range []string{"tls.crt", "tls.key", "ca.crt"} {
		live, old := signedAt(t, time.Now(), source.Rendered{})
		kube.Map(find(t, live, kube.Secret).Object, "data")[key] = "bm90IFBFTQ=="
		if _, k := signedAt(t, time.Now(), live); bytes.Equal(k.certificate, old.certificate) {
			t.Errorf("reused with a damaged %s", key)
		}
	}
}

func TestUnreadableSecretIsNotTakenForNone(t *testing.T) {
	b, err := gadget(t)
	expect.NoError(t, err)
	_, err = Render(b, Options{Namespace: "ops", Certificates: func(kube.ID) (*kube.Object, error) { return nil, errors.New("forbidden") }})
	expect.Error(t, err, "Secret/ops/gadget-operator-service-cert: reading the webhooks' certificate: forbidden")
}

func TestRekeyBringsBackNoUnfitCertificate(t *testing.T) {
	recent, _ := signedAt(t, time.Now(), source.Rendered{})
	expired, _ := signedAt(t, time.Now().Add(-2*certificateLife), source.Rendered{})
	rekey := func(earlier, live source.Rendered) source.Rendered {
		objects, err := Rekey(earlier.Release.Objects, secretsOf(live))
		expect.NoError(t, err)
		return source.Rendered{Release: source.Release{Objects: objects}}
	}
	expect.Equal(t, rekey(expired, recent).Release.Objects, recent.Release.Objects)
	expect.Equal(t, rekey(recent, source.Rendered{}).Release.Objects, recent.Release.Objects)
	renewed := rekey(expired, source.Rendered{})
	reused, _ := signedAt(t, time.Now(), renewed)
	expect.Equal(t, renewed.Release.Objects, reused.Release.Objects)
}

func TestRendersDifferOnlyInTheirKeys(t *testing.T) {
	a, _ := signedAt(t, time.Now(), source.Rendered{})
	b, _ := signedAt(t, time.Now(), source.Rendered{})
	for i, o := range a.Release.Objects {
		expect.Equal(t, WithoutKeys(o), WithoutKeys(b.Release.Objects[i]))
	}
	if a.Release.Digest() == b.Release.Digest() {
		t.Error("two first renders have the same keys, or WithoutKeys changed its argument")
	}
}
