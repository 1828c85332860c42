#!/usr/bin/env bash
# Usage: build.sh DIST
#
# Packs the TypeScript client for npm into DIST. It installs the compiler first, if that is missing.
set -euo pipefail

mkdir -p "${1:?name the folder for the archive}"
dist=$(cd "$1" && pwd)
cd "$(dirname "$0")"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

[ -x node_modules/.bin/tsc ] || npm ci --loglevel=error
# `make lint` checks the types.
node_modules/.bin/tsc --noCheck --outDir "$stage/compiled"
mv "$stage/compiled/src" "$stage/dist"
cp package.json README.md ../../LICENSE "$stage/"
npm pack --offline --loglevel=warn --pack-destination "$dist" "$stage"
