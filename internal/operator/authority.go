package operator

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/internal/cluster"
)

// +kubebuilder:rbac:groups="",namespace=evalatch-system,resources=configmaps,verbs=create,roleName=evalatch-ca
// +kubebuilder:rbac:groups="",namespace=evalatch-system,resources=configmaps,resourceNames=evalatch-ca,verbs=get;update,roleName=evalatch-ca

// publishAuthority copies the CA's certificate to a ConfigMap, so that setting up an exporter takes no access to its key.
func publishAuthority(ctx context.Context, writer client.Writer, live client.Reader, namespace string, authority *cluster.Authority) error {
	const key = "ca.crt"
	public := &corev1.ConfigMap{}
	public.Namespace, public.Name = namespace, cluster.AuthoritySecret
	err := live.Get(ctx, client.ObjectKeyFromObject(public), public)
	missing := apierrors.IsNotFound(err)
	if (err != nil && !missing) || public.Data[key] == string(authority.PEM) {
		return err
	}
	public.Data = map[string]string{key: string(authority.PEM)}
	if missing {
		return writer.Create(ctx, public)
	}
	return writer.Update(ctx, public)
}

// issue makes the certificate of the host that shards and exporters call.
func issue(shardURL string, authority *cluster.Authority) (tls.Certificate, error) {
	address, err := url.Parse(shardURL)
	if err != nil || address.Scheme != "https" || address.Hostname() == "" {
		return tls.Certificate{}, fmt.Errorf("the shard URL %q must be like https://evalatch.evalatch-system.svc:8443", shardURL)
	}
	return authority.Issue(address.Hostname())
}

func behindTLS(listener net.Listener, certificate *tls.Certificate, protocols ...string) net.Listener {
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS13, NextProtos: protocols})
}
