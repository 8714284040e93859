package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"
)

const day = 24 * time.Hour

// calendar is an operator that is woken at the times that a test chooses, and keeps its keyring in a Secret.
type calendar struct {
	*testing.T
	lifetime time.Duration
	now      time.Time
	keys     keyring
	serving  *tls.Certificate
}

func newCalendar(t *testing.T, lifetime time.Duration) *calendar {
	c := &calendar{T: t, lifetime: lifetime, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	c.wakeAfter(0)
	return c
}

func (c *calendar) must(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

func (c *calendar) wakeAfter(span time.Duration) {
	c.now = c.now.Add(span)
	due, err := c.keys.renewed(c.now, c.lifetime)
	c.must(err)
	data, err := due.secretData()
	c.must(err)
	c.keys, err = keyringIn(data)
	c.must(err)
	c.serving, err = c.keys.serving(c.serving, c.now, []string{"evalatch.evals.svc"})
	c.must(err)
}

func (c *calendar) reachedWith(bundle []byte) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	_, err := c.serving.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "evalatch.evals.svc", CurrentTime: c.now})
	return err == nil
}

func TestABundleLastsTwoFifthsOfALifetimeWheneverItWasTaken(t *testing.T) {
	const steps = 50
	for _, lifetime := range []time.Duration{time.Hour, 30 * day, DefaultCALifetime} {
		c, signers := newCalendar(t, lifetime), map[string]bool{}
		var bundles [][]byte
		for step := range 3 * steps {
			bundles, signers[c.serving.Leaf.Issuer.CommonName] = append(bundles, c.keys.bundle()), true
			if !c.reachedWith(bundles[step]) || !c.reachedWith(bundles[max(0, step-steps*2/5)]) {
				t.Fatalf("with a lifetime of %s, a bundle fails at step %d", lifetime, step)
			}
			if left := c.serving.Leaf.NotAfter.Sub(c.now); left > day || left < min(day/2, lifetime/10) {
				t.Fatalf("with a lifetime of %s, the certificate has %s left at step %d", lifetime, left, step)
			}
			c.wakeAfter(lifetime / steps)
		}
		if len(signers) != 6 || c.reachedWith(bundles[0]) {
			t.Errorf("with a lifetime of %s, %d CAs signed; want 6, and the first one retired", lifetime, len(signers))
		}
	}
}

func TestTheCertificateIsReissuedHalfwayThroughItsDay(t *testing.T) {
	c := newCalendar(t, DefaultCALifetime)
	first := c.serving
	if c.wakeAfter(day/2 - time.Second); c.serving != first {
		t.Error("it was reissued early")
	}
	if c.wakeAfter(time.Second); !c.serving.Leaf.NotAfter.Equal(c.now.Add(day)) {
		t.Errorf("at %s it lasts until %s", c.now, c.serving.Leaf.NotAfter)
	}
}

func TestAnOperatorThatWasOffRecovers(t *testing.T) {
	for _, test := range []struct {
		name       string
		from, to   time.Duration
		stillTrust bool
	}{
		{"until just before the expiry", 10 * day, 95 * day, true},
		{"past the expiry, with a successor", 60 * day, 110 * day, true},
		{"past the expiry, with none", 10 * day, 110 * day, false},
		{"past the successor's too", 60 * day, 400 * day, false},
	} {
		c := newCalendar(t, 100*day)
		c.wakeAfter(test.from)
		earlier := c.keys.bundle()
		if c.wakeAfter(test.to - test.from); !c.reachedWith(c.keys.bundle()) || c.reachedWith(earlier) != test.stillTrust {
			t.Errorf("off %s: the new bundle works: %t; the earlier one: %t", test.name, c.reachedWith(c.keys.bundle()), c.reachedWith(earlier))
		}
	}
}

func TestASecretWithAServersCertificateIsRefused(t *testing.T) {
	c := newCalendar(t, day)
	data, err := keyring{current: c.serving}.secretData()
	c.must(err)
	if _, err := keyringIn(data); err == nil {
		t.Error("it was taken for a CA")
	}
}
