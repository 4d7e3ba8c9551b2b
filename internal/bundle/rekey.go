package bundle

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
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
		r := &renderer{Options: Options{Namespace: secret.GetNamespace(), Now: time.Now(), Certificates: func(id release.ID) (*release.Object, error) {
			live, err := certificates(id)
			return cmp.Or(live, secret), err
		}}}
		fit, err := r.keysFor(server{service: strings.TrimSuffix(secret.GetName(), certificateSuffix), secret: secret.GetName()})
		if err != nil {
			return nil, err
		}
		for i, o := range rekeyed {
			rekeyed[i] = withKeys(o, secret, fit)
		}
	}
	return rekeyed, nil
}

// withKeys returns o with other keys in place of what it has from a Secret's.
func withKeys(o, secret *release.Object, k keys) *release.Object {
	podAnnotations := func() map[string]any { return release.Map(o.Object, "spec", "template", "metadata", "annotations") }
	switch {
	case o == secret:
		return k.secret(secret.GetNamespace(), secret.GetName())
	case o.GetAnnotations()[release.CertificateAnnotation] == secret.GetName():
		o = o.DeepCopy()
		for _, holder := range release.CABundleHolders(o) {
			holder["caBundle"] = base64.StdEncoding.EncodeToString(k.trusted)
		}
	case podAnnotations()[fingerprintAnnotation] == keysIn(secret).fingerprint():
		o = o.DeepCopy()
		podAnnotations()[fingerprintAnnotation] = k.fingerprint()
	}
	return o
}
