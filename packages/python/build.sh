#!/usr/bin/env bash
# Usage: build.sh DIST
#
# Builds the Python client's wheel into DIST. It downloads nothing, so it needs a Python with setuptools and wheel.
set -euo pipefail

mkdir -p "${1:?name the folder for the archive}"
dist=$(cd "$1" && pwd)
cd "$(dirname "$0")"
python=$(../../scripts/python.sh setuptools wheel)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# setuptools leaves files behind where it builds.
cp -R pyproject.toml README.md src ../../LICENSE "$stage/"
cd "$stage"
"$python" -c 'import sys; from setuptools import build_meta; build_meta.build_wheel(sys.argv[1])' "$dist" >build.log 2>&1 || {
	cat build.log >&2
	exit 1
}
(cd "$dist" && ls teppi_teppi_client-*.whl)
