package operator

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/internal/cluster"
)

// +kubebuilder:rbac:groups="",namespace=evalatch-system,resources=configmaps,verbs=create,roleName=evalatch-ca
// +kubebuilder:rbac:groups="",namespace=evalatch-system,resources=configmaps,resourceNames=evalatch-ca,verbs=get;update,roleName=evalatch-ca

const (
	renewInterval = 10 * time.Second
	// replicaName is what replicas call each other in a handshake. It is never resolved.
	replicaName = "replica.evalatch.invalid"
)

// loadAuthority gives the CA of the host that shards and exporters call, and the task that keeps it renewed.
func loadAuthority(ctx context.Context, writer client.Writer, live client.Reader, options *Options) (*cluster.Authority, everywhere, error) {
	address, err := url.Parse(options.ShardURL)
	if err != nil || address.Scheme != "https" || address.Hostname() == "" {
		return nil, nil, fmt.Errorf("the shard URL %q must be like https://evalatch.evalatch-system.svc:8443", options.ShardURL)
	}
	authority := &cluster.Authority{
		Writer: writer, Live: live, Namespace: options.Namespace, Hosts: []string{address.Hostname(), replicaName},
		Lifetime: cmp.Or(options.CALifetime, cluster.DefaultCALifetime), Now: options.CAClock.Now,
	}
	if err := authority.Renew(ctx); err != nil {
		return nil, nil, err
	}
	// Only exporters need the copy, so gates go on without it.
	publish := func(ctx context.Context) {
		if err := publishAuthority(ctx, authority); err != nil && ctx.Err() == nil {
			options.Log.Warn("the CA certificate was not published", "cause", err)
		}
	}
	publish(ctx)
	return authority, func(ctx context.Context) error {
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-options.CAClock.After(renewInterval):
			}
			if err := authority.Renew(ctx); err == nil {
				publish(ctx)
			} else if ctx.Err() == nil {
				options.Log.Error("the CA was not checked for renewal, and stays as it is", "cause", err)
			}
		}
	}, nil
}

// publishAuthority copies the bundle to a ConfigMap, so that setting up an exporter takes no access to a key.
func publishAuthority(ctx context.Context, authority *cluster.Authority) error {
	const key = "ca.crt"
	public, bundle := &corev1.ConfigMap{}, string(authority.Bundle())
	public.Namespace, public.Name = authority.Namespace, cluster.AuthoritySecret
	err := authority.Live.Get(ctx, client.ObjectKeyFromObject(public), public)
	missing := apierrors.IsNotFound(err)
	if (err != nil && !missing) || public.Data[key] == bundle {
		return err
	}
	public.Data = map[string]string{key: bundle}
	if missing {
		return client.IgnoreAlreadyExists(authority.Writer.Create(ctx, public))
	}
	return authority.Writer.Update(ctx, public)
}

// behindTLS asks only replicas for a certificate. Other callers bring a token, and the API server would offer one of its own.
func behindTLS(listener net.Listener, authority *cluster.Authority, protocols ...string) net.Listener {
	return tls.NewListener(listener, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		config, err := tlsConfig(authority, protocols)
		if err == nil && hello.ServerName == replicaName {
			config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, rootsOf(authority)
		}
		return config, err
	}})
}

// dialReplica trusts the bundle as it is at each dial.
func dialReplica(authority *cluster.Authority) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		config, err := tlsConfig(authority, eitherHTTP)
		if err != nil {
			return nil, err
		}
		config.ServerName, config.RootCAs = replicaName, rootsOf(authority)
		return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: 3 * time.Second}, Config: config}).DialContext(ctx, network, address)
	}
}

var eitherHTTP = []string{"h2", "http/1.1"}

func tlsConfig(authority *cluster.Authority, protocols []string) (*tls.Config, error) {
	certificate, err := authority.Certificate()
	if err != nil {
		return nil, err
	}
	return &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS13, NextProtos: protocols}, nil
}

func rootsOf(authority *cluster.Authority) *x509.CertPool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority.Bundle())
	return roots
}
