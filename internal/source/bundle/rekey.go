package bundle

import (
	"cmp"
	"encoding/base64"
	"slices"
	"time"

	"opgrade.dev/opgrade/internal/kube"
)

// Rekey returns an earlier rendering with certificates that are fit today: the live ones, else its own, else new ones.
// Without it, a rollback could bring back one that has expired since. certificates is as in Options.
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
		fit, _, err := fitKeys(id, cmp.Or(live, secret), time.Now())
		if err != nil {
			return nil, err
		}
		for i, o := range rekeyed {
			rekeyed[i] = withKeys(o, secret, fit)
		}
	}
	return rekeyed, nil
}

// withKeys returns o with k in place of what it has from secret.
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

// WithoutKeys returns o without what comes from signing a certificate, which is random: a Secret's data,
// a caBundle, a pod template's fingerprint. Two renders are equal in all else. It does not change o.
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
