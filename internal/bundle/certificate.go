package bundle

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"opgrade.dev/opgrade/internal/release"
)

const (
	// RenewBefore is how long before a certificate's end an apply renews it, and status should warn.
	RenewBefore = 90 * day

	fingerprintAnnotation = "opgrade.dev/certificate-sha256"
	trustedKey            = "ca.crt"
	authorityKeyKey       = "ca.key"
)

// Expiry returns when the certificate in a Secret that opgrade signed ends. For any other object ok is false.
// A certificate that cannot be read ends at the zero time.
func Expiry(secret *release.Object) (end time.Time, ok bool) {
	if release.TypeOf(secret) != release.Secret || secret.GetAnnotations()[release.CertificateAnnotation] == "" {
		return time.Time{}, false
	}
	if chain, err := cert.ParseCertsPEM(keysIn(secret).certificate); err == nil {
		end = chain[0].NotAfter
	}
	return end, true
}

// WithoutKeys returns o without what comes from signing a certificate, which is random: a Secret's data,
// a caBundle, a pod template's fingerprint. Two renders are equal in all else. It does not change o.
func WithoutKeys(o *release.Object) *release.Object {
	podAnnotations := func(o *release.Object) map[string]any {
		return release.Map(o.Object, "spec", "template", "metadata", "annotations")
	}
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

// keys is the content of a certificate's Secret, in PEM.
type keys struct {
	certificate, key []byte
	// trusted starts with the CA that signed certificate, whose key is authorityKey. An earlier CA may follow.
	trusted, authorityKey []byte
}

func (r *renderer) keysFor(s server) (keys, error) {
	if r.Certificates == nil {
		return keys{}, nil
	}
	id := release.ID{Kind: string(release.Secret), Namespace: r.Namespace, Name: s.secret}
	live, err := r.Certificates(id)
	if err != nil {
		return keys{}, fmt.Errorf("%s: reading the webhooks' certificate: %w", id, err)
	}
	var current keys
	if live != nil {
		current = keysIn(live)
	}
	host := s.service + "." + r.Namespace
	if current.serves(host+".svc", r.Now.Add(RenewBefore)) {
		return current, nil
	}
	if live != nil {
		r.notes = append(r.notes, fmt.Sprintf("The certificate in %s is near its end or not valid, so it is renewed and the pods restart.", id))
	}
	renewed, err := current.renew([]string{host, host + ".svc", host + ".svc.cluster.local"}, r.Now)
	if err != nil {
		return keys{}, fmt.Errorf("%s: signing a certificate: %w", id, err)
	}
	return renewed, nil
}

func keysIn(secret *release.Object) keys {
	value := func(key string) []byte {
		decoded, _ := base64.StdEncoding.DecodeString(release.Field[string](secret.Object, "data", key))
		return decoded
	}
	return keys{value(corev1.TLSCertKey), value(corev1.TLSPrivateKeyKey), value(trustedKey), value(authorityKeyKey)}
}

func (k keys) secret(namespace, name string) *release.Object {
	encode := base64.StdEncoding.EncodeToString
	o := newObject(release.Secret, namespace, name, map[string]any{
		"type": string(corev1.SecretTypeTLS),
		"data": map[string]any{
			corev1.TLSCertKey: encode(k.certificate), corev1.TLSPrivateKeyKey: encode(k.key),
			trustedKey: encode(k.trusted), authorityKeyKey: encode(k.authorityKey),
		},
	})
	annotationsOf(o.Object)[release.CertificateAnnotation] = name
	return o
}

func (k keys) fingerprint() string { return fmt.Sprintf("%x", sha256.Sum256(k.certificate)) }
