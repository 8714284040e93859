//go:build dist

package dist

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const image = "registry.example:5000/team/evalatch:1.20"

func TestRelease(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	downloads := httptest.NewServer(http.FileServer(http.Dir(folder)))
	defer downloads.Close()
	user := func(t *testing.T) shell {
		return elsewhere(t, "RELEASE="+folder, "ARCH="+runtime.GOARCH, "OS="+runtime.GOOS)
	}
	build := `make -s -C "$CHECKOUT" dist VERSION=v1.2.3 PLATFORMS="$OS/$ARCH linux/$ARCH" IMG=` + image + " DOWNLOAD_URL=" + downloads.URL
	user(t).run(build + ` DIST="$RELEASE"`)

	t.Run("the binary evaluates", func(t *testing.T) {
		s := user(t)
		s.run(`tar -xzf "$RELEASE/evalatch_v1.2.3_${OS}_$ARCH.tar.gz"; test -s LICENSE -a -s schemas/scenarios.json`)
		s.says("./evalatch --version", "v1.2.3")
		s.evaluates("./evalatch")
	})
	t.Run("the GitHub workflow blocks a bad agent", func(t *testing.T) {
		s, archive := user(t), "evalatch_v1.2.3_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"
		blocksABadAgent(s, downloads.URL+"/"+archive, s.run(`grep `+archive+` "$RELEASE/checksums.txt" | cut -c-64`))
	})
	t.Run("the checksums cover every file", func(t *testing.T) {
		user(t).run(`cd "$RELEASE"; shasum -a 256 -c checksums.txt; diff <(cut -c67- checksums.txt | sort) <(ls | grep -vx checksums.txt | sort)`)
	})
	t.Run("a second build has the same bytes, and replaces only a release", func(t *testing.T) {
		s := user(t)
		s.run(`echo mine >notes.txt; touch evalatch_v1.0.0_image.tar; shasum -a 256 notes.txt evalatch_v1.0.0_image.tar >checksums.txt`)
		s.run("umask 077; " + build + ` DIST="$PWD"; diff checksums.txt "$RELEASE"; test -s notes.txt -a ! -e evalatch_v1.0.0_image.tar`)
	})
	t.Run("krew accepts and installs the plugin", func(t *testing.T) {
		s := user(t).need("kubectl", "kubernetes-client")
		s.env = append(s.env, "KREW_ROOT="+s.folder, "KREW_NO_UPGRADE_CHECK=1",
			"PATH="+filepath.Join(s.folder, "bin")+":"+s.run(`echo "$CHECKOUT/bin/tools:$PATH"`))
		s.run(`validate-krew-manifest -manifest "$RELEASE/evalatch.yaml"; kubectl krew install --manifest "$RELEASE/evalatch.yaml"`)
		s.evaluates("kubectl evalatch")
	})
	t.Run("the chart and install.yaml name the image", func(t *testing.T) {
		s := user(t).need("helm", "kubernetes-helm")
		s.run(`cp "$RELEASE/evalatch-1.2.3.tgz" chart.tgz; helm lint --strict --kube-version 1.34 chart.tgz`)
		s.says("helm template --kube-version 1.34 chart.tgz | grep ' image: .'", image)
		s.says(`grep ' image: .' "$RELEASE/install.yaml"`, image)
		if output, code := s.try("helm template --kube-version 1.34 chart.tgz --set retension=1h"); code == 0 || !strings.Contains(output, "retension") {
			t.Errorf("the values schema should refuse a misspelt value:\n%.500s", output)
		}
	})
	t.Run("crane pushes the image", func(t *testing.T) {
		s := user(t).need("crane", "crane")
		s.says(`mkdir image; tar -xf "$RELEASE/evalatch_v1.2.3_image.tar" -C image
			crane registry serve --address 127.0.0.1:0 >log 2>&1 & trap "kill $!" EXIT
			until port=$(grep -o 'port [0-9]*' log); do kill -0 $!; sleep 0.1; done
			pushed=127.0.0.1:${port#port }/evalatch:1
			crane push image $pushed; crane manifest $pushed; crane validate --remote $pushed
			crane export --platform linux/$ARCH $pushed - | tar -t`, "image.index", "PASS", "evalatch-operator\nevalatch")
	})
	t.Run("the SBOM lists what is linked", func(t *testing.T) {
		user(t).need("syft", "syft").says(`SYFT_CHECK_FOR_APP_UPDATE=false syft convert "$RELEASE/evalatch_v1.2.3_sbom.cdx.json" -o purls`,
			"pkg:golang/modernc.org/sqlite@v", "pkg:golang/sigs.k8s.io/controller-runtime@v", "pkg:golang/stdlib@")
	})
}

func TestABadVariableIsRefusedByName(t *testing.T) {
	for _, variable := range []string{"VERSION=1.2", "IMG=registry.example:5000/evalatch", "PLATFORMS=linux", "PLATFORMS=", "DOWNLOAD_URL=downloads"} {
		name, _, _ := strings.Cut(variable, "=")
		if output, code := elsewhere(t).try(`make -s -C "$CHECKOUT" dist DIST="$PWD" ` + variable); code == 0 || !strings.Contains(output, "error: "+name) {
			t.Errorf("%s: exit code %d\n%s", variable, code, output)
		}
	}
}
