#!/usr/bin/env bash
# Writes a release to the folder $1. make dist runs it, and gives it VERSION, IMG, PLATFORMS and DOWNLOAD_URL.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/conda.sh
export LC_ALL=C

refuse() {
  echo "error: $*" >&2
  exit 2
}

number='(0|[1-9][0-9]*)'
[[ $VERSION =~ ^v$number\.$number\.$number(-[0-9A-Za-z.-]+)?$ ]] || refuse "VERSION is '$VERSION'; Helm and krew need one such as v1.2.3 or v1.2.3-rc.1"
[[ $IMG =~ ^([a-z0-9][a-z0-9._:/-]*):([A-Za-z0-9_][A-Za-z0-9_.-]*)$ ]] || refuse "IMG is '$IMG'; write it as REPOSITORY:TAG"
repository=${BASH_REMATCH[1]} tag=${BASH_REMATCH[2]}
[[ $DOWNLOAD_URL =~ ^https?://[^\"\\[:space:]]+$ ]] || refuse "DOWNLOAD_URL is '$DOWNLOAD_URL'; give the https:// address of the folder that will hold the archives"
targets=$(tr ', ' '\n' <<<"$PLATFORMS" | sed '/^$/d' | sort -u)
[[ -n $targets ]] || refuse "PLATFORMS is empty; name some, as in linux/amd64 darwin/arm64"
for platform in $targets; do
  [[ $platform =~ ^(linux|darwin|windows)/(amd64|arm64)$ ]] || refuse "PLATFORMS has '$platform'; write linux, darwin or windows, and /amd64 or /arm64"
done
need kubectl "kubernetes-client=$KUBERNETES_VERSION"
need syft syft

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=$work/out
mkdir "$out"

sha256() { if type sha256sum >/dev/null 2>&1; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

# archive OS ARCH also adds the platform to the krew manifest.
archive() {
  local packages=./cmd/evalatch program=evalatch name=evalatch_${VERSION}_$1_$2.tar.gz staged=$work/archive_$1_$2
  [[ $1 != linux ]] || packages+=' ./cmd/evalatch-operator'
  [[ $1 != windows ]] || program+=.exe name=${name%.tar.gz}.zip
  GOOS=$1 GOARCH=$2 make -s binaries VERSION="$VERSION" OUT="$work/bin/$1_$2" PACKAGES="$packages"
  mkdir "$staged"
  cp -R "$work/bin/$1_$2/$program" LICENSE schemas "$staged"
  bin/tools/pack "$out/$name" "$staged"
  cat >>"$out/evalatch.yaml" <<YAML
  - selector:
      matchLabels: {os: $1, arch: $2}
    uri: "${DOWNLOAD_URL%/}/$name"
    sha256: "$(sha256 <"$out/$name" | cut -d' ' -f1)"
    bin: $program
YAML
}

archives() {
  sed "s/@VERSION@/$VERSION/" hack/krew/evalatch.yaml >"$out/evalatch.yaml"
  for platform in $targets; do
    echo "building $platform"
    archive "${platform%/*}" "${platform#*/}"
  done
}

image() {
  local arches
  arches=$(sed -n 's|^linux/||p' <<<"$targets" | paste -sd, -)
  if [[ -z $arches ]]; then
    echo "PLATFORMS has no linux, so there is no image"
    return
  fi
  bin/tools/image -tag "$IMG" -arch "$arches" -layout "$work/image" "$work/bin/linux_{arch}/"{evalatch-operator,evalatch}
  bin/tools/pack "$out/evalatch_${VERSION}_image.tar" "$work/image"
}

# helm package would put the time of day into the archive.
chart() {
  local from=charts/evalatch to=$work/chart/evalatch
  mkdir "$work/chart"
  cp -R $from "$to"
  cp LICENSE "$to"
  sed "s/^version: .*/version: ${VERSION#v}/; s/^appVersion: .*/appVersion: \"$tag\"/" $from/Chart.yaml >"$to/Chart.yaml"
  sed "s|^  repository: .*|  repository: \"$repository\"|" $from/values.yaml >"$to/values.yaml"
  bin/tools/pack "$out/evalatch-${VERSION#v}.tgz" "$work/chart"
}

manifests() {
  cat >"$out/install.yaml" <<YAML
# evalatch $VERSION
# Install or upgrade:  kubectl apply --server-side -f install.yaml
# Uninstall:           kubectl delete -f install.yaml -l evalatch.dev/keep!=true
# Without that -l, every dataset, run and gate is deleted too, and so is the store.
YAML
  kubectl kustomize config/default | sed "s|image: evalatch:dev$|image: \"$IMG\"|" >>"$out/install.yaml"
  kubectl kustomize config/argo >"$out/argo-rollouts.yaml"
  kubectl kustomize config/access >"$out/access.yaml"
}

# The serial number, the time and the root's bom-ref are optional, and differ from build to build.
sbom() {
  SYFT_CHECK_FOR_APP_UPDATE=false SYFT_FILE_METADATA_SELECTION=none SYFT_FORMAT_PRETTY=true \
    syft scan -q "dir:$work/bin" --override-default-catalogers go-module-binary-cataloger --source-name evalatch --source-version "$VERSION" -o cyclonedx-json |
    sed '/^  "serialNumber":/d; /^    "timestamp":/d; /^    "component":/,/}/{/"bom-ref":/d;}' >"$out/evalatch_${VERSION}_sbom.cdx.json"
}

# Only what the last release listed is removed, since the folder is the caller's to name.
replace_release() {
  mkdir -p "$1"
  [[ ! -f $1/checksums.txt ]] || sed -n 's/^[0-9a-f]*  \(evalatch[-_]v\{0,1\}[0-9][^/]*\)$/\1/p' "$1/checksums.txt" | while read -r name; do rm -f "$1/$name"; done
  mv "$out"/* "$1"
}

archives
image
chart
manifests
sbom
(cd "$out" && sha256 -- *) >"$work/checksums.txt"
mv "$work/checksums.txt" "$out"
replace_release "$1"
echo "wrote $VERSION to $1, for the image $IMG and downloads from $DOWNLOAD_URL"
