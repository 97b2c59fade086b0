#!/usr/bin/env bash
# Builds a release into dist/. `make dist` runs it, with the version, the linker's flags and nfpm.
set -euo pipefail
cd "$(dirname "$0")/.."
export VERSION=$1 CGO_ENABLED=0
ldflags=$2 nfpm=$3 stage=bin/stage
rm -rf dist $stage
mkdir -p dist/completions $stage/common

go build -trimpath -o $stage/kelpie .
for shell in bash:kelpie.bash zsh:_kelpie fish:kelpie.fish powershell:kelpie.ps1; do
  $stage/kelpie completion "${shell%:*}" >"dist/completions/${shell#*:}"
done
cp -R LICENSE README.md CHANGELOG.md SECURITY.md docs screenshots dist/completions packaging/k9s-plugin.yaml $stage/common

# The libraries' licences ask to go along with a binary.
for os in linux darwin windows; do
  GOOS=$os go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' .
done | sort -u | while read -r module dir; do
  find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort | while read -r file; do
    printf '\n==== %s: %s\n\n' "$module" "${file##*/}"
    cat "$file"
  done
done >$stage/common/THIRD-PARTY

for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}; do
  os=${platform%/*} arch=${platform#*/}
  name=kelpie_${VERSION}_${os}_$arch
  echo "$name"
  cp -R $stage/common "$stage/$name"
  GOOS=$os GOARCH=$arch go build -trimpath -ldflags "$ldflags" -o "$stage/$name/" .
  if [[ $os == windows ]]; then
    (cd $stage && zip -qr "../../dist/$name.zip" "$name")
  else
    tar -C $stage -czf "dist/$name.tar.gz" "$name"
  fi
  if [[ $os == linux ]]; then
    ARCH=$arch STAGE=$stage/$name go run "$nfpm" package --config packaging/nfpm.yaml --packager deb --target dist/
  fi
done
(cd dist && shasum -a 256 kelpie_* >checksums.txt)
