package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups="",namespace=evalatch-system,resources=secrets,verbs=create,roleName=evalatch-ca
// +kubebuilder:rbac:groups="",namespace=evalatch-system,resources=secrets,resourceNames=evalatch-ca,verbs=get;update,roleName=evalatch-ca

// AuthoritySecret keeps the CA in the operator's namespace, so that running shards still trust a restarted operator, and any replica.
const AuthoritySecret = "evalatch-ca"

// Authority is the CA of the operator's ports. It is safe for concurrent use once Renew has succeeded.
type Authority struct {
	Writer    client.Writer
	Live      client.Reader
	Namespace string
	// Hosts are the names in the operator's certificate.
	Hosts []string
	// Lifetime is that of each new CA.
	Lifetime time.Duration
	Now      func() time.Time

	mu      sync.Mutex
	keys    keyring
	serving *tls.Certificate
}

// Renew takes the CA from its Secret, after writing there what is due. Of replicas that write at once, the first is followed.
func (a *Authority) Renew(ctx context.Context) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	if err := retry.OnError(retry.DefaultRetry, raced, func() error { return a.renew(ctx) }); err != nil {
		return fmt.Errorf("the CA in Secret %s/%s: %w", a.Namespace, AuthoritySecret, err)
	}
	return nil
}

func (a *Authority) renew(ctx context.Context) error {
	secret := &corev1.Secret{Type: corev1.SecretTypeTLS}
	secret.Namespace, secret.Name = a.Namespace, AuthoritySecret
	err := a.Live.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	// A deleted Secret is put back as it was, since running shards and exporters trust nothing else.
	stored, missing := a.keyring(), apierrors.IsNotFound(err)
	if err == nil {
		if stored, err = keyringIn(secret.Data); err != nil {
			return fmt.Errorf("%w; restore the Secret, or delete it", err)
		}
	} else if !missing {
		return err
	}
	due, err := stored.renewed(a.Now(), a.Lifetime)
	if err == nil && (missing || due != stored) {
		if secret.Data, err = due.secretData(); err == nil && missing {
			err = a.Writer.Create(ctx, secret)
		} else if err == nil {
			err = a.Writer.Update(ctx, secret)
		}
	}
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.keys = due
	return nil
}

func (a *Authority) keyring() keyring {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.keys
}

// Bundle is what callers must trust, in PEM: the CA, and its successor once it has one.
func (a *Authority) Bundle() []byte { return a.keyring().bundle() }

// TrustedBy says whether one who took that bundle can call the operator now.
func (a *Authority) TrustedBy(bundle []byte) bool {
	return bytes.Contains(bundle, certificatePEM(a.keyring().signer(a.Now())))
}

// Certificate is the operator's own. It is reissued here when it is due, which takes no API server, and its key never leaves the process.
func (a *Authority) Certificate() (_ *tls.Certificate, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.serving, err = a.keys.serving(a.serving, a.Now(), a.Hosts)
	return a.serving, err
}
