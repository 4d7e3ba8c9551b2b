package bundle

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"

	"k8s.io/client-go/util/cert"    //nolint:depguard // This package reads PEM, and is no client.
	"k8s.io/client-go/util/keyutil" //nolint:depguard // This package reads PEM, and is no client.
)

const (
	day                = 24 * time.Hour
	certificateLife    = 730 * day
	authorityLife      = 3650 * day
	clockSkewAllowance = time.Hour
)

// validFor reports whether a client that trusts k's CA would accept k's certificate for host at the given time.
func (k keys) validFor(host string, at time.Time) bool {
	pair, err := tls.X509KeyPair(k.certificate, k.key)
	if err != nil {
		return false
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(k.trusted)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: at})
	return err == nil
}

// renew signs a new certificate. It reuses the CA if the CA will outlive the new certificate. The API server then
// accepts both old and new pods, in whichever order the pods and the webhook configurations are updated.
func (k keys) renew(hosts []string, now time.Time) (keys, error) {
	authority, err := tls.X509KeyPair(k.trusted, k.authorityKey)
	if err != nil || !authority.Leaf.IsCA || authority.Leaf.NotAfter.Before(now.Add(certificateLife)) {
		if k, err = k.withNewAuthority(hosts[0], now); err != nil {
			return keys{}, err
		}
		if authority, err = tls.X509KeyPair(k.trusted, k.authorityKey); err != nil {
			return keys{}, err
		}
	}
	k.certificate, k.key, err = sign(&x509.Certificate{
		DNSNames:    hosts,
		Subject:     pkix.Name{Organization: []string{"opgrade"}},
		NotBefore:   now.Add(-clockSkewAllowance),
		NotAfter:    now.Add(certificateLife),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &authority)
	return k, err
}

// withNewAuthority creates a new CA. The previous CA stays in the CA bundle until it expires, for pods that still serve
// a certificate signed by it.
func (k keys) withNewAuthority(host string, now time.Time) (keys, error) {
	trusted, key, err := sign(&x509.Certificate{
		Subject: pkix.Name{
			Organization:       []string{"opgrade"},
			CommonName:         "webhook CA",
			OrganizationalUnit: []string{host},
		},
		NotBefore:             now.Add(-clockSkewAllowance),
		NotAfter:              now.Add(authorityLife),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}, nil)
	if previous, err := cert.ParseCertsPEM(k.trusted); err == nil && previous[0].NotAfter.After(now) {
		trusted = append(trusted, encodeCertificate(previous[0].Raw)...)
	}
	return keys{trusted: trusted, authorityKey: key}, err
}

// sign generates a key and a certificate for it, both in PEM. If issuer is nil, the certificate is self-signed.
func sign(template *x509.Certificate, issuer *tls.Certificate) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, private.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	return encodeCertificate(der), key, err
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}
