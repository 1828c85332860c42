#!/usr/bin/env bash
# Usage: packages.sh DIST
#
# Builds the archives of every package in packages/ into DIST. PLATFORMS, such as "linux/amd64 darwin/arm64", limits the
# platforms of teppi-check.
set -euo pipefail

mkdir -p "${1:?name the folder for the archives}"
dist=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

# -trimpath keeps local paths out of the binaries. A build.sh does not set it, so that a test that runs one can reuse Go's cache.
GOFLAGS="$(go env GOFLAGS) -trimpath"
export GOFLAGS
for build in packages/*/build.sh; do
	"$build" "$dist"
done
