package bundle

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"opgrade.dev/opgrade/internal/kube"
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
func Expiry(secret *kube.Object) (end time.Time, ok bool) {
	if kube.TypeOf(secret) != kube.Secret || secret.GetAnnotations()[kube.CertificateAnnotation] == "" {
		return time.Time{}, false
	}
	if chain, err := cert.ParseCertsPEM(keysIn(secret).certificate); err == nil {
		end = chain[0].NotAfter
	}
	return end, true
}

// keys is the content of a certificate's Secret, in PEM.
type keys struct {
	certificate, key []byte
	// trusted starts with the CA that signed certificate, whose key is authorityKey. An earlier CA may follow.
	trusted, authorityKey []byte
}

// keysFor returns the keys for a certificate's Secret, or none if nothing is to be signed.
func (r *renderer) keysFor(secret string) (keys, error) {
	if r.Certificates == nil {
		return keys{}, nil
	}
	id := kube.ID{Kind: string(kube.Secret), Namespace: r.Namespace, Name: secret}
	live, err := liveSecret(r.Certificates, id)
	if err != nil {
		return keys{}, err
	}
	fit, signed, err := fitKeys(id, live, r.Now)
	if signed && live != nil {
		r.notes = append(r.notes, fmt.Sprintf("The certificate in %s is near its end or not valid, so it is renewed and the pods restart.", id))
	}
	return fit, err
}

func liveSecret(certificates func(kube.ID) (*kube.Object, error), id kube.ID) (*kube.Object, error) {
	live, err := certificates(id)
	if err != nil {
		return nil, fmt.Errorf("%s: reading the webhooks' certificate: %w", id, err)
	}
	return live, nil
}

// fitKeys returns the keys in secret if they serve for RenewBefore yet, and else signs new ones. secret may be nil.
func fitKeys(id kube.ID, secret *kube.Object, now time.Time) (fit keys, signed bool, err error) {
	if secret != nil {
		fit = keysIn(secret)
	}
	host := strings.TrimSuffix(id.Name, certificateSuffix) + "." + id.Namespace
	if fit.serves(host+".svc", now.Add(RenewBefore)) {
		return fit, false, nil
	}
	if fit, err = fit.renew([]string{host, host + ".svc", host + ".svc.cluster.local"}, now); err != nil {
		return keys{}, false, fmt.Errorf("%s: signing a certificate: %w", id, err)
	}
	return fit, true, nil
}

func keysIn(secret *kube.Object) keys {
	value := func(key string) []byte {
		decoded, _ := base64.StdEncoding.DecodeString(kube.Field[string](secret.Object, "data", key))
		return decoded
	}
	return keys{value(corev1.TLSCertKey), value(corev1.TLSPrivateKeyKey), value(trustedKey), value(authorityKeyKey)}
}

func (k keys) secret(namespace, name string) *kube.Object {
	encode := base64.StdEncoding.EncodeToString
	o := newObject(kube.Secret, namespace, name, map[string]any{
		"type": string(corev1.SecretTypeTLS),
		"data": map[string]any{
			corev1.TLSCertKey: encode(k.certificate), corev1.TLSPrivateKeyKey: encode(k.key),
			trustedKey: encode(k.trusted), authorityKeyKey: encode(k.authorityKey),
		},
	})
	annotationsOf(o.Object)[kube.CertificateAnnotation] = name
	return o
}

func (k keys) fingerprint() string { return fmt.Sprintf("%x", sha256.Sum256(k.certificate)) }
