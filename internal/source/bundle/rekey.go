package bundle

import (
	"cmp"
	"encoding/base64"
	"slices"
	"time"

	"opgrade.dev/opgrade/internal/kube"
)

// Rekey returns previously rendered objects with certificates that are valid now, so that a rollback does not restore
// an expired one. It uses the certificate in the live Secret, or the one in objects if there is no live Secret, and
// renews it if necessary. certificates works like Options.Certificates.
func Rekey(objects []*kube.Object, certificates func(kube.ID) (*kube.Object, error)) ([]*kube.Object, error) {
	rekeyed := slices.Clone(objects)
	for _, secret := range objects {
		if !kube.IsSigned(secret) {
			continue
		}
		id := kube.IDOf(secret)
		live, err := liveSecret(certificates, id)
		if err != nil {
			return nil, err
		}
		valid, _, err := reuseOrRenew(id, cmp.Or(live, secret), time.Now())
		if err != nil {
			return nil, err
		}
		for i, o := range rekeyed {
			rekeyed[i] = withKeys(o, secret, valid)
		}
	}
	return rekeyed, nil
}

// withKeys returns o with everything that was derived from secret replaced using k: the Secret itself, a caBundle, or a
// pod template's fingerprint. It does not change o.
func withKeys(o, secret *kube.Object, k keys) *kube.Object {
	switch {
	case o == secret:
		return k.secret(secret.GetNamespace(), secret.GetName())
	case o.GetAnnotations()[kube.CertificateAnnotation] == secret.GetName():
		o = o.DeepCopy()
		for _, holder := range kube.CABundleHolders(o) {
			holder["caBundle"] = base64.StdEncoding.EncodeToString(k.trusted)
		}
	case podAnnotations(o)[fingerprintAnnotation] == keysIn(secret).fingerprint():
		o = o.DeepCopy()
		podAnnotations(o)[fingerprintAnnotation] = k.fingerprint()
	}
	return o
}

// WithoutKeys returns o without the random values that come from signing a certificate: a Secret's data, a caBundle,
// and a pod template's fingerprint. Two renderings of a bundle differ only in those values. It does not change o.
func WithoutKeys(o *kube.Object) *kube.Object {
	if o.GetAnnotations()[kube.CertificateAnnotation] == "" && podAnnotations(o)[fingerprintAnnotation] == nil {
		return o
	}
	o = o.DeepCopy()
	delete(podAnnotations(o), fingerprintAnnotation)
	for _, holder := range kube.CABundleHolders(o) {
		delete(holder, "caBundle")
	}
	if kube.TypeOf(o) == kube.Secret {
		delete(o.Object, "data")
	}
	return o
}

func podAnnotations(deployment *kube.Object) map[string]any {
	return kube.Map(deployment.Object, "spec", "template", "metadata", "annotations")
}
