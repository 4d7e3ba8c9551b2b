package bundle

import (
	"cmp"
	"encoding/base64"
	"slices"
	"time"

	"opgrade.dev/opgrade/internal/release"
)

// Rekey returns an earlier rendering with certificates that are fit today: the live ones, else its own, else new ones.
// Without it, a rollback could bring back one that has expired since. certificates is as in Options.
func Rekey(objects []*release.Object, certificates func(release.ID) (*release.Object, error)) ([]*release.Object, error) {
	rekeyed := slices.Clone(objects)
	for _, secret := range objects {
		if !release.IsSigned(secret) {
			continue
		}
		id := release.IDOf(secret)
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
func withKeys(o, secret *release.Object, k keys) *release.Object {
	switch {
	case o == secret:
		return k.secret(secret.GetNamespace(), secret.GetName())
	case o.GetAnnotations()[release.CertificateAnnotation] == secret.GetName():
		o = o.DeepCopy()
		for _, holder := range release.CABundleHolders(o) {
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
func WithoutKeys(o *release.Object) *release.Object {
	if o.GetAnnotations()[release.CertificateAnnotation] == "" && podAnnotations(o)[fingerprintAnnotation] == nil {
		return o
	}
	o = o.DeepCopy()
	delete(podAnnotations(o), fingerprintAnnotation)
	for _, holder := range release.CABundleHolders(o) {
		delete(holder, "caBundle")
	}
	if release.TypeOf(o) == release.Secret {
		delete(o.Object, "data")
	}
	return o
}

func podAnnotations(deployment *release.Object) map[string]any {
	return release.Map(deployment.Object, "spec", "template", "metadata", "annotations")
}
