#!/usr/bin/env bash
# Builds teppi, teppi-check and assay for Linux and macOS into dist/. Go stamps the version
# from the git tag. Name platforms, such as linux/amd64, to build only those.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(git describe --tags --always --dirty)
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
rm -rf dist
for platform in "$@"; do
	name=teppi-$version-${platform/\//-}
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -buildvcs=true -trimpath -ldflags=-s -o "dist/$name/" ./cmd/...
	cp LICENSE README.md "dist/$name/"
	tar -C dist -czf "dist/$name.tar.gz" "$name"
	rm -r "dist/$name"
done
(cd dist && shasum -a 256 -- *.tar.gz | tee SHA256SUMS)
