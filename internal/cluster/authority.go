package cluster

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups="",namespace=evalatch-system,resources=secrets,verbs=create,roleName=evalatch-ca
// +kubebuilder:rbac:groups="",namespace=evalatch-system,resources=secrets,resourceNames=evalatch-ca,verbs=get,roleName=evalatch-ca

// AuthoritySecret keeps the CA in the operator's namespace, so that running shards still trust a restarted operator.
const AuthoritySecret = "evalatch-ca"

// Authority is the CA between the operator and its shards.
type Authority struct {
	// PEM is its certificate.
	PEM  []byte
	pair tls.Certificate
}

// LoadAuthority reads the CA from its Secret, and makes both if there is none.
func LoadAuthority(ctx context.Context, writer client.Writer, live client.Reader, namespace string) (*Authority, error) {
	secret := &corev1.Secret{Type: corev1.SecretTypeTLS}
	secret.Namespace, secret.Name = namespace, AuthoritySecret
	err := live.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	if apierrors.IsNotFound(err) {
		if secret.Data, err = newAuthority(); err == nil {
			err = writer.Create(ctx, secret)
		}
	}
	authority := &Authority{PEM: secret.Data[corev1.TLSCertKey]}
	if err == nil {
		authority.pair, err = tls.X509KeyPair(authority.PEM, secret.Data[corev1.TLSPrivateKeyKey])
	}
	if err != nil {
		return nil, fmt.Errorf("the CA in Secret %s/%s: %w", namespace, AuthoritySecret, err)
	}
	return authority, nil
}

func newAuthority() (map[string][]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	// An hour back, for a node whose clock is behind.
	certificate, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: "evalatch", NotBefore: time.Now().Add(-time.Hour)}, key)
	if err != nil {
		return nil, err
	}
	certificatePEM, err := certutil.EncodeCertificates(certificate)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return map[string][]byte{corev1.TLSCertKey: certificatePEM, corev1.TLSPrivateKeyKey: keyPEM}, err
}

// Issue makes a server certificate that lasts as long as the CA. Its key never leaves the process.
func (a *Authority) Issue(host string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "evalatch-operator"}, NotBefore: a.pair.Leaf.NotBefore, NotAfter: a.pair.Leaf.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, a.pair.Leaf, key.Public(), a.pair.PrivateKey)
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}, err
}
