package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	// DefaultCALifetime is long because exporters trust copies of the CA, which the operator cannot renew.
	DefaultCALifetime = 10 * 365 * 24 * time.Hour
	servingLifetime   = 24 * time.Hour
	// backdating is for a node whose clock is behind.
	backdating = time.Hour

	nextCertKey, nextPrivateKeyKey = "next.crt", "next.key"
)

// keyring is the CA and, in the second half of its life, its successor. What it decides depends on the time alone, so replicas agree.
type keyring struct{ current, next *tls.Certificate }

// renewed is the keyring as it should be now.
func (k keyring) renewed(now time.Time, lifetime time.Duration) (_ keyring, err error) {
	for k.current != nil && !now.Before(k.current.Leaf.NotAfter) {
		k = keyring{current: k.next}
	}
	switch {
	case k.current == nil:
		k.current, err = newCA(now, lifetime)
	case k.next == nil && k.current.Leaf.NotAfter.Sub(now) <= lifetime/2:
		k.next, err = newCA(now, lifetime)
	}
	return k, err
}

// signer changes four fifths into the overlap, so that those who took the bundle before it held the successor have the most time.
func (k keyring) signer(now time.Time) *tls.Certificate {
	if k.next != nil && partGone(k.next.Leaf, k.current.Leaf.NotAfter, now, 0.8) {
		return k.next
	}
	return k.current
}

// partGone says whether that share of the time from a certificate's making to an end has passed.
func partGone(certificate *x509.Certificate, end, now time.Time, share float64) bool {
	made := certificate.NotBefore.Add(backdating)
	return now.Sub(made).Seconds() >= share*end.Sub(made).Seconds()
}

// serving is the last certificate while it is the signer's and in the first half of its life, and otherwise a new one.
func (k keyring) serving(last *tls.Certificate, now time.Time, hosts []string) (*tls.Certificate, error) {
	signer := k.signer(now)
	if last != nil && string(last.Leaf.RawIssuer) == string(signer.Leaf.RawSubject) && !partGone(last.Leaf, last.Leaf.NotAfter, now, 0.5) {
		return last, nil
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "evalatch-operator"}, NotBefore: now.Add(-backdating), NotAfter: now.Add(min(servingLifetime, signer.Leaf.NotAfter.Sub(now))),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return certify(template, signer)
}

// newCA gives each a name of its own, since some clients take the first CA in a bundle that has the issuer's name.
func newCA(now time.Time, lifetime time.Duration) (*tls.Certificate, error) {
	return certify(&x509.Certificate{
		Subject: pkix.Name{CommonName: "evalatch " + rand.Text()[:12]}, NotBefore: now.Add(-backdating), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageCertSign, BasicConstraintsValid: true, IsCA: true, MaxPathLenZero: true,
	}, nil)
}

// certify makes a key and its certificate. Without a signer, it signs itself.
func certify(template *x509.Certificate, signer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(encoded)
	return &tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key, Leaf: leaf}, err
}

func (k keyring) bundle() []byte { return append(certificatePEM(k.current), certificatePEM(k.next)...) }

func certificatePEM(ca *tls.Certificate) []byte {
	if ca == nil {
		return nil
	}
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: ca.Leaf.Raw})
}

// secretData is the keyring as its Secret holds it.
func (k keyring) secretData() (data map[string][]byte, err error) {
	data = map[string][]byte{corev1.TLSCertKey: certificatePEM(k.current)}
	data[corev1.TLSPrivateKeyKey], err = keyutil.MarshalPrivateKeyToPEM(k.current.PrivateKey)
	if err == nil && k.next != nil {
		data[nextCertKey] = certificatePEM(k.next)
		data[nextPrivateKeyKey], err = keyutil.MarshalPrivateKeyToPEM(k.next.PrivateKey)
	}
	return data, err
}

func keyringIn(data map[string][]byte) (k keyring, err error) {
	if k.current, err = parseCA(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey]); err == nil && data[nextCertKey] != nil {
		k.next, err = parseCA(data[nextCertKey], data[nextPrivateKeyKey])
	}
	return k, err
}

func parseCA(certificate, key []byte) (*tls.Certificate, error) {
	ca, err := tls.X509KeyPair(certificate, key)
	if err == nil && !ca.Leaf.IsCA {
		err = errors.New("the certificate is not a CA's")
	}
	return &ca, err
}
