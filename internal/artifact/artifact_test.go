package artifact_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/internal/artifact"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/test/tarball"
)

var repository = map[string]string{
	"top.yaml": "1", "cases/a.jsonl": "2", "cases/deep/B.YML": "3", "cases/README.md": "4", "cases/.old/c.yaml": "5", "cases/._a.jsonl": "6",
	"cases-2/d.yaml": "7", ".evals/e.json": "8",
}

func TestAnArtifactAndACheckoutGiveTheSameFiles(t *testing.T) {
	checkout := fstest.MapFS{}
	for name, text := range repository {
		checkout[name] = &fstest.MapFile{Data: []byte(text)}
	}
	const cases, all = "cases/a.jsonl cases/deep/B.YML", "cases-2/d.yaml cases/a.jsonl cases/deep/B.YML top.yaml"
	for path, want := range map[string]string{
		"cases": cases, "./cases/": cases, "/cases": cases, ".": all, "/": all, "cases/README.md": "cases/README.md", ".evals": ".evals/e.json",
	} {
		packed, err := artifact.Extract(bytes.NewReader(tarball.Of(repository)), path)
		if got := strings.Join(slices.Sorted(maps.Keys(packed)), " "); err != nil || got != want {
			t.Errorf("%s gave %q, %v; want %q", path, got, err, want)
		}
		if local, err := artifact.ReadFolder(checkout, path); err != nil || !cmp.Equal(local, packed) {
			t.Errorf("%s gave %q from the checkout, %v", path, local, err)
		}
	}
}

func TestAnArchiveThatWouldLoseOrFloodIsRefused(t *testing.T) {
	for want, header := range map[string]tar.Header{
		"over the limit of 128 MiB":    {Name: "cases/big.jsonl", Size: dataset.MaxSourceBytes},
		"more than the limit of 1 GiB": {Name: "video.mp4", Size: 2 << 30},
		"twice":                        {Name: "./cases/a.jsonl"},
		"is a link":                    {Name: "cases/soft.yaml", Typeflag: tar.TypeSymlink, Linkname: "../top.yaml"},
		"put the file itself there":    {Name: "cases/hard.yaml", Typeflag: tar.TypeLink, Linkname: "top.yaml"},
		"cut short":                    {Name: "cases/short.yaml", Size: 10},
	} {
		if _, err := artifact.Extract(bytes.NewReader(tarball.Of(repository, header)), "cases"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyTheSourcesOwnArtifactIsFetched(t *testing.T) {
	archive := tarball.Of(repository)
	var strays atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/bucket/shop/evals/1.tar.gz":
			_, _ = w.Write(archive)
		case "/bucket/shop/evals/moved.tar.gz":
			http.Redirect(w, r, other.URL, http.StatusFound)
		default:
			strays.Add(1)
		}
	}))
	defer server.Close()
	fetcher := artifact.NewFetcher(func(address *url.URL) bool { return "http://"+address.Host == server.URL })
	own, digest := server.URL+"/bucket/shop/evals/", fmt.Sprintf("sha256:%x", sha256.Sum256(archive))
	for _, test := range []struct {
		artifact.Artifact
		refusal string
		mayPass bool
	}{
		{Artifact: artifact.Artifact{URL: own + "1.tar.gz", Digest: digest}},
		{Artifact: artifact.Artifact{URL: own + "1.tar.gz", Digest: fmt.Sprintf("sha512:%x", sha512.Sum512(archive))}},
		{artifact.Artifact{URL: own + "1.tar.gz", Digest: "sha256:00"}, "does not have the digest", true},
		{artifact.Artifact{URL: own + "1.tar.gz"}, "cannot be verified", false},
		{artifact.Artifact{URL: own + "moved.tar.gz", Digest: digest}, "answered 302", true},
		{artifact.Artifact{URL: own + "big.tar.gz", Digest: digest, Size: 257 << 20}, "limit of 256 MiB", false},
		{artifact.Artifact{URL: other.URL + "/bucket/shop/evals/1.tar.gz", Digest: digest}, "flux.sourceHosts", false},
		{artifact.Artifact{URL: server.URL + "/bucket/bank/evals/1.tar.gz", Digest: digest}, "is not in /bucket/shop/evals", false},
		{artifact.Artifact{URL: own + "..%2F..%2Fbank/evals/1.tar.gz", Digest: digest}, "is not in /bucket/shop/evals", false},
	} {
		files, err := fetcher.Fetch(t.Context(), artifact.Owner{Kind: "Bucket", Namespace: "shop", Name: "evals"}, test.Artifact, "cases")
		if test.refusal == "" && (err != nil || len(files) != 2) {
			t.Errorf("%+v gave %q, %v", test.Artifact, files, err)
		}
		if test.refusal != "" && (files != nil || !strings.Contains(fmt.Sprint(err), test.refusal) || errors.Is(err, artifact.ErrUnavailable) != test.mayPass) {
			t.Errorf("%+v gave %v, want %q", test.Artifact, err, test.refusal)
		}
	}
	if strays.Load() > 0 {
		t.Errorf("%d calls went astray", strays.Load())
	}
}

func TestTheAddressThatFluxWritesIsTheDefaultHost(t *testing.T) {
	var asked string
	refuseAll := artifact.NewFetcher(func(address *url.URL) bool {
		asked = address.Host
		return false
	})
	_, err := refuseAll.Fetch(t.Context(), artifact.Owner{}, artifact.Artifact{URL: "http://source-controller.flux-system.svc.cluster.local./a"}, ".")
	if err == nil || asked+":80" != artifact.DefaultHost {
		t.Errorf("it asked about %q, and gave %v", asked, err)
	}
}

func FuzzExtract(f *testing.F) {
	f.Add(tarball.Of(repository), "cases")
	f.Add(tarball.Of(repository, tar.Header{Name: "../x.yaml", Size: 5}), "../")
	f.Fuzz(func(t *testing.T, archive []byte, path string) {
		files, _ := artifact.Extract(bytes.NewReader(archive), path)
		for name := range files {
			if root := dataset.CleanPath(path); slices.Contains(strings.Split(name, "/"), "..") || (root != "." && !strings.HasPrefix(name+"/", root+"/")) {
				t.Errorf("%q is not under %q", name, path)
			}
		}
	})
}
