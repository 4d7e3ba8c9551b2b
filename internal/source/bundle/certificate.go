package bundle

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert" //nolint:depguard // This package reads PEM, and is no client.

	"opgrade.dev/opgrade/internal/kube"
)

const (
	// RenewBefore is how long before a certificate expires an apply renews it and status warns about it.
	RenewBefore = 90 * day

	fingerprintAnnotation = "opgrade.dev/certificate-sha256"
	trustedKey            = "ca.crt"
	authorityKeyKey       = "ca.key"
)

// Expiry returns the expiry time of the certificate in a Secret that opgrade signed, or the zero time if the
// certificate cannot be parsed. For any other object, ok is false.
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
	// trusted is the CA bundle and authorityKey is the current CA's private key. The bundle starts with the CA that
	// signed certificate, which may be followed by the previous CA.
	trusted, authorityKey []byte
}

// keysFor returns the keys to put in the named Secret. They are empty if Options.Certificates is nil.
func (r *renderer) keysFor(secret string) (keys, error) {
	if r.Certificates == nil {
		return keys{}, nil
	}
	id := kube.ID{Kind: string(kube.Secret), Namespace: r.Namespace, Name: secret}
	live, err := liveSecret(r.Certificates, id)
	if err != nil {
		return keys{}, err
	}
	valid, signed, err := reuseOrRenew(id, live, r.Now)
	if signed && live != nil {
		r.notes = append(r.notes, fmt.Sprintf("The certificate in %s is near its end or not valid, "+
			"so it is renewed and the pods restart.", id))
	}
	return valid, err
}

func liveSecret(certificates func(kube.ID) (*kube.Object, error), id kube.ID) (*kube.Object, error) {
	live, err := certificates(id)
	if err != nil {
		return nil, fmt.Errorf("%s: reading the webhooks' certificate: %w", id, err)
	}
	return live, nil
}

// reuseOrRenew returns the keys in secret if they remain valid for at least RenewBefore, and otherwise signs new ones.
// secret may be nil.
func reuseOrRenew(id kube.ID, secret *kube.Object, now time.Time) (valid keys, signed bool, err error) {
	if secret != nil {
		valid = keysIn(secret)
	}
	host := strings.TrimSuffix(id.Name, certificateSuffix) + "." + id.Namespace
	if valid.validFor(host+".svc", now.Add(RenewBefore)) {
		return valid, false, nil
	}
	if valid, err = valid.renew([]string{host, host + ".svc", host + ".svc.cluster.local"}, now); err != nil {
		return keys{}, false, fmt.Errorf("%s: signing a certificate: %w", id, err)
	}
	return valid, true, nil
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
