#!/usr/bin/env bash
# Usage: build.sh DIST
#
# Packs teppi-check for npm into DIST: the wrapper, and a package with the binary for each of PLATFORMS (default: all).
set -euo pipefail

all=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64)
read -ra platforms <<<"${PLATFORMS:-${all[*]}}"
for platform in "${platforms[@]}"; do
	if [[ " ${all[*]} " != *" $platform "* ]]; then
		echo "PLATFORMS names $platform. Choose from these, with spaces between them: ${all[*]}" >&2
		exit 1
	fi
done

mkdir -p "${1:?name the folder for the archives}"
dist=$(cd "$1" && pwd)
cd "$(dirname "$0")/../.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# The wrapper names every platform, so that archives from separate builds fit together.
node packages/check/manifests.js "$stage" "${all[@]}"
cp packages/check/{teppi-check.js,README.md} LICENSE "$stage/wrapper/"
folders=("$stage/wrapper")
for platform in "${platforms[@]}"; do
	folder=$stage/$platform
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -ldflags=-s -o "$folder/" ./cmd/teppi-check
	cp packages/check/README.md LICENSE "$folder/"
	install -m 644 "$(go list -m -f '{{.Dir}}' github.com/ethereum/go-ethereum)"/COPYING{,.LESSER} "$folder/"
	folders+=("$folder")
done
npm pack --offline --loglevel=warn --pack-destination "$dist" "${folders[@]}"
