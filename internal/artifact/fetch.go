package artifact

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/evalatch/evalatch/internal/dataset"
)

const (
	// DefaultHost is what source-controller calls itself when Flux installs it.
	DefaultHost = "source-controller.flux-system.svc.cluster.local:80"

	maxDownloadBytes = 256 << 20
	fetchTimeout     = time.Minute
	// A NetworkPolicy drops packets, and so shows only as silence.
	connectTimeout = 3 * time.Second
)

// ErrUnavailable marks a failure that may pass by itself. Any other stands for as long as the artifact does.
var ErrUnavailable = errors.New("it could not be fetched")

var errTooLarge = fmt.Errorf("it is over the limit of %d MiB; narrow the source with spec.ignore", maxDownloadBytes>>20)

// Artifact is status.artifact of a Flux source.
type Artifact struct {
	URL      string `json:"url"`
	Revision string `json:"revision"`
	Digest   string `json:"digest"`
	Size     int64  `json:"size"`
}

// Owner is the source that an artifact belongs to.
type Owner struct{ Kind, Namespace, Name string }

// Fetcher downloads artifacts.
type Fetcher struct {
	allowed   func(*url.URL) bool
	transport http.RoundTripper
}

// NewFetcher calls only the addresses that are allowed, with no proxy and no redirect.
func NewFetcher(allowed func(*url.URL) bool) *Fetcher {
	return &Fetcher{allowed, &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, ResponseHeaderTimeout: 10 * time.Second,
		DisableCompression: true, DisableKeepAlives: true,
	}}
}

// address trusts nothing in a status, which a tenant may be able to write. source-controller serves all namespaces to whoever asks.
func (f *Fetcher) address(owner Owner, artifact Artifact) (string, error) {
	written, err := url.Parse(artifact.URL)
	if err != nil || (written.Scheme != "http" && written.Scheme != "https") {
		return "", errors.New("status.artifact.url is not an HTTP address")
	}
	// source-controller ends its name with a dot.
	if !f.allowed(&url.URL{Scheme: written.Scheme, Host: strings.Replace(strings.TrimSuffix(written.Host, "."), ".:", ":", 1)}) {
		return "", fmt.Errorf("the operator may not call %.253q; if that is source-controller, ask for it in the chart's flux.sourceHosts", written.Host)
	}
	folder := path.Join("/", strings.ToLower(owner.Kind), owner.Namespace, owner.Name)
	clean := url.URL{Scheme: written.Scheme, Host: written.Host, Path: path.Clean(written.Path)}
	if path.Dir(clean.Path) != folder {
		return "", fmt.Errorf("status.artifact.url is not in %s, where source-controller keeps this source", folder)
	}
	return clean.String(), nil
}

func hashFor(algorithm string) (hash.Hash, error) {
	switch algorithm {
	case "sha256":
		return sha256.New(), nil
	case "sha384":
		return sha512.New384(), nil
	case "sha512":
		return sha512.New(), nil
	}
	return nil, fmt.Errorf("a digest of the kind %.20q cannot be verified; run source-controller with --artifact-digest-algo=sha256", algorithm)
}

// Fetch returns the files under a path, once the whole artifact has been found to have its digest.
func (f *Fetcher) Fetch(ctx context.Context, owner Owner, artifact Artifact, path string) (dataset.Files, error) {
	address, err := f.address(owner, artifact)
	if err != nil {
		return nil, err
	}
	algorithm, want, _ := strings.Cut(artifact.Digest, ":")
	sum, err := hashFor(algorithm)
	if err != nil {
		return nil, err
	}
	if artifact.Size > maxDownloadBytes {
		return nil, errTooLarge
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := f.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; see that a NetworkPolicy lets the operator reach source-controller", ErrUnavailable, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%w: source-controller answered %d", ErrUnavailable, response.StatusCode)
	}
	if response.ContentLength > maxDownloadBytes {
		return nil, errTooLarge
	}
	bounded := &io.LimitedReader{R: response.Body, N: maxDownloadBytes + 1}
	body := io.TeeReader(bounded, sum)
	files, unreadable := Extract(body, path)
	// Only the digest tells a bad archive from one that was damaged on the way.
	switch _, err := io.Copy(io.Discard, body); {
	case bounded.N == 0:
		return nil, errTooLarge
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	case hex.EncodeToString(sum.Sum(nil)) != want:
		return nil, fmt.Errorf("%w: what came does not have the digest in status.artifact", ErrUnavailable)
	}
	return files, unreadable
}
